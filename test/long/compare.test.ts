import { expect, test } from "vitest";
import { newStore } from "../support/store.ts";

const SCHEMA = `
  create table customer (id integer primary key, name varchar not null, region varchar, joined date, vip boolean);
  create table orders (id integer primary key, customer integer, at_time timestamp, status enum('new', 'paid', 'void'), total decimal(10, 2));
  create table line (order_id integer not null, nr smallint not null, sku varchar, qty integer, price double, tags varchar[], primary key (order_id, nr));
  create table sku (sku varchar unique, "EXPR$0" integer, kind varchar);
  create view paid as select * from orders where status = 'paid'`;

/** In each `«right|wrong|…»`, any wrong form makes another query. */
const WRONG = [
  `select c.id, count(«o.id|*») as n, «coalesce(sum(o.total), 0)|sum(o.total)» as s from customer c «left|inner|full» join orders o
   on o.customer = c.id «and|where» o.at_time «>=|>» $at - interval '«30|31»' day and o.at_time «<|<=» $at group by c.id`,
  `select «distinct|» c.region from customer c join paid o on o.customer = c.id join line l on l.order_id = o.id join sku s on s.sku = l.sku
   where c.name like '«A%z|A%»' and «c.vip|true» and o.total «>|>=» 99.99 and l.qty * l.price «>=|>» 500 and s.kind in ('toy'«, 'book'|»)
   and s."EXPR$0" «<>|>» 7 and extract(month from o.at_time) «=|>=» 11`,
  "select customer from orders where total > 0 group by customer having count(«distinct status|status») «>=|>» 2 and count(*) «>|>=» 6 and sum(total) «<|<=» 1000",
  "select id, min(total) over (partition by customer order by at_time, id rows between «17|18|unbounded» preceding and «3|4» following) as m from orders",
  "select customer from orders group by customer having count(*) «>=|>» 50",
  "select id from orders order by total desc, id limit «100|101»",
  `select id, sum(total) over (partition by customer order by at_time, id rows between «6|7|unbounded» preceding and «current row|1 preceding») as s,
   count(*) over («partition by customer|» order by at_time range between interval «7|8» day preceding and current row) as n,
   «rank|dense_rank»() over (order by total) as r, lag(total, «2|1») over (order by id) as l from orders`,
  "select region from customer where id not in (select customer from orders «|where customer is not null») «union|union all|except» select kind from sku",
  `select o.id from orders o where «not|» exists (select 1 from orders p where p.customer «=|is not distinct from» o.customer
   and p.at_time < o.at_time and p.at_time «>|>=» o.at_time - interval 90 day «and p.status <> 'void'|»)`,
  `with d as (select customer, date_diff('day', max(at_time), $at) as idle, round(avg(total), «1|2») as mean from orders group by 1)
   select customer, mean, case when idle «<|<=» 45 then 'warm' when idle «between 45 and 180|< 180» then 'cool' end as k from d`,
  "select customer, total from orders qualify row_number() over (partition by «customer|status» order by at_time «desc|asc» nulls «last|first») = 1",
  "select order_id, «round|floor»(sum(qty * price)) as s, «max|min»(len(tags)) as t from line where «lower(sku)|sku» = 'x1' or substr(sku, 2, 2) «=|>=» 'zz' group by 1",
];

const SAME = [
  ["select distinct id from customer where name is not null", "select id from customer"],
  ["select l.* from line l left join sku s on s.sku = l.sku", "select * from line"],
  [
    "select order_id, round(sum(price * 0.1), 2) as s from line group by 1",
    "select order_id, round(sum(price) * 0.1, 2) as s from line group by 1",
  ],
  ["select sum(price / 3) - sum(price) / 3 as z from line", "select sum(price) * 0 as z from line"],
  [
    "select id from orders where year(at_time) = 2011",
    "select id from orders where at_time >= '2011-01-01' and at_time < '2012-01-01'",
  ],
  [
    "select c.id, o.id as o from customer c full join orders o on o.customer = c.id",
    "select c.id, o.id as o from orders o full join customer c on o.customer = c.id",
  ],
  [
    "select id, (select max(p.total) from orders p where p.customer = o.customer) as m from orders o",
    "select id, case when customer is not null then max(total) over (partition by customer) end as m from orders",
  ],
  [
    "select id from orders order by total, id limit 3",
    "select id from orders qualify row_number() over (order by total, id) <= 3",
  ],
];

const BY_CHANCE = [
  [
    "select customer from orders group by 1 order by count(*) desc limit 1",
    "select customer from orders group by 1 order by count(*) desc, customer desc limit 1",
  ],
  ["select distinct region from customer limit 2", "select region from customer group by 1 order by 1 desc limit 2"],
  [
    "select string_agg(distinct name) as s from customer",
    "select string_agg(distinct name order by name) as s from customer",
  ],
  [
    "select any_value(n) as n from (select count(*) as n from orders group by customer)",
    "select max(n) as n from (select count(*) as n from orders group by customer)",
  ],
  [
    "select id, lag(id) over w as l from orders window w as (order by total)",
    "select id, lag(id) over (order by total, id desc) as l from orders",
  ],
  ["select distinct on (customer) id from orders", "select max(id) as id from orders group by customer"],
  ["select id from orders using sample 5", "select id from orders"],
];

function variantsOf(template) {
  const parts = template.split(/«(.*?)»/);
  const spell = (changed, form) =>
    parts.map((part, at) => (at % 2 === 0 ? part : part.split("|")[at === changed ? form : 0])).join("");
  return parts.flatMap((part, at) =>
    at % 2 === 0
      ? []
      : part
          .split("|")
          .slice(1)
          .map((_, form) => [spell(), spell(at, form + 1)]),
  );
}

test("sql.compare tells wrong rewrites from right ones and from chance", { timeout: 300_000 }, async () => {
  const { store, outside } = await newStore();
  for (const statement of SCHEMA.split(";")) await outside(statement);
  const unexpected = [];
  const cases = { different: WRONG.flatMap(variantsOf), no_difference_found: SAME, inconclusive: BY_CHANCE };
  for (const [expected, pairs] of Object.entries(cases)) {
    const effort = expected === "different" ? "normal" : "quick";
    for (const [a, b] of pairs) {
      const { verdict, reason } = await store.sql.compare({ a, b, at: "2024-03-10T06:00:00Z", effort });
      if (verdict !== expected) unexpected.push({ a, b, verdict, reason });
    }
  }
  expect(unexpected).toEqual([]);
});

test("sql.compare cuts a difference in many real rows down to the one that matters", async () => {
  const { store, outside } = await newStore();
  await outside(
    "create table t as select n % 100 as k, md5(n::varchar) as code, n * 0.01::double as x from range(50000) as r (n)",
  );
  const sum = (where) => `select k, round(avg(x), 2) as s, count(*) as n from t ${where} group by k`;
  const { counterexample } = await store.sql.compare({
    a: sum(""),
    b: sum("where md5(code) is distinct from md5(md5('4' || '07' || '11'))"),
    effort: "quick",
  });
  expect(counterexample).toMatchObject({
    origin: "real",
    shrunk: true,
    tables: [{ rows: [{ code: expect.stringMatching(/^\w{32}$/) }] }],
  });
});

test("sql.compare stops a query that never ends", async () => {
  const { store } = await newStore();
  const endless = "with recursive r (n) as (select 1 union all select n from r) select count(*) as n from r";
  expect(await store.sql.compare({ a: endless, b: endless, timeLimit: "200ms" })).toMatchObject({
    verdict: "inconclusive",
  });
});
