import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { byEngine, engine, newStore } from "../support/store.ts";
import { cases, NOT_ON_TRINO, ownCases, trinoCases } from "./reading-cases.ts";

const expectedLines = () => readFileSync(new URL("reading-expected.txt", import.meta.url), "utf8").split("\n");

const expectWholeWording = (lines) => expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("reading-expected.txt");

function expectWording(lines) {
  if (engine !== "trino") return expectWholeWording(lines);
  const alike = (some) => some.filter((line) => line !== "" && !NOT_ON_TRINO.test(line));
  return expect(alike(lines)).toEqual(alike(expectedLines().map((line) => line.replace("2 weeks", "14 days"))));
}

async function shop() {
  const opened = await newStore();
  const sales =
    "customer_id,order_id,product,channel,amount,quantity,cancelled,ts\n1,1,a,web,2.5,1,false,2025-01-01 10:00:00\n";
  await opened.load("sales", sales, { time: "ts" });
  const define = (name, fields) => opened.store.process.define({ name, entity: ["customer_id"], ...fields });
  const items = async () => JSON.parse((await opened.store.docs.export({ format: "json" })).text).items;
  return { ...opened, define, items };
}

// Most of these cases are not Teradata's SQL. The next test has those that are.
test.skipIf(engine === "teradata")(
  "varied SQL reads the same on every engine, and what has no wording is quoted",
  async () => {
    const { store, load, outside, define, items } = await shop();
    await load("customers", "customer_id,country,age\n1,DE,30\n");
    await load("products", "product,margin\na,0.5\n");
    await outside(`create view by_customer as select customer_id, count(*) as n, sum(amount) as viewed_spend
    from sales where channel = 'web' and not cancelled group by customer_id`);
    await store.source.define({
      name: "per_product",
      sql: "select customer_id, product, sum(quantity) as sold from sales group by 1, 2",
    });
    for (const [name, fields] of Object.entries(engine === "trino" ? trinoCases : cases)) await define(name, fields);
    const own = Object.entries(byEngine(ownCases));
    await define("own", {
      sql: `select customer_id, ${own.map(([sql], at) => `${sql} as f${at}`).join()} from sales group by 1`,
    });

    const all = (await items()).filter(({ kind }) => kind === "feature" || kind === "process");
    const definitionOf = (wanted) => all.find(({ name }) => name === wanted).definition;
    for (const [at, [, start]] of own.entries())
      expect.soft(definitionOf(`own.f${at}`).text.slice(0, start.length)).toBe(start);
    const shared = all.filter(({ name }) => !name.startsWith("own"));
    await expectWording(shared.map(({ name, definition }) => `${name}: ${definition.text}`));

    expect((await store.feature.show({ name: "profit" })).definition).toMatchObject({
      aggregates: ["sum"],
      tables: ["customers", "sales", "products"],
      windows: [{ origin: "filter", column: "sales.ts", from: "30 days" }],
      filters: ["country is not 'FR'"],
      joins: [
        { type: "left", tables: ["sales"] },
        { type: "left", tables: ["products"], on: "sales.product is products.product" },
      ],
      grain: ["customer_id"],
      columns: ["sales.amount", "products.margin"],
    });
    expect(definitionOf("looked_back.recent").windows).toMatchObject([
      { origin: "lookback", from: "90 days" },
      { origin: "filter", from: "7 days" },
    ]);
    expect(definitionOf("running.week")).toMatchObject({
      windows: [{ origin: "frame", from: "7 days" }],
      grain: ["customer_id", "ts"],
    });
    expect(definitionOf("totals.orders").aggregates).toEqual(["count distinct"]);
    expect(definitionOf("derived.place").columns).toEqual(["totals.spend", "sales.amount"]);
    // Unknown is not the same as none.
    expect(definitionOf("rolled_up.all_told")).not.toHaveProperty("filters");
    expect(definitionOf("correlated.buys")).not.toHaveProperty("filters");
    expect(definitionOf("totals.slope")).not.toHaveProperty("aggregates");
  },
);

test.runIf(engine === "teradata")("Teradata's SQL reads as the same query does elsewhere", async () => {
  const { load, define, items } = await shop();
  await load("customers", "customer_id,country,age\n1,DE,30\n");
  const { everyone, repeats, right_kept, rolled_up, picked_first } = cases;
  const top = picked_first.sql.replace("select *", "sel top 100 *").replace(" limit 100", "");
  const month = everyone.sql.replace("$at - interval '1' month", "add_months($at, -1)");
  const same = { everyone: { sql: month }, repeats, right_kept, rolled_up, picked_first: { sql: top } };
  for (const [name, fields] of Object.entries(same)) await define(name, fields);
  const read = (await items()).filter(({ kind }) => kind === "feature" || kind === "process");
  expect(read.map(({ name, definition }) => `${name}: ${definition.text}`)).toEqual(
    expectedLines().filter((line) => /^\w*/.exec(line)[0] in same),
  );
});

test("show and ask give the definition of the version asked for, and say who wrote a description", async () => {
  const { store, define } = await shop();
  await store.source.define({
    name: "kept",
    sql: "select customer_id, amount, ts from sales where quantity > 0",
    time: "ts",
    inclusive: true,
  });
  const sql = (aggregate) => `select customer_id, ${aggregate}(amount) as spend from kept group by customer_id`;
  await define("money", { sql: sql("sum"), lookback: "30 days", defaults: { spend: 0 } });
  await store.docs.set({ target: "spend", description: "Revenue", author: "Ada" });
  const { runs } = await store.process.run({ names: ["money"], at: "2025-01-02" });
  await store.dataset.snapshot({ name: "today", features: ["spend"] });
  await define("money", { sql: sql("avg") });

  expect(await store.feature.show({ name: "spend", knownAt: runs[0].id })).toMatchObject({
    definition: {
      text: "The sum of amount over the rows of kept in the 30 days up to the instant, for each customer_id. 0 when there are none.",
    },
    provenance: { writer: "person", author: "Ada", stale: false },
  });
  expect((await store.process.show({ name: "money" })).features[0].provenance.stale).toBe(true);
  expect((await store.source.show({ name: "kept" })).definition.text).toBe(
    "3 columns, selected from the rows of sales before the instant, where quantity is more than 0. Each row's time is its ts, and a process sees the row from that time on.",
  );
  expect((await store.dataset.show({ name: "today" })).definition.text).toBe(
    "A snapshot of 1 feature column from money, as of the moment it is read.",
  );
  const { answer } = await store.ask({ question: "what is spend" });
  expect(answer).toContain("The average of amount over the rows of kept up to the instant");
  expect(answer).toContain("Its definition has changed since");
});

test("a query that doubles at each step is read at once, and briefly", async () => {
  const { store, define } = await shop();
  const steps = Array.from({ length: 14 }, (_, at) => `s${at + 1} as (select customer_id, x + x as x from s${at})`);
  await define("deep", {
    sql: `with s0 as (select customer_id, amount as x from sales), ${steps.join()} select customer_id, sum(x) as x from s14 group by 1`,
  });
  expect((await store.feature.show({ name: "deep.x" })).definition.text.length).toBeLessThan(1300);
});

test("a window is a fact however its condition is written", async () => {
  const { define, items } = await shop();
  const recent = "ts >= $at - interval '7' day";
  const onTeradata = engine === "teradata";
  const countOf = (test) => (onTeradata ? `count(case when ${test} then 1 end)` : `count(*) filter (where ${test})`);
  const windows = {
    month: countOf(`ts >= ${onTeradata ? "trunc($at, 'MM')" : "date_trunc('month', $at)"}`),
    shifted: countOf("ts + interval '14' day > $at"),
    either: countOf(`${recent} or amount > 1`),
    weighed: `sum(case when ${recent} then amount else -amount end)`,
    share: `avg(case when ${recent} then 1 else 0 end)`,
    none: countOf("ts < $at"),
  };
  const columns = Object.entries(windows).map(([name, sql]) => `${sql} as w_${name}`);
  await define("p", { sql: `select customer_id, ${columns.join()} from sales group by 1` });
  const facts = (await items())
    .filter(({ kind }) => kind === "feature")
    .map(({ name, definition }) => [name, definition.windows.map(({ column }) => column), definition.filters.length]);
  expect(facts).toEqual(
    expect.arrayContaining([
      ["p.w_month", ["sales.ts"], 0],
      ["p.w_shifted", ["sales.ts"], 0],
      ["p.w_either", ["sales.ts"], 1],
      ["p.w_weighed", ["sales.ts"], 0],
      ["p.w_share", ["sales.ts"], 0],
      ["p.w_none", [], 1],
    ]),
  );
});

test.runIf(engine === "duckdb")("a star's REPLACE and RENAME are followed", async () => {
  const { store, define } = await shop();
  const changed = "select * replace (-amount as amount) rename (quantity as units) from sales";
  await define("p", { sql: `select customer_id, sum(amount * units) as owed from (${changed}) group by 1` });
  expect((await store.feature.show({ name: "owed" })).definition.text).toContain("((minus amount) times quantity)");
});
