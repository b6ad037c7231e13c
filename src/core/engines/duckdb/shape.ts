import { childrenOf, foldAscii, isNode, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

const LAYOUT = new Set(["query_location", "query_location_length"]);
/** Fields that hold a value, whose letter case matters. */
const VALUES = new Set(["text", "value"]);
const AGGREGATES = /^(count|count_star|count_if|sum|avg|mean|min|max|median|mode|stddev\w*|var_\w+|arg_?m(in|ax))$/i;
const MAKES_ROWS = /^(unnest|unlist|generate_subscripts|regexp_split_to_table)$/i;

interface SelectItem {
  readonly node: SyntaxNode;
  /** Folded. `undefined` for an item that must always be kept. */
  readonly name: string | undefined;
}

/**
 * Gives the syntax tree without layout, and without the select items that some columns cannot depend on.
 *
 * Items are matched by name alone, and kept whenever dropping them might change the rows. A doubt therefore makes
 * two definitions differ, which asks for a backfill, and never makes two different ones pass for the same.
 */
export function shaper(root: SyntaxNode, macros: readonly SyntaxNode[]): (columns: readonly string[]) => string {
  const nodes = [...nodesIn(root)];
  const tableNames = nodes.flatMap(tableNameOf);
  const prunable = nodes.some(readsColumnsUnnamed) ? [] : prunableSelects(root);
  const itemsOf = new Map(prunable.map((select) => [select, selectItems(select)]));

  return (columns) => {
    const needed = new Set(columns.map(foldAscii));
    // `select t from t` reads a whole row, and so every column, through the name of its table.
    const needsAll = (): boolean => tableNames.some((name) => needed.has(name));
    const isNeeded = ({ name }: SelectItem): boolean =>
      name === undefined || needed.has(name) || needed.has(`${name}.`);

    const prune = (value: unknown, field = ""): unknown => {
      if (typeof value === "string") return VALUES.has(field) ? value : foldAscii(value);
      if (Array.isArray(value)) return value.map((item) => prune(item, field));
      if (!isNode(value)) return value;
      const kept = needsAll() ? undefined : itemsOf.get(value)?.filter(isNeeded);
      const node = kept
        ? { ...value, select_list: kept.map((item) => item.node), group_expressions: groupsOf(value) }
        : value;
      for (const name of namesUsedBy(node)) needed.add(foldAscii(name));
      const fields = Object.entries(node).filter(([name]) => !LAYOUT.has(name));
      return Object.fromEntries(fields.map(([name, child]) => [name, prune(child, name)]));
    };

    for (;;) {
      const known = needed.size;
      const pruned = prune([root, macros]);
      if (needed.size === known) return JSON.stringify(pruned);
    }
  };
}

function namesUsedBy(node: SyntaxNode): readonly string[] {
  const path = node.column_names ?? [];
  // In `a.b` and `a.f()`, `a` is a table or a column. The dot keeps it from being taken for a whole row.
  const heads = [...path.slice(0, -1), ...(node.function_name && typeof node.schema === "string" ? [node.schema] : [])];
  return [
    ...path.slice(-1),
    ...heads.map((name) => `${name}.`),
    ...((node.using_columns as string[] | undefined) ?? []),
  ];
}

function tableNameOf(node: SyntaxNode): string[] {
  if (node.class !== undefined || (node.type !== "BASE_TABLE" && node.type !== "SUBQUERY")) return [];
  return [foldAscii(node.alias ?? node.qualified_name?.path?.at(-1) ?? "")];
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
function prunableSelects(root: SyntaxNode): SyntaxNode[] {
  const selects: SyntaxNode[] = [];
  let starReadWhole = false;
  const visit = (value: unknown, byName: boolean): void => {
    let inner = byName;
    if (isNode(value) && value.cte_map) {
      inner = byName && value.type === "SELECT_NODE" && !usesWholeRows(value);
      if (inner) selects.push(value);
    } else if (isNode(value) && value.class !== undefined) {
      // Every column of a subquery in an expression counts, and so does every column under a star within one.
      starReadWhole ||= value.class === "STAR" && !byName;
      inner = false;
    }
    for (const child of childrenOf(value)) visit(child, inner);
  };
  visit(root, true);
  return starReadWhole ? [] : selects;
}

/** DISTINCT, ordering by position, and grouping by position or ALL over a star. */
function usesWholeRows(select: SyntaxNode): boolean {
  const modifiers = (select.modifiers as SyntaxNode[] | undefined) ?? [];
  const byPosition = (node: SyntaxNode): boolean =>
    node.class === "STAR" || (isNode(node.expression) && node.expression.class === "CONSTANT");
  const groups = (select.group_expressions as SyntaxNode[] | undefined) ?? [];
  const groupsBlindly = select.aggregate_handling === "FORCE_AGGREGATES" || groups.some((group) => group.literal);
  return (
    modifiers.some(({ type, orders }) => type === "DISTINCT_MODIFIER" || [...nodesIn(orders)].some(byPosition)) ||
    (groupsBlindly && (select.select_list ?? []).some((item) => item.class === "STAR"))
  );
}

/** In order of name, since their order changes no value. */
function selectItems(select: SyntaxNode): SelectItem[] {
  const items = (select.select_list ?? []).map((node): SelectItem => {
    const calls = [...nodesIn(node)].flatMap((inner) =>
      inner.class === "FUNCTION" ? (inner.function_name ?? []) : [],
    );
    // Under GROUP BY ALL, whatever is no aggregate is a key.
    const groups = select.aggregate_handling === "FORCE_AGGREGATES" && !calls.some((call) => AGGREGATES.test(call));
    const name =
      groups || calls.some((call) => MAKES_ROWS.test(call)) ? undefined : (node.alias ?? node.column_names?.at(-1));
    return { node, name: name && foldAscii(name) };
  });
  return items.toSorted(({ name: a = "" }, { name: b = "" }) => (a < b ? -1 : Number(a > b)));
}

/** `group by 1` becomes the item that it points at, whose position may change. */
function groupsOf(select: SyntaxNode): SyntaxNode[] {
  return ((select.group_expressions as SyntaxNode[] | undefined) ?? []).map(
    (group) => (group.literal?.kind === "INTEGER" && select.select_list?.[Number(group.literal.text) - 1]) || group,
  );
}
