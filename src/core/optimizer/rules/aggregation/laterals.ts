import { fold } from "../../../../kernel/text.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, remove, replace } from "../../../sql/phrases/edit.ts";
import { aliasOf, namesOf, partOf, phrasesOf, spanOf } from "../../../sql/phrases/phrase.ts";
import { aggregatesIn, bare, columnName } from "../../../sql/phrases/terms.ts";
import { groupKeysOf } from "../know/keys.ts";
import { hasStar, isInside } from "./clauses.ts";
import { atFirst, type Draft, lastWord, type Step } from "./draft.ts";

/** Asks for each column of a lateral subquery that gives one row in a subquery of its own, for the later steps. */
export const lateralsToLookups: Step = (draft) =>
  atFirst(draft.blocks.all, (block) =>
    atFirst(block.sources.slice(1).toReversed(), (source) => unjoined(draft, block, source)),
  );

function unjoined(draft: Draft, block: Block, source: Source): Edit[] | undefined {
  const inner = source.phrase.kind === "derived" && draft.blocks.blockOf(draft.blocks.queryOf(source));
  if (!inner || !inner.from || !inner.query || !draft.sourcesIn(source.phrase)?.length) return undefined;
  const isAlways = source.on ? /^(true|1\s*=\s*1)$/i.test(draft.write(bare(source.on))) : source.using.length === 0;
  const isLast = block.sources.at(-1) === source;
  const isChain = block.sources.every(({ join }) => /from|inner|cross|left/.test(join));
  if (!isAlways || !isChain || (!isLast && source.join === "from") || !givesOneRow(draft, inner, source))
    return undefined;
  const isStarred = block.items.some(
    ({ value }) => value.kind === "star" && fold(namesOf(value).at(-1) ?? source.name) === source.name,
  );
  const keys = groupKeysOf(draft.blocks, block);
  if (isStarred || !keys) return undefined;
  const rest = draft.write([spanOf(inner.from)[0], spanOf(inner.query)[1]]);
  const edits = [remove(draft.text, source.span)];
  for (const column of new Set(draft.columnsFrom([source], block.select, block.order))) {
    const value = draft.blocks.itemOf(source, columnName(column))?.value;
    if (!value || draft.blocks.around(column)[0] !== block || isInside(column, [block.from, ...keys])) return undefined;
    const text = `(select ${draft.write(value)} ${rest})`;
    const item = block.items.find((one) => bare(one.value) === column && aliasOf(one.phrase) === undefined);
    edits.push(item ? replace(item.value, `${text} as ${lastWord(column)}`) : replace(column, text));
  }
  return edits;
}

/** Whether the join keeps each row once, and each item means the same without the others. */
function givesOneRow(draft: Draft, inner: Block, { join }: Source): boolean {
  const { distinct, groups, having, qualify, hasWindows, order, limit, items, query } = inner;
  if (distinct || groups || having || qualify || hasWindows || hasStar(inner) || partOf(query, "with")) return false;
  if (inner.isGrouped) return !order && !limit && items.every(({ value }) => aggregatesIn(value).length > 0);
  const namesItem = (order ? phrasesOf(order) : []).some(
    (key) => key.kind === "literal" || (key.kind === "column" && !draft.blocks.sourceOf(key)),
  );
  return join === "left" && !namesItem && limit !== undefined && /^limit\s+1$/i.test(draft.write(limit));
}
