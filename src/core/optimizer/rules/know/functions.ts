import { isAggregate } from "../../../sql/outline.ts";
import type { Block } from "../../../sql/phrases/blocks.ts";
import { everyPhrase, lastNameOf, namesOf, type Phrase, partOf, says } from "../../../sql/phrases/phrase.ts";
import { ownPhrases, wordsOf } from "../../../sql/phrases/terms.ts";

/** Any other function may be random, give several rows, or be a user's aggregate. */
const SCALARS = new Set(
  (
    "abs ceil ceiling floor round trunc sign sqrt exp ln log log2 log10 pow power mod greatest least coalesce nullif " +
    "ifnull nvl if nullifzero zeroifnull lower upper length char_length trim ltrim rtrim substr substring left right " +
    "replace concat concat_ws position strpos starts_with split_part md5 extract date_part datepart date_trunc " +
    "datetrunc date_diff datediff year quarter month week day hour minute dayofweek isodow epoch date strftime " +
    "to_char last_day add_months make_date now rollup cube grouping"
  ).split(" "),
);
const IGNORES_ORDER = /^(count|sum|avg|mean|min|max|median|(bool|var|covar|regr)_\w+|stddev\w*|variance|corr)$/;
const IGNORES_DUPLICATES = /^(min|max|bool_and|bool_or)$/;

const isScalarCall = (call: Phrase): boolean =>
  SCALARS.has(lastNameOf(call)) && namesOf(partOf(call, "path")).length === 1;

/** Whether all that it calls is known to be repeatable and to give one value. */
export function isPredictable(phrase: Phrase): boolean {
  const isKnown = (call: Phrase): boolean =>
    isScalarCall(call) || isAggregate(lastNameOf(call)) || partOf(call, "window") !== undefined;
  return everyPhrase(phrase, "call").every(isKnown) && everyPhrase(phrase, "method", "sample", "expand").length === 0;
}

/** Whether its value depends on one row alone. */
export function isScalar(phrase: Phrase): boolean {
  return (
    ownPhrases(phrase, "nested", "method", "lambda").length === 0 && ownPhrases(phrase, "call").every(isScalarCall)
  );
}

export const isOrderFree = (call: Phrase): boolean => IGNORES_ORDER.test(lastNameOf(call));

/** Not DISTINCT ON, nor NORMALIZE. */
export const isDistinct = ({ distinct }: Block): boolean => wordsOf(distinct) === "distinct";

/** What a block computes from the rows that its WHERE lets through. */
function resultsOf({ items, having, qualify, order }: Block): Phrase[] {
  return [...items.map(({ phrase }) => phrase), having, qualify, order].filter((part) => part !== undefined);
}

function foldsIn(block: Block): Phrase[] {
  const calls = resultsOf(block).flatMap((part) => everyPhrase(part, "call"));
  return calls.filter((call) => !isScalarCall(call));
}

/** Whether its result is the same however often each row of its FROM clause comes. */
export function ignoresDuplicates(block: Block): boolean {
  if (block.sources.some(({ join }) => join === "other") || !isPredictable(block.select)) return false;
  if (!block.isGrouped) return isDistinct(block) && !block.hasWindows;
  return foldsIn(block).every(
    (call) => partOf(call, "window") ?? (IGNORES_DUPLICATES.test(lastNameOf(call)) || says(call, "distinct")),
  );
}

/** Whether the order in which it gets its rows can change no more than the order of its own. */
export function ignoresOrder(block: Block): boolean {
  const sorts = (call: Phrase): boolean => says(partOf(call, "window") ?? call, "order");
  return (
    (!block.limit || block.order !== undefined) &&
    (!block.distinct || isDistinct(block)) &&
    block.sources.every(({ join }) => join !== "other") &&
    foldsIn(block).every((call) => sorts(call) || (isOrderFree(call) && !says(partOf(call, "window"), "rows")))
  );
}
