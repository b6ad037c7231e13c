import type { Block } from "../../../sql/phrases/blocks.ts";
import { type Edit, replace } from "../../../sql/phrases/edit.ts";
import { aliasOf, type Phrase, spanOf } from "../../../sql/phrases/phrase.ts";
import { bare, comparisonsIn, conjunctsOf, operandsOf } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { hasStar, isInside, isPlaced, joinsPlainly, setWhere } from "./clauses.ts";
import { atFirst, type Draft, lastWord, type Step, selectText } from "./draft.ts";
import { keyStem, Outputs } from "./scan.ts";

const MOST_BRANCHES = 4;

/**
 * Gives each alternative of a join's OR a join of its own, which leaves out the pairs of those before it.
 * A left join gets one more branch, for the rows that meet no alternative.
 */
export const splitAlternatives: Step = (draft) =>
  atFirst(
    draft.blocks.all.filter((block) => !hasStar(block) && joinsPlainly(draft, block) && isPlaced(draft, block)),
    (block) => {
      const { from, where, sources } = block;
      const either = alternativesOf(draft, block);
      if (!from || !either) return undefined;
      const [name, outputs] = [draft.fresh("matched"), new Outputs(draft)];
      const used = [...new Set(draft.columnsFrom(sources, block.select, block.order))].filter(
        (one) => !isInside(one, [from, where]),
      );
      const first = (column: Phrase): Phrase => used.find((one) => draft.blocks.same(one, column)) ?? column;
      const edits = used.map((column) => {
        const item = block.items.find(({ phrase, value }) => bare(value) === column && aliasOf(phrase) === undefined);
        const text = `${name}.${outputs.add(draft.write(first(column)), keyStem(column).replace(/key$/, "value"))}`;
        return item ? replace(item.value, `${text} as ${lastWord(column)}`) : replace(column, text);
      });
      const branchWith = (changes: readonly Edit[], more: readonly string[] = []): string =>
        selectText({
          select: used.length > 0 ? outputs.items : ["1 as one"],
          from: draft.write(from, changes).replace(/^from\s*/i, ""),
          where: [...conjunctsOf(where).map((one) => asConjunct(one, draft.write(one, changes))), ...more],
        });
      const alternatives = operandsOf(either, "or");
      const optional = sources.find(({ join, on }) => join === "left" && isInside(either, [on]));
      const inner = optional ? [replace([optional.span[0], spanOf(optional.phrase)[0]], "join ")] : [];
      const branches = alternatives.map((branch, at, all) => {
        const earlier = all.slice(0, at).map((one) => ` and case when ${draft.write(one)} then 1 else 0 end = 0`);
        return branchWith([...inner, replace(either, draft.write(branch) + earlier.join(""))]);
      });
      if (optional?.on) {
        const { phrase, on } = optional;
        const unmatched = alternatives.map((branch) => {
          const condition = draft.write(on, [replace(either, draft.write(branch))]);
          return `not exists (select 1 from ${draft.write(phrase)} where ${condition})`;
        });
        branches.push(branchWith([replace(on, "1 = 0")], unmatched));
      }
      return [
        ...edits,
        replace(from, `from (${branches.join("\n  union all")}) as ${name}`),
        ...setWhere(draft, block, []),
      ];
    },
  );

function alternativesOf(draft: Draft, { sources, where }: Block): Phrase | undefined {
  const ties = (condition: Phrase): boolean =>
    comparisonsIn(condition).some(({ left, operator, right }) => {
      const [a, b] = [left, right].map((side) => draft.sourcesIn(side)?.filter((one) => sources.includes(one)));
      return operator === "=" && a?.length === 1 && b?.length === 1 && a[0] !== b[0];
    });
  return [...sources.flatMap(({ on }) => on ?? []), where]
    .map(conjunctsOf)
    .filter((conjuncts) => !conjuncts.some(ties))
    .flat()
    .find((one) => {
      const branches = operandsOf(one, "or");
      return (
        branches.length > 1 &&
        branches.length <= MOST_BRANCHES &&
        branches.every((branch) => conjunctsOf(branch).some(ties))
      );
    });
}
