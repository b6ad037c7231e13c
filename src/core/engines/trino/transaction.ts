import { inChunks } from "../../../kernel/collections.ts";
import { AlmanacError, required } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { id, raw, Sql, type SqlPart, sql, table } from "../../sql/fragment.ts";
import type { TableName } from "../dialect.ts";
import type { SchemaChange } from "../schema-change.ts";
import { standardSql } from "../standard-sql.ts";
import { Ddl, partitioning, storable } from "./ddl.ts";
import { copyTable, hasPast } from "./fresh-copy.ts";
import type { Entry, Undo } from "./journal.ts";
import { catalogSchemaOf, checkTableName, type Path, pathOf, spellPath } from "./names.ts";
import type { Relations } from "./relations.ts";
import type { Changes, Router } from "./router.ts";
import type { Made, Scratchpad } from "./scratch.ts";
import { recordSpellings, spellingsOf } from "./spellings.ts";

const ROWS_AT_ONCE = 5000;
const QUALIFIED = String.raw`(?:"(?:[^"]|"")*"\.?)+`;
const INSERT = new RegExp(String.raw`^\s*insert into ${QUALIFIED}\s*(\((?!\s*select\b)[^()]*\))?`);
const ALIASED_DELETE = new RegExp(String.raw`^\s*delete from (${QUALIFIED}) as (\w+)`);

/**
 * One transaction's work on Iceberg, inside one of PostgreSQL's, whose commit decides all of it.
 *
 * A new table is made under a scratch name. Moving it into place, dropping and making views wait until after the
 * commit, which notes them in the journal. Rows and columns are written in place, after noting how to take them back.
 */
export class Transaction {
  readonly #router: Router;
  readonly #scratchpad: Scratchpad;
  readonly #relations: Relations;
  readonly #changes: Changes;
  readonly #undos: Entry<Undo>[] = [];
  readonly #made: Made[] = [];
  /** By path, the tables that are to lose their snapshots. */
  readonly #renewed = new Map<string, TableName>();
  /** A write that the cluster was not heard to end may still be running. */
  inDoubt = false;

  constructor(router: Router, scratchpad: Scratchpad, relations: Relations, changes: Changes) {
    this.#router = router;
    this.#scratchpad = scratchpad;
    this.#relations = relations;
    this.#changes = changes;
  }

  async execute(statement: Sql): Promise<number> {
    const router = this.#router;
    if (statement instanceof Ddl) {
      const { change } = statement;
      if (change.kind !== "ensureSchema") return this.#apply(change, statement);
      await this.#ensureSchema(change.schema);
      return 0;
    }
    const { text, tables } = router.sketch(statement);
    const [target] = tables;
    if (target !== undefined && router.isBookkeeping(target)) {
      const count = await (tables.every(router.isBookkeeping)
        ? router.books.session.execute(router.inPostgres(statement))
        : this.#carryOver(statement, target, required(INSERT.exec(text) ?? undefined, "an INSERT")[1]));
      this.#changes.written.add(target.name);
      return count;
    }
    this.#print(statement);
    if (typeof target === "object" && !(await this.#mayWrite(target))) return 0;
    const ready = await router.forCluster(
      withoutAlias(statement, text),
      typeof target === "object" ? target : undefined,
    );
    return this.#write(ready.text);
  }

  /** @param replaces - Whether it may take the place of a table. */
  async createAs(name: TableName, select: Sql, replaces: boolean): Promise<number> {
    const made = await this.#reserveFor(name, replaces);
    const { count, columns } = await this.#scratchpad.fill(made.path, select);
    await this.#place(
      made,
      name,
      columns.map((column) => column.name),
      replaces,
    );
    return count;
  }

  async replaceTable(name: TableName, select: Sql): Promise<number> {
    const { dialect } = this.#router.cluster;
    await this.#ensureSchema(name.schema);
    for (const statement of [dialect.dropTable(name), dialect.createTableAs(name, select)]) this.#print(statement);
    return this.createAs(name, select, true);
  }

  dropSnapshots(tables: readonly TableName[]): void {
    const { cluster, isBookkeeping, rehearsal } = this.#router;
    for (const name of tables.filter((one): boolean => !isBookkeeping(one))) {
      const key = spellPath(pathOf(cluster.places, name));
      if (!this.#renewed.has(key))
        rehearsal?.note(`At the commit, a copy without snapshots takes the place of ${key}.`);
      this.#renewed.set(key, name);
    }
  }

  /** The last thing before PostgreSQL's commit. */
  async prepare(): Promise<void> {
    for (const name of this.#renewed.values()) await this.#renew(name);
    if (!this.touched) return;
    const placed = this.#made.filter((made) => "id" in made);
    const pending = this.#changes.pending.map(({ rows: _rows, ...task }) => task);
    await this.#router.books.journal.commit(placed, pending);
  }

  /** Whether anything in Iceberg waits on the outcome. */
  get touched(): boolean {
    return this.#undos.length + this.#made.length + this.#changes.pending.length > 0;
  }

  /** Its tables are now the journal's to move, or, after a rollback, to drop. */
  release(): void {
    for (const made of this.#made) this.#scratchpad.forget(made);
  }

  /** @param entries - What the journal had once the outcome was known. A commit has struck out the tables that it placed. */
  async dropUnplaced(entries: readonly Entry[]): Promise<void> {
    const isNoted = (made: Made): boolean => "id" in made && entries.some((entry) => entry.id === made.id);
    for (const made of this.#made.filter(isNoted)) await this.#scratchpad.drop(made);
  }

  async #apply(change: SchemaChange, statement: Sql): Promise<number> {
    const router = this.#router;
    const { name } = change;
    if (router.isBookkeeping(change.name)) {
      this.#changes.written.add(name.name);
      const create = change.kind === "createTable" ? standardSql.createTable(name, change.columns) : statement;
      return router.books.session.execute(router.inPostgres(create));
    }
    this.#print(statement);
    const { cluster, options } = router;
    const path = pathOf(cluster.places, name);
    const { pending } = this.#changes;
    switch (change.kind) {
      case "createTable": {
        const made = await this.#reserveFor(name, false);
        await cluster.run(
          sql`create table ${id(...made.path)} (${storable(change.columns)})${partitioning(change)}`,
          options,
        );
        await this.#place(made, name, this.#namesIn(sql`${change.columns}`), false);
        return 0;
      }
      case "createTableAs":
        return this.createAs(name, change.select, false);
      case "addColumn":
        if (await this.#mayAlter(name, required(this.#namesIn(change.column)[0], "a column")))
          await this.#write((await router.forCluster(statement, name)).text);
        return 0;
      case "dropColumn": {
        const [dropped = ""] = this.#namesIn(change.column);
        if (this.#isNew(name)) return this.#write((await router.forCluster(statement, name)).text);
        return this.#rebuild(name, (column) => (sameName(column, dropped) ? [] : [id(column)]));
      }
      case "retypeColumn":
        return this.#rebuild(name, (column) => [
          sql`${sameName(column, change.column) ? change.using : id(column)} as ${id(column)}`,
        ]);
      case "replaceView": {
        await this.#checkName(name);
        // It is made after the commit, when it would be too late to refuse it.
        const { columns } = await router.query(sql`select * from (${change.select}\n) as q limit 0`);
        pending.push({ kind: "view", path, select: change.select.render(cluster.dialect), rows: change.select });
        await recordSpellings(
          router.books.session,
          path,
          columns.map((column) => column.name),
        );
        return 0;
      }
      case "rename": {
        const to = pathOf(cluster.places, { ...name, name: change.to });
        await this.#refuseTaken({ ...name, name: change.to });
        pending.push({ kind: "move", of: change.of, path, to });
        await recordSpellings(router.books.session, to, await spellingsOf(router.books.session, [path]));
        await recordSpellings(router.books.session, path, []);
        return 0;
      }
      case "dropTable":
      case "dropView":
        pending.push({ kind: "drop", of: change.kind === "dropTable" ? "table" : "view", path });
        await recordSpellings(router.books.session, path, []);
        return 0;
    }
  }

  async #ensureSchema(schema: string): Promise<void> {
    if (this.#router.rehearsal) this.#print(new Ddl({ kind: "ensureSchema", schema }));
    else await this.#relations.ensureSchema(schema);
  }

  /** In the schema that it is meant for, since some catalogs cannot move a table to another. */
  async #reserveFor(name: TableName, replaces: boolean): Promise<Made> {
    const { cluster, rehearsal } = this.#router;
    const [catalog, schema] = pathOf(cluster.places, name);
    if (catalog !== cluster.places.catalog) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `Tables are made only in the store's catalog, "${cluster.places.catalog}". Name a schema there.`,
      );
    }
    if (schema !== catalogSchemaOf(cluster.places)) await this.#refuseTaken(name, replaces);
    return this.#scratchpad.reserve("table", rehearsal ? undefined : schema);
  }

  /** A name is given after the commit, where a refusal would leave the journal stuck. */
  async #checkName(name: TableName): Promise<void> {
    checkTableName(name);
    if (/\W/.test(name.name) && !(await this.#relations.find(name))) await this.#scratchpad.tryName(name.name);
  }

  async #refuseTaken(name: TableName, butByTable = false): Promise<void> {
    await this.#checkName(name);
    const found = await this.#relations.find(name);
    if (!found || (butByTable && found.definition === undefined)) return;
    const what = found.definition === undefined ? "table" : "view";
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `There is a ${what} "${name.schema}.${name.name}" already. Choose another name.`,
    );
  }

  async #place(made: Made, name: TableName, columns: readonly string[], replaces: boolean): Promise<void> {
    const { cluster, books } = this.#router;
    const to = pathOf(cluster.places, name);
    // What a store that was dropped in PostgreSQL alone has left in the catalog's schema would be in the way.
    if (to[1] === catalogSchemaOf(cluster.places) || (replaces && (await this.#relations.find(name))))
      this.#changes.pending.push({ kind: "drop", of: "table", path: to });
    this.#changes.pending.push({ kind: "move", of: "table", path: made.path, to });
    this.#made.push(made);
    await recordSpellings(books.session, to, columns);
  }

  async #rebuild(name: TableName, itemsFor: (column: string) => Sql[]): Promise<number> {
    const { columns } = await this.#router.query(sql`select * from ${table(name)} limit 0`);
    return this.createAs(
      name,
      sql`select ${columns.flatMap((column) => itemsFor(column.name))} from ${table(name)}`,
      true,
    );
  }

  /** A cluster refuses to expire young snapshots, and Iceberg keeps a deleted row in its file. Dropping the table ends both. */
  async #renew(name: TableName): Promise<void> {
    const { cluster, options } = this.#router;
    const found = this.#router.find(name);
    if (found.kind !== "stored" || !(await hasPast(cluster, found.path, options))) return;
    const to = pathOf(cluster.places, name);
    const made = await this.#scratchpad.reserve("table", to[1]);
    await copyTable(cluster, found.path, made.path, options);
    this.#changes.pending.push(
      { kind: "drop", of: "table", path: to },
      { kind: "move", of: "table", path: made.path, to },
    );
    this.#made.push(made);
  }

  #stored(name: TableName): Path {
    const found = this.#router.find(name);
    return found.kind === "stored" ? found.path : pathOf(this.#router.cluster.places, name);
  }

  #isNew(name: TableName): boolean {
    return this.#scratchpad.has(this.#stored(name));
  }

  /** Notes the snapshot to go back to. False in a rehearsal, which leaves the table alone. */
  async #mayWrite(name: TableName): Promise<boolean> {
    if (this.#isNew(name)) return true;
    if (this.#skips(name)) return false;
    const path = this.#stored(name);
    if (this.#undos.some((undo) => undo.kind === "write" && spellPath(undo.path) === spellPath(path))) return true;
    const { cluster, options, books } = this.#router;
    const refs = id(path[0], path[1], `${path[2]}$refs`);
    const { rows } = await cluster.run(
      sql`select cast(snapshot_id as varchar) from ${refs} where name = 'main'`,
      options,
    );
    this.#undos.push(
      await books.journal.note({ kind: "write", path, snapshot: (rows[0]?.[0] ?? null) as string | null }),
    );
    return true;
  }

  async #mayAlter(name: TableName, column: string): Promise<boolean> {
    if (this.#isNew(name)) return true;
    if (this.#skips(name)) return false;
    this.#undos.push(await this.#router.books.journal.note({ kind: "addColumn", path: this.#stored(name), column }));
    return true;
  }

  #skips(name: TableName): boolean {
    const { rehearsal, cluster } = this.#router;
    if (rehearsal) this.#changes.skipped.add(spellPath(pathOf(cluster.places, name)));
    return rehearsal !== undefined;
  }

  async #write(text: string): Promise<number> {
    const { cluster, options, books } = this.#router;
    await books.journal.confirmLocks();
    try {
      return (await cluster.run(text, options)).written;
    } catch (error) {
      this.inDoubt ||= !(error instanceof AlmanacError && "trino" in error.details && error.kind !== "cancelled");
      throw error;
    }
  }

  /** An INSERT of the cluster's rows into the bookkeeping. Through the connector, it would be no part of the transaction. */
  async #carryOver(insert: Sql, target: TableName, columns = ""): Promise<number> {
    const router = this.#router;
    const select = new Sql((dialect) => {
      // The first table is the target, which the query does not read.
      let seen = 0;
      const named = (name: TableName): string => (seen++ === 0 ? router.cluster.dialect : dialect).table(name);
      return insert.render({ ...dialect, table: named }).replace(INSERT, "");
    });
    const { rows } = await router.query(select);
    for (const chunk of inChunks(rows, ROWS_AT_ONCE)) {
      const values = chunk.map((row) => sql`(${row as SqlPart[]})`);
      await router.books.session.execute(
        router.inPostgres(sql`insert into ${table(target)} ${raw(columns)} values ${values}`),
      );
    }
    return rows.length;
  }

  #namesIn(piece: Sql): string[] {
    const { dialect } = this.#router.cluster;
    const names: string[] = [];
    const quote = (name: string): string => {
      names.push(name);
      return dialect.quote(name);
    };
    piece.render({ ...dialect, quote });
    return names;
  }

  #print(statement: Sql): void {
    const { rehearsal, cluster } = this.#router;
    rehearsal?.add(withoutAlias(statement, statement.render(cluster.dialect)).render(cluster.dialect));
  }
}

/** Trino's DELETE takes no alias, so the table's whole name stands wherever that was quoted. */
function withoutAlias(statement: Sql, text: string): Sql {
  const [, target = "", alias] = ALIASED_DELETE.exec(text) ?? [];
  if (alias === undefined) return statement;
  return new Sql((dialect) =>
    statement
      .render({ ...dialect, quote: (name) => (name === alias ? target : dialect.quote(name)) })
      .replace(ALIASED_DELETE, "delete from $1"),
  );
}
