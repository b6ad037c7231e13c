import type { Span } from "../../engines/engine.ts";
import { applyEdits } from "../../sql/phrases/edit.ts";
import { endOf, flatten, type Group, isGroup, keyOf, levelsOf, nameOf, orderIn, type Term, textOf } from "./terms.ts";

const VOLATILE =
  /^(random\w*|setseed|uuid(v[47])?|gen_random_\w+|uuid_generate_v[14]\w*|nextval|currval|txid_current|reservoir_quantile)$/;
const BY_POSITION = /^(row_number|ntile|lag|lead|first_value|last_value|nth_value|first|last)$/;
const BY_ARRIVAL =
  /^(first|last|any_value|arbitrary|mode|list|listagg|group_concat|(array|string|xml|jsonb?|jsonb?_object)_?agg|json_group_\w+|arg_?(min|max)(_null)?|(min|max)_by)$/;
const CUTS = new Set(["limit", "offset", "fetch"]);
const FRAMES = new Set(["rows", "range", "groups"]);
const SET_OPERATIONS = new Set(["union", "intersect", "except", "minus"]);

/** What makes a query give other rows each time that it runs, as written. Clocks are the binder's to find. */
export function volatileIn(terms: readonly Term[]): string[] {
  const tokens = flatten(terms);
  return tokens.flatMap(({ key }, at) => {
    const [before, after] = [tokens[at - 1], tokens[at + 1]];
    if (VOLATILE.test(key) && after?.key === "(") return `${key}()`;
    const samples =
      key === "tablesample" || (key === "sample" && (before?.key === "using" || after?.kind === "number"));
    return samples ? key : [];
  });
}

/** An edit that settles ties another way, and changes nothing where there are none. */
export interface TieBreak {
  readonly span: Span;
  readonly text: (direction: "asc" | "desc") => string;
}

export function withTieBreaks(text: string, breaks: readonly TieBreak[], direction: "asc" | "desc"): string {
  const edits = breaks.map((edit) => ({ span: edit.span, text: ` ${edit.text(direction)} ` }));
  return applyEdits(text, edits);
}

/** Whether the query has anything that picks among rows by their order. */
export function picksByOrder(terms: readonly Term[]): boolean {
  const tokens = flatten(terms);
  return tokens.some(({ key }, at) => {
    const next = tokens[at + 1]?.key;
    if (next === "(" && (BY_POSITION.test(key) || BY_ARRIVAL.test(key) || key === "array")) return true;
    return (
      CUTS.has(key) ||
      ["top", "rows", "asof", "positional", "collate"].includes(key) ||
      (key === "distinct" && next === "on")
    );
  });
}

/**
 * Reordering a table's rows does not reorder what comes out of a join or a grouping, so a tie there could pass for a
 * difference. These edits reach such ties.
 */
export function tieBreaksIn(terms: readonly Term[]): TieBreak[] {
  const levels = levelsOf(terms);
  const windows = new Map<string | undefined, Group>();
  for (const level of levels) {
    const from = level.findIndex((term) => keyOf(term) === "window");
    for (const [at, term] of from < 0 ? [] : level.entries()) {
      if (at > from && isGroup(term) && keyOf(level[at - 1]) === "as") windows.set(nameOf(level[at - 2]), term);
    }
  }
  return levels.flatMap((level) => [
    ...atCut(level),
    ...level.flatMap((term, at) => (keyOf(term) === "over" ? inWindow(level, at, windows) : inAggregate(level, at))),
  ]);
}

const after = (term: Term | undefined, text: TieBreak["text"]): TieBreak[] =>
  term ? [{ span: [endOf(term), endOf(term)], text }] : [];

const lastKey = (terms: readonly Term[]): string => (orderIn(terms) < 0 ? "order by" : ",");

/** LIMIT, TOP and DISTINCT ON. */
function atCut(level: readonly Term[]): TieBreak[] {
  const keys = level.map(keyOf);
  const cut = keys.findIndex((key) => CUTS.has(key));
  const distinct = keys.findIndex((key, at) => key === "distinct" && keys[at - 1] === "select");
  const isDistinctOn = distinct >= 0 && keys[distinct + 1] === "on";
  if ((cut < 0 && !isDistinctOn && !keys.includes("top")) || keys.includes("ties")) return [];
  const query = cut < 0 ? level : level.slice(0, cut);
  const on = isDistinctOn && orderIn(query) < 0 ? level[distinct + 2] : undefined;
  const start = isGroup(on) ? `order by ${textOf(on.terms)},` : lastKey(query);
  const width = isDistinctOn ? 0 : widthOf(query);
  const onlyByColumns = width > 0 && (distinct >= 0 || keys.some((key) => SET_OPERATIONS.has(key) || key === "top"));
  return after(query.at(-1), (direction) => {
    const positions = Array.from({ length: width }, (_, at) => `${at + 1} ${direction}`);
    return `${start} ${onlyByColumns ? positions.join(", ") : "random()"}`;
  });
}

/** The number of items of the first SELECT. A star counts as one. */
function widthOf(query: readonly Term[]): number {
  const keys = query.map(keyOf);
  const start = keys.indexOf("select");
  if (start < 0) return isGroup(query[0]) ? widthOf(query[0].terms) : 0;
  const end = keys.findIndex((key, at) => at > start && (key === "from" || key === "order" || SET_OPERATIONS.has(key)));
  return keys.slice(start, end < 0 ? undefined : end).filter((key) => key === ",").length + 1;
}

function inWindow(level: readonly Term[], over: number, windows: ReadonlyMap<string | undefined, Group>): TieBreak[] {
  const written = level[over + 1];
  if (!written) return [];
  const own = isGroup(written) ? written.terms : [written];
  const named = own[0] && !isGroup(own[0]) ? windows.get(nameOf(own[0])) : undefined;
  const window = named ? [...named.terms, ...own.slice(1)] : own;
  const frame = window.findIndex((term) => FRAMES.has(keyOf(term)));
  const call = level
    .slice(0, over)
    .findLast((term, at) => isGroup(level[at + 1]) && keyOf(term) !== "filter" && at + 1 < over);
  // Other frames take peers together, so an added key would change their meaning.
  const byPosition = frame < 0 ? BY_POSITION.test(keyOf(call)) : keyOf(window[frame]) === "rows";
  if (!byPosition || /^(\w+_)?rank$|^cume_dist$/.test(keyOf(call))) return [];
  const [head, tail] = frame < 0 ? [window, []] : [window.slice(0, frame), window.slice(frame)];
  const start = (isGroup(written) ? written.open : written).start;
  return [{ span: [start, endOf(written)], text: () => `(${textOf(head)} ${lastKey(head)} random() ${textOf(tail)})` }];
}

function inAggregate(level: readonly Term[], at: number): TieBreak[] {
  const call = level[at + 1];
  if (!BY_ARRIVAL.test(keyOf(level[at])) || !isGroup(call)) return [];
  if (["over", "within"].includes(keyOf(level[at + 2]))) return [];
  const { terms } = call;
  if (keyOf(terms[0]) !== "distinct") return after(terms.at(-1), () => `${lastKey(terms)} random()`);
  if (orderIn(terms) >= 0) return [];
  const comma = terms.findIndex((term) => keyOf(term) === ",");
  return after(
    terms.at(-1),
    (direction) => `order by ${textOf(terms.slice(1, comma < 0 ? undefined : comma))} ${direction}`,
  );
}
