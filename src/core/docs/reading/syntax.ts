import { type Fields, fieldsOf } from "../../../kernel/json.ts";

/** A node of the parser's tree, which is an object with one field: `{ [type]: fields }`. */
export type Node = unknown;

/** A parser, set to one dialect. */
export interface Grammar {
  /** `undefined` for SQL that it cannot read. */
  parse(text: string): Node;
  write(node: Node): string;
  /** Whether one integer divided by another loses its fraction. */
  readonly dividesWhole: boolean;
  /** Whether `date_diff` counts the whole units that pass, and not the starts of units. */
  readonly diffsWhole: boolean;
  /** Whether the sum of bigints is a bigint. */
  readonly sumsWhole: boolean;
}

export const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

/** The text of an identifier; empty where there is none. */
export const nameOf = (identifier: unknown): string => textOf(fieldsOf(identifier).name);

export function open(node: Node): [type: string, fields: Fields] {
  const [type = "", fields] = Object.entries(fieldsOf(node))[0] ?? [];
  return [type, fieldsOf(fields)];
}

const LAYOUT = /comments$|^span$|_text$|^(original_name|alias_explicit_as|alias_keyword|inferred_type)$/;

/**
 * Whether a node says nothing beyond these fields. Only then may it be put into words, so that syntax which nobody
 * thought of is quoted and never dropped.
 */
export function saysOnly(fields: Fields, ...known: string[]): boolean {
  return Object.entries(fields).every(
    ([name, value]) => !value || known.includes(name) || (Array.isArray(value) && !value.length) || LAYOUT.test(name),
  );
}
