import { type Fields } from "../../../kernel/json.ts";
import type { Naming, SelectList, ShapeNode } from "../../sql/shape.ts";
import { labelAndChildren, labelOf } from "../syntax-tree.ts";
import { foldAscii, isNode, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

/** Fields that hold a value, whose letter case matters. */
const VALUES = new Set(["text", "value"]);
const UNLABELLED = new Set(["query_location", "query_location_length"]);
const UNLABELLED_IN_SELECT = new Set([...UNLABELLED, "select_list", "group_expressions"]);
const NAMES = new Set(["alias", "cte_map"]);
const AGGREGATES = /^(count|count_star|count_if|sum|avg|mean|min|max|median|mode|stddev\w*|var_\w+|arg_?m(in|ax))$/i;
const MAKES_ROWS = /^(unnest|unlist|generate_subscripts|regexp_split_to_table)$/i;

const spell = (text: string, field: string): string => (VALUES.has(field) ? text : foldAscii(text));

export function toShape(node: SyntaxNode): ShapeNode {
  const isSelect = node.type === "SELECT_NODE";
  const call = (node.class === "FUNCTION" && node.function_name) || "";
  const fields = labelledFields(node, isSelect ? UNLABELLED_IN_SELECT : UNLABELLED);
  const { label, children } = labelAndChildren(fields, toShape, spell);
  return {
    label,
    children,
    naming: namingOf(node, fields, label),
    select: isSelect ? selectListOf(node) : undefined,
    columns: columnsReadBy(node),
    table: tableNameOf(node),
    isStar: node.class === "STAR",
    takesWholeRows: node.class !== undefined || (node.cte_map !== undefined && !isSelect),
    readsUnnamed: readsColumnsUnnamed(node),
    makesRows: MAKES_ROWS.test(call),
    aggregates: AGGREGATES.test(call),
  };
}

function labelledFields(node: SyntaxNode, others: ReadonlySet<string>): Fields {
  const fields: Record<string, unknown> = {};
  for (const field of Object.keys(node)) if (!others.has(field)) fields[field] = node[field];
  return fields;
}

function namingOf(node: SyntaxNode, fields: Fields, label: string): Naming {
  const [name, ...qualified] = node.type === "BASE_TABLE" && !node.sample ? (node.qualified_name?.path ?? []) : [];
  const operator = node.is_operator ? node.function_name : node.type;
  return {
    bare:
      node.alias === undefined && node.cte_map === undefined ? label : labelOf(labelledFields(fields, NAMES), spell),
    column: node.class === "COLUMN_REF" ? node.column_names : undefined,
    reads: qualified.length === 0 ? name : undefined,
    defines: typeof node.key === "string" ? node.key : undefined,
    // A WITH clause is there even when it is empty.
    onlyNames: Object.keys(node).every((field) => field === "map"),
    commutes: ["+", "*", "COMPARE_EQUAL", "CONJUNCTION_AND", "CONJUNCTION_OR"].includes(operator ?? ""),
  };
}

function selectListOf(select: SyntaxNode): SelectList {
  const modifiers = (select.modifiers as SyntaxNode[] | undefined) ?? [];
  const byPosition = (node: SyntaxNode): boolean =>
    node.class === "STAR" || (isNode(node.expression) && node.expression.class === "CONSTANT");
  const groups = ((select.group_expressions as SyntaxNode[] | undefined) ?? []).map((group) =>
    group.literal?.kind === "INTEGER" ? Number(group.literal.text) : toShape(group),
  );
  return {
    items: (select.select_list ?? []).map((item) => ({
      node: toShape(item),
      name: item.alias ?? item.column_names?.at(-1),
    })),
    groups: select.aggregate_handling === "FORCE_AGGREGATES" ? "all" : groups,
    comparesRows: modifiers.some(
      ({ type, orders }) => type === "DISTINCT_MODIFIER" || nodesIn(orders).some(byPosition),
    ),
  };
}

function columnsReadBy(node: SyntaxNode): (readonly string[])[] {
  return [
    node.column_names ?? [],
    // In `a.f()`, `a` may be a column.
    node.function_name && typeof node.schema === "string" ? [node.schema, node.function_name] : [],
    ...((node.using_columns as string[] | undefined) ?? []).map((name) => [name]),
  ];
}

function tableNameOf(node: SyntaxNode): string | undefined {
  const isTable = node.class === undefined && (node.type === "BASE_TABLE" || node.type === "SUBQUERY");
  return isTable ? (node.alias ?? node.qualified_name?.path?.at(-1)) : undefined;
}

function readsColumnsUnnamed(node: SyntaxNode): boolean {
  const star = node.class === "STAR" && (node.columns === true || node.rename_list !== undefined);
  const renamed = node.column_name_alias !== undefined || node.aliases !== undefined;
  return (
    star || renamed || node.ref_type === "NATURAL" || node.type === "PIVOT" || node.class === "POSITIONAL_REFERENCE"
  );
}
