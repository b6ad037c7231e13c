import { once } from "node:events";
import { readdirSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test, vi } from "vitest";
import { openStore } from "../../src/index.ts";
import { backfillArguments, countingStore, day, ENTITIES, expectWholeRuns } from "../support/backfill.ts";
import { almanac, startAlmanac, startNode } from "../support/cli.ts";
import { engine, newStore, refused, scratchFolder } from "../support/store.ts";

const patiently = { timeout: 60_000, interval: 20 };

function runningJob(store, done) {
  return vi.waitFor(async () => {
    const [job] = (await store.job.list({ status: "running" })).jobs;
    expect(job?.progress?.done).toBeGreaterThanOrEqual(done);
    return job;
  }, patiently);
}

test("a backfill reports progress, stops on its signal, and resumes where it stopped", async () => {
  const context = await countingStore();
  const { store } = context;
  await store.process.backfill({ from: day(0), to: day(5) });
  const stop = new AbortController();
  const seen = [];
  const onProgress = ({ done, total }) => seen.push([done, total]) === 3 && stop.abort();
  await refused(
    store.process.backfill({ from: day(0), to: day(5), force: true }, { signal: stop.signal, onProgress }),
    "CANCELLED",
  );
  expect(seen).toEqual([
    [1, 6],
    [2, 6],
    [3, 6],
  ]);

  const [{ id }] = (await store.job.list({ status: "cancelled" })).jobs;
  expect((await store.job.show({ id })).log.at(-1).message).toBe(`p at ${day(2)}: succeeded, 3,000 rows`);
  expect((await store.job.resume({ id })).result).toMatchObject({ computed: 3, skipped: 3 });
  await refused(store.job.resume({ id }), "JOB_STATE");
});

test("another program can read during a backfill, sees only whole runs, and can stop it", async () => {
  const context = await countingStore();
  const { store, rows } = context;
  const { done } = startAlmanac(backfillArguments(context, 5000));
  const { id } = await runningJob(store, 1);
  const seen = new Set();
  while (seen.size < 3) {
    const found = await rows("select v, count(*) as n from p group by v");
    expect(found).toEqual([{ v: expect.any(Number), n: ENTITIES }]);
    seen.add(found[0].v);
  }
  await store.docs.set({ target: "v", description: "Written between two runs" });
  await store.job.cancel({ id });
  expect((await done).code).toBe(130);
  expect((await store.job.show({ id })).status).toBe("cancelled");
});

test("after kill -9 the store opens with whole runs only, and a second backfill goes on from them", async () => {
  const context = await countingStore();
  // Long enough never to end before it is seen.
  const { child, done } = startAlmanac(backfillArguments(context, 5000));
  const { id } = await runningJob(context.store, 2);
  child.kill("SIGKILL");
  await done;
  expect((await context.store.job.show({ id })).status).toBe("interrupted");
  const kept = (await context.store.run.list({ status: "succeeded" })).total;
  const days = kept + 20;
  await expectWholeRuns(context, days);
  const { stdout } = await almanac([...backfillArguments(context, days), "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ skipped: kept, computed: 20 });
  expect(await expectWholeRuns(context, days)).toBe(days);
});

test("calls on two stores of one database interleave in one program", async () => {
  const context = await countingStore();
  const other = await openStore(context.options);
  const loads = [1, 2, 3, 4].map((n) => context.load(`t${n}`, `k\n${n}\n`));
  const reads = [1, 2, 3, 4].map(() => other.sql.query({ sql: "select count(distinct v) as n from p" }));
  const backfills = [context.store, other].map((store) => store.process.backfill({ from: day(0), to: day(19) }));
  await Promise.all(loads);
  for (const { rows } of await Promise.all(reads)) expect(rows[0].n).toBeLessThan(2);
  const [first, second] = await Promise.all(backfills);
  expect(first.computed + second.computed).toBe(20);
  expect(await expectWholeRuns(context, 20)).toBe(20);
  await other.close();
});

test.runIf(engine === "duckdb")("a program that keeps the file is named, and an idle store keeps nothing", async () => {
  const { path, store } = await newStore();
  await store.info();
  expect((await almanac(["info", "--store", path, "--lock-timeout", "0 seconds"])).code).toBe(0);
  const holder = await DuckDBInstance.create(path);
  const { stderr } = await almanac(["info", "--store", path, "--lock-timeout", "1 second"]);
  holder.closeSync();
  expect(stderr).toContain(`PID ${process.pid}`);
});

test.runIf(engine === "duckdb")(
  "a short read is not kept behind a long one that waited for the file with it",
  async () => {
    const { path, store, rows } = await newStore();
    const hold = `await (await import("@duckdb/node-api")).DuckDBInstance.create(${JSON.stringify(path)}).then((held) => {
    console.log("held");
    process.stdin.on("end", () => held.closeSync()).resume();
  })`;
    const holder = startNode(["--input-type=module", "-e", hold]);
    await vi.waitFor(() => expect(holder.output.stdout).toContain("held"), patiently);
    const stop = new AbortController();
    const long = store.sql.query({ sql: "select max(i % 7) from range(1e15::bigint) t (i)" }, { signal: stop.signal });
    await vi.waitFor(() => expect(readdirSync(`${path}.state/waiting`)).toHaveLength(1), patiently);
    const short = rows("select 1 as one");
    holder.child.stdin.end();
    expect(await short).toEqual([{ one: 1 }]);
    stop.abort();
    await refused(long, "CANCELLED");
  },
);

test.runIf(engine === "duckdb")("a program that was killed while it waited for the file holds nobody up", async () => {
  const { path, store } = await newStore({ lockTimeout: "0 seconds" });
  const tickets = () => readdirSync(`${path}.state/waiting`);
  const holder = await DuckDBInstance.create(path);
  const waiter = startAlmanac(["info", "--store", path]);
  await vi.waitFor(() => expect(tickets()).toHaveLength(1), patiently);
  waiter.child.kill("SIGKILL");
  await once(waiter.child, "exit");
  holder.closeSync();
  await store.info();
  expect(tickets()).toEqual([]);
});

test.runIf(engine === "duckdb")("a job on a missing store leaves no file behind", async () => {
  const folder = scratchFolder();
  expect((await almanac(["process", "run", "--store", `${folder}/data/shop.duckdb`])).stderr).toContain(
    "no Almanac store",
  );
  expect(readdirSync(folder)).toEqual([]);
});
