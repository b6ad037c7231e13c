import type { ComponentProps, ReactNode } from "react";
import type { Value } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/card.tsx";
import { Lines, type Reading } from "../../ui/charts/lines.tsx";
import { DAY } from "../../ui/charts/ticks.ts";
import { formatInstant, formatNumber, formatShare } from "../../ui/format.ts";
import { useParam } from "../../ui/use-param.ts";
import { shareOf } from "./distribution.tsx";
import styles from "./features.module.css";
import { isNumeric, isTime, type Profile, type Snapshot } from "./types.ts";
import { spellValue } from "./words.ts";

const HEIGHT = 180;
const VALUES_FOLLOWED = 4;
const SHIFTS = {
  stable: { tone: "good", label: "Stable" },
  moderate: { tone: "warn", label: "Moderate shift" },
  major: { tone: "bad", label: "Major shift" },
} as const;
/** Where `feature.profile` begins to call a shift so. */
const LIMITS = [
  { value: 0.1, label: "moderate" },
  { value: 0.25, label: "major" },
];

interface Props {
  readonly profile: Profile;
  /** In order of time. */
  readonly snapshots: readonly Snapshot[];
  readonly base: Snapshot;
  readonly other: Snapshot | undefined;
  readonly onPick: (time: string) => void;
}

type Measure = Pick<ComponentProps<typeof Lines>, "label" | "series" | "format">;

function valuesOver({ profile: { kind, type, top }, snapshots }: Props): Measure {
  if (!isNumeric(kind) && !isTime(kind)) {
    const series = top.slice(0, VALUES_FOLLOWED).map(({ value }) => ({
      label: spellValue(value, type),
      values: snapshots.map((snapshot) => shareOf(snapshot, value)),
    }));
    return { label: "Top values", format: formatShare, series };
  }
  // A time is drawn as its age, since the time itself would only follow the clock.
  const read = (value: Value | undefined, { asOf }: Snapshot): number | undefined => {
    const number =
      isTime(kind) && typeof value === "string"
        ? (Date.parse(asOf) - Date.parse(value)) / DAY
        : Number(value ?? Number.NaN);
    return Number.isFinite(number) ? number : undefined;
  };
  const middle = snapshots.map((at): Reading => {
    const [a, b] = [read(at.quantiles?.p25, at), read(at.quantiles?.p75, at)];
    return a === undefined || b === undefined ? undefined : [Math.min(a, b), Math.max(a, b)];
  });
  const series = [
    { label: "Middle half", colour: 1, faint: true, values: middle },
    { label: "Median", colour: 1, values: snapshots.map((at) => read(at.quantiles?.p50, at)) },
  ];
  if (isTime(kind)) return { label: "Age in days", series };
  return {
    label: "Values",
    series: [...series, { label: "Mean", colour: 2, values: snapshots.map((at) => read(at.mean, at)) }],
  };
}

function timeAxis({ snapshots, other, onPick }: Props): Omit<ComponentProps<typeof Lines>, keyof Measure> {
  return { height: HEIGHT, times: snapshots.map(({ asOf }) => asOf), marked: other?.asOf, onPick };
}

export function OverTime(props: Props): ReactNode {
  const [chosen, choose] = useParam("measure", "values");
  const single = (label: string, pick: (snapshot: Snapshot) => number | null): Measure => ({
    label,
    series: [{ label, values: props.snapshots.map((snapshot) => pick(snapshot) ?? undefined) }],
  });
  const values = valuesOver(props);
  const measures = new Map([
    ["values", values],
    ["entities", single("Entities", ({ rows }) => rows)],
    ["nulls", { ...single("Share of NULL", ({ nullRate }) => nullRate), format: formatShare }],
  ]);
  const measure = measures.get(chosen) ?? values;
  const choice = (
    <select
      aria-label="Measure"
      className={styles.choice}
      value={chosen}
      onChange={({ target }) => choose(target.value)}
    >
      {[...measures].map(([id, { label }]) => (
        <option key={id} value={id}>
          {label}
        </option>
      ))}
    </select>
  );
  return (
    <Card title="Over time" actions={choice}>
      <Lines {...timeAxis(props)} {...measure} label={`${measure.label} over time`} />
    </Card>
  );
}

export function Drift(props: Props): ReactNode {
  const { snapshots, base, other } = props;
  const told = other ?? snapshots[snapshots.indexOf(base) - 1] ?? snapshots[1];
  const { shift, psi, changedShare, common = 0 } = told ?? {};
  const values = snapshots.map((snapshot) => (snapshot === base && base.rows > 0 ? 0 : (snapshot.psi ?? undefined)));
  return (
    <Card title="Drift" note={`Stability index against ${formatInstant(base.asOf)}`}>
      <Lines
        {...timeAxis(props)}
        label="Population stability index over time"
        limits={LIMITS}
        series={[{ label: "Index", values }]}
      />
      {told && shift && (
        <p className="muted small">
          <Badge tone={SHIFTS[shift].tone}>{SHIFTS[shift].label}</Badge> against {formatInstant(told.asOf)}, at{" "}
          {psi?.toFixed(3)}.
          {typeof changedShare === "number" &&
            ` Of the ${formatNumber(common)} entities in both, ${formatShare(changedShare)} changed.`}
          {isTime(props.profile.kind) && " Times that follow the clock always drift."}
        </p>
      )}
    </Card>
  );
}
