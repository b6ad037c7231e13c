import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { median, printRow } from "./measure.mjs";
import { withDuckDB } from "./workload.mjs";

const here = (name) => join(import.meta.dirname, name);
const names = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}_${index}`);

/** An id, 20 bell-shaped and 10 skewed floats, 9 integers and 10 texts of 5 categories. One value in 20 is missing. */
function generate(file, rows) {
  const uniform = (seed) => `((hash(hash(id), '${seed}') % 1000000000) / 1e9)`;
  const column = (value) => (name) => `case when ${uniform(`${name}?`)} >= 0.05 then ${value(name)} end as ${name}`;
  const columns = [
    ...names("bell", 20).map(column((name) => `100 * (${uniform(name)} + ${uniform(`${name}+`)})`)),
    ...names("skew", 10).map(column((name) => `exp(8 * ${uniform(name)})`)),
    ...names("count", 9).map(column((name) => `cast(500 * ${uniform(name)} as integer)`)),
    ...names("kind", 10).map(column((name) => `'class ' || cast(floor(5 * ${uniform(name)} ^ 2) as integer)`)),
  ];
  return withDuckDB(":memory:", {}, (run) =>
    run(`copy (select id, ${columns.join()} from range(${rows}) t (id)) to '${file}'`),
  );
}

function pythonWithPackages(folder) {
  const env = { ...process.env, PYTHONPATH: process.env.ALMANAC_TEST_PYTHON ?? join(folder, "python") };
  if (spawnSync("python3", ["-c", "import pandas, pyarrow, sklearn"], { env }).status !== 0) {
    env.PYTHONPATH = join(folder, "python");
    execFileSync("python3", [
      "-m",
      "pip",
      "install",
      "-q",
      "--target",
      env.PYTHONPATH,
      "pandas",
      "pyarrow",
      "scikit-learn",
    ]);
  }
  return env;
}

function expectSame(ours, theirs, rows) {
  return withDuckDB(":memory:", {}, async (run) => {
    const columnsOf = async (file) => (await run(`describe from '${file}'`)).map((column) => column.column_name);
    const columns = await columnsOf(ours);
    assert.deepEqual(columns, await columnsOf(theirs), "The columns differ from scikit-learn's");
    const agree = columns.map((name) => `abs(a."${name}" - b."${name}") < 1e-6`).join(" and ");
    const [{ n }] = await run(`select count(*) as n from '${ours}' a positional join '${theirs}' b where ${agree}`);
    assert.equal(Number(n), rows, "Some rows differ from scikit-learn's");
  });
}

/** Each side runs in a process of its own, and times itself once its libraries are loaded. */
export async function preprocessing({ entry, folder, rows, rounds }) {
  const at = (name) => join(folder, `prep-${name}.parquet`);
  const input = at("mixed");
  await generate(input, rows);
  const env = pythonWithPackages(folder);
  const measured = (program, args) => JSON.parse(execFileSync(program, args, { env, encoding: "utf8" }));
  const almanac = (side, round, ...threads) => {
    const store = join(folder, `prep-${side}-${round}.duckdb`);
    return measured(process.execPath, [here("prep-almanac.mjs"), entry, store, input, at(side), ...threads]);
  };
  const runs = Array.from({ length: rounds }, (_, round) => ({
    almanac: almanac("almanac", round),
    python: measured("python3", [here("prep-sklearn.py"), input, at("python")]),
    hand: measured(process.execPath, [here("prep-duckdb.mjs"), input, at("hand")]),
    single: almanac("single", round, "1"),
  }));
  for (const side of ["almanac", "hand", "single"]) await expectSame(at(side), at("python"), rows);
  const compare = (job, sides, baseline, goals = {}) => {
    const both = (figure) => sides.map((side) => median(runs.map((run) => run[side][figure])));
    printRow(job, ...both("ms"), baseline, goals.time);
    printRow("its CPU time", ...both("cpuMs"), baseline);
    printRow("its peak memory", ...both("peakMB"), baseline, goals.memory, "MB");
  };
  const job = `fit and transform, ${rows.toLocaleString("en-US")} rows x 50 columns`;
  compare(job, ["almanac", "python"], "pandas and scikit-learn", { time: 0.5, memory: 0.33 });
  compare(job, ["almanac", "hand"], "hand-written DuckDB SQL");
  compare("the same with `threads: 1`", ["single", "python"], "pandas and scikit-learn");
}
