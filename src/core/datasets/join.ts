import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { byColumn } from "../processes/compile.ts";
import { columnName, domainInput, featureNames, knownAtText, sqlText, warningsOutput } from "../schemas.ts";
import { sql } from "../sql/fragment.ts";
import type { StoreContext } from "../store-access.ts";
import { Coverage, type CoverageReport, checkCoverage } from "./coverage.ts";
import {
  deliver,
  destinationInput,
  destinationOutput,
  effectOfDestination,
  type Product,
  showDelivery,
} from "./destination.ts";
import { storedFeatures } from "./plan-view.ts";
import { featuresKnown, nameColumns } from "./requested.ts";
import { keysOf, Selection } from "./selection.ts";
import { readSpine, spineFiles } from "./spine.ts";

const JoinInput = z.strictObject({
  spine: sqlText.min(1).describe("The rows of keys, times and labels: a file or glob, a table, or a SELECT"),
  time: columnName.describe("The spine's column of times"),
  features: featureNames,
  keys: z
    .record(columnName, columnName)
    .optional()
    .describe("By key, the spine's column for it, where the names differ"),
  ...destinationInput,
  knownAt: knownAtText
    .optional()
    .describe('Use only what was known at a run (its id) or a time; "spine" means at each row\'s own time'),
  mixedVersions: z.boolean().default(false).describe("Allow values from different definitions of one feature"),
  ...fileOptionsInput,
  ...domainInput,
});
type JoinInput = z.output<typeof JoinInput>;

const JoinOutput = z.object({
  ...destinationOutput,
  knownAt: z.string(),
  processes: z.array(Coverage),
  warnings: warningsOutput,
});
type JoinOutput = z.output<typeof JoinOutput>;

type Summary = Pick<JoinOutput, "rowCount" | "columns" | "knownAt"> & CoverageReport;

/** Stages and checks everything; the rows themselves are still a query. */
async function prepareJoin(
  db: Session,
  definitions: Definitions,
  input: JoinInput,
  files: readonly string[],
): Promise<Product<Summary>> {
  const knowledge = await knowledgeOf(db, input.knownAt);
  const refs = featuresKnown(definitions, input.features, knowledge);
  const keys = keysOf(refs);
  const mapping = byColumn(input.keys, keys, "the features' keys");
  const spine = await readSpine(db, definitions, { ...input, files, options: input, keys, mapping });
  const taken = spine.columns.map(({ name }) => name);
  const selection = await Selection.open(db, definitions, nameColumns(definitions, refs, taken), knowledge);
  const report = await checkCoverage(db, definitions, selection, spine, input.mixedVersions);
  const select = sql`select ${spine.values}, ${selection.values(spine)} from ${spine.from} ${selection.joins(spine)}
    order by ${spine.position}`;
  const columns = [
    ...spine.columns.map(({ name, type }) => ({ name, type: db.dialect.storedType(type) })),
    ...selection.columns,
  ];
  const summary: Product<Summary>["summary"] = async (written) => ({
    rowCount: spine.rowCount,
    columns,
    knownAt: input.knownAt ?? "now",
    ...(await report(written?.nulls)),
  });
  const { features } = selection;
  const spec = { type: "join" as const, features: storedFeatures(features), spine: input.spine, keys: input.keys };
  return { select, columns, summary, listing: () => ({ spec, needs: features.map(({ process }) => process.id) }) };
}

export const datasetJoin = defineOperation({
  name: "dataset.join",
  summary: "Build a training set: add features to a spine, each as of its row's time",
  description:
    "Gives one row per spine row, in spine order, with NULL for what is missing and never a later value. " +
    'It goes to the file "out" or the table "into"; with neither, the first rows are returned.',
  effect: "write",
  effectOf: effectOfDestination,
  job: true,
  positional: ["spine"],
  input: JoinInput,
  output: JoinOutput,
  examples: [
    { spine: "labels.csv", time: "ts", features: ["spend_30d", "orders_30d"], out: "train.parquet" },
    { spine: "labels.csv", time: "ts", features: ["spend"], limit: 5 },
    {
      spine: "select buyer, ts from labels",
      time: "ts",
      features: ["spend"],
      keys: { customer_id: "buyer" },
      into: "train",
    },
  ],
  async run(input, context: StoreContext): Promise<JoinOutput> {
    const files = await spineFiles(input.spine, input, context.paths);
    return deliver(input, context, files, (db, definitions) => prepareJoin(db, definitions, input, files));
  },
  present: ({ processes, warnings, ...delivered }) => {
    return [
      ...showDelivery(delivered),
      show.table(processes, [
        "process",
        ...(processes.some(({ offset }) => offset) ? (["offset"] as const) : []),
        "matched",
        "absent",
        "beforeFirstRun",
        "afterLastRun",
      ]),
      ...show.warnings(warnings),
    ];
  },
});
