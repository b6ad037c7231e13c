import type { Alias, Node, SelectStmt } from "libpg-query";
import { type Fields } from "../../../../kernel/json.ts";
import type { SelectList, ShapeNode } from "../../../sql/shape.ts";
import { labelAndChildren, labelOf } from "../../syntax-tree.ts";
import type { Routines } from "./routines.ts";
import { all, as, isStar, namesOf } from "./syntax-tree.ts";

const LAYOUT = /location$|list_(start|end)$/;
/** The kinds of node between a select and those in its FROM and WITH clauses, and above a star in its list. */
const PLUMBING = new Set(["SelectStmt", "RangeSubselect", "JoinExpr", "CommonTableExpr", "ResTarget"]);

export function shapeConverter({ makeRows, aggregate, takeRows }: Routines): (node: Fields) => ShapeNode {
  function toShape(node: Fields): ShapeNode {
    const [kind = ""] = Object.keys(node);
    const wrapped = /^[A-Z]/.test(kind);
    const own = (wrapped ? node[kind] : node) as Fields;
    const plain = as("SelectStmt", node)?.op === "SETOP_NONE" ? as("SelectStmt", node) : undefined;
    const fields = Object.entries(own).filter(
      ([field]) => !LAYOUT.test(field) && !(plain && (field === "targetList" || field === "groupClause")),
    );
    const { label, children } = labelAndChildren(Object.fromEntries(fields), toShape);
    const call = as("FuncCall", node);
    const name = namesOf(call?.funcname).at(-1) ?? "";
    const path = namesOf(as("ColumnRef", node)?.fields);
    const join = as("JoinExpr", node);
    const alias = own.alias as Alias | undefined;
    const callsOnRow = path.length > 1 && takeRows.has(path.at(-1) ?? "");
    return {
      label: wrapped ? kind + label : label,
      children,
      select: plain && selectListOf(plain),
      columns: [isStar(node) ? [] : path, ...namesOf(join?.usingClause).map((column) => [column])],
      table: alias?.aliasname ?? as("RangeVar", node)?.relname,
      isStar: isStar(node),
      takesWholeRows: wrapped && (!PLUMBING.has(kind) || (kind === "SelectStmt" && !plain)),
      readsUnnamed: Boolean(alias?.colnames ?? own.aliascolnames ?? join?.isNatural) || callsOnRow,
      makesRows: makeRows.has(name),
      aggregates: aggregate.has(name) && !call?.over,
      naming: {
        bare: kind + labelOf({ ...Object.fromEntries(fields), alias: undefined, withClause: undefined }),
        column: path.length > 0 && !isStar(node) ? path : undefined,
        reads: as("RangeVar", node)?.schemaname === undefined ? as("RangeVar", node)?.relname : undefined,
        defines: as("CommonTableExpr", node)?.ctename,
        onlyNames: kind === "aliasname" || kind === "ctes",
        wraps: kind === "ResTarget",
        joins: join !== undefined,
        commutes: kind === "BoolExpr" || commutes(node),
      },
    };
  }

  function selectListOf({
    targetList = [],
    groupClause = [],
    sortClause = [],
    distinctClause,
  }: SelectStmt): SelectList {
    const items = targetList.map((item) => {
      const { name, val } = as("ResTarget", item) ?? {};
      const column = isStar(val) ? undefined : namesOf(as("ColumnRef", val)?.fields).at(-1);
      return { node: { ...toShape(item), isStar: isStar(val) }, name: name ?? column };
    });
    // Positions inside ROLLUP and its like are not followed.
    const nestsPositions = (group: Node): boolean =>
      (as("GroupingSet", group) ?? as("RowExpr", group)) !== undefined && all("A_Const", group).length > 0;
    const ordersByPosition = sortClause.some((order) => as("A_Const", as("SortBy", order)?.node));
    return {
      items,
      groups: groupClause.map((group) => as("A_Const", group)?.ival?.ival ?? toShape(group)),
      comparesRows: distinctClause !== undefined || ordersByPosition || groupClause.some(nestsPositions),
    };
  }

  return toShape;
}

function commutes(node: Fields): boolean {
  const { kind, name } = as("A_Expr", node) ?? {};
  return kind === "AEXPR_OP" && ["+", "*", "="].includes(namesOf(name).join());
}
