import { fold } from "../../../../kernel/text.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, replace } from "../../../sql/phrases/edit.ts";
import {
  aliasOf,
  everyPhrase,
  namesOf,
  type Phrase,
  partOf,
  phrasesOf,
  says,
  tokensOf,
} from "../../../sql/phrases/phrase.ts";
import { columnName, ownPhrases } from "../../../sql/phrases/terms.ts";
import { addCondition, asConjunct } from "../clause-edits.ts";
import { isScalar } from "../know/functions.ts";
import { columnsIn, everySource, type Reader, readersOf, readsOf } from "../know/readers.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";

export const flatten: Rule = {
  name: "flatten",
  aim: "simplicity",
  why: "A subquery or a WITH query that only passes rows on is merged with the query that reads it.",
  *find(query) {
    for (const reader of everySource(query)) {
      const inner = query.queryOf(reader.source);
      if (!inner || query.isRenamed(reader.source) || partOf(reader.source.phrase, "temporal")) continue;
      if (readersOf(query, inner).length !== 1 || !canMove(query, inner, reader.source)) continue;
      const edits = unwrapped(query, reader, inner) ?? merged(query, reader, inner);
      if (edits) yield edits;
    }
  },
};

/** Whether a definition's query means the same where it is read. */
function canMove(query: Query, inner: Phrase, { phrase }: Source): boolean {
  const definition = query.definitionOf(phrase);
  if (!definition) return !says(phrase, "lateral");
  const clause = query.parentOf(definition);
  const nearest = query.ancestorsOf(phrase).flatMap((above) => phrasesOf(above, "with"))[0];
  const names = clause ? phrasesOf(clause).map((one) => fold(aliasOf(one) ?? "")) : [];
  const isCaptured = (table: Phrase): boolean =>
    !query.definitionOf(table) && names.includes(fold(namesOf(partOf(table, "path")).join(".")));
  const isSpecial =
    says(definition, "materialized") ||
    everyPhrase(clause ?? definition, "definition").some((one) => says(one, "recursive"));
  return nearest === clause && !isSpecial && !everyPhrase(inner, "table").some(isCaptured);
}

/** Whether it has nothing but a list of columns under their own names, one source and perhaps a WHERE. */
function passesOn(block: Block): boolean {
  const isPlain = ({ value, name }: Block["items"][number]): boolean =>
    value.kind === "star" ? phrasesOf(value).length === 0 : value.kind === "column" && columnName(value) === name;
  const clauses = phrasesOf(block.select).filter(({ kind }) => kind !== "item" && kind !== "from");
  const isBare = !block.order && !block.limit && clauses.every((clause) => clause === block.where);
  return (
    isBare &&
    block.sources.length === 1 &&
    block.items.every((item) => isPlain(item) && !partOf(item.phrase, "alias", "attribute"))
  );
}

/** `select * from (Q)` is Q. */
function unwrapped(query: Query, { block }: Reader, inner: Phrase): Edit[] | undefined {
  const [given, taken] = [query.outputsOf(inner), query.outputsOf(block.select)];
  if (!block.query || block.where || !passesOn(block) || !given || given.join() !== taken?.join()) return undefined;
  if (given.includes("") || new Set(given).size < given.length) return undefined;
  const hasOwnWith = partOf(inner, "with") !== undefined;
  if (hasOwnWith && (partOf(block.query, "with") || block.query !== query.root)) return undefined;
  return [replace(block.select, query.textOf(inner))];
}

/** `from (select a, b from t where c) as x` is `from t as x where c`. */
function merged(query: Query, reader: Reader, inner: Phrase): Edit[] | undefined {
  const { block, source } = reader;
  const passer = query.blockOf(inner);
  const table = passer?.sources[0];
  if (!passer || !table || !passesOn(passer) || phrasesOf(inner).length > 1) return undefined;
  if (table.phrase.kind !== "table" || query.isRenamed(table) || partOf(table.phrase, "temporal")) return undefined;
  const [all, shown] = [query.columnsOf(table), query.columnsOf(source)];
  const own = columnsIn(passer);
  if (!all || !shown || own.some((column) => query.sourceOf(column) !== table)) return undefined;
  if (
    all.join() !== shown.join() &&
    !canReveal(
      query,
      reader,
      all.filter((name) => !shown.includes(name)),
    )
  )
    return undefined;

  const named = tokensOf(partOf(source.phrase, "alias") ?? partOf(source.phrase, "path")).at(-1)?.text;
  const isQualified = needsName(reader);
  if (isQualified && named === undefined) return undefined;
  const path = query.textOf(partOf(table.phrase, "path") ?? table.phrase);
  const direct = replace(source.phrase, isQualified ? `${path} as ${named}` : path);
  const condition = partOf(passer.where);
  if (!condition) return [direct];
  if (query.isNullable(source) || !isScalar(condition)) return undefined;
  const requalified = ownPhrases(condition, "column").map((column) =>
    replace(column, `${isQualified ? `${named}.` : ""}${tokensOf(column).at(-1)?.text}`),
  );
  return [direct, ...addCondition(query, block, asConjunct(condition, query.textOf(condition, requalified)))];
}

function needsName({ block, source }: Reader): boolean {
  const names = (column: Phrase): boolean => namesOf(column).length > 1 || columnName(column) === source.name;
  const qualifies = (star: Phrase): boolean => namesOf(star).length > 0;
  return block.sources.length > 1 || columnsIn(block).some(names) || everyPhrase(block.select, "star").some(qualifies);
}

/** Whether more columns can come into a block's reach without a star or a name taking them up. */
function canReveal(query: Query, reader: Reader, hidden: readonly string[]): boolean {
  const unqualified = columnsIn(reader.block).filter(
    (column) => namesOf(column).length === 1 && !query.ancestorsOf(column).includes(reader.source.phrase),
  );
  const names = [...unqualified.map(columnName), ...reader.block.sources.flatMap(({ using }) => using)];
  return readsOf(query, reader) !== undefined && !names.some((name) => hidden.includes(name));
}
