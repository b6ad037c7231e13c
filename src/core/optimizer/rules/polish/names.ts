import { fold } from "../../../../kernel/text.ts";
import type { Source } from "../../../sql/phrases/blocks.ts";
import { applyEdits, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, nameIn, namesOf, type Phrase, partOf, spanOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import { columnName } from "../../../sql/phrases/terms.ts";
import { lastWord } from "../aggregation/draft.ts";
import type { Query } from "../query.ts";

/** Each try reads the whole text again. */
const MOST_NAMES = 60;

/**
 * Rules give each new column a name that nothing else has. This gives it the name of the column that it passes on, or
 * drops its number, wherever every name still stands for what it did.
 */
export function withPlainNames(original: Query, rewritten: Query): Query {
  const isNew = (name: string): boolean => original.freshName(name) === name;
  const tried = new Set<string>();
  let query = rewritten;
  while (tried.size < MOST_NAMES) {
    const next = query.all
      .flatMap(({ items }) => items)
      .map(({ name = "", value }) => {
        const passesOn = value.kind === "column";
        return { name, passesOn, plain: passesOn ? lastWord(value) : name.replace(/_\d+$/, "") };
      })
      .filter(({ name, plain }) => fold(plain) !== name && /^\w+$/.test(plain) && !tried.has(`${name} ${plain}`))
      .find(({ name, plain, passesOn }) => isNew(name) && (passesOn || isNew(plain)));
    if (!next) break;
    tried.add(`${next.name} ${next.plain}`);
    query = renamed(query, next.name, next.plain) ?? query;
  }
  return query;
}

function renamed(query: Query, name: string, plain: string): Query | undefined {
  const words = everyPhrase(query.root, "column", "alias")
    .flatMap(tokensOf)
    .filter((token) => fold(nameIn(token)) === name);
  const edits = words.map((word) => replace(word, plain));
  const next = query.reread(applyEdits(query.text, edits));
  if (!next || !meansTheSame(query, next, fold(plain))) return undefined;
  const items = next.all.flatMap((block) => block.items);
  const echoes = items.flatMap(({ phrase, value }) =>
    value.kind === "column" && lastWord(value) === plain && lastWord(partOf(phrase, "alias")) === plain
      ? replace([spanOf(value)[1], spanOf(phrase)[1]], "")
      : [],
  );
  return echoes.length > 0 ? next.reread(applyEdits(next.text, echoes)) : next;
}

const sourcesOf = (query: Query): Source[] => query.all.flatMap(({ sources }) => sources);

function placeOf(query: Query, column: Phrase | undefined): number {
  const source = column && query.sourceOf(column);
  return source ? sourcesOf(query).indexOf(source) : -1;
}

function meansTheSame(before: Query, after: Query, name: string): boolean {
  const earlier = everyPhrase(before.root, "column");
  const keepsPlaces = everyPhrase(after.root, "column").every((column, at) => {
    if (columnName(column) !== name) return true;
    // Engines disagree on whether a bare name means a column or an alias of the same block.
    const isShadowed =
      namesOf(column).length === 1 &&
      after.around(column)[0]?.items.some((item) => item.name === name && columnName(item.value) !== name);
    return !isShadowed && placeOf(after, column) >= 0 && placeOf(after, column) === placeOf(before, earlier[at]);
  });
  const isOnce = (names: readonly string[] | undefined): boolean =>
    names !== undefined && names.indexOf(name) === names.lastIndexOf(name);
  const holders = (query: Query, at: number): number | undefined =>
    query.all[at]?.sources.filter((source) => query.columnsOf(source)?.includes(name)).length;
  const joinsByName = after.all.some(
    ({ sources }, at) =>
      sources.some(({ join, using }) => join === "other" || using.includes(name)) &&
      holders(after, at) !== holders(before, at),
  );
  return keepsPlaces && !joinsByName && sourcesOf(after).every((source) => isOnce(after.columnsOf(source)));
}
