import { existsSync, readFileSync, statSync } from "node:fs";
import { type ParseError, parse } from "jsonc-parser";
import { encodingOf } from "./decode.ts";
import { AlmanacError } from "./errors.ts";

export type Values = Readonly<Record<string, unknown>>;

export interface TextFile {
  /** Without its byte order mark. */
  readonly text: string;
  /** Gives bytes in the file's own encoding. */
  readonly encode: (text: string) => Uint8Array;
}

/** One `NAME=value` of a `.env`, with the places in the text of the whole and of its value. */
export interface Assignment {
  readonly name: string;
  readonly value: string;
  readonly start: number;
  readonly valueStart: number;
  readonly valueEnd: number;
  readonly end: number;
  readonly unclosed: boolean;
}

const BOM = "\uFEFF";

const ASSIGNMENT = new RegExp(
  [
    String.raw`^([^\S\r\n]*(?:export[ \t]+)?([\w.-]+)[^\S\r\n]*=(?:[^\S\r\n]+(?![\s#]|$))?)`,
    // Quoted on one line, quoted over several, or bare.
    String.raw`((["'\x60])(?:.*?|(?:(?!\4)[^])*)\4(?=[^\S\r\n]*(?:#.*)?$)|.*?(?=[^\S\r\n]+#|[^\S\r\n]*$))`,
    ".*",
  ].join(""),
  "gm",
);

/** Not a folder, which a Python environment called `.env` is. */
export function isFile(path: string): boolean {
  return existsSync(path) && !statSync(path).isDirectory();
}

/** A missing file is empty. */
export function readTextFile(file: string): TextFile {
  const bytes = isFile(file) ? readFileSync(file) : Buffer.alloc(0);
  const encoding = encodingOf(bytes);
  const whole = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  const bom = whole.startsWith(BOM) ? BOM : "";
  const encode = (text: string): Buffer => {
    const encoded = Buffer.from(bom + text, encoding === "utf-8" ? "utf8" : "utf16le");
    return encoding === "utf-16be" ? encoded.swap16() : encoded;
  };
  if (whole.includes("\0")) throw new AlmanacError("INVALID_SETTING", `${file} is not text. Save it as UTF-8.`);
  return { text: whole.slice(bom.length), encode };
}

/** Node's own parser gives no places to edit at, and cuts a password short at its first `#`. */
export function assignmentsIn(text: string): Assignment[] {
  return [...text.matchAll(ASSIGNMENT)].map(
    ({ 0: whole, 1: lead = "", 2: name = "", 3: raw = "", 4: quote, index }) => ({
      name,
      value: quote ? raw.slice(1, -1) : raw,
      start: index,
      valueStart: index + lead.length,
      valueEnd: index + lead.length + raw.length,
      end: index + whole.length,
      unclosed: !quote && /^["'“‘]/.test(raw),
    }),
  );
}

/** A missing file has no variables. */
export function readEnvFile(file: string): Record<string, string | undefined> {
  return Object.fromEntries(assignmentsIn(readTextFile(file).text).map(({ name, value }) => [name, value]));
}

export function readJsonObject(file: string, example: string): Values {
  if (!isFile(file)) throw new AlmanacError("FILE_NOT_FOUND", `There is no config file at ${file}. Check the path.`);
  return jsonObjectIn(readTextFile(file).text, file, example);
}

/** Comments and trailing commas are allowed. No message quotes the text, which could hold a secret. */
export function jsonObjectIn(text: string, file: string, example: string): Values {
  const errors: ParseError[] = [];
  const values: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (!errors[0] && typeof values === "object" && !Array.isArray(values)) return values as Values;
  const place = errors[0] ? ` Mend line ${lineAt(text, errors[0].offset)}.` : "";
  throw new AlmanacError("INVALID_SETTING", `${file} must hold one JSON object, such as ${example}.${place}`);
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}
