import { Fragment, type ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Warnings } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";
import styles from "./features.module.css";
import type { Feature } from "./types.ts";
import { spellValue } from "./words.ts";

const EFFECTS = {
  breaks: "Would break without it",
  stalls: "Would get no new values without it",
  changes: "Would change without it",
  kept: "Would keep what it has",
};

interface Props {
  readonly feature: Feature;
}

const lines = (items: readonly ReactNode[] = []): ReactNode =>
  items.length > 0 && items.map((item, index) => <div key={index}>{item}</div>);

/** A long name wraps after its dots. */
const breakable = (name: string): ReactNode =>
  name.split(/(?<=\.)/).map((part, index) => (
    <Fragment key={index}>
      {part}
      <wbr />
    </Fragment>
  ));

export function Details({ feature }: Props): ReactNode {
  const { process, version, domain, entity, inputs, definition } = feature;
  // An entity belongs to the store and domain of its process, whose name says them where they must be said.
  const place = /^.*[.:]/.exec(process)?.[0] ?? "";
  return (
    <Card title="Details">
      <Facts
        facts={{
          Entity: (
            <ObjectLink kind="entity" name={place + entity.join("+")}>
              {entity.join(" + ")}
            </ObjectLink>
          ),
          Process: (
            <>
              <ObjectLink kind="process" name={process} /> <span className="muted">v{version}</span>
            </>
          ),
          Domain: place !== "" && domain,
          Reads: lines(inputs.map((input) => <ObjectLink key={input.name} {...input} />)),
          "Made from": lines(definition.columns?.map(breakable)),
          Window: lines(definition.windows?.map(({ from, text }) => from ?? text)),
          Default: feature.default !== undefined && spellValue(feature.default, feature.type),
        }}
      />
    </Card>
  );
}

export function Freshness({ feature: { process, instants, firstRunAt, lastRunAt } }: Props): ReactNode {
  const calendar = useRead("process.calendar", { name: process }, { costly: true });
  const runs = (
    <span className="small">
      <ObjectLink bare kind="process" name={process}>
        See the runs
      </ObjectLink>
    </span>
  );
  return (
    <Card title="Freshness" actions={runs}>
      <Loaded read={calendar} lines={3}>
        {({ counts: { succeeded, failed, outdated, missing }, every, waiting, error }) => (
          <>
            <Facts
              facts={{
                Runs: (
                  <span className="row">
                    {failed > 0 && <Badge tone="bad">{formatNumber(failed)} failed</Badge>}
                    {outdated > 0 && <Badge tone="warn">{formatNumber(outdated)} out of date</Badge>}
                    {missing > 0 && <Badge tone="warn">{formatNumber(missing)} missing</Badge>}
                    {succeeded > 0 && <Badge tone="good">{formatNumber(succeeded)} up to date</Badge>}
                    {instants + failed + missing === 0 && "None yet"}
                  </span>
                ),
                Latest: lastRunAt && (
                  <>
                    <Time at={lastRunAt} />
                    <div className="muted small">
                      <Time at={lastRunAt} ago />
                    </div>
                  </>
                ),
                Earliest: firstRunAt && instants > 1 && <Time at={firstRunAt} />,
                Every: every,
                Waiting: waiting?.reason,
              }}
            />
            <Warnings warnings={error === undefined ? [] : [error]} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function UsedBy({ feature: { name } }: Props): ReactNode {
  const impact = useRead("lineage.impact", { name }, { costly: true });
  return (
    <Card title="Used by">
      <Loaded read={impact} lines={2}>
        {({ affected, unknown, warnings }) => (
          <>
            {affected.length === 0 ? (
              <p className="muted">No process, dataset or view is known to read it.</p>
            ) : (
              <ul className={styles.users}>
                {affected.map((user) => (
                  <li key={`${user.kind} ${user.name}`}>
                    <ObjectLink kind={user.kind} name={user.name} />
                    <div className="muted small" title={user.reason}>
                      {EFFECTS[user.effect]}
                    </div>
                  </li>
                ))}
              </ul>
            )}
            <Warnings warnings={[...warnings, ...unknown.map((gap) => `${gap.name} may use it too: ${gap.reason}`)]} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
