import type { Column } from "../../engines/engine.ts";
import type { SourceTime } from "../../sources/source.ts";

/** What a query means, with every name followed to what it stands for. It is the same for every dialect. */
export interface Query {
  readonly rows: Rows;
  readonly outputs: readonly Output[];
}

export interface Output {
  readonly name: string;
  readonly value: Value;
}

/** One reading of something stored. A table joined to itself is two of these. */
export interface Table {
  readonly kind: "table";
  readonly is: string;
  readonly name: string;
  readonly columns: readonly Column[];
  readonly time?: SourceTime | undefined;
  /** A source with no time of its own, made from sources that have one. */
  readonly overTimed?: boolean | undefined;
  /** Set where the name alone would not tell it from another reading. */
  alias?: string;
}

/** Rows, as where they start and what is done to them in turn. */
export interface Rows {
  readonly start: Table | Union | Quoted | { readonly kind: "nothing" };
  readonly steps: readonly Step[];
}

interface Union {
  readonly kind: "union";
  readonly parts: readonly Rows[];
}

export type Step =
  | Join
  | Grouping
  | { readonly kind: "filter"; readonly condition: Value }
  | { readonly kind: "distinct"; readonly of: readonly Value[] }
  | { readonly kind: "first"; readonly per: readonly Value[]; readonly order: readonly Order[] }
  | { readonly kind: "limit"; readonly count: Value; readonly order: readonly Order[] };

export interface Join {
  readonly kind: "join";
  readonly type: "inner" | "left" | "right" | "full" | "cross";
  readonly rows: Rows;
  readonly on: readonly Value[];
}

export interface Grouping {
  readonly kind: "group";
  readonly of: Rows;
  readonly by: readonly Value[];
}

export interface Order {
  readonly value: Value;
  readonly descending: boolean;
  readonly nullsFirst?: boolean | undefined;
}

/** SQL that is not put into words. `names` are those in it that stand for more than a stored column. */
export interface Quoted {
  readonly kind: "quoted";
  readonly sql: string;
  readonly names: readonly Output[];
}

export interface StoredColumn extends Column {
  readonly kind: "column";
  readonly table: Table;
  /** Its name, with the table's where another column has the same. */
  readonly label: string;
}

export interface Call {
  readonly kind: "call";
  readonly name: string;
  readonly args: readonly Value[];
}

/** An aggregate or a window function, apart from the rows that it runs over. */
export interface Measure {
  readonly name: string;
  readonly args: readonly Value[];
  readonly distinct: boolean;
  readonly filters: readonly Value[];
}

export interface Aggregate {
  readonly kind: "aggregate";
  readonly measure: Measure | Quoted;
  readonly group: Grouping;
}

export interface Frame {
  readonly unit: "rows" | "range";
  /** How far it reaches each way from the current row. */
  readonly back: Value | "none" | "all";
  readonly ahead: Value | "none" | "all";
}

export interface Windowed {
  readonly kind: "window";
  readonly measure: Measure;
  readonly rows: Rows;
  readonly per: readonly Value[];
  readonly order: readonly Order[];
  readonly frame?: Frame | undefined;
}

export type Value =
  | StoredColumn
  | Call
  | Aggregate
  | Windowed
  | Quoted
  | { readonly kind: "instant" }
  | { readonly kind: "literal"; readonly type: "number" | "duration" | "other"; readonly text: string }
  | { readonly kind: "cast"; readonly value: Value; readonly type: string; readonly orNull: boolean }
  | { readonly kind: "case"; readonly branches: readonly (readonly [Value, Value])[]; readonly otherwise: Value }
  /** Computed on the side of an outer join that may have no match, and then NULL whatever it says. */
  | { readonly kind: "optional"; readonly value: Value; readonly side: string; readonly tables: readonly Table[] }
  /** A column of a union: one value for each of its parts. */
  | { readonly kind: "either"; readonly name: string; readonly options: readonly Value[] };

export const NULL: Value = { kind: "literal", type: "other", text: "NULL" };

export const call = (name: string, ...args: Value[]): Call => ({ kind: "call", name, args });
export const quoted = (sql: string, names: readonly Output[] = []): Quoted => ({ kind: "quoted", sql, names });
export const withSteps = (rows: Rows, ...steps: Step[]): Rows =>
  steps.length === 0 ? rows : { start: rows.start, steps: [...rows.steps, ...steps] };

export const isLiteral = (value: Value | undefined, text: string): boolean =>
  value?.kind === "literal" && value.text === text;

/** The arguments of a call of that name; none for anything else. */
export const argumentsOf = (value: Value, name: string): readonly Value[] =>
  value.kind === "call" && value.name === name ? value.args : [];

/** The conditions that must all hold. */
export function conjuncts(condition: Value): Value[] {
  const parts = argumentsOf(condition, "and");
  return parts.length > 0 ? parts.flatMap(conjuncts) : isLiteral(condition, "true") ? [] : [condition];
}

export function partsOf(value: Value): readonly Value[] {
  switch (value.kind) {
    case "call":
      return value.args;
    case "cast":
    case "optional":
      return [value.value];
    case "case":
      return [...value.branches.flat(), value.otherwise];
    case "either":
      return value.options;
    case "quoted":
      return value.names.map((name) => name.value);
    case "aggregate":
      return "sql" in value.measure ? [value.measure] : [...value.measure.args, ...value.measure.filters];
    case "window":
      return [...value.measure.args, ...value.measure.filters, ...value.per, ...value.order.map((key) => key.value)];
    default:
      return [];
  }
}

/** The value and all inside it, outermost first. */
export function within(value: Value): Value[] {
  return [value, ...partsOf(value).flatMap(within)];
}

/** The aggregates and window functions that are inside no other. */
export function outermost(value: Value): (Aggregate | Windowed)[] {
  return value.kind === "aggregate" || value.kind === "window" ? [value] : partsOf(value).flatMap(outermost);
}

/** True only where they are certain to be the same. */
export function same(a: Value | undefined, b: Value | undefined): boolean {
  if (a === b) return true;
  if (a?.kind === "column" && b?.kind === "column") return a.table === b.table && a.name === b.name;
  if (a?.kind === "literal" && b?.kind === "literal") return a.text === b.text;
  if (a?.kind === "cast" && b?.kind === "cast") return a.type === b.type && same(a.value, b.value);
  if (a?.kind !== "call" || b?.kind !== "call") return false;
  return a.name === b.name && a.args.length === b.args.length && a.args.every((arg, at) => same(arg, b.args[at]));
}

const joinsOf = ({ steps }: Rows): Join[] => steps.filter((step) => step.kind === "join");

/** The rows, and all that are joined or united into them. Each once. */
export function rowsWithin(rows: Rows, found = new Set<Rows>()): Set<Rows> {
  if (found.has(rows)) return found;
  found.add(rows);
  const parts = rows.start.kind === "union" ? rows.start.parts : [];
  for (const inner of [...parts, ...joinsOf(rows).map((join) => join.rows)]) rowsWithin(inner, found);
  return found;
}

export function tablesOf(rows: Rows): Table[] {
  return [...rowsWithin(rows)].flatMap(({ start }) => (start.kind === "table" ? [start] : []));
}
