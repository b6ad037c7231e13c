import { expect, test } from "vitest";
import { byEngine, engine, newStore, refused } from "../support/store.ts";

/** `name<t.a,u.b` for each column, then `| role:t.c` for each condition. */
function brief({ columns, conditions }) {
  const spell = (list) => (list ?? []).map(({ column, role }) => `${role}:${column}`);
  const all = [...new Set([...columns.flatMap((column) => spell(column.conditions)), ...spell(conditions)])]
    .map(String)
    .toSorted();
  return [...columns.map(({ name, from }) => `${name}<${from}`), ...(all.length > 0 ? ["|", ...all] : [])].join(" ");
}

const EVERYWHERE = {
  'select A as x, "b" + t.K as y, 1 as one from T': "x<t.a y<t.b,t.k one<",
  "select count(*) as n from t where a > 0 and $at is not null": "n< | filter:t.a",
  "with t as (select c as a from u), v(x) as (select a from t) select * from v": "x<u.c",
  "select (select max(c) from u where u.k = t.k and c > b) as m from t":
    "m<u.c | filter:t.b filter:t.k filter:u.c filter:u.k",
  "select a from t where exists (select * from u where c = b)": "a<t.a | filter:t.b filter:u.c",
  "select a from t union all select c from u": "a<t.a,u.c",
  "select a from t except select c from u": "a<t.a | filter:t.a filter:u.c",
  "select k from t group by rollup (k, a)": "k<t.k | group:t.a group:t.k",
  ...(engine !== "trino" && {
    "select percentile_cont(0.5) within group (order by a) as p, current_date as d from t": "p<t.a d<",
  }),
};

/** DuckDB and PostgreSQL. */
const BOTH = {
  "with recursive r(x, y, z) as (select a, b, k from t union all select y, z, c from r, u where x < 9) select x from r":
    "x<t.a,t.b,t.k,u.c | filter:t.a filter:t.b filter:t.k filter:u.c",
  "select u.*, z from t as q(z) join u on z = c": "k<u.k c<u.c z<t.a | join:t.a join:u.c",
  [`select ${"abs(".repeat(60)}a${")".repeat(60)} as deep from t`]: "deep<t.a",
  "with t as (select a + b as a from t) select a from t": "a<t.a,t.b",
  "select k, c from t left join u using (k)": "k<t.k c<u.c | join:t.k join:u.k",
  "select k from t right join u using (k)": "k<u.k | join:t.k join:u.k",
  "select k, u.k as j from t natural full join u": "k<t.k,u.k j<u.k | join:t.k join:u.k",
  "select a in (select c from u) as hit from t": "hit<t.a,u.c",
  "select x from t, lateral (select c + b as x from u) l": "x<t.b,u.c",
  "select sum(a) over w as s from t window w as (partition by k order by b)": "s<t.a,t.b,t.k",
  "select k + 1 as g, sum(a) filter (where b > 0) as s from t group by 1 having min(b) > 0":
    "g<t.k s<t.a,t.b | filter:t.b group:t.k",
  "select a as b from t order by b limit 1": "b<t.a | order:t.a",
  "select distinct on (k) a from t order by k, b": "a<t.a | group:t.k order:t.b order:t.k",
  "select e from t, unnest(array[a, b]) as x(e)": "e<t.a,t.b | join:t.a join:t.b",
  "select v.x, a from (values (1), (2)) v(x), t": "x< a<t.a",
  "select u as whole from u": "whole<u.c,u.k",
};

const DUCKDB = {
  ...BOTH,
  "select * exclude (k) replace (a + k as a) rename (b as z) from t": "a<t.a,t.k z<t.b",
  "select * exclude (u.k, a, b) from t, u": "k<t.k c<u.c",
  "from t join u using (k)": "a<t.a b<t.b k<t.k,u.k c<u.c | join:t.k join:u.k",
  "select a + 1 as x, x * b as y from t where y > 0": "x<t.a y<t.a,t.b | filter:t.a filter:t.b",
  "from t select x: a qualify row_number() over (partition by k order by b) = 1": "x<t.a | filter:t.b filter:t.k",
  "select k, sum(a) from t group by all": "k<t.k sum(a)<t.a | group:t.k",
  "select max(columns('^(a|b)$')) as \"top_\\1\" from t": "top_a<t.a top_b<t.b",
  "select columns(['a']) + k, * like 'b%' from t": "a<t.a,t.k b<t.b",
  "select columns(lambda n: n like 'k') from t": "k<t.k",
  "select greatest(*columns(*)) as g, #2 as h from u": "g<u.c,u.k h<u.c",
  "select list_transform([a], lambda b: b + k) as l, [k for k in [b]] as m, a.abs() as n from t":
    "l<t.a,t.k m<t.b n<t.a",
  "select s.x, j -> 'f' as f from (select {x: a} as s, to_json(b) as j from t)": "x<t.a f<t.b",
  "select unnest({x: a, y: a}), k from t": "x<t.a y<t.a k<t.k | join:t.a",
  "select * from t semi join u on a = c": "a<t.a b<t.b k<t.k | join:t.a join:u.c",
  "select c from t asof join u on t.k >= u.k": "c<u.c | join:t.k join:u.k",
  "select a, k from t union all by name select k, c from u": "a<t.a k<t.k,u.k c<u.c",
  "pivot t on b in (1, 2) using sum(a)": "k<t.k 1<t.a,t.b 2<t.a,t.b | group:t.k",
  "select one_s from t pivot (sum(a) as s, max(k) as m for b in (1 as one))": "one_s<t.a,t.b",
  "unpivot t on a, b into name n value v": "k<t.k n<t.a,t.b v<t.a,t.b | filter:t.a filter:t.b",
  "select * from range(3)": "range<",
};

const POSTGRES = {
  ...BOTH,
  "select * from t join u using (k)": "k<t.k,u.k a<t.a b<t.b c<u.c | join:t.k join:u.k",
  "select j.k from t join u using (k) as j": "k<t.k,u.k | join:t.k join:u.k",
  "select (t).a, b::text, sum(k) over (w order by b) from t window w as (partition by a)":
    "a<t.a b<t.b sum<t.a,t.b,t.k",
  "select x, y from t, unnest(array[a], array[b]) z(x, y)": "x<t.a y<t.b | join:t.a join:t.b",
  "select g from t, generate_series(1, a) g": "g<t.a | join:t.a",
  "select key from u, jsonb_each(to_jsonb(u.*))": "key<u.c,u.k | join:u.c join:u.k",
  "with recursive r(n) as (select a from t union all select n from r) cycle n set seen using trail select seen from r":
    "seen<t.a",
};

/** Its other forms are in test/trino/. */
const TRINO = {
  "select * from t join u using (k)": "k<t.k,u.k a<t.a b<t.b c<u.c | join:t.k join:u.k",
  "select k from t right join u using (k)": "k<u.k | join:t.k join:u.k",
  "select u.*, z from t as q(z, y, x) join u on z = c": "k<u.k c<u.c z<t.a | join:t.a join:u.c",
  "select a as b from t order by b limit 1": "b<t.a | order:t.a",
  "select distinct k + 1 as g, max(a) m from t group by 1": "g<t.k m<t.a | group:t.a group:t.k",
  "select x, y from t, unnest(array[a], array[b]) z(x, y)": "x<t.a y<t.b | join:t.a join:t.b",
  "select x, y from t, unnest(map(array[a], array[b])) z(x, y)": "x<t.a,t.b y<t.a,t.b | join:t.a join:t.b",
};

const TERADATA = {
  "select u.*, z from t as q(z, y, x) join u on z = c": "k<u.k c<u.c z<t.a | join:t.a join:u.c",
  "sel top 1 a as b from t order by b": "b<t.a | order:t.a",
  "select a + 1 as x, x * b as y from t where y > 0": "x<t.a y<t.a,t.b | filter:t.a filter:t.b",
  "select a from t qualify row_number() over (partition by k order by b) = 1": "a<t.a | filter:t.b filter:t.k",
  "select zeroifnull(a) (named z), b (float) as f from t": "z<t.a f<t.b",
  "select a from t minus select c from u": "a<t.a | filter:t.a filter:u.c",
  "locking row for access select t.k, c from t left join u on t.k = u.k": "k<t.k c<u.c | join:t.k join:u.k",
};

test("the SQL that people write is traced, and what cannot be is said", async () => {
  const { store, load } = await newStore();
  await load("t", "a,b,k\n1,2,3\n");
  await load("u", "k,c\n3,4\n");
  const own = byEngine({ duckdb: DUCKDB, postgres: POSTGRES, teradata: TERADATA, trino: TRINO });
  for (const [sql, expected] of Object.entries({ ...EVERYWHERE, ...own })) {
    const traced = await store.sql.lineage({ sql });
    expect.soft([brief(traced), ...traced.unknown], sql).toEqual([expected]);
  }

  const stranger = await store.sql.lineage({ sql: "select * from nowhere" });
  expect(stranger).toMatchObject({ tables: ["nowhere"], columns: [{ name: "*", from: ["nowhere.*"] }] });
  expect(stranger.unknown.join()).toContain('no source, process or table "nowhere"');
  const typo = await store.sql.lineage({ sql: "select a + z as x from t" });
  expect(typo.columns).toEqual([{ name: "x", from: ["t.a"], unknown: ['no table has the column "z"'] }]);
  await refused(store.sql.lineage({ sql: "select from where" }), "INVALID_SQL");
  await refused(store.sql.lineage({ sql: "delete from t" }), "SQL_NOT_ALLOWED");

  const given = await store.sql.lineage({ sql: "select * from t", schemas: { "shop.T": ["Other"] } });
  expect(brief(given)).toBe("Other<shop.T.Other");
});
