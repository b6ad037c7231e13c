import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { fold, quoteList } from "../../kernel/text.ts";
import { formatInstant, parseInstant } from "../../kernel/time.ts";
import { type Change, statusOf } from "../catalog/change.ts";
import { type Definitions, isDraft, saveDefinition } from "../catalog/definitions.ts";
import type { QualifiedName } from "../catalog/names.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import { isNumeric, type TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { type FeatureRef, resolveFeatures } from "../processes/features.ts";
import { entityOf, type Process } from "../processes/process.ts";
import {
  changeOutput,
  columnsOutput,
  descriptionText,
  domainInput,
  featureNames,
  instantText,
  objectName,
} from "../schemas.ts";
import { sql, table } from "../sql/fragment.ts";
import type { StoreContext } from "../store-access.ts";
import { DATASET, type Dataset, type DatasetFeature, type DatasetSpec } from "./dataset.ts";
import { keysOf, nameColumns, type SelectedFeature } from "./selection.ts";
import { createView } from "./snapshot-view.ts";

export const SnapshotInput = z.strictObject({
  name: objectName.describe("The dataset's name, which is also its view's"),
  features: featureNames,
  at: instantText.optional().describe("A fixed instant; without it, the view shows the moment at which it is read"),
  join: z
    .enum(["outer", "inner"])
    .default("outer")
    .describe("Keep entities that any process has (outer), or that all have"),
  description: descriptionText.optional().describe("What the dataset is for"),
  ...domainInput,
});

/** Claims a dataset's name and its table or view, refusing to take over anything of another sort. */
export async function claimDataset(
  db: Session,
  definitions: Definitions,
  written: string,
  type: DatasetSpec["type"],
): Promise<{ name: QualifiedName; current: Dataset | undefined; table: TableName }> {
  const { name, current } = definitions.claim(DATASET, written);
  const place = { schema: db.dialect.schemaOf(name.domain), name: name.name };
  const other = current
    ? current.spec.type !== type && `a ${current.spec.type} dataset`
    : (await db.relation(place)) && "a table or view";
  if (other) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `"${written}" is the name of ${other}, which was left as it is. Choose another name.`,
    );
  }
  return { name, current, table: place };
}

export function storedFeatures(selected: readonly SelectedFeature[]): DatasetFeature[] {
  return selected.map(({ process, feature, column }) => ({ processId: process.id, featureId: feature.id, column }));
}

function checkOneEntity({ dialect }: Session, definitions: Definitions, refs: readonly FeatureRef[]): void {
  const signature = ({ spec }: Process): string =>
    spec.keys
      .map(({ name, type }) => `${fold(name)} ${isNumeric(dialect.kindOf(type)) ? "number" : type}`)
      .toSorted()
      .join();
  const [first, ...rest] = refs.map(({ process }) => process);
  const other = first && rest.find((process) => signature(process) !== signature(first));
  if (!other) return;
  const spell = (process: Process): string =>
    `"${definitions.label(process)}" is keyed by ${entityOf(process)} (${process.spec.keys.map(({ type }) => type).join(", ")})`;
  throw new AlmanacError(
    "INVALID_DEFINITION",
    `A snapshot has one row per entity, but ${spell(first)} and ${spell(other)}. Make a snapshot of each, or put both on a spine with: almanac dataset join`,
  );
}

export async function planSnapshot(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof SnapshotInput>,
): Promise<Change<DatasetSpec>> {
  const { name, current, table: view } = await claimDataset(db, definitions, input.name, "snapshot");
  const refs = resolveFeatures(definitions, input.features);
  checkOneEntity(db, definitions, refs);
  const keyColumns = keysOf(refs).map((key) => key.name);
  const features = storedFeatures(nameColumns(definitions, refs, keyColumns));
  const follows = input.at === undefined || fold(input.at.trim()) === "now";
  const at = follows ? undefined : formatInstant(parseInstant(input.at ?? ""));
  const spec: DatasetSpec = { type: "snapshot", table: view, features, at, join: input.join };
  const dataset = definitions.draft(
    DATASET,
    name,
    spec,
    refs.map(({ process }) => process.id),
  );
  const edits = descriptionEdits(await loadDescriptions(db), [[docKey(dataset), input.description]]);
  return {
    definition: dataset,
    notes: [
      ...(isDraft(dataset) ? [`shows ${quoteList(features.map(({ column }) => column))} as of ${at ?? "now"}`] : []),
      ...(current && edits.length > 0 ? ["description changes"] : []),
    ],
    async save(session, after) {
      await createView(session, after, dataset);
      await saveDefinition(session, dataset);
      await saveDescriptions(session, edits);
    },
  };
}

export const datasetSnapshot = defineOperation({
  name: "dataset.snapshot",
  summary: "Define a view of features side by side, one row per entity",
  description:
    "The view lives in the database, where sql.query and any other tool can read it. New runs show in it at once.",
  effect: "write",
  positional: ["name"],
  input: SnapshotInput,
  output: z.object({ name: z.string(), version: z.number(), status: changeOutput, columns: columnsOutput }),
  examples: [
    { name: "customers_now", features: ["spend_30d", "orders_30d"] },
    { name: "customers_february", features: ["spend"], at: "2011-02-01" },
  ],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const change = await planSnapshot(db, definitions, input);
      const { definition: dataset } = change;
      await db.transaction(() => change.save(db, definitions.with(dataset)));
      const columns = await db.describe(sql`select * from ${table(dataset.spec.table)}`);
      return { name: definitions.label(dataset), version: dataset.version, status: statusOf(change), columns };
    }),
  present: ({ name, status, columns }) => [
    show.text(
      status === "unchanged"
        ? `The dataset ${name} is unchanged.`
        : `Defined the dataset ${name}, a view with these columns.`,
    ),
    show.table(columns, ["name", "type"]),
  ],
});
