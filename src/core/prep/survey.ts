import { setImmediate as idle } from "node:timers/promises";
import { inChunks } from "../../kernel/collections.ts";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import type { Dialect, Typed } from "../engines/dialect.ts";
import type { Session, Value } from "../engines/engine.ts";
import { raw, type Sql, sql } from "../sql/fragment.ts";
import { float, floats } from "./float.ts";
import { type Grouping, groupingSelect, readGroups } from "./groups.ts";
import { layered } from "./layers.ts";
import type { Group, Survey } from "./preprocessor.ts";

const MOST_AGGREGATES = 1600;
const MOST_GROUPINGS = 64;
/** A server sorts each column in memory of its own. */
const MOST_SORTS = 64;
/** DuckDB holds every value of a column while it finds its quantiles: this many are 32 MB, and take thrice that as they are gathered. */
const MOST_HELD_VALUES = 4_000_000;

interface Question<Asked, Answer> {
  readonly asked: Asked;
  readonly resolve: (answer: Answer) => void;
  readonly reject: (error: unknown) => void;
}

function finite(value: Value | undefined): number | null {
  if (value === null || value === undefined) return null;
  if (Number.isFinite(Number(value))) return Number(value);
  throw new AlmanacError("INVALID_VALUE", `It has infinite or extreme values. Leave them out in "from".`);
}

/** Trino's own percentiles are only approximate. */
function fromSortedArray(number: Sql, fractions: readonly number[], method: "linear" | "discrete"): Sql {
  const at = (place: string): string => `s[cast(${place} as bigint) + 1]`;
  const [low, high] = [at("floor(p)"), at("ceil(p)")];
  const picked =
    method === "linear"
      ? `transform(array[f * (cardinality(s) - 1)], p -> ${low} + (${high} - ${low}) * (p - floor(p)))[1]`
      : at("greatest(ceil(f * cardinality(s)) - 1, 0)");
  const sorted = sql`array_sort(array_agg(${number}) filter (where ${number} is not null))`;
  return sql`transform(array[${sorted}], s -> transform(${floats(fractions)}, f -> ${raw(picked)}))[1]`;
}

/** Collects questions until every preprocessor waits, then answers them all in as few statements as it can. */
export class BatchedSurvey implements Omit<Survey, "column"> {
  readonly dialect: Dialect;
  /** Rounds of questions, and the statements that they took. */
  readonly cost = { passes: 0, statements: 0 };
  readonly #db: Session;
  readonly #source: Sql;
  readonly #aggregates: Question<Sql, Value>[] = [];
  readonly #sorts: Question<Sql, Value>[] = [];
  readonly #groupings: Question<Grouping, Group[]>[] = [];
  readonly #queries: Question<{ select: Sql; limit: number }, Value[][]>[] = [];
  readonly #inspections: Question<() => Promise<unknown>, unknown>[] = [];
  #answering: Promise<void> | undefined;
  #rowCount: number | undefined;
  #closed = false;

  /** @param source - What follows FROM. */
  constructor(db: Session, source: Sql, rowCount?: number) {
    this.dialect = db.dialect;
    this.#db = db;
    this.#source = source;
    this.#rowCount = rowCount;
  }

  aggregate(expression: Sql): Promise<Value> {
    return this.#ask(this.#aggregates, expression);
  }

  async number(expression: Sql): Promise<number | null> {
    return finite(await this.aggregate(expression));
  }

  async quantiles(
    number: Sql,
    fractions: readonly number[],
    method: "linear" | "discrete" = "linear",
  ): Promise<number[] | null> {
    if (fractions.length === 0) return [];
    const suffix = raw(method === "linear" ? "cont" : "disc");
    const sorted = (at: Sql): Sql => sql`percentile_${suffix}(${at}) within group (order by ${number})`;
    const list = fractions.map(float);
    const ask = {
      duckdb: () => this.#ask(this.#sorts, sql`quantile_${suffix}(${number}, [${list}])`),
      postgres: () => this.#ask(this.#sorts, sorted(sql`array[${list}]`)),
      teradata: () => Promise.all(fractions.map((at) => this.aggregate(sorted(raw(at.toFixed(14)))))),
      trino: () => this.#ask(this.#sorts, fromSortedArray(number, fractions, method)),
    };
    const found = await ask[this.dialect.name]();
    const values = Array.isArray(found) ? found.flatMap((value) => finite(value) ?? []) : [];
    return values.length === 0 ? null : values;
  }

  groups(key: Typed, measures: readonly Sql[], limit: number, order: Grouping["order"] = "count"): Promise<Group[]> {
    return this.#ask(this.#groupings, { key, measures, limit, order });
  }

  query(values: readonly Sql[], select: (rows: Sql) => Sql, limit: number): Promise<Value[][]> {
    return this.#ask(this.#queries, { select: select(sql`(${this.#select(values)})`), limit });
  }

  inspect<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return this.#ask(this.#inspections, () => work(this.#db)) as Promise<T>;
  }

  /** Leaves all questions unanswered, and waits for the statement that is under way. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#answering;
  }

  #ask<Asked, Answer>(queue: Question<Asked, Answer>[], asked: Asked): Promise<Answer> {
    this.#answering ??= this.#answerAll();
    return new Promise((resolve, reject) => queue.push({ asked, resolve, reject }));
  }

  async #answerAll(): Promise<void> {
    const queues = [this.#aggregates, this.#sorts, this.#groupings, this.#queries, this.#inspections];
    for (await idle(); !this.#closed && queues.some(({ length }) => length > 0); await idle()) {
      // These read no rows, and what follows them may still join this pass.
      const inspections = this.#inspections.splice(0);
      for (const one of inspections) await this.#answer([one], async () => [await one.asked()]);
      if (inspections.length > 0) continue;
      this.cost.passes++;
      await this.#answerRound();
    }
    this.#answering = undefined;
  }

  async #answerRound(): Promise<void> {
    const [aggregates, sorts] = [this.#aggregates.splice(0), this.#sorts.splice(0)];
    const [groupings, queries] = [this.#groupings.splice(0), this.#queries.splice(0)];
    const [first = [], ...later] = inChunks(sorts, await this.#sortsAtOnce(sorts));
    for (const batch of [...inChunks([...aggregates, ...first], MOST_AGGREGATES), ...later]) {
      await this.#answer(batch, async (asked) => (await this.#run(this.#select(asked)))[0] ?? []);
    }
    for (const batch of inChunks(groupings, MOST_GROUPINGS)) {
      await this.#answer(batch, async (asked) =>
        readGroups(this.dialect, asked, await this.#run(groupingSelect(this.dialect, asked, this.#source))),
      );
    }
    for (const query of queries) {
      await this.#answer([query], async () => [await this.#run(query.asked.select, query.asked.limit)]);
    }
  }

  async #sortsAtOnce(sorts: readonly Question<Sql, Value>[]): Promise<number> {
    if (this.dialect.name !== "duckdb" || sorts.length < 2) return MOST_SORTS;
    // Only a table or a Parquet file is not counted yet, and those know their sizes.
    this.#rowCount ??= await this.#db.query(sql`select count(*) from ${this.#source}`).then(
      ({ rows }) => Number(rows[0]?.[0]),
      () => MOST_HELD_VALUES,
    );
    return Math.max(1, Math.min(MOST_AGGREGATES, Math.floor(MOST_HELD_VALUES / this.#rowCount)));
  }

  /** A statement that fails on the data is halved until the question at fault is found, so that its asker is blamed. */
  async #answer<Asked, Answer>(
    batch: readonly Question<Asked, Answer>[],
    answers: (asked: Asked[]) => Promise<Answer[]>,
  ): Promise<void> {
    if (this.#closed) return;
    try {
      const found = await answers(batch.map(({ asked }) => asked));
      for (const [index, { resolve }] of batch.entries()) resolve(found[index] as Answer);
    } catch (error) {
      if (batch.length > 1 && hasCode(error, "QUERY_FAILED", "INVALID_SQL")) {
        for (const half of inChunks(batch, Math.ceil(batch.length / 2))) await this.#answer(half, answers);
        return;
      }
      for (const { reject } of batch) reject(error);
      await idle();
    }
  }

  #select(expressions: readonly Sql[]): Sql {
    const { values, from } = layered(this.dialect, expressions, this.#source);
    return sql`select ${values.map((value, index) => raw(`${value} as v${index}`))} from ${from}`;
  }

  async #run(select: Sql, limit?: number): Promise<Value[][]> {
    this.cost.statements++;
    return (await this.#db.guarded(() => this.#db.query(select, limit))).rows;
  }
}
