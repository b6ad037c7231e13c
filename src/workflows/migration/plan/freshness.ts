import type { Definitions } from "../../../core/catalog/definitions.ts";
import type { Session } from "../../../core/engines/engine.ts";
import { publishedRuns } from "../../../core/history/runs.ts";
import { type CompiledProcess, compileProcess, fieldsOf } from "../../../core/processes/compile.ts";
import { Inputs } from "../../../core/processes/inputs.ts";
import type { Process } from "../../../core/processes/process.ts";
import { viewpointOf } from "../../../core/processes/viewpoint.ts";
import { orProblem } from "../../../kernel/errors.ts";
import type { Survey } from "./survey.ts";

export type Revisions = Record<string, string | number>;

/**
 * A run's inputs in a form that holds on any engine: digests and shapes do not, so each is judged where it was made.
 * A backup that cannot compile a process stores this as its runs' inputs.
 */
export interface Freshness {
  readonly recorded: Revisions;
  /** The keys whose revisions have changed since. */
  readonly changed: readonly string[];
}

export interface Judged {
  /** The process as the origin would run it next. Missing where it cannot compile it. */
  readonly compiled?: CompiledProcess | undefined;
  /** By the id of each published run. */
  readonly runs: ReadonlyMap<number, Freshness>;
}

export async function judgeRuns(db: Session, survey: Survey, process: Process, withHistory: boolean): Promise<Judged> {
  const { definitions } = survey;
  const runs = withHistory ? (await publishedRuns(db, [process.id])).filter(({ undoes }) => undoes === undefined) : [];
  const inert = definitions.isRemoved(process) || survey.isKeptAsWritten(process);
  const found = inert ? "" : await orProblem(() => inputsOf(db, definitions, process, runs.length > 0));
  const { compiled, inputs } = typeof found === "string" ? {} : found;
  const versions = definitions.versions(process);
  const judged = runs.map(({ id, at, version, inputs: text }): [number, Freshness] => {
    const stored = JSON.parse(text || "{}") as Revisions | Freshness;
    if (typeof stored.recorded === "object") {
      const kept = stored as Freshness;
      return [id, inert ? kept : { ...kept, changed: ["sql", ...Object.keys(kept.recorded)] }];
    }
    const viewpoint = viewpointOf(versions[version - 1]?.spec ?? {}, at);
    const recorded = JSON.parse(inputs?.revisionOf({ inputs: text, version }, viewpoint) || text || "{}") as Revisions;
    const today = JSON.parse(inputs?.revisionAt(viewpoint) ?? "{}") as Revisions;
    const keys = new Set(["sql", ...Object.keys(recorded), ...Object.keys(today)]);
    return [id, { recorded, changed: [...keys].filter((key) => !(key in recorded) || recorded[key] !== today[key]) }];
  });
  return { compiled, runs: new Map(judged) };
}

export async function inputsOf(
  db: Session,
  definitions: Definitions,
  process: Process,
  needed = true,
): Promise<{ compiled: CompiledProcess; inputs: Inputs | undefined }> {
  const compiled = await compileProcess(db, definitions, fieldsOf(process));
  return { compiled, inputs: needed ? await Inputs.load(db, definitions, compiled) : undefined };
}
