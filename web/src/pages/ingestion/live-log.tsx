import { Pause, Play } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { FilterBox } from "../../ui/filter-box.tsx";
import { formatInstant, plural } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { useParam } from "../../ui/use-param.ts";
import styles from "./live-log.module.css";

type Lines = Output<"ingestion.logs">["log"];

const MOST_LINES = 2000;
/** A reader who is within this many pixels of the end is taken along. */
const NEAR_END = 24;

/** Stays at its end as lines arrive, unless the reader has scrolled up. */
function Tail({ lines, empty }: { readonly lines: Lines; readonly empty: string }): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) element.current?.scrollTo({ top: element.current.scrollHeight });
  });
  return (
    <div
      ref={element}
      role="log"
      aria-label="Lines of the log"
      tabIndex={0}
      className={`mono ${styles.log}`}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END;
      }}
    >
      {lines.length === 0 && <p className="muted">{empty}</p>}
      {lines.map(({ at, table, message }, index) => (
        <div key={index}>
          <time className="muted" dateTime={at} title={`${formatInstant(at)} UTC`}>
            {at.slice(11, 19)}
          </time>
          <span className={styles.table}>{table}</span>
          <span className={styles.message}>{message}</span>
        </div>
      ))}
    </div>
  );
}

interface LiveLogProps {
  readonly name: string;
  readonly tables: readonly string[];
  readonly live: boolean;
  /** Milliseconds between reads. */
  readonly every: number;
}

export function LiveLog({ name, tables, live, every }: LiveLogProps): ReactNode {
  const [[table, setTable], [filter, setFilter]] = [useParam("table"), useParam("q")];
  const [held, setHeld] = useState<Lines>();
  const read = useRead("ingestion.logs", { name, lines: MOST_LINES }, { every });
  const latest = read.data?.log ?? [];
  const matches = (line: Lines[number]): boolean =>
    (table === "" || line.table === table) && line.message.toLowerCase().includes(filter.toLowerCase());
  const heldUntil = Date.parse(held?.at(-1)?.at ?? "") || 0;
  const missed = latest.filter((line) => Date.parse(line.at) > heldUntil && matches(line)).length;
  const controls = (
    <>
      <select aria-label="Table" value={table} onChange={({ target }) => setTable(target.value)}>
        <option value="">All tables</option>
        {tables.map((target) => (
          <option key={target}>{target}</option>
        ))}
      </select>
      <FilterBox label="Filter the log" placeholder="Filter" size={6} defaultValue={filter} onChange={setFilter} />
      <Button icon={held ? Play : Pause} onClick={() => setHeld(held ? undefined : latest)}>
        {held ? "Resume" : "Pause"}
      </Button>
    </>
  );
  const note = live ? "Live, in UTC" : "Of the last run, in UTC";
  return (
    <Card title="Log" note={held ? `Paused, with ${plural(missed, "new line")}` : note} actions={controls} flush>
      <Loaded read={read}>
        {() => (
          <Tail
            lines={(held ?? latest).filter(matches)}
            empty={latest.length === 0 ? "No lines yet." : "No line matches."}
          />
        )}
      </Loaded>
    </Card>
  );
}
