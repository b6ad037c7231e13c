import type { Benchmark, Measurement, Phase } from "./result.ts";

// The web app shows these words too, so this file imports only types.

export const PHASE_TEXTS: Readonly<Record<Phase, { readonly title: string; readonly text: string }>> = {
  cold: {
    title: "Cold look-ups",
    text: "One key, with an empty cache. Each first look-up connects anew. Starting Node is not counted, and the caches of the operating system and of a database server are not emptied.",
  },
  warm: { title: "Warm look-ups", text: "One key at a time, after a warm-up." },
  planning: {
    title: "Planning",
    text: "What a look-up in SQL pays before it reads a value. Plans are timed with EXPLAIN, which also has to write them out.",
  },
  batches: { title: "Batch sizes", text: "One caller, with more keys in each call." },
  concurrency: {
    title: "Concurrency",
    text: "Callers in one program, each of which asks for one key and waits for the answer before it asks again.",
  },
  timeTravel: { title: "Time travel", text: "One key, at a past instant or with what the store knew at a run." },
};

export const PATH_NAMES = { memory: "memory", sql: "SQL", both: "memory and SQL" } as const;

export const spellNumber = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export function spellMs(ms: number): string {
  if (ms < 0.9995) return `${spellNumber(ms * 1000)} µs`;
  return ms < 999.5 ? `${spellNumber(ms)} ms` : `${spellNumber(ms / 1000)} s`;
}

const unless = <T>(value: T | undefined, spell: (value: T) => string): string | undefined =>
  value === undefined ? undefined : spell(value);

const COLUMNS: Readonly<Record<string, (measurement: Measurement) => string | undefined>> = {
  case: ({ name }) => name,
  from: ({ answeredBy }) => unless(answeredBy, (path) => PATH_NAMES[path]),
  median: ({ medianMs }) => spellMs(medianMs),
  p95: ({ p95Ms }) => unless(p95Ms, spellMs),
  p99: ({ p99Ms }) => unless(p99Ms, spellMs),
  slowest: ({ maxMs }) => spellMs(maxMs),
  "keys/s": ({ keysPerSecond }) => unless(keysPerSecond, spellNumber),
  samples: ({ samples }) => samples.toLocaleString("en-US"),
};

export interface PhaseTable {
  readonly phase: Phase;
  readonly title: string;
  readonly text: string;
  readonly measurements: readonly Measurement[];
  readonly columns: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

/** One for each phase that was measured, without the columns that it has no figure for. */
export function tablesOf({ measurements: all }: Benchmark): PhaseTable[] {
  return [...new Set(all.map(({ phase }) => phase))].map((phase) => {
    const measurements = all.filter((one) => one.phase === phase);
    const columns = Object.entries(COLUMNS).filter(([, cell]) => measurements.some((one) => cell(one) !== undefined));
    const rows = measurements.map((one) => columns.map(([, cell]) => cell(one) ?? "–"));
    return { phase, ...PHASE_TEXTS[phase], measurements, columns: columns.map(([name]) => name), rows };
  });
}

/** The one thing to take away, where warm look-ups were timed. */
export function headlineOf({ measurements }: Benchmark): string | undefined {
  const warm = measurements.flatMap(({ phase, medianMs, answeredBy }) =>
    phase === "warm" && answeredBy ? [`${spellMs(medianMs)} from ${PATH_NAMES[answeredBy]}`] : [],
  );
  if (warm.length === 0) return undefined;
  const first = measurements.find(({ phase }) => phase === "cold");
  return `Looking up one key typically takes ${warm.join(" and ")}.${first ? ` A first look-up takes ${spellMs(first.medianMs)}.` : ""}`;
}
