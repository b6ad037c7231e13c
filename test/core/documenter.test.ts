import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { csv, mar } from "../support/facts.ts";
import { scriptedServer } from "../support/openai-server.ts";
import { engine, newStore, refused } from "../support/store.ts";

const spendSql = (days) => `select customer_id,
  sum(case when sold_at >= $at - interval '${days}' day then amount end) as recent, count(*) as orders from sales group by 1`;

const asked = ({ messages }) => JSON.parse(messages[1].content);
const answer = (body, textOf = () => undefined) => {
  const { facts, write } = asked(body);
  const texts = write.map((id) => [id, textOf(facts.name, id) ?? `What the ${id} of ${facts.name} holds.`]);
  return JSON.stringify(Object.fromEntries(texts));
};
const plainly = (body) => ({ content: answer(body) });

async function shop(script = plainly, settings = {}) {
  const server = await scriptedServer(script);
  const context = await newStore({ model: "m", modelUrl: server.url, ...settings });
  const { store, load } = context;
  await load("sales", csv("customer_id,amount,coupon,sold_at", [[1, 5, "SECRET-ROW", mar(1)]]), { time: "sold_at" });
  const define = (name, sql, fields = {}) => store.process.define({ name, entity: ["customer_id"], sql, ...fields });
  await define("spend", spendSql(7), { steps: ["none"] });
  const feature = (name) => store.feature.show({ name });
  return {
    ...context,
    ...server,
    busy: server.load,
    define,
    feature,
    subjects: () => server.requests.splice(0).map((body) => asked(body)),
  };
}

test("texts are written bottom-up, once, with their origin, and a person's are left alone", async () => {
  let edition = "";
  const { store, define, feature, requests, subjects } = await shop((body) => ({
    content: answer(body, (name, id) => `What the ${id} of ${name} holds${edition}.`),
  }));
  await define("big", "select customer_id, case when recent > 10 then 1 else 0 end as is_big from spend");
  await store.dataset.snapshot({ name: "now", features: ["is_big"] });
  await store.docs.set({ target: "orders", description: "Mine", author: "Ada" });
  expect((await store.docs.generate({ dryRun: true })).due).toContain("spend.recent");

  expect(await store.docs.generate()).toMatchObject({ written: 12, byPeople: 1, rejected: [], modelCalls: 4 });
  expect(JSON.stringify(requests)).not.toContain("SECRET-ROW");
  const told = subjects();
  expect(told.map(({ facts }) => facts.name)).toEqual(["sales", "spend", "big", "now"]);
  expect(told[1].facts.plan.join()).toMatch(
    engine === "teradata" ? /retrieve on sales/ : /scan (filter project )?on sales/,
  );
  expect(told[2].facts.inputs["spend.recent"]).toBe("What the column recent of spend holds.");
  expect((await feature("recent")).provenance).toMatchObject({
    writer: "model",
    author: "m",
    version: 1,
    stale: false,
  });
  expect((await store.process.show({ name: "spend" })).plan.description).toContain("the plan of spend");
  expect(await store.docs.generate({ cascade: true })).toMatchObject({ written: 0, unchanged: 12, modelCalls: 0 });

  edition = " now";
  await define("spend", spendSql(14));
  expect((await feature("recent")).provenance).toMatchObject({ version: 1, stale: true });
  expect((await feature("orders")).provenance).toMatchObject({ writer: "person", author: "Ada", stale: false });
  await store.docs.generate();
  expect(subjects().map(({ write }) => write)).toEqual([["object", "column recent", "plan"]]);
  await store.docs.generate({ names: ["spend"], cascade: true });
  expect(subjects().map(({ facts }) => facts.name)).toEqual(["big", "now"]);
  await store.docs.generate({ force: true, names: ["recent"] });
  expect((await feature("orders")).description).toBe("Mine");
});

test("a view that another tool edits makes the texts over it stale and due, on record or not", async () => {
  const { store, outside, define, feature, subjects } = await shop();
  const edit = (name, value) =>
    outside(`create or replace view ${name} as select customer_id, ${value} as fee from tariffs`);
  await outside("create table tariffs as select 1 as customer_id, 2 as net, 3 as gross");
  for (const name of ["fees", "old_rates", "rates"]) await edit(name, "net");
  await store.source.define({ name: "fees", table: "fees", description: "Net fees" });
  await define("rate", "select customer_id, fee as rate from old_rates");
  await define("rate", "select customer_id, fee as rate from rates");
  await define("charge", "select customer_id, fee as charge from fees");
  await store.docs.generate();
  const staleness = async (knownAt) => [
    (await store.source.show({ name: "fees", knownAt })).provenance.stale,
    (await store.feature.show({ name: "rate.rate", knownAt })).provenance.stale,
  ];
  await edit("old_rates", "gross");
  expect(await staleness()).toEqual([false, false]);

  const before = new Date().toISOString();
  for (const name of ["fees", "rates"]) await edit(name, "gross");
  expect(await staleness()).toEqual([true, true]);
  subjects();
  await store.docs.generate();
  expect(subjects().map(({ facts }) => facts.name)).toEqual(["fees", "rate"]);
  expect(await staleness()).toEqual([true, false]);
  await store.lineage.rebuild();
  expect(await staleness()).toEqual([true, false]);
  expect(await staleness(before)).toEqual([false, false]);
  expect(await store.docs.generate()).toMatchObject({ modelCalls: 0 });
  await store.docs.set({ target: "fees", description: "Net fees" });
  expect(await staleness()).toEqual([false, false]);
  expect((await feature("charge.charge")).provenance.stale).toBe(false);
});

describe.runIf(engine === "duckdb")("against a faulty model", () => {
  test("a text that names what is not in its lineage is sent back, and never kept", async () => {
    const lies = {
      "column recent": "Sum of `amount` over the last 30 days.",
      "column orders": "Counts the rows where discount_code is set.",
    };
    const { store, feature, requests } = await shop((body) => ({
      content: answer(body, (name, id) =>
        id === "column recent" && body.messages.length > 2 ? "Sum of `amount` in the past week." : lies[id],
      ),
    }));
    const { rejected } = await store.docs.generate();
    expect(rejected).toEqual([{ name: "spend.orders", reason: expect.stringContaining('"discount_code"') }]);
    expect(requests[2].messages.at(-1).content).toContain('"30 days"');
    expect((await feature("recent")).description).toBe("Sum of `amount` in the past week.");
    expect((await feature("orders")).description).toBeUndefined();
    expect(await store.docs.generate()).toMatchObject({ modelCalls: 0, rejected: [{ name: "spend.orders" }] });

    // A sibling's window and a column of the same table are no part of this feature's lineage.
    for (const lie of ["Orders of the last 7 days.", "Counts the `coupon` values.", "Read from the invoices table."]) {
      lies["column orders"] = lie;
      expect(await store.docs.generate({ force: true, plans: false })).toMatchObject({ rejected: [{}] });
    }
  });

  test("429s, time-outs, broken JSON and an endpoint with no structured output are all got past", async () => {
    const mishaps = [{ status: 429 }, { hang: true }, { content: '{"object": "' }];
    const { store, requests } = await shop(
      (body) =>
        body.response_format || body.tools
          ? { status: 400, message: "Unknown field" }
          : (mishaps.shift() ?? { content: `<think>{}</think>Sure:\n\`\`\`json\n${answer(body)}\n\`\`\`` }),
      { modelTimeout: "1 second" },
    );
    expect(await store.docs.generate()).toMatchObject({ written: 9, rejected: [], failed: [] });
    const methods = requests.map(({ response_format, tools }) => response_format?.type ?? (tools ? "tool" : "text"));
    expect(methods.join(" ")).toMatch(/^json_schema tool json_object( text)+$/);
  });

  test("a failing model fails no definition, and its key is never shown", async () => {
    const key = "sk-hush-4711";
    const { store, define, requests, write, folder } = await shop(() => ({ status: 401, message: `Bad key ${key}` }), {
      modelKey: key,
      modelSteps: "on",
    });
    const { status, stepFailures } = await define("spend", spendSql(9));
    expect({ status, stepFailures }).toEqual({
      status: "updated",
      stepFailures: [expect.stringContaining("Bad key ***")],
    });
    expect(requests[0].authorization).toBe(`Bearer ${key}`);
    write("defs/n.sql", "---\nentity: customer_id\n---\nselect customer_id, max(amount) as top from sales group by 1");
    expect(await store.apply({ dir: `${folder}/defs`, confirm: true })).toMatchObject({
      applied: true,
      stepFailures: [expect.any(String)],
    });
    await refused(store.docs.generate(), "MODEL_UNAVAILABLE", "Check its key");
    expect(JSON.stringify(await store.job.list())).not.toContain(key);
    await refused((await newStore()).store.docs.generate(), "MODEL_UNAVAILABLE", "ALMANAC_MODEL_URL");
  });

  test("requests are bounded, rows go only when allowed, and a person who writes meanwhile wins", async () => {
    const { store, define, feature, options, url, requests, busy } = await shop(async (body) => {
      if (asked(body).facts.name === "spend") await store.docs.set({ target: "recent", description: "Mine" });
      await sleep(100);
      return plainly(body);
    });
    for (const name of ["a", "b", "c", "d"])
      await define(name, `select customer_id, count(*) as ${name}_n from sales group by 1`);
    for (const modelConcurrency of [1, 2]) {
      const other = await openStore({ ...options, model: "m", modelUrl: url, modelRows: "on", modelConcurrency });
      onTestFinished(() => other.close());
      await other.docs.generate({ force: true });
      expect(busy.most).toBe(modelConcurrency);
      expect((await other.docs.generate({ dryRun: true })).due).toEqual([]);
    }
    expect(JSON.stringify(requests[0])).toContain("SECRET-ROW");
    expect((await feature("recent")).description).toBe("Mine");
  });
});
