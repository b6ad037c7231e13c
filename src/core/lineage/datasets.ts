import { uniqueBy } from "../../kernel/collections.ts";
import { sameName } from "../../kernel/text.ts";
import { CALENDAR } from "../calendars/calendar.ts";
import { isA } from "../catalog/definitions.ts";
import { splitName } from "../catalog/names.ts";
import { type Dataset, type DatasetFeature, isView, type Labelling } from "../datasets/dataset.ts";
import { versionColumn } from "../datasets/history-view.ts";
import type { Receipt } from "../datasets/receipts/receipt.ts";
import { isQuery, looksLikeFile } from "../datasets/spine-text.ts";
import { BUSINESS_DATE } from "../lists/spec.ts";
import { inputsBehind, strandsOf } from "../prep/catalog/strands.ts";
import type { PipelineUsed } from "../prep/fitted-on.ts";
import { PIPELINE, usedPipeline } from "../prep/pipeline.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { declaredColumns, definitionKey, definitionNode, type Place, type Reader } from "./node.ts";
import { Flow, type Role } from "./trace/flow.ts";
import { columnNamed, flowNamed, type Shape, type TracedColumn, withNames } from "./trace/shape.ts";

const use = (of: { readonly id: number }, column: string | undefined, role: Role): Flow =>
  Flow.of([{ table: definitionKey(of), column, role }]);

const required = (shape: Shape, name: string): Flow =>
  flowNamed(shape, name) ?? Flow.unknown(`the column "${name}" is gone`);

/** A dataset has no SQL of the user's for its features, so their lineage comes from its definition. */
export async function traceDataset(reader: Reader, dataset: Dataset): Promise<Shape> {
  const { definitions } = reader;
  const { spec } = dataset;
  if (spec.labelling) return traceLabels(reader, dataset, spec.labelling);
  if (spec.prep && !spec.receipt) return tracePrepared(reader, dataset, spec.prep);
  const processOf = ({ processId }: DatasetFeature): Process => definitions.byId(PROCESS, processId);
  const processes = uniqueBy(spec.features.map(processOf), ({ id }) => id);
  const rows: Flow[] = [];
  for (const process of processes) rows.push((await reader.input(definitionNode(definitions, process))).rows);

  const features = spec.features.map((feature) => {
    const versions = definitions.versions(processOf(feature));
    const name = versions.flatMap((one) => one.spec.features).findLast(({ id }) => id === feature.featureId)?.name;
    return { name: feature.column, flow: use({ id: feature.processId }, name, "value") };
  });
  const allKeys = processes.flatMap((process) =>
    process.spec.keys.map(({ name }) => ({ name, flow: use(process, name, "value") })),
  );
  const keys = uniqueBy(allKeys, ({ name }) => name.toLowerCase()).map(({ name }) => ({
    name,
    flow: Flow.merge(allKeys.filter((key) => sameName(key.name, name)).map(({ flow }) => flow)),
  }));
  rows.push(...keys.map(({ flow }) => flow.as("join")));

  const base = await baseRows(reader, dataset);
  if (base) {
    const columnFor = (key: string): string =>
      Object.entries(spec.keys ?? {}).find(([own]) => sameName(own, key))?.[1] ?? key;
    rows.push(base.rows, ...keys.map(({ name }) => required(base, columnFor(name)).as("join")));
    if (spec.receipt) rows.push(required(base, spec.receipt.request.time).as("time"));
  }
  if (spec.calendar !== undefined) {
    const calendar = definitions.byId(CALENDAR, spec.calendar);
    rows.push((await reader.input(definitionNode(definitions, calendar))).rows, use(calendar, BUSINESS_DATE, "time"));
  }
  // A period ends whenever any of its features changes.
  const changes = Flow.merge(features.map(({ flow }) => flow.as("time")));
  const period = spec.window ? ["valid_from", "valid_to"].map((name) => ({ name, flow: changes })) : [];
  const versions = (spec.window?.processVersions ? spec.features : []).map((feature) => ({
    name: versionColumn({
      reader: { process: processOf(feature) },
      offset: feature.offset === undefined ? undefined : { label: feature.offset },
    }),
    flow: use({ id: feature.processId }, undefined, "rows"),
  }));
  const columns = [...(base?.columns ?? keys), ...period, ...features, ...uniqueBy(versions, ({ name }) => name)];
  return {
    columns: spec.prep ? await throughPipeline(reader, dataset, spec.prep, { columns, rows: Flow.NONE }) : columns,
    rows: Flow.merge(rows),
  };
}

/** What `prep.transform` made. */
async function tracePrepared(reader: Reader, dataset: Dataset, used: PipelineUsed): Promise<Shape> {
  const { spine: from = "", columns = [] } = dataset.spec;
  const { inputs = [], outputs = [] } = usedPipeline(reader.definitions, used)?.spec ?? {};
  const place = isView(dataset) ? { domain: dataset.domain } : whenWritten(reader, dataset, dataset.domain);
  const inFile = new Set([...inputs, ...columns.filter((name) => !outputs.includes(name))]);
  const base = await (looksLikeFile(from)
    ? reader.input({ key: `file:${from}`, kind: "file", name: from }, [...inFile])
    : isQuery(from)
      ? reader.query(from, place)
      : reader.named(from.split("."), place));
  return { columns: await throughPipeline(reader, dataset, used, base), rows: base.rows };
}

/** An output comes from the joined columns behind it, and from the pipeline, whose fitted values it holds. */
async function throughPipeline(
  reader: Reader,
  { spec }: Dataset,
  used: PipelineUsed,
  joined: Shape,
): Promise<TracedColumn[]> {
  const { definitions } = reader;
  const names = spec.columns ?? [];
  const pipeline = usedPipeline(definitions, used);
  if (!pipeline) return names.map((name) => ({ name, flow: Flow.unknown(`the pipeline "${used.name}" is gone`) }));
  const today = await reader.input(definitionNode(definitions, definitions.byId(PIPELINE, pipeline.id)));
  const { outputs } = strandsOf(await reader.fitted(pipeline));
  const flowOf = (name: string): Flow => required(joined, name);
  return names.map((name) => {
    const output = outputs.find((one) => sameName(one.name, name));
    const fitted = flowNamed(today, name) ?? use(pipeline, undefined, "value");
    return { name, flow: output ? Flow.merge([...inputsBehind(output).map(flowOf), fitted]) : flowOf(name) };
  });
}

/** A table was written once, so its names mean what they meant then. */
function whenWritten(
  { definitions }: Reader,
  dataset: Dataset,
  domain: string,
): Required<Pick<Place, "definitions" | "domain">> {
  return { domain, definitions: definitions.asOf(dataset.step - 1) };
}

/** The rows that features are added to: a spine's, or those of a snapshot's `onto`. */
function baseRows(reader: Reader, dataset: Dataset): Promise<Shape> | undefined {
  const { onto, receipt } = dataset.spec;
  if (receipt) return traceSpine(reader, dataset, receipt);
  return onto === undefined ? undefined : reader.named(onto.split("."), { domain: dataset.domain, self: dataset });
}

async function traceSpine(reader: Reader, dataset: Dataset, { spine, request }: Receipt): Promise<Shape> {
  const { from, options } = spine;
  const names = spine.columns.map(({ name }) => name);
  if (looksLikeFile(from) || (!isQuery(from) && options?.format !== undefined)) {
    return reader.input({ key: `file:${from}`, kind: "file", name: from }, names);
  }
  const place = whenWritten(reader, dataset, request.domain);
  return withNames(await (isQuery(from) ? reader.query(from, place) : reader.named(from.split("."), place)), names);
}

async function traceLabels(reader: Reader, dataset: Dataset, labelling: Labelling): Promise<Shape> {
  const place = whenWritten(reader, dataset, dataset.domain);
  const process = place.definitions.named(splitName(labelling.population.trim(), dataset.domain));
  const population = await (isA(PROCESS, process)
    ? reader.named([process.domain, process.name], place)
    : reader.query(labelling.population, place));
  const labels = await reader.query(labelling.label, place);
  const columnOf = (name: string): TracedColumn => {
    const isKey = labelling.entity.some((key) => sameName(key, name));
    // The time and the split are Almanac's own.
    const flow = isKey ? required(population, name) : (columnNamed(labels.columns, name)?.flow ?? labels.rest?.(name));
    return { name, flow: flow ?? Flow.NONE };
  };
  const keys = labelling.entity.flatMap((key) => [population, labels].map((side) => required(side, key).as("join")));
  const rows = Flow.merge([population.rows, labels.rows, ...keys]);
  return { columns: (declaredColumns(dataset) ?? []).map(columnOf), rows };
}
