import { AlmanacError } from "../../kernel/errors.ts";
import { plural } from "../../kernel/text.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { TableName, Typed } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import { countWhere, id, type Sql, sql, table, typedColumns } from "../sql/fragment.ts";
import { countRows, selectRows } from "../sql/rows.ts";
import { dayOf, SOURCE_DAYS } from "./digests.ts";
import type { SourceTime } from "./source.ts";

/**
 * The hash of each row read, dropped duplicates too, by the file that it came from. Rows are known by their values, so the source's table
 * needs no column of ours, and it may be reordered, restored from a dump or have rows deleted.
 */
export const SOURCE_ROWS = new CatalogTable("source_rows", {
  source_id: "integer",
  file_id: "integer",
  day: "date",
  hashes: "rowHashes",
});

const STAGED = "almanac_marks";

const valuesOf = (columns: readonly Column[]): Sql[] => columns.map(({ name }) => id("t", name));

/** The marks of one source's rows. */
export class RowMarks {
  readonly #db: Session;
  readonly #sourceId: number;
  readonly #place: TableName;

  constructor(db: Session, sourceId: number, place: TableName) {
    this.#db = db;
    this.#sourceId = sourceId;
    this.#place = place;
  }

  async clear(): Promise<void> {
    await this.#db.execute(
      ...[SOURCE_ROWS, SOURCE_DAYS].map((records) => sql`delete from ${records} where ${this.#ours}`),
    );
  }

  /**
   * Marks new rows, and adds their digests from the same hashes.
   *
   * @param file - Each row's file, counted from `firstId`, which is above every id in use.
   * @returns A query for each file's `file_id` and `row_count`, good until the next call.
   */
  async add(
    { rows, columns, time }: { rows: Sql; columns: readonly Column[]; time: SourceTime | undefined },
    file: Sql,
    firstId: number,
  ): Promise<Sql> {
    const { dialect } = this.#db;
    await this.#insert(sql`select ${firstId} + ${file} as file_id, ${dayOf(dialect, time)} as "day",
      ${this.#hash(columns)} as row_hash from ${rows} as t`);
    const added = sql`select file_id, "day", count(*) as row_count, sum(row_hash) as digest
      from ${this.#marks(sql`file_id >= ${firstId}`)} as m group by file_id, "day"`;
    if (!dialect.stagesSlowly) await this.#db.stage(STAGED, added);
    const totals = dialect.stagesSlowly ? sql`(${added}) as totals` : id(STAGED);
    const digest = dialect.convert(sql`sum(digest)`, dialect.types.wideInteger, dialect.types.text);
    await this.#db.execute(sql`insert into ${SOURCE_DAYS}
      select ${this.#sourceId}, "day", sum(row_count), ${digest} from ${totals} group by "day"`);
    return sql`select file_id, sum(row_count) as row_count from ${totals} group by file_id`;
  }

  /** A query for each mark's file, as `file`, and then its row: what `add` needs to mark them on another engine. */
  withRows(columns: readonly Column[], file: Sql): Sql {
    const cell = (index: number): Sql => id(`c${index}`);
    const hashed = sql`select ${columns.map(({ name }, index) => sql`${id("t", name)} as ${cell(index)}`)},
      ${this.#hash(columns)} as row_hash from ${table(this.#place)} as t`;
    const rows = sql`select h.*, row_number() over (partition by row_hash order by row_hash) as nth from (${hashed}) as h`;
    return sql`select m.file_id as ${file}, ${columns.map(({ name }, index) => sql`${cell(index)} as ${id(name)}`)}
      from ${this.#marks(sql`1 = 1`)} as m join (${rows}) as r on r.row_hash = m.row_hash and r.nth = 1`;
  }

  /** Before columns change their types, and so rows their hashes. `after` is each column's value to be. */
  async retype(columns: readonly Column[], after: readonly Typed[]): Promise<void> {
    const { rowHashes } = this.#db.dialect;
    await this.#db.stage(
      STAGED,
      sql`select file_id, "day", renewed as row_hash from ${this.#marks(sql`1 = 1`)} as m
        join (select distinct ${this.#hash(columns)} as row_hash, ${rowHashes.of(after)} as renewed
          from ${table(this.#place)} as t) as r on r.row_hash = m.row_hash`,
    );
    await this.#db.execute(sql`delete from ${SOURCE_ROWS} where ${this.#ours}`);
    await this.#insert(sql`select * from ${id(STAGED)}`);
  }

  /**
   * By file id, how many of its rows the table still holds.
   *
   * @throws {AlmanacError} `INVALID_INPUT` where some may have been edited in place, and so would stay.
   */
  async held(
    columns: readonly Column[],
    files: readonly { readonly id: number; readonly rowCount: number }[],
  ): Promise<Map<number, number>> {
    const [hash, rows] = [this.#hash(columns), table(this.#place)];
    const present = sql`(select ${hash} as row_hash from ${rows} as t) as r where r.row_hash = m.row_hash`;
    const found = await selectRows<{ id: number; count: number }>(
      this.#db,
      sql`select file_id as id, count(*) as "count" from ${this.#marks(among(files))} as m
        where exists (select 1 from ${present}) group by file_id`,
    );
    const held = new Map(found.map((file) => [file.id, file.count]));
    if (files.every((file) => (held.get(file.id) ?? 0) === file.rowCount)) return held;
    const strays = await countRows(
      this.#db,
      sql`${rows} as t where not exists (select 1 from ${this.#marks(sql`1 = 1`)} as m where m.row_hash = ${hash})`,
    );
    if (strays === 0) return held;
    throw new AlmanacError(
      "INVALID_INPUT",
      `"${this.#place.name}" has ${plural(strays, "row")} that another program edited or added, so it cannot be told which rows a changed file replaces. Nothing was loaded. Load all the files again with ifExists "replace".`,
    );
  }

  /** Deletes the files' marks and rows, and gives the number of those. A row that another file has too stays. */
  async removeRows(columns: readonly Column[], files: readonly { readonly id: number }[]): Promise<number> {
    const [hash, rows, marks] = [this.#hash(columns), table(this.#place), this.#marks(among(files))];
    const cells = columns.map((_, index) => id(`c${index}`));
    const others = sql`select row_hash, ${countWhere(sql`not ${among(files)}`)} as copies from ${this.#marks(sql`1 = 1`)} as m
      where row_hash in (select own.row_hash from ${marks} as own) group by row_hash`;
    // Nothing tells equal rows apart, so all of them go, and as many as other files have come back.
    const kept = await this.#db.stage(
      STAGED,
      sql`select ${cells} from (
          select ${valuesOf(columns)}, m.copies, row_number() over (partition by m.row_hash order by m.copies)
          from ${rows} as t join (${others}) as m on m.row_hash = ${hash}
        ) as alike (${cells}, copies, nth) where nth <= copies`,
    );
    const deleted = await this.#db.execute(
      sql`delete from ${rows} as t where ${hash} in (select m.row_hash from ${marks} as m)`,
    );
    await this.#db.execute(
      ...(kept > 0 ? [sql`insert into ${rows} select * from ${id(STAGED)}`] : []),
      sql`delete from ${SOURCE_ROWS} where ${this.#ours} and ${among(files)}`,
    );
    return deleted - kept;
  }

  /** Before the table's rows that meet a condition, in which they are `t`, are deleted. */
  async unmark(columns: readonly Column[], condition: Sql): Promise<void> {
    const going = sql`(select ${this.#hash(columns)} as row_hash from ${table(this.#place)} as t where ${condition})`;
    const goes = sql`exists (select 1 from ${going} as g where g.row_hash = m.row_hash)`;
    const files = await selectRows<{ id: number }>(
      this.#db,
      sql`select distinct file_id as id from ${this.#marks(sql`1 = 1`)} as m where ${goes}`,
    );
    if (files.length === 0) return;
    await this.#db.stage(STAGED, sql`select * from ${this.#marks(among(files))} as m where not ${goes}`);
    await this.#db.execute(sql`delete from ${SOURCE_ROWS} where ${this.#ours} and ${among(files)}`);
    await this.#insert(sql`select * from ${id(STAGED)}`);
  }

  get #ours(): Sql {
    return sql`source_id = ${this.#sourceId}`;
  }

  #hash(columns: readonly Column[]): Sql {
    return this.#db.dialect.rowHashes.of(typedColumns("t", columns));
  }

  #marks(condition: Sql): Sql {
    return sql`(select file_id, "day", ${this.#db.dialect.rowHashes.unpack(id("hashes"))} as row_hash
      from ${SOURCE_ROWS} where ${this.#ours} and ${condition})`;
  }

  async #insert(marks: Sql): Promise<void> {
    const { dialect } = this.#db;
    const packed = dialect.rowHashes.pack(marks, [id("file_id"), id("day")]);
    const rows = sql`select ${this.#sourceId} as source_id, p.* from (${packed}) as p`;
    await this.#db.execute(...dialect.insertInParallel(sql`${SOURCE_ROWS}`, rows));
  }
}

function among(files: readonly { readonly id: number }[]): Sql {
  return sql`file_id in (${files.map((file) => file.id)})`;
}
