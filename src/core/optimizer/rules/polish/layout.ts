import { applyEdits, type Edit, insertAfter, isWithin, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, type Phrase, partOf, spanOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import type { Query } from "../query.ts";

const STEP = 2;
const CLAUSE = /^(select|from|where|group|having|qualify|union|asof|left|cross|join)$/;

/** Indents the subqueries and clauses that rules added by how deep they stand. Only white space between tokens changes. */
export function laidOut(original: Query, query: Query): string {
  const { text } = query;
  const lineOf = (at: number): number => text.slice(0, at).lastIndexOf("\n") + 1;
  const writtenIndent = (at: number): number => text.slice(lineOf(at)).search(/[^ \t]|$/);
  const indents = new Map<number, number>();
  const indentAt = (at: number): number => indents.get(lineOf(at)) ?? writtenIndent(at);
  const added = everyPhrase(query.root, "nested").flatMap((nested) => {
    const inner = partOf(nested);
    const [start, end] = spanOf(inner);
    const isAdded = /\(\n *$/.test(text.slice(0, start)) && text[end] === ")";
    return inner && isAdded && !original.text.includes(text.slice(start, end)) ? inner : [];
  });
  const baseOf = (inner: Phrase): number => indentAt(text.lastIndexOf("(", spanOf(inner)[0] - 1));
  const starters = everyPhrase(query.root)
    .flatMap((phrase) => tokensOf(phrase).map((token) => ({ token, phrase })))
    .filter(({ token }) => token.start === lineOf(token.start) + writtenIndent(token.start))
    .toSorted((a, b) => a.token.start - b.token.start);

  const edits: Edit[] = [];
  for (const { token, phrase } of starters) {
    const { start, key } = token;
    const holder = added.findLast((inner) => isWithin(token, inner));
    const block = phrase.kind === "select" ? query.blockOf(phrase) : query.around(phrase)[0];
    const isNewLine = start === lineOf(start) && !original.text.includes(text.slice(start).split("\n", 1)[0] ?? "");
    let indent: number | undefined;
    if (holder) {
      const nested = query.ancestorsOf(phrase).find(({ kind }) => kind === "nested");
      const base = nested === query.parentOf(holder) ? baseOf(holder) : indentAt(spanOf(nested)[0]);
      indent = base + (CLAUSE.test(key) ? STEP : 2 * STEP);
    } else if (isNewLine && CLAUSE.test(key) && block?.from && spanOf(block.from)[0] < start) {
      indent = indentAt(spanOf(block.from)[0]);
    }
    if (indent === undefined) continue;
    indents.set(lineOf(start), indent);
    edits.push(replace([lineOf(start), start], " ".repeat(indent)));
  }
  return applyEdits(text, [...edits, ...added.map((inner) => insertAfter(inner, `\n${" ".repeat(baseOf(inner))}`))]);
}
