import type { Block } from "../../../sql/phrases/blocks.ts";
import { insertAfter, remove, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, isPhrase, type Phrase, partOf, phrasesOf, type Token } from "../../../sql/phrases/phrase.ts";
import { aggregatesIn, wordsOf } from "../../../sql/phrases/terms.ts";
import { ignoresDuplicates, ignoresOrder, isDistinct, isPredictable } from "../know/functions.ts";
import { keyItemsOf, passedKeys } from "../know/keys.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import { isMembershipTest, readersOf } from "../know/readers.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";

export const needlessOrder: Rule = {
  name: "needless-order",
  aim: "both",
  why: "An ORDER BY whose order nothing uses is removed, which saves a sort.",
  *find(query) {
    for (const inner of everyPhrase(query.root, "query")) {
      const block = query.blockOf(inner);
      const order = block?.order ?? partOf(inner, "order");
      const picksRows = partOf(inner, "top") ?? block?.limit ?? (block?.distinct && !isDistinct(block));
      const makesGroup = !block?.groups && aggregatesIn(order).length > 0;
      if (!order || picksRows || makesGroup) continue;
      if (isOrderLost(query, inner)) yield [remove(query.text, order)];
    }
  },
};

/** SQL promises no order of a subquery, but engines often keep it, and people count on that. */
function isOrderLost(query: Query, inner: Phrase | undefined): boolean {
  if (isMembershipTest(query, inner)) return true;
  const readers = readersOf(query, inner);
  const loses = (block: Block): boolean =>
    ignoresOrder(block) && (block.isGrouped || block.order !== undefined || isOrderLost(query, block.query));
  return readers.length > 0 && readers.every(({ block }) => loses(block));
}

/** In front of a join, fewer rows save work even where duplicates do no harm, so there they count as mattering. */
function areDuplicatesLost(query: Query, inner: Phrase | undefined): boolean {
  if (!inner || partOf(inner, "top")) return false;
  const readers = readersOf(query, inner);
  const loses = (block: Block): boolean => block.sources.length === 1 && ignoresDuplicates(block);
  return isMembershipTest(query, inner) || (readers.length > 0 && readers.every(({ block }) => loses(block)));
}

function hasDistinctRows(query: Query, block: Block): boolean {
  const keepsKey = isPredictable(block.select) && passedKeys(query, block).some(({ repeatsNulls }) => !repeatsNulls);
  return keepsKey || keyItemsOf(query, block) !== undefined;
}

export const needlessDistinct: Rule = {
  name: "needless-distinct",
  aim: "both",
  why: "A DISTINCT is removed where the rows are distinct already, or where duplicates cannot matter.",
  *find(query) {
    for (const block of query.all) {
      const { distinct } = block;
      if (!distinct || !isDistinct(block)) continue;
      const isLost = !block.limit && areDuplicatesLost(query, block.query);
      if (isLost || hasDistinctRows(query, block)) yield [remove(query.text, distinct)];
    }
  },
};

export const unionAll: Rule = {
  name: "union-all",
  aim: "speed",
  why: "UNION becomes UNION ALL where there can be no duplicates or they cannot matter, which saves comparing all rows.",
  *find(query) {
    for (const set of everyPhrase(query.root, "set").filter((one) =>
      /^(union( all| distinct)? ?)+$/.test(wordsOf(one)),
    )) {
      const whole = query.parentOf(set);
      const edits = set.parts.flatMap((part, index) => {
        const next = set.parts[index + 1];
        if (!next || isPhrase(part) || part.key !== "union") return [];
        return isPhrase(next)
          ? insertAfter(part, inCaseOf(part, " all"))
          : next.key === "all"
            ? []
            : replace(next, inCaseOf(part, "all"));
      });
      // It is the UNION that ends a recursion.
      const definition = query.parentOf(query.parentOf(whole));
      const recurses = everyPhrase(set, "table").some(
        (table) => definition && query.definitionOf(table) === definition,
      );
      if (edits.length > 0 && !recurses && (areDuplicatesLost(query, whole) || areDisjoint(query, set))) yield edits;
    }
  },
};

const inCaseOf = ({ text }: Token, word: string): string => (text === text.toUpperCase() ? word.toUpperCase() : word);

/** Whether each branch has distinct rows, which stay so in the types of the whole, and a label that no other has. */
function areDisjoint(query: Query, set: Phrase): boolean {
  const blocks = phrasesOf(set).map((branch) => query.blockOf(branch));
  if (!blocks.every((block) => block !== undefined)) return false;
  if (blocks.some(({ items }) => items.some(({ value }) => value.kind === "star"))) return false;
  const columnAt = (position: number): (Phrase | undefined)[] => blocks.map(({ items }) => items[position]?.value);
  const isLabel = (position: number): boolean =>
    [integerIn, (value?: Phrase) => stringIn(value)?.trim().toLowerCase()].some((read) => {
      const labels = columnAt(position).map((value) => read(value));
      return !labels.includes(undefined) && new Set<unknown>(labels).size === blocks.length;
    });
  const keepsValues = (position: number): boolean => {
    const types = new Set(columnAt(position).map((value) => value && query.typeOf(value)));
    return isLabel(position) || (types.size === 1 && !types.has(undefined));
  };
  const staysDistinct = (block: Block): boolean => {
    const key = keyItemsOf(query, block) ?? (isDistinct(block) ? block.items : undefined);
    return key?.every((item) => keepsValues(block.items.indexOf(item))) ?? false;
  };
  // Teradata cuts every branch's text to the length of the first one's.
  const isCut = query.dialect.name === "teradata";
  const isWhole = (position: number): boolean =>
    !isCut || new Set(columnAt(position).map((value) => stringIn(value)?.length)).size === 1;
  const hasLabel = blocks[0]?.items.some((_, position) => isLabel(position) && isWhole(position)) ?? false;
  return hasLabel && blocks.every(staysDistinct);
}
