import { expect, test } from "vitest";
import { byEngine } from "../support/store.ts";
import { clientKinds, connect, ENDLESS_QUERY, eventually, expectFailure, serve, shop, trainingSet } from "./support.ts";

/** Every call that is not over at once becomes a job. Only a cancellation ends an endless query. */
const impatient = { jobAfter: "0 seconds", queryTimeout: "1 hour" };
const tasks = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const range = { from: "2025-03-06", to: "2025-03-15" };
const century = { from: "2025-03-06", to: "2125-01-01" };
const endless = { sql: ENDLESS_QUERY };

/** Takes far longer than it takes to record a job. */
const SLOW = byEngine({
  duckdb: "select count(hash(range) + 0.5) as n from range(30000000)",
  postgres: "select count(*) as n from (select generate_series(1, 3000000)) t",
});
const slowRows = [{ n: byEngine({ duckdb: 30_000_000, postgres: 3_000_000 }) }];

const ended = (store, id) =>
  eventually(async () => (await store.job.list({})).jobs.find((job) => job.id === id && job.status !== "running"));

const ACTIVE = `select 1 from pg_stat_activity where datname = current_database() and state = 'active'
  and pid <> pg_backend_pid() and query like '%1000000000000%'`;

/** On DuckDB a write waits for every query, so it shows that none is left. */
async function expectNoQuery({ store, outside }) {
  await store.docs.set({ target: "spend", description: "Written after the query" });
  await byEngine({ postgres: () => eventually(async () => (await outside(ACTIVE)).length === 0) })?.();
  expect((await store.job.list({ status: "running" })).jobs).toEqual([]);
}

test("a long write answers with a job, which gives its progress and then its result", async () => {
  const made = await shop();
  const { answer } = await (await serve(made, { ...impatient, access: "write" })).as({ kind: "v1" });
  const { job, next } = await answer("process_backfill", range);
  expect(next).toContain(`job_wait with {"id": "${job.id}"}`);
  const done = await answer("job_wait", { id: job.id });
  expect(done).toMatchObject({ status: "succeeded", progress: { done: 10, total: 10 }, result: { computed: 10 } });
  expect((await answer("job_wait", { id: job.id })).result).toEqual(done.result);
});

test("a retry starts no second job, while the first runs or until its result is collected", async () => {
  const made = await shop();
  const [one, other] = await Promise.all(
    [1, 2].map(async () => (await serve(made, { ...impatient, access: "write" })).as()),
  );
  const backfills = async () =>
    (await made.store.job.list({})).jobs.filter((job) => job.operation === "process.backfill");

  const { id } = (await one.answer("process_backfill", range)).job;
  await ended(made.store, id);
  const retry = await other.answer("operation_call", { operation: "process.backfill", input: range });
  expect(retry).toMatchObject({ computed: 10, replayed: expect.stringContaining(id) });
  expect(await backfills()).toHaveLength(1);

  const again = (await one.answer("process_backfill", range)).job;
  expect((await one.answer("job_wait", { id: again.id })).result).toMatchObject({ computed: 0, skipped: 10 });

  const replies = await Promise.all([one, other, one].map(({ answer }) => answer("process_backfill", century)));
  expect(new Set(replies.map(({ job }) => job.id)).size).toBe(1);
  expect(await backfills()).toHaveLength(3);
});

test("at read, a long query is polled, joined by its retry and cancelled, and a write is not", async () => {
  const made = await shop();
  const server = await serve(made, { ...impatient, access: "write" });
  const { answer, call } = await server.as({ access: "read", user: "ann" });
  const { id } = (await answer("sql_query", endless)).job;
  expect((await answer("sql_query", endless)).job.id).toBe(id);
  expect((await answer("job_wait", { id, seconds: 0.3 })).status).toBe("running");
  await answer("job_cancel", { id });
  expect((await answer("job_wait", { id })).status).toBe("cancelled");
  await expectNoQuery(made);

  const elsewhere = await (await serve(made, { ...impatient, domain: "other" })).as({ user: "ann" });
  const pair = [await answer("sql_query", endless), await elsewhere.answer("sql_query", endless)];
  expect(pair[0].job.id).not.toBe(pair[1].job.id);
  for (const { job } of pair) await answer("job_cancel", { id: job.id });

  const write = (await (await server.as({ user: "ann" })).answer("process_backfill", century)).job;
  expectFailure(await call("job_cancel", { id: write.id }), "ACCESS_DENIED");
});

test("a user's jobs are limited, reads to a quarter, and a retry or another user still gets through", async () => {
  const made = await shop();
  const server = await serve(made, { ...impatient, access: "write", jobLimit: 2 });
  const [ann, bob] = await Promise.all(["ann", "bob"].map((user) => server.as({ user })));
  const another = { ...endless, limit: 1 };
  const read = (await ann.answer("sql_query", endless)).job;
  expectFailure(await ann.call("sql_query", another), "OVERLOADED", "1 long read", `job cancel ${read.id}`);
  expect((await ann.answer("sql_query", endless)).job.id).toBe(read.id);
  expect((await bob.answer("sql_query", endless)).job.id).not.toBe(read.id);

  await ann.answer("process_backfill", century);
  expectFailure(await ann.call("process_backfill", range), "OVERLOADED", "2 jobs");
  expect((await made.store.job.list({ status: "running" })).jobs).toHaveLength(3);
  await ann.answer("job_cancel", { id: read.id });
  await ann.answer("job_wait", { id: read.id });
  expect((await ann.answer("process_backfill", range)).job.status).toBe("running");
});

test("a read job goes on while someone waits for it, at any server, and is stopped once nobody does", async () => {
  const made = await shop();
  const { answer } = await (await serve(made, { ...impatient, queryTimeout: "1 second" })).as();
  const other = await (await serve(made)).as();
  const spine = `select 1 as customer, timestamp '2025-03-06' as ts, t.* from (${ENDLESS_QUERY}) t`;
  const { id } = (await answer("dataset_join", { ...trainingSet, spine })).job;
  expect((await other.answer("job_wait", { id, seconds: 1.5 })).status).toBe("running");
  const { status, error } = await ended(made.store, id);
  expect([status, error.message]).toEqual(["cancelled", expect.stringContaining("nobody waited")]);
  await expectNoQuery(made);
});

test("queries that take every thread of Node's pool still become jobs, and can be cancelled", async () => {
  const made = await shop();
  const env = { ...process.env, UV_THREADPOOL_SIZE: "1" };
  const { answer } = await connect([...made.args, "--job-after", "1 second"], { env });
  const warm = await answer("sql_query", { sql: "select 1" });
  if (warm.job) await answer("job_wait", { id: warm.job.id });
  const { id } = (await answer("sql_query", endless)).job;
  await answer("job_cancel", { id });
  expect((await answer("job_wait", { id })).status).toBe("cancelled");
});

test("a job's failure is an error of the poll, and its large result is cut to fit", async () => {
  const { answer, call } = await (await serve(await shop(), impatient)).as({ kind: "v1" });
  const failing = (await answer("sql_query", { sql: `select cast('x' || n as integer) from (${SLOW}) t` })).job;
  expectFailure(await call("job_wait", { id: failing.id }), "QUERY_FAILED");

  const sql = `select n, repeat('x', 100) as text from (${SLOW}) t, generate_series(1, 5000) g`;
  const { content, structuredContent } = await call("job_wait", { id: (await answer("sql_query", { sql })).job.id });
  expect(content[0].text.length).toBeLessThanOrEqual(20_000);
  const { rows, rowCount, truncated, cut } = structuredContent.result;
  expect([rowCount, truncated, cut.shown]).toEqual([rows.length, true, [`rows: the first ${rowCount} of 5000 items`]]);
});

test("a retry that gets an earlier failure is told so, and the next call is new work", async () => {
  const made = await shop();
  const { answer, call } = await (await serve(made, impatient)).as();
  const failing = { sql: `select cast('x' || n as integer) from (${SLOW}) t` };
  const { id } = (await answer("sql_query", failing)).job;
  await ended(made.store, id);
  expectFailure(await call("sql_query", failing), "QUERY_FAILED", `outcome of job ${id}`);
  expect((await answer("sql_query", failing)).job.id).not.toBe(id);
});

test("a repeated read gets the earlier answer only while the store stands as it was", async () => {
  const made = await shop();
  const [one, other] = await Promise.all([1, 2].map(async () => (await serve(made, impatient)).as()));
  const read = { sql: `select k.sold from (select count(*) as sold from sales) k, (${SLOW}) t` };
  const finished = async () => (await ended(made.store, (await one.answer("sql_query", read)).job.id)).id;

  const before = await finished();
  await made.load("sales", "customer,amount,sold_at\n2,1,2025-03-04 10:00\n", { ifExists: "append" });
  const after = await finished();
  const retry = await other.answer("sql_query", read);
  expect(retry).toMatchObject({ rows: [{ sold: 4 }], replayed: expect.stringContaining(after) });
  expect((await one.answer("job_wait", { id: before })).result.rows).toEqual([{ sold: 3 }]);
});

test("one user can neither see, join nor cancel another's job", async () => {
  const made = await shop();
  const server = await serve(made, { ...impatient, access: "admin" });
  const [ann, bob] = await Promise.all(["ann", "bob"].map((user) => server.as({ user })));
  const finished = (await ann.answer("sql_query", { sql: SLOW })).job.id;
  await ended(made.store, finished);
  const running = (await ann.answer("sql_query", endless)).job.id;

  for (const id of [finished, running]) {
    for (const name of ["job.wait", "job.show", "job.cancel"])
      expectFailure(await bob.operation(name, { id }), "NOT_FOUND");
    for (const method of ["tasks/get", "tasks/cancel"]) {
      expect((await server.request(method, { taskId: id }, { ...tasks, user: "bob" })).error.message).toBe(
        "Task not found",
      );
    }
  }
  const seen = JSON.stringify([
    await bob.operation("job.list"),
    await bob.operation("job.show", { id: running.slice(0, -2) }),
  ]);
  for (const id of [finished, running]) expect(seen).not.toContain(id);
  expect((await bob.answer("sql_query", endless)).job.id).not.toBe(running);

  expect((await ann.answer("job_wait", { id: running, seconds: 0 })).status).toBe("running");
  expect((await made.store.job.wait({ id: finished })).result).toBeUndefined();
  expect((await ann.answer("job_wait", { id: finished })).result.rows).toEqual(slowRows);
});

test("an erasure drops the results that jobs have kept", async () => {
  const made = await shop();
  const { answer } = await (await serve(made, impatient)).as();
  const { id } = (await answer("sql_query", { sql: `select * from spend, (${SLOW}) t` })).job;
  expect((await answer("job_wait", { id })).result.rows).toHaveLength(2);
  await made.store.entity.erase({ entity: "customer", key: { customer: 1 }, confirm: true });
  expect((await answer("job_wait", { id })).result).toBeUndefined();
});

test("a client that declares tasks gets a task, to poll and to cancel", async () => {
  const made = await shop();
  const { request } = await serve(made, impatient);
  const start = async (input, options) =>
    (await request("tools/call", { name: "sql_query", arguments: input }, options)).result;
  const settled = (taskId) =>
    eventually(async () => {
      const { result } = await request("tasks/get", { taskId }, tasks);
      return result.status !== "working" && result;
    });

  const task = await start({ sql: SLOW }, tasks);
  expect(task).toMatchObject({ resultType: "task", status: "working", pollIntervalMs: 1000 });
  expect(await settled(task.taskId)).toMatchObject({
    status: "completed",
    result: { structuredContent: { rows: slowRows } },
  });

  const failing = await start({ sql: `select cast('x' || n as integer) from (${SLOW}) t` }, tasks);
  expectFailure((await settled(failing.taskId)).result, "QUERY_FAILED");

  const { taskId } = await start(endless, tasks);
  expect(await start(endless)).toMatchObject({ resultType: "complete", structuredContent: { job: { id: taskId } } });
  expect((await request("tasks/cancel", { taskId }, tasks)).error).toBeUndefined();
  expect((await settled(taskId)).status).toBe("cancelled");
  await expectNoQuery(made);
});

test.each(clientKinds)("over HTTP, the client %s cancels a call that is not yet a job", async (kind) => {
  const made = await shop();
  const server = await serve(made, { access: "write", jobAfter: "1 hour" });
  const { call } = await server.as({ kind });
  const cancel = new AbortController();
  const backfill = call("process_backfill", century, { signal: cancel.signal, onprogress: () => cancel.abort() });
  await expect(backfill).rejects.toThrow(/abort/i);
  const [{ id }] = (await made.store.job.list({})).jobs;
  expect(await ended(made.store, id)).toMatchObject({ operation: "process.backfill", status: "cancelled" });
});
