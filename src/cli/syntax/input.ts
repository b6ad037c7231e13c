import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { decodeBytes } from "../../kernel/decode.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { isObject } from "../../kernel/json.ts";
import { absolutePath } from "../../kernel/paths.ts";
import { settingNames } from "../../kernel/settings-table.ts";
import { shellWord } from "../../kernel/text.ts";
import type { Field } from "../../workflows/command-line/commands.ts";
import { flagOf } from "../../workflows/command-line/flag.ts";
import { readsFiles } from "../../workflows/command-line/shape.ts";
import type { Call } from "./parse.ts";
import { usageError } from "./usage-error.ts";
import { decode, jsonIn } from "./values.ts";

/** The operation's input: that of `--input`, then each field given by itself. */
export async function inputOf({ command, fields, input }: Call): Promise<Record<string, unknown>> {
  const given = command.fields.filter(({ name }) => fields.has(name));
  const words = given.filter(({ shape }) => readsFiles(shape)).flatMap(({ name }) => fields.get(name) ?? []);
  if ([input, ...words].filter((word) => word === "-").length > 1) {
    throw usageError("Only one value can come from standard input. Give the others as text or as @file.");
  }
  const whole = input === undefined ? {} : jsonIn(await dataOf(input, "--input"), "--input");
  if (!isObject(whole)) throw usageError(`--input takes one JSON object, such as '{"name": "sales"}', or @file, or -.`);
  const values = { ...whole };
  for (const field of given) {
    const own = fields.get(field.name) ?? [];
    const streams = field.name === command.operation.bulk && own.length === 1 && own[0] === "-";
    values[field.name] = streams ? process.stdin : await valueOf(field, own);
  }
  return values;
}

async function valueOf({ name, shape, variadic }: Field, words: readonly string[]): Promise<unknown> {
  const flag = flagOf(name);
  // A setting may be repeated, so that a flag can override a shell alias.
  const repeatable = variadic || shape.kind === "switch" || settingNames.some((setting) => setting === name);
  if (words.length > 1 && !repeatable) throw usageError(`${flag} is given ${words.length} times, and takes one value.`);
  if (!readsFiles(shape)) return decode(shape, words, flag);
  const texts: string[][] = [];
  for (const word of words) {
    if (shape.kind === "text") refuseBareSqlFile(word, flag);
    const text = await (shape.kind === "text" ? textOf : dataOf)(word, flag);
    const oneALine = variadic && isReference(word) && !isWholeJson(text);
    texts.push(oneALine ? text.split(/\r?\n/).filter((line) => line.trim() !== "") : [text]);
  }
  return decode(shape, texts.flat(), flag);
}

/** Left alone, the file's name would be taken for the SQL, and fail to parse. */
function refuseBareSqlFile(word: string, flag: string): void {
  if (/^[^@].*\.sql$/i.test(word) && existsSync(word))
    throw usageError(`${flag} takes the text itself. To read it from that file, write: ${shellWord(`@${word}`)}`);
}

/** One JSON document, as against lines of values or JSON Lines. */
function isWholeJson(text: string): boolean {
  return /^\s*[[{]/.test(text) && !/^\{.*\}\s*\n\{/.test(text);
}

function isReference(word: string): boolean {
  return word === "-" || /^@[^@]/.test(word);
}

/** As `textOf`, with a YAML file as the JSON that says the same. */
async function dataOf(word: string, flag: string): Promise<string> {
  const text = await textOf(word, flag);
  if (!isReference(word) || !/\.ya?ml$/i.test(word)) return text;
  const { yamlAsJson } = await import("./yaml.ts");
  return yamlAsJson(text, word.slice(1));
}

/** `-` is standard input, `@path` a file's text, and `@@text` the text `@text`. */
async function textOf(word: string, flag: string): Promise<string> {
  if (!isReference(word)) return word.replace(/^@@/, "@");
  if (word === "-") return decodeBytes(await buffer(process.stdin), "Standard input");
  const path = absolutePath(process.cwd(), word.slice(1));
  if (!existsSync(path)) {
    throw new AlmanacError(
      "FILE_NOT_FOUND",
      `There is no file ${path} to read ${flag} from. Check the path; for text that starts with @, write @@.`,
    );
  }
  return decodeBytes(await readFile(path), path);
}
