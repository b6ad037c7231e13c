import fc from "fast-check";
import { expect, test } from "vitest";
import { shrink } from "../../src/kernel/shrink.ts";
import { REPLY_BYTES } from "../../src/mcp/reply.ts";
import { clientOf, expectFailure, shop, trainingSet } from "./support.ts";

const bytes = (value) => Buffer.byteLength(JSON.stringify(value));

/** The answer of a call, once it is seen to be within the cap and the same in both forms. */
async function capped(server, name, input) {
  const { content, structuredContent, isError } = await server.call(name, input);
  expect(isError && content[0].text).toBeUndefined();
  expect(Buffer.byteLength(content[0].text)).toBeLessThanOrEqual(REPLY_BYTES);
  expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  return structuredContent;
}

test("a list of 3,000 features comes in pages that miss nothing", async () => {
  const { path, store } = await shop();
  const names = [];
  for (const process of ["wide_a", "wide_b", "wide_c", "wide_d", "wide_e"]) {
    const columns = Array.from({ length: 600 }, (_, index) => `f${index}`);
    const sql = `select 1 as id, ${columns.map((column) => `0 as ${column}`).join(", ")}`;
    await store.process.define({ name: process, entity: ["id"], sql });
    names.push(...columns.map((column) => `${process}.${column}`));
  }
  const server = await clientOf({ path });
  let page = await capped(server, "feature_list", { entity: "id" });
  expect(page.cut.toGetTheRest).toBe(`Call again with "offset": ${page.features.length}.`);
  const seen = [...page.features];
  while (page.nextOffset !== undefined) {
    page = await capped(server, "feature_list", { entity: "id", offset: page.nextOffset });
    expect(page.total).toBe(3000);
    seen.push(...page.features);
  }
  expect(seen.map(({ name }) => name)).toEqual(names);
});

test("a million rows are cut to the first ones, and the counts say so", async () => {
  const server = await clientOf(await shop(), { kind: "v1" });
  const sql = "select range as n from range(1000000) order by n";
  const { rows, rowCount, truncated, cut } = await capped(server, "sql_query", { sql, limit: 1_000_000 });
  expect(rows.length).toBeGreaterThan(1000);
  expect(rows).toEqual(Array.from({ length: rowCount }, (_, n) => ({ n })));
  expect(truncated).toBe(true);
  expect(cut.shown).toEqual([`rows: the first ${rowCount} of 1000000 items`]);
  expect(cut.toGetTheRest).toContain("OFFSET");
  expect((await capped(server, "sql_query", { sql })).cut.shown[0]).toContain("of more than 100000");
});

test("a cut preview of a training set keeps its full count and its warnings", async () => {
  const server = await clientOf(await shop());
  const spine = "select range as customer, timestamp '2025-01-01' as ts from range(5000)";
  const whole = await capped(server, "dataset_join", { ...trainingSet, spine, limit: 1 });
  const { rows, cut, receipt, ...rest } = await capped(server, "dataset_join", { ...trainingSet, spine, limit: 5000 });
  expect(whole.warnings).not.toEqual([]);
  expect(receipt.result.rowCount).toBe(5000);
  expect({ ...rest, rows: rows.slice(0, 1) }).toEqual({ ...whole, rowCount: 5000 });
  expect(cut.toGetTheRest).toContain('"out"');
});

test("a 2 MB text is cut between characters, and its neighbours stay whole", async () => {
  const server = await clientOf(await shop());
  const sql = "select repeat('😀', 500000) as essay, 7 as score";
  const { rows, truncated, cut } = await capped(server, "sql_query", { sql });
  const [, kept] = /^rows\[0\]\.essay: the first (\d+) of 500000 characters$/.exec(cut.shown[0]);
  expect(rows).toEqual([{ essay: `${"😀".repeat(Number(kept))}…[cut]`, score: 7 }]);
  expect(truncated).toBe(false);
  expect(cut.toGetTheRest).toContain("substr()");
});

test("a row of thousands of columns is cut too", async () => {
  const server = await clientOf(await shop());
  const sql = `select ${Array.from({ length: 2000 }, (_, index) => `${index} as column_${index}`).join(", ")}`;
  const { rows, cut } = await capped(server, "sql_query", { sql });
  expect(rows[0].column_100).toBe(100);
  expect(cut.toGetTheRest).toBe("Ask for fewer columns or features at a time.");
});

test("an error that quotes a huge value is capped", async () => {
  const { call } = await clientOf(await shop());
  const result = await call("sql_query", { sql: "select 1", ["x".repeat(2_000_000)]: 1 });
  expectFailure(result, "INVALID_INPUT", "…[cut]");
  expect(bytes(result.structuredContent)).toBeLessThanOrEqual(REPLY_BYTES);
});

test("any JSON value shrinks to fit, and changes only when a cut is reported", () => {
  const values = fc.array(fc.jsonValue({ stringUnit: "binary", depthSize: "medium" }), { size: "medium" });
  fc.assert(
    fc.property(values, fc.integer({ min: 50, max: 2000 }), (original, room) => {
      const { value, cuts } = shrink(original, room);
      expect(bytes(value)).toBeLessThanOrEqual(room);
      expect(cuts.length > 0).toBe(bytes(original) > room);
      expect(cuts.length > 0).toBe(JSON.stringify(value) !== JSON.stringify(original));
      expect(value.length > 0).toBe(original.length > 0);
    }),
    { seed: 1, numRuns: 500 },
  );
});
