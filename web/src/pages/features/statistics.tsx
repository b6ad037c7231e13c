import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import { Card } from "../../ui/card.tsx";
import { formatInstant } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { useParam } from "../../ui/use-param.ts";
import { Distribution } from "./distribution.tsx";
import styles from "./features.module.css";
import { Drift, OverTime } from "./over-time.tsx";
import type { Feature, Snapshot } from "./types.ts";

/** More values are fetched than drawn, so that those of one instant are mostly known at the others. */
const DETAIL = { spread: 24, bars: 48, top: 40 };

interface InstantChoiceProps {
  readonly label: string;
  readonly snapshots: readonly Snapshot[];
  readonly value: string;
  readonly onChange: (value: string) => void;
  /** What the empty choice is called, if there is one. */
  readonly none?: string;
}

function InstantChoice({ label, snapshots, value, onChange, none }: InstantChoiceProps): ReactNode {
  return (
    <label className="row muted small">
      {label}
      <select className={styles.choice} value={value} onChange={({ target }) => onChange(target.value)}>
        {none !== undefined && <option value="">{none}</option>}
        {snapshots.toReversed().map(({ asOf }) => (
          <option key={asOf} value={asOf}>
            {formatInstant(asOf)}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The distribution at one instant, and how it has moved. One call gives it all. */
export default function Statistics({ feature }: { readonly feature: Feature }): ReactNode {
  const [[asOf, setAsOf], [compare, setCompare]] = [useParam("asOf"), useParam("compare")];
  const input = { features: [feature.name], asOf: asOf || undefined, ...DETAIL };
  const read = useRead("feature.profile", input, { costly: true, keepPrevious: true });
  return (
    <Loaded read={read} lines={6}>
      {({ features: [profile], asOf: measuredAt }) => {
        if (!profile) return null;
        const base: Snapshot = { ...profile, asOf: measuredAt };
        const snapshots = [base, ...profile.drift].toSorted((a, b) => Date.parse(a.asOf) - Date.parse(b.asOf));
        const other = profile.drift.find((snapshot) => snapshot.asOf === compare);
        const trend = { profile, snapshots, base, other, onPick: setCompare };
        const choices = (
          <>
            <InstantChoice
              label="As of"
              snapshots={snapshots}
              value={read.isPlaceholderData ? asOf : base.asOf}
              onChange={setAsOf}
            />
            {snapshots.length > 1 && (
              <InstantChoice
                label="Compare with"
                none="Nothing"
                snapshots={snapshots.filter((snapshot) => snapshot !== base)}
                value={other?.asOf ?? ""}
                onChange={setCompare}
              />
            )}
          </>
        );
        return (
          <div className={`stack ${styles.renewed}`} aria-busy={read.isPlaceholderData}>
            <Card title="Distribution" actions={choices}>
              <Distribution profile={profile} base={base} other={other} />
            </Card>
            {snapshots.length > 1 && (
              <div className={styles.pair}>
                <OverTime {...trend} />
                <Drift {...trend} />
              </div>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
