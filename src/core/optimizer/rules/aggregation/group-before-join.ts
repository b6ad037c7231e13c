import { uniqueBy } from "../../../../kernel/collections.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, isWithin, replace } from "../../../sql/phrases/edit.ts";
import { type Phrase, tokensOf } from "../../../sql/phrases/phrase.ts";
import { columnName, conjunctsOf, ownPhrases } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { groupKeysOf } from "../know/keys.ts";
import { aggregatesOf, foldsRows, hasStar, isFolded, isInside, isPlaced, joinsPlainly, setWhere } from "./clauses.ts";
import { atFirst, type Draft, lastWord, type Step, selectText } from "./draft.ts";
import {
  type Aggregate,
  fromParts,
  hasParts,
  ignoresRepeats,
  ROW_COUNT,
  skipsEmptyRows,
  toAggregate,
  toMeasure,
  weighted,
} from "./measures.ts";
import { Outputs } from "./scan.ts";

/** A joined table, cut down to one row for each value of the columns that the rest of its block needs. */
interface Side {
  readonly source: Source;
  readonly filters: readonly Phrase[];
  /** The aggregates that it computes the parts of. */
  readonly calls: readonly Phrase[];
  readonly keys: readonly string[];
  readonly parts: Outputs;
}

/** Groups each table before it is joined, and counts the rows that a group stands for. */
export const groupSides: Step = (draft) =>
  atFirst(
    draft.blocks.all.filter((block) => block.sources.length > 1 && foldsRows(block) && !hasStar(block)),
    async (block) => {
      if (!joinsPlainly(draft, block) || !isPlaced(draft, block) || !groupKeysOf(draft.blocks, block)) return undefined;
      const aggregates = new Map<Phrase, Aggregate>();
      for (const call of aggregatesOf(block)) {
        const aggregate = toAggregate(call);
        if (!aggregate || !(hasParts(aggregate) || ignoresRepeats(aggregate))) return undefined;
        aggregates.set(call, aggregate);
      }
      const sides = block.sources.flatMap((source) => sideOf(draft, block, source, aggregates) ?? []);
      if (sides.length === 0) return undefined;
      const weightOf = (counted: readonly Side[]): string =>
        counted
          .map(({ source, parts }) => {
            const count = `${draft.nameOf(source)}.${parts.measure(ROW_COUNT)}`;
            return draft.blocks.isNullable(source) ? `coalesce(${count}, 1)` : count;
          })
          .join(" * ");
      const edits: Edit[] = [];
      for (const [call, aggregate] of aggregates) {
        const owner = sides.find(({ calls }) => calls.includes(call));
        if (!owner && ignoresRepeats(aggregate)) continue;
        const weight = ignoresRepeats(aggregate) ? "" : weightOf(sides.filter((side) => side !== owner));
        const measure = toMeasure(aggregate, (phrase) => draft.write(phrase));
        const merged = await fromParts(draft, block, aggregate, measure, (part, merge) =>
          owner
            ? `${merge}(${draft.nameOf(owner.source)}.${owner.parts.measure(part)}${weight && ` * ${weight}`})`
            : weighted(weight)(part, merge),
        );
        edits.push(replace(call, merged));
      }
      const texts = (conditions: readonly Phrase[]): string[] =>
        conditions.map((one) => asConjunct(one, draft.write(one)));
      const left = (clause: Phrase | undefined): string[] =>
        texts(conjunctsOf(clause).filter((one) => !sides.some(({ filters }) => filters.includes(one))));
      for (const { source, filters, keys, parts } of sides) {
        const query = selectText({
          select: [...keys, ...parts.items],
          from: draft.write(source.phrase),
          where: texts(filters),
          groups: keys,
        });
        edits.push(replace(source.phrase, `(${query}) as ${draft.nameOf(source)}`));
        if (source.on) edits.push(replace(source.on, left(source.on).join(" and ") || "1 = 1"));
      }
      return [...edits, ...setWhere(draft, block, left(block.where))];
    },
  );

function sideOf(
  draft: Draft,
  block: Block,
  source: Source,
  aggregates: ReadonlyMap<Phrase, Aggregate>,
): Side | undefined {
  const own = draft.blocks.columnsOf(source);
  if (source.name === "" || !own || isFolded(draft, source)) return undefined;
  const isNullable = draft.blocks.isNullable(source);
  const isLocal = (phrase: Phrase): boolean =>
    draft
      .sourcesIn(phrase)
      ?.map((one) => one === source)
      .join() === "true";
  const filters = [...conjunctsOf(source.on), ...(isNullable ? [] : conjunctsOf(block.where))].filter(isLocal);
  const calls = [...aggregates]
    .filter(([call, one]) => isLocal(call) && hasParts(one) && (!isNullable || skipsEmptyRows(one)))
    .map(([call]) => call);
  const columns = draft
    .columnsFrom([source], block.select, block.order)
    .filter((one) => !isInside(one, [...filters, ...calls]));
  const shared = ownPhrases(block.from, "names")
    .filter((names) => !block.sources.some(({ phrase }) => isWithin(names, phrase)))
    .flatMap((names) => tokensOf(names).map(({ text }) => text))
    .filter((name) => own.includes(plain(name)));
  const keys = uniqueBy([...uniqueBy(columns, columnName).map(lastWord), ...shared], plain);
  return keys.length > 0 ? { source, filters, calls, keys, parts: new Outputs(draft) } : undefined;
}

const plain = (name: string): string => name.replaceAll('"', "").toLowerCase();
