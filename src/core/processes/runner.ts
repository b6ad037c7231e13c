import { createHash } from "node:crypto";
import { z } from "zod";
import { AlmanacError, required, toAlmanacError } from "../../kernel/errors.ts";
import { fold, plural, shellWord } from "../../kernel/text.ts";
import { END_OF_TIME, formatBriefly, formatInstant, type Instant, now, parseDuration } from "../../kernel/time.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import { refreshViews } from "../datasets/snapshot-view.ts";
import type { Session } from "../engines/engine.ts";
import { TODAY } from "../history/knowledge.ts";
import { type Attempt, clearUnpublished, logFailure, publishRun } from "../history/publish.ts";
import { HistoryReader } from "../history/read.ts";
import type { Run } from "../history/runs.ts";
import { slotsOf } from "../history/values-table.ts";
import { findChanges } from "../history/write.ts";
import { revisionsOf } from "../sources/digests.ts";
import type { Window } from "../sources/source.ts";
import type { TableInput } from "../sql/binder.ts";
import { bindingsAt, type Viewpoint, windowAt } from "../sql/bindings.ts";
import { instant } from "../sql/fragment.ts";
import { type CompiledProcess, compileProcess, fieldsOf } from "./compile.ts";
import { checkReaders, saveProcess } from "./define.ts";
import { computationOf, type Process } from "./process.ts";
import { stageRun } from "./stage.ts";

export const RunResult = z.object({
  id: z.number().describe("For a skipped run, the id of the one that stands"),
  process: z.string(),
  version: z.number(),
  at: z.string(),
  status: z.enum(["succeeded", "skipped"]),
  rows: z.number(),
  appeared: z.number(),
  changed: z.number(),
  vanished: z.number(),
});
export type RunResult = z.infer<typeof RunResult>;

export interface RunPolicy {
  /** Runs published before this are done again even though they are up to date. */
  readonly redoBefore: Instant | undefined;
  /** In a backfill, an instant with no rows is expected. */
  readonly backfill: boolean;
}

type Revision = (window?: Window) => string;

/** Compiles a stored process against its inputs as they are now. */
export async function recompile(db: Session, definitions: Definitions, process: Process): Promise<CompiledProcess> {
  try {
    return await compileProcess(db, definitions, fieldsOf(process));
  } catch (error) {
    if (!(error instanceof AlmanacError) || error.kind === "cancelled") throw error;
    const message = `"${definitions.label(process)}" cannot run as its inputs are now. ${error.message}`;
    throw new AlmanacError(error.code, message, error.details, error.cause);
  }
}

/** Runs one process at any instants, for as long as one session lasts. */
export class Runner {
  readonly definitions: Definitions;
  readonly #db: Session;
  readonly #compiled: CompiledProcess;
  readonly #readers: ReadonlyMap<number, HistoryReader>;
  readonly #revisions: readonly (readonly [TableInput, Revision])[];

  /** If a source or a view has changed what the SQL gives, that is first recorded as a new version. */
  static async open(db: Session, stored: Definitions, current: Process): Promise<Runner> {
    const compiled = await recompile(db, stored, current);
    const { process, query } = compiled;
    const definitions = stored.with(process);
    if (isDraft(process)) {
      await checkReaders(db, definitions, [process]);
      await db.transaction(() => saveProcess(db, definitions, process));
    }
    const readers = await HistoryReader.open(db, definitions, [process, ...query.reads.processes], TODAY);
    await clearUnpublished(db, process, readers.get(process.id)?.timeline.head ?? 0);
    const revisions: [TableInput, Revision][] = [];
    for (const input of new Map(query.reads.tables.map((table) => [table.key, table])).values()) {
      revisions.push([input, await db.guarded(() => revisionsOf(db, input))]);
    }
    return new Runner(db, definitions, compiled, readers, revisions);
  }

  private constructor(
    db: Session,
    definitions: Definitions,
    compiled: CompiledProcess,
    readers: ReadonlyMap<number, HistoryReader>,
    revisions: readonly (readonly [TableInput, Revision])[],
  ) {
    this.#db = db;
    this.definitions = definitions;
    this.#compiled = compiled;
    this.#readers = readers;
    this.#revisions = revisions;
  }

  get process(): Process {
    return this.#compiled.process;
  }

  #reader({ id }: Process): HistoryReader {
    return required(this.#readers.get(id), "a reader");
  }

  /** A failure is logged as a run, and leaves the values as they were. */
  async runAt(at: Instant, policy: RunPolicy): Promise<RunResult> {
    const attempt: Attempt = { process: this.process, at, startedAt: now() };
    try {
      return await this.#attempt(attempt, policy);
    } catch (error) {
      const { code, kind, message, details, cause } = toAlmanacError(error);
      if (kind === "cancelled") throw error;
      const process = this.definitions.label(this.process);
      const text = `The run of "${process}" at ${formatBriefly(at)} failed, and wrote nothing. ${message}`;
      const logged = new AlmanacError(code, message);
      const runId = await logFailure(this.#db, attempt, logged).catch(() => undefined);
      throw new AlmanacError(code, text, { ...details, process, at: formatInstant(at), runId }, cause);
    }
  }

  async #attempt(attempt: Attempt, { redoBefore, backfill }: RunPolicy): Promise<RunResult> {
    const { process, at } = attempt;
    const { lookback, allowEmpty } = process.spec;
    const { timeline } = this.#reader(process);
    const viewpoint = { at, lookback: lookback === undefined ? undefined : parseDuration(lookback) };
    const inputs = this.#inputsAt(viewpoint);
    const { run: before, next } = timeline.around(at);
    if (before?.at === at && before.inputs === inputs && before.publishedAt >= (redoBefore ?? before.publishedAt)) {
      return this.#result(before, "skipped", { appeared: 0, changed: 0, vanished: 0 });
    }

    const bindings = bindingsAt(viewpoint, (upstream) => this.#reader(upstream).valuesAt(instant(at)));
    const { table, rows } = await stageRun(this.#db, this.#compiled, bindings);
    if (rows === 0 && before !== undefined && before.rows > 0 && !backfill && !allowEmpty) {
      throw new AlmanacError(
        "EMPTY_RUN",
        `The SQL gave no rows, where the run at ${formatBriefly(before.at)} gave ${plural(before.rows, "row")}; every entity would lose its values. Check that the source data has arrived, or define the process with allowEmpty.`,
      );
    }
    const slots = slotsOf(this.definitions.versions(process));
    const appends = next === undefined && before?.at !== at;
    const statement = { process, slots, rows: table, from: at, to: next ?? END_OF_TIME, appends };
    const counts = await findChanges(this.#db, statement);
    const run = await publishRun(this.#db, attempt, statement, { ...counts, rows, inputs });
    timeline.add(run);
    // A view's column types follow the runs that stand.
    if (slots.length > new Set(slots.map(({ id }) => id)).size) await refreshViews(this.#db, this.definitions, process);
    return this.#result(run, "succeeded", counts);
  }

  #result(
    run: Run,
    status: RunResult["status"],
    counts: Pick<RunResult, "appeared" | "changed" | "vanished">,
  ): RunResult {
    const { id, version, at, rows } = run;
    return {
      id,
      process: this.definitions.label(this.process),
      version,
      at: formatInstant(at),
      status,
      rows,
      ...counts,
    };
  }

  /** What a run at the viewpoint depends on. While this is unchanged, running again would give the same rows. */
  #inputsAt(viewpoint: Viewpoint): string {
    const tables = this.#revisions.map(([{ key, time, outermost }, revision]) => [
      key,
      revision(time && windowAt(viewpoint, time, outermost)),
    ]);
    const upstreams = [...this.#compiled.query.reads.processes].map((upstream) => [
      `process:${upstream.id}`,
      this.#upstreamRun(upstream, viewpoint.at).id,
    ]);
    const computation = createHash("sha256").update(computationOf(this.process)).digest("base64url").slice(0, 16);
    const inputs = Object.fromEntries([["sql", computation], ...tables, ...upstreams]) as Record<string, unknown>;
    return JSON.stringify(inputs, Object.keys(inputs).toSorted());
  }

  #upstreamRun(upstream: Process, at: Instant): Run {
    const reader = this.#reader(upstream);
    const { run } = reader.timeline.around(at);
    // A feature that the run in force did not compute would read as NULL.
    const text = fold(this.#compiled.query.parsed.text);
    const missing = upstream.spec.features.find(
      (feature) =>
        run &&
        reader.featureIn(run.version, feature)?.slot !== feature.slot &&
        (text.includes(fold(feature.name)) || this.process.spec.features.some(({ name }) => name === feature.name)),
    );
    if (run && !missing) return run;
    const name = this.definitions.label(upstream);
    const gap =
      run && missing
        ? `whose run at ${formatBriefly(run.at)} predates "${missing.name}" as it is now`
        : "which has no run at or before then";
    throw new AlmanacError(
      "UPSTREAM_NOT_RUN",
      `It reads "${name}", ${gap}. Name both processes in one call, or first: almanac process run ${shellWord(name)} --at ${formatBriefly(at)}`,
    );
  }
}
