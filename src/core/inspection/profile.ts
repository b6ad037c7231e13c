import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { formatBriefly, formatInstant, type Instant, now, parseInstant } from "../../kernel/time.ts";
import type { SelectedFeature } from "../datasets/requested.ts";
import { isNumeric, typeKinds } from "../engines/dialect.ts";
import { encodeFloat } from "../engines/encoding.ts";
import type { Value } from "../engines/engine.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { featureLabel } from "../processes/features.ts";
import { domainInput, featureNames, instantText, knownAtText, valueOutput, warningsOutput } from "../schemas.ts";
import { openLookUp, warningsOf } from "../serving/look-up.ts";
import type { StoreContext } from "../store-access.ts";
import { type Measured, measureProcess, type Shift, type Sketch } from "./measure-process.ts";
import { refuseOffsets } from "./plain-features.ts";
import { spreadOver } from "./spread.ts";
import { binMethods, shifts as shiftNames, shiftOf } from "./stability.ts";
import { isOrdered, mayBeNaN, type ProfiledColumn } from "./summaries.ts";

const QUANTILES = [1, 5, 25, 50, 75, 95, 99];

const Statistics = z.object({
  rows: z.number().describe("The entities that have values at the instant"),
  nulls: z.number(),
  nullRate: z.number().nullable(),
  distinct: z.number().describe("NULL aside"),
  nans: z.number().optional(),
  infinities: z.number().optional(),
  min: valueOutput.optional(),
  max: valueOutput.optional(),
  mean: z.number().nullable().optional().describe("Of the finite values, as are the quantiles"),
  quantiles: z.record(z.string(), valueOutput).optional(),
  top: z.array(z.object({ value: valueOutput, count: z.number() })),
  histogram: z
    .array(z.object({ from: z.number().nullable(), to: z.number().nullable(), count: z.number() }))
    .optional()
    .describe(
      "Of the finite numbers, with the same edges at every instant. The first and last bars have no outer edge",
    ),
});
type Statistics = z.infer<typeof Statistics>;

const Drift = Statistics.extend({
  asOf: z.string(),
  psi: z.number().nullable().describe("The population stability index; null when either instant has no rows"),
  shift: z.enum(shiftNames).optional().describe("The customary reading of the index"),
  bins: z.enum(binMethods),
  nullRateChange: z.number().nullable(),
  meanChange: valueOutput.optional(),
  common: z.number().describe("The entities that have values at both instants"),
  changedShare: z.number().nullable().describe("The share of those whose value differs"),
});
type Drift = z.infer<typeof Drift>;

const Profile = z.object({
  asOf: z.string(),
  knownAt: z.string(),
  features: z.array(
    Statistics.extend({
      name: z.string(),
      type: z.string(),
      kind: z.enum(typeKinds),
      drift: z.array(Drift).describe("At each instant of compare and of spread, against asOf"),
    }),
  ),
  warnings: warningsOutput,
});
type Profile = z.infer<typeof Profile>;

export const featureProfile = defineOperation({
  name: "feature.profile",
  summary: "Summarize features at an instant, and measure their drift to other instants",
  description:
    "Gives rows, NULL rate, distinct count, min, max, mean, quantiles and top values. With compare, also the population stability index, the change in NULL rate and mean, and the share of entities whose value changed.",
  effect: "read",
  positional: ["features"],
  input: z.strictObject({
    features: featureNames.describe(
      "Features, as column, process.column or domain.process.column; a process's name means all of its features",
    ),
    asOf: instantText.optional().describe("The instant; now when left out"),
    compare: z.array(instantText).max(60).default([]).describe("Other instants, each measured against asOf"),
    spread: z
      .number()
      .int()
      .min(2)
      .max(60)
      .optional()
      .describe(
        "Also compare with this many instants spread over the history. asOf is then the last of them, unless given",
      ),
    bars: z
      .number()
      .int()
      .min(4)
      .max(100)
      .optional()
      .describe("Give a histogram of each number, with at most this many bars"),
    top: z.number().int().min(0).max(100).default(5).describe("How many of the most frequent values to give"),
    knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
    ...domainInput,
  }),
  output: Profile,
  examples: [{ features: ["spend"] }, { features: ["spend_30d"], asOf: "2011-01-01", compare: ["2011-02-01"] }],
  run: (input, { store }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const asOf = input.asOf === undefined ? undefined : parseInstant(input.asOf);
      const compared = input.compare.map((text) => parseInstant(text));
      const { selection } = await openLookUp(db, definitions, input.features, await knowledgeOf(db, input.knownAt));
      refuseOffsets(selection.features);
      const readers = selection.participants.map(({ reader }) => reader);
      const spread = input.spread === undefined ? [] : await spreadOver(db, readers, input.spread);
      const first = asOf ?? spread.at(-1) ?? now();
      const others = [...compared, ...spread.filter((at) => at !== first && !compared.includes(at))];
      const measured = new Map<SelectedFeature, Measured | undefined>();
      for (const participant of selection.participants) {
        const own = await measureProcess(db, participant.reader, participant.features, {
          first,
          others,
          top: input.top,
          bars: input.bars ?? 0,
        });
        for (const [index, selected] of selection.featuresOf(participant).entries()) measured.set(selected, own[index]);
      }
      const warnings = selection.participants.flatMap((participant) =>
        [first, ...others].flatMap((at) => warningsOf(definitions, participant, at)),
      );
      return {
        asOf: formatInstant(first),
        knownAt: input.knownAt ?? "now",
        features: selection.features.map((selected) => {
          const { column, first: summary, others: shifts } = required(measured.get(selected), "a profile");
          const base = statisticsOf(column, summary, input.top);
          const drift = shifts.map((shift, index) =>
            driftOf(required(others[index], "an instant"), base, statisticsOf(column, shift.summary, input.top), shift),
          );
          return {
            name: selected.alias ?? featureLabel(definitions, selected),
            type: column.type,
            kind: column.kind,
            ...base,
            drift,
          };
        }),
        warnings: [...new Set(warnings)],
      };
    }),
  present,
});

const shareOf = (part: number, whole: number): number | null => (whole === 0 ? null : part / whole);

function statisticsOf(column: ProfiledColumn, summary: Sketch, top: number): Statistics {
  const { rows, nulls, distinct, nans, infinities, min, max, mean } = summary;
  const quantiles = QUANTILES.map((rank) => [`p${rank}`, summary.quantiles.get(rank)?.value ?? null] as const);
  return {
    rows,
    nulls,
    nullRate: shareOf(nulls, rows),
    distinct,
    ...(mayBeNaN(column) && { nans, infinities }),
    ...(isOrdered(column) && { min, max, quantiles: Object.fromEntries(quantiles) }),
    ...(isNumeric(column.kind) && { mean }),
    top: summary.top.slice(0, top).map(({ value, count }) => ({ value, count })),
    ...(summary.histogram && { histogram: summary.histogram }),
  };
}

function driftOf(at: Instant, before: Statistics, after: Statistics, { psi, bins, common, changed }: Shift): Drift {
  const change = (field: "nullRate" | "mean"): number | null => {
    const [was, is] = [before[field], after[field]];
    return typeof was === "number" && typeof is === "number" ? is - was : null;
  };
  const meanChange = change("mean");
  return {
    asOf: formatInstant(at),
    ...after,
    psi,
    ...(psi !== null && { shift: shiftOf(psi) }),
    bins,
    nullRateChange: change("nullRate"),
    ...(after.mean !== undefined && { meanChange: meanChange === null ? null : encodeFloat(meanChange) }),
    common,
    changedShare: shareOf(changed, common),
  };
}

const briefly = (time: string): string => formatBriefly(parseInstant(time));
const percent = (share: number | null): string | undefined =>
  share === null ? undefined : `${Number((share * 100).toPrecision(3))}%`;
const rounded = (value: Value | undefined): Value | undefined =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : (value ?? undefined);

function spellTop({ top, rows, nulls, distinct }: Statistics): string {
  if (distinct > top.length && distinct === rows - nulls) return "all differ";
  const spell = (value: Value): string => (typeof value === "string" ? value : JSON.stringify(rounded(value) ?? null));
  return top.map(({ value, count }) => `${spell(value)} (${count})`).join(", ");
}

function present({ asOf, features, warnings }: Profile): Block[] {
  const overview = features.map((own) => ({
    ...own,
    feature: own.name,
    nulls: percent(own.nullRate),
    top: spellTop(own),
  }));
  const spreads = features.flatMap(({ name, min, max, mean, quantiles }) => {
    if (!quantiles || min === null) return [];
    const { p25, p50: median, p75 } = quantiles;
    const cells = Object.entries({ min, p25, median, p75, max, mean }).map(([label, value]) => [label, rounded(value)]);
    return [{ feature: name, ...(Object.fromEntries(cells) as Record<string, Value | undefined>) }];
  }) as Record<string, Value | undefined>[];
  const drifts = features.flatMap(({ name, drift }) =>
    drift.map(({ psi, ...own }) => ({
      feature: name,
      at: briefly(own.asOf),
      rows: own.rows,
      psi: psi === null ? undefined : Number(psi.toFixed(3)),
      shift: own.shift,
      "null change": percent(own.nullRateChange),
      "mean change": rounded(own.meanChange),
      changed: percent(own.changedShare),
    })),
  );
  const histograms = features.flatMap(({ name, histogram }) =>
    histogram
      ? [
          show.heading(name),
          show.table(
            histogram.map(({ from, to, count }) => ({ from: from ?? "", below: to ?? "", count })),
            ["from", "below", "count"],
          ),
        ]
      : [],
  );
  const unusual = features.flatMap(({ name, nans = 0, infinities = 0 }) =>
    nans + infinities === 0
      ? []
      : [`"${name}" has ${nans} NaN and ${infinities} infinite values, which its mean and quantiles leave out.`],
  );
  return [
    show.heading(`As of ${briefly(asOf)}`),
    show.table(overview, ["feature", "type", "rows", "nulls", "distinct", "top"]),
    ...(spreads.length > 0 ? [show.table(spreads, ["feature", "min", "p25", "median", "p75", "max", "mean"])] : []),
    ...histograms,
    ...(drifts.length > 0
      ? [
          show.heading(`Drift from ${briefly(asOf)}`),
          show.table(drifts, ["feature", "at", "rows", "psi", "shift", "null change", "mean change", "changed"]),
        ]
      : []),
    ...show.warnings([...unusual, ...warnings]),
  ];
}
