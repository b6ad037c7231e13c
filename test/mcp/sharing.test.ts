import { expect, test } from "vitest";
import { almanac, startAlmanac } from "../support/cli.ts";
import { duckdb } from "../support/store.ts";
import { connect, ENDLESS_QUERY, eventually, expectFailure, lookUp, shop, trainingSet, untilHeld } from "./support.ts";

const twoServers = (args) => Promise.all(["v1", "v2"].map((kind) => connect(args, { kind })));

test("two idle servers hold no lock, and both see what the command line loads", async () => {
  const { args, write } = await shop();
  const servers = await twoServers(args);
  for (const { answer } of servers) expect((await answer("feature_get", lookUp)).rows[0].total_spend).toBe(7);

  const file = write("visits.csv", "shop,visits\na,1\n");
  const load = await almanac(["source", "load", "visits", file, ...args], {
    env: { ALMANAC_LOCK_TIMEOUT: "1 second" },
  });
  expect(load).toMatchObject({ code: 0 });
  for (const { answer } of servers) {
    expect((await answer("sql_query", { sql: "select * from visits" })).rows).toEqual([{ shop: "a", visits: 1 }]);
  }
});

test("a server that cannot get the store says who holds it", async () => {
  const { args, path } = await shop();
  const holder = startAlmanac(["sql", "query", ENDLESS_QUERY, ...args]);
  await untilHeld(path);
  const { call } = await connect([...args, "--access", "write"], { env: { ALMANAC_LOCK_TIMEOUT: "1 second" } });
  expectFailure(await call("process_run"), "STORE_BUSY", `PID ${holder.child.pid}`);
});

test("two servers and the command line read whole runs while a backfill goes on", async () => {
  const { args, store } = await shop();
  const sql = "select range as id, date_diff('day', timestamp '1900-01-01', $at::timestamp) as day from range(2000)";
  await store.process.define({ name: "clock", entity: ["id"], sql });
  const servers = await twoServers(args);
  // Far too long to finish, so every read below is answered in the middle of it.
  const backfill = startAlmanac([
    "process",
    "backfill",
    "clock",
    "--from",
    "1900-01-01",
    "--to",
    "2020-01-01",
    ...args,
  ]);

  const latest = "select count(day) as entities, min(day) as first, max(day) as last from clock";
  const readers = [
    ...servers.map(
      ({ answer }) =>
        () =>
          answer("sql_query", { sql: latest }),
    ),
    async () => JSON.parse((await almanac(["sql", "query", latest, "--json", ...args])).stdout),
  ];
  await eventually(async () => (await readers[0]()).rows[0].entities > 0);
  await Promise.all(
    readers.map(async (read) => {
      const days = new Set();
      while (days.size < 3) {
        const { rows } = await read();
        expect(rows).toEqual([{ entities: 2000, first: rows[0].last, last: rows[0].last }]);
        expect(backfill.child.exitCode).toBeNull();
        days.add(rows[0].last);
      }
    }),
  );
});

test("loads, guarded queries and exports interleave in one server, which keeps its lock", async () => {
  const { args, folder, path, write } = await shop();
  const { call, answer } = await connect([...args, "--access", "write"]);
  const rounds = [1, 2, 3, 4, 5, 6];
  await Promise.all(
    rounds.flatMap((round) => {
      const file = write(`batch${round}.csv`, `round\n${round}\n`);
      return [
        answer("source_load", { name: "batches", files: [file], ifExists: "append" }),
        call("sql_query", { sql: `select * from '${file}'` }).then((result) => expect(result.isError).toBe(true)),
        answer("dataset_join", { ...trainingSet, out: `train${round}.parquet` }),
        answer("feature_get", lookUp).then(({ rows }) => expect(rows[0].total_spend).toBe(7)),
      ];
    }),
  );
  const { rows } = await answer("sql_query", { sql: "select round from batches order by round" });
  expect(rows).toEqual(rounds.map((round) => ({ round })));
  const exported = await duckdb(`select sum(total_spend)::integer as total from '${folder}/train*.parquet'`);
  expect(exported).toEqual([{ total: 12 * rounds.length }]);

  // Closing any second handle on the file would drop the lock that the long query needs.
  const cancel = new AbortController();
  const query = call("sql_query", { sql: ENDLESS_QUERY }, { signal: cancel.signal });
  await answer("feature_get", lookUp);
  expect((await call("sql_query", { sql: `select * from read_blob('${path}')` })).isError).toBe(true);
  await expect(duckdb("select 1", path)).rejects.toThrow("Could not set lock");
  cancel.abort();
  await expect(query).rejects.toThrow(/abort/i);
});

test("a retry at a second server process joins the first one's job, and can cancel it", async () => {
  const { args, store } = await shop();
  const [first, second] = await twoServers([...args, "--access", "write", "--job-after", "0 seconds"]);
  const range = { from: "2025-03-06", to: "2125-01-01" };
  const replies = await Promise.all([first, second].map(({ answer }) => answer("process_backfill", range)));
  const { id } = replies[0].job;
  expect(replies[1].job.id).toBe(id);
  expect((await store.job.list({ status: "running" })).total).toBe(1);
  await second.answer("job_cancel", { id });
  expect((await first.answer("job_wait", { id })).status).toBe("cancelled");
});
