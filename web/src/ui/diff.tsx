import { diffWordsWithSpace } from "diff";
import { type ReactNode, useMemo, useState } from "react";
import { diffOf } from "../../../src/agent/optimizer/diff.ts";
import styles from "./diff.module.css";
import { plural } from "./format.ts";

/** Unchanged lines that stay in view on each side of a change. */
const CONTEXT = 6;
const MOST_WORD_EDITS = 24;

interface Line {
  readonly mark: string;
  readonly text: string;
  readonly before?: number;
  readonly after?: number;
  /** The line that it replaces or is replaced by, where as many lines go as come. */
  counterpart?: string;
}

function linesOf(original: string, changed: string): Line[] {
  let [before, after] = [0, 0];
  const lines = diffOf(original, changed)
    .split("\n")
    .map((line): Line => {
      const mark = line.charAt(0);
      const numbers = { before: mark === "+" ? undefined : ++before, after: mark === "-" ? undefined : ++after };
      return { mark, text: line.slice(1), ...numbers };
    });
  const marks = lines.map(({ mark }) => mark).join("");
  for (const { index, 1: gone = "", 2: come = "" } of marks.matchAll(/(-+)(\+*)/g)) {
    if (gone.length !== come.length) continue;
    for (const [offset, line] of lines.slice(index, index + 2 * gone.length).entries()) {
      line.counterpart = lines[index + ((offset + gone.length) % (2 * gone.length))]?.text;
    }
  }
  return lines;
}

function Text({ line: { mark, text, counterpart } }: { readonly line: Line }): ReactNode {
  if (mark === " ") return text;
  const Tag = mark === "+" ? "ins" : "del";
  const words =
    counterpart === undefined ? undefined : diffWordsWithSpace(counterpart, text, { maxEditLength: MOST_WORD_EDITS });
  const own = words?.filter(({ removed }) => !removed);
  return <Tag>{own?.map(({ added, value }, index) => (added ? <mark key={index}>{value}</mark> : value)) ?? text}</Tag>;
}

/** Two texts as one, with what went and what came marked by line and by word. */
export function Diff({ before, after }: { readonly before: string; readonly after: string }): ReactNode {
  const lines = useMemo(() => linesOf(before, after), [before, after]);
  const [whole, setWhole] = useState(false);
  const shown = lines.map(
    (_, at) => whole || lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ mark }) => mark !== " "),
  );
  const hiddenFrom = (at: number): number => (shown.includes(true, at) ? shown.indexOf(true, at) : lines.length) - at;
  return (
    <div className={styles.diff} role="group" aria-label="Changes">
      {lines.map((line, at) =>
        shown[at] ? (
          <div key={at} className={styles.line} data-tone={{ "+": "good", "-": "bad" }[line.mark]}>
            <span aria-hidden>{line.before}</span>
            <span aria-hidden>{line.after}</span>
            <span>{line.mark}</span>
            <pre>
              <Text line={line} />
            </pre>
          </div>
        ) : (
          shown[at - 1] !== false && (
            <button key={at} type="button" onClick={() => setWhole(true)}>
              Show {plural(hiddenFrom(at), "unchanged line")}
            </button>
          )
        ),
      )}
    </div>
  );
}
