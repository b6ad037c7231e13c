import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { printRow } from "../measure.mjs";
import { withDuckDB } from "../workload.mjs";

const JOB = fileURLToPath(new URL("job.mjs", import.meta.url));

async function inProgram(job) {
  const running = promisify(execFile)(process.execPath, [JOB]);
  running.child.stdin.end(JSON.stringify(job));
  running.child.stderr.pipe(process.stderr, { end: false });
  return JSON.parse((await running).stdout);
}

export const inMemory = (sql) => withDuckDB(":memory:", {}, (run) => run(sql));
export const count = (number) => number.toLocaleString("en-US");

/** Fails unless two Parquet files have the same rows in the same order. */
export async function assertSameRows(...files) {
  const [ours, theirs] = files.map(
    (file) => `(select sum(hash(*columns(*))) from read_parquet('${file}', file_row_number = true))`,
  );
  const [{ same }] = await inMemory(`select ${ours} = ${theirs} as same`);
  assert(same, `${files[0]} differs from ${files[1]}`);
}

/** A folder with a store and a hand-written database. Each measured job runs in a program of its own. */
export class Bench {
  #options;

  constructor(options, name) {
    this.#options = options;
    this.folder = join(options.folder, name);
    mkdirSync(this.folder);
  }

  at(name) {
    return join(this.folder, name);
  }

  /** Calls operations, each given as its name and input. */
  almanac(...calls) {
    return inProgram({ entry: this.#options.entry, place: { path: this.at("store.duckdb"), create: true }, calls });
  }

  hand(sql, options = {}) {
    return inProgram({ path: this.at("hand.duckdb"), options, sql });
  }

  /** The medians of each figure, with the contenders taking turns. */
  async race(contenders) {
    const results = contenders.map(() => []);
    for (let round = 0; round < this.#options.rounds; round++) {
      for (const [index, run] of contenders.entries()) results[index].push(await run());
    }
    const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
    return results.map((own) => ({ ms: median(own.map(({ ms }) => ms)), mb: median(own.map(({ mb }) => mb)) }));
  }

  /** Each round starts from the databases as they are now. */
  backfill(input, sql) {
    const afresh = (name, run) => {
      copyFileSync(this.at(name), this.at(`first-${name}`));
      return () => {
        copyFileSync(this.at(`first-${name}`), this.at(name));
        return run();
      };
    };
    return this.race([
      afresh("store.duckdb", () => this.almanac(["process.backfill", input])),
      afresh("hand.duckdb", () => this.hand(sql)),
    ]);
  }

  /** Joins `spine` to Parquet on both sides. The hand-written `joins` add `columns` to the spine, which is `s`. */
  async join(spine, features, columns, joins) {
    const [out, handOut] = [this.at("train.parquet"), this.at("hand.parquet")];
    const sql = `copy (select s.* exclude (file_row_number), ${columns}
      from read_parquet('${this.at(spine)}', file_row_number = true) s ${joins} order by s.file_row_number) to '${handOut}'`;
    const results = await this.race([
      () => this.almanac(["dataset.join", { spine: this.at(spine), time: "ts", features, out }]),
      () => this.hand(sql, { access_mode: "READ_ONLY" }),
    ]);
    await assertSameRows(out, handOut);
    return results;
  }
}

export function printCosts(job, [almanac, baseline], what, goal) {
  printRow(job, almanac.ms, baseline.ms, what, goal);
  printRow("its peak memory", almanac.mb, baseline.mb, what, goal, "MB");
}
