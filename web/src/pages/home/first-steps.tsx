import { Check } from "lucide-react";
import type { ReactNode } from "react";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { Command } from "../../ui/command.tsx";
import styles from "./home.module.css";

const STEPS = [
  {
    title: "Load some data",
    why: "A CSV, Parquet, JSON or Excel file, with the column that says when each row happened.",
    command: "almanac source load sales sales.csv --time sold_at",
    count: "sources",
  },
  {
    title: "Write features as SQL",
    why: "One row for each entity. The query sees only rows from before the instant $at.",
    command:
      "almanac process define spend --entity customer_id --sql 'select customer_id, sum(amount) as total_spend from sales group by customer_id'",
    count: "processes",
  },
  {
    title: "Compute their history",
    why: "Then you can look up any entity at any time, and build training sets that cannot see the future.",
    command: "almanac process backfill --from 2024-01-01 --to 2024-03-31 --every '1 day'",
    count: "runs",
  },
] as const;

export function FirstSteps({ store }: { readonly store: Output<"info"> }): ReactNode {
  return (
    <Card title="Three steps to your first features">
      <ol className={styles.steps}>
        {STEPS.map(({ title, why, command, count }, index) => (
          <li key={title} data-tone={store[count] > 0 ? "good" : "accent"}>
            <span className={styles.mark}>{store[count] > 0 ? <Check aria-label="Done" size={14} /> : index + 1}</span>
            <div className="stack tight">
              <h3>{title}</h3>
              <p className="muted">{why}</p>
              {store[count] === 0 && <Command>{command}</Command>}
            </div>
          </li>
        ))}
      </ol>
      <p className="muted">
        Run them in a terminal, with the same <code>--store</code> as this server. To look around first,{" "}
        <code>almanac demo</code> makes a store with a shop's data in it.
      </p>
    </Card>
  );
}
