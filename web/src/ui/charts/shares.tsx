import type { ReactNode } from "react";
import { formatShare } from "../format.ts";
import styles from "./charts.module.css";
import { colourOf, Frame, type Series } from "./frame.tsx";

interface SharesProps {
  readonly label: string;
  readonly categories: readonly string[];
  /** Each has one share from 0 to 1 for each category, where it is known. */
  readonly series: readonly (Series & { readonly values: readonly (number | undefined)[] })[];
}

/** Lying bars, which leave room for long names. It is a plain list, and loads no chart library. */
export function Shares({ label, categories, series }: SharesProps): ReactNode {
  const most = Math.max(...series.flatMap(({ values }) => values.map((share) => share ?? 0))) || 1;
  return (
    <Frame series={series}>
      <dl className={styles.shares} aria-label={label}>
        {categories.map((category, index) => (
          <div key={index}>
            <dt className="truncate" title={category}>
              {category}
            </dt>
            {series.map((one, place) => {
              const share = one.values[index];
              return (
                <dd key={place} title={one.label}>
                  <span style={{ width: `${(80 * (share ?? 0)) / most}%`, background: colourOf(one, place) }} />
                  {share === undefined ? "rare" : formatShare(share)}
                </dd>
              );
            })}
          </div>
        ))}
      </dl>
    </Frame>
  );
}
