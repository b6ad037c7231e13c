import type { ReactNode } from "react";
import { formatCompact, formatNumber } from "../format.ts";
import styles from "./charts.module.css";

export interface Series {
  readonly label: string;
  /** The number of a `--series-` colour; its place among the series when left out. */
  readonly colour?: number;
  /** Drawn faintly, as a band behind lines is. */
  readonly faint?: boolean;
}

export interface ChartProps {
  /** What it shows, for those who cannot see it. */
  readonly label: string;
  readonly height?: number;
  /** For the values, on the axis too. */
  readonly format?: (value: number) => string;
}

export function colourOf({ colour, faint }: Series, index: number): string {
  const full = `var(--series-${colour ?? (index % 6) + 1})`;
  return faint ? `color-mix(in srgb, ${full} 20%, transparent)` : full;
}

export const MARGIN = { top: 8, right: 12, bottom: 0, left: 0 };
export const AXIS = { tickLine: false, axisLine: false, tick: { fill: "var(--muted)", fontSize: 11.5 } };
export const GRID = { vertical: false, stroke: "var(--line)" };

export function formatTick(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  return size >= 1e6 ? formatCompact(value) : formatNumber(value);
}

function Swatch({ colour }: { readonly colour: string }): ReactNode {
  return <span className={styles.swatch} style={{ background: colour }} />;
}

/** A chart with its legend, which a single series does without. */
export function Frame({
  series,
  children,
}: {
  readonly series: readonly Series[];
  readonly children: ReactNode;
}): ReactNode {
  return (
    <figure className={styles.frame}>
      {children}
      {series.length > 1 && (
        <figcaption className={styles.legend}>
          {series.map((one, index) => (
            <span key={index} title={one.label}>
              <Swatch colour={colourOf(one, index)} />
              <span className="truncate">{one.label}</span>
            </span>
          ))}
        </figcaption>
      )}
    </figure>
  );
}

interface TipProps {
  readonly title: string;
  readonly series: readonly Series[];
  /** As text, one for each series. */
  readonly values: readonly (string | undefined)[];
}

export function Tip({ title, series, values }: TipProps): ReactNode {
  return (
    <div role="status" className={styles.tip}>
      <strong>{title}</strong>
      {series.map(
        (one, index) =>
          values[index] !== undefined && (
            <div key={index}>
              <Swatch colour={colourOf(one, index)} />
              <span className="muted truncate">{one.label}</span>
              <span className="number">{values[index]}</span>
            </div>
          ),
      )}
    </div>
  );
}
