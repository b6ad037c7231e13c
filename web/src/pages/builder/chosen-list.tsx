import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../../ui/button.tsx";
import { Field, Fields } from "../../ui/field.tsx";
import { formatNumber } from "../../ui/format.ts";
import styles from "./builder.module.css";
import type { Chosen } from "./features.ts";

const MOST_SHOWN = 200;
const UNITS = Object.entries({ MIN: "minutes", H: "hours", D: "days", W: "weeks", MO: "months", Y: "years" });

function AddOffset({ chosen: { features, add } }: { readonly chosen: Chosen }): ReactNode {
  const submit = (fields: FormData): void => {
    const { of, length, unit, way } = Object.fromEntries(fields) as Record<string, string>;
    add((of ? [of] : features.map(({ name }) => name)).map((name) => `${name}_${way}_${Number(length)}${unit}`));
  };
  return (
    <details>
      <summary>Lags and leads</summary>
      <form
        className={`stack tight ${styles.disclosed}`}
        onSubmit={(event) => {
          event.preventDefault();
          submit(new FormData(event.currentTarget));
        }}
      >
        <Fields>
          <Field label="Of">
            <select name="of">
              <option value="">All chosen</option>
              {features.slice(0, MOST_SHOWN).map(({ name }) => (
                <option key={name} value={name}>
                  {name}
                </option>
              ))}
            </select>
          </Field>
          <Field label="Read">
            <select name="way">
              <option value="LAG">Earlier (a lag)</option>
              <option value="LEAD">Later (a lead)</option>
            </select>
          </Field>
        </Fields>
        <div className={styles.offset}>
          <input name="length" aria-label="By how many" type="number" required min={1} max={999_999} defaultValue={7} />
          <select name="unit" aria-label="Unit" defaultValue="D">
            {UNITS.map(([unit, words]) => (
              <option key={unit} value={unit}>
                {words}
              </option>
            ))}
          </select>
          <Button type="submit" icon={Plus}>
            Add
          </Button>
        </div>
      </form>
    </details>
  );
}

export function ChosenList({ chosen }: { readonly chosen: Chosen }): ReactNode {
  const { names, remove } = chosen;
  if (names.length === 0) return null;
  return (
    <>
      <ul className={styles.chips} aria-label="Chosen features">
        {names.slice(0, MOST_SHOWN).map((name) => (
          <li key={name}>
            <button type="button" aria-label={`Remove ${name}`} title={name} onClick={() => remove([name])}>
              <span className="truncate">{name}</span>
              <X aria-hidden size={12} />
            </button>
          </li>
        ))}
        {names.length > MOST_SHOWN && <li className="muted">and {formatNumber(names.length - MOST_SHOWN)} more</li>}
      </ul>
      <AddOffset chosen={chosen} />
    </>
  );
}
