import { fold } from "../../../../kernel/text.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { isWithin } from "../../../sql/phrases/edit.ts";
import { everyPhrase, lastNameOf, namesOf, type Phrase, partOf, phrasesOf, says } from "../../../sql/phrases/phrase.ts";
import { columnName, ownPhrases, wordsOf } from "../../../sql/phrases/terms.ts";
import type { Query } from "../query.ts";
import { integerIn } from "./literals.ts";

/** A FROM item that reads a subquery, with the block that it is in. */
export interface Reader {
  readonly block: Block;
  readonly source: Source;
}

export function everySource(query: Query): Reader[] {
  return query.all.flatMap((block) => block.sources.map((source) => ({ block, source })));
}

/** All that read a query in FROM or WITH. None if something reads it that is not followed here, such as a PIVOT. */
export function readersOf(query: Query, inner: Phrase | undefined): Reader[] {
  const readers = everySource(query).filter(({ source }) => inner && query.queryOf(source) === inner);
  const definition = query.parentOf(query.parentOf(inner));
  return definition?.kind === "definition" && usesOf(query, definition).length !== readers.length ? [] : readers;
}

/** The tables that name a definition of WITH. */
export function usesOf(query: Query, definition: Phrase): Phrase[] {
  return everyPhrase(query.root, "table").filter((table) => query.definitionOf(table) === definition);
}

/** Whether a query follows IN or EXISTS, to which neither order nor duplicates matter. */
export function isMembershipTest(query: Query, inner: Phrase | undefined): boolean {
  const value = query.parentOf(query.parentOf(inner));
  const test = query.parentOf(value);
  return value?.kind === "other" && /^(exists|(not )?in)$/.test(wordsOf(test)) && test?.parts.at(-1) === value;
}

/** Every column in a block, its ORDER BY and its subqueries. */
export function columnsIn({ select, order }: Block): Phrase[] {
  return [...new Set([select, order].flatMap((part) => (part ? everyPhrase(part, "column") : [])))];
}

/** Whether a star of the block stands for columns of the source. */
function isStarred({ block, source }: Reader): boolean {
  return everyPhrase(block.select, "star").some((star) => {
    const qualifier = namesOf(star).at(-1);
    return qualifier === undefined ? block.items.some(({ value }) => value === star) : fold(qualifier) === source.name;
  });
}

/** The columns of a block that are, or may be, a source's. `undefined` if the block may read more than those. */
export function readsOf(query: Query, reader: Reader): Phrase[] | undefined {
  const { block, source } = reader;
  if (isStarred(reader) || block.sources.some(({ join }) => join === "other")) return undefined;
  // DuckDB's `a.lower()` reads a column where a schema seems to stand.
  if (everyPhrase(block.select, "call").some((call) => namesOf(partOf(call, "path")).length > 1)) return undefined;
  const known = query.columnsOf(source);
  const reads: Phrase[] = [];
  for (const column of columnsIn(block).filter((one) => !isWithin(one, source.phrase))) {
    const [holder, names] = [query.sourceOf(column), namesOf(column).map(fold)];
    if (holder === source) reads.push(column);
    else if (holder) continue;
    else if (names.length === 1 && (known?.includes(columnName(column)) ?? true)) reads.push(column);
    // A whole row, or a field of a column.
    else if (names.some((name) => name === source.name || (known?.includes(name) ?? true))) return undefined;
  }
  return reads;
}

/** How many items at the start of the select list must keep their places, because a clause refers to one by position. */
export function itemsCounted({ groups, order, items }: Block): number {
  if (says(order, "all")) return items.length;
  const keys = [groups, order].flatMap((clause) => (clause ? phrasesOf(clause) : []));
  const nests = (key: Phrase): boolean =>
    key.kind === "parentheses" || says(key, "sets") || /^(rollup|cube)$/.test(lastNameOf(key));
  const positions = keys.flatMap((key) => (nests(key) ? ownPhrases(key, "literal") : [key]));
  return Math.max(0, ...positions.map((position) => integerIn(position) ?? 0));
}
