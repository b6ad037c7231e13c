import { spellList } from "../../../kernel/text.ts";
import {
  type Aggregate,
  type Call,
  type Frame,
  type Grouping,
  type Join,
  type Measure,
  type Order,
  type Quoted,
  type Rows,
  type Step,
  same,
  type Table,
  type Value,
  type Windowed,
  withSteps,
} from "./model.ts";
import { TimeWindow } from "./time-windows.ts";
import { isDuration, isTime } from "./types.ts";
import {
  AGGREGATES_OF_TIME,
  CONDITIONS,
  CONDITIONS_OF_TIME,
  FRAMED,
  FUNCTIONS,
  OPERATORS,
  RANKINGS,
  wordingOf,
} from "./vocabulary.ts";

export interface WordingContext {
  readonly lookback?: string | undefined;
  /** Groups and rows that the sentence names elsewhere, so that what is computed over them need not. */
  readonly told?: readonly (Grouping | Rows)[] | undefined;
  /** Those of the told groups that another aggregate runs over. */
  readonly inner?: readonly Grouping[] | undefined;
  readonly depth?: number | undefined;
}

/** Rows inside rows, deeper than this, are past reading. */
const DEEPEST = 4;
const JOINED = {
  inner: "joined to",
  left: "left-joined to",
  right: "right-joined to",
  full: "fully joined to",
  cross: "paired with each of",
};
const FLOAT = /^(double( precision)?|float\d?|real)$/i;

export const code = (sql: string): string => `\`${sql}\``;
const filtersOf = (conditions: readonly Value[]): Step[] =>
  conditions.map((condition) => ({ kind: "filter", condition }));

const fill = (wording: string, args: readonly string[]): string =>
  wording.replaceAll(/\{(\d)\}/g, (_, at: string) => args[Number(at)] ?? "");

const isCondition = (value: Value): boolean =>
  value.kind === "call" && (/^(and|or|not|in|not in)$/.test(value.name) || wordingOf(CONDITIONS, value) !== undefined);

/** Puts values and rows into English. Brackets keep apart what could be read in two ways. */
export class Wording {
  readonly #context: WordingContext;

  constructor(context: WordingContext = {}) {
    this.#context = context;
  }

  telling(...told: readonly (Grouping | Rows)[]): Wording {
    return new Wording({ ...this.#context, told: [...(this.#context.told ?? []), ...told] });
  }

  value(value: Value): string {
    switch (value.kind) {
      case "column":
        return value.table.is === "process" && !value.label.includes(".")
          ? `${value.table.name}.${value.name}`
          : value.label;
      case "instant":
        return "the instant";
      case "literal":
        return value.text;
      case "quoted":
        return this.#quoted(value);
      case "call":
        return isCondition(value) ? `whether ${this.condition(value)}` : this.#call(value);
      case "cast":
        if (isTransparent(value)) return this.value(value.value);
        if (/^date$/i.test(value.type) && isTime(value.value)) return `the date of ${this.#operand(value.value)}`;
        return `${this.#operand(value.value)} as ${value.type}${value.orNull ? ", or NULL if it cannot be converted" : ""}`;
      case "case": {
        const branches = value.branches.map(([when, result]) => `${this.#operand(result)} if ${this.condition(when)}`);
        return [...branches, this.#operand(value.otherwise)].join(", else ");
      }
      case "optional":
        return value.value.kind === "aggregate"
          ? `${this.value(value.value)}, or NULL without a match`
          : `${this.#operand(value.value)} if ${value.side || "the join"} has a match`;
      case "either": {
        const options = [...new Set(value.options.map((option) => this.#operand(option)))];
        return options.length === 1 ? options.join("") : `(${options.join(" or ")}, by the part that the row is from)`;
      }
      case "aggregate":
        return this.#aggregate(value);
      case "window":
        return this.#window(value);
    }
  }

  condition(value: Value): string {
    if (value.kind !== "call" || !isCondition(value)) return this.#operand(value);
    const { name, args } = value;
    const clause = (arg: Value): string =>
      arg.kind === "call" && /^(and|or)$/.test(arg.name) && arg.name !== name
        ? `(${this.condition(arg)})`
        : this.condition(arg);
    if (name === "and") return args.map(clause).join(" and ");
    if (name === "or")
      return `either ${args
        .map(clause)
        .join(" or ")
        .replaceAll(/^either /g, "")}`;
    if (name === "not")
      return `not ${args.map((arg) => (isCondition(arg) ? `(${this.condition(arg)})` : this.#operand(arg))).join("")}`;
    const [first = "", ...rest] = args.map((arg) => this.#operand(arg));
    if (name === "in") return `${first} is ${rest.length > 1 ? "one of " : ""}${spellList(rest, "or")}`;
    if (name === "not in") return `${first} is ${rest.length > 1 ? "none of" : "not"} ${spellList(rest)}`;
    const wording = (args.some(isTime) && wordingOf(CONDITIONS_OF_TIME, value)) || wordingOf(CONDITIONS, value);
    return fill(wording ?? "", [first, ...rest]);
  }

  conditions(values: readonly Value[]): string {
    const [only] = values;
    return this.condition(only && values.length === 1 ? only : { kind: "call", name: "and", args: values });
  }

  list(values: readonly Value[]): string {
    return spellList(values.map((value) => this.#operand(value)));
  }

  /** A key needs no table's name: the sentence is about it. */
  keys(values: readonly Value[]): string {
    return spellList(
      values.map((value) => (value.kind === "column" && !value.table.alias ? value.name : this.#operand(value))),
    );
  }

  measure(measure: Measure | Quoted): string {
    if ("sql" in measure) return this.#quoted(measure);
    const { name, args, distinct, filters } = measure;
    const tests = /^(bool_|share)/.test(name);
    const wording =
      (distinct && "the number of distinct values of {0}") ||
      (isTime(args.at(-1)) && wordingOf(AGGREGATES_OF_TIME, measure)) ||
      (wordingOf(FRAMED, measure) ?? wordingOf(RANKINGS, measure));
    const text = fill(
      wording ?? "",
      args.map((arg) => (tests ? this.condition(arg) : this.#operand(arg))),
    );
    if (filters.length === 0) return text;
    return `${text}${name === "count" && args.length === 0 ? "" : " in the rows"} where ${this.conditions(filters)}`;
  }

  /** An aggregate with the rows that it runs over, but not its keys. */
  over({ measure, group }: Aggregate): string {
    const inner = this.#inside(group);
    if ("sql" in measure) return `${inner.measure(measure)} over ${this.rows(group.of)}`;
    const rows = this.rows(withSteps(group.of, ...filtersOf(measure.filters)));
    if (measure.name === "count" && measure.args.length === 0) {
      return rows.startsWith("the rows ") && group.of.steps.every(({ kind }) => kind === "filter" || kind === "join")
        ? `the number of ${rows.slice("the ".length)}`
        : `the number of ${group.of.steps.findLast(({ kind }) => kind !== "filter")?.kind === "group" ? "groups" : "rows"} left from ${rows}`;
    }
    return `${inner.measure({ ...measure, filters: [] })} over ${rows}`;
  }

  /** Such as "the rows of sales in the 30 days before the instant, where not cancelled". */
  rows(rows: Rows): string {
    const { depth = 0, lookback } = this.#context;
    if (depth > DEEPEST) return "the rows of an inner query";
    const inner = new Wording({ lookback, depth: depth + 1, told: rows.steps.filter((step) => step.kind === "group") });
    const { window, steps } = windowed(rows, lookback);
    const phrases = [inner.#start(rows.start, window)];
    for (const [at, step] of steps.entries()) {
      if (step.kind !== "filter") phrases.push(inner.#step(step));
      else if (steps[at - 1]?.kind !== "filter") {
        const end = steps.findIndex(({ kind }, later) => later > at && kind !== "filter");
        const run = steps
          .slice(at, end < 0 ? undefined : end)
          .flatMap((it) => (it.kind === "filter" ? [it.condition] : []));
        const late = steps.slice(0, at).some(({ kind }) => kind !== "filter" && kind !== "join");
        phrases.push(`${late ? "then only " : ""}where ${inner.conditions(run)}`);
      }
    }
    return phrases.join(", ");
  }

  join({ type, rows, on }: Join): string {
    // For these, a condition on the joined rows alone may as well be applied before the join.
    const { start } = rows;
    const window =
      start.kind === "table" && start.time && rows.steps.length === 0 && (type === "inner" || type === "left")
        ? new TimeWindow(start, undefined)
        : undefined;
    const bounds = on.filter((condition) => window?.absorbs(condition));
    const text = this.rows(withSteps(rows, ...filtersOf(bounds)));
    const rest = on.filter((condition) => !bounds.includes(condition));
    const shared = rest.map(sharedColumn);
    const match = shared.every(Boolean)
      ? `on ${spellList(shared.map(String))}`
      : `on the condition that ${this.conditions(rest)}`;
    return `${JOINED[type]} ${text.includes(", ") ? `(${text})` : text}${rest.length > 0 ? ` ${match}` : ""}`;
  }

  frame({ unit, back, ahead }: Frame, order: readonly Order[]): string {
    if (back === "all" && ahead === "all") return "all rows";
    const reach = (distance: Value): string =>
      `${this.#operand(distance)}${unit === "rows" ? " rows" : ""}`.replace(/^1 rows$/, "1 row");
    const current = unit === "rows" ? "the current row" : `the current ${this.list(order.map(({ value }) => value))}`;
    const from = back === "all" ? "the first row" : back === "none" ? current : `${reach(back)} back`;
    const to = ahead === "all" ? "the last row" : ahead === "none" ? current : `${reach(ahead)} ahead`;
    return `the rows from ${from} to ${to}`;
  }

  #start(start: Rows["start"], window: TimeWindow | undefined): string {
    if (start.kind === "nothing") return "a single row";
    if (start.kind === "quoted") return `the rows of ${code(start.sql)}`;
    if (start.kind === "union") return start.parts.map((part) => `(${this.rows(part)})`).join(" together with ");
    return tablePhrase(start, window, this.#context.lookback);
  }

  #step(step: Exclude<Step, { kind: "filter" }>): string {
    switch (step.kind) {
      case "join":
        return this.join(step);
      case "group":
        return step.by.length > 0 ? `grouped by ${this.keys(step.by)}` : "taken as one group";
      case "distinct":
        return step.of.length > 4
          ? "without repeats among the selected columns"
          : `without repeats of ${this.list(step.of)}`;
      case "first": {
        const order = step.order.filter(({ value }) => !step.per.some((key) => same(key, value)));
        const per = step.per.length > 0 ? ` of each ${this.keys(step.per)}` : "";
        return order.length > 0 ? `keeping the first row${per} ${this.#order(order)}` : `keeping any one row${per}`;
      }
      case "limit":
        return `keeping at most ${this.#operand(step.count)} ${this.#order(step.order)}`.trim();
    }
  }

  #order(order: readonly Order[]): string {
    const keys = order.map(({ value, descending, nullsFirst }) => {
      const nulls = nullsFirst === undefined ? "" : ` with NULLs ${nullsFirst ? "first" : "last"}`;
      return `${descending ? "descending" : "ascending"} ${this.#operand(value)}${nulls}`;
    });
    return keys.length > 0 ? `by ${keys.join(" and then ")}` : "";
  }

  /** For the arguments of an aggregate, which may be aggregates of groups that its rows name. */
  #inside({ of }: Grouping): Wording {
    const inner = of.steps.filter((step) => step.kind === "group");
    return new Wording({ ...this.#context, told: [...(this.#context.told ?? []), ...inner], inner });
  }

  #isTold(what: Grouping | Rows): boolean {
    return this.#context.told?.includes(what) ?? false;
  }

  #aggregate(aggregate: Aggregate): string {
    const { group, measure } = aggregate;
    if (this.#isTold(group)) {
      return `${this.#inside(group).measure(measure)}${this.#context.inner?.includes(group) ? " in each group" : ""}`;
    }
    return `${this.over(aggregate)}${group.by.length > 0 ? `, per ${this.keys(group.by)}` : ""}`;
  }

  #window({ measure, rows, per, order, frame }: Windowed): string {
    const inner = this.telling(...rows.steps.filter((step) => step.kind === "group"));
    return [
      inner.measure(measure),
      frame ? `over ${inner.frame(frame, order)}` : per.length > 0 && "among the rows",
      per.length > 0 && `of the same ${inner.keys(per)}`,
      inner.#order(order),
      !this.#isTold(rows) && `(out of ${this.rows(rows)})`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  #call(value: Call): string {
    const [first, second] = value.args;
    const args = value.args.map((arg) => this.#operand(arg));
    if (isShift(value)) return `${args[1]} ${value.name === "sub" ? "before" : "after"} ${args[0]}`;
    if (value.name === "sub" && isTime(first) && isTime(second)) return `the time from ${args[1]} to ${args[0]}`;
    if (value.name === "epoch" && isTime(first)) return `the number of seconds from 1970 to ${args[0]}`;
    if (value.name === "coalesce" && first?.kind === "optional" && args.length === 2) {
      const known = first.value.kind === "aggregate" ? this.#operand(first.value) : args[0];
      return `${known}, or ${args[1]} if that is NULL or missing`;
    }
    return fill(wordingOf(OPERATORS, value) ?? wordingOf(FUNCTIONS, value) ?? "", args);
  }

  #quoted({ sql, names }: Quoted): string {
    const legend = names.map(({ name, value }) => `${name} is ${this.#operand(value)}`);
    return legend.length > 0 ? `${code(sql)} (in which ${spellList(legend)})` : code(sql);
  }

  #operand(value: Value): string {
    return this.#standsAlone(value) ? this.value(value) : `(${this.value(value)})`;
  }

  /** Whether words that follow it cannot be taken for a part of it. */
  #standsAlone(value: Value): boolean {
    const isAtom = (arg: Value): boolean => /^(column|instant|literal|quoted|either)$/.test(arg.kind);
    switch (value.kind) {
      case "call":
        return (
          (isShift(value) || wordingOf(FUNCTIONS, value) !== undefined) &&
          value.args.every((arg) => this.#standsAlone(arg))
        );
      case "cast":
        return isTransparent(value)
          ? this.#standsAlone(value.value)
          : /^date$/i.test(value.type) && isTime(value.value);
      case "aggregate": {
        const { measure, group } = value;
        return (
          this.#isTold(group) &&
          !this.#context.inner?.includes(group) &&
          ("sql" in measure || (measure.filters.length === 0 && !/^(bool_|share)/.test(measure.name)))
        );
      }
      default:
        return isAtom(value);
    }
  }
}

const isShift = ({ name, args }: Call): boolean => /^(add|sub)$/.test(name) && isTime(args[0]) && isDuration(args[1]);

/** A number that is only widened reads as the number. */
const isTransparent = ({ type, orNull }: { type: string; orNull: boolean }): boolean => FLOAT.test(type) && !orNull;

/** The name, where a condition matches columns of one name from two tables. */
function sharedColumn(condition: Value): string | undefined {
  const [a, b] = condition.kind === "call" && condition.name === "eq" ? condition.args : [];
  return a?.kind === "column" && b?.kind === "column" && a.name === b.name ? a.name : undefined;
}

function tablePhrase({ is, name, alias, overTimed }: Table, window: TimeWindow | undefined, lookback?: string): string {
  const called = alias === undefined || alias === name ? name : `${name} (as ${alias})`;
  if (is === "process") return `the values of the process ${called} at the instant`;
  if (is === "calendar" || is === "segments") return `the current row of the ${is} ${called}`;
  if (overTimed) return `the rows of ${called} as of the instant${lookback ? ` (with a lookback of ${lookback})` : ""}`;
  return `the rows of ${called}${window ? ` ${window.toString()}` : ""}`;
}

/** Moves into the first table's window the filters that may as well come first. */
function windowed(
  { start, steps }: Rows,
  lookback: string | undefined,
): { window?: TimeWindow; steps: readonly Step[] } {
  if (start.kind !== "table" || !start.time) return { steps };
  const window = new TimeWindow(start, lookback);
  const barrier = steps.findIndex(
    (step) => step.kind !== "filter" && !(step.kind === "join" && /^(inner|left|cross)$/.test(step.type)),
  );
  const movable = (at: number): boolean => barrier < 0 || at < barrier;
  return {
    window,
    steps: steps.filter((step, at) => !(step.kind === "filter" && movable(at) && window.absorbs(step.condition))),
  };
}
