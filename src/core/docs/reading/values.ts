import { type Fields, fieldsOf, listOf } from "../../../kernel/json.ts";
import { fold } from "../../../kernel/text.ts";
import { objectsIn } from "../../engines/syntax-tree.ts";
import {
  call,
  conjuncts,
  type Frame,
  type Grouping,
  isLiteral,
  type Measure,
  NULL,
  type Order,
  type Output,
  type Query,
  type Quoted,
  quoted,
  type Rows,
  type Value,
} from "./model.ts";
import { type Grammar, type Node, nameOf, open, saysOnly, textOf } from "./syntax.ts";
import { sortOf } from "./types.ts";
import {
  AGGREGATES,
  CONDITIONS,
  canonical,
  FRAMED,
  FUNCTIONS,
  OPERATORS,
  RANKINGS,
  SKIP_NULLS,
  wordingOf,
} from "./vocabulary.ts";

/** What an expression can refer to. */
export interface Scope {
  readonly grammar: Grammar;
  column(name: string, table: string): Value | undefined;
  subquery(node: Node): Query | undefined;
  /** What aggregates run over, where they are allowed. */
  readonly group?: Grouping | undefined;
  /** What window functions run over, where they are allowed. */
  readonly rows?: Rows | undefined;
  readonly windows?: ReadonlyMap<string, Fields> | undefined;
}

const ARGUMENT_FIELDS = ["this", "left", "right", "low", "high", "offset", "decimals"];
const CALLS = { ...OPERATORS, ...FUNCTIONS, ...CONDITIONS, "and/2": "", "or/2": "", "not/1": "" };
const DURATION = /^(\d{1,6}) *(second|minute|hour|day|week|month|year)s?$/i;

/** What cannot be read for certain comes back quoted. */
export function readValue(node: Node, scope: Scope): Value {
  const value = interpret(node, scope);
  if (value) return value;
  const measure = quote(node, scope);
  return scope.group && aggregatesIn(node) && !windowsIn(node)
    ? { kind: "aggregate", measure, group: scope.group }
    : measure;
}

/** Leaves out subqueries, whose aggregates are their own. */
function holds(node: unknown, test: (type: string, fields: Fields) => boolean | undefined): boolean {
  if (typeof node !== "object" || node === null) return false;
  return Object.entries(node).some(
    ([type, child]) =>
      typeof child === "object" && type !== "select" && (test(type, fieldsOf(child)) ?? holds(child, test)),
  );
}

const windowsIn = (node: Node): boolean => holds(node, (type) => type === "window_function" || undefined);

/** The parser gives every aggregate that it knows, and nothing else, a place for FILTER. */
const isAggregate = (type: string, fields: Fields): boolean =>
  "filter" in fields || (type === "function" && fold(textOf(fields.name)) === "count_star");

export function aggregatesIn(node: Node): boolean {
  return holds(node, (type, fields) => {
    if (type === "window_function") return aggregatesIn([...Object.values(open(fields.this)[1]), fields.over]);
    return isAggregate(type, fields) || undefined;
  });
}

function quote(node: Node, scope: Scope): Quoted {
  const names = new Map<string, Output>();
  const inner = objectsIn(node);
  for (const { column } of inner.some((fields) => fields.select || fields.lambda) ? [] : inner.toReversed()) {
    const [name, table] = [nameOf(fieldsOf(column).name), nameOf(fieldsOf(column).table)];
    const value = name === "" ? undefined : scope.column(name, table);
    if (value && !(value.kind === "column" && fold(value.name) === fold(name))) names.set(name, { name, value });
  }
  return quoted(scope.grammar.write(node), [...names.values()]);
}

function interpret(node: Node, scope: Scope): Value | undefined {
  const [type, fields] = open(node);
  const read = (child: Node): Value => readValue(child, scope);
  switch (type) {
    case "paren":
    case "annotated":
      return read(fields.this);
    case "column":
      return scope.column(nameOf(fields.name), nameOf(fields.table));
    case "parameter":
      return fold(textOf(fields.name)) === "at" ? { kind: "instant" } : undefined;
    case "null":
      return NULL;
    case "boolean":
      return { kind: "literal", type: "other", text: String(fields.value) };
    case "literal":
      return readLiteral(fields);
    case "interval":
      return readInterval(fields);
    case "cast":
    case "try_cast":
      return saysOnly(fields, "this", "to", "double_colon_syntax") ? readCast(type, fields, scope) : undefined;
    case "case": {
      const test = (when: Node): Value => (fields.operand ? call("eq", read(fields.operand), read(when)) : read(when));
      const branches = listOf(fields.whens).map((pair) => [test(listOf(pair)[0]), read(listOf(pair)[1])] as const);
      return { kind: "case", branches, otherwise: fields.else_ ? read(fields.else_) : NULL };
    }
    case "if_func": {
      const otherwise = fields.false_value ? read(fields.false_value) : NULL;
      return { kind: "case", branches: [[read(fields.condition), read(fields.true_value)]], otherwise };
    }
    case "in":
      if (!saysOnly(fields, "this", "expressions", "not")) return undefined;
      return call(fields.not ? "not in" : "in", read(fields.this), ...listOf(fields.expressions).map(read));
    case "subquery": {
      const query = saysOnly(fields, "this") ? scope.subquery(fields.this) : undefined;
      const last = query?.rows.steps.at(-1);
      return last?.kind === "group" && last.by.length === 0 ? query?.outputs[0]?.value : undefined;
    }
    case "window_function":
      return saysOnly(fields, "this", "over") ? readWindow(fields, scope) : undefined;
    default: {
      if (!isAggregate(type, fields) && type !== "within_group") return readCall(type, fields, scope);
      const measure = readMeasure(node, scope);
      return measure && scope.group && wordingOf(AGGREGATES, measure)
        ? { kind: "aggregate", measure, group: scope.group }
        : undefined;
    }
  }
}

function readLiteral({ literal_type: type, value }: Fields): Value | undefined {
  if (type === "number") return { kind: "literal", type, text: textOf(value) };
  if (type !== "string" && type !== "date" && type !== "timestamp") return undefined;
  return { kind: "literal", type: "other", text: `'${textOf(value).replaceAll("'", "''")}'` };
}

function duration(text: string): Value | undefined {
  const [, count, unit = ""] = DURATION.exec(text.trim()) ?? [];
  if (count === undefined) return undefined;
  return { kind: "literal", type: "duration", text: `${count} ${fold(unit)}${count === "1" ? "" : "s"}` };
}

const literalText = (node: Node): string => textOf(fieldsOf(fieldsOf(node).literal).value);

function readInterval(fields: Fields): Value | undefined {
  const unit = fieldsOf(fields.unit);
  if (fields.unit && unit.type !== "simple") return undefined;
  return duration(`${literalText(fields.this)} ${textOf(unit.unit)}`);
}

function readCast(kind: string, fields: Fields, scope: Scope): Value | undefined {
  if (fieldsOf(fields.to).data_type === "interval") {
    return saysOnly(fieldsOf(fields.to), "data_type") ? duration(literalText(fields.this)) : undefined;
  }
  const type = scope.grammar.write({ data_type: fields.to });
  const value = readValue(fields.this, scope);
  // PostgreSQL writes these into the views that it stores.
  const isText =
    value.kind === "column"
      ? /^(text|varchar|character varying)/i.test(value.type)
      : value.kind === "literal" && value.text.startsWith("'");
  if (isText && /^text$/i.test(type)) return value;
  return { kind: "cast", value, type, orNull: kind === "try_cast" };
}

/** The parser has a node of its own for some functions, and one for all the rest. */
function signature(type: string, fields: Fields, ...known: string[]): [name: string, args: Node[]] | undefined {
  if (type === "function" || type === "aggregate_function") {
    if (!saysOnly(fields, "name", "args", ...known)) return undefined;
    return [canonical(textOf(fields.name)), [...listOf(fields.args)]];
  }
  if (!saysOnly(fields, "name", "expressions", ...ARGUMENT_FIELDS, ...known)) return undefined;
  return [canonical(type), [...ARGUMENT_FIELDS.flatMap((field) => fields[field] ?? []), ...listOf(fields.expressions)]];
}

function readCall(type: string, fields: Fields, scope: Scope): Value | undefined {
  let [name, nodes] = signature(type, fields, "not", ...(type === "extract" ? ["field"] : [])) ?? ["", []];
  if (name === "extract") name = fold(textOf(fields.field));
  if (/^date_(part|diff|trunc)$/.test(name)) {
    const unit = fold(literalText(nodes[0])).replace(/s$/, "");
    [name, nodes] = [
      name === "date_part" && /^(year|quarter|month|day|hour|epoch)$/.test(unit) ? unit : `${name} ${unit}`,
      nodes.slice(1),
    ];
  }
  if (scope.grammar.diffsWhole) name = name.replace(/^date_diff/, "whole_diff");
  if (fields.not) name = `not ${name}`;
  if (wordingOf(CALLS, { name, args: nodes }) === undefined) return undefined;

  const args = nodes.map((node) => readValue(node, scope));
  const [first, second] = args;
  const both = (sort: string): boolean => [first, second].every((arg) => sortOf(arg, scope.grammar.sumsWhole) === sort);
  if (name === "div" && scope.grammar.dividesWhole && both("integer")) return call("whole_div", ...args);
  if (name === "sub" && both("date") && !scope.grammar.diffsWhole) return call("date_diff day", ...args.toReversed());
  if (name === "neg" && first?.kind === "literal" && /^\d/.test(first.text) && first.type === "number") {
    return { ...first, text: `-${first.text}` };
  }
  return call(name, ...args);
}

function readMeasure(node: Node, scope: Scope): Measure | undefined {
  const [type, fields] = open(node);
  if (type === "within_group") {
    const [measure, [key, ...more]] = [readMeasure(fields.this, scope), readOrder(fields.order_by, scope)];
    if (!measure || !key || key.descending || more.length > 0) return undefined;
    return { ...measure, args: [key.value, ...measure.args] };
  }
  const [name, nodes] = signature(type, fields, "distinct", "filter", "star") ?? [];
  if (name === undefined || !nodes) return undefined;
  const distinct = fields.distinct === true;
  if (distinct && name !== "count") return undefined;
  const args = nodes.map((arg) => readValue(arg, scope));
  const filters = fields.filter ? conjuncts(readValue(fields.filter, scope)) : [];
  return simplified({ name, args, distinct, filters });
}

/** Turns the ways of writing a conditional aggregate into one: a plain aggregate with filters. */
function simplified(measure: Measure): Measure {
  const { name, args, filters, distinct } = measure;
  const [arg] = args;
  if (arg && args.length === 2 && /^(lag|lead)$/.test(name) && isLiteral(args[1], "1"))
    return { ...measure, args: [arg] };
  if (!arg || args.length > 1) return measure;
  const where = (condition: Value): Value[] => [...filters, ...conjuncts(condition)];
  if (name === "count_if") return { ...measure, name: "count", args: [], filters: where(arg) };
  if (name === "count" && !distinct && arg.kind === "literal" && arg !== NULL) return { ...measure, args: [] };
  if (arg.kind !== "case" || !arg.branches[0] || arg.branches.length > 1) return measure;

  const [condition, result] = arg.branches[0];
  const elseZero = isLiteral(arg.otherwise, "0") || isLiteral(arg.otherwise, "0.0");
  if (elseZero && (isLiteral(result, "1") || isLiteral(result, "1.0"))) {
    if (name === "avg") return { ...measure, name: "share", args: [condition] };
    if (name === "sum" && isLiteral(result, "1"))
      return { ...measure, name: "count", args: [], filters: where(condition) };
  }
  const drops = arg.otherwise === NULL ? SKIP_NULLS.test(name) : elseZero && name === "sum";
  return drops ? simplified({ ...measure, args: [result], filters: where(condition) }) : measure;
}

export function readOrder(keys: unknown, scope: Scope, read = (node: Node): Value => readValue(node, scope)): Order[] {
  return listOf(keys)
    .map(fieldsOf)
    .map((key) => ({
      value: read(key.this),
      descending: key.desc === true,
      nullsFirst: typeof key.nulls_first === "boolean" ? key.nulls_first : undefined,
    }));
}

function readWindow(fields: Fields, scope: Scope): Value | undefined {
  const own = fieldsOf(fields.over);
  const named = scope.windows?.get(fold(nameOf(own.window_name)));
  if (own.window_name && (!named || named.window_name)) return undefined;
  const part = (field: string): unknown => (listOf(own[field]).length > 0 ? own[field] : named?.[field]);
  const measure = readMeasure(fields.this, scope);
  if (!measure || !scope.rows) return undefined;

  const per = listOf(part("partition_by")).map((node) => readValue(node, scope));
  const order = readOrder(part("order_by"), scope);
  const window = { kind: "window", measure, rows: scope.rows, per, order } as const;
  if (wordingOf(RANKINGS, measure)) return window;
  const written = own.frame ?? named?.frame;
  const implied: Frame = { unit: "range", back: "all", ahead: order.length > 0 ? "none" : "all" };
  const frame = written ? readFrame(fieldsOf(written), scope) : implied;
  return frame && wordingOf(FRAMED, measure) ? { ...window, frame } : undefined;
}

function readFrame(fields: Fields, scope: Scope): Frame | undefined {
  const reach = (bound: unknown, way: string): Frame["back"] | undefined => {
    if (bound === "CurrentRow") return "none";
    if (bound === `Unbounded${way}`) return "all";
    const distance = fieldsOf(bound)[way];
    return distance ? readValue(distance, scope) : undefined;
  };
  const [back, ahead] = [reach(fields.start, "Preceding"), reach(fields.end ?? "CurrentRow", "Following")];
  const unit = fold(textOf(fields.kind));
  if (!back || !ahead || !saysOnly(fields, "kind", "start", "end")) return undefined;
  return unit === "rows" || unit === "range" ? { unit, back, ahead } : undefined;
}
