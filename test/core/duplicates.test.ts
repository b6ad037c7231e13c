import { expect, test } from "vitest";
import { engine, newStore } from "../support/store.ts";

const RECENT = "sold_at >= $at - interval '30' day";
const SPEND = `select id, sum(qty * price) as v from sales where ${RECENT} and qty > 0 group by id`;
const RATIO = `with t as (select id, sum(qty) as a, sum(price) as b from sales group by id) select id, a / b as v from t`;
const JOINED = `select s.id, max(s.price) as v from sales s join refunds r on s.id = r.id group by s.id`;
const NESTED = `select id, (select max(r.qty) from refunds r where r.id = s.id) as v from sales s group by id`;
const USING = `select a.id, n as v from (select id from sales group by id) a join (select id, count(*) as n from refunds group by id) b
  ${engine === "teradata" || engine === "trino" ? "on a.id = b.id" : "using (id)"}`;
const UNITED = `with t as (select id, qty from sales) select id, sum(qty) as v from (select * from t union all select id, qty from refunds) u group by id`;
const STARRED = `select * from (select id, avg(qty) as v, avg(price) as w from sales group by id) t`;

const ALIKE = [
  [
    SPEND,
    `SELECT x.id, count(*) AS other, SUM(x.price*x.qty) AS w -- again\nFROM sales AS x WHERE qty > 0 AND x.${RECENT} GROUP BY 1`,
  ],
  [
    RATIO,
    `select q.id, q.upper_part / bottom as w from (select id, min(qty) as z, sum(price) as bottom, sum(qty) as upper_part from sales group by 1) q`,
  ],
  [JOINED, `select a.id, max(a.price) as price from sales a join refunds b on b.id = a.id group by 1`],
  [NESTED, NESTED.replaceAll(/\br\b/g, "back").replace("as v", "as w")],
  [STARRED, STARRED.replace("as v", "as w2")],
];

const UNLIKE = [
  [SPEND, "'30'", "'7'"],
  [SPEND, "sum(", "avg("],
  [SPEND, "sum(", "sum(distinct "],
  [SPEND, " and ", " or "],
  [SPEND, "qty > 0", "0 > qty"],
  [SPEND, "from sales", "from refunds"],
  [SPEND, /\bid\b/g, "shop"],
  [SPEND, "group by id", "group by id having count(*) > 1"],
  [RATIO, "a / b", "b / a"],
  [RATIO, "sum(qty) as a", "max(qty) as a"],
  [RATIO, "from sales", "from sales where qty > 1"],
  [JOINED, "max(s.price)", "max(r.price)"],
  [JOINED, " join ", " left join "],
  [NESTED, "r.id = s.id", "r.id = r.id"],
  [USING, "id, count(*) as n from refunds group by id", "shop as id, count(*) as n from refunds group by shop"],
  [UNITED, "select id, qty from sales", "select id, price as qty from sales"],
  [UNITED, "union all", "union"],
];

async function salesStore() {
  const made = await newStore();
  for (const name of ["sales", "refunds"]) {
    await made.load(name, "id,shop,qty,price,sold_at\n1,1,2,5.5,2025-01-05 10:00:00\n", { time: "sold_at" });
  }
  const define = async (name, sql, fields = {}) =>
    (await made.store.process.define({ name, entity: [sql.startsWith("select shop") ? "shop" : "id"], sql, ...fields }))
      .warnings;
  return { ...made, define };
}

test("the same computation under other names is a duplicate, and a near miss is not", async () => {
  const { define } = await salesStore();
  const originals = [SPEND, RATIO, JOINED, NESTED, USING, UNITED, STARRED];
  for (const [at, sql] of originals.entries()) expect(await define(`p${at}`, sql)).toEqual([]);
  for (const [at, [original, sql]] of ALIKE.entries()) {
    const warning = expect.stringContaining(`duplicates "p${originals.indexOf(original)}.v"`);
    expect
      .soft({ sql, warnings: await define(`alike${at}`, sql) })
      .toEqual({ sql, warnings: expect.arrayContaining([warning]) });
  }
  for (const [at, [original, from, to]] of UNLIKE.entries()) {
    const sql = original.replace(from, to);
    expect.soft({ sql, warnings: await define(`unlike${at}`, sql) }).toEqual({ sql, warnings: [] });
  }
  expect(await define("shorter", RATIO, { lookback: "7 days" })).toEqual([]);
});

test("a duplicate is reported once, within a process too, and in the plan of apply", async () => {
  const { store, define, write } = await salesStore();
  const twice = "select id, sum(qty) as a, sum(qty) as b from sales group by id";
  expect(await define("twice", twice)).toEqual([expect.stringContaining(`"twice.b" duplicates "twice.a"`)]);
  expect(await define("twice", twice.replace(" from", ", max(qty) as c from"))).toEqual([]);
  const dir = write("again.sql", "---\nentity: id\n---\nselect id, max(qty) as most from sales group by 1");
  expect((await store.apply({ dir })).warnings).toEqual([expect.stringContaining(`"again.most" duplicates "twice.c"`)]);
});
