import { fold } from "../../../../kernel/text.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, isWithin, remove, replace } from "../../../sql/phrases/edit.ts";
import {
  everyPhrase,
  lastNameOf,
  nameIn,
  namesOf,
  type Phrase,
  partOf,
  tokensOf,
} from "../../../sql/phrases/phrase.ts";
import { bare, comparisonsIn, conjunctsOf, ownPhrases, wordsOf } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { groupKeysOf } from "../know/keys.ts";
import { aggregatesOf, foldsRows, hasStar, isFolded, isInside, isPlaced, joinsPlainly, setWhere } from "./clauses.ts";
import { atFirst, type Draft, type Step } from "./draft.ts";
import { extremeDifference } from "./extremes.ts";
import {
  fromParts,
  hasParts,
  ignoresCopies,
  ignoresRepeats,
  type Measure,
  measureText,
  ROW_COUNT,
  skipsEmptyRows,
  toAggregate,
  toMeasure,
  weighted,
} from "./measures.ts";
import { Scan } from "./scan.ts";

/** A joined table, and what ties it to the rest of its block. */
interface Joined {
  readonly block: Block;
  readonly source: Source;
  readonly conditions: readonly Phrase[];
  /** The block's other conditions. */
  readonly others: readonly Phrase[];
  /** The columns of other tables that the conditions read, as text. */
  readonly partners: readonly string[];
  /** A subquery over the rows that a row is joined to. */
  readonly ask: (value: string) => string;
}

/**
 * Takes out of FROM a table that only aggregates read, or that only filters, and asks for its rows in subqueries.
 * That is no gain in itself: it lets the steps for subqueries do the same for joins.
 */
export const joinsToLookups: Step = (draft) =>
  atFirst(
    draft.blocks.all.filter((block) => joinsPlainly(draft, block) && isPlaced(draft, block)),
    (block) =>
      atFirst(block.sources.slice(1).toReversed(), async (source) => {
        const joined = joinedOf(draft, block, source);
        const edits = joined && (withoutMatch(draft, joined) ?? (await aggregated(draft, joined)));
        return edits && [remove(draft.text, source.span), ...edits];
      }),
  );

function joinedOf(draft: Draft, block: Block, source: Source): Joined | undefined {
  const reads = (phrase: Phrase | undefined): boolean => draft.columnsFrom([source], phrase).length > 0;
  const holderOf = (name: string): Source | undefined =>
    block.sources.find((one) => draft.blocks.columnsOf(one)?.includes(name) ?? true);
  const rest = block.sources.filter((one) => one !== source);
  if (rest.some(({ on, using }) => reads(on) || using.some((name) => holderOf(name) === source))) return undefined;
  const [on, where] = [conjunctsOf(source.on), conjunctsOf(block.where)];
  const conditions = source.join === "left" ? on : [...on, ...where].filter(reads);
  const names =
    source.using.length > 0 ? ownPhrases(block.from, "names").findLast((one) => isWithin(one, source.span)) : undefined;
  const shared = tokensOf(names).flatMap((token) => {
    const holder = token.kind === "symbol" ? undefined : holderOf(fold(nameIn(token)));
    return holder
      ? { holder, own: `${draft.nameOf(source)}.${token.text}`, other: `${draft.nameOf(holder)}.${token.text}` }
      : [];
  });
  const partners = new Set([...shared.map(({ holder }) => holder), ...(draft.sourcesIn(...conditions) ?? [])]);
  partners.delete(source);
  // Without the table that ties two others together, they would be joined row by row to each other.
  if (partners.size === 0 || (partners.size > 1 && source.join !== "left") || shared.length < source.using.length)
    return undefined;
  if (source.join === "from" && block.sources[block.sources.indexOf(source) + 1]?.join.match(/inner|left|cross/))
    return undefined;
  const texts = [
    ...shared.map(({ own, other }) => `${own} = ${other}`),
    ...conditions.map((one) => asConjunct(one, draft.write(one))),
  ];
  return {
    block,
    source,
    conditions,
    others: [...on, ...where].filter((one) => !conditions.includes(one)),
    partners: [
      ...shared.map(({ other }) => fold(other).replaceAll('"', "")),
      ...draft.columnsFrom(rest, ...conditions).map((one) => placeOf(draft, one)),
    ],
    ask: (value) => `(select ${value} from ${draft.write(source.phrase)} where ${texts.join(" and ")})`,
  };
}

function placeOf(draft: Draft, column: Phrase): string {
  return `${draft.blocks.sourceOf(column)?.name}.${fold(namesOf(column).at(-1) ?? "")}`;
}

const textsOf = (draft: Draft, conditions: readonly Phrase[], edits: Edit[] = []): string[] =>
  conditions.map((one) => asConjunct(one, draft.write(one, edits)));

function isReadOutside(draft: Draft, { block, source, conditions }: Joined, places: readonly Phrase[]): boolean {
  const stars = block.items
    .filter(({ value }) => value.kind === "star")
    .map(({ value }) => fold(namesOf(value).at(-1) ?? source.name));
  const columns = draft.columnsFrom([source], block.select, block.order);
  return stars.includes(source.name) || columns.some((column) => !isInside(column, [...conditions, ...places]));
}

const isRanged = (draft: Draft, { source, conditions }: Joined): boolean =>
  conditions.some(
    (one) =>
      draft.sourcesIn(one)?.includes(source) &&
      draft.sourcesIn(one)?.length !== 1 &&
      comparisonsIn(one)[0]?.operator !== "=",
  );

/** A left join that keeps only the rows with no match. */
function withoutMatch(draft: Draft, joined: Joined): Edit[] | undefined {
  const { block, source, conditions, others, ask } = joined;
  const compared = conditions
    .flatMap(comparisonsIn)
    .map(({ left }) => left)
    .filter((one) => draft.blocks.sourceOf(one) === source);
  const test = others.find(
    (one) =>
      wordsOf(bare(one)) === "is null" &&
      compared.some((column) => draft.blocks.same(column, partOf(bare(one)) ?? one)),
  );
  if (source.join !== "left" || !test || !isRanged(draft, joined) || isReadOutside(draft, joined, [test]))
    return undefined;
  return setWhere(draft, block, textsOf(draft, others, [replace(test, `not exists ${ask("1")}`)]));
}

async function aggregated(draft: Draft, joined: Joined): Promise<Edit[] | undefined> {
  const { block, source, others, partners, ask } = joined;
  const [calls, keys, isLeft] = [aggregatesOf(block), groupKeysOf(draft.blocks, block), source.join === "left"];
  if (!foldsRows(block) || hasStar(block) || !keys || isReadOutside(draft, joined, calls)) return undefined;
  // Two different subqueries that are grouped in place are as small as these steps could make them.
  const scans = block.sources.filter((one) => one.phrase.kind === "derived" && isFolded(draft, one));
  if (new Set(scans.map((one) => new Scan(draft, block, one).key)).size === block.sources.length) return undefined;
  const isOneKey = partners.every((partner) =>
    keys.some((key) => key.kind === "column" && placeOf(draft, key) === partner),
  );
  const matches = ask(measureText(ROW_COUNT));
  const edits: Edit[] = [];
  let isAggregated = false;
  for (const call of calls) {
    const aggregate = toAggregate(call);
    if (!aggregate) return undefined;
    const measure = toMeasure(aggregate, (phrase) => draft.write(phrase));
    const read = draft.sourcesIn(call) ?? [];
    if (!read.includes(source)) {
      if (ignoresRepeats(aggregate)) continue;
      if (!hasParts(aggregate)) return undefined;
      const weight = isLeft ? `coalesce(nullif(${matches}, 0), 1)` : matches;
      edits.push(replace(call, await fromParts(draft, block, aggregate, measure, weighted(weight))));
      continue;
    }
    if (ownPhrases(call, "nested").length > 0) return undefined;
    isAggregated = true;
    if (read.length > 1) {
      const extreme = await extremeDifference(draft, joined, aggregate);
      if (extreme === undefined) return undefined;
      edits.push(replace(call, extreme));
      continue;
    }
    const nulls: Edit[] = [];
    for (const column of isLeft && !skipsEmptyRows(aggregate) ? everyPhrase(call, "column") : []) {
      nulls.push(
        replace(column, `cast(null as ${draft.dialect.spellType(await draft.typeOf(draft.write(column), block))})`),
      );
    }
    const [unmatched] = toMeasure(aggregate, (phrase) => draft.write(phrase, nulls)).values;
    const partOfRow = (part: Measure): string => {
      if (nulls.length === 0) return ask(measureText(part));
      const alone = part.name === "count" ? `case when (${unmatched}) is null then 0 else 1 end` : unmatched;
      return `case when ${matches} = 0 then ${alone} else ${ask(measureText(part))} end`;
    };
    if (hasParts(aggregate)) {
      edits.push(
        replace(
          call,
          await fromParts(draft, block, aggregate, measure, (part, merge) => `${merge}(${partOfRow(part)})`),
        ),
      );
    } else if (isOneKey && ignoresCopies(aggregate) && (nulls.length === 0 || aggregate.name === "count")) {
      // Every row of a group has the same matches, so any one of them has all the values.
      edits.push(replace(call, `max(${partOfRow(measure)})`));
    } else if (isOneKey && nulls.length === 0 && (await isSampleSpread(draft, block, call))) {
      edits.push(replace(call, sampleSpread(measure, partOfRow)));
    } else return undefined;
  }
  const onlyFilters = edits.length === 0 && !isLeft;
  if (!isRanged(draft, joined) && (isFolded(draft, source) || !(isAggregated || onlyFilters))) return undefined;
  if (isLeft) return edits;
  return [
    ...edits,
    ...setWhere(draft, block, [...textsOf(draft, others), onlyFilters ? `exists ${ask("1")}` : `${matches} > 0`]),
  ];
}

/** Only as a float: a decimal one would round differently. */
async function isSampleSpread(draft: Draft, block: Block, call: Phrase): Promise<boolean> {
  if (!/^(stddev(_samp)?|variance|var_samp)$/.test(lastNameOf(call))) return false;
  return draft.dialect.kindOf(await draft.typeOf(draft.write(call), block)) === "float";
}

/** Copies of a row's matches leave the population's spread as it is, and count only in the sample's correction. */
function sampleSpread(measure: Measure, partOfRow: (part: Measure) => string): string {
  const isRoot = measure.name.startsWith("stddev");
  const count = `sum(${partOfRow({ ...measure, name: "count" })})`;
  const spread = `max(${partOfRow({ ...measure, name: isRoot ? "stddev_pop" : "var_pop" })})`;
  return `(${spread} * ${isRoot ? "sqrt" : ""}(cast(${count} as double precision) / nullif(${count} - 1, 0)))`;
}
