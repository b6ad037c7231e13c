import { CALENDAR } from "../calendars/calendar.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { DATASET, type Dataset } from "../datasets/dataset.ts";
import type { Dialect } from "../engines/dialect.ts";
import { BUSINESS_DATE } from "../lists/spec.ts";
import { type FittedPipeline, PIPELINE, type Pipeline } from "../prep/pipeline.ts";
import { PROCESS } from "../processes/process.ts";
import { SEGMENTS } from "../segments/segments.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import type { Path } from "../sql/outline.ts";
import type { NameScope } from "../sql/resolve.ts";
import type { Untraceable } from "./database.ts";
import type { Sighting } from "./records.ts";
import type { Shape } from "./trace/shape.ts";

export const nodeKinds = [
  "file",
  "table",
  "view",
  "source",
  "process",
  "dataset",
  "calendar",
  "segments",
  "ingestion",
  "pipeline",
] as const;

/** Anything that has columns. A source that has the name of its table or view is one node with it. */
export interface Node {
  /** The same from every domain and through every version. */
  readonly key: string;
  readonly kind: (typeof nodeKinds)[number];
  readonly name: string;
  readonly definition?: Definition | undefined;
  readonly relation?: Sighting | undefined;
}

/** What one node reads directly. The tables of its flows are the keys of nodes. */
export interface Trace extends Shape {
  /** All that its SQL names, even to no effect. */
  readonly inputs: readonly Node[];
  /** The SQL that it was traced from. */
  readonly texts: readonly string[];
}

export interface Place extends NameScope {
  /** Those that its names are looked up in, if not the graph's own. */
  readonly definitions?: Definitions;
}

/** What the tracing of one node is given. It notes each input that it hands out. */
export interface Reader {
  readonly dialect: Dialect;
  readonly definitions: Definitions;
  /** @param local - Tables that the SQL has made for itself. */
  query(text: string, place: Place, local?: (path: Path) => Shape | undefined): Promise<Shape>;
  named(path: Path, place: Place): Promise<Shape>;
  /** The nearest sources among its inputs so far, and under those that are tables or views. */
  sources(): Promise<Source[]>;
  fitted(pipeline: Pipeline): Promise<FittedPipeline>;
  input(node: Node | Untraceable, columns?: readonly string[]): Promise<Shape>;
}

export const definitionKey = ({ id }: Pick<Definition, "id">): string => `definition:${id}`;

export function definitionNode(definitions: Definitions, definition: Definition): Node {
  const name = definitions.label(definition);
  return {
    key: definitionKey(definition),
    kind: definition.kind as Node["kind"],
    name: definitions.isRemoved(definition) ? `${name} (removed)` : name,
    definition,
  };
}

const namesOf = (columns: readonly { readonly name: string }[]): string[] => columns.map(({ name }) => name);

/** The columns that a definition states. A dataset that is a view has those of its trace. */
export function declaredColumns(definition: Definition): readonly string[] | undefined {
  if (isA(SOURCE, definition)) return namesOf(definition.spec.columns);
  if (isA(PROCESS, definition)) return namesOf([...definition.spec.keys, ...definition.spec.features]);
  if (isA(PIPELINE, definition)) return definition.spec.outputs;
  if (isA(CALENDAR, definition)) return ["time_id", BUSINESS_DATE];
  if (isA(SEGMENTS, definition)) {
    return [...namesOf(definition.spec.columns), ...(definition.spec.dated ? [BUSINESS_DATE] : [])];
  }
  return isA(DATASET, definition) ? writtenColumns(definition) : undefined;
}

function writtenColumns({ spec }: Dataset): readonly string[] | undefined {
  return spec.receipt ? namesOf(spec.receipt.result.columns) : spec.columns;
}
