import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, modify, type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { replaceFile } from "../../core/files/output.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type Fields, isObject } from "../../kernel/json.ts";

const BOM = "\uFEFF";

/** A client's JSON file, which may have comments. An edit leaves the rest of its text as it is. */
export class ConfigFile {
  readonly #path: string;
  readonly #bom: string;
  #text: string;

  private constructor(path: string, text: string) {
    this.#path = path;
    this.#bom = text.startsWith(BOM) ? BOM : "";
    this.#text = text.slice(this.#bom.length);
  }

  /** A missing file reads as an empty one. */
  static async read(path: string): Promise<ConfigFile> {
    const content = await readFile(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return Buffer.alloc(0);
      throw error;
    });
    if (!isUtf8(content)) throw broken(path, "it is not UTF-8 text");
    return new ConfigFile(path, content.toString());
  }

  /** @throws {AlmanacError} `INVALID_FILE` unless the file is JSON, with objects all the way to `place`. */
  objectAt(place: readonly string[]): Fields | undefined {
    let value = this.#parse();
    for (let depth = 0; value !== undefined; value = (value as Fields)[place[depth++] ?? ""]) {
      if (!isObject(value))
        throw broken(this.#path, `${depth === 0 ? "it" : `"${place[depth - 1]}"`} is not an object`);
      if (depth === place.length) return value;
    }
    return undefined;
  }

  /** Sets each of the fields in the object at `place`, and takes out those that are `undefined`. */
  merge(place: readonly string[], fields: Fields): void {
    const [, indent = "  "] = /^([ \t]+)"/m.exec(this.#text) ?? [];
    const eol = this.#text.includes("\r\n") ? "\r\n" : "\n";
    const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol };
    if (this.#parse() === undefined) this.#text += `${/(^|\n)$/.test(this.#text) ? "" : eol}{}${eol}`;
    for (const [name, value] of Object.entries(fields)) {
      if (isDeepStrictEqual(this.objectAt(place)?.[name], value)) continue;
      this.#text = applyEdits(this.#text, modify(this.#text, [...place, name], value, { formattingOptions }));
      // An edit goes to the first of two equal keys, and a client reads the last.
      if (!isDeepStrictEqual(this.objectAt(place)?.[name], value)) throw broken(this.#path, "it has one key twice");
    }
  }

  save(options: { readonly secret: boolean }): Promise<void> {
    return replaceFile(this.#path, this.#bom + this.#text, options);
  }

  #parse(): unknown {
    const errors: ParseError[] = [];
    const value: unknown = parse(this.#text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return value;
    const line = this.#text.slice(0, first.offset).split("\n").length;
    const fault = printParseErrorCode(first.error).replaceAll(/\B[A-Z]/g, " $&");
    throw broken(this.#path, `it is not valid JSON (line ${line}: ${fault.toLowerCase()})`);
  }
}

function broken(path: string, fault: string): AlmanacError {
  return new AlmanacError("INVALID_FILE", `${path} was left as it is, because ${fault}. Mend it, and run this again.`);
}
