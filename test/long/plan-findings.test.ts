import { expect, test } from "vitest";
import { engine, newStore, series } from "../support/store.ts";

/** 20,000 sales to 500 customers, in 20 shops and over two years. */
async function shop() {
  const context = await newStore();
  const { store, outside } = context;
  const fill = async (table, columns, values, count) => {
    await outside(`create table ${table} (${columns})`);
    await outside(`insert into ${table} select ${values} from ${series(count)}`);
    if (engine === "postgres") await outside(`analyze ${table}`);
  };
  await fill(
    "sales",
    "id integer not null primary key, k integer, shop integer, amount integer, ts timestamp, note varchar(9)",
    `n, n % 500, n % 20, n % 97, timestamp '2020-01-01 00:00:00' + n * interval '1' hour, cast(n as varchar(9))`,
    20_000,
  );
  await fill("customers", "k integer not null primary key, tier integer", `n, n % 7`, 500);
  await store.source.define({ name: "sales", table: "sales", time: "ts" });
  const found = async (sql, fields = {}) =>
    (await store.sql.explain({ sql, ...fields })).findings.map(({ id, place }) => `${id}: ${place?.excerpt}`);
  return { ...context, found };
}

const RECENT =
  engine === "postgres"
    ? "age(timestamp '2022-01-01', ts) < interval '30' day"
    : "date_diff('day', ts, timestamp '2022-01-01') < 30";

const SLOW = {
  "product-join: customers c": "select s.id, c.tier from sales s, customers c",
  "product-join: left join customers c on s.k = c.tier or s.shop = c.tier":
    "select s.id, c.tier from sales s left join customers c on s.k = c.tier or s.shop = c.tier",
  "product-join: join customers c on c.tier > s.amount":
    "select s.id, c.k from sales s join customers c on c.tier > s.amount",
  "product-join: join customers c on case when s.k = c.k then 1 else 0 end = 1":
    "select s.id, c.tier from sales s join customers c on case when s.k = c.k then 1 else 0 end = 1",
  "product-join: join customers c on coalesce(s.k = c.k, true)":
    "select s.id, c.tier from sales s join customers c on coalesce(s.k = c.k, true)",
  "fan-out: join sales b on a.shop = b.shop":
    "select a.k, sum(a.amount * b.amount) as x from sales a join sales b on a.shop = b.shop group by a.k",
  "per-row-subquery: select sum(amount) from sales s where s.k = c.k and s.amount > c.tier":
    "select k, (select sum(amount) from sales s where s.k = c.k and s.amount > c.tier) as x from customers c",
  "repeated-scan: sales": `select a.k, n, x from (select k, count(*) as n from sales where amount > 9 group by k) a
    join (select k, sum(amount) as x from sales where amount < 80 group by k) b on a.k = b.k`,
  "unpushed-filter: cast(ts as date) in (date '2020-03-01', date '2020-04-01')":
    "select k from sales where amount > 1 and cast(ts as date) in (date '2020-03-01', date '2020-04-01')",
  "unpushed-filter: substr(note, 1, 2) in ('12', '34')": "select k from sales where substr(note, 1, 2) in ('12', '34')",
  [`unpushed-filter: ${RECENT}`]: `select k from sales where ${RECENT}`,
  "needless-sort: order by amount":
    "select k, sum(amount) as x from (select * from sales order by amount) s group by k",
};

const WELL_WRITTEN = [
  "select k, sum(case when ts >= $at - interval '30' day then amount end) as x from sales group by k order by x",
  "select tier, sum(amount) as x from sales s join customers c on c.k = s.k group by tier",
  "select s.id, tier from sales s, customers c where c.k = s.k and extract(month from ts) = 12",
  "select k, amount / m as x from sales cross join (select max(amount) as m from sales) t",
  "select id from sales where amount > (select avg(amount) from sales)",
  "select k from customers c where not exists (select 1 from sales s where s.k = c.k)",
  "select k from customers where k not in (select k from sales where amount = 3)",
  "select * from (select k, amount, row_number() over (partition by k order by ts desc) as r from sales) s where r = 1",
  "select sum(amount) as x from (select amount from sales order by amount desc limit 10) s",
  "select k, array_agg(amount) as x from (select * from sales order by ts) s group by k",
  "select k from sales where substr(note, 2, 1) = '7'",
  "select s.id from sales s join customers c on c.k = case when s.shop = 1 or s.shop = 2 then s.k else s.amount end",
  "select a.id, b.amount from sales a join sales b on b.id = a.id + 1",
  "with t as (select k, avg(amount) as m from sales group by k) select id, amount - m as x from sales s join t on t.k = s.k",
  "select s.k, s.total, c.tier, o.total as again from spend s join customers c on c.k = s.k join spend o on o.k = c.tier",
];

test("rules find what is slow at its place, and nothing in what is well written", async () => {
  const { store, found, outside } = await shop();
  const spend = "select k, sum(amount) as total from sales group by k";
  await store.process.define({ name: "spend", entity: ["k"], sql: spend, lookback: "400 days", ttl: "900 days" });
  for (const at of ["2020-06-01", "2021-06-01"]) await store.process.run({ names: ["spend"], at });

  for (const [finding, sql] of Object.entries(SLOW)) {
    expect.soft(await found(sql), sql).toEqual([finding]);
    // What people paste reads as what the engine gives us.
    const plan = (await outside(`explain ${sql}`)).map((row) => Object.values(row).at(-1)).join("\n");
    expect.soft(await found(`explain ${sql}`, { plan }), plan).toEqual([finding]);
  }
  for (const sql of WELL_WRITTEN) {
    for (const analyze of [false, true]) expect.soft(await found(sql, { at: "2022-01-01", analyze }), sql).toEqual([]);
  }

  // A process is planned at its last run, and places count in its own text, whatever is bound into it.
  await store.process.define({ name: "sorted", entity: ["k"], sql: `${spend}\n  order by total` });
  expect(await store.sql.explain({ process: "spend" })).toMatchObject({ at: "2021-06-01T00:00:00Z", findings: [] });
  expect(await store.sql.explain({ process: "sorted" })).toMatchObject({
    at: "2022-04-14T00:00:00Z",
    findings: [{ id: "needless-sort", place: { line: 2, column: 3, excerpt: "order by total" } }],
  });

  await outside("create view pairs as select s.id, c.tier from sales s, customers c");
  expect(await found("select * from pairs p")).toEqual(["product-join: pairs p"]);

  const counted = await store.sql.explain({
    sql: "select k from sales where amount = 41 and 'secret' <> cast(k as text)",
    analyze: true,
  });
  expect(counted.plan.join("\n")).toMatch(/scan on sales \(filter pushed, ~[\d,]+ rows, 206 rows in fact/);
  expect(JSON.stringify(counted)).not.toContain("secret");
  expect(counted.ms).toBeGreaterThan(0);
});
