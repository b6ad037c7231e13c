import type { Alias, CommonTableExpr, Node, SelectStmt, WindowDef } from "libpg-query";
import {
  type Expression,
  type From,
  type Item,
  type Join,
  type NamedQuery,
  type Outline,
  type Term,
  valuesOutline,
} from "../../../sql/outline.ts";
import { childrenOf } from "../../syntax-tree.ts";
import { as, isStar, namesOf } from "./syntax-tree.ts";

const JOINS: Readonly<Record<string, Join["join"]>> = { JOIN_LEFT: "left", JOIN_RIGHT: "right", JOIN_FULL: "full" };

/** The WINDOW clause that expressions can name. */
type Windows = readonly (WindowDef | undefined)[];

const itemsOf = (list: Node | undefined): Node[] => as("List", list)?.items ?? [];
const subquery = (node: Node | undefined): Outline => toOutline(as("SelectStmt", node) ?? {});

export function toOutline(select: SelectStmt): Outline {
  const windows = (select.windowClause ?? []).map((window) => as("WindowDef", window));
  const keyOf = (node: Node | undefined): Expression => {
    const position = as("A_Const", node)?.ival?.ival;
    return position === undefined ? termsOf(node, windows) : [{ output: position }];
  };
  const { ctes, recursive } = select.withClause ?? {};
  const shared = {
    with: ctes?.map((cte) => toNamedQuery(as("CommonTableExpr", cte) ?? {}, recursive)),
    order: [
      ...(select.sortClause ?? []).flatMap((key) => keyOf(as("SortBy", key)?.node)),
      ...termsOf([select.limitCount, select.limitOffset]),
    ],
  };
  if (select.larg && select.rarg) {
    const operation = select.op === "SETOP_EXCEPT" ? "except" : select.op === "SETOP_UNION" ? "union" : "intersect";
    return { ...shared, operation, branches: [select.larg, select.rarg].map(toOutline), distinct: !select.all };
  }
  if (select.valuesLists) {
    const rows = select.valuesLists.map((row) => itemsOf(row).map((cell) => termsOf(cell)));
    return { ...shared, ...valuesOutline(rows, (index) => `column${index + 1}`) };
  }
  const [first, ...others] = (select.fromClause ?? []).map(toFrom);
  return {
    ...shared,
    items: (select.targetList ?? []).map((target) => toItem(target, windows)),
    from: first && others.reduce<From>((left, right) => ({ join: "inner", left, right }), first),
    filter: termsOf([select.whereClause, select.havingClause], windows),
    group: [
      ...(select.groupClause ?? []).flatMap(keyOf),
      // A plain DISTINCT is a list of one empty node.
      ...(select.distinctClause ?? []).flatMap((key) =>
        childrenOf(key).length === 0 ? [{ output: "all" as const }] : keyOf(key),
      ),
    ],
  };
}

function toNamedQuery(cte: CommonTableExpr, recursive: boolean | undefined): NamedQuery {
  const { search_clause: search, cycle_clause: cycle } = cte;
  const added = [
    [search?.search_seq_column, search?.search_col_list],
    [cycle?.cycle_mark_column, cycle?.cycle_col_list],
    [cycle?.cycle_path_column, cycle?.cycle_col_list],
  ] as const;
  return {
    name: cte.ctename ?? "",
    columns: namesOf(cte.aliascolnames),
    query: subquery(cte.ctequery),
    recursive,
    added: added.flatMap(([name, from]) => (name === undefined ? [] : [[name, namesOf(from)] as const])),
  };
}

function toItem(target: Node, windows: Windows): Item {
  const { name, val } = as("ResTarget", target) ?? {};
  const column = as("ColumnRef", val);
  if (column && isStar(val)) return { terms: [{ star: { of: namesOf(column.fields), repeats: true } }] };
  return { terms: termsOf(val, windows), name: name ?? impliedName(val), spreads: isStar(val) || undefined };
}

/** The name that PostgreSQL gives a column that has none. */
function impliedName(node: Node | undefined): string | undefined {
  const [cast, field, link] = [as("TypeCast", node), as("A_Indirection", node), as("SubLink", node)];
  if (cast) return impliedName(cast.arg);
  if (field) return namesOf(field.indirection).at(-1) ?? impliedName(field.arg);
  if (link?.subLinkType === "EXPR_SUBLINK") {
    const first = as("ResTarget", as("SelectStmt", link.subselect)?.targetList?.[0]);
    return first?.name ?? impliedName(first?.val);
  }
  if (as("CoalesceExpr", node)) return "coalesce";
  return namesOf(as("ColumnRef", node)?.fields ?? as("FuncCall", node)?.funcname).at(-1);
}

function termsOf(value: unknown, windows: Windows = []): Term[] {
  const [column, link, field] = [as("ColumnRef", value), as("SubLink", value), as("A_Indirection", value)];
  if (column) {
    const path = namesOf(column.fields);
    return [isStar(value) ? { star: { of: path, repeats: false } } : { name: path }];
  }
  if (link) {
    const query = subquery(link.subselect);
    return [...termsOf(link.testexpr, windows), { query, exists: link.subLinkType === "EXISTS_SUBLINK" }];
  }
  // `(t).a` is one column of the row `t`, or a field of the column `t`.
  const owner = as("ColumnRef", field?.arg);
  const member = as("String", field?.indirection?.[0])?.sval;
  if (owner && member !== undefined) {
    return [{ name: [...namesOf(owner.fields), member] }, ...termsOf(field?.indirection, windows)];
  }
  const over = as("FuncCall", value)?.over;
  const inherited = over ? windowTerms(over.name ?? over.refname, windows) : [];
  return [...childrenOf(value).flatMap((child) => termsOf(child, windows)), ...inherited];
}

function windowTerms(name: string | undefined, windows: Windows): Term[] {
  const index = windows.findIndex((window) => window?.name === name);
  const window = windows[index];
  return window ? [...termsOf(window), ...windowTerms(window.refname, windows.slice(0, index))] : [];
}

function named(alias: Alias | undefined): Pick<From, "alias" | "columns"> {
  return { alias: alias?.aliasname, columns: alias?.colnames && namesOf(alias.colnames) };
}

function toFrom(node: Node | undefined): From {
  const table = as("RangeVar", node);
  if (table) {
    const path = [table.catalogname, table.schemaname, table.relname].flatMap((part) => part ?? []);
    return { ...named(table.alias), table: path };
  }
  const nested = as("RangeSubselect", node);
  if (nested) return { ...named(nested.alias), query: subquery(nested.subquery) };
  const sample = as("RangeTableSample", node);
  if (sample) return toFrom(sample.relation);
  const join = as("JoinExpr", node);
  if (join) {
    return {
      ...named(join.alias),
      join: JOINS[join.jointype ?? ""] ?? "inner",
      left: toFrom(join.larg),
      right: toFrom(join.rarg),
      on: termsOf(join.quals),
      using: join.isNatural ? "natural" : namesOf(join.usingClause),
      usingAlias: join.join_using_alias?.aliasname,
    };
  }
  const range = as("RangeFunction", node);
  if (!range) {
    const other = as("JsonTable", node) ?? as("RangeTableFunc", node);
    return other
      ? { ...named(other.alias), call: "table", reads: [termsOf(other)] }
      : { unknown: "a FROM item of this kind is not traced" };
  }
  const calls = (range.functions ?? []).map((entry) => itemsOf(entry)[0]);
  const call = impliedName(calls[0]) ?? "";
  // unnest() makes a column of each of its arguments.
  const apart = calls.every((one) => impliedName(one) === "unnest");
  const declared = range.coldeflist?.map((column) => as("ColumnDef", column)?.colname ?? "");
  return {
    ...named(range.alias),
    ...(declared && { columns: declared }),
    call,
    reads: apart
      ? calls.flatMap((one) => as("FuncCall", one)?.args ?? []).map((one) => termsOf(one))
      : [termsOf(calls)],
    ordinality: range.ordinality ? "ordinality" : undefined,
  };
}
