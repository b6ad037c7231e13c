import { inChunks } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import type { Instant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import type { HistoryReader } from "../history/read.ts";
import { keyNames } from "../history/values-table.ts";
import type { Feature } from "../processes/process.ts";
import { allOf, countWhere, id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import { differsBeyondRounding } from "../sql/rounding.ts";
import { type Bar, barsOf, histogramOf } from "./histogram.ts";
import { type Bins, binsOf, stabilityIndex, VALUE_BINS } from "./stability.ts";
import { type ProfiledColumn, type Summary, summarize } from "./summaries.ts";

const [FIRST, OTHER] = ["almanac_profile_first", "almanac_profile_other"] as const;
/** Each takes up to 13 aggregates, and the time to plan a statement grows faster than their number. */
const FEATURES_AT_ONCE = 25;
/** PostgreSQL gives at most 1,664 columns, and each bar takes one. */
const BARS_AT_ONCE = 1000;

export interface Sketch extends Summary {
  readonly histogram: Bar[] | undefined;
}

/** A feature at another instant, against the first. */
export interface Shift {
  readonly summary: Sketch;
  readonly psi: number | null;
  readonly bins: Bins["method"];
  /** The entities that have values at both instants, and those of them whose value differs. */
  readonly common: number;
  readonly changed: number;
}

export interface Measured {
  readonly column: ProfiledColumn;
  readonly first: Sketch;
  readonly others: Shift[];
}

export interface Measuring {
  readonly first: Instant;
  readonly others: readonly Instant[];
  readonly top: number;
  /** The most bars of a histogram; 0 for none. */
  readonly bars: number;
}

/** Measures features of one process over the entities that have values at each instant. In the order of `features`. */
export async function measureProcess(
  db: Session,
  reader: HistoryReader,
  features: readonly Feature[],
  measuring: Measuring,
): Promise<Measured[]> {
  const measured: Measured[] = [];
  for (const some of inChunks(features, Math.min(FEATURES_AT_ONCE, Math.floor(BARS_AT_ONCE / measuring.bars))))
    measured.push(...(await measure(db, reader, some, measuring)));
  return measured;
}

async function measure(
  db: Session,
  reader: HistoryReader,
  features: readonly Feature[],
  { first, others, top, bars: most }: Measuring,
): Promise<Measured[]> {
  const { dialect } = db;
  const keys = keyNames(reader.process);
  const stored = features.map((feature, index) => ({ ...reader.stored(feature, "v"), name: `c${index}` }));
  const columns = stored.map(({ name, type }) => ({ name, type, kind: dialect.kindOf(type) }));
  const summarizeAt = async (table: string, at: Instant): Promise<Summary[]> => {
    await db.stage(
      table,
      sql`select ${keys.map((key) => id("v", key))}, ${stored.map(({ value, name }) => sql`${value} as ${id(name)}`)}
        from ${reader.rows} as v where ${reader.holds("v", instant(at))}`,
    );
    return summarize(db, id(table), columns, Math.max(top, VALUE_BINS));
  };

  const plain = await summarizeAt(FIRST, first);
  const bars = columns.map((column, index) => barsOf(dialect, "t", column, required(plain[index], "a summary"), most));
  const sketch = async (table: string, own: readonly Summary[]): Promise<Sketch[]> => {
    const drawn = bars.filter((some) => some !== undefined);
    const counts = drawn.length === 0 ? [] : await countBins(db, id(table), drawn);
    return own.map((summary, index) => {
      const some = bars[index];
      return { ...summary, histogram: some && histogramOf(some, counts[drawn.indexOf(some)] ?? []) };
    });
  };
  const summaries = await sketch(FIRST, plain);
  const measured = columns.map((column, index) => {
    const summary = required(summaries[index], "a summary");
    return { column, first: summary, others: [] as Shift[], bins: binsOf(dialect, "t", column, summary) };
  });
  if (others.length === 0) return measured;

  const bins = measured.map((own) => own.bins);
  const expected = await countBins(db, id(FIRST), bins);
  const changes = columns.map(({ name, type }) =>
    countWhere(differsBeyondRounding(dialect, id("a", name), id("b", name), type)),
  );
  const sameEntity = allOf(keys.map((key) => sql`${id("a", key)} = ${id("b", key)}`));
  for (const at of others) {
    const then = await sketch(OTHER, await summarizeAt(OTHER, at));
    const actual = await countBins(db, id(OTHER), bins);
    const { rows } = await db.query(
      sql`select count(*), ${changes} from ${id(FIRST)} as a join ${id(OTHER)} as b on ${sameEntity}`,
    );
    const [common = 0, ...changed] = (rows[0] ?? []) as number[];
    for (const [index, own] of measured.entries()) {
      own.others.push({
        summary: required(then[index], "a summary"),
        psi: stabilityIndex(expected[index] ?? [], actual[index] ?? []),
        bins: own.bins.method,
        common,
        changed: changed[index] ?? 0,
      });
    }
  }
  return measured;
}

/** For each column, how many rows are in each of its bins. One pass. */
async function countBins(db: Session, table: Sql, bins: readonly Pick<Bins, "tests">[]): Promise<number[][]> {
  const numbered = bins.map(({ tests }, index) => {
    const cases = tests.map((test, bin) => sql`when ${test} then ${bin}`);
    return sql`case ${join(cases, " ")} else ${tests.length} end as ${id(`b${index}`)}`;
  });
  const counts = bins.map(({ tests }, index) =>
    Array.from({ length: tests.length + 1 }, (_, bin) => countWhere(sql`${id(`b${index}`)} = ${bin}`)),
  );
  const binned = db.dialect.computedOnce(sql`select ${numbered} from ${table} as t`);
  const { rows } = await db.query(sql`select ${counts} from (${binned}) as b`);
  const cells = [...(rows[0] ?? [])] as number[];
  return counts.map(({ length }) => cells.splice(0, length));
}
