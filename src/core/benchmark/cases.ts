import { plural } from "../../kernel/text.ts";
import { formatBriefly, formatInstant, type Instant } from "../../kernel/time.ts";
import type { ServingCache } from "../serving/cache.ts";
import type { Case } from "./measure.ts";
import type { Probes } from "./probes.ts";
import type { Subject } from "./subject.ts";

export interface Choices {
  readonly batchSizes: readonly number[];
  readonly callers: readonly number[];
  readonly asOf: readonly Instant[] | undefined;
}

const ascending = (values: readonly number[]): number[] => [...new Set(values)].toSorted((a, b) => a - b);

/** The first run, the middle one and the last. */
function spreadOver(times: readonly Instant[]): Instant[] {
  return [0, 0.5, 1].flatMap((share) => times[Math.floor(share * (times.length - 1))] ?? []);
}

export const firstCase = ({ firstLookUp }: Probes): Case => ({
  phase: "cold",
  name: "First look-up",
  probe: firstLookUp,
});

/**
 * All that follows the first look-up.
 *
 * @param loaded - A cache that answers these features, if one can.
 */
export function laterCases(
  probes: Probes,
  subject: Subject,
  choices: Choices,
  loaded: ServingCache | undefined,
): Case[] {
  const { view, keys: sampled, runTimes, lastRun } = subject;
  const caches = [...(loaded ? [loaded] : []), probes.noCache];
  const usual = loaded ?? probes.noCache;
  const sizes = ascending(choices.batchSizes.map((size) => Math.min(size, sampled.length)));
  const inPhase = (phase: Case["phase"], cases: Omit<Case, "phase">[]): Case[] =>
    cases.map((one) => ({ ...one, phase }));
  return [
    ...inPhase("cold", loaded ? [{ name: "Second look-up, which loads the cache", probe: probes.secondLookUp }] : []),
    ...inPhase(
      "warm",
      caches.map((cache) => ({
        name: cache === loaded ? "With the cache" : "Without the cache",
        probe: probes.lookUp(cache),
      })),
    ),
    ...inPhase("planning", [
      { name: "Open the store and read its catalog", probe: probes.opening },
      { name: "Find the features and their runs", probe: probes.resolving },
      { name: "Plan the look-up's query", probe: probes.planning },
      ...(view ? [{ name: "Plan a read of the dataset's view", probe: probes.planningOf(view) }] : []),
    ]),
    ...inPhase(
      "batches",
      caches.flatMap((cache) =>
        sizes.map((keys) => ({ name: plural(keys, "key"), keys, probe: probes.lookUp(cache, { keys }) })),
      ),
    ),
    ...inPhase(
      "concurrency",
      caches.flatMap((cache) =>
        ascending(choices.callers).map((callers) => ({
          name: plural(callers, "caller"),
          callers,
          probe: probes.lookUp(cache),
        })),
      ),
    ),
    ...inPhase("timeTravel", [
      ...[...new Set(choices.asOf ?? spreadOver(runTimes))].map((at) => ({
        name: `As of ${formatBriefly(at)}`,
        probe: probes.lookUp(usual, { asOf: formatInstant(at) }),
      })),
      { name: `As known at run ${lastRun}`, probe: probes.lookUp(usual, { knownAt: String(lastRun) }) },
    ]),
  ];
}
