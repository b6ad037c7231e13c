import { uniqueBy } from "../../../kernel/collections.ts";
import type { Block } from "../../sql/phrases/blocks.ts";
import { type Edit, insertAfter, isWithin, remove, replace } from "../../sql/phrases/edit.ts";
import { lastNameOf, type Phrase, partOf, phrasesOf, spanOf, tokensOf } from "../../sql/phrases/phrase.ts";
import { columnName, comparisonsIn, conjunctsOf, ownPhrases } from "../../sql/phrases/terms.ts";
import { addClause, removeCondition } from "./clause-edits.ts";
import { isPredictable } from "./know/functions.ts";
import { isNeverNull, uniqueKeysOf } from "./know/keys.ts";
import { integerIn } from "./know/literals.ts";
import { readersOf, readsOf } from "./know/readers.ts";
import { type SortKey, type Window, windowOf } from "./know/windows.ts";
import type { Query } from "./query.ts";
import type { Rule } from "./rule.ts";

export const firstRow: Rule = {
  name: "first-row",
  aim: "speed",
  why: "The first row of each partition is found by an aggregate, without sorting and numbering all rows.",
  *find(query) {
    for (const block of query.all) {
      const [window, ...others] = [block.select, block.order].flatMap((part) => ownPhrases(part, "window"));
      const call = query.parentOf(window);
      if (!call || others.length > 0 || lastNameOf(call) !== "row_number") continue;
      if (block.isGrouped || block.distinct || block.order || block.limit || !isPredictable(block.select)) continue;
      const edits = block.qualify ? fromQualify(query, block, call) : fromSubquery(query, block, call);
      if (edits) yield edits;
    }
  },
};

/** The side of a condition that must be 1. */
function mustBeOne(condition: Phrase): Phrase | undefined {
  return comparisonsIn(condition).find(({ operator, right }) =>
    operator === "<" ? integerIn(right) === 2 : /^<?=$/.test(operator) && integerIn(right) === 1,
  )?.left;
}

function fromQualify(query: Query, block: Block, call: Phrase): Edit[] | undefined {
  const [condition, picker] = [partOf(block.qualify), pickerFor(query, block, call)];
  if (!block.qualify || !condition || mustBeOne(condition) !== call || !picker) return undefined;
  const edits = block.items.flatMap(({ phrase, value }) => {
    const picked = query.sourceOf(value) && picker.pick(query.textOf(value), (key) => query.same(key, value));
    if (!picked) return [undefined];
    if (picked === query.textOf(value)) return [];
    // DuckDB names a column as its table does, whatever case the query writes.
    const alias = partOf(phrase, "alias") ? [] : [insertAfter(value, ` as ${ownName(query, value)}`)];
    return [replace(value, picked), ...alias];
  });
  return edits.every((edit) => edit !== undefined)
    ? [...edits, picker.grouping, remove(query.text, block.qualify)]
    : undefined;
}

function ownName(query: Query, column: Phrase): string {
  const [source, written] = [query.sourceOf(column), tokensOf(column).at(-1)?.text ?? ""];
  const stored =
    source && query.dialect.name === "duckdb" ? query.columnFacts(source, columnName(column))?.name : undefined;
  return stored === undefined || stored === written ? written : query.dialect.quote(stored);
}

function fromSubquery(query: Query, block: Block, call: Phrase): Edit[] | undefined {
  const [reader, ...others] = readersOf(query, block.query);
  const [number, picker] = [block.items.find(({ value }) => value === call)?.name, pickerFor(query, block, call)];
  if (!reader || others.length > 0 || number === undefined || !picker) return undefined;
  const { source } = reader;
  const isNumber = (column: Phrase | undefined): boolean =>
    column !== undefined && query.sourceOf(column) === source && columnName(column) === number;
  const clause = source.on && /inner|left/.test(source.join) && conjunctsOf(source.on).length > 1 ? [source.on] : [];
  const filters = [...clause, ...(query.isNullable(source) ? [] : [reader.block.where])].flatMap(conjunctsOf);
  const filter = filters.find((condition) => isNumber(mustBeOne(condition)));
  const reads = filter && readsOf(query, reader)?.filter((column) => !isWithin(column, filter));
  if (!filter || !reads || reads.length === 0 || query.isRenamed(source)) return undefined;
  if (reader.block.sources.some(({ using }) => using.length > 0)) return undefined;

  const items = uniqueBy(reads, columnName).map((column) => {
    const name = columnName(column);
    const item = query.itemOf(source, name);
    const holder = item ? query.sourceOf(item.value) : block.sources.length === 1 && query.starredFrom(source, name);
    if (!holder) return undefined;
    const stored = query.columnFacts(holder, name)?.name;
    const written = tokensOf(partOf(item?.phrase, "alias") ?? column).at(-1)?.text ?? "";
    const alias =
      stored === undefined || stored === written || partOf(item?.phrase, "alias")
        ? written
        : query.dialect.quote(stored);
    const value = item ? query.textOf(item.value) : alias;
    const picked = picker.pick(
      value,
      (key) => query.sourceOf(key) === holder && columnName(key) === columnName(item?.value ?? column),
    );
    return picked === alias ? alias : picked && `${picked} as ${alias}`;
  });
  if (items.includes(undefined)) return undefined;
  const list = phrasesOf(block.select, "item");
  return [
    replace([spanOf(list[0])[0], spanOf(list.at(-1))[1]], items.join(", ")),
    picker.grouping,
    ...removeCondition(query, filter),
  ];
}

interface Picker {
  readonly grouping: Edit;
  /** The aggregate that gives a column's value in the first row, if one gives exactly that. */
  pick(column: string, isIt: (key: Phrase) => boolean): string | undefined;
}

function pickerFor(query: Query, block: Block, call: Phrase): Picker | undefined {
  const window = windowOf(call);
  const [first] = window?.order ?? [];
  if (!window || !first || window.isFramed || window.partition.length === 0) return undefined;
  if (!window.partition.every((key) => query.sourceOf(key))) return undefined;
  const sorting = query.textOf([spanOf(first.value)[0], spanOf(call)[1] - 1]).trim();
  const canSort = query.dialect.name === "duckdb" && !sorting.includes("--") && hasNoTies(query, block, window);
  const isEnclosed = query.parentOf(first.value)?.kind === "parentheses";
  return {
    grouping: addClause(query, block, `group by ${window.partition.map((key) => query.textOf(key)).join(", ")}`),
    pick(column, isIt) {
      if (window.partition.some(isIt)) return column;
      if (isIt(first.value) && isExtreme(query, block, first)) return `${first.descends ? "max" : "min"}(${column})`;
      return canSort && !isEnclosed ? `first(${column} order by ${sorting})` : undefined;
    },
  };
}

/** MIN and MAX pass over NULL, so it must come last. PostgreSQL's also lose a type's size. */
function isExtreme(query: Query, block: Block, { value, descends, nulls }: SortKey): boolean {
  const { name } = query.dialect;
  const lastByDefault = name === "duckdb" || name === "trino" || descends === (name === "teradata");
  const keepsType = /integer|decimal|float|date|timestamp/.test(query.kindOf(value) ?? "");
  const losesSize = name === "postgres" && query.typeOf(value)?.includes("(");
  return keepsType && !losesSize && ((nulls ? nulls === "last" : lastByDefault) || isNeverNull(query, block, value));
}

/** Of tied rows, the window and the aggregate could each take another. */
export function hasNoTies(
  query: Query,
  { sources: [source, ...others] }: Block,
  { partition, order }: Window,
): boolean {
  const keys = [...partition, ...order.map(({ value }) => value)];
  if (!source || others.length > 0 || !order.every(({ value }) => query.sourceOf(value))) return false;
  const names = keys.map(columnName);
  return uniqueKeysOf(query, source).some(
    (key) => !key.repeatsNulls && key.columns.every((name) => names.includes(name)),
  );
}
