import type { Fields } from "../../../kernel/json.ts";
import { fieldsOf, listOf } from "../../../kernel/json.ts";
import { fold, sameName } from "../../../kernel/text.ts";
import { Inputs } from "./inputs.ts";
import {
  type Aggregate,
  argumentsOf,
  conjuncts,
  type Grouping,
  isLiteral,
  type Join,
  type Output,
  outermost,
  type Query,
  quoted,
  type Rows,
  type Step,
  type Value,
  type Windowed,
  withSteps,
} from "./model.ts";
import { type Grammar, type Node, nameOf, open, saysOnly, textOf } from "./syntax.ts";
import { aggregatesIn, readOrder, readValue, type Scope } from "./values.ts";

/** What the table names in a query mean. */
export interface Namespace {
  readonly grammar: Grammar;
  /** A new reading of it on each call. */
  table(path: readonly string[]): Query | undefined;
}

/** A chain of names that each use the last twice would otherwise take for ever. */
const MOST_USES = 100;
const JOIN_TYPES: Readonly<Record<string, Join["type"]>> = {
  Inner: "inner",
  Left: "left",
  Right: "right",
  Full: "full",
  Cross: "cross",
  Implicit: "cross",
};
const CLAUSES =
  "with expressions distinct distinct_on from joins where_clause group_by having windows qualify order_by limit".split(
    " ",
  );

const pathOf = (table: Fields): string[] => [table.catalog, table.schema, table.name].map(nameOf).filter(Boolean);

/** `undefined` where the rows cannot be told for certain. */
export function readQuery(node: Node, outer: Namespace, enclosing?: Inputs): Query | undefined {
  const [type, fields] = open(node);
  if (type === "subquery" || type === "paren") {
    return saysOnly(fields, "this") ? readQuery(fields.this, outer, enclosing) : undefined;
  }
  const names = withNames(fieldsOf(fields.with), outer);
  if (type === "select") return saysOnly(fields, ...CLAUSES) ? readSelect(fields, names, enclosing) : undefined;
  if (type !== "union" || !saysOnly(fields, "left", "right", "all", "distinct", "with", "order_by")) return undefined;
  // The parser hangs a union's WITH on its first part.
  const shared = withNames(fieldsOf(firstSelect(fields.left).with), names);
  const [left, right] = [readQuery(fields.left, names), readQuery(fields.right, shared)];
  return left && right && unite(left, right, fields.all === true);
}

function firstSelect(node: Node): Fields {
  const [type, fields] = open(node);
  return type === "union" ? firstSelect(fields.left) : type === "select" ? fields : {};
}

function unite(left: Query, right: Query, all: boolean): Query | undefined {
  if (left.outputs.length !== right.outputs.length) return undefined;
  const outputs = left.outputs.map(({ name, value }, at): Output => {
    const options = [value, right.outputs[at]?.value ?? value];
    return { name, value: { kind: "either", name, options } };
  });
  const rows: Rows = { start: { kind: "union", parts: [left.rows, right.rows] }, steps: [] };
  return { rows: all ? rows : withSteps(rows, { kind: "distinct", of: outputs.map(({ value }) => value) }), outputs };
}

/** Rows of which only the SQL or the name can be given. */
const unread = (sql: string): Query => ({ rows: { start: quoted(sql), steps: [] }, outputs: [] });

/** Adds a name for a query. Each use reads it anew, since two uses are different rows. */
export function naming(outer: Namespace, name: string, read: () => Query | undefined): Namespace {
  let uses = 0;
  return {
    grammar: outer.grammar,
    table: (path) =>
      path.length === 1 && sameName(path[0] ?? "", name)
        ? (uses++ < MOST_USES && read()) || unread(name)
        : outer.table(path),
  };
}

function withNames({ ctes, recursive }: Fields, outer: Namespace): Namespace {
  return listOf(ctes)
    .map(fieldsOf)
    .reduce<Namespace>(
      (names, cte) =>
        naming(names, nameOf(cte.alias), () =>
          recursive ? undefined : renamed(readQuery(cte.this, names), cte.columns),
        ),
      outer,
    );
}

export function renamed(query: Query | undefined, columns: unknown): Query | undefined {
  const names = listOf(columns).map(nameOf);
  return (
    query && { ...query, outputs: query.outputs.map(({ name, value }, at) => ({ name: names[at] ?? name, value })) }
  );
}

function addInput(node: Node, names: Namespace, inputs: Inputs): Rows {
  const [type, fields] = open(node);
  let query: Query | undefined;
  if (type === "table" && saysOnly(fields, "name", "schema", "catalog", "alias", "column_aliases")) {
    query = names.table(pathOf(fields));
  } else if (type === "subquery" && saysOnly(fields, "this", "alias", "column_aliases")) {
    query = readQuery(fields.this, names);
  }
  query = renamed(query, fields.column_aliases) ?? unread(names.grammar.write(node));
  inputs.add(nameOf(fields.alias) || nameOf(fields.name), query);
  return query.rows;
}

function readFrom(select: Fields, names: Namespace, inputs: Inputs, scope: Scope): Rows | undefined {
  const [first, ...others] = listOf(fieldsOf(select.from).expressions);
  if (!first) return { start: { kind: "nothing" }, steps: [] };
  let rows = addInput(first, names, inputs);
  let afterComma = false;
  for (const join of [...others.map((node) => ({ this: node, kind: "Implicit" })), ...listOf(select.joins)].map(
    fieldsOf,
  )) {
    const type = JOIN_TYPES[textOf(join.kind)];
    if (!type || !saysOnly(join, "this", "on", "using", "kind", "use_inner_keyword", "use_outer_keyword"))
      return undefined;
    // A comma binds less tightly than JOIN, which matters once the right side's rows are kept.
    afterComma ||= join.kind === "Implicit";
    if (afterComma && (type === "right" || type === "full")) return undefined;
    const joined = addInput(join.this, names, inputs);
    const on = join.on ? conjuncts(readValue(join.on, scope)) : inputs.using(listOf(join.using).map(nameOf), type);
    if (!on) return undefined;
    inputs.joined(type);
    rows = withSteps(rows, { kind: "join", type, rows: joined, on });
  }
  return rows;
}

/** `row_number() … = 1` keeps one row of each partition. */
function asFirst(condition: Value, rows: Rows): Step | undefined {
  const [position, limit] = argumentsOf(condition, "eq");
  if (position?.kind !== "window" || position.measure.name !== "row_number" || !isLiteral(limit, "1")) return undefined;
  return position.rows === rows ? { kind: "first", per: position.per, order: position.order } : undefined;
}

function filtered(rows: Rows, clause: unknown, scope: Scope): Rows {
  const conditions = clause ? conjuncts(readValue(fieldsOf(clause).this, scope)) : [];
  const steps = conditions.map((condition): Step => asFirst(condition, rows) ?? { kind: "filter", condition });
  // A row is first among the rows as they stand, so that must not seem to follow its neighbours in the clause.
  return withSteps(rows, ...steps.toSorted((a, b) => Number(b.kind === "first") - Number(a.kind === "first")));
}

function readItem(node: Node, scope: Scope, inputs: Inputs): Output[] | undefined {
  const [type, fields] = open(node);
  if (type === "annotated") return readItem(fields.this, scope, inputs);
  if (type === "alias") return [{ name: nameOf(fields.alias), value: readValue(fields.this, scope) }];
  if (type !== "star") return [{ name: type === "column" ? nameOf(fields.name) : "", value: readValue(node, scope) }];
  if (!saysOnly(fields, "table", "except", "replace", "rename")) return undefined;
  const excluded = new Set(listOf(fields.except).map((name) => fold(nameOf(name))));
  const replaced = new Map(
    listOf(fields.replace)
      .map(fieldsOf)
      .map((it) => [fold(nameOf(it.alias)), readValue(it.this, scope)]),
  );
  const renames = new Map(
    listOf(fields.rename)
      .map(listOf)
      .map(([from, to]) => [fold(nameOf(from)), nameOf(to)]),
  );
  return inputs
    .all(nameOf(fields.table))
    ?.filter(({ name }) => !excluded.has(fold(name)))
    .map(({ name, value }) => ({ name: renames.get(fold(name)) ?? name, value: replaced.get(fold(name)) ?? value }));
}

function readSelect(select: Fields, names: Namespace, enclosing?: Inputs): Query | undefined {
  const inputs = new Inputs(enclosing);
  const outputs: Output[] = [];
  const output = (name: string): Value | undefined => outputs.find((it) => sameName(it.name, name))?.value;
  const base: Scope = {
    grammar: names.grammar,
    column: (name, table) =>
      inputs.column(name, table) ?? (table === "" && inputs.lacks(name) ? output(name) : undefined),
    subquery: (node) => readQuery(node, names, inputs),
  };
  const items = listOf(select.expressions);
  const from = readFrom(select, names, inputs, base);
  if (!from || items.some(multipliesRows)) return undefined;

  const source = filtered(from, select.where_clause, base);
  const grouping = fieldsOf(select.group_by);
  const keys = listOf(grouping.expressions);
  if (!saysOnly(grouping, "expressions", "all") || keys.some(isGroupingSet)) return undefined;
  // The keys may name select items, which in turn need the group, so they are filled in afterwards.
  const by: Value[] = [];
  const group: Grouping | undefined =
    select.group_by || aggregatesIn([items, select.having]) ? { kind: "group", of: source, by } : undefined;
  const steps = [...source.steps, ...(group ? [group] : [])];
  const grouped: Rows = group ? { start: source.start, steps } : source;
  const windows = new Map(
    listOf(select.windows)
      .map(fieldsOf)
      .map(({ name, spec }) => [fold(nameOf(name)), fieldsOf(spec)]),
  );
  const scope: Scope = { ...base, group, rows: grouped, windows };

  const plain: Value[] = [];
  for (const item of items) {
    const read = readItem(item, scope, inputs);
    if (!read) return undefined;
    outputs.push(...read);
    if (grouping.all && !aggregatesIn(item)) plain.push(...read.map(({ value }) => value));
  }
  const positional = (node: Node): Value => {
    const value = readValue(node, scope);
    return (value.kind === "literal" && outputs[Number(value.text) - 1]?.value) || value;
  };
  const isConstant = (value: Value): boolean => value.kind === "literal" || value.kind === "instant";
  const isOwn = (it: Aggregate | Windowed): boolean => ("group" in it ? it.group === group : it.rows === grouped);
  by.push(
    ...[...plain.filter((value) => !outermost(value).some(isOwn)), ...keys.map(positional)].filter(
      (value) => !isConstant(value),
    ),
  );
  if (group) steps.push(...filtered(grouped, select.having, scope).steps.slice(steps.length));

  let rows = filtered(grouped, select.qualify, scope);
  // Unlike other clauses, these prefer a select item's name to a column's.
  const sortKey = (node: Node): Value => {
    const { name, table } = fieldsOf(fieldsOf(node).column);
    return (name && !table ? output(nameOf(name)) : undefined) ?? positional(node);
  };
  const order = readOrder(fieldsOf(select.order_by).expressions, scope, sortKey);
  if (select.distinct_on)
    rows = withSteps(rows, { kind: "first", per: listOf(select.distinct_on).map(sortKey), order });
  else if (select.distinct) rows = withSteps(rows, { kind: "distinct", of: outputs.map(({ value }) => value) });
  if (select.limit) {
    if (!saysOnly(fieldsOf(select.limit), "this")) return undefined;
    rows = withSteps(rows, { kind: "limit", count: readValue(fieldsOf(select.limit).this, base), order });
  }
  return { rows, outputs };
}

function isGroupingSet(node: Node): boolean {
  const [type, { name }] = open(node);
  return /^(rollup|cube|grouping.?sets|tuple)$/i.test(type === "function" ? textOf(name) : type);
}

/** Whether a select item may stand for several rows or columns. */
function multipliesRows(node: unknown): boolean {
  if (typeof node !== "object" || node === null) return false;
  return Object.entries(node).some(([type, child]) => {
    if (typeof child !== "object" || type === "select" || type === "column") return false;
    const name = type === "function" ? textOf(fieldsOf(child).name) : type;
    return (
      /^(unnest|explode|columns|generate_s\w+|\w+_to_table|jsonb?_(each|array_elements|object_keys)\w*)$/i.test(name) ||
      multipliesRows(child)
    );
  });
}
