import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import { plural } from "../../kernel/text.ts";
import {
  DAY,
  END_OF_TIME,
  earliest,
  formatBriefly,
  formatInstant,
  type Instant,
  now,
  parseDuration,
  parseInstant,
} from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { refreshViews } from "../datasets/snapshot-view.ts";
import type { Session } from "../engines/engine.ts";
import { Appender } from "../history/append.ts";
import { type ChangeCounts, NO_CHANGE } from "../history/changes.ts";
import { type Attempt, clearUnpublished, logFailure, publish } from "../history/publish.ts";
import { planRun } from "../history/restate.ts";
import { type Failure, failuresOf, type Place, publishedRuns, type Run } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { Layout } from "../history/values-table.ts";
import type { Segment } from "../segments/segments.ts";
import type { Viewpoint } from "../sql/bindings.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { checkSegmentsAgree, checkStamps } from "./checks.ts";
import type { CompiledProcess } from "./compile.ts";
import { Inputs, openFailures } from "./inputs.ts";
import { examplesOf } from "./preview.ts";
import { computationOf, type Process, recordsStatements } from "./process.ts";
import { type RunResult, segmentOutput, spellSegment } from "./run-result.ts";
import { stageRun } from "./stage.ts";

/** One thing to do to a process's history. */
export interface Task {
  readonly at: Instant;
  readonly segment?: Segment | undefined;
  /** Whether a run with no rows is expected, as in a backfill. */
  readonly mayBeEmpty: boolean;
}

export interface RunPolicy {
  /** Runs published before this are done again even though they are up to date. */
  readonly redoBefore: Instant | undefined;
  readonly dryRun: boolean;
}

/** Appended runs wait to be written together, but never for longer than this: a crash loses only that much work. */
const BATCH_MS = 1000;

const placeOf = ({ at, segment }: Task): Place => ({ at, segment: segment?.key ?? "" });

/** Runs one process at any instants, for as long as one session lasts. */
export class Runner {
  readonly timeline: Timeline;
  readonly warnings = new Set<string>();
  readonly #db: Session;
  readonly #definitions: Definitions;
  readonly #compiled: CompiledProcess;
  readonly #inputs: Inputs;
  readonly #failures: readonly Failure[];
  readonly #layout: Layout;
  readonly #appender: Appender;
  readonly #finished: RunResult[] = [];
  #staged = 0;
  #batch = { size: 1, since: 0 };

  /** @param writes - False for a session that only plans or previews. */
  static async open(
    db: Session,
    definitions: Definitions,
    compiled: CompiledProcess,
    writes: boolean,
  ): Promise<Runner> {
    const { process } = compiled;
    const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
    if (writes) await clearUnpublished(db, process, timeline.head);
    const inputs = await Inputs.load(db, definitions, compiled);
    return new Runner(db, definitions, compiled, inputs, timeline, await failuresOf(db, process.id));
  }

  private constructor(
    db: Session,
    definitions: Definitions,
    compiled: CompiledProcess,
    inputs: Inputs,
    timeline: Timeline,
    failures: Failure[],
  ) {
    this.#db = db;
    this.#definitions = definitions;
    this.#compiled = compiled;
    this.#inputs = inputs;
    this.timeline = timeline;
    this.#failures = failures;
    this.#layout = new Layout(db.dialect, definitions, compiled.process);
    this.#appender = new Appender(db, this.#layout);
  }

  get process(): Process {
    return this.#compiled.process;
  }

  /** The results that have been published or skipped since this was last called. */
  takeFinished(): RunResult[] {
    return this.#finished.splice(0);
  }

  /** Why a task needs computing, or the run that makes it needless. */
  stateOf(task: Task): "missing" | "outdated" | "failed" | Run {
    const place = placeOf(task);
    const { here } = this.timeline.around(place);
    const failures = this.#failures.filter(({ at, segment }) => at === place.at && segment === place.segment);
    if (openFailures(this.timeline, failures, task.at).length > 0) return "failed";
    if (!here) return "missing";
    return here.inputs === this.#inputs.revisionAt(this.#viewpoint(task)) ? here : "outdated";
  }

  /** A failure is logged as a run and leaves the values as they were. The runs before it are kept. */
  async run(task: Task, policy: RunPolicy): Promise<void> {
    const attempt: Attempt = { ...placeOf(task), process: this.process, startedAt: now() };
    try {
      await this.#attempt(task, attempt, policy);
    } catch (error) {
      const { code, kind, message, details, cause } = toAlmanacError(error);
      if (kind === "cancelled") throw error;
      this.#appender.forget();
      const record = async (): Promise<number> => {
        await this.flush();
        return logFailure(this.#db, attempt, new AlmanacError(code, message));
      };
      // The failure itself matters more than its record, which a lost connection or a full disk may prevent.
      const runId = policy.dryRun ? undefined : await record().catch(() => undefined);
      const [process, segment] = [this.#definitions.label(this.process), segmentOutput(attempt.segment)];
      const where = `${formatBriefly(task.at)}${segment ? ` for ${spellSegment(segment)}` : ""}`;
      const text = `The run of "${process}" at ${where} ${code === "OUTCOME_UNKNOWN" ? "was cut off" : "failed, and wrote nothing"}. ${message}`;
      throw new AlmanacError(code, text, { ...details, process, at: formatInstant(task.at), segment, runId }, cause);
    }
    const { size, since } = this.#batch;
    if (this.#appender.pending.length >= size || performance.now() - since > BATCH_MS) await this.flush();
  }

  /** Publishes the runs that are waiting. Call it before the session ends. */
  async flush(): Promise<void> {
    const runs = await this.#appender.flush();
    // Batches grow, so that the first runs show at once and a long backfill pays for few writes.
    this.#batch = { size: Math.max(this.#batch.size, runs.length * 4), since: performance.now() };
    await this.#published(runs);
  }

  #viewpoint({ at, segment }: Task): Viewpoint {
    const { lookback } = this.process.spec;
    return { at, segment, lookback: lookback === undefined ? undefined : parseDuration(lookback) };
  }

  async #attempt(task: Task, attempt: Attempt, { redoBefore, dryRun }: RunPolicy): Promise<void> {
    const [db, layout, { process, at }] = [this.#db, this.#layout, attempt];
    const { here, before, next } = this.timeline.around(attempt);
    const waiting = this.#appender.pending.at(-1);
    const appends =
      !dryRun && !recordsStatements(process) && !here && next === END_OF_TIME && at > (waiting?.at ?? at - 1n);
    if (!appends && waiting) {
      await this.flush();
      return this.#attempt(task, attempt, { redoBefore, dryRun });
    }
    const state = this.stateOf(task);
    if (typeof state !== "string" && state.publishedAt >= (redoBefore ?? state.publishedAt)) {
      this.#finished.push(this.#result(state, "skipped", NO_CHANGE));
      return;
    }

    this.#inputs.checkHealthy(at);
    this.#inputs.checkComputed(at);
    for (const warning of this.#inputs.warningsAt(at)) this.warnings.add(warning);
    if (at > attempt.startedAt + DAY) {
      this.warnings.add(
        `"${this.#definitions.label(process)}" was run at an instant that is still to come. If that was a slip, take it back with: almanac run undo`,
      );
    }
    const viewpoint = this.#viewpoint(task);
    // The appender compares each run with the rows of the one before, so two tables take turns.
    const name = `almanac_stage_${this.#staged++ % 2}`;
    const { table, rows } = await stageRun(
      db,
      this.#compiled,
      layout,
      this.#inputs.surroundings.bindings(viewpoint),
      name,
    );
    const previous = waiting ?? here ?? before;
    if (rows === 0 && previous && previous.rows > 0 && !task.mayBeEmpty && !process.spec.allowEmpty) {
      throw new AlmanacError(
        "EMPTY_RUN",
        `The SQL gave no rows, where the run at ${formatBriefly(previous.at)} gave ${plural(previous.rows, "row")}. Check that the source data has arrived, or define the process with allowEmpty.`,
      );
    }
    const computed = {
      ...attempt,
      inputs: this.#inputs.revisionAt(viewpoint),
      rows,
      statedFrom: await this.#checkStamps(viewpoint, table),
    };
    if (appends) return this.#appender.add({ ...computed, finishedAt: now() }, table);

    this.#appender.forget();
    const rivals = this.timeline
      .inForce(at)
      .filter((run) => run.at === at && run !== here && run.inputs === computed.inputs);
    await checkSegmentsAgree(db, layout, table, rivals);
    const rewrite = await planRun(db, layout, this.timeline, computed, table);
    const { counts, touched } = rewrite;
    if (dryRun) {
      const preview = this.#result({ ...computed, id: 0, version: process.version }, "previewed", counts);
      this.#finished.push({ ...preview, examples: await examplesOf(db, layout, rewrite) });
      return;
    }
    await this.#published(
      await publish(db, [{ ...computed, counts, touched, finishedAt: now() }], (id) => rewrite.statements(id)),
    );
  }

  /** Gives the earliest time that the rows speak for. Their stamps are checked once for each way of computing them. */
  async #checkStamps(viewpoint: Viewpoint, rows: Sql): Promise<Instant> {
    const { process, query } = this.#compiled;
    const { at } = viewpoint;
    if (process.spec.validTime === undefined) return at;
    const { first } = await selectRow<{ first: string | null }>(
      this.#db,
      sql`select min(stated_at) as "first" from ${rows}`,
    );
    const alike = this.#definitions
      .versions(process)
      .filter((version) => computationOf(version) === computationOf(process));
    const checked = this.timeline.published.some(
      (run) => run.statedFrom < run.at && alike.some(({ version }) => version === run.version) && !run.undoes,
    );
    if (!checked && (query.reads.processes.size > 0 || query.reads.tables.some(({ time }) => time))) {
      const { surroundings } = this.#inputs;
      await checkStamps(this.#db, this.#compiled, this.#layout, { rows, at }, (dataUpTo) =>
        surroundings.bindings({ ...viewpoint, dataUpTo }),
      );
    }
    return first === null ? at : earliest(at, parseInstant(first));
  }

  async #published(runs: readonly (Run & ChangeCounts)[]): Promise<void> {
    for (const run of runs) {
      this.timeline.add(run);
      this.#finished.push(this.#result(run, "succeeded", run));
    }
    if (runs.length > 0) await refreshRetyped(this.#db, this.#definitions, this.#layout);
  }

  #result(
    run: Place & Pick<Run, "id" | "version" | "rows">,
    status: RunResult["status"],
    counts: ChangeCounts,
  ): RunResult {
    return resultOf(this.#definitions.label(this.process), run, status, counts);
  }
}

export function resultOf(
  process: string,
  { id, version, at, segment, rows }: Place & Pick<Run, "id" | "version" | "rows">,
  status: RunResult["status"],
  { appeared, changed, vanished }: ChangeCounts,
): RunResult {
  const slice = segmentOutput(segment);
  return {
    id,
    process,
    version,
    at: formatInstant(at),
    ...(slice && { segment: slice }),
    status,
    rows,
    appeared,
    changed,
    vanished,
  };
}

/** A view's column types follow the runs that stand. */
export async function refreshRetyped(db: Session, definitions: Definitions, { process, slots }: Layout): Promise<void> {
  if (slots.length === new Set(slots.map(({ id }) => id)).size) return;
  await db.transaction(async () => {
    // Another process's runs may be rewriting the same view.
    await db.serialize();
    await refreshViews(db, definitions, process);
  });
}
