import { z } from "zod";
import { datasetSnapshot } from "../../core/datasets/view-operations.ts";
import { sqlExplain } from "../../core/optimizer/explain/operation.ts";
import { objectName } from "../../core/schemas.ts";
import { featureGet } from "../../core/serving/get.ts";
import { describeOperation } from "../../kernel/describe.ts";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import { type CallContext, call, type Operation, toolNameOf } from "../../kernel/operation.ts";
import { toInputSchema } from "../../kernel/portable-schema.ts";
import { validate } from "../../kernel/validate.ts";
import { type Proposal, propose } from "../consumer/proposal.ts";
import { adviceOf, nextStep } from "../optimizer/advice.ts";
import { sqlOptimize, sqlSimplify } from "../optimizer/operations.ts";
import type { Tool } from "./tool.ts";

/** A list, not a rule: an operation that is added later must not send rows to a model unseen. */
const OF_THE_CATALOG = [
  "search",
  "info",
  "feature.list",
  "feature.show",
  "process.list",
  "process.show",
  "process.plan",
  "source.show",
  "dataset.list",
  "dataset.show",
  "entity.show",
  "lineage.show",
  "lineage.impact",
  "run.list",
];
const OF_ROWS = ["feature.get", "feature.explain", "feature.profile", "sql.query"];

function specOf(operation: Operation): Omit<Tool, "call"> {
  return {
    name: toolNameOf(operation),
    description: [`${operation.summary}.`, operation.description].filter(Boolean).join(" "),
    parameters: toInputSchema(describeOperation(operation).input),
  };
}

/** The operations that the model plans over, in the domain of the question. They go through `invoke`, which only reads. */
export function storeTools({ operations, settings, invoke }: CallContext, domain: string | undefined): Tool[] {
  const offered = settings.modelRows === "on" ? [...OF_THE_CATALOG, ...OF_ROWS] : OF_THE_CATALOG;
  return operations
    .filter(({ name }) => offered.includes(name))
    .map((operation) => ({
      ...specOf(operation),
      call: (input) => invoke(operation.name, "domain" in operation.input.shape ? { domain, ...input } : input),
    }));
}

/** For processes only, and with the result in short: a model's own SQL, a counterexample or a failure could show it rows. */
export function optimizerTools({ invoke }: CallContext, domain: string | undefined): Tool[] {
  const input = z.strictObject({ process: objectName });
  const tool = (
    operation: Operation,
    summary: string,
    run: (subject: z.infer<typeof input>) => Promise<unknown>,
  ): Tool => ({
    ...specOf({ ...operation, input, summary, description: "It changes nothing." }),
    call: (given) =>
      run({ ...validate(input, given, "Invalid input"), ...(domain && { domain }) }).catch((error: unknown) => {
        throw hasCode(error, "QUERY_FAILED") ? new AlmanacError(error.code, "The process's query fails.") : error;
      }),
  });
  const advise = (operation: typeof sqlOptimize | typeof sqlSimplify, summary: string): Tool =>
    tool(operation, summary, async (subject) => {
      const advice = adviceOf(await call(invoke, operation, subject));
      return { ...advice, tellTheUser: nextStep(advice) };
    });
  return [
    tool(sqlExplain, "Find why a process is slow, from its query plan", (subject) => call(invoke, sqlExplain, subject)),
    advise(sqlOptimize, "Look for faster SQL for a process"),
    advise(sqlSimplify, "Look for simpler SQL for a process"),
  ];
}

/** Builds nothing: it hands the call to `keep`, for the user to approve. */
export function proposalTool(context: CallContext, domain: string | undefined, keep: (made: Proposal) => void): Tool {
  const input = datasetSnapshot.input.pick({ name: true, features: true, at: true, join: true });
  return {
    ...specOf({
      ...datasetSnapshot,
      name: "propose_dataset",
      input,
      summary: "Propose a new dataset for the user to approve",
      description: "It has one row for each entity. Nothing is built yet.",
    }),
    async call(given) {
      const wanted = validate(input, given, "Invalid input for propose_dataset");
      // Fails for a name that is no feature, lags and aliases included, and reads no value.
      await context.invoke(featureGet.name, { features: wanted.features, keys: [], domain });
      keep(await propose({ operation: "dataset.snapshot", input: { ...given, ...(domain && { domain }) } }, context));
      return { proposed: wanted };
    },
  };
}
