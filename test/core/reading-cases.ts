/** Each is a process over the shop of reading.test.ts, with the key customer_id. */
export const cases = {
  totals: {
    sql: `select customer_id,
      sum(amount) as spend,
      count(*) as lines,
      count(distinct order_id) as orders,
      sum(amount) filter (where ts >= $at - interval '7' day) as spend_7d,
      sum(case when channel = 'web' then amount else 0 end) as web_spend,
      sum(case when channel in ('web', 'app') and amount > 10 then 1 else 0 end) as big_online,
      avg(case when channel = 'web' then 1.0 else 0.0 end) as web_share,
      avg(case when channel = 'web' then amount else 0 end) as diluted,
      round(cast(sum(amount) / nullif(count(distinct order_id), 0) as decimal(12, 4)), 2) as basket,
      (max(amount) - min(amount)) * 2 as spread,
      max(ts) as last_seen,
      cast($at as date) - cast(max(ts) as date) as days_since,
      coalesce(stddev_samp(amount), 0) as deviation,
      percentile_cont(0.9) within group (order by amount) as p90,
      case when count(*) > 5 then 'often' when count(*) > 1 then 'again' else 'once' end as habit,
      bool_or(channel = 'app') as uses_app,
      regr_slope(amount, quantity) as slope,
      sum(amount) filter (where ts >= $at - interval '14 days' and ts < $at - interval '7 days') as week_before
      from sales where not cancelled and ts >= $at - interval '30 days' group by customer_id`,
    defaults: { spend: 0, spend_7d: 0 },
  },
  looked_back: {
    sql: `select customer_id, count(*) as n, count(*) filter (where ts > $at - interval '7' day) as recent,
      count(*) filter (where ts >= $at - interval '1' year) as capped,
      count(*) filter (where ts >= $at - interval '3' month) as close_call,
      count(*) filter (where ts >= $at - interval '7' day or cancelled) as either
      from sales group by 1`,
    lookback: "90 days",
    ttl: "7 days",
  },
  nested: {
    sql: `with lines as (select customer_id as buyer, order_id, amount * quantity as total from sales where not cancelled),
      orders as (select buyer, order_id, sum(total) as total from lines group by buyer, order_id having count(*) > 1)
      select buyer as customer_id, avg(total) as mean_order, count(*) as n from orders group by buyer`,
  },
  everyone: {
    sql: `with s as (select customer_id, sum(amount) as spend, count(*) as n, 1 as seen from sales where ts >= $at - interval '1' month group by customer_id),
      peers as (select country, avg(age) as age from customers group by country)
      select c.customer_id, coalesce(s.spend, 0) as spend, s.n, s.seen, c.age - p.age as older_by, c.country, atan(s.spend) as bent
      from customers c left join s on s.customer_id = c.customer_id left join peers p on p.country = c.country where c.age >= 18`,
  },
  joined: {
    sql: `select c.customer_id, count(s.order_id) as n, sum(s.amount * p.margin) as profit
      from customers c left join sales s on s.customer_id = c.customer_id and s.ts >= $at - interval '30' day
      left join products p using (product) where c.country <> 'FR' group by c.customer_id`,
  },
  repeats: {
    sql: `with s as (select * from sales) select a.customer_id, count(*) as pairs from s a join s b on a.customer_id = b.customer_id and a.ts < b.ts
      where b.ts >= $at - interval '7' day group by a.customer_id`,
  },
  latest: {
    sql: `select customer_id, amount as last_amount, amount - before as change, smooth from (
      select *, row_number() over (partition by customer_id order by ts desc) as rn, lag(amount) over w as before,
        avg(amount) over (w rows between 2 preceding and current row) as smooth
      from sales window w as (partition by customer_id order by ts)) t where rn = 1`,
  },
  running: {
    sql: `select customer_id, ts, sum(amount) over (partition by customer_id order by ts range between interval '7 days' preceding and current row) as week from sales`,
    validTime: "ts",
  },
  correlated: {
    sql: `select customer_id, (select max(amount) from sales s where s.customer_id = c.customer_id) as top,
      exists (select 1 from sales s where s.customer_id = c.customer_id) as buys from customers c`,
    absent: "keep",
  },
  derived: {
    sql: `select customer_id, t.spend / nullif(l.n, 0) as per_line, rank() over (order by t.spend desc) as place from totals t join looked_back l using (customer_id)`,
  },
  united: {
    sql: `select customer_id, sum(x) as net from (select customer_id, amount as x from sales where not cancelled
      union all select customer_id, -amount from sales where cancelled) u group by customer_id`,
  },
  staged: {
    setup: ["create temporary table web as select * from sales where channel = 'web'"],
    sql: "select customer_id, min(amount) as least_web from web group by customer_id having count(*) >= 2",
  },
  shadowed: {
    sql: `with sales as (select customer_id, amount * 2 as amount, ts - interval '1' day as ts from sales)
      select customer_id, sum(amount) as doubled from sales where ts >= $at - interval '7' day group by customer_id`,
  },
  picked_first: {
    sql: `select customer_id, count(*) as among_top from (select * from sales order by amount desc limit 100) t
      where ts >= $at - interval '7' day group by customer_id`,
  },
  top_three: {
    sql: `select customer_id, avg(amount) as of_three from (
      select *, row_number() over (partition by customer_id order by ts desc) as rn from sales) t
      where rn <= 3 and not cancelled group by customer_id`,
  },
  newest: { sql: "select distinct on (customer_id) customer_id, channel from sales order by customer_id, ts desc" },
  logic: {
    sql: `select customer_id, count(*) filter (where not (cancelled or channel = 'web') and amount not between 1 and 2) as a,
      count(*) filter (where channel not in ('a', 'it''s') or product like 'x%' and amount is not null) as b,
      count(distinct case when cancelled then order_id end) as c, sum(distinct amount) as d,
      count(case when cancelled then 1 else 0 end) as e, sum(quantity) - (count(*) - 1) as f,
      count(*) filter (where not amount > 1) as g, count(*) filter (where (amount > 1) is not true) as h
      from sales where $at - interval '2 weeks' <= ts group by customer_id`,
  },
  right_kept: {
    sql: `select c.customer_id, count(s.ts) as kept from sales s right join customers c on s.customer_id = c.customer_id
      where s.ts >= $at - interval '7' day group by c.customer_id`,
  },
  cut_union: {
    sql: `select customer_id, count(*) as of_five from (select customer_id from sales union all select customer_id from customers order by 1 limit 5) u group by 1`,
  },
  wrapped: { sql: "select customer_id, sum(sold) as units from per_product group by 1", lookback: "30 days" },
  viewed: { view: "by_customer" },
  rolled_up: { sql: "select customer_id, sum(amount) as all_told from sales group by rollup (customer_id)" },
};

/** What Trino has no syntax for. */
export const NOT_ON_TRINO = /^(totals\.(p90|days_since)|logic\.h|newest)\b/;

const inTrinoSyntax = (sql) =>
  sql
    ?.replace("'2 weeks'", "'14 days'")
    .replaceAll(/'(\d+) days'/g, "'$1' day")
    .replace(/percentile_cont.*(?= as p90)|cast\(\$at.*(?= as days_since)/g, "0")
    .replace(" is not true", "");

export const trinoCases = Object.fromEntries(
  Object.entries(cases)
    .filter(([name]) => !NOT_ON_TRINO.test(name))
    .map(([name, fields]) => [name, { ...fields, sql: inTrinoSyntax(fields.sql) }]),
);

/** What the engines spell or compute differently, with how the first sentence must start. */
export const ownCases = {
  duckdb: {
    "date_diff('day', max(ts), $at)": "The number of calendar days from the latest ts to the instant,",
    "arg_max(channel, ts)": "The value of channel at the latest ts over",
    "count_if(cancelled)": "The number of rows of sales before the instant, where cancelled,",
    "count(*) / sum(quantity::int)": "The number of rows divided by the sum of (quantity as INT), over",
    "first(product order by ts)": "Computed as `FIRST(product ORDER BY ts)` over",
    "max(amount, 3)": "Computed as `MAX(amount, 3)` over",
  },
  trino: {
    "date_diff('day', max(ts), $at)": "The number of whole days from the latest ts to the instant,",
    "max_by(channel, ts)": "The value of channel at the latest ts over",
    "count_if(cancelled)": "The number of rows of sales before the instant, where cancelled,",
    "count(*) / sum(quantity)": "The number of rows divided by the sum of quantity with the fraction dropped,",
  },
  postgres: {
    "extract(day from $at - max(ts))": "The day part of (the time from the latest ts to the instant),",
    "count(*) / sum(quantity::int)":
      "The number of rows divided by the sum of (quantity as INT) with the fraction dropped,",
    "count(*)::float / count(ts)": "The number of rows divided by the number of non-NULL values of ts, over",
    "(array_agg(product order by ts))[1]": "Computed as `(ARRAY_AGG(product ORDER BY ts))[1]` over",
  },
};
