import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { newDatabase } from "../support/postgres.ts";
import { engine, scratchFolder } from "../support/store.ts";

/** Made by scripts/format-fixture.mjs. Once its format is released, a failure here calls for a migration, never a new fixture. */
const fixture = (name) => readFileSync(join("test/fixtures/format-1", name));

const COPIES = {
  duckdb() {
    const path = join(scratchFolder(), "copy.duckdb");
    writeFileSync(path, gunzipSync(fixture("store.duckdb.gz")));
    return { path };
  },
  async postgres() {
    const { url, query } = await newDatabase();
    await query(gunzipSync(fixture("store.sql.gz")).toString());
    return { url };
  },
};

test.runIf(engine in COPIES)("a store of format 1 reads as it did, is up to date, and takes a new run", async () => {
  const store = await openStore(await COPIES[engine]());
  onTestFinished(() => store.close());
  for (const { answer, ...question } of fixture("answers.jsonl").toString().trim().split("\n").map(JSON.parse)) {
    const result = await store.invoke(question.operation, question.input);
    expect({ question, answer: result[question.field] }).toEqual({ question, answer });
  }

  const runCount = async () => (await store.run.list({ limit: 1000 })).runs.length;
  const before = await runCount();
  await store.refresh({ until: "2025-03-05" });
  await store.process.backfill({ names: ["by_shop"], calendar: "days" });
  expect(await runCount()).toBe(before);

  const rows = [{ customer: 1, amount: 20, shop: "Lyon", sold_at: "2025-03-05" }];
  await store.source.load({ name: "sales", rows, ifExists: "append" });
  await store.refresh({ until: "2025-03-06" });
  // The run of the 5th had been waiting for rows that late.
  expect(await runCount()).toBe(before + 2);
  const found = await store.feature.get({ features: ["spent"], keys: [{ customer: 1 }], asOf: "2025-03-06" });
  expect(found.rows).toEqual([{ customer: 1, spent: 27 }]);
  await store.source.restore({ name: "old" });
  expect((await store.storage.check({})).findings.filter(({ severity }) => severity === "fault")).toEqual([]);
});
