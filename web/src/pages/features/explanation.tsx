import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatInstant, formatNumber, formatValue } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Warnings } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { RowsTable } from "../../ui/rows-table.tsx";
import { Time } from "../../ui/time.tsx";
import styles from "./features.module.css";
import { readKey, spellKey, type TypedKey, writeKey } from "./keys.ts";
import type { Feature } from "./types.ts";
import { spellPeriod, spellReading, spellValue } from "./words.ts";

const ROWS_SHOWN = 200;

type Explained = Output<"feature.explain">;
type Input = NonNullable<Explained["inputs"]>[number];

const TAKEN_BACK_BY: Record<Explained["takenBack"][number]["kind"], string> = {
  correction: "a correction",
  late_run: "a late run",
  undo: "an undo",
};

const CAVEATS = {
  source: " Rows are shown as they are now, and the SQL may use only some of them.",
  process: " These are its values for the run's instant, as they are known now.",
};

interface RunProps {
  readonly run: NonNullable<Explained["confirmedBy"]>;
  readonly feature: Feature;
}

function RunLine({ run: { id, at, segment, publishedAt }, feature }: RunProps): ReactNode {
  return (
    <>
      {/* The number of a run in an attached store means another run in this one. */}
      {feature.store === undefined ? (
        <ObjectLink bare kind="run" name={id}>
          Run {id}
        </ObjectLink>
      ) : (
        `Run ${id}`
      )}{" "}
      for <Time at={at} />
      {segment && ` in ${spellKey(writeKey(segment))}`}
      <span className="muted">
        , made <Time at={publishedAt} ago />
      </span>
    </>
  );
}

function InputRows({ input, entity }: { readonly input: Input; readonly entity: TypedKey }): ReactNode {
  const { kind, name, matchedOn, from, to, total, columns, rows } = input;
  const where = matchedOn.map(({ column, key }) => `${column} is ${entity[key]}`).join(" and ");
  const when = to && (from ? ` ${spellPeriod({ from, to })}` : ` before ${formatInstant(to)}`);
  const others = columns.filter((own) => !matchedOn.some(({ column }) => column === own.name));
  const count = `${formatNumber(total)} ${total === 1 ? "row" : "rows"} where ${where}${when ? `,${when}` : ""}.`;
  return (
    <div className="stack tight">
      <h3>
        <ObjectLink kind={kind} name={name} />
      </h3>
      <p className="muted small">
        {matchedOn.length === 0 ? "No key is taken from it, so its rows cannot be told apart by entity." : count}
        {total > rows.length && ` These are the ${to ? "newest" : "first"} ${rows.length}.`}
        {total > 0 && CAVEATS[kind]}
      </p>
      {rows.length > 0 && (
        <div className={styles.rows}>
          <RowsTable label={`Rows of ${name}`} columns={others.length > 0 ? others : columns} rows={rows} />
        </div>
      )}
    </div>
  );
}

interface Props {
  readonly feature: Feature;
  readonly entity: TypedKey;
}

function Reasons({ feature, entity, told }: Props & { readonly told: Explained }): ReactNode {
  const { value, type, status, period, run, confirmedBy, previous, takenBack, inputs = [] } = told;
  const exact = formatValue(value, type);
  return (
    <>
      <Facts
        facts={{
          Value: <strong>{spellReading(told, type)}</strong>,
          Exactly: typeof value === "number" && exact !== spellValue(value, type) && exact,
          Holds: spellPeriod(period),
          Because: told.reason,
          [status === "stored" ? "Written by" : "Dropped by"]: run && <RunLine run={run} feature={feature} />,
          "Confirmed by": confirmedBy && <RunLine run={confirmedBy} feature={feature} />,
          "Before that": previous && (
            <>
              {spellReading(previous, type)} <span className="muted">{spellPeriod(previous.period)}</span>
            </>
          ),
          "Taken back":
            takenBack.length > 0 &&
            takenBack.map((belief) => (
              <div key={belief.knownAt}>
                <s>{spellReading(belief, type)}</s> by {TAKEN_BACK_BY[belief.kind]}:{" "}
                <RunLine run={belief.by} feature={feature} />
              </div>
            )),
        }}
      />
      <Warnings warnings={told.warnings} />
      {run && (
        <details className={styles.part}>
          <summary>
            The SQL that ran: version {run.version}{" "}
            {run.version !== feature.version && <Badge tone="warn">now at version {feature.version}</Badge>}
          </summary>
          <Code>{[...(run.setup ?? []), run.sql].join(";\n")}</Code>
        </details>
      )}
      {inputs.map((input) => (
        <div key={input.name} className={styles.part}>
          <InputRows input={input} entity={entity} />
        </div>
      ))}
    </>
  );
}

export function Explanation({ feature, entity, asOf }: Props & { readonly asOf: string }): ReactNode {
  const asked = { feature: feature.name, key: readKey(entity), asOf };
  const withRows = useRead("feature.explain", { ...asked, rows: ROWS_SHOWN }, { keepPrevious: true });
  // An input that can no longer be read must not hide the rest.
  const without = useRead("feature.explain", withRows.error ? asked : undefined);
  const read = withRows.error ? without : withRows;
  return (
    <Card title="Why this value">
      <Loaded read={read} lines={5}>
        {(told) => (
          <div className={`stack ${styles.renewed}`} aria-busy={read.isPlaceholderData}>
            <Reasons feature={feature} entity={entity} told={told} />
            <Warnings
              warnings={withRows.error ? [`The rows behind it cannot be read. ${withRows.error.message}`] : []}
            />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
