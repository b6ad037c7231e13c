/** Small tables with NULL keys and times, repeated rows, ties, and keys that only one side has. */
export const TABLES = {
  sale: {
    columns: { who: "integer", item: "integer", sold: "timestamp", qty: "integer", price: "decimal(8, 2)" },
    rows: Array.from({ length: 60 }, (_, n) => [
      n % 11 === 0 ? null : (n * n) % 7,
      n % 13 === 5 ? null : n % 4,
      n % 9 === 4 ? null : `2024-01-${10 + ((n * 7) % 8)} 00:00:00`,
      n % 6 === 1 ? null : ((n * 5) % 9) - 2,
      (n % 5) + 0.25,
    ]).flatMap((row, n) => (n % 10 === 3 ? [row, row] : [row])),
  },
  person: {
    columns: { id: "integer", region: "integer", joined: "timestamp" },
    rows: [
      [0, 1, "2024-01-12 00:00:00"],
      [1, 1, "2024-01-14 12:00:00"],
      [1, 2, "2024-01-10 00:00:00"],
      [2, null, null],
      [2, null, null],
      [4, 2, "2024-01-17 00:00:00"],
      [5, 3, "2024-01-13 00:00:00"],
      [null, 3, "2024-01-13 00:00:00"],
    ],
  },
};

const DAILY = "with d as (select who, sold, sum(qty) as qty from sale group by who, sold)";
const EVERY = "count(*) as n, count(b.qty) as m, sum(b.qty) as total, avg(b.qty) as mean, max(b.price) as top_price";

/**
 * Each is named after the rule that must rewrite it. Those marked `standard` use what Teradata lacks, `counted` subtract
 * dates as Trino does not, and `duckdb` use what it alone has.
 */
export const SLOW: [rule: string, sql: string, only?: "standard" | "counted" | "duckdb"][] = [
  [
    "window-subqueries",
    `select who, (select price from sale b where b.sold < a.sold or b.sold = a.sold and b.item < a.item
       order by b.sold desc, b.item desc, price limit 1) as earlier from sale a`,
    "duckdb",
  ],
  [
    "window-subqueries",
    `select who, item, qty from sale a where not exists (select 1 from sale b
       where b.who = a.who and (b.qty > a.qty or (b.qty = a.qty and b.item < a.item)))`,
    "standard",
  ],
  [
    "window-subqueries",
    `select who, sold, (select sum(price) from sale b where b.who = a.who and (a.sold > b.sold
       or b.sold = a.sold and (b.item > a.item or b.item = a.item and b.qty <= a.qty))) as so_far from sale a`,
    "standard",
  ],
  [
    "window-joins",
    `select a.who, a.sold, stddev_samp(b.qty) as spread, var_samp(b.qty) as squared, median(b.qty) as middle from sale a
     left join sale b on b.who = a.who and b.sold between a.sold - interval '2' day and a.sold group by a.who, a.sold`,
    "duckdb",
  ],
  [
    "separate-sides",
    `with n as (select qty, dense_rank() over (order by sold) as place from sale where item = 1)
     select a.qty, b.qty as earlier from n a join n b on a.place - b.place = 1`,
  ],
  [
    "split-or-join",
    `select p.id, s.qty from person p left join sale s on (s.who = p.id or s.item = p.region) and s.qty > 4
     where coalesce(s.price, 0) < 4`,
    "standard",
  ],
  [
    "grouped-subqueries",
    `select id, (select max(qty) from sale s where s.who = p.id and s.sold = (select max(sold) from sale m
       where m.who = p.id and m.sold < p.joined)) as latest from person p`,
    "standard",
  ],
  [
    "window-subqueries",
    `select a.qty, b.price from sale a join sale b on b.who = a.who and b.sold < a.sold
     where not exists (select 1 from sale m where m.who = a.who and m.sold < a.sold and m.sold > b.sold)`,
    "standard",
  ],
  [
    "separate-sides",
    `select id, qty from person left join sale on who = id and cast(sold as date) - cast(joined as date) between 0 and 2`,
    "counted",
  ],
  [
    "separate-sides",
    `select who, (select sum(qty) from sale b where b.who = a.who and 2 > date_diff('day', b.sold, a.sold)) as n from sale a`,
    "duckdb",
  ],
  [
    "lateral-joins",
    `select p.id, t.n, total + 1 as more, l.qty, l.price from person p
     cross join lateral (select count(*) as n, sum(qty) as total from sale where who = id and sold < joined) t
     left join lateral (select qty, price from sale where who = id order by sold, qty, price limit 1) l on true`,
    "standard",
  ],
  [
    "grouped-subqueries",
    `select distinct who, case when who in (select who from sale where qty > 5) then 1 else 0 end as bulk,
       case when item = 1 or who in (select who from sale where qty < -1) then 1 else 0 end as backs from sale`,
  ],
  [
    "grouped-subqueries",
    `select id, (select qty from sale where who = id and sold < joined order by sold desc, qty limit 1) as latest
     from person`,
    "duckdb",
  ],
  [
    "grouped-subqueries",
    `select p.*, s.qty from person p left join sale s
     on s.who = p.id and s.sold = (select max(sold) from sale m where m.who = p.id and m.sold <= p.joined)`,
  ],
  [
    "grouped-joins",
    `select id, max(qty - region) as most, min(region - qty) as fewest, max(region - price) as gap
     from person left join sale on who = id and sold <= joined group by id`,
  ],
  [
    "grouped-subqueries",
    `select p.*, (select count(*) from sale a where a.who = p.id) as n,
       1 + (select sum(qty) / (count(*) + 1) from sale where id = who and qty > 0) as mean,
       coalesce((select count(distinct item) from sale s where s.who = p.id and (s.qty < 0 or s.price > 3)), -1) as m
     from person p`,
  ],
  [
    "grouped-subqueries",
    "select * from sale a where qty > (select avg(qty) from sale where who = a.who and item = a.item)",
  ],
  [
    "grouped-subqueries",
    `select who, sum(qty) as total, (select count(*) from sale r where r.who = s.who and r.qty < 0) as backs
     from sale s where price > 1 group by 1 having count(*) > (select count(*) from person where id = s.who)`,
  ],
  [
    "grouped-subqueries",
    "select distinct who, (select min(sold) from sale f where f.who = s.who) as began from sale s",
  ],
  [
    "grouped-subqueries",
    `select region, sum((select count(*) from sale where sale.who = p.id and sale.item = s.item)) as n
     from person p, sale s where s.who = p.id group by region`,
    "standard",
  ],
  [
    "grouped-subqueries",
    "select * from sale a where not exists (select 1 from sale b where b.who = a.who and a.sold < b.sold and b.qty > 0)",
  ],
  [
    "grouped-subqueries",
    `select id, case when exists (select * from sale where who = id and item <> region) then 1 else 0 end as strays,
       case when exists (select 1 from sale where who = id and qty > 5) then 1 else 0 end as bulk from person`,
    "standard",
  ],
  [
    "grouped-subqueries",
    `select id, (select item from sale where who = id group by item order by sum(qty) desc, 1 limit 1) as favourite,
       (select qty as q from sale s where s.who = id order by sold desc, q limit 1) as latest,
       (select sold from sale s where s.who = id order by sold offset 1 limit 1) as next_day from person`,
    "standard",
  ],
  [
    "grouped-subqueries",
    `select id, (select avg(qty) from sale where who = id and sold < joined) as mean,
       (select count(*) from sale where who = id and joined > sold and qty > 0) as n,
       (select count(distinct item) from sale where who = id and sold between joined - interval '2' day and joined) as m
     from person`,
  ],
  [
    "grouped-subqueries",
    `select a.who, (select sum(b.qty) from sale b where b.who = a.who and b.sold <= a.sold) as total,
       (select count(distinct b.price) from sale b where b.price > a.price) as dearer from sale a where a.qty > 0`,
  ],
  [
    "grouped-subqueries",
    `select a.who, (select sum(b.qty) from sale b where b.who = a.who and b.sold < a.sold) as total
     from sale a where a.sold = (select max(sold) from sale)`,
  ],
  [
    "grouped-subqueries",
    "select (select count(*) from sale where qty > 99) as n, (select sum(qty) from sale where price > 2) as total",
  ],
  [
    "window-subqueries",
    `select a.*, (select sum(b.qty) from sale b where b.who = a.who and b.sold <= a.sold) as total,
       (select count(*) from sale b where b.who = a.who and b.sold > a.sold and b.qty > 0) as later,
       (select avg(b.qty) from sale b where b.who = a.who and b.sold between a.sold - interval '2' day and a.sold) as mean,
       (select count(*) from sale b where b.sold > a.sold - interval '3' day and b.sold < a.sold) as recent,
       (select max(b.qty) from sale b where b.item = a.item) as most
     from sale a where a.price > 1`,
    "standard",
  ],
  [
    "window-subqueries",
    `${DAILY} select who, sum(qty - (select qty from d p where p.who = d.who and p.sold < d.sold order by p.sold desc limit 1)) as moved,
       max((select n.sold from d n where n.who = d.who and n.sold > d.sold order by 1 limit 1)) as ahead from d group by who`,
    "standard",
  ],
  [
    "window-subqueries",
    `select a.who, a.qty - b.qty as moved from sale a left join sale b
       on b.who = a.who and b.sold = (select max(c.sold) from sale c where c.who = a.who and c.sold < a.sold)`,
    "standard",
  ],
  [
    "grouped-subqueries",
    `select p.id, (select sum(qty) from sale s where s.who = p.id
       and s.sold = (select max(sold) from sale t where t.who = p.id)) as last_order from person p`,
  ],
  [
    "window-subqueries",
    `select who, (select count(*) from sale b where b.who = a.who and b.sold < a.sold) as n,
       (select qty from sale b where b.who = a.who and b.sold < a.sold order by sold desc, qty limit 1) as before_this
     from sale a`,
    "standard",
  ],
  [
    "window-joins",
    `select a.who, a.sold, ${EVERY}, sum(a.qty) as own from sale a join sale b on a.who = b.who and b.sold <= a.sold group by 1, 2`,
    "standard",
  ],
  [
    "window-joins",
    `${DAILY} select a.who, a.sold, count(b.qty) + 1 as place from d a left join d b on b.qty > a.qty group by a.who, a.sold`,
    "standard",
  ],
  [
    "grouped-joins",
    `select a.who, ${EVERY}, avg(a.qty) as own, sum(case when b.qty > 0 then 1 else 0 end) as ups
     from sale a left join sale b on a.who = b.who and b.sold < a.sold and a.price > 1 group by a.who having count(*) > 1`,
  ],
  [
    "grouped-joins",
    `select id, count(distinct a.item) as items, max(b.sold) as latest, count(a.qty) as n
     from person left join sale a on a.who = id and a.qty > 0 left join sale b on b.who = id and b.qty < 0 group by id`,
  ],
  ["grouped-joins", `select ${EVERY} from person p, sale b where p.id = b.who and b.qty > 99`],
  [
    "grouped-joins",
    "select distinct a.who, a.item from sale a join sale b on b.who = a.who where b.sold > a.sold and b.qty > 3",
  ],
  [
    "grouped-joins",
    "select a.who, a.qty from sale a left join sale b on b.who = a.who and b.sold > a.sold where b.who is null",
  ],
  [
    "grouped-joins",
    "select who, count(distinct b.item) as n, min(a.qty) as least_qty from sale a join sale b using (who) group by who",
    "standard",
  ],
  [
    "group-before-join",
    `select b.item, ${EVERY}, sum(a.qty) as own, count(distinct a.item) as items, min(b.qty - a.qty) as gap
     from sale a join sale b on a.who = b.who and a.item <> b.item where a.price > 1 group by b.item`,
  ],
  [
    "group-before-join",
    `select region, ${EVERY}, sum(coalesce(b.qty, 1)) as filled, sum(region) as own
     from person left join sale b on who = id and b.price > 1 where b.item is null or b.item > 0 group by region`,
  ],
  ["group-before-join", "select distinct a.item, b.item as other from sale a, sale b where a.who = b.who"],
  [
    "split-or-join",
    "select p.id, s.qty from person p join sale s on s.who = p.id or (s.item = p.region and s.qty > 0) where s.price > 1",
  ],
  [
    "one-pass",
    `with base as (select distinct who from sale),
       up as (select who as id, count(*) as n, avg(qty) as mean from sale where qty > 0 and price > 1 group by 1),
       down as (select s.who, count(distinct item) as n from sale s where s.qty < 0 group by s.who having sum(price) > 3)
     select base.who, up.n, mean, down.n as downs from base left join up on up.id = base.who full join down on down.who = base.who`,
  ],
  [
    "one-pass",
    `select who, 'a' as kind, sum(qty) as total from sale where item = 1 group by who
     union all select who, 'b', count(*) from sale where item = 2 group by who`,
  ],
  [
    "one-pass",
    `select a.n, b.total from (select count(*) as n from sale where qty > 99) a
     cross join (select sum(qty) as total from sale where item = 1) b`,
  ],
];

/** They look like the above, and no rule of these may touch them. */
export const NEAR_MISSES = [
  "select id, qty from person join sale on region - qty = 1",
  "select id, case when not (id in (select who from sale)) then 1 else 0 end as idle from person",
  "select id, qty from person p join sale s on who = id and qty = (select max(qty) from sale m where m.item = s.item)",
  "select id, (select max(qty + region) from sale where who = id) as n from person",
  "select id, (select max(qty) from sale where who = id or item = region) as n from person",
  "select id, (select max(qty) from sale where who = id group by who having count(*) > 9) as n from person",
  "select id, (select max(qty) from sale where who = id and random() < 2) as n from person",
  "select id, qty from person join sale on who = id",
  "select id, count(*) as n from person full join sale on who = id group by id",
  "select id, stddev_pop(qty) as spread, stddev_pop(region) as other from person join sale on who = id group by id",
  "select p.id, s.qty from person p left join sale s on s.who = p.id or s.item > p.region",
  `select id, (select max(qty) from sale s where s.who = id and sold = (select max(sold) from sale m
     where m.item = s.item and m.sold < joined)) as latest from person`,
  "select who, count(*) as n from sale group by who union all select item, count(*) from sale group by item",
];

/** Each must be left alone by the rule that it names. Teradata lacks what some of them use. */
export const NOT_FOR: [rule: string, sql: string][] = [
  ...[
    "b.qty >= a.qty or b.qty = a.qty and b.item < a.item",
    "b.qty > a.qty or b.price = a.price and b.item < a.item",
  ].map((beats): [string, string] => [
    "window-subqueries",
    `select who, (select count(*) from sale b where b.who = a.who and (${beats})) as n from sale a`,
  ]),
  [
    "window-joins",
    "select a.who, stddev_pop(b.qty) as spread from sale a join sale b on b.who = a.who and b.sold < a.sold group by a.who",
  ],
  [
    "lateral-joins",
    "select id, qty from person cross join lateral (select qty from sale where who = id order by qty limit 1) l",
  ],
  [
    "grouped-subqueries",
    "select id, (select qty from sale where who = id and sold < joined order by sold, qty limit 1) as q from person",
  ],
  ["grouped-joins", "select id, max(qty * region) as most from person join sale on who = id group by id"],
];
