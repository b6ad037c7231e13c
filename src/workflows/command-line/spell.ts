import { isObject } from "../../kernel/json.ts";
import { shellWord } from "../../kernel/text.ts";
import type { Command, Field } from "./commands.ts";
import { flagOf } from "./flag.ts";
import { entryOf, itemOf, readsFiles, type Shape } from "./shape.ts";

/** Text that means itself as an item of a list or a name in a record. */
const PLAIN_ITEM = /^[^-@[{,\s]([^,]*[^,\s])?$/;
/** Text that cannot be taken for JSON. */
const PLAIN_WORD = /^(?!(true|false|null)$)[a-zA-Z][\w.-]*$/;

/** The command line that gives `input`, in POSIX shell: the command, then each operand and each flag with its values. */
export function spell(command: Command, input: Readonly<Record<string, unknown>>): string[] {
  const operands: string[] = [];
  const rest = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  for (const field of command.positional) {
    const words = wordsOf(field, rest.get(field.name));
    if (!words || field.shape.kind === "switch" || words.some((word) => word.startsWith("-"))) break;
    operands.push(...words.map(shellWord));
    rest.delete(field.name);
  }
  const flags: string[] = [];
  for (const [name, value] of rest) {
    const field = command.fields.find((candidate) => candidate.name === name);
    const words = field && wordsOf(field, value);
    if (!words) continue;
    if (field.shape.kind === "switch") flags.push(value ? flagOf(name) : `--no${flagOf(name).slice(1)}`);
    else flags.push([flagOf(name), ...words.map(shellWord)].join(" "));
    rest.delete(name);
  }
  if (rest.size > 0) flags.push(`--input ${shellWord(JSON.stringify(Object.fromEntries(rest)))}`);
  return [command.title, ...operands, ...flags];
}

/** `undefined` for a value that only `--input` can give. */
function wordsOf({ shape }: Field, value: unknown): string[] | undefined {
  if (value === undefined || value === null) return undefined;
  if (shape.kind === "list" || shape.kind === "record") return plainWords(shape, value) ?? [JSON.stringify(value)];
  if (typeof value !== "string") return shape.kind === "text" ? undefined : [JSON.stringify(value)];
  if (shape.kind !== "text" && !PLAIN_WORD.test(value)) return undefined;
  if (!readsFiles(shape)) return [value];
  return value === "-" ? undefined : [value.replace(/^@/, "@@")];
}

/** The spelling without JSON, where it is safe. */
function plainWords(shape: Shape, value: unknown): string[] | undefined {
  const words = Array.isArray(value)
    ? value.map((item) => plainItem(itemOf(shape), item))
    : Object.entries(isObject(value) ? value : {}).map(([key, entry]) => {
        const text = scalarText(entryOf(shape, key), entry);
        const safe = text !== undefined && !text.includes("=") && PLAIN_ITEM.test(key) && !key.includes("=");
        return safe ? `${key}=${text}` : undefined;
      });
  return words.length > 0 && words.every((word) => word !== undefined) ? words : undefined;
}

function plainItem(shape: Shape, item: unknown): string | undefined {
  if (shape.kind === "record") {
    const pairs = plainWords(shape, item)?.join(",");
    // An open bracket would hide the commas after it.
    return pairs && !/[([{]/.test(pairs) ? pairs : undefined;
  }
  const text = scalarText(shape, item);
  return text !== undefined && PLAIN_ITEM.test(text) ? text : undefined;
}

function scalarText({ kind }: Shape, value: unknown): string | undefined {
  if (typeof value === "string" || typeof value === "number") return kind === "json" ? undefined : String(value);
  return typeof value === "boolean" && kind === "switch" ? String(value) : undefined;
}
