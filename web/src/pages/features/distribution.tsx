import type { ReactNode } from "react";
import type { Value } from "../../api/types.ts";
import { Bars, type Category } from "../../ui/charts/bars.tsx";
import { formatTick } from "../../ui/charts/frame.tsx";
import { Shares } from "../../ui/charts/shares.tsx";
import { Empty } from "../../ui/empty.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatInstant, formatNumber, formatShare } from "../../ui/format.ts";
import styles from "./features.module.css";
import { isNumeric, isTime, type Profile, type Snapshot } from "./types.ts";
import { spellValue } from "./words.ts";

const VALUES_SHOWN = 8;
/** The colours of the instant that is shown, and of the one that it is compared with. */
const COLOURS = [1, 3];

interface Props {
  readonly profile: Profile;
  /** The instant that is shown, and perhaps another. */
  readonly sides: readonly Snapshot[];
}

type Bar = NonNullable<Snapshot["histogram"]>[number];

const legendOf = ({ asOf }: Snapshot, index: number): { label: string; colour: number | undefined } => ({
  label: formatInstant(asOf),
  colour: COLOURS[index],
});

/** The share of the entities that have a value; unknown where it is too rare to be among the top ones. */
export function shareOf({ top, rows, distinct }: Snapshot, value: Value): number | undefined {
  const found = top.find((own) => JSON.stringify(own.value) === JSON.stringify(value));
  if (rows === 0 || (!found && distinct > top.length)) return undefined;
  return (found?.count ?? 0) / rows;
}

function categoryOf({ from, to }: Bar, isWhole: boolean): Category {
  if (from === null || to === null) {
    const edge = from ?? to ?? 0;
    return from === null
      ? { label: `<${formatTick(edge)}`, title: `Below ${edge}` }
      : { label: `${formatTick(edge)}+`, title: `${edge} and above` };
  }
  const wholes = to - from === 1 ? String(from) : `${from} to ${to - 1}`;
  return { label: formatTick(from), title: isWhole ? wholes : `${from} to below ${to}` };
}

function Histogram({ profile: { histogram = [], kind }, sides }: Props): ReactNode {
  const shown = [...histogram.entries()].filter(
    ([index, { from, to }]) => (from !== null && to !== null) || sides.some((side) => side.histogram?.[index]?.count),
  );
  const [first, last] = [shown[0]?.[1], shown.at(-1)?.[1]];
  const ends = [
    first?.from === null && `The first bar holds everything below ${formatTick(first.to ?? 0)}.`,
    last?.to === null && `The last bar holds everything from ${formatTick(last.from ?? 0)} up.`,
  ].filter(Boolean);
  return (
    <>
      <Bars
        label="Histogram: the share of entities in each range of values"
        height={200}
        format={formatShare}
        categories={shown.map(([, bar]) => categoryOf(bar, kind === "integer"))}
        series={sides.map((side, place) => ({
          ...legendOf(side, place),
          values: shown.map(([index]) => (side.histogram?.[index]?.count ?? 0) / (side.rows || 1)),
        }))}
      />
      {ends.length > 0 && <p className="muted small">{ends.join(" ")}</p>}
    </>
  );
}

function TopValues({ profile: { top, type, distinct }, sides }: Props): ReactNode {
  const values = top.slice(0, VALUES_SHOWN).map(({ value }) => value);
  return (
    <>
      <Shares
        label="The most frequent values"
        categories={values.map((value) => spellValue(value, type))}
        series={sides.map((side, place) => ({
          ...legendOf(side, place),
          values: values.map((value) => shareOf(side, value)),
        }))}
      />
      {distinct > values.length && (
        <p className="muted small">
          The {values.length} most frequent of {formatNumber(distinct)} values.
        </p>
      )}
    </>
  );
}

/** For times, which seldom repeat and have no histogram. */
function Quantiles({ profile: { quantiles = {}, type }, sides }: Props): ReactNode {
  const facts = Object.keys(quantiles).map((rank) => [
    `${rank.slice(1)}% by`,
    sides.map((side) => spellValue(side.quantiles?.[rank], type)).join(" vs "),
  ]);
  return <Facts facts={Object.fromEntries(facts) as Record<string, string>} />;
}

function chartFor({ kind, distinct, histogram }: Profile): typeof TopValues {
  if (distinct <= VALUES_SHOWN) return TopValues;
  if (isTime(kind)) return Quantiles;
  return histogram ? Histogram : TopValues;
}

function Figures({ profile: { kind, type }, sides }: Props): ReactNode {
  const spell = (value: Value | undefined): string | undefined => {
    if (value === null || value === undefined) return undefined;
    const size = isNumeric(kind) ? Math.abs(Number(value)) : Number.NaN;
    return size < 1e15 ? formatNumber(Number(value)) : spellValue(value, type);
  };
  const figures: Record<string, (side: Snapshot) => string | undefined> = {
    Entities: ({ rows }) => formatNumber(rows),
    NULL: ({ nullRate }) => (nullRate === null ? undefined : formatShare(nullRate)),
    Distinct: ({ distinct }) => formatNumber(distinct),
    "Not finite": ({ nans = 0, infinities = 0 }) =>
      nans + infinities > 0 ? formatNumber(nans + infinities) : undefined,
    Min: ({ min }) => spell(min),
    Median: ({ quantiles }) => (isTime(kind) ? undefined : spell(quantiles?.p50)),
    Mean: ({ mean }) => spell(mean),
    Max: ({ max }) => spell(max),
  };
  return (
    <dl className={styles.figures}>
      {Object.entries(figures)
        .filter(([, figure]) => sides.some((side) => figure(side) !== undefined))
        .map(([label, figure]) => (
          <div key={label}>
            <dt>{label}</dt>
            {sides.map((side, index) => (
              <dd key={side.asOf} title={`As of ${formatInstant(side.asOf)}`}>
                {index > 0 && "vs "}
                {figure(side) ?? "none"}
              </dd>
            ))}
          </div>
        ))}
    </dl>
  );
}

interface DistributionProps {
  readonly profile: Profile;
  readonly base: Snapshot;
  readonly other: Snapshot | undefined;
}

export function Distribution({ profile, base, other }: DistributionProps): ReactNode {
  if (base.rows === 0) return <Empty title="No entity has a value at this instant">Choose another one above.</Empty>;
  const props = { profile, sides: other ? [base, other] : [base] };
  const Chart = chartFor(profile);
  return (
    <>
      <Figures {...props} />
      {profile.distinct === 0 ? <p className="muted">Every value is NULL.</p> : <Chart {...props} />}
    </>
  );
}
