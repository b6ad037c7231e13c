import { fold } from "../../../../kernel/text.ts";
import type { Block, Item, Source } from "../../../sql/phrases/blocks.ts";
import { lastNameOf, namesOf, type Phrase, phrasesOf, says, tokensOf } from "../../../sql/phrases/phrase.ts";
import {
  aggregatesIn,
  bare,
  columnName,
  comparisonsIn,
  conjunctsOf,
  ownPhrases,
  wordsOf,
} from "../../../sql/phrases/terms.ts";
import type { Query } from "../query.ts";
import { isDistinct, isPredictable } from "./functions.ts";

export interface Key {
  /** In lower case. None where there is at most one row. */
  readonly columns: readonly string[];
  /** Whether rows with NULL in them may repeat. */
  readonly repeatsNulls: boolean;
}

/** What a block groups by, with positions, aliases and ALL written out. `undefined` for ROLLUP and its kind. */
export function groupKeysOf(query: Query, block: Block): Phrase[] | undefined {
  const { groups, items } = block;
  if (!groups) return [];
  const hasStar = items.some(({ value }) => value.kind === "star");
  if (says(groups, "all")) {
    const folds = ({ value }: Item): boolean => aggregatesIn(value).length + ownPhrases(value, "window").length > 0;
    const readsRows = ({ value }: Item): boolean => ownPhrases(value, "column").length > 0;
    return hasStar
      ? undefined
      : items.filter((item) => !folds(item) && readsRows(item)).map(({ value }) => bare(value));
  }
  const keys = phrasesOf(groups).map((written) => {
    const key = bare(written);
    const isSet = key.kind === "parentheses" || says(key, "sets") || /^(rollup|cube)$/.test(lastNameOf(key));
    return isSet ? undefined : keyValue(query, block, key);
  });
  return keys.every((key) => key !== undefined) ? keys : undefined;
}

/** A key of GROUP BY or ORDER BY, or the item that it names by position or alias. `undefined` if that is not known. */
export function keyValue(query: Query, { items }: Block, key: Phrase): Phrase | undefined {
  const isAlias = key.kind === "column" && namesOf(key).length === 1 && !query.sourceOf(key);
  if (key.kind !== "literal" && !isAlias) return bare(key);
  if (!isAlias && items.some(({ value }) => value.kind === "star")) return undefined;
  const item = isAlias ? items.find(({ name }) => name === columnName(key)) : items[Number(tokensOf(key)[0]?.text) - 1];
  return item && bare(item.value);
}

/** The items that hold a grouped block's keys, if all are there. No two of its rows agree in them. */
export function keyItemsOf(query: Query, block: Block): Item[] | undefined {
  const keys = block.isGrouped && isPredictable(block.select) ? groupKeysOf(query, block) : undefined;
  const items = keys?.map((key) => block.items.find(({ value }) => query.same(value, key)));
  return items?.every((item) => item !== undefined) ? items : undefined;
}

/** The unique keys of a FROM item by itself: declared ones, and those that GROUP BY or DISTINCT make. */
export function uniqueKeysOf(query: Query, source: Source): Key[] {
  const declared = query.factsOf(source)?.uniqueKeys.map((key) => key.map(fold));
  if (declared) {
    const isNullable = (name: string): boolean => !query.columnFacts(source, name)?.notNull;
    return declared.map((columns) => ({ columns, repeatsNulls: columns.some(isNullable) }));
  }
  const block = query.blockOf(query.queryOf(source));
  if (!block || query.isRenamed(source) || !isPredictable(block.select)) return [];
  const made = [keyItemsOf(query, block), isDistinct(block) ? block.items : undefined].flatMap((items) =>
    items ? [{ columns: items.map(({ name }) => name ?? "*"), repeatsNulls: false }] : [],
  );
  const isNamed = (name: string): boolean => Boolean(query.itemOf(source, name) ?? query.starredFrom(source, name));
  return [...made, ...passedKeys(query, block)].filter(({ columns }) => columns.every(isNamed));
}

/** The keys of a block's only source, under the names that the block gives them. */
export function passedKeys(query: Query, { sources: [source, ...others], isGrouped, items }: Block): Key[] {
  if (!source || others.length > 0 || isGrouped) return [];
  const passesAll = items.some(({ value }) => value.kind === "star" && phrasesOf(value).length === 0);
  return uniqueKeysOf(query, source).flatMap((key) => {
    const columns = key.columns.map((name) => {
      const holds = ({ value }: Item): boolean => query.sourceOf(value) === source && columnName(value) === name;
      return passesAll ? name : items.find(holds)?.name;
    });
    return columns.every((name) => name !== undefined) ? [{ ...key, columns }] : [];
  });
}

/** Whether a column is never NULL in the rows that a block's WHERE lets through. */
export function isNeverNull(query: Query, block: Block, column: Phrase): boolean {
  const source = query.sourceOf(column);
  if (!source) return false;
  const rejects = (condition: Phrase): boolean => {
    const tested = wordsOf(bare(condition)) === "is not null" ? phrasesOf(bare(condition)) : [];
    return [...tested, ...comparisonsIn(condition).map(({ left }) => left)].some((side) => query.same(side, column));
  };
  const isDeclared = query.columnFacts(source, columnName(column))?.notNull === true && !query.isNullable(source);
  return isDeclared || conjunctsOf(block.where).some(rejects);
}
