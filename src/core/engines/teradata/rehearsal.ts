import type { FileReading } from "../../files/formats.ts";
import type { Script } from "../../rehearsal/script.ts";
import { id, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import { countRows } from "../../sql/rows.ts";
import type { TableName } from "../dialect.ts";
import type { FileAccess } from "../duckdb/local-engine.ts";
import type { Column, RowSource, TableLayout } from "../engine.ts";
import type { SchemaChange } from "../schema-change.ts";
import type { Channel } from "./channel.ts";
import { createTable, Ddl, defineColumns } from "./ddl.ts";
import { primaryIndexOf } from "./dictionary.ts";
import { at, type Edit, keyOf } from "./journal.ts";
import type { Locks } from "./locks.ts";
import { TeradataSession } from "./session.ts";
import { storedType } from "./types.ts";

/** A larger table is not copied. */
const MOST_COPIED_ROWS = 100_000;
/** The table that a statement writes, if it goes by one name as only a volatile table does. */
const VOLATILE_TARGET = /^\s*(?:insert into|delete from|merge into|update(?: v from)?)\s+"(?:[^"]|"")+"(?![."])/;

/**
 * Teradata cannot roll DDL back, so this session never writes to a permanent table, and takes no lock. It writes to
 * volatile copies instead, which later statements then read. The script stops at the first read of what has no copy.
 */
export class RehearsingSession extends TeradataSession {
  readonly #channel: Channel;
  readonly #script: Script;
  /** The queries of the views that would have been made, by the text that selects all of each. */
  readonly #views = new Map<string, Sql>();
  #copies = 0;
  #inTransaction = false;

  /** @param channel - One that only reads. */
  constructor(channel: Channel, locks: Locks, access: FileAccess, script: Script) {
    super(channel, locks, access);
    this.#channel = channel;
    this.#script = script;
  }

  override async execute(...statements: Sql[]): Promise<number> {
    await this.#channel.names.load();
    let written = 0;
    for (const statement of statements) {
      written = await (statement instanceof Ddl ? this.#change(statement) : this.#write(statement));
    }
    return written;
  }

  override async transaction<T>(work: () => Promise<T>): Promise<T> {
    if (this.#inTransaction) return work();
    this.#inTransaction = true;
    const start = this.#script.length;
    try {
      return await work();
    } catch (error) {
      // The copies keep what a rollback would take back, so nothing that follows could be trusted.
      if (this.#script.length > start) this.#script.spoil();
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }

  override async describe(select: Sql): Promise<Column[]> {
    const { text } = await this.#channel.names.render(select, "lasting");
    return super.describe(this.#views.get(text) ?? select);
  }

  override serialize(): Promise<void> {
    return Promise.resolve();
  }

  override contended(): Promise<boolean> {
    return Promise.resolve(false);
  }

  override async stage(name: string, select: Sql, layout?: TableLayout): Promise<number> {
    const { columns, primaryIndex } = await this.layoutOf(select, layout);
    const count = await super.stage(name, select, layout);
    await this.#print(createTable(id(name), defineColumns(columns), { primaryIndex }, true));
    await this.#print(sql`insert into ${id(name)} ${select}`);
    return count;
  }

  protected override async stageCall(name: string, statement: Sql): Promise<void> {
    await super.stageCall(name, statement);
    await this.#print(statement);
  }

  override async replaceTable(name: TableName, select: Sql, { primaryIndex }: TableLayout = {}): Promise<number> {
    if (await this.relation(name)) await this.#print(sql`drop table ${table(name)}`);
    return this.#createAs(name, select, { primaryIndex });
  }

  override async tune(target: Sql, lookups: readonly (readonly string[])[]): Promise<void> {
    const columns = lookups.map((names) => `(${names.join(", ")})`).join(", ");
    const { text } = await this.#channel.names.render(target, "lasting");
    this.#script.note(`Collects statistics on ${columns} of ${text}, if it is large and they are missing or stale.`);
  }

  override async readFiles(reading: FileReading): Promise<RowSource> {
    this.#script.noteUpload(reading.paths);
    return super.readFiles(reading);
  }

  async #print(statement: Sql): Promise<void> {
    this.#script.add((await this.#channel.names.render(statement, "lasting")).text);
  }

  async #write(statement: Sql): Promise<number> {
    const { names } = this.#channel;
    await this.#print(statement);
    const { text } = await names.render(statement, "lasting");
    if (/^\s*collect\b/.test(text)) return 0;
    const target = VOLATILE_TARGET.test(text) ? undefined : names.nameIn(statement);
    if (target && !names.standIns.has(keyOf(names.place(target)))) await this.#copy(target);
    if (names.hasStandIns(statement) && VOLATILE_TARGET.test((await names.render(statement)).text)) {
      return (await this.#channel.send(statement)).count;
    }
    if (!target) return this.#script.stop("The last statement reads what an earlier one would have written.");
    this.#lose(target, "would have been changed above, and is too large or too much altered to rehearse on a copy");
    return 0;
  }

  async #copy(name: TableName): Promise<void> {
    if ((await countRows(this, table(name))) > MOST_COPIED_ROWS) return;
    const rows = sql`select * from ${table(name)}`;
    const primaryIndex = await primaryIndexOf(this.#channel.direct, this.#channel.names.current(name));
    await this.#makeCopy(name, defineColumns(await this.describe(rows)), { primaryIndex }, rows);
  }

  async #makeCopy(name: TableName, columns: readonly Sql[], layout: TableLayout, rows?: Sql): Promise<number> {
    const { names, direct } = this.#channel;
    const copy = `almanac_copy_${++this.#copies}`;
    await direct(createTable(id(copy), columns, { primaryIndex: layout.primaryIndex }, true));
    const count = rows ? await this.#channel.fillStaged(copy, rows) : 0;
    names.standIns.set(keyOf(names.tablePlace(name)), copy);
    return count;
  }

  async #createAs(name: TableName, select: Sql, layout: TableLayout): Promise<number> {
    const stored = (column: Column): Column => ({ ...column, type: storedType(column.type) });
    const columns = defineColumns((await this.describe(select)).map(stored));
    await this.#print(createTable(table(name), columns, layout));
    await this.#print(sql`insert into ${table(name)} ${select}`);
    const count = await this.#makeCopy(name, columns, layout, select);
    this.#list(this.#channel.names.tablePlace(name), "table");
    return count;
  }

  async #change(statement: Ddl): Promise<number> {
    const { names } = this.#channel;
    const change: SchemaChange = statement.change;
    const { name } = change;
    if (change.kind === "createTableAs") return this.#createAs(name, change.select, change);
    if (change.kind === "replaceView") {
      const { locking, text } = await names.render(change.select, "lasting");
      await this.#print(sql`replace view ${at(names.viewPlace(name))} as ${raw(locking + text)}`);
      this.#list(names.viewPlace(name), { view: locking + text });
      this.#lose(name, "is a view that would have been made above");
      this.#views.set((await names.render(sql`select * from ${table(name)}`, "lasting")).text, change.select);
      return 0;
    }
    const drops = change.kind === "dropTable" || change.kind === "dropView";
    if (drops && !(await this.relation(name))) return 0;
    if (change.kind === "retypeColumn") {
      this.#script.note(`Copies "${name.name}" into a new table in which "${change.column}" is ${change.type}.`);
    } else await this.#print(statement);
    if (change.kind === "createTable") {
      await this.#makeCopy(name, change.columns, change);
      this.#list(names.tablePlace(name), "table");
      return 0;
    }
    this.#lose(name, "would have been altered or dropped above");
    if (drops || change.kind === "rename") this.#list(names.place(name), {});
    if (change.kind === "rename") this.#lose({ ...name, name: change.to }, "would have got that name above");
    return 0;
  }

  /** Has the session find something at that place, or nothing. */
  #list(place: TableName, what: "table" | Pick<Edit, "view">): void {
    const next = what === "table" ? { draft: place.name } : what;
    this.#channel.names.edits.set(keyOf(place), { place, replaces: true, ...next });
  }

  #lose(name: TableName, why: string): void {
    const { names } = this.#channel;
    const place = names.place(name);
    names.standIns.set(keyOf(place), () => this.#script.stop(`The next step reads "${place.name}", which ${why}.`));
  }
}
