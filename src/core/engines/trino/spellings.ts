import { hasCode } from "../../../kernel/errors.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import { selectRows } from "../../sql/rows.ts";
import type { Column, Session } from "../engine.ts";
import { type Path, spellPath } from "./names.ts";

const ALIASES = /\bas\s+(?:"((?:[^"]|"")+)"|(\w+))/gi;

const spellings = ({ dialect }: Session): Sql => id(dialect.catalogSchema, "spellings");

/** Iceberg has every name in lower case. This has the columns of our tables as they were written. */
export function createSpellings(books: Session): Sql {
  return sql`create table if not exists ${spellings(books)} (path text primary key, names text not null)`;
}

export async function recordSpellings(books: Session, path: Path, names: readonly string[]): Promise<void> {
  const [table, key] = [spellings(books), spellPath(path)];
  const hasCapitals = names.some((name) => name !== name.toLowerCase());
  await books.execute(
    sql`delete from ${table} where path = ${key}`,
    ...(hasCapitals ? [sql`insert into ${table} values (${key}, ${JSON.stringify(names)})`] : []),
  );
}

export async function spellingsOf(books: Session, paths: readonly Path[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const select = sql`select names from ${spellings(books)} where path in (${paths.map(spellPath)}) order by path`;
  const rows = await selectRows<{ names: string }>(books, select).catch((error: unknown) => {
    // There is no store here.
    if (hasCode(error, "INVALID_SQL")) return [];
    throw error;
  });
  return rows.flatMap(({ names }) => JSON.parse(names) as string[]);
}

/** Gives a result's columns the spelling of the tables that its query read, unless the query named them itself. */
export function respell(columns: readonly Column[], spelled: readonly string[], query: string): Column[] {
  const known = new Map(spelled.map((name) => [name.toLowerCase(), name]));
  if (known.size > 0)
    for (const [, quoted, bare = ""] of query.matchAll(ALIASES)) known.delete(quoted?.replaceAll('""', '"') ?? bare);
  return columns.map(({ name, type }) => ({ name: known.get(name) ?? name, type }));
}
