import type { Dialect } from "../../engines/dialect.ts";
import { cast, type Sql, sql } from "../../sql/fragment.ts";
import { float, floats } from "../float.ts";
import type { Input } from "../preprocessor.ts";
import { type Category, choose, matcherOf } from "./categories.ts";
import { textOf } from "./convert.ts";

/** Up to here a plain CASE is as quick as anything, and the easiest to review. */
const SHORT = 32;
/** How many items DuckDB scans in the time that it takes to split its rows once more. */
const SCANNED = 256;

/** A binary search among `items`, which are in order. `isBefore` tests whether the row's item comes before that one. */
function search<T>(
  items: readonly T[],
  most: number,
  isBefore: (item: T) => Sql,
  leaf: (items: readonly T[]) => Sql,
): Sql {
  const half = Math.floor(items.length / 2);
  const middle = items[half];
  if (items.length <= most || middle === undefined) return leaf(items);
  const [low, high] = [items.slice(0, half), items.slice(half)].map((part) => search(part, most, isBefore, leaf));
  return sql`case when ${isBefore(middle)} then ${low ?? null} else ${high ?? null} end`;
}

function compare(a: Category, b: Category, isText: boolean): number {
  if (isText) return Buffer.compare(Buffer.from(String(a)), Buffer.from(String(b)));
  const [x, y] = [a, b].map((one) => (typeof one === "string" ? BigInt(one) : Number(one)));
  return (x ?? 0) < (y ?? 0) ? -1 : 1;
}

/** The place of the row's value among `categories`, counted from `first`; NULL if it is not there. */
export function placeOf(input: Input, categories: readonly Category[], first: number, dialect: Dialect): Sql {
  const matcher = matcherOf(input, dialect);
  const { subject } = matcher;
  const entries = categories.map((value, at) => ({ value, place: first + at, literal: matcher.literal(value) }));
  const scan = (some: readonly (typeof entries)[number][]): Sql =>
    choose(
      subject,
      some.map(({ literal, place }) => [literal, place]),
    );
  if (entries.length === 0) return cast(null, dialect.types.integer);
  // Teradata orders text by the session's collation, so it cannot be searched by halves.
  if (entries.length <= SHORT || (dialect.name === "teradata" && input.kind === "text")) return scan(entries);

  const places = (): string => JSON.stringify(Object.fromEntries(entries.map(({ value, place }) => [value, place])));
  if (dialect.name === "postgres" && input.kind === "text") {
    return cast(sql`${cast(places(), "JSONB")} ->> ${textOf(input, dialect)}`, "INTEGER");
  }
  // Trino compiles an expression into one method, which a long CASE would overflow.
  if (dialect.name === "trino") {
    const isFraction = input.kind === "float" || input.kind === "decimal";
    const [key, type] = isFraction ? [subject, sql`double`] : [textOf(input, dialect), sql`varchar`];
    return sql`element_at(cast(json_parse(${places()}) as map(${type}, integer)), ${key})`;
  }
  const sorted = entries.toSorted((a, b) => compare(a.value, b.value, input.kind === "text" || input.kind === "date"));
  const isBefore = ({ literal }: { literal: Sql }): Sql => sql`${subject} < ${literal}`;
  if (dialect.name !== "duckdb") return search(sorted, SHORT, isBefore, scan);
  return search(sorted, SCANNED, isBefore, (some) => {
    const found = sql`list_position([${some.map(({ literal }) => literal)}], ${subject})`;
    return sql`([${some.map(({ place }) => place)}])[${found}]`;
  });
}

/** The number at `place`, counted from 1. It may name `place` often. */
export function numberAt(place: Sql, numbers: readonly number[], dialect: Dialect): Sql {
  const entries = numbers.map((value, at) => [at + 1, float(value)] as const);
  if (numbers.length <= SHORT || !dialect.hasArrays) {
    return search(
      entries,
      SHORT,
      ([at]) => sql`${place} < ${at}`,
      (some) => choose(place, some),
    );
  }
  return sql`(${floats(numbers)})[${place}]`;
}
