import { type Access, permits } from "./access.ts";
import { AlmanacError, throwIfCancelled, toAlmanacError } from "./errors.ts";
import { type Revision, runPollable } from "./hand-over.ts";
import { shortHash } from "./hash.ts";
import { JobLimits } from "./job-limits.ts";
import { type JobHandle, runAsJob, saveEndedJobs } from "./jobs.ts";
import { createLogger } from "./log.ts";
import type { CallContext, Caller, Invoke, InvokeOptions, Operation, Write } from "./operation.ts";
import { PathScope } from "./paths.ts";
import { sweeper } from "./scratch.ts";
import type { Settings } from "./settings-table.ts";
import { didYouMean } from "./text.ts";
import { now } from "./time.ts";
import { validator } from "./validate.ts";
import type { WorkingState } from "./working-state.ts";

/** What one call may do, and what stops it. */
class Call {
  readonly operation: string;
  readonly effect: Access;
  readonly caller: Caller;
  #signal: AbortSignal | undefined;

  constructor(operation: string, effect: Access, caller: Caller, signal: AbortSignal | undefined) {
    this.operation = operation;
    this.effect = effect;
    this.caller = caller;
    this.#signal = signal;
  }

  /** Made on first use: that takes longer than a look-up in memory, which needs none. */
  get signal(): AbortSignal {
    return (this.#signal ??= new AbortController().signal);
  }
}

/** All contexts share one getter. With one each, making a context would take a tenth of a look-up in memory. */
const SIGNAL_OF_CALL = {
  enumerable: true,
  get(this: { readonly call: Call }): AbortSignal {
    return this.call.signal;
  },
};

export interface Runtime<Services> {
  readonly operations: readonly Operation<string, Operation["input"], Operation["output"], CallContext & Services>[];
  readonly settings: Settings;
  readonly state: WorkingState;
  /** Without it, no read counts as a retry. */
  readonly revision?: Revision;
  /** The services for one call. They must refuse whatever goes beyond `effect`, and stop on `signal`. */
  readonly services: (call: Call) => Services;
  /** Runs each operation in place of its own `run`, once its input is valid and its access granted. */
  readonly around?: (
    operation: Runtime<Services>["operations"][number],
    input: Record<string, unknown>,
    context: CallContext & Services,
    options: InvokeOptions,
  ) => Promise<unknown>;
}

export interface Invoker {
  readonly invoke: Invoke;
  /** Refuses new calls, and waits for those under way. */
  readonly drain: () => Promise<void>;
}

/** @param retried - Whether the call may come again, and must then be told from one with other data. */
function withoutBulk(input: Write["input"], bulk: string | undefined, retried: boolean): Write["input"] {
  if (bulk === undefined || input[bulk] === undefined) return input;
  return { ...input, [bulk]: retried ? `not kept (${shortHash(JSON.stringify(input[bulk]))})` : "not kept" };
}

/** The one way in for every surface: validates, checks access, keeps the job, and codes every failure. */
export function createInvoke<Services>({
  operations,
  settings,
  state,
  revision = () => Promise.resolve(undefined),
  services,
  around = (operation, input, context) => operation.run(input, context),
}: Runtime<Services>): Invoker {
  const byName = new Map(
    operations.map((operation) => [
      operation.name,
      { operation, validate: validator(operation.input, `Invalid input for ${operation.name}`) },
    ]),
  );
  const debugging = settings.logLevel === "debug";
  const logger = createLogger(settings);
  const limits = new JobLimits(settings);
  const sweep = sweeper(state.folder);
  const reserved = [state.folder, settings.auditLog].filter((path) => path !== undefined);

  function dispatch(name: string, raw: unknown, options: InvokeOptions, outerJob?: JobHandle): Promise<unknown> {
    const known = byName.get(name);
    if (!known) {
      throw new AlmanacError("UNKNOWN_OPERATION", `There is no operation "${name}".${didYouMean(name, byName.keys())}`);
    }
    const { operation, validate } = known;
    const input = validate(raw ?? {});
    const handsBack = options.scratch !== undefined && input.out !== undefined;
    const effect = handsBack ? "read" : (operation.effectOf?.(input) ?? operation.effect);
    if (effect === "read" || !options.aroundWrite) return start(operation, input, effect, options, outerJob);
    return options.aroundWrite({ operation: name, effect, input }, async () =>
      start(operation, input, effect, options, outerJob),
    );
  }

  function start(
    operation: (typeof operations)[number],
    input: Record<string, unknown>,
    effect: Access,
    options: InvokeOptions,
    outerJob?: JobHandle,
  ): Promise<unknown> {
    const { name } = operation;
    const access = options.access && permits(settings.access, options.access) ? options.access : settings.access;
    if (!permits(access, effect)) {
      throw new AlmanacError(
        "ACCESS_DENIED",
        `${name} needs the access level "${effect}", and the level here is "${access}". Nothing was changed. To allow it, start Almanac with --access ${effect}.`,
        { needed: effect, granted: access },
      );
    }
    if (options.divert && effect !== "read" && operation.writesElsewhere?.(input)) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `This call of ${name} writes outside the store, so it has no SQL to print. Nothing was changed. To review what another store would be sent, make the call on that store.`,
      );
    }
    throwIfCancelled(options.signal);
    if (effect !== "read" && !options.divert) {
      sweep();
      saveEndedJobs(state).catch(() => undefined);
    }
    const { cwd = process.cwd(), startedAt = now(), user, scratch } = options;
    const folders = scratch === undefined ? settings.folders : settings.folders?.concat(scratch);

    /** @param watcher - A record that only follows the call: jobs inside the call still get their own. */
    const perform = (call: Call, job: JobHandle | undefined, watcher?: JobHandle): Promise<unknown> => {
      const onProgress: InvokeOptions["onProgress"] = watcher
        ? (progress) => {
            watcher.progress(progress);
            options.onProgress?.(progress);
          }
        : options.onProgress;
      const inherited = (): InvokeOptions => ({
        signal: call.signal,
        cwd,
        startedAt,
        user,
        byAssistant: options.byAssistant,
        onProgress,
        aroundWrite: options.aroundWrite,
        divert: options.divert,
        within: name,
      });
      // A read must stay a read through whatever it calls.
      const innerAccess = effect === "read" ? effect : access;
      const fields: Omit<CallContext, "signal"> & { call: Call } = {
        call,
        settings,
        access,
        state,
        startedAt,
        user,
        operations,
        jobId: job?.id,
        paths: new PathScope(cwd, folders, reserved, options.divert, scratch),
        onText: options.onText,
        invoke: (inner, innerInput, overrides) =>
          coded(inner, innerInput, { ...inherited(), ...overrides, access: innerAccess }, job),
        progress: (progress) => {
          job?.progress(progress);
          onProgress?.(progress);
        },
        log: (message) => {
          job?.log(message);
          logger("info", message);
        },
      };
      const context = Object.defineProperty(fields, "signal", SIGNAL_OF_CALL) as typeof fields & CallContext;
      return around(operation, input, Object.assign(context, services(call)), options);
    };

    const call = new Call(name, effect, options, options.signal);
    const isJob = operation.job === true && effect !== "read" && !outerJob;
    const { handOver } = options;
    if (!isJob && !handOver) return perform(call, outerJob);

    const { domain } = settings;
    const kept = withoutBulk(input, operation.bulk, handOver !== undefined);
    const request = { operation: name, input: kept, cwd, domain, user, effect, startedAt, signal: call.signal, limits };
    const asJob = (job: JobHandle): Promise<unknown> => {
      if (!isJob) return perform(new Call(name, effect, options, job.signal), undefined, job);
      options.onJob?.(job.id);
      return perform(new Call(name, effect, options, job.signal), job);
    };
    return handOver
      ? runPollable(state, { request, handOver, isJob, revision }, asJob)
      : runAsJob(state, request, asJob);
  }

  async function coded(name: string, input: unknown, options: InvokeOptions, job?: JobHandle): Promise<unknown> {
    if (debugging) logger("debug", `${name} starts`);
    try {
      return await dispatch(name, input, options, job);
    } catch (error) {
      const failure = toAlmanacError(error);
      logger("debug", `${name} fails: ${failure.cause instanceof Error ? failure.cause.stack : failure.code}`);
      throw failure;
    }
  }

  return tracked((name, input, options = {}) => coded(name, input, options));
}

/** Keeps count of the calls under way. */
export function tracked(invoke: Invoke): Invoker {
  let underWay = 0;
  let drained: Promise<void> | undefined;
  let onIdle: (() => void) | undefined;
  return {
    async invoke(name, input, options = {}) {
      if (drained) throw new AlmanacError("STORE_CLOSED", "The store is closed. Open it again with openStore().");
      underWay += 1;
      try {
        return await invoke(name, input, options);
      } finally {
        if (--underWay === 0) onIdle?.();
      }
    },
    drain: () => (drained ??= underWay === 0 ? Promise.resolve() : new Promise((resolve) => (onIdle = resolve))),
  };
}
