import type { Block } from "../../../sql/phrases/blocks.ts";
import { replace } from "../../../sql/phrases/edit.ts";
import { isPhrase, type Phrase, partOf, phrasesOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import {
  aggregatesIn,
  bare,
  type Comparator,
  type Comparison,
  comparisonsIn,
  conjunctsOf,
  ownPhrases,
  subqueryIn,
  wordsOf,
} from "../../../sql/phrases/terms.ts";
import { isDistinct, isScalar } from "../know/functions.ts";
import { groupKeysOf, keyValue } from "../know/keys.ts";
import { aggregatesOf, isInside, joinsPlainly } from "./clauses.ts";
import type { Draft } from "./draft.ts";
import { type Aggregate, ROW_COUNT, toAggregate } from "./measures.ts";
import { type Condition, Scan } from "./scan.ts";

/** A comparison of a subquery's rows with the row that it is asked for. */
export interface Link {
  readonly inner: Phrase;
  readonly operator: Comparator;
  readonly outer: Phrase;
}

/** A subquery's WHERE, sorted by what each condition reads. */
interface Conditions {
  /** Its own rows only. */
  readonly filters: Condition[];
  /** Equalities. */
  readonly keys: Link[];
  /** The other comparisons. */
  readonly bounds: Link[];
  /** Both sides, in any other way. */
  readonly tangled: Phrase[];
  /** The outer row only. */
  readonly gates: Phrase[];
}

interface Subquery extends Conditions {
  /** What a rewrite replaces. */
  readonly phrase: Phrase;
  readonly block: Block;
  readonly outer: Block;
  readonly scan: Scan;
}

/** Aggregates of the rows that go with an outer row. */
export interface Summary extends Subquery {
  readonly aggregates: readonly Aggregate[];
  /** Its value, given that of each aggregate. */
  readonly finish: (values: readonly string[]) => string;
}

/** A value of one of the rows that go with an outer row, picked by ORDER BY and LIMIT 1. */
export interface Pick extends Subquery {
  readonly value: Phrase;
  readonly order: readonly { readonly value: Phrase; readonly direction: string }[];
  /** From 1. */
  readonly position: number;
}

export type Lookup = Summary | Pick;
export const isSummary = (lookup: Lookup): lookup is Summary => "aggregates" in lookup;
export const isPick = (lookup: Lookup): lookup is Pick => "order" in lookup;
export const isCorrelated = ({ keys, bounds, tangled }: Lookup): boolean =>
  keys.length + bounds.length + tangled.length > 0;

/** The subqueries of a block that give one value for each of its rows, and read nothing from further out. */
export function lookupsOf(draft: Draft, outer: Block): Lookup[] {
  if (outer.from && !joinsPlainly(draft, outer)) return [];
  const own = [...new Set([...ownPhrases(outer.select, "other"), ...ownPhrases(outer.order, "other")])];
  return [...own, ...own.flatMap((phrase) => askedThrough(draft, phrase, outer))].flatMap((phrase) => {
    const block = draft.blocks.blockOf(subqueryIn(phrase));
    const holder = draft.blocks.parentOf(phrase);
    const [first] = holder ? phrasesOf(holder) : [];
    const isSet =
      holder?.kind !== "call" && /\b(in|any|all|some|array)$/.test(wordsOf(holder)) && holder?.parts[0] !== phrase;
    const isFlag = wordsOf(holder) === "in" && isSet && holder !== undefined && decidesCase(draft, holder);
    if (
      !block?.from ||
      (isSet && !isFlag) ||
      isInside(phrase, [outer.groups, ...outer.sources.map((one) => one.phrase)]) ||
      partOf(block.query, "with")
    )
      return [];
    const isClosed = draft.sourcesIn(block.from)?.length === 0 && !block.hasWindows && !block.qualify;
    const conditions = isClosed && joinsPlainly(draft, block) ? conditionsOf(draft, block, outer) : undefined;
    if (!conditions) return [];
    const subquery = { ...conditions, phrase, block, outer, scan: new Scan(draft, block) };
    if (isFlag) return (first && membership(draft, { ...subquery, phrase: holder }, bare(first))) ?? [];
    if (holder && first === phrase && wordsOf(holder) === "exists")
      return existence(draft, { ...subquery, phrase: holder }) ?? [];
    return (block.limit ? pick(draft, subquery) : summary(draft, subquery)) ?? [];
  });
}

/** The subqueries in a subquery's WHERE that read only the row around both, and so can be answered for that row. */
function askedThrough(draft: Draft, phrase: Phrase, outer: Block): Phrase[] {
  const between = draft.blocks.blockOf(subqueryIn(phrase));
  if (!between || partOf(between.query, "with") || between.query !== subqueryIn(phrase)) return [];
  return ownPhrases(between.where, "other").filter((one) => {
    const read = subqueryIn(one) ? (draft.sourcesIn(one) ?? []) : [];
    return read.length > 0 && read.every((source) => outer.sources.includes(source));
  });
}

/** Whether it is asked for each group, where no column of a joined table can stand. */
export function isAskedPerGroup(draft: Draft, { phrase, outer }: Lookup): boolean {
  return (
    outer.isGrouped &&
    !isInside(phrase, [outer.from, outer.where, ...aggregatesOf(outer), ...(groupKeysOf(draft.blocks, outer) ?? [])])
  );
}

function conditionsOf(draft: Draft, block: Block, outer: Block): Conditions | undefined {
  const scan = new Scan(draft, block);
  const found: Conditions = { filters: [], keys: [], bounds: [], tangled: [], gates: [] };
  const reads = (phrase: Phrase, { sources }: Block): boolean => draft.columnsFrom(sources, phrase).length > 0;
  for (const conjunct of conjunctsOf(block.where)) {
    if (!draft.sourcesIn(conjunct)?.every((one) => block.sources.includes(one) || outer.sources.includes(one)))
      return undefined;
    if (!reads(conjunct, outer)) found.filters.push(scan.condition(conjunct));
    else if (ownPhrases(conjunct, "nested").length > 0 || aggregatesIn(conjunct).length > 0) return undefined;
    else if (reads(conjunct, block)) {
      const links = comparisonsOf(conjunct).map((ways) =>
        ways.find(
          ({ left, right }) => reads(left, block) && !reads(left, outer) && reads(right, outer) && !reads(right, block),
        ),
      );
      if (links.length === 0 || links.includes(undefined)) found.tangled.push(conjunct);
      else {
        for (const { left, operator, right } of links.filter((link) => link !== undefined)) {
          found[operator === "=" ? "keys" : "bounds"].push({ inner: left, operator, outer: right });
        }
      }
    } else found.gates.push(conjunct);
  }
  const isUnkeyed = found.keys.length + found.bounds.length + found.tangled.length === 0 && found.gates.length > 0;
  const byInner = (a: Link, b: Link): number => scan.keyOf(a.inner).localeCompare(scan.keyOf(b.inner));
  return isUnkeyed ? undefined : { ...found, keys: found.keys.toSorted(byInner) };
}

/** Each comparison that a condition amounts to, both ways round. */
export function comparisonsOf(condition: Phrase): Comparison[][] {
  const [value, low, high] = phrasesOf(bare(condition)).map(bare);
  if (wordsOf(bare(condition)) !== "between and" || !value || !low || !high) {
    return [comparisonsIn(condition)].filter((ways) => ways.length > 0);
  }
  const atMost = (left: Phrase, right: Phrase): Comparison[] => [
    { left, operator: "<=", right },
    { left: right, operator: ">=", right: left },
  ];
  return [atMost(low, value), atMost(value, high)];
}

function summary(draft: Draft, subquery: Subquery): Summary | undefined {
  const { block } = subquery;
  const [item, other] = block.items;
  if (!item || other || block.groups || block.having || ownPhrases(item.value, "nested").length > 0) return undefined;
  const calls = aggregatesIn(item.value);
  const aggregates = calls.flatMap((call) => toAggregate(call) ?? []);
  const isOwn = draft.sourcesIn(...calls)?.every((source) => block.sources.includes(source));
  const strays = draft.columnsFrom(block.sources, item.value).some((column) => !isInside(column, calls));
  if (calls.length === 0 || aggregates.length < calls.length || !isOwn || strays) return undefined;
  const finish = (values: readonly string[]): string => {
    const text = draft.write(
      item.value,
      calls.map((call, at) => replace(call, values[at] ?? "")),
    );
    return item.value.kind === "call" ? text : `(${text})`;
  };
  return { ...subquery, aggregates, finish };
}

/** Whether only AND and OR lie between a condition and its WHEN, so that unknown counts as false. */
function decidesCase(draft: Draft, condition: Phrase): boolean {
  const above = draft.blocks.parentOf(condition);
  if (!above) return false;
  if (bare(above) !== above || /^(and|or)\b/.test(wordsOf(above))) return decidesCase(draft, above);
  const isWhen = (at: number): boolean => tokensOf(above).some((one) => one === above.parts[at] && one.key === "when");
  return wordsOf(above).startsWith("case when") && isWhen(1) && isWhen(above.parts.indexOf(condition) - 1);
}

/** `value IN (SELECT …)` is a count of the rows that equal the value. */
function membership(draft: Draft, subquery: Subquery, value: Phrase): Summary | undefined {
  const { block, outer, keys } = subquery;
  const [item, other] = block.items;
  const readsOnly = (phrase: Phrase, { sources }: Block): boolean => {
    const read = isScalar(phrase) && phrase.kind !== "parentheses" ? (draft.sourcesIn(phrase) ?? []) : [];
    return read.length > 0 && read.every((source) => sources.includes(source));
  };
  if (!item || other || block.isGrouped || block.limit || (block.distinct && !isDistinct(block))) return undefined;
  const inner = bare(item.value);
  if (!readsOnly(inner, block) || !readsOnly(value, outer)) return undefined;
  const link: Link = { inner, operator: "=", outer: value };
  return { ...subquery, keys: [...keys, link], aggregates: [ROW_COUNT], finish: ([count]) => `(${count} > 0)` };
}

function existence(draft: Draft, subquery: Subquery): Summary | undefined {
  const { block, outer, phrase, tangled, keys } = subquery;
  const keyed = draft.sourcesIn(...keys.map((key) => key.outer)) ?? [];
  const isKeyed = (link: Link): boolean => Boolean(draft.sourcesIn(link.outer)?.every((one) => keyed.includes(one)));
  // With a bound from each of two tables, only the one from the table of the keys need stay in the subquery.
  const [bound, ...more] = subquery.bounds.toSorted((a, b) => Number(isKeyed(a)) - Number(isKeyed(b)));
  if (block.isGrouped || (block.limit && !/^limit 1$/.test(wordsIn(draft, block.limit)))) return undefined;
  if (bound && tangled.length === 0 && (more.length === 0 || (!isKeyed(bound) && more.every(isKeyed)))) {
    // Some row is past a value if the furthest row is.
    const names = { "=": [], "<>": ["min", "max"], "<": ["min"], "<=": ["min"], ">": ["max"], ">=": ["max"] }[
      bound.operator
    ];
    const finish = (values: readonly string[]): string => {
      const tests = values.map((value) => `${value} ${bound.operator} ${operand(draft, bound.outer)}`);
      return `(case when ${tests.join(" or ")} then 1 else 0 end = 1)`;
    };
    const aggregates = names.map((name) => ({ name, isDistinct: false, values: [bound.inner] }));
    return subquery.keys.length > 0 ? { ...subquery, bounds: more, aggregates, finish } : undefined;
  }
  // Engines do well with an EXISTS on equalities that filters the rows.
  const tests = conjunctsOf(outer.where)
    .map(bare)
    .map((one) => (wordsOf(one) === "not" ? bare(partOf(one) ?? one) : one));
  if (!bound && tangled.length === 0 && (tests.includes(phrase) || subquery.keys.length === 0)) return undefined;
  return { ...subquery, aggregates: [ROW_COUNT], finish: ([count]) => `(${count} > 0)` };
}

function pick(draft: Draft, subquery: Subquery): Lookup | undefined {
  const { block, scan, bounds } = subquery;
  const [item, other] = block.items;
  const limit =
    block.limit && wordsIn(draft, block.limit).match(/^(?:limit 1|fetch first (?:1 )?rows? only)(?: offset (\d+))?$/);
  if (!item || other || item.value.kind === "star" || !limit || !block.order) return undefined;
  const position = Number(limit[1] ?? 0) + 1;
  const order: { value: Phrase; direction: string }[] = [];
  for (const part of block.order.parts) {
    const last = order.at(-1);
    if (isPhrase(part)) {
      const value = keyValue(draft.blocks, block, part);
      if (!value) return undefined;
      order.push({ value, direction: "" });
    } else if (last && part.key !== ",") last.direction += ` ${part.key}`;
  }
  const groups = groupKeysOf(draft.blocks, block);
  const read = draft.sourcesIn(item.value, block.having, ...order.map(({ value }) => value), ...(groups ?? []));
  const [first] = order;
  if (!first || !groups || !read?.every((source) => block.sources.includes(source))) return undefined;
  if ((block.isGrouped && !block.groups) || (block.distinct && (position > 1 || !isDistinct(block)))) return undefined;
  const isSortKey = (value: Phrase): boolean => scan.keyOf(value) === scan.keyOf(first.value);
  // A bound keeps NULLs out, so the first value in order is the least or the greatest.
  if (position === 1 && !block.isGrouped && isSortKey(item.value) && bounds.some(({ inner }) => isSortKey(inner))) {
    const name = first.direction.includes("desc") ? "max" : "min";
    return {
      ...subquery,
      aggregates: [{ name, isDistinct: false, values: [item.value] }],
      finish: ([value = ""]) => value,
    };
  }
  return { ...subquery, value: item.value, order, position };
}

function wordsIn(draft: Draft, phrase: Phrase): string {
  return draft.write(phrase).toLowerCase().replaceAll(/\s+/g, " ");
}

/** The text of a value, fit to stand beside a comparison. */
export function operand(draft: Draft, value: Phrase, text = draft.write(value)): string {
  const isTight =
    /column|call|cast|conversion|literal/.test(value.kind) || tokensOf(value).every(({ key }) => /^[-+*/]$/.test(key));
  return isTight ? text : `(${text})`;
}
