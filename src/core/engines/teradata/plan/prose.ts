import { MOST_STEPS } from "../../plans/plan.ts";

/** EXPLAIN's text on one line, with `⟦n⟧` in place of each condition: those hold values, and words like the plan's own. */
export interface Prose {
  readonly text: string;
  readonly conditions: readonly string[];
}

export interface Numbered {
  readonly number: string;
  readonly text: string;
}

/** A condition in parentheses, or the one that an index is read by. A list of columns may begin with a quote too. */
const OPENING = /(?<!code of |COLUMN )\( ?"|(?<=index |value of |index # ?\d{1,5} )"/gi;
const MARK = /(?<=^| )(\d{1,4})([.)]) ?(?=[A-Za-z])/g;
const OPENER = /^(?:(?:first|next|finally),? )?we /i;
export const PARALLEL = /\bsteps in parallel\b/i;

export function proseOf(explained: string): Prose {
  const lines = explained.split(/[\r\n]/).filter((line) => !line.trimStart().startsWith("***"));
  // Clients frame lines with bars, and web pages put them in cells. No bar matters to what is read of a condition.
  const joined = lines
    .join(" ")
    .replaceAll("&quot;", '"')
    .replaceAll(/[|⟦⟧]|<\/?(?:br|t[dr]|p) ?\/?>|&nbsp;/gi, " ");
  const whole = joined.replaceAll(/\s+/g, " ");
  const conditions: string[] = [];
  let [text, from, balanced] = ["", 0, true];
  for (const { index, 0: opening } of whole.matchAll(OPENING)) {
    if (index < from) continue;
    const start = index + opening.length;
    const closing = opening === '"' ? /"(?=[ .,]|$)/y : /" ?\)/y;
    let end: number | undefined = balanced ? endOf(whole, start, closing, true) : undefined;
    // Teradata cuts long conditions short. One search to the end is enough to learn that.
    balanced = end !== undefined;
    end ??= endOf(whole, start, closing, false);
    text += `${whole.slice(from, index)}⟦${conditions.push(whole.slice(start, end)) - 1}⟧`;
    from = end === undefined ? whole.length : closing.lastIndex;
  }
  return { text: (text + whole.slice(from)).replaceAll("( ", "("), conditions };
}

/** @param balanced - Whether to pass over what stands in quotes or in parentheses. */
function endOf(text: string, start: number, closing: RegExp, balanced: boolean): number | undefined {
  let [depth, quoted] = [0, false];
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    // A quote after a dot opens a name.
    if (character === '"' && !quoted && /[a-z]\.$/i.test(text.slice(at - 2, at)))
      at += text.slice(at + 1, at + 130).indexOf('"') + 1;
    else if (character === '"' && !quoted && depth <= 0) {
      closing.lastIndex = at;
      if (closing.test(text)) return at;
    }
    if (!balanced) continue;
    if (character === "'") quoted = !quoted;
    else if (!quoted) depth += Number(character === "(") - Number(character === ")");
  }
  return undefined;
}

/** The steps in order, and at most one more than `MOST_STEPS`. Indents say nothing, since a paste may lose them. */
export function numberedSteps(text: string): Numbered[] {
  const marks: { n: number; index: number; start: number }[] = [];
  for (const { index, 0: mark, 1: digits, 2: sign } of text.matchAll(MARK)) {
    const [before, after] = [text.slice(Math.max(0, index - 12), index), text.slice(index + mark.length, index + 30)];
    const followsSentence = /[.:] $/.test(before) && /^[A-Z]/.test(after) && (sign === ")" || marks.length > 0);
    if (/(spool|statement|#) $/i.test(before) || !(OPENER.test(after) || followsSentence)) continue;
    if (marks.push({ n: Number(digits), index, start: index + mark.length }) > MOST_STEPS) break;
  }
  const found = marks.map(({ n, start }, at) => ({
    n,
    text: text.slice(start, marks[at + 1]?.index).split(" ->")[0] ?? "",
  }));

  const steps: Numbered[] = [];
  let group = { n: 0, until: 0 };
  for (const [at, step] of found.entries()) {
    steps.push({ number: at < group.until ? `${group.n}.${step.n}` : String(step.n), text: step.text });
    if (PARALLEL.test(step.text)) group = { n: step.n, until: at + 1 + groupSize(step.n, found.slice(at + 1)) };
  }
  return steps;
}

/** Parallel steps count from 1 again. Where that count runs on into the outer one, the group ends before step `n + 1`. */
function groupSize(n: number, following: readonly { n: number; text: string }[]): number {
  const end = following.findIndex((step, at) => step.n !== at + 1 || PARALLEL.test(step.text));
  const counted = end < 0 ? following.length : end;
  return following[counted]?.n === n + 1 ? counted : Math.min(counted, n);
}
