import { type Fields, isObject } from "../../kernel/json.ts";
import type { ShapeNode } from "../sql/shape.ts";

// Parsers give their trees as JSON. These walk one, whatever its parser.

export function childrenOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value) : [];
}

export function objectsIn(value: unknown): Fields[] {
  const found: Fields[] = [];
  const pending = [value];
  while (pending.length > 0) {
    const next = pending.pop();
    if (isObject(next)) found.push(next);
    for (const child of childrenOf(next)) if (typeof child === "object") pending.push(child);
  }
  return found;
}

/** Turns a parser's offsets, which count bytes, into offsets into the text. */
export function characterOffsets(text: string): (byte: number) => number {
  const bytes = Buffer.from(text);
  return (byte) => (bytes.length === text.length ? byte : bytes.subarray(0, byte).toString().length);
}

/** Splits an object into a label, which keeps its plain values and its structure, and the objects right below it. */
export function labelAndChildren(
  fields: Fields,
  convert: (child: Fields) => ShapeNode,
  spell: (text: string, field: string) => string = (text) => text,
): Pick<ShapeNode, "label" | "children"> {
  const children: ShapeNode[] = [];
  const outline = (value: unknown, field: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => outline(item, field));
    if (!isObject(value)) return typeof value === "string" ? spell(value, field) : value;
    children.push(convert(value));
    return {};
  };
  const kept: unknown[] = [];
  for (const field of Object.keys(fields))
    if (fields[field] !== undefined) kept.push([field, outline(fields[field], field)]);
  return { label: JSON.stringify(kept), children };
}

/** The label alone. */
export function labelOf(fields: Fields, spell?: (text: string, field: string) => string): string {
  return labelAndChildren(fields, () => ({ label: "", children: [] }), spell).label;
}
