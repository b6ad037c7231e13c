import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { seededRandom } from "../../../src/workflows/demo/random.ts";
import { libraryEntry, startAlmanac } from "../../support/cli.ts";
import { serverForTest } from "../../support/postgres.ts";
import { postgres, urlOf } from "../../support/postgres-server.ts";
import { scratchFolder } from "../../support/scratch-folder.ts";

const SECONDS = Number(process.env.ALMANAC_TEST_SOAK_SECONDS ?? 300);
const CLIENTS = 64;
const ENTITIES = 200;
const DAYS_AT_ONCE = 10;
const MEAN_PAUSE_MS = 1000;
const MOST_GROWTH = 1.25;

const day = (index) => new Date(Date.UTC(1950, 0, 1 + index)).toISOString().slice(0, 10);
const quantile = (numbers, share) =>
  Math.round(numbers.toSorted((a, b) => a - b)[Math.floor(share * (numbers.length - 1))]);

/** Each run gives every entity the number of its day, twice. A torn read shows two numbers, or a gap. */
const DAY = `cast($at as date) - date '${day(0)}'`;
const SQL = `select k, ${DAY} as v, ${DAY} as w from generate_series(1, ${ENTITIES}) as t (k)`;
const keys = Array.from({ length: 20 }, (_, n) => ({ k: 1 + (n * ENTITIES) / 20 }));
const spine = `select k, date '2020-01-01' as ts from generate_series(1, ${ENTITIES}, 10) as t (k)`;

/** Reads of twenty entities' latest values: the operation, its input, and how often it is chosen in ten. */
const READS = [
  { name: "feature.get", input: { features: ["v", "w"], keys }, often: 7 },
  { name: "feature.get", input: { features: ["v", "w"], keys, asOf: "2020-01-01" }, often: 1 },
  { name: "sql.query", input: { sql: "select v, w from p where k % 10 = 1" }, often: 1 },
  { name: "dataset.join", input: { spine, time: "ts", features: ["v", "w"] }, often: 1 },
].flatMap((read) => Array.from({ length: read.often }, () => read));

async function httpClient(url) {
  return async (name, input) => {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${url}/api/${name}`, { method: "POST", headers, body: JSON.stringify(input) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
}

async function mcpClient(url) {
  const client = new Client({ name: "almanac-tests", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`)));
  onTestFinished(() => client.close());
  return async (name, input) => {
    const result = await client.callTool({ name: name.replace(".", "_"), arguments: input });
    if (result.isError || !result.structuredContent.rows) throw new Error(result.content[0].text);
    return result.structuredContent;
  };
}

async function expectSoundReads(location, seconds, annotate) {
  // Loaded by Node itself, as a user's program would.
  const { openStore } = createRequire(import.meta.url)(libraryEntry);
  const store = await openStore({ ...location, create: true });
  onTestFinished(() => store.close());
  await store.process.define({ name: "p", entity: ["k"], sql: SQL });
  await store.process.run({ at: day(0) });
  const words = ["serve", "--store", location.url ?? location.path, "--port", "0", "--access", "write", "--json"];
  const server = startAlmanac(words, { cwd: scratchFolder() });
  const [url] = await vi.waitUntil(() => /http:\/\/127\.0\.0\.1:\d+/.exec(server.output.stdout), { timeout: 120_000 });
  const clients = await Promise.all(Array.from({ length: CLIENTS }, (_, n) => (n % 2 ? mcpClient : httpClient)(url)));

  const overHttp = await httpClient(url);

  const end = performance.now() + seconds * 1000;
  const goesOn = () => performance.now() < end;
  const faults = { errors: [], torn: [], stale: [] };
  const [waits, megabytes, seen] = [[], [], new Set()];
  let [acknowledged, writingMs] = [0, 0];

  /** In turn from another program, which acknowledges each run, and through the server. */
  async function backfill() {
    for (let turn = 0; goesOn(); turn++) {
      const [last, started] = [acknowledged, performance.now()];
      const input = { from: day(last + 1), to: day(last + DAYS_AT_ONCE), every: "1 day" };
      const onProgress = ({ done }) => void (acknowledged = last + done);
      await (turn % 2 ? overHttp("process.backfill", input) : store.process.backfill(input, { onProgress }));
      acknowledged = last + DAYS_AT_ONCE;
      writingMs += performance.now() - started;
      await sleep(200);
    }
  }

  async function read(call, n) {
    const random = seededRandom(n);
    while (await sleep(2 * MEAN_PAUSE_MS * random()).then(goesOn)) {
      const { name, input } = READS[Math.floor(random() * READS.length)];
      const [least, started] = [acknowledged, performance.now()];
      const { rows } = await call(name, input).catch((error) => ({
        count: faults.errors.push(`${name}: ${error.message}`),
      }));
      if (!rows) continue;
      waits.push(performance.now() - started);
      const days = [...new Set(rows.flatMap(({ v, w }) => [v, w]))];
      if (rows.length !== keys.length || days.length !== 1 || days[0] === null)
        faults.torn.push(`${name}: ${rows.length} rows of the days ${days.join()}`);
      if (days[0] < least) faults.stale.push(`${name}: day ${days.join()} after day ${least}`);
      seen.add(days[0]);
    }
  }

  async function weigh() {
    while (await sleep(seconds * 10).then(goesOn)) {
      const { stdout } = await promisify(execFile)("ps", ["-o", "rss=", "-p", String(server.child.pid)]);
      megabytes.push(Number(stdout) / 1024);
    }
  }

  await Promise.all([backfill(), weigh(), ...clients.map(read)]);
  const fifths = [0, 1, 2, 3, 4].map((n) =>
    quantile(megabytes.slice((n * megabytes.length) / 5, ((n + 1) * megabytes.length) / 5), 0.5),
  );
  await annotate(
    `${waits.length} reads in ${seconds} s saw ${seen.size} of ${acknowledged} runs; a backfill was under way for ${Math.round(writingMs / 1000)} s. ` +
      `Waits: median ${quantile(waits, 0.5)} ms, p99 ${quantile(waits, 0.99)} ms. The server's memory by fifths: ${fifths.join(", ")} MB.`,
  );
  for (const [kind, found] of Object.entries(faults))
    expect.soft(found.slice(0, 3), `${found.length} ${kind}`).toEqual([]);
  expect.soft(server.output.stderr).toBe("");
  expect.soft(seen.size, "runs that the clients saw").toBeGreaterThan(seconds / 10);
  // The heap and the caches grow to their working size at first.
  expect.soft(fifths[4] / fifths[1], "growth of memory").toBeLessThan(MOST_GROWTH);
}

test("on DuckDB, 64 clients read whole and fresh values during backfills, in flat memory", ({ annotate }) =>
  expectSoundReads({ path: join(scratchFolder(), "shop.duckdb") }, SECONDS, annotate));

test("and on PostgreSQL, for a third of the time", async (context) => {
  const { port } = await serverForTest(context);
  await postgres(urlOf(port, "admin", "postgres"), "create database shop owner shop");
  await expectSoundReads(
    { url: urlOf(port, "shop", "shop") },
    Math.max(Math.min(SECONDS, 20), SECONDS / 3),
    context.annotate,
  );
});
