import { fold } from "../../../../kernel/text.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, insertAfter, isWithin, remove, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, namesOf, type Phrase, phrasesOf, says, tokensOf } from "../../../sql/phrases/phrase.ts";
import { aggregatesIn, columnName } from "../../../sql/phrases/terms.ts";
import { isDistinct } from "../know/functions.ts";
import type { Draft } from "./draft.ts";

export const hasStar = ({ items }: Block): boolean => items.some(({ value }) => value.kind === "star");
export const aggregatesOf = ({ select, order }: Block): Phrase[] => [
  ...new Set([...aggregatesIn(select), ...aggregatesIn(order)]),
];

/** Whether no repeat of an input row can show but through an aggregate. */
export const foldsRows = (block: Block): boolean => block.isGrouped || (isDistinct(block) && !block.hasWindows);

/** Whether its FROM is a chain of inner and left joins, of items that do not read each other, with no sampling. */
export function joinsPlainly(draft: Draft, { sources, select }: Block): boolean {
  const isPlain = ({ join, phrase }: Source): boolean =>
    /from|inner|cross|left/.test(join) && /table|derived/.test(phrase.kind) && draft.sourcesIn(phrase)?.length === 0;
  return sources.length > 0 && sources.every(isPlain) && phrasesOf(select, "sample", "expand").length === 0;
}

export const isInside = (phrase: Phrase, places: readonly (Phrase | undefined)[]): boolean =>
  places.some((place) => place && isWithin(phrase, place));

/** Gives a block's WHERE these conditions in place of its own. */
export function setWhere(draft: Draft, { where, from }: Block, conditions: readonly string[]): Edit[] {
  const text = `where ${conditions.join(" and ")}`;
  if (where) return [conditions.length > 0 ? replace(where, text) : remove(draft.text, where)];
  return from && conditions.length > 0 ? [insertAfter(from, `\n${text}`)] : [];
}

/** Adds joins that see every item of FROM. */
export function appendJoins({ from }: Block, joins: readonly string[]): Edit[] {
  const commas = tokensOf(from).filter(({ key }) => key === ",");
  return from ? [...commas.map((comma) => replace(comma, " cross join ")), insertAfter(from, joins.join(""))] : [];
}

/** Spells out the stars of a select list, so that columns added to FROM stay out of it. */
export async function fixStars(draft: Draft, block: Block, widened?: Source): Promise<Edit[] | undefined> {
  const edits: Edit[] = [];
  for (const { value } of block.items.filter((item) => item.value.kind === "star")) {
    const qualifier = namesOf(value).map(fold).at(-1);
    if (qualifier !== undefined && qualifier !== widened?.name) continue;
    const sources = block.sources.filter(({ name }) => qualifier === undefined || name === qualifier);
    const isPlain = phrasesOf(value).length === 0 && says(value, "*");
    if (!isPlain || sources.some(({ name, using }) => name === "" || (qualifier === undefined && using.length > 0))) {
      return undefined;
    }
    const listed: string[] = [];
    for (const source of sources) {
      const name = draft.nameOf(source);
      const columns = source === widened ? await draft.describe(`${name}.*`, block) : undefined;
      listed.push(...(columns?.map((column) => `${name}.${draft.dialect.quote(column.name)}`) ?? [`${name}.*`]));
    }
    edits.push(replace(value, listed.join(", ")));
  }
  return edits;
}

/** Whether every column of the block is known to come from some FROM item, or to be an alias after the grouping. */
export function isPlaced(draft: Draft, block: Block): boolean {
  const calls = aggregatesOf(block);
  const isAlias = (column: Phrase): boolean =>
    isInside(column, [block.having, block.order]) &&
    !isInside(column, calls) &&
    block.items.some(({ name }) => name === columnName(column)) &&
    !block.sources.some((source) => draft.blocks.columnsOf(source)?.includes(columnName(column)) ?? true);
  const columns = [block.select, block.order].flatMap((part) => (part ? everyPhrase(part, "column") : []));
  return columns.every((column) => draft.sourcesIn(column) ?? isAlias(column));
}

/** Whether a FROM item is a query that has grouped its rows already. */
export function isFolded(draft: Draft, source: Source): boolean {
  const block = draft.blocks.blockOf(draft.blocks.queryOf(source));
  const [only, other] = block?.sources ?? [];
  const passesOn = only && !other && !isWithin(only.phrase, draft.blocks.definitionOf(only.phrase) ?? [0, 0]);
  return block !== undefined && (foldsRows(block) || Boolean(passesOn && isFolded(draft, only)));
}
