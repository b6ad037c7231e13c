import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { byName } from "../../kernel/record.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { knowledgeOf, pinKnowledge, TODAY } from "../history/knowledge.ts";
import { askedPipeline, featuresFor, prepFields, redefinedSince } from "../prep/time/applied.ts";
import { checkHeldOut } from "../prep/time/held-out.ts";
import { columnName, domainInput, featureNames, knownAtText, sqlText } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { destinationInput, effectOfDestination } from "./destination.ts";
import { keyMapping } from "./key-mapping.ts";
import { featuresKnown } from "./requested.ts";
import { keysOf } from "./selection.ts";
import { readSpine, spineContents, spineFiles } from "./spine.ts";
import { buildTrainingSet, showTrainingSet, TrainingSet } from "./training-set.ts";

const JoinInput = z.strictObject({
  spine: sqlText.min(1).describe("The rows of keys, times and labels: a file or glob, a table, or a SELECT"),
  time: columnName.describe("The spine's column of times"),
  features: featureNames.optional(),
  keys: byName(columnName, columnName).optional().describe("By key, the spine's column for it, where the names differ"),
  ...destinationInput,
  knownAt: knownAtText
    .optional()
    .describe('Use only what was known at a run (its id) or a time; "spine" means at each row\'s own time'),
  mixedVersions: z.boolean().default(false).describe("Allow values from different definitions of one feature"),
  ...prepFields,
  allowLeak: z.boolean().default(false).describe("Allow a pipeline that was fitted on the period of a held-out split"),
  sql: z.boolean().default(false).describe("Also give the SQL of the join"),
  ...fileOptionsInput,
  ...domainInput,
});

export const datasetJoin = defineOperation({
  name: "dataset.join",
  summary: "Build a training set: add features to a spine, each as of its row's time",
  description:
    "Gives one row per spine row, in spine order, with NULL for what is missing and never a later value. " +
    'It goes to the file "out" or the table "into"; with neither, the first rows are returned. ' +
    "Its receipt lets dataset.reproduce build the same rows later.",
  effect: "write",
  effectOf: effectOfDestination,
  job: true,
  positional: ["spine"],
  input: JoinInput,
  output: TrainingSet.extend({ knownAt: z.string() }),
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
  async run(input, context: StoreContext) {
    const { time, mixedVersions, knownAt = "now" } = input;
    const options = z.object(fileOptionsInput).parse(input);
    const files = await spineFiles(input.spine, options, context.paths);
    const origin = files.length > 0 ? { from: context.paths.lastingName(input.spine), options } : { from: input.spine };
    const inputs = { files, keepSpine: files.length === 0, showSql: input.sql };
    const built = await buildTrainingSet(input, context, inputs, async (db, definitions) => {
      const asked = await knowledgeOf(db, input.knownAt);
      const knowledge = await pinKnowledge(db, definitions, asked);
      const prep = await askedPipeline(db, definitions, input, asked);
      const features = featuresFor(definitions, input.features, prep, true);
      const refs = await featuresKnown(db, definitions, features, asked);
      const keys = keysOf(refs);
      const mapping = keyMapping(input.keys, keys);
      const forTable = input.into !== undefined;
      const spine = await readSpine(db, definitions, {
        spine: input.spine,
        files,
        options,
        time,
        keys,
        mapping,
        forTable,
      });
      const request = { domain: definitions.domain, features, time, ...(input.keys && { keys: input.keys }) };
      const spineReceipt = { ...origin, ...(await spineContents(db, spine)) };
      const pinned = asked === "spine" ? asked : "earlier";
      return {
        knowledge,
        request,
        refs,
        spine,
        spineReceipt,
        prep,
        warnings: prep && [
          ...(await checkHeldOut(db, spine, prep.used, input.allowLeak)),
          ...(asked === TODAY ? redefinedSince(definitions, prep) : []),
        ],
        mixedVersions,
        knows: asked === TODAY ? "today" : pinned,
      };
    });
    return { ...built, knownAt };
  },
  present: showTrainingSet,
});
