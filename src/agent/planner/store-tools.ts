import { datasetSnapshot } from "../../core/datasets/view-operations.ts";
import { featureGet } from "../../core/serving/get.ts";
import { describeOperation } from "../../kernel/describe.ts";
import type { CallContext, Operation } from "../../kernel/operation.ts";
import { toInputSchema } from "../../kernel/portable-schema.ts";
import { validate } from "../../kernel/validate.ts";
import { type Proposal, propose } from "../consumer/proposal.ts";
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

function specOf(operation: Operation): Pick<Tool, "description" | "parameters"> {
  return {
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
      name: operation.name.replaceAll(".", "_"),
      ...specOf(operation),
      call: (input) => invoke(operation.name, "domain" in operation.input.shape ? { domain, ...input } : input),
    }));
}

/** Builds nothing: it hands the call to `keep`, for the user to approve. */
export function proposalTool(context: CallContext, domain: string | undefined, keep: (made: Proposal) => void): Tool {
  const input = datasetSnapshot.input.pick({ name: true, features: true, at: true, join: true });
  return {
    name: "propose_dataset",
    ...specOf({
      ...datasetSnapshot,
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
