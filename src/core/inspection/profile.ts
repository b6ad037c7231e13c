import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { formatBriefly, formatInstant, type Instant, now, parseInstant } from "../../kernel/time.ts";
import type { SelectedFeature } from "../datasets/requested.ts";
import { isNumeric } from "../engines/dialect.ts";
import { encodeFloat } from "../engines/encoding.ts";
import type { Value } from "../engines/engine.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { featureLabel } from "../processes/features.ts";
import { domainInput, featureNames, instantText, knownAtText, valueOutput, warningsOutput } from "../schemas.ts";
import { openLookUp, warningsOf } from "../serving/look-up.ts";
import type { StoreContext } from "../store-access.ts";
import { type Measured, measureProcess, type Shift } from "./measure-process.ts";
import { refuseOffsets } from "./plain-features.ts";
import { binMethods } from "./stability.ts";
import { isOrdered, mayBeNaN, type ProfiledColumn, type Summary } from "./summaries.ts";

const QUANTILES = [1, 5, 25, 50, 75, 95, 99];
/** The customary readings of a population stability index. */
const SHIFTS = [
  [0.25, "major"],
  [0.1, "moderate"],
  [0, "stable"],
] as const;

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
});
type Statistics = z.infer<typeof Statistics>;

const Drift = Statistics.extend({
  asOf: z.string(),
  psi: z.number().nullable().describe("The population stability index; null when either instant has no rows"),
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
      drift: z.array(Drift).describe("At each instant of compare, against asOf"),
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
    top: z.number().int().min(0).max(100).default(5).describe("How many of the most frequent values to give"),
    knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
    ...domainInput,
  }),
  output: Profile,
  examples: [{ features: ["spend"] }, { features: ["spend_30d"], asOf: "2011-01-01", compare: ["2011-02-01"] }],
  run: (input, { store }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const first = input.asOf === undefined ? now() : parseInstant(input.asOf);
      const others = input.compare.map((text) => parseInstant(text));
      const { selection } = await openLookUp(db, definitions, input.features, await knowledgeOf(db, input.knownAt));
      refuseOffsets(selection.features);
      const measured = new Map<SelectedFeature, Measured | undefined>();
      for (const participant of selection.participants) {
        const own = await measureProcess(db, participant.reader, participant.features, {
          first,
          others,
          top: input.top,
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
          return { name: selected.alias ?? featureLabel(definitions, selected), type: column.type, ...base, drift };
        }),
        warnings: [...new Set(warnings)],
      };
    }),
  present,
});

const shareOf = (part: number, whole: number): number | null => (whole === 0 ? null : part / whole);

function statisticsOf(column: ProfiledColumn, summary: Summary, top: number): Statistics {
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
      shift: psi === null ? undefined : SHIFTS.find(([least]) => psi >= least)?.[1],
      "null change": percent(own.nullRateChange),
      "mean change": rounded(own.meanChange),
      changed: percent(own.changedShare),
    })),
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
    ...(drifts.length > 0
      ? [
          show.heading(`Drift from ${briefly(asOf)}`),
          show.table(drifts, ["feature", "at", "rows", "psi", "shift", "null change", "mean change", "changed"]),
        ]
      : []),
    ...show.warnings([...unusual, ...warnings]),
  ];
}
