import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { csv, mar } from "../support/facts.ts";
import { newDatabase } from "../support/postgres.ts";
import { PASSWORD } from "../support/postgres-server.ts";
import { newStore, refused } from "../support/store.ts";

async function open(options) {
  const store = await openStore({ create: true, ...options });
  onTestFinished(() => store.close());
  return store;
}

test("stores share a database, each in schemas of its own, and any table can be a source", async () => {
  const { store, options, load, write, outside, rows } = await newStore();
  await refused(openStore({ ...options, schema: "second" }), "STORE_NOT_FOUND", "?schema=second", "almanac init");
  const second = await open({ ...options, schema: "second" });
  await load("t", "k\n1\n");
  await load("t", "k\n2\n", { domain: "Shop" });
  await second.source.load({ name: "t", files: [write("other.csv", "k\n3\n")] });
  await outside(
    `create table public.people as select 4 as k; create schema "ERP"; create table "ERP"."Lines" as select 5 as k`,
  );
  await store.source.define({ name: "people" });
  await store.source.define({ name: "orders", table: "erp.lines" });
  const tables = ["t", "shop.t", "second.t", "people", "orders"];
  expect(await rows(`select array[${tables.map((table) => `(select k from ${table})`).join()}] as k`)).toEqual([
    { k: [1, 2, 3, 4, 5] },
  ]);
  expect((await (await open({ url: `${options.url}?schema=second` })).info()).sources).toBe(1);
  const schemas = await outside("select nspname from pg_namespace where nspname ~ '^(almanac|second)' order by 1");
  expect(schemas.map(({ nspname }) => nspname)).toEqual([
    "almanac",
    "almanac__shop",
    "almanac_catalog",
    "second",
    "second_catalog",
  ]);
  for (const schema of ["a__b", "a_catalog", "pg_a", "A", "a".repeat(31)]) {
    await refused(openStore({ ...options, schema }), "INVALID_SETTING", '"schema"');
  }
});

test("a role needs no right to create schemas if it is given them, and a reader needs no right to write", async () => {
  const { name, url, admin } = await newDatabase();
  const [writer, reader] = [`${name}_writer`, `${name}_reader`];
  const as = (role) => url.replace("//shop:", `//${role}:`);
  await admin([writer, reader].map((role) => `create role ${role} login password '${PASSWORD}'`).join(";"));
  await refused(open({ url: as(writer) }), "ACCESS_DENIED", "Grant");
  await admin(`create schema almanac authorization ${writer}; create schema almanac_catalog authorization ${writer};
    grant usage on schema almanac, almanac_catalog to ${reader};
    alter default privileges for role ${writer} grant select on tables to ${reader}`);
  const store = await open({ url: as(writer) });
  await store.process.define({ name: "p", entity: ["k"], sql: "select 1 as k, 2 as v" });
  await store.process.run({ at: mar(1) });

  const reading = await open({ url: as(reader), create: false, access: "read" });
  expect((await reading.feature.get({ features: ["v"], keys: [{ k: 1 }] })).rows).toEqual([{ k: 1, v: 2 }]);
  const { thread } = await reading.ask({ question: "How is v defined?" });
  expect((await reading.ask({ question: "How is it defined?", thread })).citations).toContainEqual(
    expect.objectContaining({ name: "p.v" }),
  );
});

test("neither the database's zone and formats nor the machine's change an answer", async () => {
  const { name, url, admin } = await newDatabase();
  const settings = {
    timezone: "America/Denver",
    datestyle: "SQL, DMY",
    intervalstyle: "iso_8601",
    standard_conforming_strings: "off",
    extra_float_digits: "-5",
    search_path: "nowhere",
    default_transaction_isolation: "serializable",
  };
  await admin(
    Object.entries(settings)
      .map(([setting, value]) => `alter database ${name} set ${setting} = '${value}'`)
      .join(";"),
  );
  const { write } = await newStore();
  const facts = write("facts.csv", `k,v,ts\na\\,5,${mar(1)} 12:00\n`);
  const spine = write(
    "spine.csv",
    csv(
      "k,ts",
      [`${mar(1)}T13:00+02:00`, `${mar(1)}T07:00-05:00`].map((ts) => ["a\\", ts]),
    ),
  );
  const script = `
    const store = await (await import(${JSON.stringify(libraryEntry)})).openStore({ url: ${JSON.stringify(url)}, create: true });
    await store.source.load({ name: "facts", files: [${JSON.stringify(facts)}], time: "ts", inclusive: true });
    await store.process.define({ name: "p", entity: ["k"], sql: "select k, v from facts" });
    await store.process.run({ at: "${mar(1)} 12:00" });
    const joined = await store.dataset.join({ spine: ${JSON.stringify(spine)}, time: "ts", features: ["v"] });
    const got = await store.feature.get({ features: ["v"], keys: [{ k: "a\\\\" }] });
    const { rows } = await store.sql.query({ sql: "select ts, ts::date as d, ts::timestamptz as z, interval '1 month' as i, 1 / 3::float8 as f from facts" });
    console.log(JSON.stringify([joined.rows.map((row) => row.v), got.rows[0].v, rows[0]]));`;
  const { stdout, stderr } = await startNode(["--input-type=module", "-e", script], { env: { TZ: "Asia/Tokyo" } }).done;
  expect(stderr).toBe("");
  const noon = `${mar(1)}T12:00:00Z`;
  expect(JSON.parse(stdout)).toEqual([[null, 5], 5, { ts: noon, d: mar(1), z: noon, i: "1 month", f: 1 / 3 }]);
});

test("replacing a table keeps the views over it and its grants, or is refused whole", async () => {
  const { load, outside, rows } = await newStore();
  await load("t", "k,v\n1,1\n");
  await outside("create view mine with (security_barrier) as select k from t; grant select on t to public");
  await load("t", "k,w\n2,x\n", { ifExists: "replace" });
  const kept = `select k::int, (select reloptions from pg_class where relname = 'mine'),
    has_table_privilege('public', 't', 'select') as granted from mine`;
  expect(await outside(kept)).toEqual([{ k: 2, reloptions: ["security_barrier=true"], granted: true }]);
  await refused(load("t", "k,w\nword,x\n", { ifExists: "replace" }), "IN_USE", "view");
  await refused(load("t", "other\n1\n", { ifExists: "replace" }), "IN_USE", "view");
  await refused(load("t", "k,w\n0.5,x\n", { ifExists: "append" }), "IN_USE", "view almanac.mine");
  expect(await rows("select * from t")).toEqual([{ k: 2, w: "x" }]);
});

test("what PostgreSQL cannot hold is refused up front, never cut", async () => {
  const { store, load } = await newStore();
  const long = "é".repeat(32);
  await refused(load(long, "k\n1\n"), "LIMIT_EXCEEDED", long, "63 bytes");
  await refused(load("t", `${long}\n1\n`), "LIMIT_EXCEEDED", long);
  await refused(load("t", "k\n1\n", { domain: long }), "LIMIT_EXCEEDED");
  await refused(store.sql.query({ sql: `select 1 as "${long}"` }), "LIMIT_EXCEEDED");
  await refused(load("t", "k\n1\n", { description: "a\0b" }), "INVALID_VALUE", "NUL");
  expect((await store.info()).sources).toBe(0);
});
