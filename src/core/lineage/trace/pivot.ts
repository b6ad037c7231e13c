import { sameName } from "../../../kernel/text.ts";
import type { Expression, Pivot, Unpivot } from "../../sql/outline.ts";
import { Flow } from "./flow.ts";
import { columnNamed, type Shape, type TracedColumn } from "./shape.ts";

function isNamedIn(terms: Expression): (column: TracedColumn) => boolean {
  return ({ name }) => terms.some((term) => "name" in term && sameName(term.name.at(-1) ?? "", name));
}

/** Each new column is an aggregate over the rows that have one value, so it reads the pivoted columns too. */
export function pivoted(pivot: Pivot, source: Shape, flowOf: (terms: Expression) => Flow): Shape {
  const { on, values, groups } = pivot;
  const aggregates = pivot.aggregates.length > 0 ? pivot.aggregates : [{ terms: [] }];
  const isUsed = isNamedIn([...on, ...aggregates.flatMap(({ terms }) => terms)]);
  const keys =
    groups?.map((term) => ({ name: "name" in term ? (term.name.at(-1) ?? "") : "", flow: flowOf([term]) })) ??
    source.columns.filter((column) => !isUsed(column));
  const measures = aggregates.map(({ name, terms }) => ({ name, flow: flowOf([...terms, ...on]) }));
  const labels = values?.reduce((heads, tails) => heads.flatMap((head) => tails.map((tail) => `${head}_${tail}`)));
  const made = (labels ?? []).flatMap((label) =>
    measures.map(({ name, flow }) => ({
      name: name === undefined ? (measures.length > 1 ? "" : label) : `${label}_${name}`,
      flow,
    })),
  );
  const everyMeasure = Flow.merge(measures.map(({ flow }) => flow));
  const openKeys = groups ? undefined : source.rest;
  return {
    columns: [...keys, ...made],
    rows: Flow.merge([source.rows, ...keys.map(({ flow }) => flow.as("group"))]),
    rest: openKeys ?? (labels && made.every(({ name }) => name !== "") ? undefined : () => everyMeasure),
  };
}

/** @param columnsOf - The columns that one entry names. */
export function unpivoted(
  { entries, label, into }: Unpivot,
  source: Shape,
  columnsOf: (terms: Expression) => readonly TracedColumn[],
): Shape {
  const stacks = entries.map(columnsOf);
  const taken = stacks.flat();
  const values = into.map((name, index) => ({
    name,
    flow: Flow.merge(
      (into.length === 1 ? taken : stacks.flatMap((stack) => stack[index] ?? [])).map(({ flow }) => flow),
    ),
  }));
  const all = Flow.merge(taken.map(({ flow }) => flow));
  return {
    columns: [...source.columns.filter(({ name }) => !columnNamed(taken, name)), { name: label, flow: all }, ...values],
    // A NULL makes no row.
    rows: Flow.merge([source.rows, all.as("filter")]),
    rest: source.rest,
  };
}
