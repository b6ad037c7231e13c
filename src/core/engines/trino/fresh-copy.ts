import { required } from "../../../kernel/errors.ts";
import { id, raw, type Sql, sql } from "../../sql/fragment.ts";
import type { Cluster, RunOptions } from "./cluster.ts";
import type { Path } from "./names.ts";

const NAME = /^CREATE TABLE (?:"(?:[^"]|"")*"|[^\s"])+/;
const LOCATION = /,\n +location = '(?:[^']|'')*'(?=(?:,\n.*)*\n\)$)/;
const PARTITIONED = /\n +partitioning = .*(?:,\n.*)*\n\)$/;
/** A writer keeps at most 100 partitions open, and a statement's length is limited. */
const [MOST_FOLDERS, MOST_FILES] = [100, 2000];

/** Whether rows may have left the table and not its files: by a delete, an update or a rollback. */
export async function hasPast(cluster: Cluster, [catalog, schema, name]: Path, options: RunOptions): Promise<boolean> {
  const { rows } = await cluster.run(
    sql`select count(*) from ${id(catalog, schema, `${name}$snapshots`)}
      where operation <> 'append' or element_at(summary, 'total-delete-files') <> '0'
        or snapshot_id not in (select snapshot_id from ${id(catalog, schema, `${name}$history`)} where is_current_ancestor)`,
    options,
  );
  return rows[0]?.[0] !== 0;
}

/** Makes a table with another's layout, comments and present rows, in a folder of its own. */
export async function copyTable(cluster: Cluster, from: Path, to: Path, options: RunOptions): Promise<void> {
  const run = (statement: Sql): ReturnType<Cluster["run"]> => cluster.run(statement, options);
  const shown = required((await run(sql`show create table ${id(...from)}`)).rows[0], "a table")[0] as string;
  await run(sql`create table ${id(...to)}${raw(shown.replace(NAME, "").replace(LOCATION, ""))}`);
  const insert = sql`insert into ${id(...to)} select * from ${id(...from)}`;
  if (!PARTITIONED.test(shown)) {
    await run(insert);
    return;
  }
  const { rows } = await run(sql`select distinct "$path" from ${id(...from)} order by 1`);
  for (const files of inBatches(rows.flat() as string[])) await run(sql`${insert} where "$path" in (${files})`);
}

/** The files of one folder belong to one partition. */
function* inBatches(files: readonly string[]): Generator<string[]> {
  let [batch, folders]: [string[], Set<string>] = [[], new Set()];
  for (const file of files) {
    const folder = file.slice(0, file.lastIndexOf("/"));
    if (folders.add(folder).size > MOST_FOLDERS || batch.length === MOST_FILES) {
      yield batch;
      [batch, folders] = [[], new Set([folder])];
    }
    batch.push(file);
  }
  if (batch.length > 0) yield batch;
}
