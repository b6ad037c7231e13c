// Usage: npm run bench [-- --scale 10] [--rounds 5] [--only join] [--load-rows 1000000] [--queries FOLDER_OR_FILE]
// With `--only operations`: [--calls run.list,refresh] [--surfaces library,cli] [--sizes small] [--report FILE] [--keep FOLDER]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { besideFeast } from "./feast/jobs.mjs";
import { http } from "./http.mjs";
import { loading } from "./load.mjs";
import { mcp } from "./mcp.mjs";
import { printHeader, printRow, race } from "./measure.mjs";
import { everyOperation } from "./operations.mjs";
import { optimizing } from "./optimize.mjs";
import { onPostgres } from "./postgres.mjs";
import { preprocessing } from "./prep.mjs";
import { searching } from "./search.mjs";
import { serving } from "./serving.mjs";
import { onTrino } from "./trino.mjs";
import { browsing } from "./web.mjs";
import { WIDE_CASES } from "./wide/cases.mjs";
import { COLUMNS, FIRST, generate, historyOf, LAST, rangeJoin, withDuckDB } from "./workload.mjs";

const text = (fallback) => ({ type: "string", default: fallback });
const { values } = parseArgs({
  options: {
    scale: text("1"),
    rounds: text(""),
    only: text(""),
    dist: text("dist"),
    "load-rows": text("10000000"),
    queries: text(""),
    calls: text(""),
    surfaces: text(""),
    sizes: text(""),
    report: text(""),
    keep: text(""),
  },
});
const [scale, rounds] = [Number(values.scale), Number(values.rounds || (values.only === "operations" ? 1 : 5))];
const entry = pathToFileURL(resolve(values.dist, "index.js")).href;
const { openStore } = await import(entry);
const folder = mkdtempSync(join(tmpdir(), "almanac-bench-"));
const at = (name) => join(folder, name);
const spineSizes = [100_000 * scale, 1_000_000 * scale];
const wanted = (name) => name.includes(values.only);

// It has stores of its own and takes long, so it runs only when asked for.
if (values.only === "operations") {
  await everyOperation({ ...values, openStore, rounds, folder: values.keep || folder }).finally(() =>
    rmSync(folder, { recursive: true, force: true }),
  );
  process.exit();
}

async function backfill(store) {
  const fresh = (name) => () => copyFileSync(at("loaded.duckdb"), at(name));
  const times = await race(wanted("backfill") ? rounds : 1, {
    almanac: {
      before: fresh("store.duckdb"),
      run: () => store.process.backfill({ from: FIRST, to: LAST, every: "1 month" }),
    },
    hand: {
      before: fresh("hand.duckdb"),
      run: () => withDuckDB(at("hand.duckdb"), {}, (run) => run(historyOf("id"))),
    },
  });
  if (wanted("backfill")) printRow("backfill of 12 months", times.almanac, times.hand, "one statement", 2);
}

async function spineJoin(store, size) {
  const spine = at(`spine-${size}.parquet`);
  const bare = (select) => () =>
    withDuckDB(at("hand.duckdb"), { access_mode: "READ_ONLY" }, (run) =>
      run(`copy (${select}) to '${at("hand.parquet")}'`),
    );
  const times = await race(rounds, {
    almanac: () => store.dataset.join({ spine, time: "ts", features: ["w"], out: at("train.parquet") }),
    bare: bare(rangeJoin(spine)),
    ordered: bare(rangeJoin(spine, { inOrder: true })),
  });
  const digest = (file) =>
    `(select sum(hash(t, position)) from (select *, row_number() over () as position from '${at(file)}') t)`;
  const [{ same }] = await withDuckDB(":memory:", {}, (run) =>
    run(`select ${digest("train.parquet")} = ${digest("hand.parquet")} as same`),
  );
  assert(same, "Almanac's training set differs from the hand-written one");
  const job = `spine join, ${size.toLocaleString("en-US")} rows to Parquet`;
  printRow(job, times.almanac, times.bare, "bare range join, any order", 1.5);
  printRow(job, times.almanac, times.ordered, "the same, in spine order");
}

async function lags(store) {
  const spine = at(`spine-${spineSizes[0]}.parquet`);
  const joined = (count) => () => {
    const features = Array.from({ length: count }, (_, index) => `f0_LAG_${index + 1}D`);
    return store.dataset.join({ spine, time: "ts", features, out: at("lags.parquet") });
  };
  const times = await race(rounds, { many: joined(32), one: joined(1) });
  printRow("spine join, 32 lags of one feature", times.many, times.one, "one lag", 32);
}

/** A year of nights: W's entities and features, of which 1% change each day. */
async function dailyRuns() {
  const store = await openStore({ path: at("daily.duckdb"), create: true });
  const changes = `(datediff('day', timestamp '${FIRST}', $at) + id) // 100`;
  const features = COLUMNS.split(",").map((name) => `(hash(id, ${changes}, '${name}') % 1000000000) / 1e6 as ${name}`);
  await store.process.define({
    name: "d",
    entity: ["id"],
    sql: `select id, ${features.join()} from range(${100_000 * scale}) t (id)`,
  });
  const day = (index) => new Date(Date.parse(FIRST) + index * 86_400_000);
  let next = 0;
  const nights = async () => (await race(15, { night: () => store.process.run({ at: day(next++) }) })).night;
  const early = await nights();
  await store.process.backfill({ from: day(next), to: day(349) });
  next = 350;
  printRow("one run, on days 351 to 365", await nights(), early, "the same on days 1 to 15", 1.25);
  await store.close();
}

async function startUp() {
  // Extra certificates slow every start of Node, which would flatter the ratio.
  const { NODE_EXTRA_CA_CERTS: _certificates, ...env } = process.env;
  const node =
    (...args) =>
    () =>
      execFileSync(process.execPath, args, { env });
  const cli = resolve(values.dist, "cli.js");
  const times = await race(rounds * 4, {
    node: node("-e", "0"),
    help: node(cli, "--help"),
    list: node(cli, "feature", "list", "--store", at("store.duckdb")),
  });
  printRow("`almanac --help`", times.help, times.node, "`node -e 0`", 3);
  printRow("`almanac feature list`", times.list, times.node, "`node -e 0`");
}

try {
  console.log(
    `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}; workload W x ${scale}, medians of ${rounds}\n`,
  );
  await generate(folder, 100_000 * scale, spineSizes);
  const store = await openStore({ path: at("store.duckdb"), create: true });
  await store.source.load({ name: "snapshots", files: [at("snapshots.parquet")], time: "ts", inclusive: true });
  await store.process.define({
    name: "w",
    entity: ["id"],
    sql: `select id, ${COLUMNS} from snapshots where ts = $at`,
  });
  copyFileSync(at("store.duckdb"), at("loaded.duckdb"));
  printHeader();
  await backfill(store);
  for (const size of wanted("join") ? spineSizes : []) await spineJoin(store, size);
  if (wanted("lags")) await lags(store);
  if (wanted("serving")) {
    const [storePath, handPath, cli] = [at("store.duckdb"), at("hand.duckdb"), resolve(values.dist, "cli.js")];
    const openUncached = () => openStore({ path: storePath, cacheSize: "0MB" });
    await serving({ store, openUncached, storePath, handPath, cli, entities: 100_000 * scale, rounds });
  }
  if (wanted("http")) {
    const [storePath, rowsPath, cli] = [at("store.duckdb"), at("rows.json"), resolve(values.dist, "cli.js")];
    await http({ store, storePath, rowsPath, cli, entities: 100_000 * scale, rounds });
  }
  if (wanted("daily")) await dailyRuns();
  for (const [name, run] of Object.entries(WIDE_CASES)) {
    if (wanted(name)) await run({ entry, folder, entities: 100_000 * scale, rounds: Math.min(rounds, 3) });
  }
  if (wanted("postgres")) await onPostgres({ openStore, folder, spineSizes, rounds: Math.min(rounds, 3) });
  if (wanted("load")) await loading({ openStore, entry, folder, rows: Number(values["load-rows"]), rounds });
  if (wanted("mcp")) await mcp({ folder, cli: resolve(values.dist, "cli.js"), store: at("store.duckdb"), rounds });
  if (wanted("prep")) await preprocessing({ entry, folder, rows: 1_000_000 * scale, rounds });
  if (wanted("search")) await searching({ openStore, folder, features: 10_000 * scale });
  if (wanted("web"))
    await browsing({ openStore, folder, cli: resolve(values.dist, "cli.js"), features: 10_000 * scale });
  if (wanted("trino")) await onTrino({ openStore, scale });
  if (wanted("start")) await startUp();
  if (wanted("optimize")) await optimizing({ openStore, folder, only: values.queries, rounds });
  if (wanted("feast")) {
    const cli = resolve(values.dist, "cli.js");
    await besideFeast({ openStore, entry, cli, folder, entities: 100_000 * scale, spineSizes, rounds });
  }
  await store.close();
} finally {
  rmSync(folder, { recursive: true, force: true });
}
