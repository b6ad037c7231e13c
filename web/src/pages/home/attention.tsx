import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import { Status } from "../../ui/badge.tsx";
import { LinkButton } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import { HealthBadge, rankOf } from "../../ui/health.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Warnings } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";
import styles from "./home.module.css";
import { Reason } from "./reason.tsx";

/** The reason for each takes a call. */
const MOST_SHOWN = 6;

/** What is failing or stale, the worst first, and why. */
export function Attention(): ReactNode {
  const read = useRead("process.list", { health: true, ...EVERYTHING }, { every: 30_000 });
  const jobs = useRead("ingestion.list", {}, { every: 30_000 }).data?.ingestions ?? [];
  const broken = jobs.flatMap(({ name, lastRun }) =>
    lastRun?.status === "failed" || lastRun?.status === "interrupted" ? { name, ...lastRun } : [],
  );
  const troubled = (read.data?.processes ?? [])
    .filter(({ health = "current" }) => health !== "current")
    .toSorted((a, b) => rankOf(a.health) - rankOf(b.health));
  const count = troubled.length + broken.length;
  return (
    <Card
      title="Needs attention"
      note={count > 0 && formatNumber(count)}
      actions={troubled.length > MOST_SHOWN && <LinkButton to="/processes?sort=State">All processes</LinkButton>}
      flush
    >
      <Warnings warnings={read.data?.warnings} />
      <Loaded read={read} lines={2}>
        {({ total }) =>
          count === 0 ? (
            <Empty icon={CircleCheck} title="Nothing is failing or stale">
              Of {plural(total, "process", "processes")}, none has a failed, outdated or overdue run.
            </Empty>
          ) : (
            <ul className={styles.troubles}>
              {broken.map(({ name, status, startedAt }) => (
                <li key={`ingestion ${name}`}>
                  <ObjectLink kind="ingestion" name={name} />
                  <Status status={status} />
                  <p>
                    Its last run, <Time at={startedAt} ago />, did not load every table.
                  </p>
                </li>
              ))}
              {troubled.slice(0, MOST_SHOWN).map((process) => (
                <li key={process.name}>
                  <ObjectLink kind="process" name={process.name} />
                  <HealthBadge health={process.health} />
                  <Reason process={process} />
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
