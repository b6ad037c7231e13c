import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fillCatalog } from "../catalog.mjs";
import { BARE_SERVER, connect } from "../http.mjs";
import { median, race } from "../measure.mjs";
import { COLUMNS, FIRST, LAST, withDuckDB } from "../workload.mjs";
import { env, FEAST, feastRepo, installFeast, Programs, PYTHON } from "./programs.mjs";
import { printHeader, printLead } from "./report.mjs";
import { compareTrainingSets, rowsOfResponse } from "./same-rows.mjs";

const SQLITE = { type: "sqlite", path: "online.db" };
const LISTED = 5000;
const ADDRESS = /http:\/\/127\.0\.0\.1:[1-9]\d*(?=\D)/;
/** Calls in each turn, by the keys in a call. */
const CALLS = { 1: 500, 100: 30 };
/** Enough for V8 to compile the path. Python has no such need, and gets one turn. */
const WARM_UP_CALLS = 3000;

const here = (name) => join(import.meta.dirname, name);
const count = (number) => number.toLocaleString("en-US");
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));
const keysIn = (size) => (size === 1 ? "1 key" : `${size} keys`);

/** As `race`, for contenders that time themselves. Gives each one's results. */
async function inTurns(rounds, contenders, work) {
  const results = mapValues(contenders, () => []);
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) results[name].push(await work(contender, name, round));
  }
  return results;
}

const mediansOf = (results, figure) => mapValues(results, (own) => median(own.flatMap((result) => result[figure])));

class Comparison {
  #programs;
  #bench;
  #snapshots;
  /** The latest store of each contender: a file, or a Feast project's folder. */
  #stores = {};
  #drawn = 0;
  notes = [];

  constructor(programs, bench) {
    this.#programs = programs;
    this.#bench = bench;
    this.#snapshots = join(bench.folder, "snapshots.parquet");
  }

  #at(name) {
    return join(this.#bench.folder, `feast-${name}`);
  }

  #side(name, store = this.#stores[name]) {
    if (name === "floor") return this.#programs.side(process.execPath, [here("bare-side.mjs"), store]);
    if (name === "alike") return this.#programs.side(process.execPath, [here("bare-side.mjs"), store, name]);
    if (name !== "almanac") return this.#programs.side(PYTHON, [here("their-side.py"), store]);
    return this.#programs.side(process.execPath, [here("our-side.mjs"), this.#bench.entry, store]);
  }

  #draw(calls, size) {
    const next = () => (this.#drawn = (this.#drawn + 7919) % this.#bench.entities);
    return Array.from({ length: calls }, () => Array.from({ length: size }, next));
  }

  async ingest() {
    const redis = await this.#programs.redis();
    if (!redis)
      this.notes.push("Feast ran without Redis, which is faster at some jobs: put `redis-server` on the PATH.");
    const file = (path) => `${path}.duckdb`;
    const places = {
      almanac: file,
      floor: file,
      alike: file,
      SQLite: (path) => feastRepo(path, SQLITE),
      ...(redis && {
        Redis: (path, round) => feastRepo(path, { type: "redis", connection_string: `${redis},db=${round}` }),
      }),
    };
    const results = await inTurns(Math.min(this.#bench.rounds, 3), places, async (place, name, round) => {
      this.#stores[name] = place(this.#at(`${name}-${round}`), round);
      const side = this.#side(name);
      const input = { snapshots: this.#snapshots, views: { w: COLUMNS.split(",") }, last: LAST };
      const figures = await side.ask("ingest", { ...input, ...(name === "almanac" && { first: FIRST }) });
      await side.stop();
      return figures;
    });
    printLead("all snapshots in and ready to serve", mediansOf(results, "ms"), 15);
    printLead("its CPU time", mediansOf(results, "cpuMs"));
  }

  async trainingSet(size, form, isLargest) {
    const [spine, fewRows] = [join(this.#bench.folder, `spine-${size}.parquet`), this.#at("few.parquet")];
    await withDuckDB(":memory:", {}, (run) => run(`copy (from '${spine}' limit 10) to '${fewRows}'`));
    const sides = {
      almanac: this.#side("almanac"),
      floor: this.#side("floor"),
      alike: this.#side("alike"),
      DuckDB: this.#side("SQLite"),
    };
    const fileOf = (name) => this.#at(`${name}-train.parquet`);
    const train = (side, name, rows, kept) =>
      side.ask("train", {
        spine: rows,
        form,
        ...((kept || form === "file") && { out: fileOf(name) }),
      });
    // This loads whatever each side imports on first use.
    await inTurns(1, sides, (side, name) => train(side, name, fewRows));
    const peaks = {};
    const results = await inTurns(this.#bench.rounds, sides, async (side, name) => {
      const figures = await train(side, name, spine);
      peaks[name] ??= side.peakMB();
      return figures;
    });
    if (form === "table") await inTurns(1, sides, (side, name) => train(side, name, spine, true));
    await Promise.all(Object.values(sides).map((side) => side.stop()));

    const files = { ours: fileOf("almanac"), theirs: fileOf("DuckDB"), spine, snapshots: this.#snapshots };
    const { equal, vanished, dropped } = await compareTrainingSets(files);
    const job = `training set, ${count(size)} rows to ${form === "table" ? "a table or DataFrame" : "Parquet"}`;
    this.notes.push(
      `${job}: ${count(equal)} rows equal, ${count(vanished)} of vanished entities that Feast still serves, ${count(dropped)} that Feast drops.`,
    );
    printLead(job, mediansOf(results, "ms"), isLargest ? 10 : undefined);
    if (isLargest) printLead("its CPU time", mediansOf(results, "cpuMs"));
    if (peaks.almanac) printLead("its peak memory", peaks, isLargest ? 2 : undefined, "MB");
  }

  /** @param contenders - Each takes batches of keys, and gives their `times` and the `rows` of the last. */
  async #lookUps(where, contenders, goal) {
    const { floor: _floor, almanac, ...feast } = contenders;
    const sample = this.#draw(1, 1000);
    for (const size of [1, 100]) {
      const warmUp = (lookUp, name) => lookUp(this.#draw(name in feast ? CALLS[size] : WARM_UP_CALLS, size));
      await inTurns(1, contenders, warmUp);
      const batches = Array.from({ length: this.#bench.rounds }, () => this.#draw(CALLS[size], size));
      const results = await inTurns(batches.length, contenders, (lookUp, _name, round) => lookUp(batches[round]));
      printLead(`look-up ${where}, ${keysIn(size)}`, mediansOf(results, "times"), goal);
    }
    const { rows } = await almanac(sample);
    for (const [name, lookUp] of Object.entries(feast)) {
      assert.deepEqual(rows, (await lookUp(sample)).rows, `Look-ups ${where} differ from Feast's on ${name}`);
    }
    const absent = rows.filter(({ f0 }) => f0 === null).length;
    this.notes.push(`look-ups ${where}: ${count(rows.length)} keys equal, of which ${absent} have no values.`);
  }

  async inProcess() {
    const { alike: _alike, ...stores } = this.#stores;
    const sides = mapValues(stores, (_, name) => this.#side(name));
    const contenders = mapValues(sides, (side) => (batches) => side.ask("lookUp", { batches }));
    await this.#lookUps("in process", contenders, 50);
    const everyKey = Array.from({ length: this.#bench.entities }, (_, id) => id);
    writeFileSync(this.#at("rows.json"), JSON.stringify((await contenders.almanac([everyKey])).rows));
    await Promise.all(Object.values(sides).map((side) => side.stop()));
  }

  async overHttp() {
    const { almanac, floor: _floor, alike: _alike, ...repos } = this.#stores;
    const ours = {
      program: process.execPath,
      path: "/api/feature.get",
      bodyOf: (ids) => ({ features: ["w"], keys: ids.map((id) => ({ id })) }),
      rowsOf: ({ rows }) => rows,
    };
    const tuned = ["--no-access-log", "--gc-freeze", "--max-requests", "0", "--keep-alive-timeout", "600"];
    const servers = {
      almanac: { ...ours, args: [this.#bench.cli, "serve", "--store", almanac, "--port", "0", "--json"] },
      floor: { ...ours, args: ["-e", BARE_SERVER, this.#at("rows.json")] },
      ...mapValues(repos, (repo) => ({
        program: FEAST,
        args: ["--chdir", repo, "serve", "--host", "127.0.0.1", "--port", "0", ...tuned],
        path: "/get-online-features",
        bodyOf: (ids) => ({ feature_service: "served", entities: { id: ids } }),
        rowsOf: rowsOfResponse,
      })),
    };
    const [contenders, stops] = [{}, []];
    for (const [name, { program, args, path, bodyOf, rowsOf }] of Object.entries(servers)) {
      const server = await this.#programs.server(program, args, ADDRESS);
      stops.push(server.stop);
      contenders[name] = async (batches) => {
        const { post, close } = connect(server.found, path);
        const times = [];
        let chunks;
        for (const body of batches.map((ids) => JSON.stringify(bodyOf(ids)))) {
          const start = performance.now();
          chunks = await post(body);
          times.push(performance.now() - start);
        }
        close();
        return { times, rows: rowsOf(JSON.parse(Buffer.concat(chunks))) };
      };
    }
    await this.#lookUps("over HTTP", contenders, 10);
    await Promise.all(stops.map((stop) => stop()));
  }

  async commands() {
    const { openStore, folder, cli, rounds } = this.#bench;
    const printed = (program, ...args) => execFileSync(program, args, { env, maxBuffer: 2 ** 26, stdio: "pipe" });
    const node = (...args) => printed(process.execPath, ...args);
    const helps = { almanac: () => node(cli, "--help"), floor: () => node("-e", "0") };
    printLead("`--help`", await race(rounds, { ...helps, CLI: () => printed(FEAST, "--help") }), 20);

    const [path, repo] = [this.#at("catalog.duckdb"), feastRepo(this.#at("catalog"), SQLITE)];
    const store = await openStore({ path, create: true });
    await fillCatalog(store, folder, LISTED);
    await store.close();
    const ours = () => node(cli, "feature", "list", "--store", path, "--limit", String(LISTED), "--json");
    const theirs = () => printed(FEAST, "--chdir", repo, "features", "list", "--output", "json");
    const names = JSON.parse(ours()).features.map(({ name }) => name.split("."));
    const views = {};
    for (const [view, feature] of names) (views[view] ??= []).push(feature);
    const side = this.#side("SQLite", repo);
    await side.ask("define", { snapshots: this.#snapshots, views });
    await side.stop();
    // Feast gives the view as `feature_name` and the feature as `feature_view`, so either order will do.
    const listed = JSON.parse(theirs()).map((one) => [one.feature_view, one.feature_name]);
    const spelled = (pairs) =>
      pairs
        .map((pair) => pair.toSorted().join())
        .toSorted()
        .join();
    assert.equal(names.length, LISTED);
    assert(spelled(names) === spelled(listed), "The list of features differs from Feast's");
    const floor = () => node(here("bare-list.cjs"), path);
    printLead(
      `list ${count(LISTED)} features`,
      await race(rounds, { almanac: ours, floor, "file registry": theirs }),
      10,
    );
  }
}

/** Workload W beside Feast's current release. Each side of each job runs in a program of its own. */
export async function besideFeast(bench) {
  printHeader(installFeast());
  const programs = new Programs();
  try {
    const comparison = new Comparison(programs, bench);
    await comparison.ingest();
    for (const size of bench.spineSizes) {
      for (const form of ["table", "file"]) await comparison.trainingSet(size, form, size === bench.spineSizes.at(-1));
    }
    await comparison.inProcess();
    await comparison.overHttp();
    await comparison.commands();
    console.log(`\n${comparison.notes.map((note) => `- ${note}`).join("\n")}`);
  } finally {
    await programs.stop();
  }
}
