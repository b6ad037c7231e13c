import type { Dialect, TableName } from "../../core/engines/dialect.ts";
import type { Column, Relation, Session, Value } from "../../core/engines/engine.ts";
import { cast, id, join, type Sql, sql, table } from "../../core/sql/fragment.ts";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import { fold, quoteList, sameName } from "../../kernel/text.ts";
import { compareInstants, type Instant, now, parseInstant } from "../../kernel/time.ts";

export const [FEATURE_CATALOG, PROCESS_CATALOG, FOLLOW_UP] = [
  "FS_FEATURE_CATALOG",
  "FS_PROCESS_CATALOG",
  "FS_FOLLOW_UP",
];

/** By its column's name in lower case. */
export type Row = Readonly<Record<string, Value | undefined>>;

/** A cell of a catalog table as text; empty for NULL. A driver may have parsed a JSON column. */
export function textOf(value: Value | undefined): string {
  return (typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "")).trim();
}

export function jsonOf(value: Value | undefined): unknown {
  try {
    return JSON.parse(textOf(value));
  } catch {
    return undefined;
  }
}

export function unreadable(why: string): AlmanacError {
  return new AlmanacError("UNKNOWN_LAYOUT", `This tdfs4ds store cannot be read: ${why}`);
}

/** One of tdfs4ds's tables, with the columns that its release gave it. */
export class FsTable {
  readonly place: TableName;
  readonly columns: readonly Column[];
  readonly #nonsequenced: boolean;

  static async open(db: Session, { schema, name, definition }: Relation): Promise<FsTable> {
    const place = { schema, name };
    // Unless told otherwise, Teradata shows only today's rows of a valid-time table. It may refuse the words for another.
    if (db.dialect.name === "teradata" && definition === undefined) {
      try {
        const all = sql`select * from (nonsequenced validtime select * from ${table(place)}) as t`;
        const found = new FsTable(place, await db.describe(all), true);
        if (found.isTemporal) return found;
      } catch (error) {
        if (!hasCode(error, "INVALID_SQL", "QUERY_FAILED")) throw error;
      }
    }
    return new FsTable(place, await db.describe(sql`select * from ${table(place)}`), false);
  }

  private constructor(place: TableName, columns: readonly Column[], nonsequenced: boolean) {
    this.place = place;
    this.columns = columns;
    this.#nonsequenced = nonsequenced;
  }

  get isTemporal(): boolean {
    return this.has("ValidStart", "ValidEnd");
  }

  has(...names: string[]): boolean {
    return names.every((name) => this.columns.some((column) => sameName(column.name, name)));
  }

  /** @throws {AlmanacError} `UNKNOWN_LAYOUT` */
  column(name: string): Column {
    const found = this.columns.find((column) => sameName(column.name, name));
    if (found) return found;
    const names = this.columns.map((column) => column.name);
    throw unreadable(
      `${this.place.name} has no column ${name}, only ${quoteList(names, "and", 30)}. Let a recent tdfs4ds connect to it, which upgrades its tables.`,
    );
  }

  /** A column of `everyRow`. */
  cell(name: string): Sql {
    return id("t", this.column(name).name);
  }

  /** The rows of all times, as the table `t`. */
  get everyRow(): Sql {
    if (!this.#nonsequenced) return sql`${table(this.place)} as t`;
    const plain = this.columns.filter(({ name }) => !sameName(name, "ValidPeriod")).map(({ name }) => id(name));
    return sql`(nonsequenced validtime select ${plain} from ${table(this.place)}) as t`;
  }

  /** For a catalog table: the rows of all times, oldest first, and in the same order on every engine. */
  async history(db: Session): Promise<Row[]> {
    const { columns, rows } = await db.query(sql`select * from ${this.everyRow}`);
    return rows
      .map((row) => Object.fromEntries(columns.map(({ name }, index) => [fold(name), row[index]])))
      .map((row) => ({ row, since: startOf(row) ?? 0n, text: JSON.stringify(row) }))
      .toSorted((a, b) => compareInstants(a.since, b.since) || (a.text < b.text ? -1 : 1))
      .map(({ row }) => row);
  }
}

export function startOf({ validstart }: Row): Instant | undefined {
  return typeof validstart === "string" ? parseInstant(validstart) : undefined;
}

/** Whether a row has not ended. One that is registered for a future date counts. */
export function stands({ validend }: Row): boolean {
  return typeof validend !== "string" || validend.startsWith("9999") || parseInstant(validend) > now();
}

/** The schema that holds a tdfs4ds store, if the database has one. */
export async function findHome(db: Session): Promise<string | undefined> {
  const own = await db.relation({ schema: db.dialect.defaultSchema, name: FEATURE_CATALOG });
  if (own) return own.schema;
  const homes = (await db.relations()).filter(({ name }) => sameName(name, FEATURE_CATALOG)).map((one) => one.schema);
  if (homes.length < 2) return homes[0];
  throw unreadable(`the schemas ${quoteList(homes)} each hold one. Copy the one that you want to its own database.`);
}

/** A query whose rows change with every registration and every run. Without a log of runs, there is none. */
export async function revisionQuery(db: Session, schema: string): Promise<Sql | undefined> {
  const parts: Sql[] = [];
  for (const name of [FEATURE_CATALOG, PROCESS_CATALOG, FOLLOW_UP]) {
    const place = await db.relation({ schema, name });
    const found = place && (await FsTable.open(db, place));
    const times = ["ValidStart", "ValidEnd", "END_DATETIME"].filter((column) => found?.has(column));
    if (!found || times.length === 0) return undefined;
    const digest = digestOf(db.dialect, found, times);
    parts.push(sql`(select count(*) as n, ${digest} as digest from ${found.everyRow}) as ${id(name)}`);
  }
  const cells = [FEATURE_CATALOG, PROCESS_CATALOG, FOLLOW_UP].flatMap((name) => [id(name, "n"), id(name, "digest")]);
  return sql`select ${cells.map((cell, index) => sql`${cell} as ${id(`c${index}`)}`)} from ${join(parts, " cross join ")}`;
}

function digestOf(dialect: Dialect, found: FsTable, names: readonly string[]): Sql {
  const hash = dialect.hash(names.map((name) => ({ value: found.cell(name), type: found.column(name).type })));
  return sql`sum(${cast(hash, dialect.types.wideInteger)})`;
}
