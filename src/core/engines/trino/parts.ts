import { hasCode } from "../../../kernel/errors.ts";
import { shortHash } from "../../../kernel/hash.ts";
import type { WorkingState } from "../../../kernel/working-state.ts";
import { raw, type Sql, sql } from "../../sql/fragment.ts";
import type { ResultSet } from "../engine.ts";
import type { Router } from "./router.ts";

const PARTS = "parts";
/** Their paths must fit in one statement. */
const MOST_NEW_FILES = 2000;
/** Past this many, one answer for the whole table takes the place of those for its parts. */
const MOST_KEPT_ROWS = 100_000;

interface Kept extends ResultSet {
  readonly snapshot: string;
  /** The hashes of the paths of that snapshot's files. */
  readonly files: readonly string[];
}

/** Asks Iceberg's tables about a table, such as `files`. `undefined` for a query, a view, or a table of another kind. */
export async function askIceberg<Row extends unknown[]>(
  router: Router,
  table: Sql,
  select: (about: (topic: string) => Sql) => Sql,
): Promise<Row[] | undefined> {
  const { text } = router.sketch(table);
  if (!text.endsWith('"')) return undefined;
  try {
    return (await router.query(select((topic) => raw(`${text.slice(0, -1)}$${topic}"`)))).rows as unknown as Row[];
  } catch (error) {
    if (!hasCode(error, "INVALID_SQL", "UNKNOWN_COLUMN", "ACCESS_DENIED")) throw error;
    return undefined;
  }
}

async function currentSnapshot(router: Router, table: Sql): Promise<string | undefined> {
  const found = await askIceberg<[string]>(
    router,
    table,
    (about) => sql`select cast(snapshot_id as varchar) from ${about("refs")} where name = 'main'`,
  );
  return found?.[0]?.[0];
}

/** The list of files cannot tell this: it leaves out those that mark rows as deleted. */
async function onlyAppended(router: Router, table: Sql, from: string, to: string): Promise<boolean> {
  const appends = await askIceberg<[string, string]>(
    router,
    table,
    (about) => sql`select cast(snapshot_id as varchar), cast(parent_id as varchar) from ${about("snapshots")}
      where operation = 'append'`,
  );
  const parents = new Map(appends);
  let snapshot: string | undefined = to;
  while (snapshot && snapshot !== from) snapshot = parents.get(snapshot);
  return snapshot === from;
}

/** See `Session.queryInParts`. Iceberg never changes a file, so after appends only the new ones are read. */
export async function queryInParts(
  router: Router,
  state: WorkingState,
  table: Sql,
  select: (part: Sql) => Sql,
): Promise<ResultSet> {
  const snapshot = await currentSnapshot(router, table);
  if (snapshot === undefined) return router.query(select(table));
  const key = shortHash(router.sketch(select(table)).text);
  const kept = (await state.get(PARTS, key)) as Kept | undefined;
  if (kept?.snapshot === snapshot) return kept;

  const paths = (
    await askIceberg<[string]>(router, table, (about) => sql`select file_path from ${about("files")}`)
  )?.flat();
  if (!paths) return router.query(select(table));
  const known = new Set(kept?.files);
  const added = paths.filter((path) => !known.has(shortHash(path)));
  const isExtended =
    kept &&
    added.length <= MOST_NEW_FILES &&
    kept.rows.length <= MOST_KEPT_ROWS &&
    (await onlyAppended(router, table, kept.snapshot, snapshot));
  const part = isExtended ? sql`(select * from ${table} where "$path" in (${["", ...added]}))` : table;
  const { columns, rows } = await router.query(select(part));
  const result = { columns, rows: isExtended ? [...kept.rows, ...rows] : rows };
  // If the table changed meanwhile, there is no telling which files were read.
  if ((await currentSnapshot(router, table)) === snapshot)
    await state.put(PARTS, key, { ...result, snapshot, files: paths.map(shortHash) } satisfies Kept);
  return result;
}
