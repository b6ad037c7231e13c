import { datasetShow } from "../../core/browse/datasets.ts";
import type { Described } from "../../core/browse/described.ts";
import { entityShow } from "../../core/browse/entity-operations.ts";
import { featureShow } from "../../core/browse/features.ts";
import { processShow } from "../../core/browse/processes.ts";
import { sourceShow } from "../../core/browse/sources.ts";
import { calendarShow } from "../../core/calendars/browse.ts";
import { findColumn } from "../../core/catalog/names.ts";
import { prepShow } from "../../core/prep/catalog/browse.ts";
import { segmentsShow } from "../../core/segments/browse.ts";
import { spellValues } from "../../core/segments/kind.ts";
import type { OutputOf } from "../../kernel/operation.ts";
import { plural, quoteList } from "../../kernel/text.ts";
import type { SearchKind } from "../../vector/hits.ts";
import type { Catalog } from "./catalog.ts";
import { ownNameOf } from "./mentions.ts";
import { asData, type Citation, type Draft, inCatalog, named, type Subject, when } from "./reply.ts";

export type Describer = (subject: Subject, draft: Draft, catalog: Catalog) => Promise<void>;
export type ProcessFacts = OutputOf<typeof processShow>;
type Relatives = ProcessFacts["inputs"];

export const MOST_DESCRIPTION = 1000;

export const partsOf = (kind: SearchKind, parent: string, parts: readonly { name: string }[]): Citation[] =>
  parts.map(({ name }) => ({ kind, name: `${parent}.${name}` }));

export function meaning({ description, provenance }: Described): string {
  if (description === undefined) return "It has no description.";
  return [
    asData(description, MOST_DESCRIPTION).replace(/(?<![.!?…])$/, "."),
    ...(provenance && provenance.writer !== "person" ? ["A model wrote that."] : []),
    ...(provenance?.stale ? ["Its definition has changed since that was written."] : []),
  ].join(" ");
}

function usedBy(draft: Draft, readers: Relatives, subject = "It"): string {
  return readers.length === 0
    ? "Nothing in the store uses it."
    : `${subject} is used by ${draft.list(inCatalog(readers), { kinds: true })}.`;
}

export function reads(draft: Draft, { inputs, lookback }: ProcessFacts): string {
  const known = inCatalog(inputs);
  const parts = [
    ...(known.length > 0 ? [draft.list(known, { kinds: true })] : []),
    ...(known.length < inputs.length ? [`${plural(inputs.length - known.length, "table")} outside the catalog`] : []),
  ];
  return `reads ${parts.join(", and ") || "no table"}${lookback === undefined ? "" : `, looking back ${lookback}`}`;
}

export function runs({ instants, firstRunAt, lastRunAt }: ProcessFacts): string {
  if (instants === 0) return "It has not been computed yet.";
  const earlier = instants > 1 ? `, the latest of ${plural(instants, "instant")} since ${when(firstRunAt)}` : "";
  return `It was last computed as of ${when(lastRunAt)}${earlier}.`;
}

function owners(process: ProcessFacts): string | undefined {
  return process.owners?.length ? `It is owned by ${asData(quoteList(process.owners), MOST_DESCRIPTION)}.` : undefined;
}

export async function entityOf({ domain, entity }: ProcessFacts, catalog: Catalog): Promise<Citation> {
  const { name } = await catalog(entityShow, { name: `${domain}.${entity.map((key) => key.name).join("+")}` });
  return { kind: "entity", name };
}

const describeFeature: Describer = async (subject, draft, catalog) => {
  const feature = await catalog(featureShow, { name: subject.name });
  const process = await catalog(processShow, { name: feature.process });
  const entity = await entityOf(process, catalog);
  draft.say(
    `${draft.cite(subject)} is a feature of type ${feature.type}, with one value for each ${draft.cite(entity)}.`,
    meaning(feature),
  );
  draft.say(asData(feature.definition.text, MOST_DESCRIPTION));
  draft.say(
    `It comes from ${draft.citeWithKind({ kind: "process", name: process.name })}.`,
    owners(process),
    runs(process),
  );
};

const describeProcess: Describer = async (subject, draft, catalog) => {
  const process = await catalog(processShow, { name: subject.name });
  const entity = await entityOf(process, catalog);
  const features = partsOf("feature", process.name, process.features);
  draft.say(
    `${draft.cite(subject)} is a process, at version ${process.version}.`,
    meaning(process),
    `For each ${draft.cite(entity)} it computes ${draft.list(features)}.`,
    owners(process),
    Boolean(process.tags?.length) && `It is tagged ${asData(quoteList(process.tags ?? []), MOST_DESCRIPTION)}.`,
  );
  draft.say(`It ${reads(draft, process)}.`, usedBy(draft, process.usedBy), runs(process));
};

const ORIGINS = {
  folder: "read in place from a folder",
  loaded: "loaded from files",
  existing: "in an existing table or view",
  query: "given by a query",
};

const describeSource: Describer = async (subject, draft, catalog) => {
  const source = await catalog(sourceShow, { name: subject.name });
  const span = source.from === undefined ? "" : `, from ${when(source.from)} to ${when(source.to)}`;
  draft.say(
    `${draft.cite(subject)} is a source of ${plural(source.rowCount, "row")}, ${ORIGINS[source.origin]}.`,
    meaning(source),
  );
  draft.say(
    `It has ${plural(source.columns.length, "column")}: ${draft.list(partsOf("column", source.name, source.columns))}.`,
    source.time === undefined
      ? "It has no time column."
      : `Its time column is ${draft.cite({ kind: "column", name: `${source.name}.${source.time}` })}${span}.`,
    usedBy(draft, source.usedBy),
  );
};

const describeColumn: Describer = async (subject, draft, catalog) => {
  const source = await catalog(sourceShow, { name: subject.parent ?? subject.name });
  const column = findColumn(source.columns, ownNameOf(subject), `the source "${source.name}"`);
  const role = column.name === source.time ? "the time column" : "a column";
  draft.say(
    `${draft.cite(subject)} is ${role} of ${draft.citeWithKind({ kind: "source", name: source.name })}, of type ${column.type}.`,
    meaning(column),
    usedBy(draft, source.usedBy, "Its source"),
  );
};

const describeDataset: Describer = async (subject, draft, catalog) => {
  const dataset = await catalog(datasetShow, { name: subject.name });
  const features = dataset.columns.flatMap(({ feature }) => feature ?? []);
  const sort = {
    join: "a training set, joined to a spine and kept as a table",
    spine: "labelled rows for a training set, kept as a table",
    prepared: "rows after a preprocessing pipeline, kept as a table",
    "prepared view": "rows after a preprocessing pipeline, kept as a view",
    history: `a history of features from ${dataset.at}`,
    snapshot: `a snapshot of features as of ${dataset.at === "now" ? "the moment it is read" : when(dataset.at)}`,
  }[dataset.type];
  draft.say(
    `${draft.cite(subject)} is a dataset: ${sort}.`,
    meaning(dataset),
    dataset.labelling
      ? `Its labels look ${dataset.labelling.horizon} ahead.`
      : `It holds ${draft.list(named("feature", features))}.`,
  );
};

const describeCalendar: Describer = async (subject, draft, catalog) => {
  const calendar = await catalog(calendarShow, { name: subject.name, limit: 1 });
  const { count, first, last, timeZone } = calendar;
  draft.say(
    `${draft.cite(subject)} is a calendar of ${plural(count, "instant")}, from ${first} to ${last}, with the time zone ${timeZone}.`,
    meaning(calendar),
  );
  draft.say(
    `Its cursor is at ${calendar.businessDate}.`,
    calendar.default && "It is its domain's default, so runs and backfills that name no instants take them from it.",
    (calendar.readers.length > 0 || !calendar.default) && usedBy(draft, calendar.readers),
  );
};

const describeSegments: Describer = async (subject, draft, catalog) => {
  const set = await catalog(segmentsShow, { name: subject.name, limit: 1 });
  const columns = quoteList(set.columns.map(({ name }) => name));
  draft.say(
    `${draft.cite(subject)} is a set of ${plural(set.count, "segment")}, by ${columns}${set.dated ? ", each with the date at which it is run" : ""}.`,
    meaning(set),
  );
  draft.say(`Its cursor is at ${asData(spellValues(set.values))}.`, usedBy(draft, set.readers));
};

const describePipeline: Describer = async (subject, draft, catalog) => {
  const pipeline = await catalog(prepShow, { name: subject.name });
  draft.say(
    `${draft.cite(subject)} is a preprocessing pipeline, at version ${pipeline.version} since ${when(pipeline.definedAt)}.`,
    meaning(pipeline),
    asData(pipeline.text, MOST_DESCRIPTION),
  );
  draft.bullets("It gives:", pipeline.outputs, ({ name, text }) => asData(`${name}: ${text}`, 300));
};

const describeEntity: Describer = async (subject, draft, catalog) => {
  const entity = await catalog(entityShow, { name: subject.name });
  const key = `${entity.keys.length > 1 ? "keys" : "a key"} of type ${entity.keys.map(({ type }) => type).join(", ")}`;
  draft.say(`${draft.cite(subject)} is an entity, with ${key}.`, meaning(entity));
  draft.say(
    `It is described by ${draft.list(named("process", entity.processes), { kinds: true })}.`,
    `It has ${plural(entity.features.length, "feature")}: ${draft.list(named("feature", entity.features))}.`,
  );
};

/** Each reads all its facts before it writes, so one that fails leaves the draft as it was. */
const describers: Readonly<Record<SearchKind, Describer>> = {
  feature: describeFeature,
  process: describeProcess,
  source: describeSource,
  column: describeColumn,
  dataset: describeDataset,
  calendar: describeCalendar,
  segments: describeSegments,
  pipeline: describePipeline,
  entity: describeEntity,
};

export const describe: Describer = (subject, draft, catalog) => describers[subject.kind](subject, draft, catalog);
