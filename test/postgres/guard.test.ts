import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { raw } from "../../src/core/sql/fragment.ts";
import { openStore } from "../../src/index.ts";
import { csv, mar } from "../support/facts.ts";
import { engineAt } from "../support/postgres-engine.ts";
import { postgres } from "../support/postgres-server.ts";
import { newStore, refused } from "../support/store.ts";

async function salesStore() {
  const context = await newStore();
  const { store, load, path } = context;
  const sales = [1, 2, 3].map((day) => ["a", 10 ** (day - 1), `${mar(day)} 12:00`]);
  await load("sales", csv("k,amount,ts", sales), { time: "ts" });
  const define = (sql) => store.process.define({ name: "p", entity: ["k"], sql });
  const adminUrl = path.replace("//shop:", "//admin:");
  return { ...context, define, adminUrl, admin: (sql) => postgres(adminUrl, sql) };
}

test("built-in functions that reach past their arguments are refused, however they are called", async () => {
  const { store, admin } = await salesStore();
  await admin("create extension dblink");
  const expressions = [
    "query_to_xml('select * from almanac.sales', true, false, '')",
    "table_to_xml('almanac.sales', true, false, '')",
    "schema_to_xml('almanac', true, false, '')",
    "database_to_xml(true, false, '')",
    "ts_stat('select to_tsvector(k) from almanac.sales')",
    "dblink_get_connections()",
    "pg_read_file('PG_VERSION')",
    "pg_catalog.\"pg_ls_dir\"('.')",
    "(text 'PG_VERSION').pg_read_file",
    "(select f.pg_read_file from unnest(array['PG_VERSION']) as f)",
    "(select lower.current_setting from lower('port'))",
    "lo_import('PG_VERSION')",
    "lo_get(1)",
    "set_config('transaction_read_only', 'off', true)",
    "pg_advisory_unlock_all()",
    "pg_try_advisory_lock(1)",
    "pg_get_viewdef('pg_tables')",
    "has_table_privilege('almanac_catalog.steps', 'select')",
    "to_regclass('almanac_catalog.steps')",
    "'almanac_catalog.steps'::regclass",
    "version()",
    "current_user",
    "(select k from sales limit 1 for update)",
  ];
  for (const expression of expressions) {
    await refused(store.sql.query({ sql: `select ${expression}` }), "SQL_NOT_ALLOWED");
  }
});

test("ordinary functions pass, and so do columns named like forbidden ones", async () => {
  const { define, rows } = await salesStore();
  const sql = `select s.k, s.age, s.version, s.nextval, to_char(ts, 'YYYY') as y, concat(k, 1) as c, extract(day from ts) as d,
      age($at, ts) as since, date_trunc('day', ts at time zone 'UTC') as day, jsonb_build_object('k', k) as j,
      length(k) as l, format('%s', k) as f, text 'today' as word, k like '%now%' or k = 'not now' as matches,
      percentile_cont(0.5) within group (order by amount) as median
    from (select *, 1 as age, 2 as version, 3 as nextval from sales where amount = 1) as s group by 1, 2, 3, 4, ts`;
  expect((await define(sql)).status).toBe("created");
  expect(await rows(sql, { at: mar(3) })).toMatchObject([{ age: 1, y: "2025", since: "1 day 12:00:00", median: 1 }]);
});

test("the database's own functions, operators and aggregates pass only if they can hide no read", async () => {
  const { define, outside, admin, rows } = await salesStore();
  await admin("grant create on schema public to shop; create extension pg_trgm");
  await outside(`set search_path = public;
    create function twice(x numeric) returns numeric language sql return x * 2;
    create function thrice(numeric) returns numeric language sql as 'select twice($1) + $1';
    create function grand() returns numeric immutable language sql as 'select sum(amount) from almanac.sales';
    create function wrapped() returns numeric language sql begin atomic select grand(); end;
    create function by_default(x numeric default grand()) returns numeric language sql return x;
    create function opaque(a int, b int) returns int immutable language plpgsql as 'begin return 1; end';
    create function of_row(almanac.sales) returns numeric language sql return grand();
    create function today_is() returns date language sql return current_date;
    create operator ### (function = opaque, leftarg = int, rightarg = int);
    create aggregate folded(int) (sfunc = opaque, stype = int);
    create aggregate added(int) (sfunc = int4pl, stype = int)`);
  for (const expression of ["grand()", "wrapped()", "by_default()", "s.of_row"]) {
    await refused(define(`select k, ${expression} as v from sales s`), "SQL_NOT_ALLOWED", "grand() reads a table");
  }
  for (const expression of ["opaque(1, 2)", "1 ### 2", "folded(1)"]) {
    await refused(define(`select 'a' as k, ${expression} as v`), "SQL_NOT_ALLOWED", "opaque()");
  }
  await refused(define("select 'a' as k, today_is() as v"), "TIME_LEAK", "current_date");
  expect(await rows("select thrice(2) as a, added(2) as b, similarity('a', 'a') as c")).toEqual([{ a: 6, b: 2, c: 1 }]);

  await define("select k, thrice(amount) as v from sales");
  await outside("create or replace function public.twice(x numeric) returns numeric language sql return x * 22");
  expect((await define("select k, thrice(amount) as v from sales")).changes).toEqual(['redefines "v"']);
});

test("every clock is refused in a process, literals too", async () => {
  const { define } = await salesStore();
  const clocks = [
    "clock_timestamp()",
    "statement_timestamp()",
    "current_timestamp(0)",
    "ts + (ts).age",
    "timestamp 'now'",
    "cast('Today' as date)",
    "'now'::text::timestamp",
    "date('tomorrow')",
    "'yesterday 09:30'",
  ];
  for (const clock of clocks) await refused(define(`select k, ts < ${clock} as v from sales`), "TIME_LEAK", "$at");
  await refused(define("select k, 'today' as v from sales"), "TIME_LEAK", "write text 'today'");
});

test("a timed source cannot be read around, through a partition, a child, a parent or a stored copy", async () => {
  const { store, define, outside, rows } = await salesStore();
  await outside(`create table lines (like sales) partition by range (ts);
    create table early partition of lines for values from (minvalue) to ('${mar(2)}');
    create table late partition of lines default;
    insert into lines select * from sales;
    create table root (like sales); create table trunk () inherits (root); create table twig () inherits (trunk);
    create view plain as select * from sales; create materialized view stored as select * from plain`);
  await store.source.define({ name: "lines", time: "ts" });
  await store.source.define({ name: "trunk", time: "ts" });
  await store.source.define({ name: "untimed", sql: "select * from late" });
  const totalOf = (from) => `select k, sum(amount) as total from ${from} group by k`;
  for (const [table, source] of Object.entries({
    late: "lines",
    untimed: "lines",
    twig: "trunk",
    root: "trunk",
    stored: "sales",
  })) {
    await refused(define(totalOf(table)), "TIME_LEAK", `"${source}"`);
  }
  await refused(define(totalOf("only root")), "INVALID_SQL", "ONLY");
  await refused(define(totalOf("(table sales) t")), "INVALID_SQL", "select * from sales");
  await store.source.define({ name: "stored", time: "ts" });
  for (const table of ["lines", "stored"]) {
    await define(totalOf(table));
    expect(await rows(totalOf(table), { at: mar(3) })).toEqual([{ k: "a", total: 11 }]);
  }
});

test("the catalog of another store in the database is out of reach too", async () => {
  const { store, options } = await salesStore();
  await (await openStore({ ...options, schema: "other", create: true })).close();
  await refused(store.sql.query({ sql: "select * from other_catalog.steps" }), "NOT_FOUND");
});

test("the server refuses by itself, even a superuser, should a statement get past the parser's checks", async () => {
  const { adminUrl, outside, folder, rows } = await salesStore();
  await outside(`create sequence counter;
    create function wipe() returns int language sql as 'delete from almanac.sales returning 1'`);
  const engine = engineAt(adminUrl);
  const ways = {
    query: (db, text) => db.guarded(() => db.query(raw(text))),
    stage: (db, text) => db.stage("almanac_test", raw(text)),
  };
  for (const mode of ["read", "write"]) {
    for (const way of Object.values(ways)) {
      const attempt = (text) => engine.session({ mode }, (db) => way(db, text));
      await refused(attempt("with d as (delete from almanac.sales returning *) select * from d"), "SQL_NOT_ALLOWED");
      await refused(attempt("select nextval('almanac.counter')"), "SQL_NOT_ALLOWED");
      await refused(attempt("select pg_read_file('PG_VERSION')"), "SQL_NOT_ALLOWED");
      await expect(attempt("select almanac.wipe()")).rejects.toThrow(/read-only|denied/);
      await refused(attempt(`copy almanac.sales to '${folder}/leak.csv'`), "INVALID_SQL");
      await refused(
        attempt("select 1) as q; commit; delete from almanac.sales; select * from (select 1"),
        "INVALID_SQL",
      );
      await expect(attempt("select * from almanac.sales")).resolves.toBeDefined();
    }
  }
  expect([await rows("select count(*) as n from sales"), existsSync(`${folder}/leak.csv`)]).toEqual([
    [{ n: 3 }],
    false,
  ]);
});
