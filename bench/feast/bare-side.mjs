// Each job on bare DuckDB or Node, with no catalog, check, receipt or spine order. Usage: bare-side.mjs DATABASE
import { existsSync, statSync } from "node:fs";
import { COLUMNS, historyOf, withDuckDB } from "../workload.mjs";
import { answerJobs, lookUps, timed } from "./side.mjs";

const [path] = process.argv.slice(2);
const reading = (sql) => withDuckDB(path, { access_mode: "READ_ONLY" }, (run) => run(sql));
const log = `${path}.wal`;
let current;

await answerJobs({
  ingest: ({ snapshots }) =>
    timed(() =>
      withDuckDB(path, {}, (run) => run(`create temporary view snapshots as from '${snapshots}'; ${historyOf("id")}`)),
    ),
  train: ({ select, form, out }) =>
    timed(() => reading(form === "table" ? `create temporary table t as ${select}` : `copy (${select}) to '${out}'`)),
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
