import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { refused, scratchFolder } from "../support/store.ts";
import { newPool } from "../support/teradata/pool.ts";
import { onStandIn, PASSWORD } from "../support/teradata/system.ts";

const TABLE = "create multiset table t (n integer) primary index (n)";
const numbers = async (system) => (await system.query("select n from t order by n")).map(({ n }) => n);
const sent = (system, pattern) => system.requests().filter(({ sql }) => pattern.test(sql)).length;

test("CHAR loses its padding, VARCHAR keeps its blanks, and no digit is lost", async () => {
  const connection = await (await newPool()).lease();
  const cases = [
    ["CHAR(4)", "k1", "k1"],
    ["VARCHAR(5)", "v", "v"],
    ["VARCHAR(5)", "v ", "v "],
    ["DECIMAL(22,4)", "123456789012345678.9012", "123456789012345678.9012"],
    ["DECIMAL(22,4)", "-0.1", "-0.1000"],
    ["DECIMAL(38,0)", "42", 42],
    ["DECIMAL(38,0)", "9007199254740993", "9007199254740993"],
    ["BIGINT", "9007199254740993", "9007199254740993"],
    ["BIGINT", "7", 7],
    ["FLOAT", 0.1 + 0.2, 0.1 + 0.2],
    ["DATE", "0001-01-01", "0001-01-01"],
    ["TIMESTAMP(6)", "2024-03-01 09:00:00.000200", "2024-03-01T09:00:00.000200Z"],
    ["TIMESTAMP(6) WITH TIME ZONE", "2024-03-01 00:00:00.000700+05:30", "2024-02-29T18:30:00.000700Z"],
    ["INTEGER", null, null],
  ];
  const layout = cases.map(
    ([type], at) => `c${at} ${type.includes("CHAR") ? `${type} character set unicode casespecific` : type}`,
  );
  await connection.run(`create multiset table t (${layout.join(", ")}) no primary index`);
  await connection.run(`insert into t values (${cases.map(() => "?").join(", ")})`, {
    rows: [cases.map(([, given]) => given)],
  });
  const { columns, rows } = await connection.run("select * from t");
  expect(rows).toEqual([cases.map(([, , expected]) => expected)]);
  expect(columns).toEqual(cases.map(([type], at) => ({ name: `c${at}`, type })));
  expect(await connection.prepare("select * from t")).toEqual(columns);
  expect((await connection.run("select count(*) from t")).rows).toEqual([[1]]);
});

test("calls made at once on one connection take turns, and a long result comes in batches", async () => {
  const connection = await (await newPool()).lease();
  const rows = Array.from({ length: 110 }, (_, n) => [String(n)]);
  const all = "select a.n * 110 + b.n as n from t as a cross join t as b order by 1";
  const [, , first] = await Promise.all([
    connection.run(TABLE),
    connection.run("insert into t values (?)", { rows }),
    connection.run(all, { limit: 2 }),
  ]);
  expect(first.rows).toEqual([[0], [1]]);
  const batches = [];
  for await (const batch of connection.batches(all)) batches.push(batch.rows);
  expect(batches.map((batch) => batch.length)).toEqual([5000, 5000, 2100]);
  expect(batches.flat(2)).toEqual(Array.from({ length: 12_100 }, (_, n) => n));
  expect((await connection.run(all)).rows).toEqual(batches.flat());
});

test("errors have our codes and Teradata's number, and not the driver's stack", async () => {
  const connection = await (await newPool()).lease();
  const error = await refused(connection.run("select n from absent"), "INVALID_SQL", "absent", "3807");
  expect(error.details).toEqual({ teradataCode: 3807 });
  expect(error.message).not.toMatch(/\[|\n/);
  await connection.run("drop table absent", { ignore: [3807] });
  await connection.run(TABLE);
  await refused(connection.run(TABLE), "ALREADY_EXISTS");
  await refused(connection.run("select m from t"), "UNKNOWN_COLUMN");
});

test("a lease finds no volatile table or open transaction of the one before", async () => {
  const { system, lease } = await newPool({ size: 1 });
  const first = await lease();
  await first.run(TABLE);
  await first.run('create multiset volatile table "my ""rows""" (n integer) no primary index on commit preserve rows');
  await first.run("set query_band = 'run=1;' for session");
  await first.begin();
  await first.run("insert into t values (1)");
  await first.release();
  const second = await lease();
  await refused(second.run('select n from "my ""rows"""'), "INVALID_SQL");
  await second.run("insert into t values (2)");
  expect(await numbers(system)).toEqual([2]);
  if (!onStandIn) return;
  expect(new Set(system.requests().map(({ session }) => session)).size).toBe(1);
  expect(JSON.stringify(system.requests().at(-1))).not.toContain("run");
});

test("a full pool makes a lease wait, until it is cancelled or time runs out", async () => {
  const { lease } = await newPool({ size: 1, lockTimeoutMs: 300 });
  const first = await lease();
  await refused(lease({ signal: AbortSignal.timeout(1) }), "CANCELLED");
  await refused(lease(), "STORE_BUSY", "lockTimeout");
  expect((await first.aside((other) => other.run("select 1"))).rows).toEqual([[1]]);
  const next = lease();
  await first.release();
  expect((await (await next).run("select 2")).rows).toEqual([[2]]);
});

test("a connection keeps the program alive only during a call", async () => {
  const ports = () => process.getActiveResourcesInfo().filter((kind) => kind === "MessagePort").length;
  const { lease } = await newPool();
  // Earlier tests' threads may still be ending.
  await vi.waitUntil(() => ports() === 0, 30_000);
  const connection = await lease();
  const running = connection.run("select 1");
  for (let turn = 0; turn < 20; turn++) await Promise.resolve();
  expect(ports()).toBe(1);
  await running;
  await connection.release();
  expect(ports()).toBe(0);
});

describe.runIf(onStandIn)("with faults", () => {
  test("a long query blocks nothing else, and stops when cancelled", async () => {
    const { system, lease } = await newPool();
    const stop = new AbortController();
    const [slow, other] = await Promise.all([lease({ signal: stop.signal }), lease()]);
    system.plant({ on: /select 30/, delay: 600 });
    const running = slow.run("select 30");
    await vi.waitUntil(() => sent(system, /select 30/) === 1, 30_000);
    expect((await other.run("select 1")).rows).toEqual([[1]]);
    stop.abort();
    await refused(running, "CANCELLED");
    expect(system.sessions().filter(({ running: busy }) => busy)).toEqual([]);
  });

  test("a commit, which blocks the driver, does not block the event loop", async () => {
    const { system, lease } = await newPool();
    const connection = await lease();
    await connection.run(TABLE);
    await connection.begin();
    await connection.run("insert into t values (1)");
    system.plant({ on: /commit/, delay: 1 });
    const commit = connection.commit();
    expect(await Promise.race([commit, sleep(20, "timer")])).toBe("timer");
    await commit;
    expect(await numbers(system)).toEqual([1]);
  });

  test("a deadlocked statement is repeated a few times, but never after others in its transaction", async () => {
    const { system, lease } = await newPool();
    const connection = await lease();
    await connection.run(TABLE);
    system.plant({ on: /values \(1\)/, error: 2631, times: 2 });
    await connection.run("insert into t values (1)");
    system.plant({ on: /values \(2\)/, error: 2631, times: 9 });
    await refused(connection.run("insert into t values (2)"), "STORE_BUSY", "rolled back");
    expect(sent(system, /values \(2\)/)).toBe(4);

    await connection.begin();
    await connection.run("insert into t values (3)");
    system.plant({ on: /values \(4\)/, error: 2631 });
    await refused(connection.run("insert into t values (4)"), "STORE_BUSY");
    await refused(connection.run("insert into t values (5)"), "STORE_BUSY");
    await refused(connection.commit(), "STORE_BUSY");
    await connection.rollback();
    expect(await numbers(system)).toEqual([1]);
  });

  test("a write whose answer is lost is not sent again", async () => {
    const { system, lease } = await newPool();
    await system.query(TABLE);
    system.plant({ on: /values \(1\)/, drop: "after" });
    await refused((await lease()).run("insert into t values (1)"), "OUTCOME_UNKNOWN");

    const committing = await lease();
    await committing.begin();
    await committing.run("insert into t values (2)");
    system.plant({ on: /commit/, drop: "after" });
    await refused(committing.commit(), "OUTCOME_UNKNOWN");

    const midway = await lease();
    await midway.begin();
    system.plant({ on: /values \(3\)/, drop: "after" });
    await refused(midway.run("insert into t values (3)"), "STORE_UNREACHABLE", "rolled back");
    system.plant({ on: /select n/, drop: "before" });
    await refused((await lease()).run("select n from t"), "STORE_UNREACHABLE");
    expect(await numbers(system)).toEqual([1, 2]);
  });

  test("while logons fail the working connection serves, and a fresh password mends a broken one", async () => {
    const file = join(scratchFolder(), "password");
    writeFileSync(file, `${PASSWORD}\n`);
    const { system, lease } = await newPool({
      urlOf: (url) => `${url.replace(`:${PASSWORD}`, "")}?password_file=${file}`,
    });
    const first = await lease();
    system.configure({ password: "new-one" });
    const waiting = lease();
    await sleep(300);
    await first.release();
    const second = await waiting;
    expect((await second.run("select 1")).rows).toEqual([[1]]);
    await second.release();

    system.restart();
    // Past the second for which an idle connection is trusted.
    await sleep(1100);
    expect(inspect(await refused(lease(), "ACCESS_DENIED", "refused the logon"))).not.toContain(PASSWORD);
    writeFileSync(file, "new-one");
    expect((await (await lease()).run("select 2")).rows).toEqual([[2]]);
  });

  test("a database that is not there is a store that is not found", async () => {
    const { lease } = await newPool({ urlOf: (url) => `${url}_absent` });
    await refused(lease(), "STORE_NOT_FOUND", "shop_absent");
  });
});
