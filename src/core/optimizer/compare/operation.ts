import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { type Block, show } from "../../../kernel/presentation.ts";
import { millisecondsOf } from "../../../kernel/settings.ts";
import { plural } from "../../../kernel/text.ts";
import { durationText, sqlText } from "../../schemas.ts";
import type { StoreContext } from "../../store-access.ts";
import { Subject, subjectInput } from "../subject.ts";
import { type Comparison, type Counterexample, comparisonOutput } from "./report.ts";

/** After the time limit, so long is left to finish the statement in hand and report. */
const GRACE_MS = 1000;

export const sqlCompare = defineOperation({
  name: "sql.compare",
  summary: "Search for rows on which two queries differ",
  description:
    "Compares their columns, and their rows as bags, on small generated databases and on the real rows. " +
    "A difference comes with a small counterexample. Finding none is evidence, never proof.",
  effect: "read",
  positional: ["a", "b"],
  input: z.strictObject({
    a: sqlText.optional().describe("One SELECT, in the engine's dialect"),
    b: sqlText.describe("The SELECT to compare it with"),
    process: subjectInput.process.describe("A process, in place of a"),
    at: subjectInput.at,
    ignore: z
      .array(z.enum(["names", "types"]))
      .default([])
      .describe("What need not agree of the columns"),
    realData: z.boolean().default(true).describe("Also run both on the real rows"),
    effort: z.enum(["quick", "normal", "thorough"]).default("normal").describe("How many databases to try"),
    timeLimit: durationText.default("2 minutes").describe("After this, the verdict is inconclusive"),
    seed: z
      .number()
      .int()
      .min(0)
      .max(2 ** 31)
      .default(1)
      .describe("Another seed tries other databases"),
    domain: subjectInput.domain,
  }),
  output: comparisonOutput,
  examples: [
    { a: "select count(*) as n from sales", b: 'select count("CustomerID") as n from sales' },
    { process: "spend", b: "select * from spend_draft", effort: "thorough" },
  ],
  async run({ a, b, process, at, domain, timeLimit, ...options }, { store, signal, progress }: StoreContext) {
    if ((a === undefined) === (process === undefined)) {
      throw new AlmanacError("INVALID_INPUT", `Give exactly one of "a" and "process".`);
    }
    const { compareQueries, noEvidence, OUT_OF_TIME } = await import("./compare.ts");
    const timeLimitMs = millisecondsOf(timeLimit);
    const overdue = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    try {
      return await store.read({ domain, signal: AbortSignal.any([signal, overdue.signal]) }, (db, definitions) => {
        timer = setTimeout(() => overdue.abort(), Math.min(timeLimitMs + GRACE_MS, 2 ** 31 - 1));
        const subject = Subject.of(db, definitions, { sql: a, process, at });
        return compareQueries(subject, b, { ...options, timeLimitMs, onProgress: progress });
      });
    } catch (error) {
      if (signal.aborted || !overdue.signal.aborted) throw error;
      return { verdict: "inconclusive" as const, reason: OUT_OF_TIME, evidence: noEvidence(options.seed) };
    } finally {
      clearTimeout(timer);
    }
  },
  present: presentComparison,
});

export function presentComparison({ verdict, reason, counterexample, evidence }: Comparison): Block[] {
  return [
    show.fields({
      Verdict: verdict.replaceAll("_", " "),
      Reason: reason,
      At: counterexample?.at,
      Tried: `${plural(evidence.databases, "generated database")}, seed ${evidence.seed}`,
    }),
    ...(counterexample ? presentCounterexample(counterexample) : []),
    ...show.warnings(evidence.notes),
  ];
}

function presentCounterexample({ tables, a, b }: Counterexample): Block[] {
  const parts = [
    ...tables.map((table) => ({ ...table, error: undefined })),
    { ...a, name: "Result of a" },
    { ...b, name: "Result of b" },
  ];
  return parts.flatMap(({ name, columns, rows, error }) => [
    show.heading(name),
    show.table(
      rows,
      columns.map((column) => column.name),
      error ?? "No rows.",
    ),
  ]);
}
