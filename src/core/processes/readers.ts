import { AlmanacError, required, toAlmanacError } from "../../kernel/errors.ts";
import { quoteList } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA, isDraft } from "../catalog/definitions.ts";
import { DATASET, isView } from "../datasets/dataset.ts";
import type { Session } from "../engines/engine.ts";
import { SOURCE } from "../sources/source.ts";
import { bindQuery, selectAllFrom } from "../sql/binder.ts";
import { compileBindings } from "../sql/bindings.ts";
import { compileProcess, fieldsOf } from "./compile.ts";
import { PROCESS, type Process } from "./process.ts";

/** Refuses changes that make a circle, or that take away what a source, a process or a snapshot reads. */
export async function checkReaders(db: Session, after: Definitions, changed: readonly Definition[]): Promise<void> {
  after.graph.inOrder(changed);
  for (const { reader, input, problem } of await brokenReaders(db, after, changed.filter(isDraft))) {
    throw new AlmanacError(
      "IN_USE",
      `This change to "${after.label(input)}" would break the ${reader.kind} "${after.label(reader)}": ${problem} Nothing was changed. Change "${after.label(reader)}" first, or both at once with: almanac apply`,
    );
  }
}

interface Reading {
  readonly reader: Definition;
  /** The changed definition that it reads, directly or through others. */
  readonly input: Definition;
}

/**
 * Compiles all that is downstream of the inputs, in order. Each sees the processes before it as their next runs would
 * make them, since `select *` passes a lost column on.
 *
 * @returns For each, why it no longer works, or else the process as it would become.
 */
export async function tryReaders(
  db: Session,
  definitions: Definitions,
  inputs: readonly Definition[],
): Promise<(Reading & Trial)[]> {
  const { graph } = definitions;
  const causes = new Map(
    inputs.flatMap((input) => graph.withDependents(graph.readers(input)).map((reader) => [reader, input] as const)),
  );
  const tried = [];
  let seen = definitions;
  for (const reader of graph.inOrder([...causes.keys()])) {
    const outcome = await tryReader(db, seen, reader).catch((error: unknown): Trial => {
      const { kind, message } = toAlmanacError(error);
      if (kind === "cancelled" || kind === "unavailable") throw error;
      return { problem: message };
    });
    if (outcome.next) seen = seen.with(outcome.next);
    tried.push({ reader, input: required(causes.get(reader), "an input"), ...outcome });
  }
  return tried;
}

/** What is downstream of the inputs and no longer works with them, nearest first. */
export async function brokenReaders(
  db: Session,
  definitions: Definitions,
  inputs: readonly Definition[],
): Promise<(Reading & { problem: string })[]> {
  const tried = await tryReaders(db, definitions, inputs);
  return tried.flatMap(({ reader, input, problem }) => (problem === undefined ? [] : [{ reader, input, problem }]));
}

interface Trial {
  readonly problem?: string;
  readonly next?: Process;
}

async function tryReader(db: Session, definitions: Definitions, reader: Definition): Promise<Trial> {
  if (isA(PROCESS, reader)) return { next: (await compileProcess(db, definitions, fieldsOf(reader))).process };
  if (isA(SOURCE, reader)) {
    const { render } = await bindQuery(db, definitions, selectAllFrom(db, `${reader.domain}.${reader.name}`));
    await db.describe(render(compileBindings(db.dialect)));
  }
  if (!isA(DATASET, reader) || !isView(reader)) return {};
  const lost = reader.spec.features.filter(
    ({ processId, featureId }) =>
      !definitions.byId(PROCESS, processId).spec.features.some(({ id }) => id === featureId),
  );
  return lost.length === 0 ? {} : { problem: `It shows ${quoteList(lost.map(({ column }) => column))}.` };
}
