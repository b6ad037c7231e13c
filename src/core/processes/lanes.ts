import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { sameName } from "../../kernel/text.ts";
import { formatBriefly, type Instant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { SEGMENTS, type Segment, segmentsOf } from "../segments/segments.ts";
import { recalled, recalling } from "../sql/recall.ts";
import { type CompiledProcess, compileProcess, fieldsOf } from "./compile.ts";
import { checkOnCadence } from "./increments.ts";
import { mayRunAt, PROCESS, type Process } from "./process.ts";
import type { Task } from "./runner.ts";

/** The tasks of one process, in order. */
export interface Lane {
  readonly process: Process;
  /** As the caller writes it. */
  readonly name: string;
  /** The ids of all that it reads, directly or through others. */
  readonly upstream: readonly number[];
  readonly tasks: readonly Task[];
  /** As it compiled when it was planned, unless that failed. */
  readonly compiled?: CompiledProcess | undefined;
  /** Set when it could not even be planned. */
  readonly error?: AlmanacError | undefined;
}

/** Compiles a stored process against its inputs as they are now. */
export async function recompile(db: Session, definitions: Definitions, process: Process): Promise<CompiledProcess> {
  try {
    return await compileProcess(db, definitions, fieldsOf(process));
  } catch (error) {
    if (!(error instanceof AlmanacError) || error.kind === "cancelled" || error.kind === "unavailable") throw error;
    const name = definitions.label(process);
    const message = `"${name}" cannot run as its inputs are now. ${error.message}`;
    throw new AlmanacError(error.code, message, { ...error.details, process: name }, error.cause);
  }
}

/** The named processes, or all of the domain, each after those that it reads. */
function inRunOrder(definitions: Definitions, names: readonly string[] | undefined): Process[] {
  const named = names?.map((name) => definitions.find(PROCESS, name));
  const processes = named ?? definitions.all(PROCESS).filter(({ domain }) => sameName(domain, definitions.domain));
  if (processes.length === 0) {
    throw new AlmanacError(
      "NOT_FOUND",
      `The domain "${definitions.domain}" has no process. Add one with: almanac process define`,
    );
  }
  return definitions.graph.inOrder(uniqueBy(processes, ({ id }) => id)).map(({ id }) => definitions.byId(PROCESS, id));
}

function refuseEarly(name: string, process: Process, tasks: readonly Task[]): void {
  const early = tasks.find(({ at }) => !mayRunAt(process, at));
  if (!early) return;
  throw new AlmanacError(
    "TIME_LEAK",
    `"${name}" cannot run at ${formatBriefly(early.at)}: its SQL holds what was learned from data up to ${process.spec.notBefore} ("notBefore"). Start there or later. If it comes from a pipeline, fit that with an earlier "until" and make the process again.`,
  );
}

/** Plans a lane for each process. One that cannot be planned gets its error, so that the failure policy decides. */
export async function planLanes(
  db: Session,
  definitions: Definitions,
  names: readonly string[] | undefined,
  tasksOf: (compiled: CompiledProcess) => Promise<Task[]>,
): Promise<Lane[]> {
  const unplanned = inRunOrder(definitions, names).map((process) => ({
    process,
    name: definitions.label(process),
    upstream: definitions.graph.upstream(process).map(({ id }) => id),
  }));
  const involved = unplanned.flatMap(({ process, upstream }) => [process.id, ...upstream]);
  return recalling(db, involved, async () => {
    const lanes: Lane[] = [];
    for (const lane of unplanned) {
      const { process } = lane;
      try {
        const compiled = await recompile(db, definitions, process);
        const tasks = await tasksOf(compiled);
        if (process.spec.incremental) checkOnCadence(lane.name, process, tasks);
        refuseEarly(lane.name, process, tasks);
        lanes.push({ ...lane, tasks, compiled });
      } catch (error) {
        if (!(error instanceof AlmanacError) || error.kind === "cancelled" || error.kind === "unavailable") throw error;
        lanes.push({ ...lane, tasks: [], error });
      }
    }
    return lanes;
  });
}

/** Groups lanes so that each reads only those of earlier waves. */
export function inWaves<L extends Lane>(lanes: readonly L[]): L[][] {
  const waves = new Map<number, number>();
  for (const { process, upstream } of lanes)
    waves.set(process.id, Math.max(0, ...upstream.map((id) => waves.get(id) ?? 0)) + 1);
  return [...groupBy(lanes, ({ process }) => waves.get(process.id) ?? 0)]
    .toSorted(([a], [b]) => a - b)
    .map(([, wave]) => wave);
}

/** A process's segments; `undefined` when it has none. */
export async function segmentsFor(
  db: Session,
  definitions: Definitions,
  { spec }: Process,
): Promise<Segment[] | undefined> {
  if (spec.segments === undefined) return undefined;
  const segments = definitions.byId(SEGMENTS, spec.segments);
  return recalled(db, ["segments", segments.id], () => segmentsOf(db, segments));
}

/** Each instant, once for each segment. A dated segment is run only at its own instant. */
export function tasksAt(
  instants: readonly Instant[],
  segments: readonly Segment[] | undefined,
  mayBeEmpty: boolean,
): Task[] {
  if (!segments) return instants.map((at) => ({ at, mayBeEmpty }));
  const byInstant = groupBy(segments, ({ at }) => at);
  return instants.flatMap((at) =>
    (byInstant.get(at) ?? byInstant.get(undefined) ?? []).map((segment) => ({ at, segment, mayBeEmpty })),
  );
}
