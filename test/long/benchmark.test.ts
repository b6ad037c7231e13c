import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createApp } from "../../src/app.ts";
import { latencyOf } from "../../src/core/benchmark/latency.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { engine, newStore, refused, series } from "../support/store.ts";

const few = { samples: 2, budget: "4 minutes" };
const lines = ({ measurements }) =>
  measurements.map(({ phase, name, answeredBy = "-" }) => `${phase}, ${name}, ${answeredBy}`);

async function shop(options) {
  const made = await newStore(options);
  const { store } = made;
  await store.process.define({
    name: "spend",
    entity: ["customer"],
    sql: `select 'secret' || n as customer, 987654321 + n as total, 'private' as "<b>tier</b>" from ${series(30)}`,
  });
  for (const at of ["2025-01-01", "2025-02-01", "2025-03-01"]) await store.process.run({ names: ["spend"], at });
  await store.dataset.snapshot({ name: "today", features: ["spend"] });
  return made;
}

test("it times every phase, says which path answered, and leaves the store alone", async () => {
  const { store, folder, path } = await shop();
  const state = async () => [await store.log({}), engine === "duckdb" && readFileSync(path).toString("base64")];
  const before = await state();
  const progress = [];
  const out = join(folder, "report.html");
  const result = await store.dataset.benchmark(
    { name: "today", ...few, batchSizes: [100, 5, 50], callers: [2], out, html: true },
    { onProgress: (step) => progress.push(step) },
  );
  expect(await state()).toEqual(before);

  expect(lines(result)).toEqual([
    "cold, First look-up, sql",
    "cold, Second look-up, which loads the cache, sql",
    "warm, With the cache, memory",
    "warm, Without the cache, sql",
    "planning, Open the store and read its catalog, -",
    "planning, Find the features and their runs, -",
    "planning, Plan the look-up's query, -",
    "planning, Plan a read of the dataset's view, -",
    "batches, 5 keys, memory",
    "batches, 30 keys, memory",
    "batches, 5 keys, sql",
    "batches, 30 keys, sql",
    "concurrency, 2 callers, memory",
    "concurrency, 2 callers, sql",
    "timeTravel, As of 2025-01-01, sql",
    "timeTravel, As of 2025-02-01, sql",
    "timeTravel, As of 2025-03-01, memory",
    "timeTravel, As known at run 3, sql",
  ]);
  expect(result).toMatchObject({ dataset: "today", engine, entities: 30, sampledKeys: 30, path: out });
  expect(result.warnings).toEqual(["Batches stop at 30 keys: there are no more."]);
  for (const one of result.measurements) expect([one.samples, one.p95Ms, one.minMs > 0]).toEqual([2, undefined, true]);
  expect(progress.at(-1)).toEqual({ done: 17, total: 18, message: "Time travel: As known at run 3" });

  const report = readFileSync(out, "utf8");
  expect(report).toBe(result.html);
  expect(report.match(/<svg /g)).toHaveLength(8);
  expect(report).toContain("default-src 'none'");
  expect(report).toContain("&#60;b&#62;tier");
  expect(report).not.toMatch(/<b>|<script|https?:|NaN|Infinity|undefined| style=/);
  expect(JSON.stringify(result)).not.toMatch(/secret|private|98765432/);
});

test("features that memory cannot serve, of several entities or with expired values, are timed in SQL", async () => {
  const { store } = await shop();
  const define = (name, entity, sql, more) =>
    store.process
      .define({ name, entity, sql, ...more })
      .then(() => store.process.run({ names: [name], at: "2025-01-01" }));
  await define(
    "visits",
    ["shop", "opened"],
    `select n as shop, date '2024-05-01' as opened, 1 as seen from ${series(4)}`,
  );
  await define("brief", ["k"], `select n as k, 1 as gone from ${series(3)}`, { ttl: "1 day" });
  const warm = (...features) => store.dataset.benchmark({ features, phases: ["warm"], ...few });

  const mixed = await warm("total_LAG_1D", "seen");
  expect(lines(mixed)).toEqual(["warm, Without the cache, sql"]);
  expect(mixed).toMatchObject({ features: ["spend.total_LAG_1D", "visits.seen"], processes: 2, sampledKeys: 4 });
  expect(mixed.warnings).toEqual(["SQL answers every look-up: the cache holds no lags or leads."]);
  expect(await warm("gone")).toMatchObject({
    sampledKeys: 3,
    warnings: [expect.stringContaining("No entity has values now")],
  });

  await store.process.define({ name: "idle", entity: ["other"], sql: "select 1 as other, 1 as never" });
  await refused(warm("never"), "NOT_FOUND", '"idle" has no values');
});

test("it keeps to its limits, and can be cancelled", async () => {
  const { store, folder, path } = await shop();
  const benchmark = (input, options) => store.dataset.benchmark({ name: "today", ...input }, options);
  await refused(benchmark({ features: ["total"] }), "INVALID_INPUT", "either");
  await refused(benchmark({ name: "todya" }), "NOT_FOUND", "today");
  await refused(benchmark({ callers: [9] }), "INVALID_INPUT", "callers");
  await refused(benchmark({ budget: "1 hour" }), "LIMIT_EXCEEDED", "queryTimeout");
  await refused(benchmark({ out: join(folder, "shop.duckdb") }), "INVALID_INPUT", ".html");

  const [stop, out] = [new AbortController(), join(folder, "cancelled.html")];
  const onProgress = ({ done }) => done === 1 && stop.abort();
  const first = refused(benchmark({ ...few, out }, { signal: stop.signal, onProgress }), "CANCELLED");
  await refused(benchmark(few), "OVERLOADED", "under way");
  await first;
  expect(existsSync(out)).toBe(false);

  const stall = ({ done }) => done === 1 && Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  const short = await benchmark({ budget: "1 second", samples: 2, html: true }, { onProgress: stall });
  expect(short.warnings.at(-1)).toMatch(/^The budget ran out before the end of .*timeTravel/);
  expect(short.html).toContain("The budget ran out");

  const app = await createApp(loadSettings({ given: { store: path, cacheSize: "0MB" } }), { confined: true });
  const confined = await app
    .invoke("dataset.benchmark", { name: "today", phases: ["cold"], ...few })
    .finally(app.close);
  expect(confined.warnings).toEqual([
    expect.stringContaining("turns the cache off"),
    expect.stringContaining("no new connection"),
  ]);
});

// The ranks of the intervals are those of the sign test's tables.
test.for([
  [5, { medianMs: 3, medianInterval: undefined, p95Ms: undefined }],
  [6, { medianMs: 3.5, medianInterval: { lowMs: 1, highMs: 6 } }],
  [20, { medianInterval: { lowMs: 6, highMs: 15 } }],
  [99, { p95Ms: undefined }],
  [100, { medianInterval: { lowMs: 40, highMs: 61 }, p95Ms: 95, p99Ms: undefined }],
  [500, { p95Ms: 475, p99Ms: 495 }],
  [10_000, { medianInterval: { lowMs: 4902, highMs: 5099 } }],
])("%d samples bear only some figures", ([count, figures]) => {
  const times = Array.from({ length: count }, (_, index) => count - index);
  expect(latencyOf(times)).toMatchObject({ samples: count, minMs: 1, maxMs: count, ...figures });
});
