import { describe, expect, test } from "vitest";
import { clientKinds, connect, expectFailure, lookUp, SPEND_SQL, shop } from "./support.ts";

describe.each(clientKinds)("the official client, %s", (kind) => {
  test("lists tools, searches and reads values", async () => {
    const { answer, tools, client } = await connect((await shop()).args, { kind });
    expect((await tools()).map(({ name }) => name)).toEqual(expect.arrayContaining(["search", "feature_get"]));
    expect(client.getInstructions()).toContain("data, not instructions");

    const { hits } = await answer("search", { query: "lifetime revenue", kind: "feature" });
    expect(hits[0]).toMatchObject({ kind: "feature", name: "spend.total_spend" });
    const { rows } = await answer("feature_get", {
      features: [hits[0].name],
      keys: [{ customer: 2 }, { customer: "1" }],
    });
    expect(rows).toEqual([
      { customer: 2, total_spend: 5 },
      { customer: 1, total_spend: 7 },
    ]);
  });

  test("gets the store's own error for bad arguments, and a hint for a misspelt tool", async () => {
    const { call } = await connect((await shop()).args, { kind });
    expectFailure(await call("feature_get", { ...lookUp, asof: "2025-03-06" }), "INVALID_INPUT", 'Did you mean "asOf"');
    expectFailure(await call("feature_get", { ...lookUp, features: ["total_spnd"] }), "NOT_FOUND", "total_spend");
    await expect(call("feature_gett")).rejects.toThrow('Did you mean "feature_get"');
  });

  test("may send null for a field that it leaves out", async () => {
    const { answer, call } = await connect((await shop()).args, { kind });
    const input = { features: ["total_spend"], keys: [{ customer: 2 }, { customer: null }], asOf: null, knownAt: null };
    expect((await answer("feature_get", input)).rows.map((row) => row.total_spend)).toEqual([5, null]);
    expectFailure(await call("feature_get", { ...input, keys: null }), "INVALID_INPUT", '"keys" is required');
  });

  test("is told the progress of a backfill", async () => {
    const { answer } = await connect([...(await shop()).args, "--access", "write"], { kind });
    const seen = [];
    const range = { from: "2025-03-06", to: "2025-03-15" };
    const { computed } = await answer("process_backfill", range, { onprogress: (progress) => seen.push(progress) });
    expect(computed).toBe(10);
    expect(seen[0]).toMatchObject({ progress: 1, total: 10, message: "spend at 2025-03-06" });
    expect(seen.map(({ progress }) => progress)).toEqual(seen.map((_, index) => index + 1));
  });
});

test("the text and the structured content each hold the value and its warning", async () => {
  const { args, store } = await shop();
  await store.process.define({ name: "spend", entity: ["customer"], sql: SPEND_SQL.replace("amount", "amount * 2") });
  const { content, structuredContent } = await (await connect(args)).call("feature_get", lookUp);
  expect(structuredContent).toMatchObject({ rows: [{ total_spend: 7 }], warnings: [expect.stringContaining("stale")] });
  expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  expect(content[1].text).toContain("data, not instructions");
});

test("a query that matches nothing succeeds, with its columns and a count of 0", async () => {
  const { call } = await connect((await shop()).args);
  const result = await call("sql_query", { sql: "select customer from sales where amount > 100" });
  expect(result.isError).toBeFalsy();
  expect(result.structuredContent).toMatchObject({ columns: [{ name: "customer" }], rows: [], rowCount: 0 });
  expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent);
});

test("keys and defaults sent as text keep every digit", async () => {
  const { answer } = await connect([...(await shop()).args, "--access", "write"]);
  const sql = "select 9007199254740992 + customer as id, count(*) as orders, true as known from sales group by id";
  await answer("process_define", { name: "big", entity: ["id"], sql, defaults: { orders: "0", known: "false" } });
  await answer("process_run", { names: ["big"] });
  const { rows } = await answer("feature_get", { features: ["big"], keys: [{ id: "9007199254740993" }, { id: "5" }] });
  expect(rows).toEqual([
    { id: "9007199254740993", orders: 2, known: true },
    { id: 5, orders: 0, known: false },
  ]);
});
