import { groupBy } from "../../../kernel/collections.ts";
import { raw, type Sql, sql } from "../../sql/fragment.ts";
import { selectRow, selectRows } from "../../sql/rows.ts";
import type { TableName } from "../dialect.ts";
import type { Constraints, Relation, Session } from "../engine.ts";
import { SEARCH_PATH } from "./server.ts";

const RELATIONS = sql`pg_class c join pg_namespace n on n.oid = c.relnamespace`;
/** Tables, partitioned tables, views, materialized views and foreign tables, outside the system's schemas. */
const IS_READABLE = sql`c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^(pg_|information_schema$)'`;
/** The catalog of any store in the database. */
const IS_CATALOG = sql`(n.nspname ~ '_catalog$'
  and exists (select from pg_class s where s.relname = 'steps' and s.relnamespace = n.oid))`;

function named(column: Sql, name: string): Sql {
  return sql`lower(cast(${column} as text) collate "default") = lower(${name})`;
}

/** Of names that differ only in letter case, the exact one wins. */
export async function findRelation(db: Session, { schema, name }: TableName): Promise<Relation | undefined> {
  const [found] = await selectRows<TableName & { id: string; kind: string; related: boolean }>(
    db,
    sql`select c.oid as id, n.nspname as "schema", c.relname as "name", c.relkind as kind,
        c.relkind = 'm' or exists (select from pg_inherits where c.oid in (inhrelid, inhparent)) as related
      from ${RELATIONS}
      where ${named(sql`n.nspname`, schema)} and ${named(sql`c.relname`, name)} and ${IS_READABLE}
        and (n.nspname = ${db.dialect.catalogSchema} or not ${IS_CATALOG})
      order by cast(n.nspname as text) <> ${schema}, cast(c.relname as text) <> ${name}, 2, 3 limit 1`,
  );
  if (!found) return undefined;
  const { id, kind, related, ...place } = found;
  if (kind === "v") return { ...place, definition: await definitionOf(db, Number(id)) };
  return related ? { ...place, overlaps: await overlapsOf(db, Number(id)) } : place;
}

export function listRelations(db: Session): Promise<Relation[]> {
  return selectRows<Relation>(
    db,
    sql`select n.nspname as "schema", c.relname as "name" from ${RELATIONS}
      where ${IS_READABLE} and not ${IS_CATALOG} and has_schema_privilege(n.oid, 'usage') order by 1, 2`,
  );
}

export async function viewsOver(db: Session, tables: readonly TableName[]): Promise<TableName[]> {
  if (tables.length === 0) return [];
  return selectRows<TableName>(
    db,
    sql`select n.nspname as "schema", c.relname as "name" from ${RELATIONS}
      where c.relkind = 'v' and ${IS_READABLE} and c.oid in (select reader from ${VIEW_READS} v
        where read in (${tables.map((name) => sql`to_regclass(${db.dialect.table(name)})`)})) order by 1, 2`,
  );
}

/** Inside a transaction, so that no other session ever finds the view depending on its tables. */
export async function viewDefinition(db: Session, select: Sql): Promise<string> {
  await db.execute(sql`create temporary view almanac_probe as ${select}`);
  const { id } = await selectRow<{ id: string }>(
    db,
    sql`select cast(to_regclass('pg_temp.almanac_probe') as oid) as id`,
  );
  const definition = await definitionOf(db, Number(id));
  await db.execute(sql`drop view pg_temp.almanac_probe`);
  return definition;
}

async function definitionOf(db: Session, view: number): Promise<string> {
  const [found] = await withDefinitions(db, sql`c.oid = ${view}`);
  return found?.definition ?? "";
}

export function listViews(db: Session): Promise<Relation[]> {
  return withDefinitions(
    db,
    sql`c.relkind in ('v', 'm') and ${IS_READABLE} and not ${IS_CATALOG} and has_schema_privilege(n.oid, 'usage')`,
  );
}

/** With nothing else on the search path, PostgreSQL writes every name with its schema. */
async function withDefinitions(db: Session, where: Sql): Promise<Relation[]> {
  await db.query(sql`select set_config('search_path', 'pg_catalog', false)`);
  const views = await selectRows<TableName & { text: string | null }>(
    db,
    sql`select n.nspname as "schema", c.relname as "name", pg_get_viewdef(c.oid) as text
      from ${RELATIONS} where ${where} order by 1, 2`,
  );
  await db.query(sql`select set_config('search_path', ${SEARCH_PATH}, false)`);
  return views.map(({ text, ...name }) => ({ ...name, definition: (text ?? "").trim().replace(/;$/, "") }));
}

/** What a view or a materialized view reads, as `reader` and `read`. */
export const VIEW_READS: Sql = raw(`(select r.ev_class as reader, d.refobjid as read from pg_rewrite r
  join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and d.refclassid = 'pg_class'::regclass
  where d.refobjid <> r.ev_class)`);

/** All that it is made from, and the ancestors and descendants of each. Sibling partitions share no row. */
function overlapsOf(db: Session, relation: number): Promise<TableName[]> {
  return selectRows<TableName>(
    db,
    sql`with recursive
        inputs (id) as (select cast(${relation} as oid) union select read from inputs join ${VIEW_READS} v on reader = id),
        above (id) as (select id from inputs union select inhparent from above join pg_inherits on inhrelid = id),
        below (id) as (select id from inputs union select inhrelid from below join pg_inherits on inhparent = id)
      select n.nspname as "schema", c.relname as "name" from ${RELATIONS}
      where c.oid in (select id from above union select id from below) and c.oid <> ${relation} order by 1, 2`,
  );
}

/** A partial index, or one on expressions, gives no key. Neither heirs nor a foreign table's rows are held to anything. */
export async function constraintsOf(db: Session, { schema, name }: TableName): Promise<Constraints> {
  const columns = sql`${RELATIONS} join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped`;
  const isIt = sql`n.nspname = ${schema} and c.relname = ${name}
    and (c.relkind = 'p' or c.relkind in ('r', 'm') and not c.relhassubclass)`;
  const notNull = await selectRows<{ name: string }>(
    db,
    sql`select a.attname as "name" from ${columns} where ${isIt} and a.attnotnull order by a.attnum`,
  );
  const keys = await selectRows<{ key: string; name: string }>(
    db,
    sql`select i.indexrelid as "key", a.attname as "name" from ${columns}
      join pg_index i on i.indrelid = c.oid and a.attnum = any (i.indkey[0:i.indnkeyatts - 1])
      where ${isIt} and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null order by 1, a.attnum`,
  );
  const references = await selectRows<{ key: string; own: string; theirs: string } & TableName>(
    db,
    sql`select f.oid as "key", a.attname as own, b.attname as theirs, pn.nspname as "schema", p.relname as "name"
      from ${columns} join pg_constraint f on f.conrelid = c.oid and a.attnum = any (f.conkey)
      join pg_class p on p.oid = f.confrelid join pg_namespace pn on pn.oid = p.relnamespace
      join pg_attribute b on b.attrelid = p.oid and b.attnum = f.confkey[array_position(f.conkey, a.attnum)]
      where ${isIt} and f.contype = 'f' and f.convalidated and f.conparentid = 0 order by 1, a.attnum`,
  );
  const checks = await selectRows<{ condition: string }>(
    db,
    sql`select pg_get_expr(k.conbin, k.conrelid) as "condition" from ${RELATIONS} join pg_constraint k on k.conrelid = c.oid
      where ${isIt} and k.contype = 'c' and k.convalidated order by k.conname`,
  );
  return {
    checks: checks.map(({ condition }) => condition),
    foreignKeys: [...groupBy(references, ({ key }) => key).values()].map((key) => ({
      columns: key.map(({ own }) => own),
      parent: { schema: key[0]?.schema ?? "", name: key[0]?.name ?? "" },
      parentColumns: key.map(({ theirs }) => theirs),
    })),
    notNull: notNull.map((column) => column.name),
    uniqueKeys: [...groupBy(keys, ({ key }) => key).values()].map((key) => key.map((column) => column.name)),
  };
}
