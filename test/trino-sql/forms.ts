/**
 * Queries over `t (k, g, v, ts, tags, r)` and `u (k, w)`, each with the tables that it reads, and for each result
 * column those that it is computed from. The long tests have a cluster accept each one.
 */
export const FORMS = [
  ["select k, v * 2 twice, -v % 3 as odd from t order by 2 desc nulls first offset 1 row limit 3;", "t", "k v v"],
  ["select distinct t.k, u.w from t left outer join u on t.k = u.k fetch first 2 rows only", "t u", "k w"],
  ["select k, w from (t inner join u using (k)) where v is distinct from w", "t u", "k w"],
  ["select j.w from (t cross join (select w from u) x) as j", "t u", "w"],
  ["select w from t a join t b join u on b.k = u.k on a.g = b.g, (values 1, 2) n (i)", "t t u", "w"],
  ["with a as (select k, v from t), u as (select a.k, w from a, u) select w from u", "t u", "w"],
  ["with a as (select w from u), u as (select 1 as w) select w from a", "u", "w"],
  ["with recursive n (i) as (select k from u union all select i + 1 from n where i < 3) select i from n", "u", "k"],
  ["select g from t union all select k from u intersect (select k from t limit 1) order by 1", "t u t", "g+k"],
  ["select tag, nth from t cross join unnest(tags) with ordinality as x (tag, nth)", "t", "tags tags"],
  ["select x.most from t, lateral (select max(w) as most from u where u.k = t.k) x", "t u", "w"],
  ["select sequential_number as n from table(sequence(start => 1, stop => 3))", "", ""],
  ["select k from t as x tablesample bernoulli (50)", "t", "k"],
  ["select g, sum(v) filter (where k > 1) as s, grouping(g) as l from t group by distinct rollup (g)", "t", "g k+v g"],
  ["select count(*) as n from t group by grouping sets ((g), (g, k), ()) having min(v) > all (values 1)", "t", ""],
  ["select lag(v) ignore nulls over x as l from t window p as (partition by g), x as (p order by ts)", "t", "g+ts+v"],
  ["select sum(v) over (order by ts range between interval '1' day preceding and current row) s from t", "t", "ts+v"],
  ["select reduce(tags, 0, (k, x) -> k + length(x) + g, s -> s) as n, tags[1] as one from t", "t", "g+tags tags"],
  ["select r.a, t.r.b, cast(row(k, v) as row(x bigint, y double precision)).y from t", "t", "r r k+v"],
  ["select t.r.* as (p, q) from t", "t", "r r"],
  ["select try_cast(null as map(varchar, array<timestamp(3) with time zone>)) m, array[k, 1] a from t", "t", " k"],
  [
    "select ts at time zone 'Asia/Tokyo' - interval -'1-2' year to month z, extract(dow from ts) d from t",
    "t",
    "ts ts",
  ],
  [String.raw`select U&'\00e9' || 'it''s\' a, x'0f' b, decimal '1.5' + 1_000 + 0xF + .5e1 + 1. c`, "", "  "],
  ["select trim(both 'x' from r.b) a, substring(r.b from k for 2) b, normalize(r.b, nfkc) c from t", "t", "r k+r r"],
  ["select listagg(r.b, ',' on overflow truncate '…' with count) within group (order by k) l from t", "t", "k+r"],
  ["select json_value(r.b, 'lax $.a' passing k as x returning double default v on empty) j from t", "t", "k+r+v"],
  ["select json_object(key 'a' value k, 'b' : v absent on null) o, json_array() a from t", "t", "k+v "],
  ["select case when exists (select 1 from u) and k not in (select w from u) then g end c from t", "u u t", "g+k+w"],
  ["select date, count, limit from (select ts date, k count, v as limit from t)", "t", "ts k v"],
  [
    `select g, gain from t match_recognize (partition by g order by ts measures final last(up.v) - a.v as gain
     one row per match after match skip past last row pattern (^ a (up{1,3}? | b)+) subset x = (a, b)
     define up as v > prev(v)) as m`,
    "t",
    "g v",
  ],
];
