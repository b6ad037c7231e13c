import { uniqueBy } from "../../../kernel/collections.ts";
import {
  argumentsOf,
  conjuncts,
  type Measure,
  type Rows,
  rowsWithin,
  type Table,
  tablesOf,
  type Value,
  within,
} from "./model.ts";
import type { RowFacts, Window } from "./schema.ts";
import { boundsOf, isWindow } from "./time-windows.ts";
import { isTime } from "./types.ts";
import { Wording } from "./wording.ts";

const unique = (texts: readonly string[]): string[] => [...new Set(texts)];
const namesOf = (tables: readonly Table[]): string[] => unique(tables.map(({ name }) => name));

function measuresIn(value: Value): Measure[] {
  return within(value).flatMap((part) => ("measure" in part && !("sql" in part.measure) ? [part.measure] : []));
}

/** The conditions in an aggregate's arguments, which weigh rows and drop none. */
function testsIn(name: string, args: readonly Value[]): Value[] {
  const cases = args.flatMap(within).flatMap((it) => (it.kind === "case" ? it.branches.map(([when]) => when) : []));
  return [...(/^(bool_|share)/.test(name) ? args : []), ...cases].flatMap(conjuncts);
}

/** `undefined` where a quote may hide one. */
export function aggregatesOf(value: Value): string[] | undefined {
  if (within(value).some(({ kind }) => kind === "quoted")) return undefined;
  return unique(measuresIn(value).map(({ name, distinct }) => (distinct ? `${name} distinct` : name)));
}

/** What decides which rows count for these values. */
export function rowFacts(rows: Rows, values: readonly Value[], lookback: string | undefined): RowFacts {
  const parts = values.flatMap(within);
  const all = rowsWithin(rows);
  for (const part of parts) {
    if (part.kind === "aggregate" || part.kind === "window")
      rowsWithin("group" in part ? part.group.of : part.rows, all);
  }
  const steps = [...new Set([...all].flatMap((inner) => inner.steps))];
  const joins = steps.filter((step) => step.kind === "join");
  const tables = [...all].flatMap(({ start }) => (start.kind === "table" ? [start] : []));
  const words = new Wording({ lookback, told: [...all, ...steps.filter((step) => step.kind === "group")] });
  const filters = [
    ...steps.flatMap((step) => (step.kind === "filter" ? [step.condition] : [])),
    ...values.flatMap(measuresIn).flatMap((measure) => measure.filters),
  ];

  const windows: Window[] = [];
  for (const { name, time, overTimed } of tables) {
    if (!(time || overTimed) || lookback === undefined) continue;
    const text = `${name} is read no further back than ${lookback}`;
    windows.push({ origin: "lookback", column: time && `${name}.${time.column}`, from: lookback, text });
  }
  const tests = values.flatMap(measuresIn).flatMap(({ name, args }) => testsIn(name, args));
  for (const condition of [...filters, ...joins.flatMap(({ on }) => on), ...tests].filter(isWindow)) {
    const bounds = boundsOf(condition);
    const [from, to] = ["from", "to"].map((wanted) => bounds.find(({ end }) => end === wanted)?.ago);
    const times = within(condition).flatMap((it) => (it.kind === "column" && isTime(it) ? [it] : []));
    const [column, other] = unique((bounds[0] ? [bounds[0].column] : times).map((it) => `${it.table.name}.${it.name}`));
    windows.push({ origin: "filter", column: other ? undefined : column, from, to, text: words.condition(condition) });
  }
  for (const part of parts) {
    if (part.kind !== "window" || !part.frame || typeof part.frame.back === "string") continue;
    const from = `${words.value(part.frame.back)}${part.frame.unit === "rows" ? " rows" : ""}`;
    windows.push({ origin: "frame", from, text: words.frame(part.frame, part.order) });
  }

  const facts = {
    tables: namesOf(tables),
    windows: uniqueBy(windows, ({ column, text }) => `${column} ${text}`),
    filters: unique(
      filters.filter((it) => !isWindow(it) || argumentsOf(it, "or").length > 0).map((it) => words.condition(it)),
    ),
    joins: uniqueBy(
      joins.map(({ type, rows: joined, on }) => ({
        type,
        tables: namesOf(tablesOf(joined)),
        on: on.length > 0 ? words.conditions(on) : undefined,
      })),
      (join) => JSON.stringify(join),
    ),
  };
  const quotes = [...parts, ...filters.flatMap(within)].flatMap((part) => (part.kind === "quoted" ? [part.sql] : []));
  const hides =
    [...all].some(({ start }) => start.kind === "quoted") ||
    quotes.some((sql) => /\b(select|filter|over)\b|\$/i.test(sql));
  // What a quote hides is unknown, which is not the same as none.
  return hides ? Object.fromEntries(Object.entries(facts).filter(([, list]) => list.length > 0)) : facts;
}
