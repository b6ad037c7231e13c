// Each job on bare DuckDB or Node, with no catalog, check or receipt. Usage: bare-side.mjs DATABASE [alike]
// With `alike` it also leaves what Almanac does: a copy of the snapshots, and training sets on disk in spine order.
import { existsSync, statSync } from "node:fs";
import { COLUMNS, historyOf, rangeJoin, withDuckDB } from "../workload.mjs";
import { answerJobs, lookUps, timed } from "./side.mjs";

const [path, alike] = process.argv.slice(2);
const reading = (sql) => withDuckDB(path, { access_mode: "READ_ONLY" }, (run) => run(sql));
const writing = (sql) => withDuckDB(path, {}, (run) => run(sql));
const log = `${path}.wal`;
let current;

await answerJobs({
  ingest: ({ snapshots }) =>
    timed(() =>
      writing(`create ${alike ? "table" : "temporary view"} snapshots as from '${snapshots}'; ${historyOf("id")}`),
    ),
  train({ spine, form, out }) {
    const select = rangeJoin(spine, { inOrder: alike });
    if (form === "file") return timed(() => reading(`copy (${select}) to '${out}'`));
    return timed(() =>
      alike ? writing(`create or replace table t as ${select}`) : reading(`create temporary table t as ${select}`),
    );
  },
  async lookUp({ batches }) {
    if (!current) {
      const rows = await reading(`select id::int as id, ${COLUMNS} from history where valid_to = '9999-12-31'`);
      current = new Map(JSON.parse(JSON.stringify(rows)).map((row) => [row.id, row]));
    }
    return lookUps(batches, (ids) => {
      // The least that it takes to notice another program's write.
      statSync(path);
      existsSync(log);
      return ids.map((id) => ({ ...current.get(id) }));
    });
  },
});
