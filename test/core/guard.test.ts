import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { duckdbEngine } from "../../src/core/engines/duckdb/engine.ts";
import { raw } from "../../src/core/sql/fragment.ts";
import { openStore } from "../../src/index.ts";
import { factStore, mar } from "../support/facts.ts";
import { byEngine, engine, newStore, refused } from "../support/store.ts";

test("user SQL cannot write, or reach files, the network or the catalog", async () => {
  const { store, load, rows, folder, outside, system, cluster } = await newStore();
  await load("t", "k,ts\n1,2025-01-01\n2,2025-01-01\n3,2025-01-01\n");
  const steps = cluster ? `postgresql.${cluster.schema}__iceberg_catalog.steps` : "almanac_catalog.steps";
  await outside(`create view peek as select * from ${steps}`);
  if (engine === "duckdb" || engine === "postgres") await outside("create sequence counter");
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, 1 as v from t" });
  const internals = [
    "select * from almanac_catalog.definitions",
    'select * from shop."ALMANAC_CATALOG".runs',
    "select * from information_schema.tables",
    "select nextval('counter')",
    "select current_setting('search_path')",
  ];
  const statements = [
    engine === "teradata"
      ? "select and consume top 1 * from t"
      : "with d as (delete from t returning *) select * from d",
    byEngine({
      duckdb: `with c as (copy t to '${folder}/leak.csv') select 1`,
      postgres: "select * into copied from t",
    }),
    "select 1; drop table t",
    "commit; insert into t values (4, null)",
    `copy t to '${folder}/leak.csv'`,
    "set enable_external_access = true",
    "explain analyze delete from t",
    "select * from peek",
    ...byEngine({
      teradata: [
        "select * from almanac_definitions",
        `select * from ${system?.name}."ALMANAC_RUNS"`,
        "select * from DBC.TablesV",
        "select session",
        "locking table t for write select * from t",
        "{fn teradata_write_csv(leak.csv)}select * from t",
        "show table t",
      ],
      trino: [
        `select * from ${steps}`,
        `select * from iceberg.${cluster?.schema}_catalog.source_rows`,
        `select * from "${cluster?.schema}_catalog".runs`,
        "select * from information_schema.tables",
        "select * from system.runtime.queries",
        "select * from table(postgresql.system.query(query => 'select 1'))",
        'select * from "t$files"',
        "show tables",
      ],
      duckdb: [
        ...internals,
        `attach '${folder}/other.duckdb'`,
        "install httpfs",
        "pragma database_list",
        "show all tables",
        `select * from read_csv('${folder}/t.csv')`,
        `select * from '${folder}/t.csv'`,
        `select * from read_blob('${folder}/shop.duckdb')`,
        "select * from 'http://127.0.0.1:9/data.parquet'",
        "select * from query('from almanac_catalog.steps')",
        "select * from duckdb_tables()",
        "select * from duckdb_tables",
      ],
      postgres: [...internals, "show all", `select pg_read_file('${folder}/t.csv')`, "select * from pg_tables"],
    }),
  ];
  for (const sql of statements) {
    await refused(store.sql.query({ sql }), "SQL_NOT_ALLOWED");
    await refused(store.process.define({ name: "q", entity: ["k"], sql }), "SQL_NOT_ALLOWED");
  }
  for (const sql of statements.slice(0, 3)) {
    await refused(store.source.define({ name: "s", sql }), "SQL_NOT_ALLOWED");
    await refused(store.dataset.join({ spine: sql, time: "ts", features: ["v"], into: "x" }), "SQL_NOT_ALLOWED");
  }
  await refused(
    store.sql.query({ sql: "select 1) as q; drop table t; --" }),
    byEngine({ duckdb: "INVALID_SQL", postgres: "INVALID_SQL", teradata: "SQL_NOT_ALLOWED", trino: "SQL_NOT_ALLOWED" }),
  );
  expect(await rows("select count(*) as n, 'delete me; now' as text from t;")).toEqual([
    { n: 3, text: "delete me; now" },
  ]);
  expect(existsSync(`${folder}/leak.csv`)).toBe(false);
});

test.runIf(engine === "duckdb")(
  "the engine refuses by itself, should a statement get past the parser's checks",
  async () => {
    const { load, path, folder, rows } = await newStore();
    await load("t", "k\n1\n");
    const duck = duckdbEngine({ store: path, lockTimeout: "1 second" });
    const attempt = (mode, text) => duck.session({ mode }, (db) => db.guarded(() => db.execute(raw(text))));
    for (const mode of ["read", "write"]) {
      await refused(attempt(mode, "with d as (delete from t returning *) select * from d"), "SQL_NOT_ALLOWED");
      await refused(attempt(mode, `copy t to '${folder}/leak.csv'`), "SQL_NOT_ALLOWED");
      await refused(attempt(mode, `select * from read_csv('${folder}/t.csv')`), "SQL_NOT_ALLOWED");
      await expect(attempt(mode, "commit; delete from t")).rejects.toThrow(/multiple statements/);
      await expect(attempt(mode, "set enable_external_access = true")).rejects.toThrow(/locked/);
    }
    expect(await rows("select * from t")).toEqual([{ k: 1 }]);
  },
);

test("at read, every write is refused and nothing stored changes", async () => {
  const { path, options, folder, write, outside, cluster } = await factStore([["a", 1, mar(1)]]);
  // Any write to a row gives it a new xmin.
  const rowVersions = `select relname, query_to_xml(format('select xmin from %s', oid::regclass), true, false, '') as rows
    from pg_class where relkind = 'r' and relnamespace::regnamespace::text like 'almanac%' order by 1`;
  const everyRow = async () => {
    const tables = await outside("select TableName as t from DBC.TablesV where DatabaseName = database order by 1");
    const rowsOf = async ({ t }) => [
      t,
      (await outside(`select * from "${t}"`)).map((row) => JSON.stringify(row)).sort(),
    ];
    return Promise.all(tables.map(rowsOf));
  };
  const stored = byEngine({
    duckdb: () => readFileSync(path, "base64"),
    postgres: () => outside(rowVersions),
    teradata: everyRow,
    trino: async () => [
      await cluster.inPostgres(rowVersions.replace("almanac%", `${cluster.schema}%catalog`)),
      await outside(`select * from "facts$snapshots"`),
      await outside("show tables"),
    ],
  });
  const before = await stored();
  const store = await openStore({ ...options, access: "read" });
  onTestFinished(() => store.close());
  const join = { spine: write("s.csv", `k,ts\na,${mar(2)}\n`), time: "ts", features: ["v"] };
  const writes = [
    () => store.source.load({ name: "x", files: [join.spine] }),
    () => store.process.run({ at: mar(2) }),
    () => store.process.run({ at: mar(2) }, { access: "admin" }),
    () => store.docs.set({ target: "v", description: "x" }),
    () => store.dataset.join({ ...join, out: `${folder}/out.csv` }),
    () => store.dataset.join({ ...join, into: "out" }),
  ];
  for (const attempt of writes) await refused(attempt(), "ACCESS_DENIED", "--access write");
  expect((await store.dataset.join(join)).rows).toEqual([{ k: "a", ts: mar(2), v: 1 }]);
  expect([isDeepStrictEqual(await stored(), before), existsSync(`${folder}/out.csv`)]).toEqual([true, false]);
});

test("users' text stays text in names, descriptions and keys", async () => {
  const { store, write, rows, cluster } = await newStore();
  const dollars = engine === "trino" ? "" : "$$";
  if (!dollars)
    await refused(store.source.load({ name: "a$b", files: [write("a.csv", "k\n1\n")] }), "INVALID_INPUT", '"$"');
  const odd = `it's "x"; drop table y -- é \\ ${dollars} ${"n".repeat(byEngine({ duckdb: 150, postgres: 20 }))}`;
  // PostgreSQL's text cannot hold it.
  const nul = byEngine({ duckdb: "\0", postgres: "" });
  const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
  await store.source.load({
    name: odd,
    domain: "shop",
    files: [write("a'b.csv", `${quoted(odd)},v\n${quoted(odd)},1\n`)],
  });
  const sql = `select ${quoted(odd)}, 'x' as ${quoted(`${odd}.f`)} from ${quoted(odd)}`;
  await store.process.define({
    name: `shop.${odd}!`,
    entity: [odd],
    sql,
    defaults: { [`${odd}.f`]: odd },
    description: `${odd}${nul}`,
  });
  await store.process.run({ domain: "shop", at: mar(1) });
  const found = await store.feature.get({
    features: [`shop.${odd}!.${odd}.f`],
    keys: [{ [odd]: odd }, { [odd]: `'${nul}` }],
  });
  expect(found.rows.map((row) => row[`${odd}.f`])).toEqual(["x", odd]);
  await store.dataset.snapshot({ name: `${odd}?`, features: [`${odd}!`], domain: "shop" });
  expect(await rows(`select count(*) as n from shop.${quoted(`${odd}?`)}`)).toEqual([{ n: 1 }]);
  expect((await store.process.show({ name: `${odd}!`, domain: "SHOP" })).description).toBe(`${odd}${nul}`);
  // The test cluster's file metastore lists such names escaped, and so cannot drop them with their schema.
  const shop = `${cluster?.schema}__shop`;
  await cluster?.query(`drop view ${shop}.${quoted(`${odd}?`)}; drop table ${shop}.${quoted(odd)}`);
});

test("a query is cut at its limit, stopped at its time limit, and refused when too large", async () => {
  const { store, load } = await newStore({ queryTimeout: engine === "trino" ? "3 s" : "300 ms" });
  if (engine === "teradata") await load("t", `i\n${Array.from({ length: 1000 }, (_, at) => at + 1).join("\n")}\n`);
  const endless = byEngine({
    duckdb: "select * from generate_series(1, 1000000000000) as t (i)",
    postgres: "select generate_series(1, 1000000000000) as i",
    trino:
      "select a + b + c as i from unnest(sequence(1, 9000)) x (a), unnest(sequence(1, 9000)) y (b), unnest(sequence(1, 9000)) z (c)",
    teradata: "select a.i + b.i + c.i + d.i as i from t a, t b, t c, t d",
  });
  // Teradata makes all of a result before it gives any.
  const long = byEngine({
    duckdb: endless,
    postgres: endless,
    teradata: "select i from t order by i",
    trino: "select * from unnest(sequence(1, 9000)) as t (i)",
  });
  expect(await store.sql.query({ sql: long, limit: 2 })).toMatchObject({
    rows: [{ i: 1 }, { i: 2 }],
    truncated: true,
  });
  await refused(store.sql.query({ sql: `select max(abs(i)) from (${endless}) t` }), "TIMEOUT", "queryTimeout");
  await refused(store.sql.query({ sql: `select '${"x".repeat(600_000)}'` }), "LIMIT_EXCEEDED");
  await refused(store.sql.query({ sql: `select ${"(select ".repeat(5000)}1${")".repeat(5000)}` }), "LIMIT_EXCEEDED");
});
