import { expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../src/core/engines/trino/driver/client.ts";
import { openStore } from "../../src/index.ts";
import { factStore, mar } from "../support/facts.ts";
import { newStore, refused, series } from "../support/store.ts";
import { newSchemas } from "../support/trino.ts";

/** The cluster's answers to the statements of some work. */
async function statementsOf(work) {
  const spy = vi.spyOn(Client.prototype, "run");
  onTestFinished(() => spy.mockRestore());
  await work();
  const sent = spy.mock.calls.map(([text], nth) => ({ text, ...spy.mock.settledResults[nth].value }));
  spy.mockRestore();
  return sent;
}

test("both nodes work on a run and on a spine join, and none of their rows come to the client", async () => {
  const { store, outside } = await newStore();
  const [sales, customers] = [80_000, 20_000];
  await outside(`create table sales with (partitioning = array['bucket(k, 8)']) as
    select n % ${customers} as k, n as amount, timestamp '${mar(1)} 12:00:00' as ts from ${series(sales)}`);
  await store.source.define({ name: "sales", time: "ts" });
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, sum(amount) as total from sales group by k" });
  const spine = "select k, ts + interval '1' day as ts from sales";

  for (const work of [
    () => store.process.run({ at: mar(2) }),
    () => store.dataset.join({ spine, time: "ts", features: ["total"], into: "train" }),
  ]) {
    const sent = await statementsOf(work);
    const writes = sent.filter(({ written }) => written >= customers);
    const nodes = await outside(`select node_id, sum(processed_input_rows) as processed from system.runtime.tasks
      where query_id in (${writes.map(({ query }) => `'${query}'`).join(", ")}) group by node_id`);
    expect(Math.max(...writes.map(({ statistics }) => statistics.nodes))).toBe(2);
    expect(nodes.filter(({ processed }) => processed >= customers / 4)).toHaveLength(2);
    expect(sent.flatMap(({ rows }) => rows ?? []).length).toBeLessThan(200);
  }
  // Each sale meets the total of its customer's four.
  expect(await outside("select count(*) as n, sum(total) as total from train")).toEqual([
    { n: sales, total: 2 * sales * (sales - 1) },
  ]);
});

test("a source's digests are taken of new files only, and still notice every change", async () => {
  const { store, outside } = await newStore();
  const sale = (k, day) => `select ${k} as k, 1e0 as amount, timestamp '${mar(day)} 12:00:00' as ts`;
  await outside(`create table sales as ${sale(1, 1)} union all ${sale(2, 1)}`);
  await store.source.define({ name: "sales", time: "ts" });
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, sum(amount) as total from sales group by k" });
  await store.process.run({ at: mar(2) });
  const after = async (change) => {
    if (change) await outside(change);
    let status;
    const sent = await statementsOf(async () => {
      [{ status }] = (await store.process.run({ at: mar(2), dryRun: true })).runs;
    });
    const digests = sent.filter(({ text }) => text.includes("xxhash64"));
    return [status, digests.map(({ rows }) => rows.reduce((total, [, count]) => total + count, 0))];
  };

  expect(await after()).toEqual(["skipped", []]);
  expect(await after(`insert into sales ${sale(3, 5)}`)).toEqual(["skipped", [1]]);
  expect(await after("alter table sales execute optimize")).toEqual(["skipped", [3]]);
  expect(await after(`insert into sales ${sale(4, 1)}`)).toEqual(["previewed", [1]]);
  expect(await after("delete from sales where k = 4")).toEqual(["skipped", [3]]);
  expect(await after("delete from sales where k = 2")).toEqual(["previewed", [2]]);
});

test("a history names a process with a ttl only twice, since the cluster plans each mention anew", async () => {
  const facts = [
    ["a", 1, mar(1)],
    ["b", 2, mar(2)],
  ];
  const { store, outside } = await factStore(facts, { define: { ttl: "2 days", absent: "keep" } });
  await store.dataset.history({ name: "h", features: ["v"], end: mar(9) });
  const { sql } = await store.dataset.show({ name: "h", sql: true });
  expect(sql.match(/stated_2/g)).toHaveLength(2);
  expect(await outside("select k, v, day(valid_from) as since, day(valid_to) as until from h order by k")).toEqual([
    { k: "a", v: 1, since: 1, until: 3 },
    { k: "b", v: 2, since: 2, until: 4 },
  ]);
});

test("the catalog is read without the cluster, and a rehearsal changes nothing in it", async () => {
  const { store, get, outside, write } = await factStore([
    ["a", 1, mar(1)],
    ["a", 2, mar(2)],
  ]);
  const listing = () => Promise.all([store.feature.list(), store.process.list(), store.run.list(), store.log()]);
  expect(await statementsOf(listing)).toEqual([]);

  const printed = async (name, input) => (await store.invoke(name, input, { printSql: true })).sql;
  expect(await printed("run.undo", { id: 2 })).toMatch(/merge into .*"values_2"/);
  expect(await printed("source.load", { name: "more", files: [write("more.csv", "x\n1\n")] })).toMatch(
    /create table .*"more"/,
  );
  expect([await get("a", mar(2)), await outside("show tables")]).toEqual([2, [{ Table: "facts" }]]);
});

test("a store is refused where the cluster cannot see its catalog, or it has none", async () => {
  const { url } = newSchemas();
  await refused(
    openStore({ url, create: true, trinoConnector: "memory" }),
    "INVALID_SETTING",
    '"memory"',
    "trinoConnector",
  );
  await refused(openStore({ url }), "STORE_NOT_FOUND");
  await refused(openStore({ url: `${url}_catalog`, create: true }), "INVALID_SETTING", "_catalog");
  vi.stubEnv("ALMANAC_TRINO_POSTGRES", undefined);
  onTestFinished(() => vi.unstubAllEnvs());
  await refused(openStore({ url, create: true }), "INVALID_SETTING", "ALMANAC_TRINO_POSTGRES");
});
