import {
  EVERY_COLUMN,
  type Expression,
  type From,
  type Item,
  isAggregate,
  type Join,
  likePattern,
  type Outline,
  type Star,
  type Term,
  valuesOutline,
  withoutNames,
} from "../../sql/outline.ts";
import { childrenOf } from "../syntax-tree.ts";
import { foldAscii, isNode, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

const JOINS: Readonly<Record<string, Join["join"]>> = {
  LEFT: "left",
  RIGHT: "right",
  FULL: "full",
  OUTER: "full",
  SEMI: "filter",
  ANTI: "filter",
};

/** The functions in which `x -> y` is a lambda. Anywhere else it reads JSON. */
const TAKES_LAMBDA = /^((list|array)_)?(transform|apply|filter|reduce)$/i;

const nodeOf = (value: unknown): SyntaxNode => (isNode(value) ? value : {});
const nodesOf = (value: unknown): SyntaxNode[] => childrenOf(value).map(nodeOf);
const textsOf = (value: unknown): string[] | undefined => (Array.isArray(value) ? value.map(String) : undefined);
const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const argumentsOf = (call: SyntaxNode): SyntaxNode[] => nodesOf(call.arguments).map((one) => nodeOf(one.expression));

export function toOutline(node: SyntaxNode): Outline {
  const modifiers = nodesOf(node.modifiers);
  const shared = {
    with: node.cte_map?.map?.map(({ key, value }) => ({
      name: key,
      columns: textsOf(value.aliases),
      query: toOutline(nodeOf(value.query_node)),
      recursive: nodeOf(value.query_node).type === "RECURSIVE_CTE_NODE",
    })),
    order: modifiers.flatMap(({ orders, limit, offset }) => [
      ...nodesOf(orders).flatMap(({ expression }) => keyOf(nodeOf(expression))),
      ...termsOf([limit, offset]),
    ]),
  };
  if (node.type !== "SELECT_NODE") {
    const kind = textOf(node.setop_type) ?? "UNION";
    return {
      ...shared,
      operation: kind === "EXCEPT" ? "except" : kind === "INTERSECT" ? "intersect" : "union",
      branches: (node.children ?? [nodeOf(node.left), nodeOf(node.right)]).map(toOutline),
      distinct: !node.setop_all && !node.union_all,
      byName: kind === "UNION_BY_NAME",
    };
  }
  const distinct = modifiers.find(({ type }) => type === "DISTINCT_MODIFIER");
  const group: Term[] = nodesOf(node.group_expressions).flatMap(keyOf);
  if (node.aggregate_handling === "FORCE_AGGREGATES") group.push({ output: "keys" });
  if (distinct?.distinct_on_targets) group.push(...nodesOf(distinct.distinct_on_targets).flatMap(keyOf));
  else if (distinct) group.push({ output: "all" });
  return {
    ...shared,
    items: (node.select_list ?? []).map(toItem),
    from: nodeOf(node.from_table).type === "EMPTY" ? undefined : toFrom(nodeOf(node.from_table)),
    filter: termsOf([node.where_clause, node.having, node.qualify]),
    group,
  };
}

function keyOf(node: SyntaxNode): Expression {
  if (node.class === "CONSTANT" && node.literal?.kind === "INTEGER") return [{ output: Number(node.literal.text) }];
  return node.class === "STAR" && !node.expr ? [{ output: "all" }] : termsOf(node);
}

function toItem(node: SyntaxNode): Item {
  const [first = {}, second] = argumentsOf(node);
  const pattern = first.class === "STAR" && !first.columns ? patternOf(node, second) : undefined;
  if (pattern !== undefined) return { terms: [{ star: { ...starOf(first), repeats: true, pattern } }] };
  if (node.class === "STAR" && !node.columns) return { terms: [{ star: { ...starOf(node), repeats: true } }] };
  const field = node.type === "STRUCT_EXTRACT" ? node.children?.[1]?.literal?.text : undefined;
  const calls = nodesIn(node).filter((inner) => inner.class === "FUNCTION");
  return {
    terms: termsOf(node),
    name: node.alias ?? node.column_names?.at(-1) ?? field,
    aggregates: calls.some(({ function_name = "" }) => isAggregate(function_name)) || undefined,
    spreads: /^un(nest|list)$/i.test(node.function_name ?? "") || undefined,
  };
}

/** The regular expression for a test of a column's name against a constant. */
function patternOf({ function_name: test = "" }: SyntaxNode, against: SyntaxNode | undefined): string | undefined {
  const text = against?.literal?.text;
  if (text === undefined) return undefined;
  if (test === "~~" || test === "~~*") return likePattern(text, test === "~~*");
  if (test === "!~~") return `^(?!${likePattern(text, false)})`;
  return { regexp_full_match: `^(?:${text})$`, regexp_matches: text }[test];
}

function starOf(node: SyntaxNode): Star {
  const qualified = (name: SyntaxNode): string[] => [name.table, name.column].flatMap((part) => textOf(part) ?? []);
  const of = textOf(node.relation_name);
  return {
    of: of === undefined ? undefined : [of],
    repeats: node.columns === true,
    exclude: [
      ...(textsOf(node.exclude_list) ?? []).map((name) => [name]),
      ...nodesOf(node.qualified_exclude_list).map(qualified),
    ],
    replace: nodesOf(node.replace_list).map(({ key, value }) => [String(key), termsOf(value)]),
    rename: nodesOf(node.rename_list).map(({ key, value }) => [String(nodeOf(key).column), String(value)]),
  };
}

/** COLUMNS() picks by a regular expression, a list or a lambda. */
function starTerm(node: SyntaxNode): Term {
  if (!node.expr) return { star: starOf(node) };
  const pick = nodeOf(node.expr);
  const given = argumentsOf(pick);
  const only = pick.function_name === "list_value" ? given.flatMap(({ literal }) => literal?.text ?? []) : [];
  if (only.length > 0 && only.length === given.length) return { star: { ...starOf(node), only } };
  const test = nodeOf(given[1]?.expr);
  const [subject, against] = argumentsOf(test);
  const pattern = pick.literal?.text ?? (subject?.column_names && patternOf(test, against));
  if (pattern !== undefined) return { star: { ...starOf(node), pattern } };
  return { unknown: "COLUMNS() picks its columns by an expression that only the engine can work out" };
}

function termsOf(value: unknown, lambdas = false): Term[] {
  const node = nodeOf(value);
  switch (node.class) {
    case "COLUMN_REF":
      return [{ name: node.column_names ?? [] }];
    case "POSITIONAL_REFERENCE":
      return [{ input: Number(node.index) }];
    case "STAR":
      return [starTerm(node)];
    case "SUBQUERY": {
      const query = toOutline(nodeOf(nodeOf(node.subquery).node));
      return [...termsOf(node.child), { query, exists: node.subquery_type === "EXISTS" }];
    }
    case "LAMBDA": {
      const [head, body] = [termsOf(node.lhs), termsOf(node.expr)];
      if (node.syntax_type === "SINGLE_ARROW" && !lambdas) return [...head, ...body];
      return withoutNames(
        body,
        head.flatMap((term) => ("name" in term ? term.name : [])),
      );
    }
    case "FUNCTION": {
      // In `price.round(2)`, what parses as a schema is the first argument.
      const receiver = node.qualified_name?.path?.slice(0, -1) ?? [];
      return [
        ...(receiver.length > 0 ? [{ name: receiver, maybe: true }] : []),
        ...argumentsOf(node).flatMap((argument, index) =>
          termsOf(argument, index + receiver.length > 0 && TAKES_LAMBDA.test(node.function_name ?? "")),
        ),
        ...termsOf([node.filter, node.order_bys]),
      ];
    }
    default: {
      const terms = childrenOf(value).flatMap((child) => termsOf(child));
      if (node.type !== "OPERATOR_UNPACK") return terms;
      return terms.map((term) => ("star" in term ? { star: { ...term.star, repeats: false } } : term));
    }
  }
}

function toFrom(node: SyntaxNode): From {
  const named = { alias: node.alias, columns: textsOf(node.column_name_alias) };
  switch (node.type) {
    case "BASE_TABLE":
      return { ...named, table: node.qualified_name?.path ?? [] };
    case "SUBQUERY":
      return { ...named, query: toOutline(nodeOf(nodeOf(node.subquery).node)) };
    case "EXPRESSION_LIST": {
      const rows = childrenOf(node.values).map((row) => childrenOf(row).map((cell) => termsOf(cell)));
      return { ...named, query: valuesOutline(rows, (index) => `col${index}`) };
    }
    case "TABLE_FUNCTION":
      return {
        ...named,
        call: foldAscii(node.function?.function_name ?? ""),
        reads: [termsOf(node.function?.arguments)],
        ordinality: node.with_ordinality === "WITH_ORDINALITY" ? "ordinality" : undefined,
      };
    case "JOIN":
      return {
        join: node.ref_type === "POSITIONAL" ? "full" : (JOINS[String(node.join_type)] ?? "inner"),
        left: toFrom(nodeOf(node.left)),
        right: toFrom(nodeOf(node.right)),
        on: termsOf([node.condition, node.ranking_expression]),
        using: node.ref_type === "NATURAL" ? "natural" : textsOf(node.using_columns),
        inPlace: true,
      };
    case "PIVOT":
      return { ...named, ...toPivot(node) };
    case "SHOW_REF": {
      // DESCRIBE and SUMMARIZE make each of their columns from all of the query's.
      const query = { items: [EVERY_COLUMN], from: { query: toOutline(nodeOf(node.query)) } };
      return { ...named, call: "summarize", reads: [[{ query }]] };
    }
    default:
      return { ...named, unknown: `a FROM item of the kind ${node.type} is not traced` };
  }
}

function toPivot(node: SyntaxNode): From {
  const source = toFrom(nodeOf(node.source));
  const pivots = nodesOf(node.pivots);
  const into = textsOf(node.unpivot_names);
  if (into) {
    const entries = nodesOf(pivots[0]?.entries).map((entry) => termsOf(entry.star_expr));
    return { unpivot: source, entries, label: textsOf(pivots[0]?.unpivot_names)?.[0] ?? "name", into };
  }
  const nameOf = ({ alias, star_expr }: SyntaxNode): string => {
    const value = nodeOf(star_expr);
    const parts = value.function_name === "row" ? argumentsOf(value) : [value];
    return alias ?? parts.map((part) => part.literal?.text ?? part.column_names?.at(-1) ?? "NULL").join("_");
  };
  return {
    pivot: source,
    on: termsOf(pivots.map((pivot) => pivot.pivot_expressions)),
    values: pivots.every(({ entries }) => entries)
      ? pivots.map(({ entries }) => nodesOf(entries).map(nameOf))
      : undefined,
    aggregates: nodesOf(node.aggregates).map(toItem),
    groups: textsOf(node.groups)?.map((name) => ({ name: [name] })),
  };
}
