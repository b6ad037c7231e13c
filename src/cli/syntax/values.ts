import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isObject } from "../../kernel/json.ts";
import { entryOf, itemOf, type Shape, typesOf } from "../../workflows/command-line/shape.ts";
import { quoted, usageError } from "./usage-error.ts";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** Cannot be a name or a glob, so a fault in it is reported and not passed on as text. */
const SURELY_JSON = /^\s*(\[\s*["{]|\{\s*")/;

/**
 * The value that a field's words spell. Text that does not fit the shape stays text, for validation to name.
 *
 * @param flag - Names the field in messages.
 */
export function decode(shape: Shape, texts: readonly string[], flag: string): unknown {
  if (shape.kind === "list") return texts.flatMap((text) => decodeItems(itemOf(shape), text, flag));
  if (shape.kind === "record") return decodeRecord(shape, texts, flag);
  const text = texts.at(-1) ?? "";
  if (shape.kind === "switch") return text === "true" || (text === "false" ? false : text);
  if (shape.kind === "number") return NUMBER.test(text) ? Number(text) : text;
  if (shape.kind === "text") return text;
  const json = jsonIn(text, flag);
  return json === undefined || (typeof json !== "object" && typesOf(shape.schema).includes("string")) ? text : json;
}

/** `undefined` for text that is not meant as JSON. */
export function jsonIn(text: string, flag: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!SURELY_JSON.test(text)) return undefined;
    throw usageError(`${flag} is not valid JSON: ${(error as Error).message}.`);
  }
}

function decodeItems(item: Shape, text: string, flag: string): unknown[] {
  const json = text.trimStart().startsWith("[") ? jsonIn(text, flag) : undefined;
  if (Array.isArray(json)) return json;
  const whole = item.kind === "record" || item.kind === "json" || !text.includes(",") || isPath(text);
  const parts = whole ? [] : splitAtCommas(text, /^/).flatMap((part) => part.trim() || []);
  return (parts.length > 0 ? parts : [text]).map((part) => decode(item, [part], flag));
}

/** A file, or a glob in a folder, whose own name has a comma. */
function isPath(text: string): boolean {
  return existsSync(text) || (dirname(text).includes(",") && existsSync(dirname(text)));
}

function decodeRecord(shape: Shape, texts: readonly string[], flag: string): Record<string, unknown> {
  const record = new Map<string, unknown>();
  for (const [key, value] of texts.flatMap((text) => decodeEntries(shape, text, flag))) {
    if (record.has(key)) {
      throw usageError(`${flag} gives ${quoted(key)} twice in one record. Put a space between records, not a comma.`);
    }
    record.set(key, value);
  }
  return Object.fromEntries(record);
}

function decodeEntries(shape: Shape, text: string, flag: string): [string, unknown][] {
  const json = text.trimStart().startsWith("{") ? jsonIn(text, flag) : undefined;
  if (isObject(json)) return Object.entries(json);
  // Only a comma right before another `name=` separates, so that prose and `DECIMAL(10,2)` stay whole.
  return splitAtCommas(text, /^[^\s,=][^,=]*=/).map((pair) => {
    const equals = pair.indexOf("=");
    if (equals < 1) throw usageError(`${flag} takes name=value or JSON, and ${quoted(pair)} is neither.`);
    const key = pair.slice(0, equals);
    return [key, decode(entryOf(shape, key), [pair.slice(equals + 1)], flag)];
  });
}

/** Splits at each comma that is outside all brackets and is followed by text that matches `before`. */
function splitAtCommas(text: string, before: RegExp): string[] {
  const parts: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: mark, index } of text.matchAll(/[,()[\]{}]/g)) {
    if ("([{".includes(mark)) depth++;
    else if (mark !== ",") depth = Math.max(0, depth - 1);
    else if (depth === 0 && before.test(text.slice(index + 1))) {
      parts.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...parts, text.slice(start)];
}
