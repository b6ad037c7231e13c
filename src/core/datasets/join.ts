import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { type Definitions, saveDefinition } from "../catalog/definitions.ts";
import type { RowSource, Session } from "../engines/engine.ts";
import { type FileWritten, fileOptionsInput } from "../files/formats.ts";
import { outputFile, writeAtomically } from "../files/output.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { byColumn } from "../processes/compile.ts";
import {
  columnName,
  columnsOutput,
  domainInput,
  featureNames,
  knownAtText,
  objectName,
  rowsOutput,
  sqlText,
  warningsOutput,
} from "../schemas.ts";
import { refuseOverwritingSource } from "../sources/loaded-files.ts";
import { sql } from "../sql/fragment.ts";
import { toObjects } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { Coverage, type CoverageReport, checkCoverage } from "./coverage.ts";
import { DATASET } from "./dataset.ts";
import { claimDataset, storedFeatures } from "./plan-view.ts";
import { featuresKnown, nameColumns, type SelectedFeature } from "./requested.ts";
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
  out: z.string().min(1).optional().describe("A .parquet or .csv file to write; an earlier one is replaced"),
  into: objectName.optional().describe("A table to write in the store"),
  ifExists: z.enum(["fail", "replace"]).default("fail").describe('What to do when the table of "into" exists'),
  knownAt: knownAtText
    .optional()
    .describe('Use only what was known at a run (its id) or a time; "spine" means at each row\'s own time'),
  mixedVersions: z.boolean().default(false).describe("Allow values from different definitions of one feature"),
  limit: z
    .number()
    .int()
    .min(0)
    .max(1_000_000)
    .default(100)
    .describe('Without "out" or "into", the most rows to return'),
  ...fileOptionsInput,
  ...domainInput,
});
type JoinInput = z.output<typeof JoinInput>;

const JoinOutput = z.object({
  rowCount: z.number(),
  columns: columnsOutput,
  out: z.string().optional(),
  into: z.string().optional(),
  rows: rowsOutput.optional(),
  knownAt: z.string(),
  processes: z.array(Coverage),
  warnings: warningsOutput,
});
type JoinOutput = z.output<typeof JoinOutput>;

interface Joined extends RowSource {
  readonly features: readonly SelectedFeature[];
  /** @param written - The file that the rows went to, if they did. */
  readonly summary: (
    written?: FileWritten,
  ) => Promise<Pick<JoinOutput, "rowCount" | "columns" | "knownAt"> & CoverageReport>;
}

/** Stages and checks everything; the rows themselves are still a query. */
async function prepareJoin(
  db: Session,
  definitions: Definitions,
  input: JoinInput,
  files: readonly string[],
): Promise<Joined> {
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
  const summary: Joined["summary"] = async (written) => ({
    rowCount: spine.rowCount,
    columns,
    knownAt: input.knownAt ?? "now",
    ...(await report(written?.nulls)),
  });
  return { select, columns, features: selection.features, summary };
}

async function joinIntoTable(
  db: Session,
  definitions: Definitions,
  input: JoinInput,
  files: readonly string[],
): Promise<JoinOutput> {
  const { name, current, table: place } = await claimDataset(db, definitions, input.into ?? "", "table");
  if (current && input.ifExists === "fail") {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The dataset "${input.into}" exists. Choose another name, or set ifExists to "replace".`,
    );
  }
  const { select, features, summary } = await prepareJoin(db, definitions, input, files);
  const spec = {
    type: "join" as const,
    table: place,
    features: storedFeatures(features),
    spine: input.spine,
    keys: input.keys,
  };
  const result = { ...(await summary()), into: definitions.label(name) };
  const needs = features.map(({ process }) => process.id);
  await db.transaction(async () => {
    await db.replaceTable(place, select);
    await saveDefinition(db, definitions.draft(DATASET, name, spec, needs));
  });
  return result;
}

export const datasetJoin = defineOperation({
  name: "dataset.join",
  summary: "Build a training set: add features to a spine, each as of its row's time",
  description:
    "Gives one row per spine row, in spine order, with NULL for what is missing and never a later value. " +
    'It goes to the file "out" or the table "into"; with neither, the first rows are returned.',
  effect: "write",
  effectOf: ({ out, into }) => (out === undefined && into === undefined ? "read" : "write"),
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
  async run(input, { store, paths }: StoreContext): Promise<JoinOutput> {
    const { out, into, domain } = input;
    if (out !== undefined && into !== undefined) {
      throw new AlmanacError("INVALID_INPUT", `Give "out" for a file or "into" for a table, not both.`);
    }
    const files = await spineFiles(input.spine, input, paths);
    if (into !== undefined)
      return store.write({ domain, files }, (db, definitions) => joinIntoTable(db, definitions, input, files));
    if (out === undefined) {
      return store.read({ domain, files }, async (db, definitions) => {
        const { select, summary } = await prepareJoin(db, definitions, input, files);
        return { ...(await summary()), rows: toObjects(await db.query(db.dialect.firstRows(select, input.limit))) };
      });
    }
    const file = outputFile(out, paths, [...files, store.engine.location]);
    return writeAtomically(file, () =>
      store.read({ domain, files: [...files, file.draft.path] }, async (db, definitions) => {
        await refuseOverwritingSource(db, file.path);
        const joined = await prepareJoin(db, definitions, input, files);
        return { ...(await joined.summary(await db.writeFile(joined, file.draft))), out: file.path };
      }),
    );
  },
  present: ({ rowCount, columns, out, into, rows, processes, warnings }) => {
    const size = `${plural(rowCount, "row")} of ${plural(columns.length, "column")}`;
    const names = columns.map(({ name }) => name);
    return [
      ...(rows ? [show.table(rows, names)] : []),
      show.text(
        rows
          ? `${rows.length} of ${size}. To keep them all, add --out or --into.`
          : `Wrote ${size} to ${out ?? `the table ${into}`}.`,
      ),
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
