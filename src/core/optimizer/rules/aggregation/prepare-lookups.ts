import { uniqueBy } from "../../../../kernel/collections.ts";
import { type Edit, remove, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, lastNameOf, type Phrase, tokensOf } from "../../../sql/phrases/phrase.ts";
import { columnName, comparisonsIn, conjunctsOf, ownPhrases } from "../../../sql/phrases/terms.ts";
import { groupKeysOf } from "../know/keys.ts";
import { aggregatesOf, foldsRows, hasStar, isInside } from "./clauses.ts";
import { atFirst, lastWord, type Step, selectText } from "./draft.ts";
import { isAnswerable } from "./grouped-lookups.ts";
import { isAskedPerGroup, isCorrelated, lookupsOf, operand } from "./lookups.ts";
import { Outputs } from "./scan.ts";

/** Where WHERE fixes a column to one value, subqueries compare with that value, which makes a bound a plain filter. */
export const pinLookups: Step = (draft) =>
  atFirst(draft.blocks.all, async (outer) => {
    const lookups = lookupsOf(draft, outer).filter(({ keys }) => keys.length > 0);
    const columns = draft.columnsFrom(
      outer.sources,
      ...lookups.flatMap(({ bounds, tangled }) => [...bounds.map((link) => link.outer), ...tangled]),
    );
    return atFirst(conjunctsOf(outer.where).flatMap(comparisonsIn), async ({ left, operator, right }) => {
      const pinned = columns.filter((column) => draft.blocks.same(column, left));
      if (operator !== "=" || pinned.length === 0 || draft.sourcesIn(right)?.length !== 0) return undefined;
      const [own, given] = [
        await draft.typeOf(draft.write(left), outer),
        await draft.typeOf(draft.write(right), outer),
      ];
      if (own !== given || draft.dialect.kindOf(own) === "text") return undefined;
      const text = right.kind === "operation" ? `(${draft.write(right)})` : operand(draft, right);
      return [...new Set(pinned)].map((column) => replace(column, text));
    });
  });

/** A subquery two levels down that reads the outermost row reads the equal column of the level between instead. */
export const shortenReach: Step = (draft) =>
  atFirst(draft.blocks.all, (block) =>
    atFirst(conjunctsOf(block.where).flatMap(comparisonsIn), async ({ left, operator, right }) => {
      const [near, far] = [draft.blocks.sourceOf(left), draft.blocks.sourceOf(right)];
      const outer = far && draft.blocks.ownerOf(far);
      if (operator !== "=" || !near?.name || !block.sources.includes(near) || !far || !outer || outer === block)
        return undefined;
      const uses = draft.columnsFrom([far], block.where).filter((column) => {
        const around = draft.blocks.around(column);
        const between = around.slice(0, around.indexOf(block));
        const isHidden = between.some(({ sources }) => sources.some(({ name }) => name === near.name));
        return between.length > 0 && !isHidden && draft.blocks.same(column, right);
      });
      // A subquery that must still read the outermost row is better off reading that row alone.
      const equated = conjunctsOf(block.where)
        .flatMap(comparisonsIn)
        .filter((one) => one.operator === "=");
      const staysFar = draft
        .columnsFrom([far], ...ownPhrases(block.where, "nested"))
        .some((column) => !equated.some((one) => draft.blocks.same(one.right, column)));
      if (uses.length === 0 || staysFar) return undefined;
      const type = await draft.typeOf(draft.write(left), block);
      if (type !== (await draft.typeOf(draft.write(right), outer))) return undefined;
      return uses.map((column) => replace(column, `${draft.nameOf(near)}.${lastWord(left)}`));
    }),
  );

/** Moves a block's grouping into a subquery, so that what it asks for each group can be joined to the groups. */
export const groupFirst: Step = (draft) =>
  atFirst(
    draft.blocks.all.filter((block) => foldsRows(block) && !hasStar(block)),
    (block) => {
      const { from, where, groups, having, sources } = block;
      const lookups = lookupsOf(draft, block).filter((one) => isCorrelated(one) && isAnswerable(draft, one, true));
      const gains = lookups.some((one) =>
        block.isGrouped ? isAskedPerGroup(draft, one) : !isInside(one.phrase, [where]),
      );
      if (
        !from ||
        !gains ||
        (!block.isGrouped && sources.every((one) => draft.blocks.blockOf(draft.blocks.queryOf(one))?.isGrouped))
      )
        return undefined;
      const calls = aggregatesOf(block);
      const isAfter = (column: Phrase): boolean => !isInside(column, [from, where, groups, ...calls]);
      const used = [...new Set(draft.columnsFrom(sources, block.select, block.order))].filter(isAfter);
      const given = block.isGrouped ? groupKeysOf(draft.blocks, block) : used;
      const keys = uniqueBy(given ?? [], columnName);
      const isKey = (column: Phrase): boolean =>
        column.kind === "column" && keys.some((key) => draft.blocks.same(key, column));
      const isPlaced = everyPhrase(block.select, "column")
        .filter(isAfter)
        .every((column) => draft.sourcesIn(column));
      if (!given || !isPlaced || ![...given, ...used].every(isKey)) return undefined;
      const [name, outputs] = [draft.fresh("grouped"), new Outputs(draft)];
      const edits: Edit[] = [
        ...used.map((column) => replace(column, `${name}.${lastWord(column)}`)),
        ...calls.map((call) => replace(call, `${name}.${outputs.add(draft.write(call), `${lastNameOf(call)}_value`)}`)),
        ...[where, groups].flatMap((clause) => (clause ? remove(draft.text, clause) : [])),
        ...tokensOf(having).map((word) => replace(word, "where")),
      ];
      const values = keys.map((key) => draft.write(key));
      const query = selectText({
        select: [...values, ...outputs.items],
        from: draft.write(from).replace(/^from\s*/i, ""),
        where: where ? [draft.write(where).replace(/^where\s*/i, "")] : [],
        groups: values,
      });
      return [...edits, replace(from, `from (${query}) as ${name}`)];
    },
  );
