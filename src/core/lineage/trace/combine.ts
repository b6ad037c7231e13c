import { uniqueBy } from "../../../kernel/collections.ts";
import { fold } from "../../../kernel/text.ts";
import type { Join, SetOperation } from "../../sql/outline.ts";
import { Flow } from "./flow.ts";
import type { Inputs } from "./scope.ts";
import { columnNamed, eitherRest, flowNamed, type Shape, type TracedColumn, wholeRow } from "./shape.ts";

/** Two tables side by side, before any ON condition. */
export function sideBySide(left: Inputs, right: Inputs): Inputs {
  return {
    columns: [...left.columns, ...right.columns],
    rows: Flow.merge([left.rows, right.rows]),
    rest: eitherRest([left.rest, right.rest]),
    tables: [...left.tables, ...right.tables],
  };
}

/** A join, with the columns that USING or NATURAL make one. */
export function joined(join: Join, left: Inputs, right: Inputs, on: Flow): Inputs {
  const natural = join.using === "natural";
  const names = natural
    ? left.columns.map(({ name }) => name).filter((name) => columnNamed(right.columns, name))
    : (join.using ?? []);
  const pairs = names.map((name) => {
    const [ours, theirs] = [left, right].map(
      (side) => flowNamed(side, name) ?? Flow.unknown(`one side of a join lacks the column "${name}"`),
    ) as [Flow, Flow];
    const both = Flow.merge([ours, theirs]);
    const flow = join.join === "left" ? ours : join.join === "right" ? theirs : both;
    return { name: columnNamed(left.columns, name)?.name ?? name, flow, both };
  });
  const all = sideBySide(left, right);
  const rows = Flow.merge([
    all.rows,
    ...[on, ...pairs.map(({ both }) => both)].map((flow) => flow.as("join")),
    natural && all.rest ? Flow.unknown("a NATURAL join reads a table whose columns are not known") : Flow.NONE,
  ]);
  if (join.join === "filter") return { ...left, rows };

  const isOwn = ({ name }: TracedColumn): boolean => !columnNamed(pairs, name);
  const leading = join.inPlace
    ? [
        ...left.columns.map((column) => columnNamed(pairs, column.name) ?? column),
        ...pairs.filter(({ name }) => !columnNamed(left.columns, name)),
      ]
    : [...pairs, ...left.columns.filter(isOwn)];
  const shared = join.usingAlias === undefined ? [] : [{ path: [join.usingAlias], shape: { columns: pairs, rows } }];
  return { ...all, rows, columns: [...leading, ...right.columns.filter(isOwn)], tables: [...all.tables, ...shared] };
}

/** Results one under the other. What EXCEPT takes away gives no value. */
export function stacked({ operation, distinct, byName }: SetOperation, branches: readonly Shape[]): Shape {
  const giving = operation === "except" ? branches.slice(0, 1) : branches;
  const heads = byName
    ? uniqueBy(
        branches.flatMap(({ columns }) => columns),
        ({ name }) => fold(name),
      )
    : (branches[0]?.columns ?? []);
  const columns = heads.map(({ name }, index) => ({
    name,
    flow: Flow.merge(
      giving.map((branch) =>
        byName
          ? (flowNamed(branch, name) ?? Flow.NONE)
          : (branch.columns[index]?.flow ?? branch.rest?.("*") ?? Flow.unknown("a branch has too few columns")),
      ),
    ),
  }));
  const compared = operation === "union" ? (distinct ? "group" : undefined) : "filter";
  const rows = branches.flatMap((branch) => [branch.rows, compared ? wholeRow(branch).as(compared) : Flow.NONE]);
  const isOpen = (byName ? giving : giving.slice(0, 1)).some(({ rest }) => rest);
  const rest = (name: string): Flow =>
    Flow.merge(giving.map((branch) => flowNamed(branch, name) ?? (byName ? Flow.NONE : wholeRow(branch))));
  return { columns, rows: Flow.merge(rows), rest: isOpen ? rest : undefined };
}
