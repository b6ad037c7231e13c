import { fork } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import pg from "pg";
import { afterAll, assert, beforeAll, beforeEach, expect, vi } from "vitest";
import { libraryEntry } from "../../support/cli.ts";
import { findBinaries, NO_BINARIES, postgres, startServer, urlOf } from "../../support/postgres-server.ts";
import {
  differences,
  filesOf,
  howFar,
  onFile,
  tablesOf,
  tablesOfFile,
  withoutAttempts,
  withoutRunIds,
} from "./contents.ts";
import { FILES, shop } from "./writes.ts";

export const SEED = Number(process.env.ALMANAC_TEST_SEED ?? 1);
export const STATE = "store/shop.duckdb.state";
const NEXT_FILE = "out/next.json";
const patiently = { timeout: 30_000, interval: 10 };

/** Keeps the folders, since a disk may be mounted on one. */
function empty(folder, kept) {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    if (kept.includes(path)) empty(path, kept);
    else rmSync(path, { recursive: true });
  }
}

/** A store, its files and a program that works on them, all of which can be put back as they first were. */
class Ground {
  root = mkdtempSync(join(tmpdir(), "almanac-soak-"));
  work = this.path("work");
  /** Of the database that each trial gets. */
  tablespace = "pg_default";
  server;
  #template = mkdtempSync(join(tmpdir(), "almanac-soak-"));
  #folders = ["store", STATE, "work", "work/out", "tmp"].map((name) => this.path(name));
  #program;
  #known = new Map();
  #unchanged;
  #admin;
  #crashed = false;

  path(name) {
    return join(this.root, name);
  }

  async build(binaries) {
    // A server that does not wait for its log may lose what it has acknowledged.
    this.server = binaries && (await startServer(binaries, { synchronous_commit: "on", autovacuum: "off" }));
    const url = this.server && urlOf(this.server.port, "shop", "shop");
    this.options = url ? { url } : { path: this.path("store/shop.duckdb") };
    this.another = url ? { url: `${url}?schema=another` } : { path: this.path("work/out/another.duckdb") };
    for (const folder of this.#folders) mkdirSync(folder);
    for (const [name, text] of Object.entries(FILES)) {
      mkdirSync(dirname(join(this.work, name)), { recursive: true });
      writeFileSync(join(this.work, name), text);
    }
    if (url) await this.admin("create database shop owner shop");
    const { error } = await this.#ask({ action: "call", options: { ...this.options, create: true }, name: "info" });
    assert.isUndefined(error);
    for (const [name, input] of shop(this.work)) await this.call(name, input);
    await this.#ask({ action: "close" });
    if (url) await this.admin("alter database shop rename to first");
    cpSync(this.root, this.#template, { recursive: true, preserveTimestamps: true });
  }

  async remove() {
    this.#program?.kill("SIGKILL");
    await this.#admin?.end();
    await this.server?.remove();
    for (const folder of [this.root, this.#template]) rmSync(folder, { recursive: true, force: true });
  }

  async admin(sql) {
    this.#admin ??= new pg.Pool({ connectionString: urlOf(this.server.port, "admin", "postgres") }).on(
      "error",
      () => undefined,
    );
    return (await this.#admin.query(sql)).rows;
  }

  outside = (sql) =>
    this.server
      ? postgres(this.options.url, `set search_path = almanac; ${sql}`)
      : onFile(this.options.path, {}, (query) => query(sql));

  get pid() {
    return this.#program.pid;
  }

  /** Gives the program's answer, or the signal that ended it first. The next message starts another program. */
  #ask(message) {
    const env = { ...process.env, TMPDIR: this.path("tmp") };
    const program = (this.#program ??= fork(join(import.meta.dirname, "program.mjs"), [libraryEntry], {
      env,
      execArgv: ["--no-opt"],
      stdio: ["pipe", "pipe", "inherit", "ipc"],
    }));
    return new Promise((resolve) => {
      const ended = (code, signal) => {
        this.#program = undefined;
        resolve({ signal, error: `The program ended with ${signal ?? code}` });
      };
      program.once("close", ended).once("message", (answer) => {
        program.off("close", ended);
        resolve(answer);
      });
      program.send(message);
    });
  }

  /** @param at - The write at which the program sends itself a `signal` or, without one, waits. */
  attempt(name, input, at) {
    return this.#ask({ action: "call", options: this.options, name, input, cwd: this.work, at });
  }

  /** The program stands still, with a write in flight, until the server has stopped as under `-m immediate`. */
  async attemptWhileServerStops(name, input, at) {
    const { stdin, stdout } = this.#program;
    const answer = this.attempt(name, input, at);
    assert.equal(await Promise.race([once(stdout, "data").then(() => "in flight"), answer]), "in flight");
    await this.server.stop("SIGQUIT");
    this.#crashed = true;
    stdin.write("\n");
    return answer;
  }

  async call(name, input = {}) {
    const { error, result } = await this.attempt(name, input);
    if (error) expect.fail(`${name}: ${error}`);
    return result;
  }

  /** Goes back to the start, makes the calls that come before the case's own, and gives that one's input. */
  async prepare({ setUp, input }) {
    await this.#ask({ action: "close" });
    empty(this.root, this.#folders);
    cpSync(this.#template, this.root, { recursive: true, preserveTimestamps: true });
    if (this.server) {
      await this.admin("drop database if exists shop with (force)");
      await this.admin(`create database shop template first owner shop tablespace ${this.tablespace}`);
    }
    await this.call("docs.set", { target: "sales", description: "Acknowledged just before the fault" });
    let last;
    for (const step of setUp) last = await (Array.isArray(step) ? this.call(...step) : step(this));
    return typeof input === "function" ? input(this, last) : input;
  }

  async contents() {
    const tables = this.server ? tablesOf((sql) => postgres(this.options.url, sql)) : tablesOfFile(this.options.path);
    return { ...(await tables), ...(await filesOf(this.path("work/out"))) };
  }

  /** What there is before and after the case's call when nothing goes wrong, and the writes that it sends. */
  async undisturbed(one) {
    if (!this.#known.has(one)) {
      const input = await this.prepare(one);
      const before = one.setUp.length > 0 ? await this.contents() : (this.#unchanged ??= await this.contents());
      const { writes, error } = await this.attempt(one.name, input);
      if (error) expect.fail(error);
      this.#known = new Map([[one, { before, after: await this.contents(), writes }]]);
    }
    return this.#known.get(one);
  }

  /** The server ends the sessions of a program that has gone, and with them its locks and staging tables. */
  async untilDisconnected() {
    const sessions = "select pid from pg_stat_activity where datname = 'shop'";
    if (this.server) await vi.waitUntil(async () => (await this.admin(sessions)).length === 0, patiently);
  }

  /** Asserts all that must hold after a call was cut short, and says how far it had come. */
  async expectRecovery(one, input, { acknowledged = false } = {}) {
    const known = await this.undisturbed(one);
    const found = await this.contents();
    const reached = howFar(withoutAttempts(found), known);
    if (acknowledged) assert.equal(reached, "after", "an acknowledged write");
    const { findings } = await this.call("storage.check");
    // The case of dataset.check starts from damage, and stale statistics are no damage.
    const isDamage = ({ problem }) => !["statistics", "kept"].includes(problem);
    if (one.name !== "dataset.check" || reached === "after") assert.deepEqual(findings.filter(isDamage), []);

    // A write that has no part in what was cut short, and changes nothing.
    await this.call("storage.check", { fix: true });
    // Whatever was left beside an output is cleared by the next one in its folder.
    const hasDrafts = Object.keys(found).some((name) => /^out\/.*\.part$/.test(name));
    if (hasDrafts) await this.call("docs.export", { out: NEXT_FILE });
    await this.#expectNothingLeft();

    // Skills have a folder of their own, which only the next copy clears.
    if (reached !== "after" || one.name.startsWith("skill.")) await this.call(one.name, input);
    rmSync(join(this.work, NEXT_FILE), { force: true });
    const end = await this.contents();
    // An attempt has taken an id, so the later runs have others.
    const comparable = differences(found, withoutAttempts(found)).length === 0 ? (same) => same : withoutRunIds;
    const wrong = differences(comparable(withoutAttempts(end)), comparable(known.after));
    if (wrong.length > 0) expect.fail(`After the call was repeated: ${wrong.join("\n")}`);
    return reached;
  }

  async #expectNothingLeft() {
    const files = readdirSync(this.root, { recursive: true });
    // The draft of a backup is there for the next attempt to take up, and a new store has had no next write.
    const isLeftOver = (name) =>
      /^tmp\/|\.part$|\.(wal|tmp)$|\/waiting\//.test(name) && !/copy.duckdb.part|another.duckdb.wal/.test(name);
    assert.deepEqual(files.filter(isLeftOver), []);
    await this.#ask({ action: "close" });
    const { jobs } = await this.call("job.list");
    assert.deepEqual(
      jobs.filter(({ status }) => status === "running"),
      [],
    );
    if (!this.server) return;
    // PostgreSQL's own autovacuum drops the temporary tables of a server that crashed, in its own time.
    const held = `select 'a lock' as what from pg_locks where locktype = 'advisory'
      union all select relname from pg_class where relpersistence = 't' and not ${this.#crashed}`;
    assert.deepEqual(await this.outside(held), []);
  }
}

/** One ground for a file's tests, which skip without PostgreSQL if they need it, except in CI. */
export function groundOn(engine) {
  const binaries = engine === "postgres" ? findBinaries() : undefined;
  const lacking = engine === "postgres" && !binaries;
  if (lacking && process.env.CI) throw new Error(`This test ${NO_BINARIES}.`);
  const ground = new Ground();
  beforeEach(({ skip }) => skip(lacking, NO_BINARIES));
  beforeAll(() => (lacking ? undefined : ground.build(binaries)));
  afterAll(() => ground.remove());
  return ground;
}

/** One of the writes that a call sends. Half of the time it is one that makes others last. */
export function somewhereIn(writes, random) {
  const kind = writes.data.length > 0 ? "data" : "state";
  const all = [...writes[kind].keys()];
  const decisive = all.filter((index) => ["commit", "rename", "checkpoint"].includes(writes[kind][index]));
  const choices = decisive.length > 0 && random() < 0.5 ? decisive : all;
  expect(choices, "the call's writes").not.toEqual([]);
  return { kind, index: choices[Math.floor(random() * choices.length)], afterMs: 3 * random() ** 2 };
}
