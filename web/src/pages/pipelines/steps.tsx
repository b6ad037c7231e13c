import type { ReactNode } from "react";
import { HUES } from "../../../../src/core/prep/catalog/hues.ts";
import type { StepInput } from "../../../../src/core/prep/steps.ts";
import { Card } from "../../ui/card.tsx";
import styles from "./pipeline.module.css";
import { inWords, keyInWords, type Pipeline } from "./words.ts";

function columnsInWords(columns: StepInput["columns"]): string {
  if (typeof columns === "string" || Array.isArray(columns)) return inWords(columns);
  return Object.keys(columns).length === 0 ? "All columns" : `Columns with ${inWords(columns)}`;
}

/** Each has the colour that it has in the diagram. */
export function Steps({ pipeline }: { readonly pipeline: Pipeline }): ReactNode {
  return (
    <Card title="Steps" flush>
      <ol className={styles.steps} aria-label="Steps">
        {(pipeline.steps as StepInput[]).map(({ columns, apply, rename }, index) => (
          <li key={index} data-hue={index % HUES}>
            <strong>{columnsInWords(columns)}</strong>
            <div>
              {[apply].flat().map(({ kind, ...options }, place) => (
                <p key={place}>
                  {place > 0 && "then "}
                  {keyInWords(kind)} <span className="muted small">{inWords(options)}</span>
                </p>
              ))}
              {rename && (
                <p>
                  then rename <span className="muted small">{inWords(rename)}</span>
                </p>
              )}
            </div>
          </li>
        ))}
      </ol>
    </Card>
  );
}
