import { AlmanacError, hasCode, required } from "../../../kernel/errors.ts";
import { fold, sameName } from "../../../kernel/text.ts";
import type { Instant } from "../../../kernel/time.ts";
import type { Column, Constraints, ForeignKey, ResultSet, Session, Value } from "../../engines/engine.ts";
import type { Bindings, BoundQuery } from "../../sql/binder.ts";
import { cast, fromNowhere, id, join, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import { tableLabel } from "../../sql/resolve.ts";
import { withDistinctNames } from "../../sql/rows.ts";
import { NO_CONSTRAINTS } from "../facts.ts";
import type { Subject } from "../subject.ts";
import type { Row, StandIn } from "./database.ts";
import { picksByOrder, type TieBreak, tieBreaksIn, withTieBreaks } from "./determinism.ts";
import { type Term, termsIn } from "./terms.ts";

/** One of the two queries, bound at an instant. */
export interface Side {
  /** Over the stand-ins' aliases, with views, time filters and `$at` written out. */
  readonly text: string;
  readonly terms: readonly Term[];
  /** The same over the real rows. */
  readonly real: Sql;
  readonly columns: readonly Column[];
  readonly picksByOrder: boolean;
  /** Forms of `text` that settle its ties otherwise. */
  readonly shaken: readonly string[];
}

export interface Pair {
  readonly db: Session;
  readonly at: Instant | undefined;
  readonly tables: readonly StandIn[];
  readonly sides: readonly [Side, Side];
}

export type Outcome = { readonly rows: Value[][]; readonly error?: undefined } | { readonly error: string };

/** A failure that the query or its rows caused is an outcome. Any other ends the comparison. */
export function attempt(db: Session, select: Sql, limit?: number): Promise<Outcome> {
  return outcomeOf(db.guarded(() => db.query(select, limit)));
}

/**
 * For the user's SQL over generated rows, which may form any number of its own. The engine stops it before it can take
 * much memory, and there is then no outcome. Teradata and Trino count the wait in their queues too, and have limits of their own.
 */
export async function attemptBriefly(db: Session, select: Sql): Promise<Outcome | undefined> {
  try {
    return await outcomeOf(db.queryWithin(select, /^(teradata|trino)$/.test(db.dialect.name) ? 30_000 : 4000));
  } catch (error) {
    if (hasCode(error, "TIMEOUT", "OUT_OF_MEMORY")) return undefined;
    throw error;
  }
}

async function outcomeOf(result: Promise<ResultSet>): Promise<Outcome> {
  try {
    return { rows: (await result).rows };
  } catch (error) {
    if (hasCode(error, "QUERY_FAILED", "INVALID_SQL", "INVALID_VALUE", "UNKNOWN_COLUMN"))
      return { error: error.message };
    throw error;
  }
}

/** Says which query a failure to compile is about. */
export async function about<T>(side: number, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof AlmanacError) || !["input", "missing", "denied"].includes(error.kind)) throw error;
    const query = side === 0 ? "a" : "b";
    throw new AlmanacError(
      error.code,
      `Query ${query} does not compile: ${error.message}`,
      { ...error.details, query },
      error,
    );
  }
}

export async function bindPair(
  subject: Subject,
  queries: readonly BoundQuery[],
  at: Instant | undefined,
): Promise<Pair> {
  const { db } = subject;
  const standIns = new StandIns(subject);
  const bound: Pick<Side, "text" | "real" | "columns">[] = [];
  for (const [side, query] of queries.entries()) {
    await about(side, async () => {
      const bindings = await subject.bindings(query, at);
      const real = query.render(bindings);
      const columns = await db.guarded(() => db.describe(real));
      bound.push({ real, columns, text: query.render(standIns.within(bindings)).render(db.dialect) });
    });
  }
  const tables = await standIns.described();
  const sides: Side[] = [];
  for (const side of bound) {
    const terms = termsIn(side.text);
    const shaken = await shake(db, tables, side, tieBreaksIn(terms));
    sides.push({ ...side, terms, shaken, picksByOrder: picksByOrder(terms) });
  }
  return { db, at, tables, sides: [required(sides[0], "query a"), required(sides[1], "query b")] };
}

/** Keeps the edits that the engine takes. */
async function shake(
  db: Session,
  tables: readonly StandIn[],
  side: Pick<Side, "text" | "columns">,
  breaks: readonly TieBreak[],
): Promise<string[]> {
  const empty = tables.map((standIn) => packedRows(db, standIn, []));
  const runs = async (some: readonly TieBreak[]): Promise<boolean> => {
    const text = withTieBreaks(side.text, some, "asc");
    const first = db.dialect.firstRows(resultOf({ ...side, text }), 1);
    return (await attemptBriefly(db, over(tables, empty, first)))?.error === undefined;
  };
  if (breaks.length === 0) return [];
  const kept = (await runs(breaks)) ? [...breaks] : [];
  for (const edit of kept.length > 0 ? [] : breaks) if (await runs([...kept, edit])) kept.push(edit);
  if (kept.length === 0) return [];
  return [...new Set((["asc", "desc"] as const).map((way) => withTieBreaks(side.text, kept, way)))];
}

/** Collects what the queries read, as the binder asks for it. */
class StandIns {
  readonly #subject: Subject;
  readonly #found = new Map<string, { alias: string; real: Sql; constraints: () => Promise<Constraints> }>();

  constructor(subject: Subject) {
    this.#subject = subject;
  }

  within(bindings: Bindings): Bindings {
    const { db, definitions } = this.#subject;
    return {
      ...bindings,
      tableRows: (name) => this.#alias(tableLabel(db, name), table(name), () => db.constraints(name)),
      folderRows: (source) => {
        const real = sql`(${required(bindings.folderRows, "a folder's rows")(source)})`;
        return sql`select * from ${this.#alias(`folder ${definitions.label(source)}`, real, async () => NO_CONSTRAINTS)}`;
      },
      valuesOf: (process) => {
        const keys = process.spec.keys.map(({ name }) => name);
        const real = sql`(${bindings.valuesOf(process)})`;
        const constraints = async (): Promise<Constraints> => ({ notNull: keys, uniqueKeys: [keys] });
        return sql`select * from ${this.#alias(`process ${definitions.label(process)}`, real, constraints)}`;
      },
    };
  }

  async described(): Promise<StandIn[]> {
    const { db } = this.#subject;
    const tables: (Omit<StandIn, "references"> & { foreignKeys: readonly ForeignKey[] })[] = [];
    for (const [label, { alias, real, constraints }] of this.#found) {
      const { notNull, uniqueKeys, foreignKeys = [], checks = [] } = await constraints();
      const columns = (await db.describe(sql`select * from ${real} as r`)).map((column) => ({
        ...column,
        kind: db.dialect.kindOf(column.type),
        notNull: notNull.includes(column.name),
      }));
      const keys = uniqueKeys.map((key) => positionsOf(columns, key));
      tables.push({ label, alias, real, columns, keys, checks, foreignKeys });
    }
    return tables.map(({ foreignKeys, ...own }) => ({
      ...own,
      references: foreignKeys.flatMap((key) => {
        const parent = tables.findIndex(({ label }) => sameName(label, tableLabel(db, key.parent)));
        const parentColumns = positionsOf(tables[parent]?.columns ?? [], key.parentColumns);
        return parent < 0 ? [] : { columns: positionsOf(own.columns, key.columns), parent, parentColumns };
      }),
    }));
  }

  #alias(label: string, real: Sql, constraints: () => Promise<Constraints>): Sql {
    const alias = `almanac_${this.#found.size + 1}_${fold(label).replaceAll(/\W+/g, "_").slice(0, 40)}`;
    const found = this.#found.get(label) ?? { alias, real, constraints };
    this.#found.set(label, found);
    return id(found.alias);
  }
}

function positionsOf(columns: readonly Column[], names: readonly string[]): number[] {
  return names.map((name) => {
    const exact = columns.findIndex((column) => column.name === name);
    return exact >= 0 ? exact : columns.findIndex((column) => sameName(column.name, name));
  });
}

/** A query whose stand-ins have these rows. Nothing is made in the database. */
export function over(tables: readonly StandIn[], rows: readonly Sql[], select: Sql): Sql {
  const named = tables.map(({ alias }, at) => sql`${id(alias)} as (\n  ${required(rows[at], "rows")}\n)`);
  return named.length === 0 ? select : sql`with ${named}\n${select}`;
}

export function resultOf({ text, columns }: Pick<Side, "text" | "columns">): Sql {
  const names = withDistinctNames(columns.map(({ name, type }) => ({ name: name.slice(0, 50) || "unnamed", type })));
  return sql`select * from (\n${raw(text)}) as compared (${names.map(({ name }) => id(name))})`;
}

/** In the form that the engine reads fastest. */
export function packedRows(
  { dialect }: Session,
  { columns }: { columns: readonly Column[] },
  rows: readonly Row[],
): Sql {
  const values = columns.map(({ name, type }, at) => sql`${cast(id(`c${at}`), type)} as ${id(name)}`);
  return sql`select ${values} from (${dialect.textRows(
    rows,
    columns.map((_, at) => `c${at}`),
  )}) as given`;
}

/** In a form for people. */
export function writtenRows({ columns }: StandIn, rows: readonly Row[]): Sql {
  const select = (row: Row): Sql =>
    sql`select ${columns.map(({ name, type }, at) => sql`${cast(row[at] ?? null, type)} as ${id(name)}`)} ${fromNowhere}`;
  return rows.length === 0 ? sql`${select([])} where 1 = 0` : join(rows.map(select), "\n  union all ");
}
