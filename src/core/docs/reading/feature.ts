import { groupBy } from "../../../kernel/collections.ts";
import { fold, spellList } from "../../../kernel/text.ts";
import { closesAbsent, type Feature, type Process } from "../../processes/process.ts";
import { UNBOUNDED } from "../../processes/viewpoint.ts";
import { aggregatesOf, rowFacts } from "./facts.ts";
import {
  type Aggregate,
  argumentsOf,
  type Join,
  type Output,
  outermost,
  type Query,
  type Rows,
  type Step,
  same,
  type Table,
  tablesOf,
  type Value,
  within,
} from "./model.ts";
import type { FeatureDefinition } from "./schema.ts";
import { code, Wording } from "./wording.ts";

/** Beyond this, the SQL is the easier read. */
export const MOST_TEXT = 1200;

/** A name keeps its letter case, so one that would open the sentence gets a word before it. */
const sentence = (phrase: string): string =>
  `${/^(the|whether|any|minus) /.test(phrase) ? phrase.replace(/^./, (first) => first.toUpperCase()) : `Computed as ${phrase}`}.`;

const keyNames = ({ spec }: Process): string => spellList(spec.keys.map(({ name }) => name));

export function grainOf({ spec }: Process): string[] {
  return [...spec.keys.map(({ name }) => name), ...(spec.validTime === undefined ? [] : [spec.validTime])];
}

/** What the store does with the values once the SQL has given them. */
export function lifetime(process: Process): string[] {
  const { validTime, absent, ttl } = process.spec;
  return [
    ...reach(process),
    validTime !== undefined && `Each value holds from its row's ${validTime}.`,
    absent === "keep" && validTime === undefined && "A value is kept until a run gives another.",
    ttl !== undefined && `A value expires ${ttl} after it was last confirmed.`,
  ].filter((text) => text !== false);
}

const indexes = new WeakMap<Query, Map<string, Output[]>>();

/** Kept, since each of a wide process's features asks. */
function outputsByName(query: Query): Map<string, Output[]> {
  const index = indexes.get(query) ?? groupBy(query.outputs, ({ name }) => fold(name));
  indexes.set(query, index);
  return index;
}

export function defineFeature(
  process: Process,
  feature: Feature,
  query: Query | undefined,
): Omit<FeatureDefinition, "columns"> {
  const grain = grainOf(process);
  const lookback = plainLookback(process);
  const output = (name: string): Value | undefined => {
    const matches = (query && outputsByName(query).get(fold(name))) ?? [];
    return matches.length === 1 ? matches[0]?.value : undefined;
  };
  const value = output(feature.name);
  const keys = grain.flatMap((name) => output(name) ?? []);
  const rows = query && value && relevantRows(query.rows, value, keys);
  const phrase = rows && value && new FeaturePhrase(process, rows, value, keys);
  const said = phrase?.toString();
  const worded = said !== undefined && said.length <= MOST_TEXT;

  const fallback = typeof feature.default === "string" ? `'${feature.default}'` : String(feature.default);
  const missing =
    worded && phrase?.lacksOnlyWithoutRows && closesAbsent(process)
      ? "when there are none"
      : `for any ${keyNames(process)} that ${closesAbsent(process) ? "the SQL does not return" : "has no value"}`;
  const text = [
    worded
      ? sentence(said)
      : `The column ${code(feature.name)} of the SQL of ${process.name}, for each ${spellList(grain)}.`,
    ...(!worded && lookback !== undefined ? [`Its lookback is ${lookback}.`] : []),
    ...(feature.default === undefined ? [] : [`${fallback} ${missing}.`]),
    ...lifetime(process),
  ].join(" ");
  if (!rows || !value) return { text, grain };
  return { text, aggregates: aggregatesOf(value), ...rowFacts(rows, [value], lookback), grain };
}

function tablesIn(values: readonly Value[]): Table[] {
  return values.flatMap(within).flatMap((part) => {
    if (part.kind === "column") return [part.table];
    if (part.kind === "optional") return part.tables;
    // A subquery's conditions can name the tables around it.
    const conditions = part.kind === "aggregate" ? part.group.of.steps.flatMap(conditionsOf).flatMap(within) : [];
    return conditions.flatMap((inner) => (inner.kind === "column" ? [inner.table] : []));
  });
}

const conditionsOf = (step: Step): readonly Value[] =>
  step.kind === "join" ? step.on : step.kind === "filter" ? [step.condition] : [];

/** Drops the last left joins that the value does not read. With one row for each key, they cannot change it. */
function relevantRows(rows: Rows, value: Value, keys: readonly Value[]): Rows {
  const needed = [value, ...keys];
  if (needed.flatMap(within).some(({ kind }) => kind === "window" || kind === "quoted")) return rows;
  const first = rows.steps.findLastIndex(({ kind }) => kind !== "join" && kind !== "filter") + 1;
  const kept: Step[] = [];
  for (const step of rows.steps.slice(first).toReversed()) {
    if (step.kind === "join" && step.type === "left") {
      const used = new Set(tablesIn(needed));
      const tables = tablesOf(step.rows);
      const vague = tables.length === 0 || needed.flatMap(within).some(({ kind }) => kind === "quoted");
      if (!vague && !tables.some((table) => used.has(table))) continue;
    }
    kept.unshift(step);
    needed.push(...conditionsOf(step));
  }
  return first + kept.length === rows.steps.length
    ? rows
    : { ...rows, steps: [...rows.steps.slice(0, first), ...kept] };
}

/** Arranges a feature's value, its rows and its keys into one phrase, saying each thing once. */
class FeaturePhrase {
  readonly #words: Wording;
  readonly #grain: string;
  readonly #rows: Rows;
  readonly #value: Value;
  readonly #keys: readonly Value[];

  constructor(process: Process, rows: Rows, value: Value, keys: readonly Value[]) {
    this.#words = new Wording({ lookback: plainLookback(process) });
    this.#grain = spellList(grainOf(process));
    this.#rows = rows;
    this.#value = value;
    this.#keys = keys;
  }

  /** Whether an entity is missing from the result exactly when the phrase's rows hold none of it. */
  get lacksOnlyWithoutRows(): boolean {
    const [aggregate, ...others] = outermost(this.#value);
    if (aggregate?.kind !== "aggregate" || aggregate.group !== this.#rows.steps.at(-1)) return false;
    const { measure } = aggregate;
    return others.length > 0 || aggregate !== this.#value || "sql" in measure || measure.filters.length === 0;
  }

  toString(): string {
    const [rows, value] = [this.#rows, this.#value];
    const measured = outermost(value);
    const end = rows.steps.findLastIndex(({ kind }) => kind !== "filter");
    const last = rows.steps[end];
    if (last?.kind === "group" && measured.length > 0 && measured.every((it) => "group" in it && it.group === last)) {
      const each = `for each ${this.#areKeys(last.by) ? this.#grain : this.#words.keys(last.by)}`;
      const whole =
        value.kind === "aggregate"
          ? this.#words.over(value)
          : `${this.#words.telling(last).value(value)}, over ${this.#words.rows(last.of)}`;
      const having = rows.steps.slice(end + 1).flatMap(conditionsOf);
      const only = having.length > 0 && `only where ${this.#words.telling(last).conditions(having)}`;
      return [whole, last.by.length > 0 && each, only].filter(Boolean).join(", ");
    }

    const own = rows.steps.filter((step) => step.kind === "group");
    const windows = measured.flatMap((it) => (it.kind === "window" && isStartOf(it.rows, rows) ? [it.rows] : []));
    const words = this.#words.telling(...own, ...windows);
    const phrase = value.kind === "column" ? `the value of ${words.value(value)}` : words.value(value);
    const groups = measured.flatMap((it) => (it.kind === "aggregate" && !own.includes(it.group) ? [it] : []));
    if (groups.length === 0) return `${phrase}, from ${this.#words.rows(rows)}, for each ${this.#grain}`;
    const steps =
      windows.length > 0
        ? rows.steps
        : rows.steps.filter(
            (step, at) =>
              !(
                step.kind === "join" &&
                this.#looksUp(step, groups) &&
                rows.steps.slice(at).every(({ kind }) => kind === "join" || kind === "filter")
              ),
          );
    return `${phrase}. Given for each ${this.#grain} in ${this.#words.rows({ ...rows, steps })}`;
  }

  #areKeys(values: readonly Value[]): boolean {
    return values.length === this.#keys.length && this.#keys.every((key) => values.some((value) => same(key, value)));
  }

  /** Whether a join only fetches each key's own group, which the aggregate's phrase has said already. */
  #looksUp({ type, rows, on }: Join, aggregates: readonly Aggregate[]): boolean {
    const group = aggregates.find((it) => it.group === rows.steps.at(-1))?.group;
    if (type !== "left" || !group || on.length !== group.by.length) return false;
    const matched = group.by.flatMap((key) => {
      const sides = on
        .map((condition) => argumentsOf(condition, "eq"))
        .find((pair) => pair.some((side) => same(side, key)));
      return sides?.filter((side) => !same(side, key)) ?? [];
    });
    return this.#areKeys(matched);
  }
}

/** Whether `all` is these rows, followed only by steps whose wording shows that they come later. */
function isStartOf(rows: Rows, all: Rows): boolean {
  const next = all.steps[rows.steps.length];
  const shows = next === undefined || (next.kind !== "filter" && next.kind !== "join");
  return shows && rows.start === all.start && rows.steps.every((step, at) => step === all.steps[at]);
}

/** The lookback, where one length from the instant holds for every source. `lifetime` words any other. */
export function plainLookback({ spec }: Process): string | undefined {
  return spec.incremental || spec.lookbacks ? undefined : spec.lookback;
}

function reach({ spec: { incremental, every, lookback, lookbacks } }: Process): string[] {
  if (!incremental && !lookbacks) return [];
  const start = incremental ? "that step's start" : "the instant";
  const since = (length: string | undefined): string =>
    length === UNBOUNDED ? "from the beginning" : `from ${length === undefined ? "" : `${length} before `}${start}`;
  const own = Object.entries(lookbacks ?? {}).map(([source, length]) => `${source} ${since(length)}`);
  const rest = `${own.length > 0 ? "other " : ""}timed sources ${since(lookback ?? (incremental ? undefined : UNBOUNDED))}`;
  return [`Each run ${incremental ? `covers one step of ${every}, and ` : ""}reads ${spellList([...own, rest])}.`];
}
