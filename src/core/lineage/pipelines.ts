import { sameName } from "../../kernel/text.ts";
import { isQuery, looksLikeFile } from "../datasets/spine-text.ts";
import { inputsBehind, strandsOf } from "../prep/catalog/strands.ts";
import { PIPELINE, type Pipeline, usedPipeline } from "../prep/pipeline.ts";
import type { Process } from "../processes/process.ts";
import { definitionNode, type Reader } from "./node.ts";
import { Flow } from "./trace/flow.ts";
import { flowNamed, type Shape } from "./trace/shape.ts";

/** The rows that it was fitted on, by what their names meant then. An imported pipeline's are in no store that we know. */
function fittedRows(reader: Reader, pipeline: Pipeline): Promise<Shape> {
  const { fittedOn, imported, hash, inputs } = pipeline.spec;
  const from = imported ? undefined : fittedOn?.from;
  if (from === undefined || looksLikeFile(from)) {
    const name = from ?? `import of ${reader.definitions.label(pipeline)}`;
    return reader.input({ key: `file:${from ?? hash}`, kind: "file", name }, inputs);
  }
  const place = { domain: pipeline.domain, definitions: reader.definitions.asOf(pipeline.step - 1) };
  return isQuery(from) ? reader.query(from, place) : reader.named(from.split("."), place);
}

/** Each output is made from the inputs that its nodes read, in the rows that the pipeline was fitted on. */
export async function tracePipeline(reader: Reader, pipeline: Pipeline): Promise<Shape> {
  const base = await fittedRows(reader, pipeline);
  const flowOf = (input: string): Flow => flowNamed(base, input) ?? Flow.unknown(`the column "${input}" is gone`);
  const { outputs } = strandsOf(await reader.fitted(pipeline));
  const columns = outputs.map((output) => ({ name: output.name, flow: Flow.merge(inputsBehind(output).map(flowOf)) }));
  return { columns, rows: base.rows };
}

/** A process that `prep.transform` defined holds a pipeline's fitted values in the columns that are its outputs. */
export async function withFittedValues(reader: Reader, { spec }: Process, shape: Shape): Promise<Shape> {
  const { definitions } = reader;
  const { prep, prepVersion, prepHash } = spec.metadata ?? {};
  if (prep === undefined) return shape;
  const used = usedPipeline(definitions, { name: String(prep), version: Number(prepVersion), hash: String(prepHash) });
  if (!used || definitions.isRemoved(used)) return shape;
  const today = await reader.input(definitionNode(definitions, definitions.byId(PIPELINE, used.id)));
  const columns = shape.columns.map((column) => {
    const fitted = used.spec.outputs.some((name) => sameName(name, column.name)) && flowNamed(today, column.name);
    return fitted ? { ...column, flow: Flow.merge([column.flow, fitted]) } : column;
  });
  return { ...shape, columns };
}
