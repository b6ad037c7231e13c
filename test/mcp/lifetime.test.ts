import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { clientKinds, connect, ENDLESS_QUERY, eventually, lookUp, rawServer, shop, untilHeld } from "./support.ts";

const endless = { name: "sql_query", arguments: { sql: ENDLESS_QUERY } };
// Longer than any test, so that only a cancellation can end the query.
const env = { ALMANAC_QUERY_TIMEOUT: "1 hour" };

test("the server exits when its input closes", async () => {
  const { child, done, request } = await rawServer((await shop()).args);
  const { result } = await request("tools/call", { name: "feature_get", arguments: lookUp });
  expect(result.structuredContent.rows).toHaveLength(1);
  child.stdin.end();
  expect(await done).toMatchObject({ code: 0, signal: null, stderr: "" });
});

test.each([
  ["closing its input", (child) => child.stdin.end()],
  ["SIGTERM", (child) => child.kill("SIGTERM")],
])("%s cancels the query under way, and the server exits", async (_, stop) => {
  const { args, path } = await shop();
  const { child, done, start } = await rawServer(args, { env });
  start("tools/call", endless);
  await untilHeld(path);
  stop(child);
  expect(await done).toMatchObject({ code: 0, signal: null });
});

test("closing its input cancels a job that has been handed over, and the server exits", async () => {
  const { args, store } = await shop();
  const { child, done, request } = await rawServer([...args, "--job-after", "0 seconds"], { env });
  const { id } = (await request("tools/call", endless)).result.structuredContent.job;
  child.stdin.end();
  expect(await done).toMatchObject({ code: 0, signal: null });
  expect((await store.job.show({ id })).status).toBe("cancelled");
});

test("the server exits when its client stops reading", async () => {
  const { child, done, start } = await rawServer((await shop()).args);
  child.stdout.destroy();
  start("tools/list");
  const { signal, stderr } = await done;
  expect(signal).toBeNull();
  expect(stderr).not.toContain("    at ");
});

test("a backfill that loses its client is recorded as cancelled", async () => {
  const { args, store } = await shop();
  const { child, done, start, messages } = await rawServer([...args, "--access", "write"]);
  const range = { from: "2025-03-06", to: "2125-01-01" };
  start("tools/call", { name: "process_backfill", arguments: range, _meta: { progressToken: "p" } });
  await eventually(() => messages().some(({ method }) => method === "notifications/progress"));
  child.stdin.end();
  expect((await done).code).toBe(0);
  expect((await store.job.list({})).jobs[0]).toMatchObject({ operation: "process.backfill", status: "cancelled" });
});

test.each(clientKinds)("a cancellation from the client %s stops the query and frees the store", async (kind) => {
  const { args, path, store } = await shop();
  const { call, answer, tools } = await connect(args, { kind, env });
  const cancel = new AbortController();
  const query = call(endless.name, endless.arguments, { signal: cancel.signal });
  await untilHeld(path);
  expect(await tools()).not.toEqual([]);
  cancel.abort();
  await expect(query).rejects.toThrow(/abort/i);

  await store.docs.set({ target: "spend.total_spend", description: "Written after the query" });
  expect(JSON.stringify(await answer("feature_list"))).toContain("Written after the query");
});

test("standard output holds only JSON-RPC, whatever is logged", async () => {
  const { write } = await shop();
  write(".env", "ALMANAC_LOG_LEVEL=debug\n");
  const config = write("almanac.json", JSON.stringify({ store: "shop.duckdb" }));
  const noisy = write(
    "noisy.mjs",
    `process.on("SIGUSR2", () => { console.log("noise from console"); process.stdout.write("noise from write"); });`,
  );
  const options = { env: { NODE_OPTIONS: `--import=${pathToFileURL(noisy).href}` } };
  const { child, done, output, request } = await rawServer(["--config", config], options);
  child.kill("SIGUSR2");
  await eventually(() => output.stderr.includes("noise from write"));
  child.stdin.write("not JSON\n");
  const query = async (sql) => (await request("tools/call", { name: "sql_query", arguments: { sql } })).result;
  // The engine's own logger writes from native code, past anything that Node can redirect.
  expect((await query("select * from enable_logging(storage = 'stdout', level = 'debug')")).isError).toBe(true);
  expect((await query("select 1")).isError).toBeFalsy();
  child.stdin.end();

  const { stdout, stderr } = await done;
  const lines = stdout.trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).jsonrpc)).toEqual(["2.0", "2.0", "2.0"]);
  expect(stderr).toContain("noise from console");
  expect(stderr).toContain("almanac debug: sql.query fails");
});
