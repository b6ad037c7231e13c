import type { PlanStep } from "../../../engines/plans/plan.ts";
import type { Block } from "../../../sql/phrases/blocks.ts";
import { lastNameOf, type Phrase, partOf, says, spanOf } from "../../../sql/phrases/phrase.ts";
import { ownPhrases } from "../../../sql/phrases/terms.ts";
import { spellRows } from "../lines.ts";
import type { Sites } from "../sites.ts";
import { rowsOf } from "../steps.ts";
import { type Case, type Found, severityOf } from "./finding.ts";

const HEEDS_ORDER = /_agg$|^(list|first|last|any_value|arbitrary|listagg|group_concat|xmlagg)$/;

/** Whether its result could change with the order of the rows that it reads. */
function heedsOrder({ select, limit, distinct }: Block): boolean {
  const heeds = (call: Phrase): boolean => {
    const window = partOf(call, "window");
    return window ? !says(window, "order") : HEEDS_ORDER.test(lastNameOf(call));
  };
  return limit !== undefined || says(distinct, "on") || ownPhrases(select, "call").some(heeds);
}

/** The blocks whose ORDER BY cannot show in the result. */
function needlessOrders({ blocks }: Sites, isUnordered: boolean): Block[] {
  const readersOf = (block: Block): Block[] =>
    blocks.all.filter(({ sources }) => sources.some((source) => blocks.blockOf(blocks.queryOf(source)) === block));
  const losesOrder = ({ isGrouped, order, sources }: Block): boolean =>
    isGrouped || order !== undefined || sources.length > 1;
  return blocks.all.filter((block) => {
    if (!block.order || block.limit || says(block.distinct, "on")) return false;
    if (block === blocks.blockOf(blocks.root)) return isUnordered;
    const readers = readersOf(block);
    return readers.length > 0 && readers.every((reader) => !heedsOrder(reader) && (isUnordered || losesOrder(reader)));
  });
}

const sorted = (step: PlanStep): string => {
  const rows = rowsOf(step);
  return rows === undefined ? "its rows" : spellRows(rows);
};

export function needlessSorts({ steps, sites, isUnordered }: Case): Found[] {
  const found = (step: PlanStep, order: Phrase | undefined): Found => ({
    id: "needless-sort",
    severity: severityOf(rowsOf(step)),
    steps: [step],
    span: order && spanOf(order),
    evidence: `The plan sorts ${sorted(step)}, and nothing after that needs their order.`,
    remedy: "Remove this ORDER BY.",
  });
  if (!sites) {
    const hashing = steps.filter(({ operation, kind }) => operation.includes("hash") && kind !== "aggregate");
    return hashing.flatMap(({ inputs }) =>
      inputs.filter(({ kind }) => kind === "sort").map((sort) => found(sort, undefined)),
    );
  }
  const sorts = new Set(steps.filter(({ kind }) => kind === "sort"));
  return needlessOrders(sites, isUnordered).flatMap(({ select, order }) => {
    const sort = [...sorts].find((step) => sites.feeds(select, step));
    return sort && sorts.delete(sort) ? [found(sort, order)] : [];
  });
}

export function sortsOnDisk({ steps, sites }: Case): Found[] {
  return steps.flatMap((step): Found[] => {
    if (!step.spilled) return [];
    const clauses = sites?.blocks.all
      .filter(({ select }) => sites.feeds(select, step))
      .flatMap(
        ({ select, order, groups, distinct }) => ownPhrases(select, "window")[0] ?? order ?? groups ?? distinct ?? [],
      );
    if (clauses?.length === 0) return [];
    return [
      {
        id: "sort-on-disk",
        severity: severityOf(rowsOf(step)),
        steps: [step],
        span: clauses && spanOf(clauses.at(-1)),
        evidence: `Sorting ${sorted(step)} used the disk.`,
        remedy: "Filter or aggregate before the sort, carry fewer columns through it, or raise work_mem.",
      },
    ];
  });
}
