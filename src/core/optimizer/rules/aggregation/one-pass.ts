import { groupBy } from "../../../../kernel/collections.ts";
import type { Block } from "../../../sql/phrases/blocks.ts";
import { type Edit, insertAfter, insertBefore, isWithin, replace } from "../../../sql/phrases/edit.ts";
import { aliasOf, everyPhrase, type Phrase, partOf, phrasesOf, says, spanOf } from "../../../sql/phrases/phrase.ts";
import { bare, conjunctsOf, ownPhrases } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { isDistinct } from "../know/functions.ts";
import { groupKeysOf } from "../know/keys.ts";
import { aggregatesOf, hasStar, isInside, joinsPlainly } from "./clauses.ts";
import { atFirst, type Draft, lastWord, type Step, selectText } from "./draft.ts";
import { type Aggregate, ROW_COUNT, restricted, toAggregate, toMeasure } from "./measures.ts";
import { type Condition, keyStem, Outputs, Scan, sharedFilter } from "./scan.ts";

/** Aggregates of some rows, for each value of some keys, under a filter. */
interface Rollup {
  readonly block: Block;
  readonly scan: Scan;
  readonly filters: readonly Condition[];
  readonly keys: readonly Phrase[];
  /** Where the select list and HAVING read the keys. */
  readonly keyUses: readonly Phrase[];
  readonly aggregates: ReadonlyMap<Phrase, Aggregate>;
}

/** Computes all the rollups of one table by the same keys in one WITH query, from which each then reads its part. */
export const shareScans: Step = (draft) => {
  const rollups = draft.blocks.all.flatMap((block) => rollupOf(draft, block) ?? []);
  const kindOf = ({ scan, keys }: Rollup): string =>
    JSON.stringify([scan.key, ...new Set(keys.map((key) => scan.keyOf(key)).toSorted())]);
  return atFirst(groupBy(rollups, kindOf).values(), (alike) => {
    const members = alike.filter(
      ({ block }) => !alike.some((other) => other.block !== block && isWithin(other.block.select, block.select)),
    );
    const [first, second] = members;
    const define = second && definer(draft, members);
    if (!first || !define) return undefined;
    const { where, beyond } = sharedFilter(members.map(({ filters }) => filters));
    const [name, keys, outputs] = [draft.fresh("one_pass"), new Outputs(draft), new Outputs(draft)];
    const columns = new Map(
      first.keys.map((key) => [first.scan.keyOf(key), keys.add(first.scan.write(key), keyStem(key))]),
    );
    const edits = members.map(({ block, scan, filters, keyUses, aggregates }) => {
      const filter = beyond(filters);
      const reads = [
        ...keyUses.map((use) => replace(use, columns.get(scan.keyOf(use)) ?? "")),
        ...[...aggregates].map(([call, one]) =>
          replace(call, outputs.measure(restricted(toMeasure(one, scan.write), filter))),
        ),
      ];
      const items = block.items.map(({ phrase, value, name: given }) => {
        const losesName = given !== undefined && aliasOf(phrase) === undefined;
        return draft.write(phrase, reads) + (losesName ? ` as ${lastWord(bare(value))}` : "");
      });
      // Without keys there is a row even where the filter leaves none.
      const present = filter && columns.size > 0 ? [`${outputs.measure(restricted(ROW_COUNT, filter))} > 0`] : [];
      const kept = [...present, ...conjunctsOf(block.having).map((one) => asConjunct(one, draft.write(one, reads)))];
      const select = block.isGrouped && block.distinct ? "select distinct" : "select";
      return replace(
        block.select,
        `${select} ${items.join(", ")} from ${name}${kept.length > 0 ? ` where ${kept.join(" and ")}` : ""}`,
      );
    });
    const query = selectText({
      select: [...keys.items, ...outputs.items],
      from: first.scan.from,
      where,
      groups: keys.values,
    });
    return [define(`${name} as (${query})`), ...edits];
  });
};

function rollupOf(draft: Draft, block: Block): Rollup | undefined {
  const isPlain =
    !(block.hasWindows || block.qualify || block.order || block.limit || hasStar(block)) &&
    (!block.distinct || isDistinct(block));
  if (
    !isPlain ||
    !(block.isGrouped || block.distinct) ||
    !joinsPlainly(draft, block) ||
    draft.sourcesIn(block.select)?.length !== 0
  )
    return undefined;
  const given = block.isGrouped ? groupKeysOf(draft.blocks, block) : block.items.map(({ value }) => bare(value));
  const keys = given?.filter((key) => draft.columnsFrom(block.sources, key).length > 0);
  if (!given || !keys || (keys.length === 0 && given.length > 0)) return undefined;
  const scan = new Scan(draft, block);
  const calls = aggregatesOf(block);
  const aggregates = new Map(
    calls.flatMap((call) => [toAggregate(call)].flatMap((one) => (one ? [[call, one] as const] : []))),
  );
  const results = [...block.items.map(({ value }) => value), ...conjunctsOf(block.having)];
  const keyUses: Phrase[] = [];
  for (const phrase of results.flatMap((result) => ownPhrases(result))) {
    if (!isInside(phrase, [...calls, ...keyUses]) && keys.some((key) => scan.keyOf(key) === scan.keyOf(phrase)))
      keyUses.push(phrase);
  }
  const isCovered = draft
    .columnsFrom(block.sources, ...results)
    .every((column) => isInside(column, [...calls, ...keyUses]));
  const filters = conjunctsOf(block.where).map((one) => scan.condition(one));
  return isCovered && aggregates.size === calls.length
    ? { block, scan, filters, keys, keyUses, aggregates }
    : undefined;
}

/** Adds a query to the outermost WITH, ahead of all the rollups, if what they read can be seen from there. */
function definer({ blocks }: Draft, members: readonly Rollup[]): ((definition: string) => Edit) | undefined {
  const clause = partOf(blocks.root, "with");
  const all = clause ? phrasesOf(clause, "definition") : [];
  const user = all.find((one) => members.some(({ block }) => isWithin(block.select, one)));
  const earlier = all.filter((one) => !user || spanOf(one)[0] < spanOf(user)[0]);
  const read = members.flatMap(({ block }) =>
    everyPhrase(block.select, "table").flatMap((table) => blocks.definitionOf(table) ?? []),
  );
  if (all.some((one) => says(one, "recursive")) || !read.every((one) => earlier.includes(one))) return undefined;
  if (user) return (definition) => insertBefore(user, `${definition},\n`);
  return (definition) =>
    clause ? insertAfter(clause, `,\n${definition}`) : insertBefore(blocks.root, `with ${definition}\n`);
}
