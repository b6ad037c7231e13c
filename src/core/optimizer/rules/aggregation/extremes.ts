import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { replace } from "../../../sql/phrases/edit.ts";
import type { Phrase } from "../../../sql/phrases/phrase.ts";
import { bare } from "../../../sql/phrases/terms.ts";
import { isScalar } from "../know/functions.ts";
import type { Draft } from "./draft.ts";
import { type Aggregate, skipsEmptyRows } from "./measures.ts";
import { differenceIn } from "./separate-sides.ts";

/**
 * The least or greatest difference between a row and its matches in `source` is the one to an extreme match.
 * @param ask - Gives a subquery over a row's matches.
 */
export async function extremeDifference(
  draft: Draft,
  { block, source, ask }: { block: Block; source: Source; ask: (value: string) => string },
  { name, values: [value], filter }: Aggregate,
): Promise<string | undefined> {
  const difference = value && isScalar(value) && differenceIn(draft, bare(value));
  if (!value || !difference || filter || !/^(min|max)$/.test(name)) return undefined;
  const reads = (phrase: Phrase): boolean => draft.columnsFrom([source], phrase).length > 0;
  const [own, other] = reads(difference.to) ? [difference.to, difference.from] : [difference.from, difference.to];
  if (reads(other) || draft.sourcesIn(own)?.length !== 1) return undefined;
  if (draft.blocks.isNullable(source) && !skipsEmptyRows({ name, isDistinct: false, values: [own] })) return undefined;
  const kindOf = async (phrase: Phrase): Promise<string> =>
    draft.dialect.kindOf(await draft.typeOf(draft.write(phrase), block));
  const kinds = [await kindOf(own), await kindOf(other)];
  if (!kinds.every((kind) => /integer|decimal|float|date|timestamp/.test(kind))) return undefined;
  const text = draft.write(own);
  const opposite = name === "min" ? "max" : "min";
  // NaN is the greatest number whatever its sign, so numbers that can be NaN are negated and keep their aggregate.
  const subtracted = /float|decimal/.test(kinds[0] ?? "")
    ? `(-${ask(`${name}(-(${text}))`)})`
    : ask(`${opposite}(${text})`);
  return `${name}(${draft.write(value, [replace(own, own === difference.to ? ask(`${name}(${text})`) : subtracted)])})`;
}
