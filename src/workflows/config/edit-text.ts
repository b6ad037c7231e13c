import { createScanner, type Node, parseTree } from "jsonc-parser";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { assignmentsIn } from "../../kernel/settings-text.ts";

/** A value as a `.env` spells it. Single quotes come first, since a shell expands nothing in them. */
export function envWord(value: string): string {
  if (/^[\w./:@%+=,-]+$/.test(value)) return value;
  const word = ["'", '"', "`"]
    .toSorted((a, b) => Number(value.includes(a)) - Number(value.includes(b)))
    .map((quote) => quote + value + quote)
    .find((quoted) => assignmentsIn(`A=${quoted}`)[0]?.value === value);
  if (word !== undefined && !/[\r\n]/.test(word)) return word;
  throw new AlmanacError("INVALID_SETTING", "The value cannot be written as one line of .env. Nothing was changed.");
}

/** Changes the line that counts, which is the last. Without a value, takes out every line of that name. */
export function editEnv(text: string, name: string, value: string | undefined): string {
  const last = assignmentsIn(text).findLast((assignment) => assignment.name === name);
  if (value === undefined) return last ? editEnv(cut(text, last.start, last.end), name, undefined) : text;
  if (last) return splice(text, last.valueStart, last.valueEnd, envWord(value));
  const line = `${name}=${envWord(value)}`;
  const slot = new RegExp(String.raw`^#[ \t]*${name}=[ \t]*$`, "m");
  return slot.test(text) ? text.replace(slot, () => line) : `${endLine(text)}${line}${lineEnd(text)}`;
}

/** `text` must be empty or a valid object. jsonc-parser's own edits move or drop the comments beside a key. */
export function editJson(text: string, key: string, value: unknown): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  if (!root) return value === undefined ? text : editJson(`${endLine(text)}{}${lineEnd(text)}`, key, value);
  const properties = root.children ?? [];
  const property = properties.findLast(({ children }) => children?.[0]?.value === key);
  if (value === undefined) return property ? editJson(without(text, property, properties), key, undefined) : text;
  const written = JSON.stringify(value);
  if (!property) return withProperty(text, root, `${JSON.stringify(key)}: ${written}`);
  const old = required(property.children?.[1], "The key's value");
  return splice(text, old.offset, endOf(old), written);
}

function without(text: string, property: Node, properties: readonly Node[]): string {
  const own = commaAfter(text, property);
  if (own !== undefined) return cut(cut(text, own, own + 1), property.offset, endOf(property));
  const rest = cut(text, property.offset, endOf(property));
  const before = properties.at(-2);
  const comma = before && commaAfter(text, before);
  return comma === undefined ? rest : cut(rest, comma, comma + 1);
}

function withProperty(text: string, root: Node, property: string): string {
  const last = root.children?.at(-1);
  const close = endOf(root) - 1;
  const end = text.slice(0, close).trimEnd().length;
  const trailing = last !== undefined && commaAfter(text, last) !== undefined;
  const isOpen = /[\r\n]/.test(text.slice(end, close));
  const [, indent = "  "] = /^([ \t]+)"/m.exec(text) ?? [];
  const lead = isOpen || !last ? lineEnd(text) + indent : " ";
  const added = splice(
    text,
    end,
    end,
    `${lead}${property}${trailing ? "," : ""}${isOpen || last ? "" : lineEnd(text)}`,
  );
  return last && !trailing ? splice(added, endOf(last), endOf(last), ",") : added;
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Takes out a span, and its line too if nothing else is on it. */
function cut(text: string, start: number, end: number): string {
  const before = /(?:^|[\r\n])([ \t]*)$/.exec(text.slice(0, start))?.[1];
  const after = /^[ \t]*(?:\r\n?|\n|$)/.exec(text.slice(end))?.[0];
  if (before === undefined || after === undefined) return splice(text, start, end, "");
  return splice(text, start - before.length, end + after.length, "");
}

const splice = (text: string, start: number, end: number, put: string): string =>
  text.slice(0, start) + put + text.slice(end);
const endOf = ({ offset, length }: Node): number => offset + length;
const lineEnd = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? "\n";
const endLine = (text: string): string => (/(^|[\r\n])$/.test(text) ? text : text + lineEnd(text));
