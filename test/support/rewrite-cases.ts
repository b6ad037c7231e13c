import { PRIMARY_KEY } from "./store.ts";

export const AT = "2024-03-15T10:30:00Z";

const TIMES = [
  "2022-12-31 23:59:59.999999",
  "2023-01-01 00:00:00",
  "2023-12-31 23:59:59.999999",
  "2024-01-01 00:00:00",
  "2024-02-01 00:00:00",
  "2024-02-13 10:30:00",
  "2024-02-14 00:00:00",
  "2024-02-14 10:30:00",
  "2024-02-14 23:00:00",
  "2024-02-15 00:00:00",
  "2024-02-29 23:59:59.999999",
  "2024-03-01 00:00:00",
  "2024-03-10 23:00:00",
  "2024-03-11 00:00:00",
  "2024-03-15 00:00:00",
  "2024-03-15 10:30:00",
  "2024-03-16 00:00:00",
  "2024-04-01 00:00:00",
];
const CODES = ["'ab1'", "'ab'", "'a_c'", "'abc'", "'b'", "null", "''"];
const order = (time, n) =>
  `${n}, ${n % 5 === 4 ? "null" : n % 4}, ${n % 6 === 5 ? "null" : n % 3}, ${CODES[n % 7]}, ` +
  (time ? `timestamp '${time}', timestamp '${time}', date '${time.slice(0, 10)}'` : "null, null, null");

/** Times on both sides of each boundary, NULLs in every column that may hold one, and ties. */
export const SET_UP = [
  `create table orders (id integer not null ${PRIMARY_KEY}, who integer, qty integer, code varchar(9),
     ts timestamp(6), zoned timestamp with time zone, d date)`,
  `create table people (who integer not null ${PRIMARY_KEY}, town varchar(9))`,
  ...[...TIMES, null, null].map((time, n) => `insert into orders values (${order(time, n)})`),
  ...["0, 'x'", "1, 'x'", "2, null", "9, 'y'"].map((row) => `insert into people values (${row})`),
];

/** A function of a column, and a constant. Each pair is tried in every comparison, both ways round. */
export const RANGES = {
  any: [
    ["extract(year from ts)", "2023"],
    ["extract(year from d)", "2024"],
    ["cast(ts as date)", "date '2024-02-14'"],
    ["ts + interval '30' day", "$at"],
    ["qty - 1", "1"],
  ],
  counted: [
    ["cast(ts as date)", "cast($at as date) - 30"],
    ["cast($at as date) - cast(ts as date)", "30"],
    ["d + 30", "cast($at as date)"],
  ],
  trino: [
    ["year(ts)", "year($at)"],
    ["date_trunc('month', ts)", "date '2024-02-14'"],
    ["date_trunc('week', ts)", "timestamp '2024-03-11 00:00:00'"],
  ],
  both: [
    ["extract(year from zoned)", "extract(year from $at) - 1"],
    ["ts::date", "'2024-02-29'"],
    ["zoned::date", "$at - interval '30 days'"],
    ["date_trunc('month', ts)", "date '2024-02-14'"],
    ["date_trunc('month', d)", "date_trunc('month', $at) - interval '1 month'"],
    ["date_trunc('month', ts)", "date_trunc('week', $at)"],
    ["date_trunc('week', ts)", "timestamp '2024-03-11 00:00:00'"],
    ["date_trunc('quarter', zoned)::date", "date_trunc('quarter', $at)"],
    ["date_trunc('minute', ts)", "$at"],
    ["left(ts::text, 7)", "'2024-02'"],
    ["$at - ts", "'30 days'::interval"],
  ],
  duckdb: [
    ["year(ts)", "year($at)"],
    ["strftime(ts, '%Y-%m')", "'2024-02'"],
    ["strftime(d, '%Y%m%d')", "strftime($at, '%Y%m%d')"],
    ["date_diff('day', ts, $at)", "30"],
    ["date_diff('day', $at, zoned)", "-29"],
    ["datediff('month', d, $at)", "1"],
    ["date_diff('year', ts, date '2024-06-01')", "1"],
    ["ts - interval 1 week", "date '2024-02-07'"],
  ],
  postgres: [
    ["to_char(ts, 'YYYY-MM')", "to_char($at, 'YYYY-MM')"],
    ["to_char(zoned, 'YYYYMMDD')", "'20240214'"],
  ],
};

const where = (condition) => `select id from orders where ${condition}`;
const latest = (items, keys) =>
  `select ${items} from (select o.*, row_number() over (partition by who order by ${keys}) as rn from orders o) x where rn = 1`;
const TOTALS = "(select who, sum(qty) as total, max(ts) as seen from orders group by who)";

/**
 * For each rule, queries that it rewrites and near misses that it leaves alone. A query may begin with the engines that
 * can run it, `both:` being DuckDB and PostgreSQL, `keyed:` those with primary keys, and `counted:` those that add numbers
 * to dates. What follows ` => ` must be in the rewrite.
 */
export const CASES = {
  "range-filter": {
    rewrites: [
      where(
        "extract(year from ts) = 2024 and qty > 0 and extract(month from ts) = 2 => ts < timestamp '2024-03-01 00:00:00' and qty > 0",
      ),
      where(
        "not extract(year from d) in (2022, 2023) or cast(ts as date) not between date '2024-01-01' and date '2024-03-15'",
      ),
      where("not cast(ts as date) between date '2024-02-14' and date '2024-02-29' => not (ts >="),
      `duckdb: ${where("strftime(ts, '%Y-%m') = strftime(d, '%Y-%m') and strftime(zoned, '%Y%m%d') <= strftime(d, '%Y%m%d') => cast(zoned as date) <=")}`,
      `postgres: ${where("to_char(ts, 'YYYY-MM') = to_char(d, 'YYYY-MM') => date_trunc('month', d)")}`,
      where("substr(code, 1, 2) = 'ab' => code like 'ab%'"),
      `both: ${where("extract(month from d) = extract(month from $at) and extract(year from d) = extract(year from $at)")}`,
      `both: ${where("extract(day from $at - ts) <= 30 and date_part('day', $at - ts) >= 30 => ts > $at - interval '31' day")}`,
      "select p.who, o.id from people p left join (select * from orders) o on o.who = p.who and extract(year from o.ts) = 2023",
    ],
    leaves: [
      where("extract(month from ts) = 2 or extract(year from ts) = qty"),
      where("substr(code, 1, 2) = 'a_' or substr(code, 1, 3) = 'ab' or substr(code, 2, 2) = 'ab'"),
      `both: ${where("ts + interval '1 month' > $at or (zoned at time zone 'Asia/Tokyo')::date = date '2024-02-15'")}`,
      `both: ${where("extract(day from $at - ts) >= 0 or ts::date = '2024-02-14 10:00:00' or code::date = date '2024-01-01'")}`,
      `duckdb: ${where("strftime(ts, '%Y-%m') > '2024-1' or strftime(ts, '%m-%Y') > '01-2024' or date_sub('day', ts, $at) < 3")}`,
      `duckdb: ${where("strftime(ts, '%Y-%m') = strftime(d, '%Y%m') or strftime(ts, '%m') = strftime(d, '%m')")}`,
      `teradata: ${where("cast(zoned as date) = date '2024-02-14'")}`,
      "select extract(year from ts) as y from orders group by 1 having extract(year from ts) = 2024",
    ],
  },
  "unused-join": {
    rewrites: [
      "keyed: select o.id from orders o left join people p on p.who = o.who and p.town = 'x' where qty > 0 => orders o where",
      `select p.town from people p left join ${TOTALS} t on t.who = p.who`,
      "select p.who, max(p.town) as m from people p left join orders o on o.who = p.who group by p.who",
      "both: select who, qty from orders left join people using (who)",
    ],
    leaves: [
      "select p.town from people p left join orders o on o.who = p.who",
      "select count(*) as n from people p left join orders o on o.who = p.who",
      "select o.id from orders o join people p on p.who = o.who",
      "select o.id from orders o left join people p on p.who = o.who or p.who = 9",
      "select o.id from orders o left join people p on p.who = p.who",
      "select o.id from orders o left join people p on p.who = o.who where exists (select 1 from orders i where i.code = town)",
      "both: select * from orders o left join people p on p.who = o.who",
      "both: select count(p) as n from orders o left join people p on p.who = o.who",
      "select p.town from people p left join (select who from orders group by rollup (who)) t on t.who = p.who",
    ],
  },
  "unused-columns": {
    rewrites: [
      `with t as ${TOTALS} select a.total from t a join t b on a.who = b.who => sum(qty) as total from`,
      "select one from (select 1 as one, count(*) as n, max(id) as m from orders) x => count(*) as n from",
      "both: select n from (select code, qty, count(*) as n, min(id) as m from orders group by 1, 2) x => code, qty, count(*) as n from",
      "duckdb: select n from (select code, count(*) as n, min(id) as m from orders group by all) x => code, count(*) as n from",
    ],
    leaves: [
      "select who from (select distinct who, qty from orders) x",
      `select x.* from ${TOTALS} x`,
      "both: select id from (select id, unnest(array[1, 2]) as n from orders) x",
      "both: select id from (select id, -id as back from orders order by back limit 3) x",
      "both: select a from (select id, who from orders) x (b, a)",
    ],
  },
  "unused-with": {
    rewrites: [
      "with a as (select id from orders), b as (select id from a), c as (select who from people) select who from c => with c as",
    ],
    leaves: ["both: with orders as (select id from orders where id < 3) select id from orders"],
  },
  "needless-order": {
    rewrites: [
      "both: with a as (select * from orders order by ts), b as (select * from a) select who, sum(qty) as q from b group by 1",
      `both: ${where("who in (select who from people order by town)")}`,
    ],
    leaves: [
      "both: select id from (select * from orders order by ts) x",
      "both: select sum(id) as n from (select * from orders order by id limit 3) x",
      "both: select array_agg(id) as ids from (select * from orders order by id desc) x",
      "both: select sum(id) as n from (select distinct on (who) * from orders order by who, id) x",
    ],
  },
  "needless-distinct": {
    rewrites: [
      "select distinct who, count(*) as n from orders group by 1",
      "keyed: select distinct id, qty from orders",
      where("who not in (select distinct qty from orders where qty > 0)"),
      "select max(qty) as m, count(distinct who) as n from (select distinct who, qty from orders) x",
    ],
    leaves: [
      "select distinct count(*) as n from orders group by who",
      "select distinct who from orders group by rollup (who)",
      "select distinct p.who from people p join orders o on o.who = p.who",
      "select sum(qty) as n from (select distinct who, qty from orders) x",
      "both: select distinct id, unnest(array[1, 1]) as n from orders",
    ],
  },
  "union-all": {
    rewrites: [
      where("who in (select who from people UNION select qty from orders) => UNION ALL"),
      "select 'a' as tag, who, count(*) as n from orders group by who union select 'b', who, count(*) from people group by who",
    ],
    leaves: [
      "select 'a' as tag, who from orders union select 'b', who from people",
      "select 'a' as tag, who from orders group by who union select 'a', who from people group by who",
      "select count(*) as n from (select who from orders union select who from people) x",
      "both: with recursive r (n) as (select 1 union select distinct n from r) select max(n) as m from r",
    ],
  },
  "having-to-where": {
    rewrites: [
      "select who, count(*) as n from orders where qty = 1 or qty = 2 group by who having (who = 1 or who is null) and count(*) > 1",
      "select who from orders group by 1 having who > 1 => where who > 1 group by 1",
    ],
    leaves: [
      "select who, count(*) as n from orders group by rollup (who) having who is null",
      "select count(*) as n from orders having 1 = 0",
      "select who from orders group by who having who > min(qty)",
    ],
  },
  "push-filter": {
    rewrites: [
      "select id, n from (select id, who as w, count(*) over (partition by who) as n from orders) x where w = 1 and id > 3 => orders where who = 1",
      `with t as ${TOTALS} select total from t where who > 1 union all select -total from t where t.who > 1`,
    ],
    leaves: [
      "select n from (select qty, count(*) over (partition by who) as n from orders) x where qty = 1",
      `with t as ${TOTALS} select total from t where who > 1 union all select -total from t`,
      "select n from people p left join (select who, count(*) over (partition by who) as n from orders) x on x.who = p.who where x.who is null",
    ],
  },
  "first-row": {
    rewrites: [
      `${latest("who, id", "id desc")} => max(id) as id`,
      `both: ${latest("who, d", "d desc nulls last")} => max(d) as d`,
      `duckdb: ${latest("who, code, qty", "qty desc nulls first, id")} => first(code order by qty desc nulls first, id)`,
      "duckdb: select who, code as c, ts from orders qualify row_number() over (partition by who order by ts desc, id) = 1",
    ],
    leaves: [
      latest("who, code", "qty desc"),
      `both: ${latest("who, d", "d desc nulls first")}`,
      `postgres: ${latest("who, d", "d desc")}`,
      latest("who, id", "id").replace("rn = 1", "rn = 2"),
      latest("id", "id").replace("partition by who ", ""),
    ],
  },
  "needless-case": {
    rewrites: [
      "select count(case when qty is not null then qty end) as n from orders => count(qty)",
      "select case when qty = 1 or who = 2 then case when who = 2 then id end end as n from orders => select case when who",
    ],
    leaves: [
      "select count(case when qty is not null then who end) as n from orders",
      "select case when qty = 1 and who = 2 then case when who = 2 then id end end as n from orders",
    ],
  },
  "windows-to-groups": {
    rewrites: [
      "select distinct who, sum(qty) over (partition by who) + 1 as q, count(*) over (partition by who) as n from orders where id > 2",
      "select distinct max(qty) over (partition by who, code order by id rows between unbounded preceding and unbounded following) as m from orders",
      `duckdb: select distinct who, first_value(code) over (partition by who order by qty desc, id) as a, last_value(qty) over
         (partition by who order by ts, id rows between unbounded preceding and unbounded following) as z from orders`,
    ],
    leaves: [
      "select distinct who, first_value(code) over (partition by who order by qty) as a from orders",
      "select distinct who, last_value(code) over (partition by who order by id) as z from orders",
      "select distinct who, qty, count(*) over (partition by who) as n from orders",
      "select distinct who, count(*) over (partition by who order by id) as n from orders",
      "select distinct count(*) over () as n from orders where id < 0",
      "select distinct count(*) over (partition by who) as n, count(*) over (partition by qty) as m from orders",
    ],
  },
  flatten: {
    rewrites: [
      `select * from (select * from ${TOTALS} a) b => select who, sum(qty)`,
      "with o as (select id, who from orders where qty = 1 or qty = 2) select id, town from o join people p on p.who = o.who where id > 1",
      "select sum(id) as n from (select id from orders where qty > 0) x => from orders where qty > 0",
    ],
    leaves: [
      "select town, id from people p left join (select id, who from orders where qty = 1) o on o.who = p.who",
      "select who, id from people, (select id from orders) o",
      "select * from people p, (select id from orders) o",
      "select who from (select id as who from orders) o where who > 5",
    ],
  },
  "constant-conditions": {
    rewrites: [
      where("1 = 1 and (qty = 1 or 0 > 1) and who > 0 and orders.who > 0 => where (qty = 1) and who > 0"),
      where("1 = 1"),
    ],
    leaves: [where("1 = 0 and qty = 1"), where("qty = qty"), `both: ${where("random() < 0.5 and random() < 0.5")}`],
  },
  "double-negation": {
    rewrites: [
      where(
        "not (not (qty = 1 or who = 1)) and not (id <= 3) and not (code is null) and not (who not in (1, 2)) => id > 3 and code is not null and who in",
      ),
    ],
    leaves: [where("not (qty = 1 and who = 1)"), `both: ${where("not ((qty, who) is null)")}`],
  },
  "case-to-function": {
    rewrites: [
      "select case when qty is null then 0 else qty end as q, count(*) as n from orders group by case when qty is null then 0 else qty end => by coalesce(qty, 0)",
      "select case when qty = 0 then null else qty end as a, case when 1 <> who then who end as b from orders => nullif(who, 1)",
    ],
    leaves: [
      "select case when qty <> who then qty end as a, case when qty is null then 0 else who end as b from orders",
      "select case when qty is null then 0 else qty end from orders",
    ],
  },
  "or-to-in": {
    rewrites: [
      where(
        "(code = 'b' or qty = 7 or code in ('ab', 'abc')) and who <> 1 and who <> 2 => (code in ('b', 'ab', 'abc') or qty = 7) and who not in (1, 2)",
      ),
    ],
    leaves: [where("qty = 1 or who = 2 or qty = who"), where("qty <> 1 or qty <> 2")],
  },
};
