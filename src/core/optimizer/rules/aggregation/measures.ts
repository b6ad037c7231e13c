import type { Block } from "../../../sql/phrases/blocks.ts";
import { lastNameOf, type Phrase, partOf, says, tokensOf } from "../../../sql/phrases/phrase.ts";
import { argumentsOf, bare, ownPhrases, wordsOf } from "../../../sql/phrases/terms.ts";
import type { Draft } from "./draft.ts";

/** These skip a row whose first argument is NULL, do not depend on order, and but for `count` give NULL for no rows. */
const KNOWN =
  /^(count|sum|avg|min|max|bool_(and|or)|median|stddev(_pop|_samp)?|variance|var_(pop|samp)|corr|covar_(pop|samp)|regr_(slope|intercept|r2)|quantile_(cont|disc))$/;
const EXTREME = /^(min|max|bool_and|bool_or)$/;

/** An aggregate call as it stands in the query. */
export interface Aggregate {
  readonly name: string;
  readonly isDistinct: boolean;
  /** None for `count(*)`. */
  readonly values: readonly Phrase[];
  readonly filter?: Phrase | undefined;
}

/** An aggregate as text. Any filter is a CASE in its first value, which every engine takes. */
export interface Measure {
  readonly name: string;
  readonly isDistinct: boolean;
  readonly values: readonly string[];
}

export const ROW_COUNT = { name: "count", isDistinct: false, values: [] } as const;

export function toAggregate(call: Phrase): Aggregate | undefined {
  const name = lastNameOf(call);
  if (!KNOWN.test(name) || tokensOf(call).some(({ key }) => /^(order|within|unique)$/.test(key))) return undefined;
  const values = argumentsOf(call);
  if (EXTREME.test(name) && values.length > 1) return undefined;
  const isDistinct = says(call, "distinct");
  const countsRows = name === "count" && !isDistinct && values[0]?.kind === "literal";
  return { name, isDistinct, values: countsRows ? [] : values, filter: partOf(partOf(call, "filter")) };
}

export function toMeasure({ name, isDistinct, values, filter }: Aggregate, write: (phrase: Phrase) => string): Measure {
  return restricted({ name, isDistinct, values: values.map((value) => write(value)) }, filter && write(filter));
}

export function restricted(measure: Measure, condition: string | undefined): Measure {
  const [first = "1", ...others] = measure.values;
  return condition ? { ...measure, values: [`case when ${condition} then ${first} end`, ...others] } : measure;
}

export function measureText({ name, isDistinct, values }: Measure): string {
  return `${name}(${isDistinct ? "distinct " : ""}${values.join(", ") || "*"})`;
}

/** What a column that holds the measure is named after. */
export function stemOf({ name, isDistinct, values }: Measure): string {
  const last = values[0]?.replace(/( end)+$/, "").match(/([a-z]\w{0,24})"?\)*$/i)?.[1];
  if (name === "count" && last === undefined) return "row_count";
  const prefix = `${name === "count" && isDistinct ? "distinct" : name}_`;
  const of = last?.toLowerCase().replace(/_key(_\d+)?$/, "") ?? "value";
  return of.startsWith(prefix) ? of.replace(/_\d+$/, "") : prefix + of;
}

/** The measure, read from a column that is NULL where there were no rows. */
export const orEmpty = ({ name }: Aggregate, column: string): string =>
  name === "count" ? `coalesce(${column}, 0)` : column;

type Kind = Pick<Aggregate, "name" | "isDistinct">;
export const ignoresRepeats = ({ name, isDistinct }: Kind): boolean => isDistinct || EXTREME.test(name);
/** Whether it can be put together from the same aggregate, or sums and counts, of parts of its rows. */
export const hasParts = ({ name, isDistinct }: Kind): boolean =>
  EXTREME.test(name) || (!isDistinct && /^(count|sum|avg)$/.test(name));

/** Whether it stays the same when every row comes equally often. */
export const ignoresCopies = (kind: Kind): boolean =>
  ignoresRepeats(kind) || /^(median|\w+_pop|corr|regr_\w+)$/.test(kind.name);

/** Whether a row of NULLs, as an outer join makes, adds nothing to it. */
export function skipsEmptyRows({ values: [value] }: Aggregate): boolean {
  const keepsNull = (phrase: Phrase): boolean =>
    /column|literal|cast|conversion|type/.test(phrase.kind) ||
    bare(phrase) !== phrase ||
    /^[-+*/ ]+$/.test(wordsOf(phrase));
  return ownPhrases(value, "column").length > 0 && ownPhrases(value).every(keepsNull);
}

/** Gives the text that merges a part's values, with the aggregate named `merge`. */
type Merge = (part: Measure, merge: string) => string;

/**
 * A measure that `hasParts`, put together from them. It keeps the type that it has in `block`, since a sum of counts
 * is of another type than a count, and may divide differently.
 */
export async function fromParts(
  draft: Draft,
  block: Block,
  aggregate: Aggregate,
  measure: Measure,
  merged: Merge,
): Promise<string> {
  if (EXTREME.test(measure.name)) return merged(measure, measure.name);
  const total = (name: string): string => merged({ ...measure, name }, "sum");
  if (measure.name === "sum" && draft.dialect.name === "duckdb") return total("sum");
  const written = measureText(toMeasure(aggregate, (phrase) => draft.write(phrase)));
  const type = draft.dialect.spellType(await draft.typeOf(written, block));
  if (measure.name === "count") return `cast(coalesce(${total("count")}, 0) as ${type})`;
  const sum = `cast(${total("sum")} as ${type})`;
  return measure.name === "sum" ? sum : `(${sum} / nullif(${total("count")}, 0))`;
}

/** For `fromParts`: each row stands for `weight` equal rows. */
export function weighted(weight: string): Merge {
  return ({ name, values: [value] }) => {
    if (name === "sum") return `sum((${value}) * ${weight})`;
    return `sum(${value === undefined ? weight : `case when (${value}) is not null then ${weight} end`})`;
  };
}
