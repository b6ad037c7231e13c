import { groupBy } from "../../kernel/collections.ts";
import { lineChart, rangeChart, type Series } from "../../kernel/document/charts.ts";
import type { Chart } from "../../kernel/document/document.ts";
import { toHtml } from "../../kernel/document/html.ts";
import { show } from "../../kernel/presentation.ts";
import { plural, quoteList } from "../../kernel/text.ts";
import { blockOf, factsOf } from "./present.ts";
import type { Benchmark, Measurement } from "./result.ts";
import { headlineOf, PATH_NAMES, type PhaseTable, spellMs, spellNumber, tablesOf } from "./wording.ts";

const METHOD = [
  "Each look-up is a call of feature.get in the program that ran the benchmark, for keys sampled from the store. The network between a client and almanac serve is not counted. Whether memory or SQL answered was observed for every call.",
  "Cases run one after another, each until it has its samples or has used its share of the time. Except for cold look-ups, a warm-up comes first and is not counted. p95 is given from 100 samples on and p99 from 500, so that five lie beyond each. Other work on the machine or the database shows in these figures.",
  "The charts have logarithmic scales. This report holds no entity's key and no feature's value.",
];

const toneOf = ({ answeredBy }: Measurement): Series["tone"] => (answeredBy === "memory" ? "good" : "accent");
const spellShort = (value: number): string => value.toLocaleString("en-US", { notation: "compact" });

function seriesOf(
  measurements: readonly Measurement[],
  x: "keys" | "callers",
  y: "medianMs" | "keysPerSecond",
): Series[] {
  return [...groupBy(measurements, ({ answeredBy = "sql" }) => answeredBy)].map(([path, own]) => ({
    name: `From ${PATH_NAMES[path]}`,
    tone: path === "both" ? "warning" : path === "memory" ? "good" : "accent",
    points: own.map((one) => ({ x: one[x], y: one[y] ?? 0 })),
  }));
}

function chartsOf({ phase, measurements }: PhaseTable): Chart[] {
  const time = { y: "medianMs", caption: "Median time of a call", spellY: spellMs } as const;
  const rate = { y: "keysPerSecond", caption: "Keys a second", spellY: spellShort } as const;
  if (phase === "batches" || phase === "concurrency") {
    const [x, by] = phase === "batches" ? (["keys", "keys in a call"] as const) : (["callers", "callers"] as const);
    return [time, rate].map(({ y, caption, spellY }) =>
      lineChart(`${caption}, by ${by}`, seriesOf(measurements, x, y), spellNumber, spellY),
    );
  }
  const rows = measurements.map((one) => ({
    label: one.name,
    note: spellMs(one.medianMs) + (one.answeredBy ? `, ${PATH_NAMES[one.answeredBy]}` : ""),
    tone: toneOf(one),
    value: one.medianMs,
    inner: one.medianInterval && ([one.medianInterval.lowMs, one.medianInterval.highMs] as const),
    outer: [one.minMs, one.maxMs] as const,
  }));
  return [rangeChart("Dot: median. Band: its 95% interval. Line: fastest to slowest.", rows, spellMs)];
}

export function reportOf(result: Benchmark): string {
  const headline = headlineOf(result);
  return toHtml({
    title: `Benchmark of ${result.dataset ?? plural(result.features.length, "feature")}`,
    lead: headline === undefined ? undefined : { text: headline, isGood: false },
    blocks: [factsOf(result), ...show.warnings(result.warnings)],
    sections: [
      ...tablesOf(result).map((table) => ({
        title: table.title,
        blocks: [show.text(table.text), ...chartsOf(table), blockOf(table)],
      })),
      {
        title: "How it was measured",
        blocks: [`The features are ${quoteList(result.features, "and", 50)}.`, ...METHOD].map(show.text),
      },
    ],
  });
}
