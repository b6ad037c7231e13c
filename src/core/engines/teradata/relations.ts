import { groupBy } from "../../../kernel/collections.ts";
import { sameName } from "../../../kernel/text.ts";
import { anyOf, raw, type Sql, sql } from "../../sql/fragment.ts";
import type { TableName } from "../dialect.ts";
import type { Constraints, Relation } from "../engine.ts";
import type { Channel } from "./channel.ts";
import { CATALOG_SCHEMA } from "./dialect.ts";
import { askDictionary, type Entry, entryAt, findEntries, isAt, isNamed } from "./dictionary.ts";
import { at, type Edit, keyOf } from "./journal.ts";
import { nameAt } from "./names.ts";

/** A system may list millions of tables, so only the store's own databases are ever listed. */
function inOwnDatabases({ server }: Channel): Sql {
  const { database, viewDatabase } = server.address;
  return anyOf([...new Set([database, viewDatabase])].map((name) => isNamed("DatabaseName", name)));
}

/** A view in the database of views has the name that it would have beside the tables, unless a table has that. */
function nameOf({ server, names }: Channel, place: TableName): TableName {
  const name = nameAt(server.address.database, { ...place, schema: server.address.database });
  return keyOf(names.place(name)) === keyOf(place) ? name : { schema: place.schema, name: place.name };
}

function entryOf({ place, draft, view }: Edit): Entry | undefined {
  if (draft === undefined && view === undefined) return undefined;
  return { ...place, kind: view === undefined ? "table" : "view" };
}

export async function findRelation(channel: Channel, wanted: TableName): Promise<Relation | undefined> {
  const { names, direct } = channel;
  await names.load();
  const place = names.place(wanted);
  const edit = names.editAt(place);
  const entry = edit ? entryOf(edit) : await entryAt(direct, place);
  if (!entry) return undefined;
  const name = nameOf(channel, entry);
  // The catalog's tables have no other name than the one that user SQL is refused.
  if (name.schema === CATALOG_SCHEMA && !sameName(wanted.schema, CATALOG_SCHEMA)) return undefined;
  if (entry.kind === "table") return name;
  const [definition] = await definitionsOf(channel, [entry], isAt(entry));
  return { ...name, definition: definition ?? "" };
}

async function listEntries(channel: Channel): Promise<Entry[]> {
  const { names, direct } = channel;
  await names.load();
  const standing = (await findEntries(direct, inOwnDatabases(channel))).filter((entry) => !names.editAt(entry));
  const all = [...standing, ...names.pending.flatMap((edit) => entryOf(edit) ?? [])];
  return all.filter((entry) => nameOf(channel, entry).schema !== CATALOG_SCHEMA);
}

export async function listRelations(channel: Channel): Promise<Relation[]> {
  return (await listEntries(channel)).map((entry) => nameOf(channel, entry));
}

export async function listViews(channel: Channel): Promise<Relation[]> {
  const views = (await listEntries(channel)).filter(({ kind }) => kind === "view");
  const definitions = await definitionsOf(channel, views, inOwnDatabases(channel));
  return views.map((view, index) => ({ ...nameOf(channel, view), definition: definitions[index] ?? "" }));
}

const NAME = String.raw`"(?:[^"]|"")+"|[\p{L}\w$#]+`;
const PATHS = new RegExp(String.raw`'[^']*'|(?:(${NAME})\s*\.\s*)?(${NAME})`, "gu");

/** All that could name a table, also in a view that our parser would refuse. */
function namesIn(select: string, database: string): TableName[] {
  const bare = (name: string): string => name.replace(/^"(.*)"$/s, "$1").replaceAll('""', '"');
  return [...select.matchAll(PATHS)].flatMap(([, schema, name]) =>
    name === undefined ? [] : { schema: schema === undefined ? database : bare(schema), name: bare(name) },
  );
}

/** The dictionary keeps no list of what a view reads, only its text. */
export async function viewsOver(channel: Channel, tables: readonly TableName[]): Promise<TableName[]> {
  if (tables.length === 0) return [];
  const wanted = new Set(tables.map((name) => keyOf(channel.names.tablePlace(name))));
  const { database } = channel.server.address;
  return (await listViews(channel))
    .filter(({ definition = "" }) => namesIn(definition, database).some((name) => wanted.has(keyOf(name))))
    .map(({ schema, name }) => ({ schema, name }));
}

/** Teradata keeps a view's text as it was sent, so nothing need be made to learn it. */
export async function viewDefinition(channel: Channel, select: Sql): Promise<string> {
  await channel.describe(select);
  return queryOf((await channel.names.render(select, "lasting")).text);
}

async function queryOf(select: string): Promise<string> {
  return (await import("./sql/view-text.ts")).selectOfView(`replace view v as ${select}`);
}

/** @param where - Picks at least these views in the dictionary. */
async function definitionsOf({ names, direct }: Channel, views: readonly Entry[], where: Sql): Promise<string[]> {
  if (views.length === 0) return [];
  const { selectOfView } = await import("./sql/view-text.ts");
  const rows = await askDictionary<TableName & { text: string | null; overflow: string | null }>(
    direct,
    sql`select DatabaseName as "schema", TableName as "name", RequestText as "text", RequestTxtOverflow as "overflow"
      from DBC.TablesV where TableKind = 'V' and ${where}`,
  );
  const listed = new Map(rows.map((row) => [keyOf(row), row]));
  const definitions: string[] = [];
  for (const view of views) {
    const [pending, row] = [names.editAt(view)?.view, listed.get(keyOf(view))];
    if (pending !== undefined) definitions.push(await queryOf(pending));
    // The dictionary's text is cut where it is long, and is that of a RENAME where there was one.
    else if (row?.text && !row.overflow?.trim() && !/^\s*rename\b/i.test(row.text))
      definitions.push(selectOfView(row.text));
    else {
      const shown = await direct(sql`show ${raw(view.kind)} ${at(view)}`);
      definitions.push(
        selectOfView(
          shown.rows
            .flat()
            .filter((part) => typeof part === "string")
            .join(""),
        ),
      );
    }
  }
  return definitions;
}

/** Primary keys and UNIQUE constraints are unique indexes in the dictionary. */
export async function constraintsOf({ names, direct }: Channel, table: TableName): Promise<Constraints> {
  await names.load();
  const isIt = isAt(names.current(table));
  const notNull = await askDictionary<{ name: string }>(
    direct,
    sql`select ColumnName as "name" from DBC.ColumnsV where ${isIt} and Nullable = 'N' order by ColumnId`,
  );
  const keys = await askDictionary<{ key: number; name: string }>(
    direct,
    sql`select IndexNumber as "key", ColumnName as "name" from DBC.IndicesV
      where ${isIt} and UniqueFlag = 'Y' order by IndexNumber, ColumnPosition`,
  );
  return {
    notNull: notNull.map(({ name }) => name),
    uniqueKeys: [...groupBy(keys, ({ key }) => key).values()].map((key) => key.map(({ name }) => name)),
  };
}
