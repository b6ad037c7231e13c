import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { byEngine, engine, newStore, refused } from "../support/store.ts";

const SALES = "customer,amount,status,note,sold_at\n1,10,paid,a,2024-01-01 10:00:00\n2,5,open,b,2024-02-20 10:00:00\n";
const onTeradata = engine === "teradata";
const onTrino = engine === "trino";
const CATALOG = "almanac_catalog.lineage";

const spell = ({ name, column }) => (column === undefined ? name : `${name}.${column}`);
const linksOf = ({ edges }) => edges.map(({ from, to }) => `${from} > ${to}`).toSorted();
const edgesOf = ({ columns }) => columns.map(({ from, to, role }) => `${spell(from)} ${role} ${spell(to)}`).toSorted();
const effectsOf = ({ affected }) => Object.fromEntries(affected.map(({ name, effect }) => [name, effect]));
/** Tests on Trino share a catalog, and a full rebuild records the views in the others' schemas too. */
const ownChanges = ({ changes }) => changes.filter(({ name }) => !onTrino || !name.includes("."));
const lastChange = async (store) => (await store.log({ limit: 1 })).changes[0];

/** sales > paid > paid_amounts > spend > crm.copy > board, and spend > training. */
async function shop() {
  const made = await newStore();
  const { store, load, outside } = made;
  await load("sales", SALES, { time: "sold_at" });
  await outside("create view paid as select * from sales where status = 'paid'");
  await outside(
    onTrino
      ? "create view paid_amounts as select * from (select customer, amount from paid) as p (who, total)"
      : "create view paid_amounts (who, total) as select customer, amount from paid",
  );
  await store.process.define({
    name: "spend",
    entity: ["customer"],
    sql: "select who as customer, sum(total) as spent, count(*) as orders from PAID_AMOUNTS group by 1",
  });
  await store.process.define({ name: "crm.copy", entity: ["customer"], sql: "select * from spend" });
  await store.process.run({ at: "2024-01-02", names: ["spend"] });
  await store.dataset.snapshot({ name: "board", features: ["crm.copy.spent"] });
  const spine = made.write("spine.csv", "customer,ts\n1,2024-01-03\n");
  await store.dataset.join({ spine, time: "ts", features: ["spend.spent as money"], into: "training" });
  return { ...made, spine };
}

test("lineage runs from tables through views and processes to datasets, and impact compiles what is downstream", async () => {
  const { store, outside, spine } = await shop();
  await outside("create view notes as select note from sales");
  const before = await lastChange(store);

  const spend = await store.lineage.show({ name: "SPEND" });
  expect(linksOf(spend)).toEqual([
    "crm.copy > board",
    "paid > paid_amounts",
    "paid_amounts > spend",
    "sales > paid",
    "sales > spend",
    "spend > crm.copy",
    "spend > training",
  ]);
  expect(spend).toMatchObject({ kind: "process", unknown: [], warnings: [] });
  const near = await store.lineage.show({ name: "training", depth: 1 });
  expect(linksOf(near)).toEqual([`${spine} > training`, "spend > training"]);
  expect(linksOf(await store.lineage.show({ name: spine }))).toEqual([`${spine} > training`]);
  const whole = await store.lineage.show({ listColumns: true });
  expect(linksOf(whole)).toEqual([...linksOf(spend), `${spine} > training`, "sales > notes"].map(String).toSorted());
  expect(whole.nodes.find(({ name }) => name === "paid_amounts")?.columns).toEqual(["who", "total"]);

  expect(edgesOf(await store.lineage.show({ name: "spend.spent", direction: "upstream" }))).toEqual([
    "paid.amount value paid_amounts.total",
    "paid.customer value paid_amounts.who",
    "paid_amounts.total value spend.spent",
    "paid_amounts.who group spend",
    "sales.amount value paid.amount",
    "sales.customer value paid.customer",
    "sales.sold_at time spend",
    "sales.status filter paid",
  ]);
  const values = await store.lineage.show({ name: "sales.AMOUNT", direction: "downstream", valuesOnly: true });
  expect(values.columns.map(({ to }) => `${to.name}.${to.column}`).toSorted()).toEqual([
    "board.spent",
    "crm.copy.spent",
    "paid.amount",
    "paid_amounts.total",
    "spend.spent",
    "training.money",
  ]);
  expect((await store.sql.lineage({ sql: "select spent from crm.copy" })).columns).toEqual([
    { name: "spent", from: ["crm.copy.spent"], origins: ["sales.amount"] },
  ]);

  const impact = async (name) => effectsOf(await store.lineage.impact({ name }));
  // PostgreSQL and Teradata write a view's star out when the view is made.
  const starred = byEngine({ duckdb: "changes", postgres: "breaks" });
  const stopped = { spend: "breaks", "crm.copy": "stalls", board: "stalls", training: "kept" };
  expect(await impact("sales.amount")).toEqual({ paid: starred, paid_amounts: "breaks", ...stopped });
  expect(await impact("sales.status")).toEqual({ paid: "breaks", paid_amounts: "breaks", ...stopped });
  expect(await impact("sales.sold_at")).toMatchObject(stopped);
  expect(await impact("sales.note")).toMatchObject({ notes: "breaks", paid: starred });
  expect(await impact("paid")).toEqual({ paid_amounts: "breaks", ...stopped });
  expect(await impact("spend.spent")).toEqual({ "crm.copy": "changes", board: "breaks", training: "kept" });
  expect(await impact("spend")).toEqual({ "crm.copy": "breaks", board: "stalls", training: "kept" });
  const orders = await store.lineage.impact({ name: "spend.orders" });
  expect(orders.affected).toMatchObject([{ name: "crm.copy", columns: ["orders"], rows: false }]);
  expect(orders.unaffected.toSorted()).toEqual(["board", "training"]);

  await refused(store.lineage.show({ name: "spnd" }), "NOT_FOUND", '"spend"');
  await refused(store.lineage.impact({ name: "sales.amont" }), "UNKNOWN_COLUMN", '"amount"');
  await refused(store.lineage.show({ name: "spend", knownAt: "spine" }), "INVALID_INPUT");
  expect(await lastChange(store)).toEqual(before);
});

test("history, edits by other tools, rebuilds and purges", async () => {
  const { store, outside } = await shop();
  const filters = async (fields) => {
    const shown = await store.lineage.show({ name: "spend.spent", direction: "upstream", ...fields });
    return [...edgesOf(shown).filter((edge) => edge.includes(" filter ")), ...shown.warnings];
  };
  const { time: first } = await lastChange(store);
  await outside("create or replace view paid as select * from sales where note = 'a'");
  expect(await filters()).toEqual(["sales.note filter paid", expect.stringContaining('"paid" was edited outside')]);
  expect(await filters({ knownAt: first })).toEqual(["sales.status filter paid"]);

  await outside("create view lonely as select note from sales");
  expect((await store.lineage.rebuild({ names: ["spend"] })).changes).toEqual([
    { kind: "view", name: "paid", change: "was edited outside Almanac" },
  ]);
  expect(await lastChange(store)).toMatchObject({ action: "trace", kind: "view", name: "paid" });
  expect(await filters()).toEqual(["sales.note filter paid"]);
  expect(await filters({ knownAt: first })).toEqual(["sales.status filter paid"]);
  expect(ownChanges(await store.lineage.rebuild({}))).toMatchObject([{ name: "lonely" }]);
  const second = await lastChange(store);
  const again = await store.lineage.rebuild({});
  expect(ownChanges(again)).toEqual([]);
  expect(isDeepStrictEqual(await lastChange(store), second)).toBe(again.changes.length === 0);

  await outside("create table other as select * from sales; create or replace view paid as select * from other");
  const moved = await store.lineage.show({ name: "spend", direction: "upstream" });
  expect(linksOf(moved)).toEqual(["other > paid", "paid > paid_amounts", "paid_amounts > spend"]);
  await outside("create or replace view paid as select * from sales where note = 'a'");

  await store.process.define({
    name: "spend",
    entity: ["customer"],
    sql: "select customer, sum(amount) as spent, count(*) as orders from sales group by 1",
  });
  const { time: third } = await lastChange(store);
  await outside("drop view lonely");
  expect(ownChanges(await store.lineage.rebuild({}))).toMatchObject([
    { name: "lonely", change: "was dropped outside Almanac" },
  ]);
  const readers = async (fields) => linksOf(await store.lineage.show({ name: "sales", depth: 1, ...fields }));
  expect(await readers()).toEqual(["sales > paid", "sales > spend"]);
  expect(await readers({ knownAt: third })).toContain("sales > lonely");
  expect(await filters()).toEqual([]);
  expect(await filters({ knownAt: second.time })).toEqual(["sales.note filter paid"]);

  const owned = `select body from ${CATALOG} where object_id is not null`;
  expect(await outside(owned)).not.toEqual([]);
  await store.process.remove({ name: "spend", purge: true, cascade: true, confirm: true });
  expect(await outside(owned)).toEqual([]);
  expect((await store.lineage.show({ name: "training" })).unknown).toMatchObject([{ name: "spend (removed)" }]);
});

test("set-up statements, declared sources, lists, histories and spines", async () => {
  const { store, load, outside } = await newStore();
  await load("sales", SALES, { time: "sold_at" });
  await outside(
    "create table people (id integer, region varchar(9)); create table rates (region varchar(9), rate integer)",
  );
  await store.source.define({ name: "people" });
  await store.source.define({ name: "prices", table: "rates" });
  await store.calendar.define({ name: "months", from: "2024-01-01", to: "2024-02-01", every: "1 month" });
  await store.segments.define({ name: "regions", rows: [{ region: "north" }] });
  await store.process.define({
    name: "worth",
    entity: ["customer"],
    setup: [
      "create temporary table priced as select id, rate * 2 as r from people " +
        (onTeradata || onTrino
          ? "join prices on prices.region = people.region join regions on regions.region = people.region"
          : "join prices using (region) natural join regions"),
    ],
    sql: "select customer, max(amount * r) as worth from sales join priced on id = customer, months where sold_at < business_date group by 1",
  });
  const direct = async (name) =>
    edgesOf(await store.lineage.show({ name, direction: "upstream", depth: 1, columns: true }));
  expect(await direct("worth.worth")).toEqual([
    "months.business_date filter worth",
    "people.id join worth",
    "people.region join worth",
    "prices.rate value worth.worth",
    "prices.region join worth",
    "regions.region join worth",
    "sales.amount value worth.worth",
    "sales.customer group worth",
    "sales.customer join worth",
    "sales.sold_at filter worth",
    "sales.sold_at time worth",
  ]);
  expect(await direct("prices.rate")).toEqual(["rates.rate value prices.rate"]);

  await store.dataset.snapshot({
    name: "card",
    features: ["worth"],
    onto: "people",
    keys: { customer: "id" },
    calendar: "months",
  });
  expect(await direct("card.region")).toEqual([
    "months.business_date time card",
    "people.id join card",
    "people.region value card.region",
    "worth.customer join card",
  ]);
  await store.dataset.history({ name: "past", features: ["worth"] });
  expect(await direct("past.valid_to")).toContain("worth.worth time past.valid_to");
  await store.dataset.spine({
    population: "select distinct customer from sales",
    label: "select customer, max(amount) as later from sales group by 1",
    horizon: "1 day",
    at: ["2024-01-02"],
    into: "labels",
  });
  expect(await direct("labels.later")).toContain("sales.amount value labels.later");

  for (const name of ["rates.rate", "prices.rate", "people.id", "months", "months.business_date", "regions"]) {
    expect([name, effectsOf(await store.lineage.impact({ name })).worth]).toEqual([name, "breaks"]);
  }
  expect((await store.lineage.impact({ name: "months.time_id" })).affected).toEqual([]);

  await outside("drop table rates");
  const { unknown } = await store.lineage.show({ name: "worth" });
  expect(unknown).toMatchObject([{ name: "prices", reason: expect.stringContaining("rates") }]);
});

test("names stay text in Mermaid and OpenLineage, and untraceable SQL shows as unknown", async () => {
  const { store, outside, system, cluster } = await newStore();
  const odd = 'a"] --> <b>x\nend';
  await outside(`create table raw ("${odd.replaceAll('"', '""')}" integer, "__proto__" integer)`);
  await outside(`create view v as select * from raw where "__proto__" > 0`);
  const { mermaid } = await store.lineage.show({ name: `v.${odd}`, format: "mermaid" });
  expect(mermaid.split("\n")).toEqual([
    "flowchart LR",
    '  subgraph n0["view v"]',
    '    n1["a#34;#93; --#62; #60;b#62;x end"]',
    "  end",
    '  subgraph n2["table raw"]',
    '    n3["a#34;#93; --#62; #60;b#62;x end"]',
    '    n4["#95;#95;proto_#95;"]',
    "  end",
    "  n3 --> n1",
    "  n4 -.->|filter| n0",
  ]);

  const [job, table] = (await store.lineage.show({ name: "v", format: "openlineage", namespace: "shop" })).openlineage;
  const raw = {
    namespace: "shop",
    name: byEngine({
      duckdb: "main.raw",
      postgres: "public.raw",
      teradata: `${system?.name}.raw`,
      trino: `${cluster?.schema}.raw`,
    }),
  };
  expect(table).toMatchObject({ schemaURL: expect.stringMatching(/DatasetEvent$/), dataset: raw });
  expect(job).toMatchObject({ schemaURL: expect.stringMatching(/JobEvent$/), inputs: [raw] });
  const { fields, dataset } = job.outputs[0].facets.columnLineage;
  expect(Object.keys(fields)).toEqual([odd, "__proto__"]);
  expect(fields[odd].inputFields).toEqual([{ ...raw, field: odd, transformations: [{ type: "DIRECT" }] }]);
  expect(dataset).toEqual([{ ...raw, field: "__proto__", transformations: [{ type: "INDIRECT", subtype: "FILTER" }] }]);

  // Only an installed function can hide what a view reads on Teradata, and nothing can on Trino.
  if (onTeradata || onTrino) return;
  await outside(
    byEngine({
      duckdb: "create view hidden as select * from query_table('raw')",
      postgres: `create function peek() returns integer language plpgsql as 'begin return (select count(*) from raw); end';
        create view hidden as select peek() as n; create materialized view copied as select "__proto__" as p from v`,
    }),
  );
  expect((await store.lineage.show({ name: "hidden" })).unknown).toMatchObject([{ name: "hidden" }]);
  const impact = await store.lineage.impact({ name: "raw.__proto__" });
  expect(impact.unknown).toMatchObject([{ name: "hidden" }]);
  expect(effectsOf(impact)).toEqual({ v: "breaks", ...byEngine({ duckdb: {}, postgres: { copied: "breaks" } }) });
});

// A Teradata system or a Trino cluster is shared, so a test cannot choose the names of its schemas.
test.skipIf(onTeradata || onTrino)(
  "a name is found bare or quoted as in SQL, and without its schema where only one has it",
  async () => {
    const { store, outside } = await newStore();
    await outside(`create schema "Raw"`);
    await outside(`create table "Raw"."Order Lines" (id int, "a.b" int, "say ""hi""" int, "[x]" int)`);
    await outside(`create view "v.1" as select * from "Raw"."Order Lines"`);
    await store.process.define({
      name: "top",
      entity: ["id"],
      sql: `select id, max("a.b") as "Most" from "v.1" group by 1`,
    });
    const meanings = {
      '"Raw"."Order Lines"."a.b"': "Raw.Order Lines a.b",
      'raw."order lines"."say ""hi"""': 'Raw.Order Lines say "hi"',
      "Order Lines.a.b": "Raw.Order Lines a.b",
      "Raw.Order Lines.[x]": "Raw.Order Lines [x]",
      "[Order Lines]": "Raw.Order Lines undefined",
      "`v.1`.ID": "v.1 id",
      'top."most"': "top Most",
      '"Most"': "top Most",
    };
    for (const [written, meant] of Object.entries(meanings)) {
      const { name, column } = await store.lineage.show({ name: written, depth: 1 });
      expect.soft(`${name} ${column}`).toBe(meant);
    }
    const { affected } = await store.lineage.impact({ name: '"Order Lines"' });
    expect(affected[0].reason).toBe('There is no source, process or table "Raw.Order Lines".');

    await outside("create schema old");
    await outside(`create view old."Order Lines" as select 1 as id`);
    await expect(store.lineage.show({ name: "Order Lines" })).rejects.toMatchObject({ code: "AMBIGUOUS_NAME" });
  },
);

test("a source's time column breaks the processes that read the source, and no view that does without it", async () => {
  const { store, load, outside } = await newStore();
  await load("sales", SALES, { time: "sold_at" });
  await outside("create view amounts as select customer, amount from sales");
  await outside("create view days as select sold_at from sales");
  const sql = "select customer, sum(amount) as spent from amounts group by 1";
  await store.process.define({ name: "spend", entity: ["customer"], sql });
  const impact = await store.lineage.impact({ name: "sales.sold_at" });
  expect(effectsOf(impact)).toEqual({ days: "breaks", spend: "breaks" });
  expect(impact.unaffected).toEqual(["amounts"]);
  await refused(store.lineage.show({ name: "spend", knownAt: "2001-01-01" }), "NOT_FOUND", "by knownAt");
});
