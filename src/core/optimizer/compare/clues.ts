import { fold } from "../../../kernel/text.ts";
import type { Token } from "../../sql/phrases/phrase.ts";
import { flatten, isGroup, keyOf, levelsOf, nameOf, type Term, textOf } from "./terms.ts";

/** What a condition calls the one column that it tests. */
export const PROBED = "almanac_value";

const COMPARISONS = /^(==?|<>|!=|\^=|[<>]=?|in|between|is|i?like|glob|similar|!?~~?\*?|[gl][te]|eq|ne)$/;
const BOUNDARIES =
  /^(,|select|distinct|from|where|group|order|partition|by|having|qualify|window|limit|offset|fetch|on|using|join|inner|left|right|full|cross|natural|asof|semi|anti|union|intersect|except|minus|and|or|when|then|else|as|asc|desc|rows|range)$/;
const TESTS = /^(starts_with|ends_with|prefix|suffix|contains|regexp_(matches|full_match|like))$/;
/** Over one row, these give its value. */
const TRANSPARENT = /^(sum|min|max|avg|any_value|first|last|lag|lead|median)$/;
const COUNTERS = /^(count(_if)?|row_number|(dense_)?rank)$/;
const OFFSETS = /^(lag|lead|ntile|nth_value)$/;
const CUTS = /^(limit|offset|top|first|next)$/;
const ALIAS_DEPTH = 4;
const LONGEST_EXPANSION = 300;

/**
 * What the queries say of the values that matter. Columns go by their bare names: taking two for one only makes them
 * share values.
 */
export class Clues {
  /** Every word and name, in lower case. */
  readonly words = new Set<string>();
  readonly literals = new Set<string>();
  /** Literals with the word that follows, such as `30 day`. Most are no durations. */
  readonly quantities = new Set<string>();
  /** For each column, the literals that it meets in an expression. */
  readonly near = new Map<string, Set<string>>();
  /** For each column, the conditions on it alone, as SQL over `PROBED`. */
  readonly conditions = new Map<string, Set<string>>();
  /** Numbers of rows that a frame, an offset, a LIMIT or a test of a count turns on. */
  readonly counts = new Set<number>();
  /** The names in GROUP BY and PARTITION BY. */
  readonly groupers = new Set<string>();
  /** The columns whose sum is tested. */
  readonly summed = new Set<string>();
  readonly #columns: ReadonlySet<string>;
  readonly #aliases = new Map<string, Term[][]>();
  /** For each query, its conditions after their columns' names. */
  readonly #probes: Set<string>[] = [];
  readonly #links = new Map<string, string>();

  constructor(queries: readonly (readonly Term[])[], columns: readonly string[]) {
    this.#columns = new Set(columns.map(fold));
    const levels = queries.flatMap(levelsOf);
    for (const level of levels) this.#readAliases(level);
    for (const query of queries) {
      this.#probes.push(new Set());
      for (const level of levelsOf(query)) this.#readLevel(level);
    }
  }

  /** Whether one query has a condition on the column that the other lacks. */
  isDisputed(column: string): boolean {
    const conditions = [...(this.conditions.get(column) ?? [])];
    return conditions.some((condition) => this.#probes.some((own) => !own.has(`${column} ${condition}`)));
  }

  /** The same for columns that are compared with each other, however indirectly. */
  familyOf(column: string): string {
    const parent = this.#links.get(fold(column));
    return parent === undefined ? fold(column) : this.familyOf(parent);
  }

  #readAliases(level: readonly Term[]): void {
    if (keyOf(level.find((term) => keyOf(term) === "select")) === "") return;
    for (const [at, term] of level.entries()) {
      const alias = nameOf(term);
      const endsItem = at + 1 === level.length || [",", "from"].includes(keyOf(level[at + 1]));
      if (alias === undefined || !endsItem || keyOf(level[at - 1]) === ".") continue;
      const end = keyOf(level[at - 1]) === "as" ? at - 1 : at;
      const meaning = level.slice(startOf(level, end), end);
      if (meaning.length > 0) this.#aliases.set(alias, [...(this.#aliases.get(alias) ?? []), meaning]);
    }
  }

  #readCounts(level: readonly Term[]): void {
    let [span, grouping] = [0, false];
    for (const [at, term] of level.entries()) {
      const [before, key] = [keyOf(level[at - 1]), keyOf(term)];
      if (key === "by") grouping = before === "group" || before === "partition";
      else if (key !== "," && isBoundary(level, at)) grouping = false;
      else if (grouping) for (const token of this.#expanded([term], 0)) this.groupers.add(nameOf(token) ?? "");
      if (isGroup(term)) {
        if (OFFSETS.test(before)) this.#noteCounts(flatten(term.terms));
      } else if (
        term.kind === "number" &&
        (CUTS.test(before) || /^(preceding|following)$/.test(keyOf(level[at + 1])))
      ) {
        span += Number(term.text);
        this.counts.add(Number(term.text)).add(span);
      }
    }
  }

  #noteCounts(tokens: readonly Token[]): void {
    for (const { kind, text } of tokens) if (kind === "number") this.counts.add(Number(text));
  }

  #readLevel(level: readonly Term[]): void {
    this.#readCounts(level);
    for (const [at, term] of level.entries()) {
      if (isGroup(term)) {
        if (!term.terms.some((inner) => keyOf(inner) === "select")) this.#meet([term]);
        if (TESTS.test(keyOf(level[at - 1]))) this.#readCondition(level.slice(at - 1, at + 1));
        continue;
      }
      const [name, literal] = [nameOf(term), literalIn(term)];
      if (name !== undefined) this.words.add(name);
      if (literal !== undefined) {
        this.literals.add(literal);
        this.quantities.add(literal).add(`${literal} ${keyOf(level[at + 1])}`);
      }
      if (COMPARISONS.test(term.key)) this.#readCondition(level.slice(startOf(level, at), endOfCondition(level, at)));
    }
  }

  #readCondition(terms: readonly Term[]): void {
    const columns = this.#meet(terms);
    const meant = flatten(terms).flatMap((token) => [
      token,
      ...flatten(this.#aliases.get(nameOf(token) ?? "")?.[0] ?? []),
    ]);
    if (meant.some(({ key }) => COUNTERS.test(key))) this.#noteCounts(flatten(terms));
    if (meant.some(({ key }) => key === "sum")) for (const column of columns) this.summed.add(column);
    for (const column of columns) {
      const [family, first] = [this.familyOf(column), this.familyOf(columns[0] ?? column)];
      if (family !== first) this.#links.set(family, first);
    }
    const [column] = columns;
    const probe = column !== undefined && columns.length === 1 ? this.#asProbe(terms, 0) : undefined;
    if (column === undefined || !probe?.includes(PROBED)) return;
    addTo(this.conditions, column, [probe]);
    this.#probes.at(-1)?.add(`${column} ${probe}`);
  }

  /** Notes which literals stand near which columns, and gives the columns. */
  #meet(terms: readonly Term[]): string[] {
    const tokens = this.#expanded(terms, 0);
    const columns = [...new Set(tokens.flatMap((token) => nameOf(token) ?? []))].filter((name) =>
      this.#columns.has(name),
    );
    const literals = tokens.flatMap((token) => literalIn(token) ?? []);
    for (const column of columns) addTo(this.near, column, literals);
    return columns;
  }

  /** Each alias comes with what it stands for, and a subquery is only what it selects. */
  #expanded(terms: readonly Term[], depth: number): Token[] {
    const from = keyOf(terms[0]) === "select" ? terms.findIndex((term) => keyOf(term) === "from") : -1;
    return (from < 0 ? terms : terms.slice(0, from)).flatMap((term, at) => {
      if (isGroup(term)) return keyOf(terms[at - 1]) === "over" ? [] : this.#expanded(term.terms, depth);
      if (term.kind !== "string" && [".", "("].includes(keyOf(terms[at + 1]))) return [];
      const meanings = depth < ALIAS_DEPTH ? (this.#aliases.get(nameOf(term) ?? "") ?? []).slice(0, 4) : [];
      return [term, ...meanings.flatMap((meaning) => this.#expanded(meaning, depth + 1))].slice(0, LONGEST_EXPANSION);
    });
  }

  #asProbe(terms: readonly Term[], depth: number): string | undefined {
    let text = "";
    for (const [at, term] of terms.entries()) {
      const [key, next, name = ""] = [keyOf(term), keyOf(terms[at + 1]), nameOf(term)];
      if (["select", "over", "count", "filter"].includes(key)) return undefined;
      if (key === "." || next === "." || (next === "(" && TRANSPARENT.test(key))) continue;
      const meaning = next === "(" ? undefined : this.#aliases.get(name)?.[0];
      if (isGroup(term)) {
        const inner = this.#asProbe(term.terms, depth);
        if (inner === undefined) return undefined;
        text += ` ${term.open.text} ${inner} ${term.close.text}`;
      } else if (this.#columns.has(name) && next !== "(" && next !== "from") text += ` ${PROBED}`;
      else if (meaning) {
        const inner =
          depth < ALIAS_DEPTH && flatten(meaning).length < LONGEST_EXPANSION && this.#asProbe(meaning, depth + 1);
        if (!inner) return undefined;
        text += ` (${inner})`;
      } else text += textOf([term]);
    }
    return text;
  }
}

function addTo(map: Map<string, Set<string>>, key: string, values: readonly string[]): void {
  map.set(key, new Set([...(map.get(key) ?? []), ...values]));
}

function literalIn({ kind, text }: Token): string | undefined {
  if (kind === "number") return text.replaceAll("_", "");
  return kind === "string" ? text.slice(text.indexOf("'") + 1, text.lastIndexOf("'")).replaceAll("''", "'") : undefined;
}

function isBoundary(level: readonly Term[], at: number): boolean {
  const key = keyOf(level[at]);
  if (key === "left" || key === "right") return !isGroup(level[at + 1]);
  const isOfDistinctFrom = (from: number): boolean =>
    ["is", "not"].includes(keyOf(level[from - 2])) && keyOf(level[from]) === "from";
  return BOUNDARIES.test(key) && keyOf(level[at - 1]) !== "." && !isOfDistinctFrom(at) && !isOfDistinctFrom(at + 1);
}

function startOf(level: readonly Term[], end: number): number {
  let start = end;
  while (start > 0 && !isBoundary(level, start - 1)) start--;
  return start;
}

function endOfCondition(level: readonly Term[], operator: number): number {
  let end = operator + 1;
  while (end < level.length && !isBoundary(level, end)) end++;
  return keyOf(level[operator]) === "between" && keyOf(level[end]) === "and" ? endOfCondition(level, end) : end;
}
