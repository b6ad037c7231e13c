import type { JsonSchema } from "../../kernel/describe.ts";

/** What a command line needs to know of a JSON Schema: how a value is spelled, not whether it is valid. */
export interface Shape {
  readonly kind: "switch" | "number" | "text" | "list" | "record" | "json";
  readonly schema: JsonSchema;
}

const KINDS: Readonly<Record<string, Shape["kind"]>> = {
  boolean: "switch",
  integer: "number",
  number: "number",
  string: "text",
  array: "list",
  object: "record",
};

/** No name is longer than this, so a field that may be holds SQL or prose. */
const LONGEST_NAME = 2048;

/** The JSON types that a schema admits; none when it admits anything. */
export function typesOf(schema: JsonSchema): string[] {
  const branches = schema.anyOf ?? schema.oneOf;
  return [...new Set(branches ? branches.flatMap(typesOf) : [schema.type ?? []].flat())];
}

export function shapeOf(given: unknown): Shape {
  const schema = typeof given === "object" && given !== null ? (given as JsonSchema) : {};
  const branches = (schema.anyOf ?? schema.oneOf)?.filter(({ type }) => type !== "null");
  if (branches?.length === 1) return shapeOf({ ...schema, anyOf: undefined, oneOf: undefined, ...branches[0] });
  const [type = "", ...others] = typesOf(schema).filter((name) => name !== "null");
  const textual = [type, ...others].includes("string") && ![type, ...others].some((name) => /array|object/.test(name));
  if (textual) return { kind: "text", schema };
  return { kind: (others.length === 0 && KINDS[type]) || "json", schema };
}

export function itemOf({ schema }: Shape): Shape {
  return shapeOf(schema.items);
}

export function entryOf({ schema }: Shape, key: string): Shape {
  const { properties = {}, additionalProperties = {} } = schema;
  const entry = shapeOf(Object.hasOwn(properties, key) ? properties[key] : additionalProperties);
  // Where anything goes, `007` must still stay as it was typed.
  return typesOf(entry.schema).length === 0 ? { ...entry, kind: "text" } : entry;
}

export function isLongText({ kind, schema }: Shape): boolean {
  return kind === "text" && (schema.maxLength ?? 0) > LONGEST_NAME;
}

/** Whether `@file` and `-` stand for a file's text and for standard input. */
export function readsFiles(shape: Shape): boolean {
  return isLongText(shape) || ["list", "record", "json"].includes(shape.kind);
}

export function choicesOf(shape: Shape): string[] {
  return ((shape.kind === "list" ? itemOf(shape) : shape).schema.enum ?? []).map(String);
}
