import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { AlmanacError, throwIfCancelled } from "../../kernel/errors.ts";
import { bytesOf } from "../../kernel/settings.ts";
import { plural, spellList } from "../../kernel/text.ts";
import { formatInstant } from "../../kernel/time.ts";
import type { ServingCache } from "../serving/cache.ts";
import { STORE_REVISION } from "../serving/revisions.ts";
import { readWithinTimeout } from "../store-access.ts";
import { type Choices, firstCase, laterCases } from "./cases.ts";
import { rounded } from "./latency.ts";
import { type Case, measure } from "./measure.ts";
import { type BenchmarkContext, Probes } from "./probes.ts";
import type { Benchmark, Measurement, Phase } from "./result.ts";
import { MOST_VALUES, openSubject, type Subject } from "./subject.ts";
import { PHASE_TEXTS } from "./wording.ts";

export interface Request extends Choices {
  readonly name?: string | undefined;
  readonly features?: string[] | undefined;
  readonly domain?: string | undefined;
  readonly phases: readonly Phase[];
  readonly samples: number;
  readonly budgetMs: number;
}

/** Enough that calls for one key seldom repeat it. */
const FEWEST_KEYS = 1000;
/** The cases share this much of the budget. The rest lets their last calls end. */
const PLANNED_SHARE = 0.95;
/** The cache loads at a second call, and can serve the third. */
const CALLS_TO_LOAD = 3;
const [SETTLING_STEP_MS, MOST_SETTLING_MS] = [30, 2500];

/** The stores that this program is timing. Two benchmarks would measure each other. */
const underWay = new Set<string>();

/** The cache serves nothing until an engine can tell that the store is unchanged, which takes DuckDB a moment. */
async function settled({ store }: BenchmarkContext, signal: AbortSignal): Promise<void> {
  for (let waited = 0; waited < MOST_SETTLING_MS; waited += SETTLING_STEP_MS) {
    if ((await store.engine.marker(STORE_REVISION)) !== undefined) return;
    await sleep(SETTLING_STEP_MS, undefined, { signal });
  }
}

async function loadedCache(probes: Probes): Promise<ServingCache | undefined> {
  const cache = probes.newCache();
  for (let call = 0; call < CALLS_TO_LOAD; call++) {
    if ((await probes.lookUp(cache)()).answeredBy === "memory") return cache;
  }
  return undefined;
}

function whyNotMemory({ hasOffsets }: Subject, cacheSize: string): string {
  if (bytesOf(cacheSize) === 0) return "the cacheSize setting turns the cache off";
  if (hasOffsets) return "the cache holds no lags or leads";
  return `the values do not fit in a cacheSize of ${cacheSize}, the store keeps changing, or only the engine can compare these keys`;
}

function smallerBatches({ keys, entities }: Subject, { phases, batchSizes }: Request): string[] {
  if (!phases.includes("batches") || Math.max(...batchSizes) <= keys.length) return [];
  const why = keys.length < entities ? `a call asks for at most ${plural(MOST_VALUES, "value")}` : "there are no more";
  return [`Batches stop at ${plural(keys.length, "key")}: ${why}.`];
}

function tooFewSamples(measurements: readonly Measurement[], { samples }: Request): string[] {
  const rough = measurements.filter((one) => one.phase !== "cold" && !one.medianInterval && one.samples < samples);
  if (rough.length === 0) return [];
  return [`The budget left ${plural(rough.length, "case")} too few samples to trust the median. Raise "budget".`];
}

async function timeCases(
  subject: Subject,
  request: Request,
  context: BenchmarkContext,
): Promise<Pick<Benchmark, "measurements" | "warnings">> {
  const { phases, samples, budgetMs } = request;
  const budget = new AbortController();
  const timer = setTimeout(() => budget.abort(), budgetMs).unref();
  const signal = AbortSignal.any([context.signal, budget.signal]);
  const end = performance.now() + budgetMs * PLANNED_SHARE;
  const probes = new Probes({ ...context, signal }, subject, request.domain);
  const measurements: Measurement[] = [];
  const warnings = [...subject.warnings, ...smallerBatches(subject, request)];
  const chosen = (cases: Case[]): Case[] => cases.filter(({ phase }) => phases.includes(phase));
  const first = chosen([firstCase(probes)]);
  let cases = [...first, ...chosen(laterCases(probes, subject, request, undefined))];

  // Time that one case leaves goes to those after it.
  const timeNext = async (one: Case): Promise<void> => {
    const [done, total] = [measurements.length, cases.length];
    context.progress({ done, total, message: `${PHASE_TEXTS[one.phase].title}: ${one.name}` });
    measurements.push(await measure(one, { ms: (end - performance.now()) / (total - done), samples, signal }));
  };
  try {
    for (const one of first) await timeNext(one);
    if (phases.some((phase) => phase !== "planning")) {
      await settled(context, signal);
      const loaded = await loadedCache(probes);
      if (!loaded) warnings.push(`SQL answers every look-up: ${whyNotMemory(subject, context.settings.cacheSize)}.`);
      cases = [...first, ...chosen(laterCases(probes, subject, request, loaded))];
    }
    for (const one of cases.slice(first.length)) await timeNext(one);
  } catch (error) {
    throwIfCancelled(context.signal);
    if (!signal.aborted) throw error;
    const left = new Set(cases.slice(measurements.length).map(({ phase }) => phase));
    warnings.push(
      `The budget ran out before the end of ${spellList([...left])}. Raise "budget", or choose fewer "phases".`,
    );
  } finally {
    clearTimeout(timer);
  }
  if (!probes.reconnects)
    warnings.push("This server opens no new connection for a caller, so the first look-up used an open one.");
  return { measurements, warnings: [...tooFewSamples(measurements, request), ...warnings] };
}

export async function runBenchmark(request: Request, context: BenchmarkContext): Promise<Benchmark> {
  const { kind: engine, location } = context.store.engine;
  if (underWay.has(location)) {
    throw new AlmanacError(
      "OVERLOADED",
      "A benchmark of this store is under way, and two would disturb each other. Try again when it ends.",
    );
  }
  underWay.add(location);
  try {
    const start = performance.now();
    context.progress({ done: 0, total: 1, message: "Sampling keys" });
    const mostKeys = Math.max(FEWEST_KEYS, ...request.batchSizes);
    const subject = await readWithinTimeout(context, request.domain, (db, definitions) =>
      openSubject(db, definitions, request, mostKeys),
    );
    const { dataset, features, processes, entities, keys } = subject;
    const timings = await timeCases(subject, request, context);
    return {
      dataset,
      features,
      processes,
      entities,
      sampledKeys: keys.length,
      engine,
      machine: `${plural(availableParallelism(), "core")}, ${process.platform} ${process.arch}, Node ${process.versions.node}`,
      startedAt: formatInstant(context.startedAt),
      seconds: rounded((performance.now() - start) / 1000),
      ...timings,
    };
  } finally {
    underWay.delete(location);
  }
}
