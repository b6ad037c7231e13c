import type { Block } from "../../sql/phrases/blocks.ts";
import { type Edit, isWithin, remove, replace } from "../../sql/phrases/edit.ts";
import { lastNameOf, type Phrase, partOf, phrasesOf } from "../../sql/phrases/phrase.ts";
import { argumentsOf, columnName, ownPhrases, wordsOf } from "../../sql/phrases/terms.ts";
import { addClause } from "./clause-edits.ts";
import { hasNoTies } from "./first-row.ts";
import { isDistinct, isOrderFree, isPredictable } from "./know/functions.ts";
import { windowOf } from "./know/windows.ts";
import type { Query } from "./query.ts";
import type { Rule } from "./rule.ts";

const WHOLE_FRAME = /(rows|range|groups) between unbounded preceding and unbounded following \)$/;

export const windowsToGroups: Rule = {
  name: "windows-to-groups",
  aim: "both",
  why: "DISTINCT over aggregates of whole partitions becomes GROUP BY, which works each result out once and not for every row.",
  *find(query) {
    for (const block of query.all) {
      if (!isDistinct(block) || block.isGrouped || block.qualify || !isPredictable(block.select)) continue;
      const calls = [...new Set([block.select, block.order].flatMap((part) => ownPhrases(part, "call")))];
      const windowed = calls.filter((call) => partOf(call, "window"));
      const keys = sharedPartition(query, block, windowed);
      if (!keys || partOf(block.select, "windows") || !readsOnly(query, block, keys, windowed)) continue;
      // The DISTINCT stays. Where all keys are selected, another rule removes it.
      yield [
        ...windowed.flatMap((call) => asAggregate(query, block, call) ?? []),
        addClause(query, block, `group by ${keys.map((key) => query.textOf(key)).join(", ")}`),
      ];
    }
  },
};

/** The edits that make a call over a whole partition an aggregate of it. */
function asAggregate(query: Query, block: Block, call: Phrase): Edit[] | undefined {
  const window = windowOf(call);
  if (!window) return undefined;
  const isWhole = window.isFramed ? WHOLE_FRAME.test(wordsOf(partOf(call, "window"))) : window.order.length === 0;
  if (isOrderFree(call)) return isWhole ? phrasesOf(call, "window").map((one) => remove(query.text, one)) : undefined;
  const end = /^(first|last)_value$/.exec(lastNameOf(call))?.[1];
  const [value] = argumentsOf(call);
  // Without a frame, every row sees the partition's first row, but not its last.
  const seesEnd = isWhole || (end === "first" && !window.isFramed);
  const isPlain = wordsOf(call) === "( )" && window.order.length > 0 && query.dialect.name === "duckdb";
  if (!end || !value || !seesEnd || !isPlain || !window.partition.every((key) => query.sourceOf(key))) return undefined;
  const sorted = window.order.map(
    (key) => `${query.textOf(key.value)}${key.descends ? " desc" : ""}${key.nulls ? ` nulls ${key.nulls}` : ""}`,
  );
  return hasNoTies(query, block, window)
    ? [replace(call, `${end}(${query.textOf(value)} order by ${sorted.join(", ")})`)]
    : undefined;
}

/** None for `over ()`: of no rows, an aggregate would make one. */
function sharedPartition(query: Query, block: Block, calls: readonly Phrase[]): readonly Phrase[] | undefined {
  const partitions = calls.map((call) => asAggregate(query, block, call) && windowOf(call)?.partition);
  const [first] = partitions;
  const covers = (some: readonly Phrase[], others: readonly Phrase[]): boolean =>
    others.every((other) => some.some((one) => query.same(one, other)));
  const readsRows = (key: Phrase): boolean =>
    ownPhrases(key, "column").length > 0 && ownPhrases(key, "column").every((column) => query.sourceOf(column));
  if (!first || first.length === 0 || !first.every(readsRows)) return undefined;
  return partitions.every((keys) => keys && covers(keys, first) && covers(first, keys)) ? first : undefined;
}

function readsOnly(query: Query, block: Block, keys: readonly Phrase[], windowed: readonly Phrase[]): boolean {
  const isAlias = (column: Phrase): boolean =>
    block.order !== undefined &&
    isWithin(column, block.order) &&
    !query.sourceOf(column) &&
    block.items.some(({ name }) => name === columnName(column));
  const isFixed = (phrase: Phrase): boolean => {
    if (windowed.includes(phrase) || keys.some((key) => query.same(key, phrase))) return true;
    if (phrase.kind === "column") return isAlias(phrase);
    return phrase.kind !== "star" && phrase.kind !== "nested" && phrasesOf(phrase).every(isFixed);
  };
  return block.items.every(({ value }) => isFixed(value)) && (!block.order || isFixed(block.order));
}
