import { z } from "zod";
import { formatInstant } from "../../../kernel/time.ts";
import type { Column, Value } from "../../engines/engine.ts";
import { columnsOutput, rowsOutput } from "../../schemas.ts";
import { type Sql, sql } from "../../sql/fragment.ts";
import { toObjects, withDistinctNames } from "../../sql/rows.ts";
import type { Judge, Trial } from "./judge.ts";
import { attempt, type Outcome, over, type Pair, packedRows, resultOf, writtenRows } from "./pair.ts";

export const SHOWN_ROWS = 100;

const resultOutput = z.object({
  columns: columnsOutput,
  rows: rowsOutput.describe(`At most ${SHOWN_ROWS}`),
  rowCount: z.number(),
  error: z.string().optional().describe("Why the query failed on these rows"),
});

const counterexampleOutput = z.object({
  origin: z.enum(["generated", "real"]).describe("Where its rows came from"),
  borrows: z.boolean().optional().describe("Whether generated rows may hold values from the real ones"),
  shrunk: z.boolean().describe("False for real data that could not be cut down: no tables, and only rows that differ"),
  at: z.string().optional(),
  tables: z.array(z.object({ name: z.string(), columns: columnsOutput, rows: rowsOutput })),
  a: resultOutput,
  b: resultOutput,
  script: z.string().describe("Two SELECTs, for a and for b, with the rows written into them"),
});

const evidenceOutput = z.object({
  databases: z.number().describe("Generated databases on which the queries were compared"),
  informative: z.number().describe("Those of them that gave other rows than empty tables do"),
  skipped: z.number().describe("Others, on which both failed or a result hung on a tie"),
  realData: z.array(z.object({ at: z.string().optional(), rows: z.number() })).describe("Where the real rows agreed"),
  seed: z.number(),
  tolerance: z.number().describe("Relative, for floats"),
  notes: z.array(z.string()),
});

export const comparisonOutput = z.object({
  verdict: z.enum(["different", "no_difference_found", "inconclusive"]),
  reason: z.string(),
  counterexample: counterexampleOutput.optional(),
  evidence: evidenceOutput,
});

export type Comparison = z.output<typeof comparisonOutput>;
export type Counterexample = z.output<typeof counterexampleOutput>;
export type Evidence = z.output<typeof evidenceOutput>;

export function shownResult(given: readonly Column[], outcome: Outcome): Counterexample["a"] {
  const columns = withDistinctNames(given);
  if (outcome.error !== undefined) return { columns, rows: [], rowCount: 0, error: outcome.error };
  return {
    columns,
    rows: toObjects({ columns, rows: outcome.rows.slice(0, SHOWN_ROWS) }),
    rowCount: outcome.rows.length,
  };
}

export const instantOf = ({ at }: Pair): string | undefined => (at === undefined ? undefined : formatInstant(at));

export function scriptOf({ db }: Pair, a: Sql, b: Sql): string {
  return sql`-- Query a\n${a};\n\n-- Query b\n${b};\n`.render(db.dialect);
}

/** Runs the very statements that it reports, and gives nothing unless they show what the trial did. */
export async function counterexampleOf(
  { pair, results }: Judge,
  { database, outcomes }: Trial,
  origin: Counterexample["origin"],
): Promise<Counterexample | undefined> {
  const { db, sides } = pair;
  const packed = pair.tables.map((table, at) => packedRows(db, table, database[at] ?? []));
  const tables: Counterexample["tables"] = [];
  for (const [at, { label, columns: own }] of pair.tables.entries()) {
    const found = await attempt(db, packed[at] ?? sql``);
    if (found.error !== undefined) return undefined;
    const columns = own.map(({ name, type }) => ({ name, type }));
    tables.push({ name: label, columns, rows: toObjects({ columns, rows: found.rows as Value[][] }) });
  }
  // An engine folds written constants early, and may then fail where a table's rows would not.
  for (const rows of [pair.tables.map((table, at) => writtenRows(table, database[at] ?? [])), packed]) {
    const [first, second] = [over(pair.tables, rows, resultOf(sides[0])), over(pair.tables, rows, resultOf(sides[1]))];
    const [a, b] = [await attempt(db, first), await attempt(db, second)];
    if (!results.same(a, outcomes[0], database) || !results.same(b, outcomes[1], database)) continue;
    const shown = { a: shownResult(sides[0].columns, a), b: shownResult(sides[1].columns, b) };
    return { origin, shrunk: true, at: instantOf(pair), tables, ...shown, script: scriptOf(pair, first, second) };
  }
  return undefined;
}
