import { setImmediate } from "node:timers/promises";
import { throwIfCancelled } from "../../kernel/errors.ts";
import { latencyOf, rounded } from "./latency.ts";
import type { Probe, Timed } from "./probes.ts";
import type { Measurement, Phase } from "./result.ts";

/** One line of a benchmark. */
export interface Case {
  readonly phase: Phase;
  readonly name: string;
  readonly probe: Probe;
  readonly keys?: number;
  readonly callers?: number;
}

export interface Allowance {
  /** No call starts after this long, once one has been timed. */
  readonly ms: number;
  readonly samples: number;
  readonly signal: AbortSignal;
}

const WARM_UP_SHARE = 0.1;
/** A cold call costs the database a logon, or a read of whole tables. */
const MOST_COLD_SAMPLES = 7;
/** Calls that memory answers never wait, and would keep a server's other callers and any cancellation out. */
const PAUSE_EVERY_MS = 10;

/** Each caller makes its next call when its last has ended. No call outlives this, even after a failure. */
async function repeat(
  { probe, callers = 1 }: Case,
  { ms, samples, signal }: Allowance,
  into: Timed[],
): Promise<number> {
  const start = performance.now();
  let [started, paused] = [0, start];
  // Callers share a pause, or the first to wake would run alone until the next.
  let pause: Promise<void> | undefined;
  const resume = (): void => {
    [pause, paused] = [undefined, performance.now()];
  };
  const failures: unknown[] = [];
  const caller = async (): Promise<void> => {
    do {
      throwIfCancelled(signal);
      started += 1;
      into.push(await probe());
      if (performance.now() - paused >= PAUSE_EVERY_MS) await (pause ??= setImmediate().then(resume));
    } while (failures.length === 0 && started < samples && performance.now() - start < ms);
  };
  await Promise.all(Array.from({ length: callers }, () => caller().catch((error: unknown) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return performance.now() - start;
}

/** Warms up, unless the case is about being cold, and then times it. */
export async function measure(one: Case, { ms, samples, signal }: Allowance): Promise<Measurement> {
  const { phase, name, keys = 1, callers = 1 } = one;
  const isCold = phase === "cold";
  const warmUp = { ms: ms * WARM_UP_SHARE, samples: samples * WARM_UP_SHARE, signal };
  const spent = isCold ? 0 : await repeat(one, warmUp, []);
  const calls: Timed[] = [];
  const most = isCold ? Math.min(samples, MOST_COLD_SAMPLES) : samples;
  const elapsed = await repeat(one, { ms: ms - spent, samples: most, signal }, calls);

  const times = calls.map((call) => call.ms);
  const paths = [...new Set(calls.flatMap(({ answeredBy }) => answeredBy ?? []))];
  const hasRate = phase === "batches" || phase === "concurrency";
  return {
    phase,
    name,
    answeredBy: paths.length > 1 ? "both" : paths[0],
    keys,
    callers,
    ...latencyOf(times),
    keysPerSecond: hasRate ? rounded((1000 * keys * calls.length) / elapsed) : undefined,
  };
}
