import { fold } from "../../../../kernel/text.ts";
import type { Block, Item } from "../../../sql/phrases/blocks.ts";
import { isWithin, remove, removeFromList, replace } from "../../../sql/phrases/edit.ts";
import {
  aliasOf,
  everyPhrase,
  lastNameOf,
  namesOf,
  type Phrase,
  phrasesOf,
  says,
  spanOf,
} from "../../../sql/phrases/phrase.ts";
import { aggregatesIn, columnName, comparisonsIn, conjunctsOf, ownPhrases } from "../../../sql/phrases/terms.ts";
import { ignoresDuplicates, isPredictable, isScalar } from "../know/functions.ts";
import { uniqueKeysOf } from "../know/keys.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import { columnsIn, everySource, itemsCounted, type Reader, readersOf, readsOf, usesOf } from "../know/readers.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";

export const unusedWith: Rule = {
  name: "unused-with",
  aim: "both",
  clearsUp: true,
  why: "A WITH query that nothing reads is removed.",
  *find(query) {
    for (const clause of everyPhrase(query.root, "with")) {
      const all = phrasesOf(clause, "definition");
      // Teradata lets a definition read a later one, so there any table of its name counts.
      const tables = everyPhrase(clause, "table").filter((table) => !query.definitionOf(table));
      const names = query.dialect.name === "teradata" ? tables.map((table) => lastNameOf(table)) : [];
      const isUsed = (one: Phrase): boolean =>
        says(one, "recursive") || usesOf(query, one).length > 0 || names.includes(fold(aliasOf(one) ?? ""));
      const gone = all.filter((definition) => !isUsed(definition));
      const body = phrasesOf(query.parentOf(clause) ?? clause).find((part) => spanOf(part)[0] > spanOf(clause)[0]);
      if (gone.length === all.length) {
        const between = query.textOf([spanOf(clause)[1], spanOf(body)[0]]);
        yield [replace([spanOf(clause)[0], spanOf(body)[0]], between.trimStart())];
      } else if (gone.length > 0) yield removeFromList(query.text, all, gone);
    }
  },
};

export const unusedJoin: Rule = {
  name: "unused-join",
  aim: "both",
  why: "A LEFT JOIN that gives no column and cannot change the rows is removed.",
  *find(query) {
    for (const reader of everySource(query).filter(({ source }) => source.join === "left")) {
      const { block, source } = reader;
      const isOwn = (column: Phrase): boolean =>
        isWithin(column, source.span) || (source.using.includes(columnName(column)) && namesOf(column).length === 1);
      const isShared = (name: string): boolean =>
        !source.using.includes(name) && (query.columnsOf(source)?.includes(name) ?? true);
      if (!readsOf(query, reader)?.every(isOwn) || block.sources.some(({ using }) => using.some(isShared))) continue;
      // USING gives its column a type that suits both sides.
      if (!source.using.every((name) => usingTypes(query, reader, name).size === 1)) continue;
      if (ignoresDuplicates(block) || matchesOnce(query, reader)) yield [remove(query.text, source.span)];
    }
  },
};

function usingTypes(query: Query, { block }: Reader, name: string): Set<unknown> {
  const holders = block.sources.filter((one) => query.columnsOf(one)?.includes(name) ?? true);
  return new Set(holders.map((one) => query.columnType(one, name) ?? one));
}

function matchesOnce(query: Query, { source }: Reader): boolean {
  const isOutside = (value: Phrase): boolean =>
    isScalar(value) && ownPhrases(value, "column").every((column) => (query.sourceOf(column) ?? source) !== source);
  const fixed = conjunctsOf(source.on)
    .flatMap(comparisonsIn)
    .filter(({ left, operator, right }) => operator === "=" && query.sourceOf(left) === source && isOutside(right))
    .filter(({ left, right }) => comparesExactly(query, left, right))
    .map(({ left }) => columnName(left));
  return uniqueKeysOf(query, source).some(({ columns }) =>
    columns.every((name) => fixed.includes(name) || source.using.includes(name)),
  );
}

/** Converted for a comparison, two keys may become one: the texts '1' and '01' both equal the number 1. */
function comparesExactly(query: Query, key: Phrase, other: Phrase): boolean {
  const kind = query.kindOf(key);
  const written = integerIn(other) === undefined ? stringIn(other) !== undefined && "text" : "integer";
  if (kind === "integer" || kind === "text") return kind === (query.kindOf(other) ?? written);
  return kind !== undefined && query.typeOf(key) === query.typeOf(other);
}

export const unusedColumns: Rule = {
  name: "unused-columns",
  aim: "both",
  why: "Columns of a subquery that nothing reads are no longer computed.",
  *find(query) {
    for (const block of query.all) {
      const read = block.distinct ? undefined : namesReadFrom(query, block);
      if (!read) continue;
      const unread = block.items.filter((item) => !read.has(item.name ?? "") && canGo(block, item));
      // Without GROUP BY, it is an aggregate that makes one row of many.
      const carries = (item: Item): boolean =>
        !block.isGrouped ||
        (block.groups !== undefined && !says(block.groups, "all")) ||
        aggregatesIn(item.value).length > 0;
      const needed = block.items.some((item) => !unread.includes(item) && carries(item))
        ? undefined
        : unread.find(carries);
      const gone = unread.filter((item) => item !== needed).map(({ phrase }) => phrase);
      const all = block.items.map(({ phrase }) => phrase);
      if (gone.length > 0 && gone.length < all.length) yield removeFromList(query.text, all, gone);
    }
  },
};

function namesReadFrom(query: Query, block: Block): Set<string> | undefined {
  const readers = readersOf(query, block.query);
  const names = readers.flatMap((reader) => {
    const reads = query.isRenamed(reader.source) ? undefined : readsOf(query, reader);
    return reads ? [...reads.map(columnName), ...reader.block.sources.flatMap(({ using }) => using)] : [undefined];
  });
  return readers.length > 0 && names.every((name) => name !== undefined) ? new Set(names) : undefined;
}

function canGo(block: Block, item: Item): boolean {
  const { name, value, phrase } = item;
  const isAlias = value.kind !== "column" || columnName(value) !== name;
  const namesIt = (column: Phrase): boolean =>
    namesOf(column).length === 1 && columnName(column) === name && !isWithin(column, phrase);
  const isSortedBy = block.order !== undefined && everyPhrase(block.order, "column").some(namesIt);
  if (name === undefined || !isPredictable(value) || isSortedBy || (isAlias && columnsIn(block).some(namesIt)))
    return false;
  if (says(block.groups, "all") && (aggregatesIn(value).length === 0 || value.kind !== "call")) return false;
  return block.items.indexOf(item) >= itemsCounted(block);
}
