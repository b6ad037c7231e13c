import { AlmanacError, hasCode, required, toAlmanacError } from "../../kernel/errors.ts";
import { plural } from "../../kernel/text.ts";
import {
  DAY,
  END_OF_TIME,
  earliest,
  formatBriefly,
  formatInstant,
  type Instant,
  now,
  parseInstant,
} from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { refreshRetyped } from "../datasets/views.ts";
import type { Session } from "../engines/engine.ts";
import { type Appended, appendRuns } from "../history/append.ts";
import { appendStatements, statesOnlyLater } from "../history/append-statements.ts";
import { type ChangeCounts, NO_CHANGE } from "../history/changes.ts";
import { type Attempt, clearUnpublished, logFailure, publish } from "../history/publish.ts";
import { planRun } from "../history/restate.ts";
import type { Rewrite } from "../history/rewrite.ts";
import {
  batchLabel,
  type Failure,
  failuresOf,
  isImported,
  type Place,
  publishedRuns,
  type Run,
} from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { Layout } from "../history/values-table.ts";
import type { Segment } from "../segments/segments.ts";
import { FolderReader } from "../sources/folders/reader.ts";
import type { Viewpoint } from "../sql/bindings.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { checkClippedRows, checkSegmentsAgree, checkStamps } from "./checks.ts";
import type { CompiledProcess } from "./compile.ts";
import { Inputs, unmendedFailures } from "./inputs.ts";
import { examplesOf } from "./preview.ts";
import { closesAbsent, computationOf, type Process } from "./process.ts";
import { type RunResult, resultOf, segmentOutput, spellSegment } from "./run-result.ts";
import { rowsOfRun, stageRuns } from "./stage.ts";
import { viewpointOf } from "./viewpoint.ts";

/** One thing to do to a process's history. */
export interface Task {
  readonly at: Instant;
  readonly segment?: Segment | undefined;
  /** Whether a run with no rows is expected, as in a backfill. */
  readonly mayBeEmpty: boolean;
  /** Leaves a run as it is where only a source without a time has changed. */
  readonly keepsPast?: boolean;
}

export interface RunPolicy {
  /** Runs published before this are done again even though they are up to date. */
  readonly redoBefore: Instant | undefined;
  readonly dryRun: boolean;
}

/** Appended runs are made in batches of about this long: the most that a crash loses, or that a reader waits. */
const BATCH_MS = 1000;
export const BATCH_LIMIT = 64;

export const placeOf = ({ at, segment }: Task): Place => ({ at, segment: segment?.key ?? "" });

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
  /** Batches grow, so that the first runs show at once and a long backfill pays for few statements. */
  #batchSize = 1;
  /** Whether a run has stated times that were stated before, as the next ones then will. */
  #restates = false;
  /** Whether a write may have been left half done. */
  #unclean = true;
  /** When the latest computation began. A run that fails in it is logged as starting then, which its labels say. */
  #computedFrom: Instant = 0n;

  static async open(db: Session, definitions: Definitions, compiled: CompiledProcess): Promise<Runner> {
    const { process } = compiled;
    const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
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
  }

  get process(): Process {
    return this.#compiled.process;
  }

  /** Why a task needs computing, or the run that makes it needless. */
  stateOf(task: Task): "missing" | "outdated" | "failed" | Run {
    const place = placeOf(task);
    const { here } = this.timeline.around(place);
    const failures = this.#failures.filter(({ at, segment }) => at === place.at && segment === place.segment);
    if (unmendedFailures(this.timeline, failures).length > 0) return "failed";
    if (!here) return "missing";
    const viewpoint = this.#viewpoint(task);
    if (isImported(here)) return here;
    const recorded = this.#inputs.revisionOf(here, viewpoint);
    if (recorded === this.#inputs.revisionAt(viewpoint)) return here;
    return task.keepsPast && this.#inputs.differsOnlyInUntimed(recorded, viewpoint) ? here : "outdated";
  }

  /**
   * Does the first of the tasks, and with it any that can join its batch.
   *
   * @returns One result for each task done.
   * @throws {AlmanacError} If the first task fails. That is logged as a run, and leaves the values as they were.
   */
  async run(tasks: readonly Task[], policy: RunPolicy): Promise<RunResult[]> {
    const task = required(tasks[0], "a task");
    const batch = policy.dryRun ? [] : this.#appendable(tasks);
    if (batch.length > 1) {
      try {
        return await this.#append(batch);
      } catch (error) {
        if (hasCode(error, "CANCELLED", "STORE_UNREACHABLE", "OUTCOME_UNKNOWN")) throw error;
        // Going one by one finds the run that fails, and keeps those before it.
        this.#batchSize = 1;
      }
    }
    const attempt = this.#attempt(task);
    try {
      return batch.length > 0 ? await this.#append([task]) : [await this.#restate(task, policy)];
    } catch (error) {
      const startedAt = this.#computedFrom > attempt.startedAt ? this.#computedFrom : attempt.startedAt;
      throw hasCode(error, "CANCELLED")
        ? error
        : await this.#failure({ ...attempt, startedAt }, toAlmanacError(error), policy);
    }
  }

  #attempt(task: Task): Attempt {
    return { ...placeOf(task), process: this.process, startedAt: now() };
  }

  #viewpoint({ at, segment }: Task): Viewpoint {
    return viewpointOf(this.process.spec, at, segment);
  }

  /** The leading tasks that each come after every run before them. */
  #appendable(tasks: readonly Task[]): Task[] {
    if (this.process.spec.segments !== undefined || this.#restates) return [];
    const batch = tasks.slice(0, this.#compiled.query.setup.length > 0 ? 1 : this.#batchSize);
    const end = batch.findIndex((task, index) => {
      const { here, next } = this.timeline.around(placeOf(task));
      return here !== undefined || next !== END_OF_TIME || task.at <= (batch[index - 1]?.at ?? task.at - 1n);
    });
    return end < 0 ? batch : batch.slice(0, end);
  }

  async #append(tasks: readonly Task[]): Promise<RunResult[]> {
    const started = performance.now();
    const { table, runs } = await this.#compute(tasks);
    const isFirst = this.timeline.head === 0;
    const results = await this.#write(() => this.#appendRows(runs, table));
    // Only a second run shows whether rows with their own times come in order.
    if (isFirst && this.process.spec.validTime !== undefined) return results;
    const { milliseconds = BATCH_MS, most = BATCH_LIMIT } = this.#db.dialect.batches ?? {};
    const fitting = Math.ceil((tasks.length * milliseconds) / (performance.now() - started));
    this.#batchSize = Math.max(1, Math.min(most, tasks.length * 8, fitting));
    return results;
  }

  /** Writes all the runs or, if their rows are not in order of time, the first. */
  async #appendRows(runs: readonly Appended[], table: Sql): Promise<(Run & ChangeCounts)[]> {
    const [db, layout] = [this.#db, this.#layout];
    if (closesAbsent(this.process)) return appendRuns(db, layout, runs, table);
    if (await statesOnlyLater(db, layout, this.timeline, runs, table)) return appendStatements(db, layout, runs, table);
    this.#restates = true;
    const first = required(runs[0], "a run");
    return this.#publish(first, await planRun(db, layout, this.timeline, first, rowsOfRun(table, 0)));
  }

  #publish(run: Appended, rewrite: Rewrite): Promise<(Run & ChangeCounts)[]> {
    const { counts, touched } = rewrite;
    return publish(this.#db, [{ ...run, counts, touched }], (id) => rewrite.statements(id));
  }

  async #restate(task: Task, { redoBefore, dryRun }: RunPolicy): Promise<RunResult> {
    const [db, layout] = [this.#db, this.#layout];
    const state = this.stateOf(task);
    if (typeof state !== "string" && state.publishedAt >= (redoBefore ?? state.publishedAt)) {
      return this.#result(state, "skipped", NO_CHANGE);
    }
    const { table, runs } = await this.#compute([task]);
    const computed = required(runs[0], "a run");
    const rivals = this.timeline
      .inForce(task.at)
      .filter(
        ({ at, segment, inputs }) => at === task.at && segment !== computed.segment && inputs === computed.inputs,
      );
    const plan = async (): Promise<Rewrite> => {
      await checkSegmentsAgree(db, layout, table, rivals);
      return planRun(db, layout, this.timeline, computed, table);
    };
    if (dryRun) {
      const rewrite = await plan();
      const preview = this.#result({ ...computed, id: 0, version: this.process.version }, "previewed", rewrite.counts);
      return { ...preview, examples: await examplesOf(db, layout, rewrite) };
    }
    const [result] = await this.#write(async () => this.#publish(computed, await plan()));
    return required(result, "a result");
  }

  /** Stages the tasks' rows, and refuses those that must not be written. */
  async #compute(tasks: readonly Task[]): Promise<{ table: Sql; runs: Appended[] }> {
    const { process } = this;
    const startedAt = now();
    const ends = new Set([tasks[0], tasks.at(-1)].flatMap((task) => (task ? formatInstant(task.at) : [])));
    this.#db.label?.({
      process: this.#definitions.label(process),
      version: process.version,
      runAt: [...ends].join("/"),
      batch: batchLabel(process.id, startedAt),
    });
    this.#computedFrom = startedAt;
    for (const { at } of tasks) {
      this.#inputs.checkHealthy(at);
      this.#inputs.checkComputed(at);
      for (const warning of this.#inputs.warningsAt(at)) this.warnings.add(warning);
      if (at <= startedAt + DAY) continue;
      this.warnings.add(
        `"${this.#definitions.label(process)}" was run at an instant that is still to come. If that was a slip, take it back with: almanac run undo`,
      );
    }
    const bindings = tasks.map((task) => this.#inputs.surroundings.bindings(this.#viewpoint(task)));
    const staged = await stageRuns(this.#db, this.#compiled, this.#layout, bindings);
    for (const source of this.#compiled.query.reads.sources) {
      for (const warning of source.spec.folder ? FolderReader.of(this.#db, source).warnings : [])
        this.warnings.add(warning);
    }
    const finishedAt = startedAt + (now() - startedAt) / BigInt(tasks.length);
    const runs: Appended[] = [];
    for (const [index, task] of tasks.entries()) {
      const [viewpoint, rows] = [this.#viewpoint(task), staged.rows[index] ?? 0];
      const { here, before } = this.timeline.around(placeOf(task));
      // A window with no events takes no value away.
      const previous = process.spec.incremental && !closesAbsent(process) ? here : (runs.at(-1) ?? here ?? before);
      if (rows === 0 && previous && previous.rows > 0 && !task.mayBeEmpty && !process.spec.allowEmpty) {
        throw new AlmanacError(
          "EMPTY_RUN",
          `The SQL gave no rows, where the run at ${formatBriefly(previous.at)} gave ${plural(previous.rows, "row")}. Check that the source holds its data. If no rows is right, backfill that instant, or define the process with allowEmpty.`,
        );
      }
      const statedFrom = await this.#checkStamps(viewpoint, rowsOfRun(staged.table, index), runs);
      runs.push({
        ...this.#attempt(task),
        startedAt,
        finishedAt,
        inputs: this.#inputs.revisionAt(viewpoint),
        rows,
        statedFrom,
      });
    }
    return { table: staged.table, runs };
  }

  async #write(write: () => Promise<(Run & ChangeCounts)[]>): Promise<RunResult[]> {
    if (this.#unclean) await clearUnpublished(this.#db, this.process, this.timeline.head);
    this.#unclean = true;
    const runs = await write();
    this.#unclean = false;
    for (const run of runs) this.timeline.add(run);
    await refreshRetyped(this.#db, this.#definitions, this.#layout);
    return runs.map((run) => this.#result(run, "succeeded", run));
  }

  async #failure(attempt: Attempt, error: AlmanacError, { dryRun }: RunPolicy): Promise<AlmanacError> {
    const { code, message, details, cause } = error;
    // The failure itself matters more than its record, which a lost connection or a full disk may prevent.
    const runId = dryRun ? undefined : await logFailure(this.#db, attempt, error).catch(() => undefined);
    const [process, segment] = [this.#definitions.label(this.process), segmentOutput(attempt.segment)];
    const where = `${formatBriefly(attempt.at)}${segment ? ` for ${spellSegment(segment)}` : ""}`;
    const outcome = code === "OUTCOME_UNKNOWN" ? "was cut off" : "failed, and wrote nothing";
    const text = `The run of "${process}" at ${where} ${outcome}. ${message}`;
    return new AlmanacError(code, text, { ...details, process, at: formatInstant(attempt.at), segment, runId }, cause);
  }

  /** Gives the earliest time that the rows speak for. Their stamps are checked once for each way of computing them. */
  async #checkStamps(viewpoint: Viewpoint, rows: Sql, batch: readonly Appended[]): Promise<Instant> {
    const { process, query } = this.#compiled;
    const { at } = viewpoint;
    if (process.spec.validTime === undefined) return at;
    const { first } = await selectRow<{ first: string | null }>(
      this.#db,
      sql`select min(stated_at) as "first" from ${rows} as r`,
    );
    const alike = this.#definitions
      .versions(process)
      .filter((version) => computationOf(version) === computationOf(process));
    const checked =
      batch.some((run) => run.statedFrom < run.at) ||
      this.timeline.published.some(
        (run) => run.statedFrom < run.at && alike.some(({ version }) => version === run.version) && !run.undoes,
      );
    if (!checked && (query.reads.processes.size > 0 || query.reads.tables.some(({ time }) => time))) {
      const { surroundings } = this.#inputs;
      if (process.spec.incremental)
        await checkClippedRows(this.#db, this.#compiled, this.#layout, viewpoint, surroundings);
      await checkStamps(this.#db, this.#compiled, this.#layout, { rows, at }, (dataUpTo) =>
        surroundings.bindings({ ...viewpoint, dataUpTo }),
      );
    }
    return first === null ? at : earliest(at, parseInstant(first));
  }

  #result(
    run: Place & Pick<Run, "id" | "version" | "rows">,
    status: RunResult["status"],
    counts: ChangeCounts,
  ): RunResult {
    return resultOf(this.#definitions.label(this.process), run, status, counts);
  }
}
