import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { PROCESS } from "../../processes/process.ts";
import { sqlText } from "../../schemas.ts";
import { readWithinTimeout, type StoreContext } from "../../store-access.ts";
import { Subject, type SubjectInput, subjectInput } from "../subject.ts";
import { type Explanation, explanationOutput, presentExplanation } from "./explanation.ts";

const PLAN_LENGTH_LIMIT = 1_000_000;

function refuse(message: string): never {
  throw new AlmanacError("INVALID_INPUT", message);
}

async function pasted(
  plan: string,
  { sql, process, domain }: SubjectInput,
  { store }: StoreContext,
): Promise<Explanation> {
  const { explainPasted } = await import("./explain.ts");
  if (process === undefined) return explainPasted(plan, () => sql);
  if (sql !== undefined) refuse(`Give "sql" or "process" with a plan, but not both.`);
  const { spec } = await store.read({ domain }, async (_, definitions) => definitions.find(PROCESS, process));
  return explainPasted(plan, (engine) => spec.sqlFor?.[engine] ?? spec.sql);
}

export const sqlExplain = defineOperation({
  name: "sql.explain",
  summary: "Show a query's plan, and what makes it slow",
  description:
    "For a process, a SELECT, or the pasted EXPLAIN of DuckDB, PostgreSQL or Teradata. Rules find product joins, fan-out, " +
    "needless scans and sorts, filters that cannot be pushed, large spools that move, and missing statistics, each with " +
    'its place in the SQL and its remedy. The query is not run without "analyze".',
  effect: "read",
  positional: ["sql"],
  input: z.strictObject({
    ...subjectInput,
    at: subjectInput.at.describe("The instant to plan it at; a process's last run when left out"),
    candidate: sqlText.optional().describe("A rewrite to plan in its place, bound as it is"),
    plan: z
      .string()
      .max(PLAN_LENGTH_LIMIT)
      .optional()
      .describe("What EXPLAIN printed elsewhere, with or without its SQL"),
    analyze: z
      .boolean()
      .default(false)
      .describe("Run it within queryTimeout, to count each step's rows. Not on Teradata"),
  }),
  output: explanationOutput,
  examples: [
    { process: "spend" },
    { sql: "select customer_id, count(*) as n from sales group by customer_id", analyze: true },
  ],
  async run({ plan, analyze, candidate, ...input }, context: StoreContext) {
    if (plan !== undefined) {
      if (analyze || input.at || candidate)
        refuse(`A pasted plan is read as it is. Leave out "analyze", "at" and "candidate", or "plan".`);
      return pasted(plan, input, context);
    }
    if (input.sql === undefined && input.process === undefined) refuse(`Give "sql", "process" or "plan".`);
    if ((input.at?.length ?? 0) > 1) refuse(`A plan is of one instant. Give only one in "at".`);
    const { explainSubject } = await import("./explain.ts");
    return readWithinTimeout(context, input.domain, (db, definitions) => {
      if (analyze && db.dialect.name === "teradata") refuse(`Teradata's EXPLAIN counts no rows. Leave out "analyze".`);
      return explainSubject(Subject.of(db, definitions, input), { analyze }, candidate);
    });
  },
  present: presentExplanation,
});
