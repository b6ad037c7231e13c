import { uniqueBy } from "../../../kernel/collections.ts";
import type { Block } from "../../sql/phrases/blocks.ts";
import { replace } from "../../sql/phrases/edit.ts";
import { type Phrase, partOf, says, tokensOf } from "../../sql/phrases/phrase.ts";
import { columnName, conjunctsOf, ownPhrases } from "../../sql/phrases/terms.ts";
import { addCondition, asConjunct, removeCondition } from "./clause-edits.ts";
import { isDistinct, isPredictable, isScalar } from "./know/functions.ts";
import { groupKeysOf } from "./know/keys.ts";
import { type Reader, readersOf } from "./know/readers.ts";
import { windowOf } from "./know/windows.ts";
import type { Query } from "./query.ts";
import type { Rule } from "./rule.ts";

export const havingToWhere: Rule = {
  name: "having-to-where",
  aim: "both",
  why: "A condition on the grouping columns moves from HAVING to WHERE, so that its rows are never grouped.",
  *find(query) {
    for (const block of query.all) {
      const keys = groupKeysOf(query, block) ?? [];
      const isKey = (column: Phrase): boolean =>
        query.sourceOf(column) !== undefined && keys.some((key) => query.same(key, column));
      for (const condition of keys.length > 0 && block.from ? conjunctsOf(block.having) : []) {
        if (!isScalar(condition) || !ownPhrases(condition, "column").every(isKey)) continue;
        const added = addCondition(query, block, asConjunct(condition, query.textOf(condition)));
        yield [...added, ...removeCondition(query, condition)];
      }
    }
  },
};

export const pushFilter: Rule = {
  name: "push-filter",
  aim: "speed",
  why: "A filter moves into the WITH query or below the window whose rows it would discard, so they are never computed.",
  *find(query) {
    for (const block of query.all) {
      const readers = readersOf(query, block.query);
      // Engines push filters into other subqueries themselves.
      const isFenced = readers.length > 1 || says(query.parentOf(query.parentOf(block.query)), "materialized");
      const picksRows = block.limit ?? (block.distinct && !isDistinct(block));
      if (!(isFenced || block.hasWindows) || picksRows || !block.from || !isPredictable(block.select)) continue;
      const [first = [], ...others] = readers.map((reader) => filtersOf(query, reader, block));
      for (const filter of first) {
        const twins = others.map((filters) => filters.find(({ inside }) => inside === filter.inside));
        if (!twins.every((twin) => twin !== undefined)) continue;
        // Two of one WHERE would be removed by edits that overlap. The one that stays does no harm.
        const moved = uniqueBy([filter, ...twins], ({ owner }) => owner);
        yield [
          ...addCondition(query, block, filter.inside),
          ...moved.flatMap(({ condition }) => removeCondition(query, condition)),
        ];
      }
    }
  },
};

interface Filter {
  readonly owner: Block;
  readonly condition: Phrase;
  /** As the subquery would write it. */
  readonly inside: string;
}

function filtersOf(query: Query, reader: Reader, inner: Block): Filter[] {
  if (query.isNullable(reader.source)) return [];
  const present = conjunctsOf(inner.where).map((condition) => query.textOf(condition));
  return conjunctsOf(reader.block.where).flatMap((condition) => {
    const edits = ownPhrases(condition, "column").map((column) => {
      const text = insideName(query, reader, inner, column);
      return text === undefined ? undefined : replace(column, text);
    });
    if (!isScalar(condition) || edits.length === 0 || !edits.every((edit) => edit !== undefined)) return [];
    const inside = asConjunct(condition, query.textOf(condition, edits));
    return present.includes(inside) ? [] : [{ owner: reader.block, condition, inside }];
  });
}

/** How the subquery writes a column, if that is one which keeps or drops its groups and partitions whole. */
function insideName(query: Query, { source }: Reader, inner: Block, column: Phrase): string | undefined {
  if (query.sourceOf(column) !== source) return undefined;
  const value = query.itemOf(source, columnName(column))?.value;
  const holder = value ? query.sourceOf(value) : query.starredFrom(source, columnName(column));
  if (!holder || (!value && inner.sources.length > 1)) return undefined;
  const isIt = (key: Phrase): boolean =>
    query.sourceOf(key) === holder && columnName(key) === columnName(value ?? column);
  const calls = [inner.select, inner.order].flatMap((part) => ownPhrases(part, "call"));
  const partitions = calls.filter((call) => partOf(call, "window")).map((call) => windowOf(call)?.partition);
  const wholes = [...partitions, ...(inner.isGrouped ? [groupKeysOf(query, inner)] : [])];
  if (!wholes.every((keys) => keys?.some(isIt))) return undefined;
  return value ? query.textOf(value) : tokensOf(column).at(-1)?.text;
}
