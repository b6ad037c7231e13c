import { z } from "zod";
import { memoized } from "../../kernel/collections.ts";
import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import { plural } from "../../kernel/text.ts";
import { formatBriefly, parseInstant } from "../../kernel/time.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { slotsOf } from "../history/values-table.ts";
import { domainInput, objectName } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { checkUpstreamIdle, claim } from "./claims.ts";
import { saveProcess } from "./define.ts";
import { gapWarnings } from "./increments.ts";
import { inWaves, type Lane, recompile } from "./lanes.ts";
import { PROCESS } from "./process.ts";
import { checkReaders } from "./readers.ts";
import { type RunResult, type RunsOutput, spellSegment, summarize } from "./run-result.ts";
import { BATCH_LIMIT, Runner, type RunPolicy } from "./runner.ts";

/** A job keeps the store at least this long before it lets waiters in, so that it always gets somewhere. */
const TURN_MS = 250;

export const onFailureField = z
  .enum(["stop", "continue", "skipDescendants"])
  .describe("After a failed run: stop, go on with everything, or go on with all that does not read that process");

export const executionFields = {
  names: z.array(objectName).min(1).max(10_000).optional().describe("The processes; all of the domain when left out"),
  onFailure: onFailureField.default("stop"),
  parallel: z.number().int().min(1).max(64).default(4).describe("Processes to run at once, where the engine allows it"),
  refuseRunning: z
    .boolean()
    .default(false)
    .describe("Refuse a process while another job is computing one that it reads"),
  ...domainInput,
};

export type ExecutionOptions = z.output<z.ZodObject<typeof executionFields>> & {
  readonly force?: boolean;
  readonly dryRun?: boolean;
  /** Follows each lane whose runs all succeeded, before anything that reads it starts. Gives warnings. */
  readonly afterLane?: (lane: Lane) => Promise<string[]>;
};

/**
 * Runs lanes wave by wave. Between runs it gives way to others who wait for the store, then reads it afresh.
 *
 * @throws {AlmanacError} If any run failed: the first failure, with all of them and the other runs in its details.
 */
export async function execute(
  lanes: readonly Lane[],
  options: ExecutionOptions,
  context: StoreContext,
): Promise<RunsOutput> {
  return new Execution(lanes, options, context).run();
}

class Execution {
  readonly #lanes: readonly Lane[];
  readonly #options: ExecutionOptions;
  readonly #context: StoreContext;
  readonly #policy: RunPolicy;
  readonly #runs = new Map<Lane, RunResult[]>();
  readonly #failures: { lane: Lane; error: AlmanacError }[] = [];
  readonly #warnings = new Set<string>();
  readonly #blocked: string[] = [];
  /** By lane, how many of its tasks have had their turn. */
  readonly #cursorOf = memoized((_lane: Lane) => ({ next: 0 }));
  readonly #total: number;
  #done = 0;

  constructor(lanes: readonly Lane[], options: ExecutionOptions, context: StoreContext) {
    this.#lanes = lanes;
    this.#options = options;
    this.#context = context;
    this.#policy = { redoBefore: options.force ? context.startedAt : undefined, dryRun: options.dryRun ?? false };
    this.#total = lanes.reduce((total, { tasks }) => total + tasks.length, 0);
  }

  get #stopped(): boolean {
    return this.#failures.some(({ error }) => this.#options.onFailure === "stop" || error.kind === "cancelled");
  }

  async run(): Promise<RunsOutput> {
    const [context, waves] = [this.#context, inWaves(this.#lanes)];
    for (const lane of this.#lanes) if (lane.error) this.#failures.push({ lane, error: lane.error });
    const plan = waves
      .map((wave) => wave.map(({ name, tasks }) => `${name} (${tasks.length})`).join(", "))
      .join("; then ");
    context.log(`Plan: ${plan || "nothing to compute"}`);
    const unfinished = new Set(this.#lanes);
    await claim(context, unfinished);
    const width = context.store.engine.concurrent ? this.#options.parallel : 1;
    for (const wave of waves) {
      const worker = async (): Promise<void> => {
        for (let lane = wave.shift(); lane && !this.#stopped; lane = wave.shift()) {
          await this.#runLane(lane, wave);
          unfinished.delete(lane);
          await claim(context, unfinished);
        }
      };
      await Promise.all(Array.from({ length: width }, worker));
    }
    if (unfinished.size > 0) await claim(context, []);
    const runs = this.#lanes.flatMap((lane) => this.#runs.get(lane) ?? []);
    if (this.#failures.length > 0) throw this.#failure(runs);
    return summarize(runs, [...this.#warnings]);
  }

  #isBlocked({ upstream }: Lane): boolean {
    return (
      this.#options.onFailure === "skipDescendants" &&
      this.#failures.some((failed) => upstream.includes(failed.lane.process.id))
    );
  }

  /** @param following - The lanes of its wave that have not been started. */
  async #runLane(lane: Lane, following: readonly Lane[]): Promise<void> {
    const { store } = this.#context;
    const { domain, dryRun, afterLane } = this.#options;
    if (this.#isBlocked(lane)) {
      this.#blocked.push(lane.name);
      return;
    }
    const cursor = this.#cursorOf(lane);
    try {
      while (cursor.next < lane.tasks.length && !this.#stopped) {
        const turn = async (db: Session, definitions: Definitions): Promise<boolean> => {
          const failures = this.#failures.length;
          const isCurrent = await this.#turn(db, definitions, lane, cursor);
          const isDone = cursor.next === lane.tasks.length && this.#failures.length === failures;
          if (isDone && !store.engine.concurrent && !afterLane) await this.#shareTurn(db, definitions, following);
          return isCurrent;
        };
        const current = await (dryRun
          ? store.read({ domain }, turn)
          : store.write({ domain, lane: lane.process.id }, turn));
        if (!current) await store.write({ domain }, (db, definitions) => saveNewVersion(db, definitions, lane));
      }
      const whole = cursor.next === lane.tasks.length && !this.#failures.some((failed) => failed.lane === lane);
      if (whole && afterLane) for (const warning of await afterLane(lane)) this.#warnings.add(warning);
    } catch (error) {
      this.#failures.push({ lane, error: toAlmanacError(error) });
    }
  }

  /**
   * Where a session has the whole store, the next lanes go on in it while nobody waits and nothing fails. A session for
   * each would open the store and read all definitions as many times as there are processes.
   */
  async #shareTurn(db: Session, definitions: Definitions, lanes: readonly Lane[]): Promise<void> {
    const failures = this.#failures.length;
    for (const lane of lanes) {
      const cursor = this.#cursorOf(lane);
      if (cursor.next === lane.tasks.length || this.#isBlocked(lane)) continue;
      if (this.#failures.length > failures || (await db.contended())) return;
      try {
        await this.#turn(db, definitions, lane, cursor);
      } catch (error) {
        cursor.next = lane.tasks.length;
        this.#failures.push({ lane, error: toAlmanacError(error) });
      }
      if (cursor.next < lane.tasks.length) return;
    }
  }

  /** False when a source or a view has changed what the SQL gives, which must first be stored as a new version. */
  async #turn(db: Session, stored: Definitions, lane: Lane, cursor: { next: number }): Promise<boolean> {
    const { dryRun } = this.#policy;
    if (this.#options.refuseRunning) await checkUpstreamIdle(this.#context, stored, lane);
    const compiled = await recompile(db, stored, stored.find(PROCESS, lane.name));
    const { process } = compiled;
    const definitions = stored.with(process);
    if (isDraft(process) && !dryRun) return false;
    if (slotsOf(definitions.versions(process)).length > slotsOf(stored.versions(process)).length) {
      throw new AlmanacError(
        "INVALID_DEFINITION",
        `The SQL of "${lane.name}" now gives other columns. Define it again, then preview.`,
      );
    }
    const runner = await Runner.open(db, definitions, compiled);
    const turnEnds = performance.now() + TURN_MS;
    do {
      try {
        const runs = await runner.run(lane.tasks.slice(cursor.next, cursor.next + BATCH_LIMIT), this.#policy);
        cursor.next += runs.length;
        this.#report(lane, runs);
      } catch (thrown) {
        const error = toAlmanacError(thrown);
        // Nothing more can be done in a session that was stopped or has lost its store.
        if (error.kind === "cancelled" || error.kind === "unavailable") throw error;
        cursor.next += 1;
        this.#failures.push({ lane, error });
      }
    } while (
      cursor.next < lane.tasks.length &&
      !this.#stopped &&
      !(performance.now() > turnEnds && (await db.contended()))
    );
    for (const warning of runner.warnings) this.#warnings.add(warning);
    if (cursor.next === lane.tasks.length) {
      const ran = runner.timeline.live.map(({ at }) => at);
      for (const warning of gapWarnings(lane.name, process, ran)) this.#warnings.add(warning);
    }
    return true;
  }

  #report(lane: Lane, runs: readonly RunResult[]): void {
    const { log, progress } = this.#context;
    const own = this.#runs.get(lane) ?? [];
    this.#runs.set(lane, own);
    for (const run of runs) {
      own.push(run);
      const message = `${run.process} at ${formatBriefly(parseInstant(run.at))}${run.segment ? ` for ${spellSegment(run.segment)}` : ""}`;
      log(`${message}: ${run.status}, ${plural(run.rows, "row")}`);
      progress({ done: ++this.#done, total: this.#total, message });
    }
  }

  #failure(runs: readonly RunResult[]): AlmanacError {
    const errors = this.#failures.map(({ error }) => error);
    const [first = new AlmanacError("INTERNAL", "No run failed.")] = errors.toSorted(
      (a, b) => Number(b.kind === "cancelled") - Number(a.kind === "cancelled"),
    );
    if (first.kind === "cancelled") return first;
    const computed = runs.filter(({ status }) => status === "succeeded").length;
    const others = [
      ...(errors.length > 1
        ? [`${plural(errors.length - 1, "more run")} failed (see: almanac run list --status failed)`]
        : []),
      ...(this.#blocked.length > 0 ? [`${this.#blocked.slice(0, 12).join(", ")} did not run`] : []),
      ...(computed > 0 ? [`${plural(computed, "run")} succeeded and ${computed === 1 ? "was" : "were"} kept`] : []),
    ];
    const message = others.length === 0 ? first.message : `${first.message}\nBesides, ${others.join("; ")}.`;
    const failures = errors
      .slice(0, 100)
      .map(({ code, message: text, details }) => ({ code, message: text, process: details.process, at: details.at }));
    return new AlmanacError(
      first.code,
      message,
      { ...first.details, failures, blocked: this.#blocked, computed },
      first.cause,
    );
  }
}

async function saveNewVersion(db: Session, stored: Definitions, { name }: Lane): Promise<void> {
  const { process } = await recompile(db, stored, stored.find(PROCESS, name));
  const after = stored.with(process);
  await checkReaders(db, after, [process]);
  await db.transaction(() => saveProcess(db, after, process));
}
