import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { byName } from "../../kernel/record.ts";
import { fold, quoteList } from "../../kernel/text.ts";
import { formatInstant, parseDuration, parseInstant } from "../../kernel/time.ts";
import { CALENDAR } from "../calendars/calendar.ts";
import type { Change } from "../catalog/change.ts";
import { type Definitions, isDraft, saveDefinition } from "../catalog/definitions.ts";
import type { QualifiedName } from "../catalog/names.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import { isNumeric, type TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { TODAY } from "../history/knowledge.ts";
import type { FeatureRef } from "../processes/features.ts";
import { entityOf, type Process } from "../processes/process.ts";
import {
  columnName,
  descriptionText,
  domainInput,
  durationText,
  featureNames,
  instantText,
  objectName,
} from "../schemas.ts";
import {
  DATASET,
  type Dataset,
  type DatasetFeature,
  type DatasetSpec,
  type HistoryWindow,
  isView,
  showsFeatures,
} from "./dataset.ts";
import { keyMapping } from "./key-mapping.ts";
import { featuresKnown, nameColumns, type RequestedFeature, type SelectedFeature } from "./requested.ts";
import { keysOf } from "./selection.ts";
import { createView, keyPosition, rowsOnto } from "./views.ts";

export const joinField = z
  .enum(["outer", "inner"])
  .describe("Keep entities that any process has (outer), or that all have");

const viewFields = {
  name: objectName.describe("The dataset's name, which is also its view's"),
  features: featureNames,
  join: joinField.default("outer"),
  description: descriptionText.optional().describe("What the dataset is for"),
  ...domainInput,
};

export const momentFields = {
  at: instantText.optional().describe("A fixed instant; without it, the view shows the moment at which it is read"),
  calendar: objectName.optional().describe("A calendar, whose cursor the view follows"),
};

export const windowFields = {
  start: instantText.optional().describe("The window's first instant; the beginning of history when nothing says"),
  end: instantText.optional().describe("The instant after its last; without one, the window ends when it is read"),
  duration: durationText.optional().describe("Its length, from start or up to its end"),
  delay: durationText.optional().describe("How long before the present a sliding window ends"),
  processVersions: z
    .boolean()
    .optional()
    .describe("Add a column for each process, with the version behind each period"),
};

export const SnapshotInput = z.strictObject({
  ...viewFields,
  ...momentFields,
  onto: objectName.optional().describe("A source or table to add the features to, in place of one row per entity"),
  keys: byName(columnName, columnName)
    .optional()
    .describe("By key, that table's column for it, where the names differ"),
});
export const HistoryInput = z.strictObject({ ...viewFields, ...windowFields });

type ViewInput = Omit<z.output<typeof SnapshotInput>, "features"> & { readonly window?: HistoryWindow | undefined };

const sortOf = (dataset: Dataset): string =>
  showsFeatures(dataset) ? "view" : isView(dataset) ? "prepared view" : "table";

/** Claims a dataset's name and its table or view, refusing to take over anything of another sort. */
export async function claimDataset(
  db: Session,
  definitions: Definitions,
  written: string,
  sort: "view" | "prepared view" | "table",
): Promise<{ name: QualifiedName; current: Dataset | undefined; table: TableName }> {
  const { name, current } = definitions.claim(DATASET, written);
  const place = { schema: db.dialect.schemaOf(name.domain), name: name.name };
  const other = current
    ? sortOf(current) !== sort && `a ${current.spec.type} dataset`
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
  return selected.map(({ process, feature, column, offset }) => ({
    processId: process.id,
    featureId: feature.id,
    column,
    offset: offset?.label,
  }));
}

export function checkOneEntity({ dialect }: Session, definitions: Definitions, refs: readonly FeatureRef[]): void {
  const signature = ({ spec }: Process): string =>
    spec.keys
      .map(({ name, type }) => ({ name, type, kind: dialect.kindOf(type) }))
      .map(({ name, type, kind }) => `${fold(name)} ${isNumeric(kind) ? "number" : kind === "text" ? kind : type}`)
      .toSorted()
      .join();
  const [first, ...rest] = refs.map(({ process }) => process);
  const other = first && rest.find((process) => signature(process) !== signature(first));
  if (!other) return;
  const spell = (process: Process): string =>
    `"${definitions.label(process)}" is keyed by ${entityOf(process)} (${process.spec.keys.map(({ type }) => type).join(", ")})`;
  throw new AlmanacError(
    "INVALID_DEFINITION",
    `This view has one row per entity, but ${spell(first)} and ${spell(other)}. Make a view of each, or put both on a table with "onto" or with: almanac dataset join`,
  );
}

export function fixed(text: string | undefined): string | undefined {
  return text === undefined || fold(text.trim()) === "now" ? undefined : formatInstant(parseInstant(text));
}

/** Checks a window, and gives it as it is stored. */
export function windowOf({ duration, delay, processVersions, ...given }: HistoryWindow): HistoryWindow {
  const [start, end] = [fixed(given.start), fixed(given.end)];
  for (const text of [duration, delay]) if (text !== undefined) parseDuration(text);
  const closed = start !== undefined && duration !== undefined;
  if ((end !== undefined && closed) || (delay !== undefined && (end !== undefined || closed))) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `That gives the window two ends. Give at most two of "start", "end" and "duration", and "delay" only for a window that ends at the present.`,
    );
  }
  if (start !== undefined && end !== undefined && parseInstant(end) <= parseInstant(start)) {
    throw new AlmanacError(
      "INVALID_TIME",
      `"end" must be after "start": a window includes its start, and not its end.`,
    );
  }
  return { start, end, duration, delay, processVersions: processVersions || undefined };
}

/** When a view shows its features, in words. */
export function spellTime(definitions: Definitions, { at, calendar, window }: DatasetSpec): string {
  if (calendar !== undefined) return `the cursor of ${definitions.label(definitions.byId(CALENDAR, calendar))}`;
  if (!window) return at ?? "now";
  const { start, end, duration, delay } = window;
  const last = end ?? (start && duration ? `${duration} later` : delay ? `${delay} ago` : "now");
  return `${start ?? (duration ? `${duration} before its end` : "the beginning")} until ${last}`;
}

export async function planView(
  db: Session,
  definitions: Definitions,
  input: ViewInput,
  refs: readonly RequestedFeature[],
): Promise<Change<DatasetSpec>> {
  const { name, current, table } = await claimDataset(db, definitions, input.name, "view");
  const { window, onto, keys: mapping } = input;
  if (input.at !== undefined && input.calendar !== undefined) {
    throw new AlmanacError("INVALID_INPUT", `Give the instant with "at" or with "calendar", not both.`);
  }
  if (onto === undefined && mapping !== undefined)
    throw new AlmanacError("INVALID_INPUT", `"keys" maps the columns of a table. Name that with "onto".`);
  const keys = keysOf(refs);
  const rows = onto === undefined ? undefined : await rowsOnto(db, definitions, onto, name);
  keyMapping(mapping, keys);
  if (rows) for (const key of keys) keyPosition(rows, mapping, key);
  else checkOneEntity(db, definitions, refs);
  const taken = [
    ...(rows?.columns ?? keys).map((column) => column.name),
    ...(window ? ["valid_from", "valid_to"] : []),
  ];
  const features = storedFeatures(nameColumns(definitions, refs, taken));
  const calendar = input.calendar === undefined ? undefined : definitions.find(CALENDAR, input.calendar);

  const time = { at: fixed(input.at), calendar: calendar?.id, window };
  const spec: DatasetSpec = {
    type: window ? "history" : "snapshot",
    table,
    features,
    ...time,
    onto,
    keys: mapping,
    join: input.join,
  };
  const needs = [...refs.map(({ process }) => process), ...(calendar ? [calendar] : []), ...(rows?.sources ?? [])];
  const dataset = definitions.draft(
    DATASET,
    name,
    spec,
    needs.map(({ id }) => id),
  );
  const edits = descriptionEdits(await loadDescriptions(db), [[docKey(dataset), input.description]]);
  const shows = `shows ${quoteList(features.map(({ column }) => column))} ${window ? "from" : "as of"} ${spellTime(definitions, spec)}`;
  return {
    definition: dataset,
    notes: [...(isDraft(dataset) ? [shows] : []), ...(current && edits.length > 0 ? ["description changes"] : [])],
    async save(session, after) {
      await createView(session, after, dataset);
      await saveDefinition(session, dataset);
      await saveDescriptions(session, edits);
    },
  };
}

export async function planSnapshot(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof SnapshotInput>,
): Promise<Change<DatasetSpec>> {
  return planView(db, definitions, input, await featuresKnown(db, definitions, input.features, TODAY));
}

export async function planHistory(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof HistoryInput>,
): Promise<Change<DatasetSpec>> {
  return planView(
    db,
    definitions,
    { ...input, window: windowOf(input) },
    await featuresKnown(db, definitions, input.features, TODAY),
  );
}
