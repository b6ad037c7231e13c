import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { seededRandom } from "../../src/workflows/demo/random.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { newDatabase } from "../support/postgres.ts";
import { sharedData } from "../support/shared.ts";
import { byEngine, duckdb, engine, scratchFolder } from "../support/store.ts";
import { newSchemas } from "../support/trino.ts";
import { DAY, retailModel } from "./retail-model.ts";

const SPINE_ROWS = 20_000;

/** A copy of the example in a project where "almanac-store" is this test run's build. */
function exampleProject() {
  const folder = scratchFolder();
  const installed = join(folder, "node_modules", "almanac-store");
  mkdirSync(installed, { recursive: true });
  writeFileSync(join(installed, "package.json"), JSON.stringify({ exports: "./index.mjs" }));
  writeFileSync(join(installed, "index.mjs"), `export * from ${JSON.stringify(pathToFileURL(libraryEntry).href)};`);
  cpSync("examples/retail", folder, { recursive: true });
  return { folder, run: (...args) => startNode(["run.mjs", ...args], { cwd: folder }).done };
}

/** Pairs of customer and time, most of them where a mistake would show. */
function randomSpine({ linesOf, firstRun, lastRun }) {
  const random = seededRandom(2011);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  const customers = [...linesOf.keys()];
  const anyTime = () => firstRun + below(lastRun - firstRun);
  const spine = [];
  while (spine.length < SPINE_ROWS) {
    const customer = pick(customers);
    const { time: sale } = pick(linesOf.get(customer));
    const runAfterSale = (Math.floor(sale / DAY) + 1) * DAY;
    const choices = [
      [customer, anyTime()],
      [customer, sale],
      [customer, sale + below(31 * DAY)],
      [customer, runAfterSale + pick([-1, 0, 1])],
      [customer, runAfterSale + 30 * DAY + pick([-1, 0, 1])],
      [customer, pick([firstRun - 1, firstRun, firstRun - below(9 * DAY), lastRun, lastRun + below(90 * DAY)])],
      [pick([null, below(1000)]), anyTime()],
      spine.length === 0 ? [customer, sale] : pick(spine),
    ];
    spine.push(pick(choices));
  }
  return spine;
}

/** Money stays text, and times become milliseconds. */
function readParquet(path) {
  const times = ["ts", "last_order_at"].map((name) => `epoch_ms(${name})::double as ${name}`);
  const counts = ["customer_id", "orders_30d", "products_30d", "cancellations_30d"].map(
    (name) => `${name}::double as ${name}`,
  );
  return duckdb(`select * replace (${[...times, ...counts].join(", ")}) from '${path}'`);
}

/** Shows a few of the rows that differ, not a diff of them all. */
function expectSameRows(actual, expected) {
  const wrong = expected.flatMap((row, index) =>
    isDeepStrictEqual(actual[index], row) ? [] : [{ index, actual: actual[index], expected: row }],
  );
  expect(wrong.slice(0, 3)).toEqual([]);
  expect(actual).toHaveLength(expected.length);
}

// The example is written in the SQL that DuckDB, PostgreSQL and Trino share, with booleans.
test.skipIf(engine === "teradata")(
  "every value of the example's history equals one computed straight from the files",
  async (context) => {
    const data = sharedData("retail", context);
    const { folder, run } = exampleProject();
    const url = (await byEngine({ duckdb: undefined, postgres: newDatabase, trino: newSchemas })?.())?.url;
    const { code, stdout, stderr } = await run(data, ...(url ? ["almanac-retail", url] : []));
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    const model = retailModel(data);
    expect(stdout).toContain(`Loaded ${model.lineCount} rows`);
    expect(stdout).toContain(`${3 * ((model.lastRun - model.firstRun) / DAY + 1)} runs computed`);
    expect(stdout).toContain("less cancellations");

    const labelled = await readParquet(join(folder, "almanac-retail", "train.parquet"));
    expect(labelled.length).toBeGreaterThan(10_000);
    expectSameRows(
      labelled,
      labelled.map(({ customer_id, ts }) => ({
        customer_id,
        ts,
        churned: !model.orderedAgain(customer_id, ts),
        ...model.featuresAt(customer_id, ts),
      })),
    );

    const spine = randomSpine(model);
    const lines = spine.map(([customer, time]) => `${customer ?? ""},${new Date(time).toISOString()}`);
    writeFileSync(join(folder, "spine.csv"), ["customer_id,ts", ...lines].join("\n"));
    const store = await openStore(url ? { url } : { path: join(folder, "almanac-retail", "retail.duckdb") });
    onTestFinished(() => store.close());
    const { out, processes } = await store.dataset.join(
      { spine: "spine.csv", time: "ts", features: ["spend", "refunds", "net"], out: "checked.parquet" },
      { cwd: folder },
    );
    expectSameRows(
      await readParquet(out),
      spine.map(([customer_id, ts]) => ({ customer_id, ts, ...model.featuresAt(customer_id, ts) })),
    );
    // The spine is worth checking only if it meets every case often.
    for (const { matched, absent, beforeFirstRun, afterLastRun } of processes) {
      expect(Math.min(matched, absent, beforeFirstRun, afterLastRun)).toBeGreaterThan(500);
    }

    // Late invoices change one day's features, and the labels' table is dropped. The receipt gives the old rows still.
    const late = join(folder, "late.csv");
    writeFileSync(late, readFileSync(join(data, "2011-02-01.csv"), "utf8").replaceAll(/^5/gm, "9"));
    await store.source.load({ name: "sales", files: [late], ifExists: "append" });
    await store.process.run({ at: "2011-02-03" });
    const corrected = await store.dataset.join({
      spine: "churn",
      time: "ts",
      features: ["spend", "refunds", "net"],
      into: "now",
    });
    await store.dataset.remove({ name: "churn", purge: true, confirm: true });
    const again = await store.dataset.reproduce(
      { receipt: "almanac-retail/train.parquet", out: "again.parquet" },
      { cwd: folder },
    );
    expect(corrected.receipt.result.checksum).not.toBe(again.receipt.result.checksum);
    expectSameRows(await readParquet(again.out), labelled);
  },
  engine === "trino" ? 1_800_000 : 300_000,
);

test("the example explains a missing argument or folder, with no stack trace", async () => {
  const { run } = exampleProject();
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringMatching(/^Usage: .*\n$/) });
  expect(await run("nowhere")).toMatchObject({ code: 1, stderr: expect.stringMatching(/^FILE_NOT_FOUND: .*\n$/) });
});
