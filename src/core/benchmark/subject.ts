import { AlmanacError, required } from "../../kernel/errors.ts";
import { fold } from "../../kernel/text.ts";
import { compareInstants, type Instant, now } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { DATASET, type Dataset, isView } from "../datasets/dataset.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { TODAY } from "../history/knowledge.ts";
import type { HistoryReader } from "../history/read.ts";
import { featureLabel } from "../processes/features.ts";
import { PROCESS } from "../processes/process.ts";
import type { Scalar } from "../schemas.ts";
import type { GivenKey } from "../serving/keys.ts";
import { openLookUp } from "../serving/look-up.ts";
import { id, instant, sql } from "../sql/fragment.ts";
import { countRows } from "../sql/rows.ts";

/** No call asks for more values, whatever its batch size. */
export const MOST_VALUES = 2_000_000;

/** What is looked up, and for whom. */
export interface Subject {
  readonly dataset: string | undefined;
  readonly view: TableName | undefined;
  /** As `feature.get` takes them. */
  readonly features: string[];
  readonly processes: number;
  readonly hasOffsets: boolean;
  readonly entities: number;
  readonly keys: readonly GivenKey[];
  /** The instants of the runs that stand, in order. */
  readonly runTimes: readonly Instant[];
  readonly lastRun: number;
  readonly warnings: readonly string[];
}

interface Sample {
  readonly entities: number;
  readonly keys: readonly GivenKey[];
  readonly isCurrent: boolean;
}

function featuresOf(definitions: Definitions, dataset: Dataset): string[] {
  const name = definitions.label(dataset);
  if (dataset.spec.features.length === 0) {
    throw new AlmanacError("INVALID_INPUT", `"${name}" has no features to look up. Name another, or give "features".`);
  }
  return dataset.spec.features.map(({ processId, featureId, column, offset }) => {
    const process = definitions.byId(PROCESS, processId);
    const feature = process.spec.features.find((candidate) => candidate.id === featureId);
    if (feature) return featureLabel(definitions, { process, feature }) + (offset ? `_${offset}` : "");
    throw new AlmanacError(
      "NOT_FOUND",
      `The feature behind the column "${column}" of "${name}" is no longer defined. Give the others as "features".`,
    );
  });
}

/** In the order of their hashes, so that keys are spread over the table, and the same each time. */
async function sampleOf(db: Session, reader: HistoryReader, most: number): Promise<Sample | undefined> {
  const { dialect } = db;
  const columns = reader.process.spec.keys.map(({ name, type }, index) => {
    const stored = id("v", `k${index + 1}`);
    return dialect.kindOf(type) === "other"
      ? { name, value: dialect.asText(stored, type), type: dialect.types.text }
      : { name, value: stored, type };
  });
  const present = now();
  // Where every value has expired, the last run's keys are still real ones.
  for (const at of [present, ...reader.timeline.lastRuns.slice(0, 1).map((run) => run.at)]) {
    const from = sql`${reader.rows} as v where ${reader.holds("v", instant(at))}`;
    const entities = await countRows(db, from);
    if (entities === 0) continue;
    const select = sql`select ${columns.map(({ value }) => value)} from ${from} order by ${dialect.hash(columns)}`;
    const { rows } = await db.query(dialect.firstRows(select, most));
    const keys = rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index] as Scalar])));
    return { entities, keys, isCurrent: at === present };
  }
  return undefined;
}

/** Keys come from the process with the most key columns. Those of another kind of entity are put beside them. */
async function sampleKeys(
  db: Session,
  definitions: Definitions,
  readers: HistoryReader[],
  most: number,
): Promise<Sample> {
  const namesOf = ({ process }: HistoryReader): string[] => process.spec.keys.map(({ name }) => fold(name));
  const covered = new Set<string>();
  const lacks = (reader: HistoryReader): boolean => namesOf(reader).some((name) => !covered.has(name));
  const samples: Sample[] = [];
  for (const reader of readers.toSorted((a, b) => namesOf(b).length - namesOf(a).length)) {
    const sample = lacks(reader) ? await sampleOf(db, reader, most) : undefined;
    if (!sample) continue;
    samples.push(sample);
    for (const name of namesOf(reader)) covered.add(name);
  }
  const empty = readers.find(lacks);
  if (empty) {
    throw new AlmanacError(
      "NOT_FOUND",
      `"${definitions.label(empty.process)}" has no values, so there are no keys to look up. Run it first: almanac process run`,
    );
  }
  const first = required(samples[0], "a sample of keys");
  const merged = (index: number): GivenKey =>
    Object.fromEntries(samples.toReversed().flatMap(({ keys }) => Object.entries(keys[index % keys.length] ?? {})));
  return { ...first, keys: first.keys.map((_, index) => merged(index)) };
}

export async function openSubject(
  db: Session,
  definitions: Definitions,
  asked: { readonly name?: string | undefined; readonly features?: string[] | undefined },
  mostKeys: number,
): Promise<Subject> {
  const dataset = asked.name === undefined ? undefined : definitions.find(DATASET, asked.name);
  const names = dataset ? featuresOf(definitions, dataset) : (asked.features ?? []);
  const { selection } = await openLookUp(db, definitions, names, TODAY);
  const readers = [...new Set(selection.participants.map(({ reader }) => reader))];
  const most = Math.min(mostKeys, Math.floor(MOST_VALUES / selection.features.length));
  const { entities, keys, isCurrent } = await sampleKeys(db, definitions, readers, most);
  const runTimes = new Set(readers.flatMap(({ spans }) => spans.map(({ run }) => run.at)));
  return {
    dataset: dataset && definitions.label(dataset),
    view: dataset && isView(dataset) ? dataset.spec.table : undefined,
    features: selection.features.map(
      (ref) => featureLabel(definitions, ref) + (ref.offset ? `_${ref.offset.label}` : ""),
    ),
    processes: readers.length,
    hasOffsets: selection.participants.some(({ offset }) => offset !== undefined),
    entities,
    keys,
    runTimes: [...runTimes].toSorted(compareInstants),
    lastRun: Math.max(...readers.map(({ timeline }) => timeline.head)),
    warnings: [
      ...(isCurrent
        ? []
        : ["No entity has values now, so look-ups of the present find none. The keys are the last run's."]),
      ...(dataset?.spec.prep ? ["The dataset's features were looked up without its pipeline."] : []),
    ],
  };
}
