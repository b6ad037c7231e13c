import { AlmanacError } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { id, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import type { TableName } from "../dialect.ts";
import type { Column, TableLayout } from "../engine.ts";
import type { SchemaChange } from "../schema-change.ts";
import type { Channel } from "./channel.ts";
import { createTable, defineColumns } from "./ddl.ts";
import { CATALOG_PREFIX } from "./dialect.ts";
import { entryAt, primaryIndexOf } from "./dictionary.ts";
import { at, type Edit, keyOf, recordEdits } from "./journal.ts";
import { nameAt } from "./names.ts";
import { draftName } from "./own-tables.ts";
import { storedType } from "./types.ts";

/**
 * One attempt at a transaction that may hold DDL, which Teradata would allow only as its last statement.
 *
 * A new table is made at once by another connection, as a draft that its name leads to for this session. Whatever
 * renames, replaces or drops is only noted, and the notes are committed to the journal with the rows.
 */
export class Transaction {
  /** To be done once it has committed and its edits are made. */
  readonly afterwards: (() => Promise<void>)[] = [];
  readonly #channel: Channel;
  readonly #drafts: TableName[] = [];

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Gives the number of rows written. */
  async apply(change: SchemaChange): Promise<number> {
    const { names } = this.#channel;
    const { name } = change;
    this.#channel.refuseIfReading();
    await names.load();
    switch (change.kind) {
      case "createTable":
        await this.#refuseTaken(name);
        await this.#note(names.tablePlace(name), { draft: (await this.#draft(name, change.columns, change)).name });
        return 0;
      case "createTableAs":
        await this.#refuseTaken(name);
        return this.replaceTable(name, change.select, change);
      case "addColumn":
        await this.#addColumn(name, change.column);
        return 0;
      case "dropColumn": {
        const dropped = (await names.render(change.column)).text;
        const kept = (await this.#columnsOf(name)).filter((column) => this.#quote(column.name) !== dropped);
        return this.#rebuild(
          name,
          defineColumns(kept),
          kept.map((column) => id(column.name)),
          kept,
        );
      }
      case "retypeColumn": {
        const columns = await this.#columnsOf(name);
        const isIt = (column: Column): boolean => sameName(column.name, change.column);
        const defined = columns.flatMap((c) => (isIt(c) ? sql`${id(c.name)} ${raw(change.type)}` : defineColumns([c])));
        return this.#rebuild(
          name,
          defined,
          columns.map((c) => (isIt(c) ? change.using : id(c.name))),
          columns,
        );
      }
      case "replaceView":
        await this.#replaceView(name, change.select);
        return 0;
      case "rename":
        await this.#rename(change.of, name, change.to);
        return 0;
      case "dropTable":
      case "dropView":
        await this.#note(names.place(name), {});
        return 0;
    }
  }

  async replaceTable(name: TableName, select: Sql, layout: TableLayout): Promise<number> {
    const { names } = this.#channel;
    this.#channel.refuseIfReading();
    await names.load();
    const columns = (await this.#channel.describe(select)).map((c) => ({ ...c, type: storedType(c.type) }));
    const draft = await this.#draft(name, defineColumns(columns), layout);
    const count = await this.#fill(draft, select);
    await this.#note(names.tablePlace(name), { draft: draft.name });
    return count;
  }

  /** Says whether the journal now has edits to make. If this fails, the commit may still have happened. */
  async commit(): Promise<boolean> {
    const edits = [...this.#channel.names.edits.values()].filter((edit) => edit.replaces || edit.draft || edit.view);
    if (edits.length > 0) await this.#channel.write(recordEdits(edits));
    const spare = this.#drafts.filter(({ name }) => !edits.some(({ draft }) => draft === name));
    // From here on, only a writer that has read the journal may judge the others.
    this.#drafts.splice(0, Infinity, ...spare);
    await this.#channel.commit();
    return edits.length > 0;
  }

  /** Undoes what is not committed. */
  async end(): Promise<void> {
    this.#channel.names.edits.clear();
    await this.#channel.end();
    for (const draft of this.#drafts) this.#channel.discard(draft);
  }

  #quote(name: string): string {
    return this.#channel.server.dialect.quote(name);
  }

  /** Now, since the rename comes after the commit. */
  #checkName(name: TableName): void {
    const { names, server } = this.#channel;
    const place = names.tablePlace(name);
    this.#quote(place.name);
    if (keyOf(nameAt(server.address.database, place)) === keyOf(name)) return;
    throw new AlmanacError(
      "INVALID_INPUT",
      `On Teradata, "${place.name}" could be taken for another table: the catalog's start with "${CATALOG_PREFIX}", and "__" ends a domain's name. Choose another name.`,
    );
  }

  #columnsOf(name: TableName): Promise<Column[]> {
    return this.#channel.describe(sql`select * from ${table(name)}`);
  }

  async #draft(name: TableName, columns: readonly Sql[], layout: TableLayout): Promise<TableName> {
    const place = this.#channel.names.tablePlace(name);
    this.#checkName(name);
    const draft = { ...place, name: draftName() };
    this.#drafts.push(draft);
    await this.#channel.aside(createTable(at(draft), columns, layout));
    return draft;
  }

  /** Nobody else sees a draft, so filling one needs no transaction, nor its locks. */
  async #fill(draft: TableName, select: Sql): Promise<number> {
    this.#channel.names.touched.add(keyOf(draft));
    return (await this.#channel.send(sql`insert into ${at(draft)} ${select}`)).count;
  }

  async #note(place: TableName, next: Pick<Edit, "draft" | "view">): Promise<void> {
    const { names, aside, direct } = this.#channel;
    const earlier = names.edits.get(keyOf(place));
    const occupant = earlier ? undefined : await entryAt(direct, place);
    // EXPLAIN checks the rights that a statement needs, which after the commit would be too late.
    if (occupant) await aside(sql`explain drop ${raw(occupant.kind)} ${at(place)}`);
    names.edits.set(keyOf(place), { place, replaces: earlier?.replaces ?? occupant !== undefined, ...next });
  }

  async #refuseTaken(name: TableName): Promise<void> {
    const { names, direct } = this.#channel;
    const place = names.tablePlace(name);
    const edit = names.editAt(place);
    if (edit ? (edit.draft ?? edit.view) === undefined : !(await entryAt(direct, place))) return;
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The database "${place.schema}" has a table or view "${place.name}" already. Nothing was changed. Rename or drop it.`,
    );
  }

  async #replaceView(name: TableName, select: Sql): Promise<void> {
    const { names, aside } = this.#channel;
    const place = names.viewPlace(name);
    this.#checkName(name);
    await aside(sql`explain replace view ${at(place)} as ${raw((await names.render(select, "trial")).text)}`);
    const { locking, text } = await names.render(select, "lasting");
    await this.#note(place, { view: locking + text });
  }

  /** At once: it only makes way for something else, and nothing is lost if the transaction then fails. */
  async #rename(kind: "table" | "view", name: TableName, to: string): Promise<void> {
    const { names, aside } = this.#channel;
    const [place, renamed] = [names.place(name), { ...name, name: to }];
    this.#checkName(renamed);
    await aside(sql`rename ${raw(kind)} ${at(place)} to ${at({ ...place, name: names.tablePlace(renamed).name })}`);
    await names.refresh();
  }

  /** In place and at once: a column of NULLs that nothing names is harmless if the transaction then fails. */
  async #addColumn(name: TableName, column: Sql): Promise<void> {
    const { names, aside, server } = this.#channel;
    const place = names.current(name);
    const columns = await this.#channel.connection.prepare(sql`select * from ${at(place)}`.render(server.dialect));
    const definition = column.render(server.dialect);
    const leftOver = columns.find((other) => definition.startsWith(`${this.#quote(other.name)} `));
    if (this.#channel.open && names.touched.has(keyOf(place))) {
      const kept = columns.filter((other) => other !== leftOver);
      await this.#rebuild(name, [...defineColumns(kept), column], [...kept.map((c) => id(c.name)), sql`null`], kept);
      return;
    }
    if (leftOver) await aside(sql`alter table ${at(place)} drop ${id(leftOver.name)}`);
    await aside(sql`alter table ${at(place)} add ${column}`);
  }

  /** Copies a table into other columns, spread as it was while the columns for that remain. */
  async #rebuild(name: TableName, columns: Sql[], values: Sql[], kept: readonly Column[]): Promise<number> {
    const { names, direct } = this.#channel;
    const index = await primaryIndexOf(direct, names.current(name));
    const primaryIndex = index.filter((key) => kept.some((column) => sameName(column.name, key)));
    const draft = await this.#draft(name, columns, { primaryIndex });
    const count = await this.#fill(draft, sql`select ${values} from ${table(name)}`);
    await this.#note(names.tablePlace(name), { draft: draft.name });
    return count;
  }
}
