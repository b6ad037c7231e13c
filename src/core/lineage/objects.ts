import { sameName } from "../../kernel/text.ts";
import { isA } from "../catalog/definitions.ts";
import { DEFAULT_DOMAIN } from "../catalog/names.ts";
import { DATASET } from "../datasets/dataset.ts";
import type { TableName } from "../engines/dialect.ts";
import { PIPELINE } from "../prep/pipeline.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { ingestionOf } from "../sources/ingested.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import { sameTable } from "../sql/resolve.ts";
import { parseSetup } from "../sql/setup.ts";
import { traceDataset } from "./datasets.ts";
import { declaredColumns, definitionNode, type Node, type Reader } from "./node.ts";
import { tracePipeline, withFittedValues } from "./pipelines.ts";
import type { Sighting } from "./records.ts";
import { Flow } from "./trace/flow.ts";
import { unknownShape } from "./trace/query.ts";
import { flowNamed, type Shape, withNames } from "./trace/shape.ts";

/** What has stored rows of its own reads nothing. */
const origin = (names: readonly string[] = []): Shape => ({
  columns: names.map((name) => ({ name, flow: Flow.NONE })),
  rows: Flow.NONE,
});

/** What flows into each column of a node from the nodes that it reads directly. */
export async function traceNode(reader: Reader, { definition, relation }: Node): Promise<Shape> {
  if (relation) return traceRelation(reader, relation);
  if (!definition) return origin();
  const names = declaredColumns(definition);
  if (reader.definitions.isRemoved(definition)) return withNames(unknownShape("it was removed"), names ?? []);
  if (isA(DATASET, definition)) return traceDataset(reader, definition);
  if (isA(PIPELINE, definition)) return tracePipeline(reader, definition);
  if (isA(PROCESS, definition)) return withNames(await traceProcess(reader, definition), names ?? []);
  if (!isA(SOURCE, definition) || definition.spec.folder) return origin(names);
  if (definition.spec.origin !== "loaded") return traceSource(reader, definition);
  const job = ingestionOf(reader.definitions, definition);
  if (job) await reader.input(definitionNode(reader.definitions, job), []);
  return origin(names);
}

async function traceRelation(reader: Reader, { schema, definition, columns }: Sighting): Promise<Shape> {
  const names = columns?.map(({ name }) => name);
  if (definition === undefined) return names ? origin(names) : unknownShape("its columns cannot be read");
  const shape = await reader.query(definition, { domain: DEFAULT_DOMAIN, viewSchema: schema });
  return names ? withNames(shape, names, "in order") : shape;
}

async function traceSource(reader: Reader, source: Source): Promise<Shape> {
  const { table, sql: text = "", columns } = source.spec;
  const place = { domain: source.domain, self: source };
  const shape = await (table
    ? reader.named([table.schema, table.name], { ...place, viewSchema: table.schema })
    : reader.query(text, place));
  const names = (table && !shape.rest ? shape.columns : columns).map(({ name }) => name);
  return withNames({ ...shape, rows: Flow.merge([shape.rows, await timeFilters(reader, table)]) }, names);
}

async function traceProcess(reader: Reader, process: Process): Promise<Shape> {
  const { setup = [], sql: text, keys, validTime } = process.spec;
  const place = { domain: process.domain, self: process };
  const staged: { name: string; shape: Shape }[] = [];
  const local = (path: readonly string[]): Shape | undefined =>
    staged.findLast(({ name }) => sameName(name, path.join(".")))?.shape;
  for (const { name, selects, call } of parseSetup(reader.dialect, setup)) {
    const shapes: Shape[] = [];
    for (const select of selects) shapes.push(await reader.query(select, place, local));
    staged.push({ name, shape: (call ? undefined : shapes[0]) ?? madeFrom(shapes) });
  }
  const shape = await reader.query(text, place, local);
  const flowOf = (name: string | undefined): Flow =>
    (name === undefined ? undefined : flowNamed(shape, name)) ?? Flow.NONE;
  const rows = [
    shape.rows,
    ...keys.map(({ name }) => flowOf(name).as("group")),
    flowOf(validTime).as("time"),
    await timeFilters(reader),
  ];
  return withFittedValues(reader, process, { ...shape, rows: Flow.merge(rows) });
}

/** Any column that a function is given may count for any that it makes. */
function madeFrom(inputs: readonly Shape[]): Shape {
  const given = inputs.flatMap(({ columns, rows }) => [rows, ...columns.map(({ flow }) => flow)]);
  const flow = Flow.merge([...given, Flow.unknown("it is computed by a UAF function")]);
  return { columns: [], rows: flow, rest: () => flow };
}

/** The time columns by which the binder filters the sources that it reads, by name or through views. */
async function timeFilters(reader: Reader, own?: TableName): Promise<Flow> {
  const filters: Flow[] = [];
  for (const source of await reader.sources()) {
    const { time, table } = source.spec;
    // Another source over the same table is a peer, not an input.
    if (!time || (own && sameTable(table, own))) continue;
    const shape = await reader.input(definitionNode(reader.definitions, source));
    filters.push(flowNamed(shape, time.column)?.as("time") ?? Flow.unknown(`the time column "${time.column}" is gone`));
  }
  return Flow.merge(filters);
}
