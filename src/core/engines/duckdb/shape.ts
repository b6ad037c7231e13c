import { childrenOf, foldAscii, isNode, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

const LAYOUT = new Set(["query_location", "query_location_length"]);
/** Fields that hold a value, whose letter case matters. */
const VALUES = new Set(["text", "value"]);
const AGGREGATES = /^(count|count_star|count_if|sum|avg|mean|min|max|median|mode|stddev\w*|var\w*|arg_?m(in|ax))$/;

/**
 * The syntax tree without layout, and without the select items that `columns` cannot depend on.
 *
 * Items are matched by name alone, and kept whenever dropping them might change the rows. A doubt therefore makes
 * two definitions differ, which asks for a backfill, and never makes two different ones pass for the same.
 */
export function shapeOf(trees: readonly SyntaxNode[], columns: readonly string[]): string {
  const [root, ...macros] = trees;
  const needed = new Set(columns.map(foldAscii));
  const prunable = [...nodesIn(root)].some(readsColumnsUnnamed) ? new Set<SyntaxNode>() : prunableSelects(root);

  const prune = (value: unknown, field = ""): unknown => {
    if (typeof value === "string") return VALUES.has(field) ? value : foldAscii(value);
    if (Array.isArray(value)) return value.map((item) => prune(item, field));
    if (!isNode(value)) return value;
    const node = prunable.has(value) ? withoutUnneeded(value, needed) : value;
    for (const name of namesUsedBy(node)) needed.add(foldAscii(name));
    const fields = Object.entries(node).filter(([name]) => !LAYOUT.has(name));
    return Object.fromEntries(fields.map(([name, child]) => [name, prune(child, name)]));
  };

  for (;;) {
    const known = needed.size;
    const pruned = prune(root);
    // A whole row read through its table's name, as in `select t from t`, needs every column.
    if (prunable.size > 0 && [...nodesIn(root)].some((node) => tableNamesOf(node).some((name) => needed.has(name)))) {
      prunable.clear();
    } else if (needed.size === known) {
      return JSON.stringify([pruned, prune(macros)]);
    }
  }
}

function namesUsedBy(node: SyntaxNode): readonly string[] {
  const path = node.column_names ?? [];
  // In `a.b`, `a` is a table or a struct column. It is marked, so that it is not taken for a whole row.
  const qualifiers = [
    ...path.slice(0, -1),
    ...(node.function_name && typeof node.schema === "string" ? [node.schema] : []),
  ];
  return [...path.slice(-1), ...qualifiers.map((name) => `${name}.`), ...((node.using_columns as string[]) ?? [])];
}

function tableNamesOf(node: SyntaxNode): string[] {
  if (node.class !== undefined || (node.type !== "BASE_TABLE" && node.type !== "SUBQUERY")) return [];
  return [foldAscii(node.alias ?? (typeof node.table_name === "string" ? node.table_name : ""))];
}

/** Syntax that reaches columns by position or pattern, or all at once. */
function readsColumnsUnnamed(node: SyntaxNode): boolean {
  const star = node.class === "STAR" && (node.columns === true || node.rename_list !== undefined);
  const renamed = node.column_name_alias !== undefined || node.aliases !== undefined;
  return (
    star || renamed || node.ref_type === "NATURAL" || node.type === "PIVOT" || node.class === "POSITIONAL_REFERENCE"
  );
}

/** The selects whose columns are read by name only: those in FROM and WITH clauses, below plain selects. */
function prunableSelects(root: SyntaxNode | undefined): Set<SyntaxNode> {
  const selects = new Set<SyntaxNode>();
  let starReadWhole = false;
  const visit = (value: unknown, byName: boolean): void => {
    let inner = byName;
    if (isNode(value) && value.cte_map) {
      inner = byName && value.type === "SELECT_NODE" && !ordersOrDedupesByRow(value);
      if (inner) selects.add(value);
    } else if (isNode(value) && value.class !== undefined) {
      // Every column of a subquery in an expression counts, and so does every column under a star within one.
      starReadWhole ||= value.class === "STAR" && !byName;
      inner = false;
    }
    for (const child of childrenOf(value)) visit(child, inner);
  };
  visit(root, true);
  return starReadWhole ? new Set() : selects;
}

function ordersOrDedupesByRow(select: SyntaxNode): boolean {
  const modifiers = (select.modifiers as SyntaxNode[] | undefined) ?? [];
  const byPosition = (node: SyntaxNode): boolean =>
    node.class === "STAR" || (isNode(node.expression) && node.expression.class === "CONSTANT");
  return modifiers.some(
    (modifier) => modifier.type === "DISTINCT_MODIFIER" || [...nodesIn(modifier.orders)].some(byPosition),
  );
}

function withoutUnneeded(select: SyntaxNode, needed: ReadonlySet<string>): SyntaxNode {
  const items = select.select_list ?? [];
  const groups = (select.group_expressions as SyntaxNode[] | undefined) ?? [];
  const positions = groups.map((group) => (group.literal?.kind === "INTEGER" ? Number(group.literal.text) : undefined));
  if (positions.some((position) => position !== undefined) && items.some((item) => item.class === "STAR"))
    return select;

  const keeps = (item: SyntaxNode): boolean => {
    const name = item.alias ?? item.column_names?.at(-1);
    if (name === undefined || needed.has(foldAscii(name)) || needed.has(`${foldAscii(name)}.`)) return true;
    const calls = [...nodesIn(item)]
      .filter((node) => node.class === "FUNCTION")
      .map((node) => node.function_name ?? "");
    // UNNEST multiplies rows, and under GROUP BY ALL whatever is no aggregate is a key.
    if (calls.some((call) => /unnest|unlist|generate_subscripts|regexp_split_to_table/i.test(call))) return true;
    return select.aggregate_handling === "FORCE_AGGREGATES" && !calls.some((call) => AGGREGATES.test(foldAscii(call)));
  };
  const nameOf = (item: SyntaxNode): string => foldAscii(item.alias ?? item.column_names?.at(-1) ?? "");
  return {
    ...select,
    select_list: items.filter(keeps).toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : Number(nameOf(a) > nameOf(b)))),
    group_expressions: groups.map((group, index) => items[(positions[index] ?? 0) - 1] ?? group),
  };
}
