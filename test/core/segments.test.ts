import { describe, expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { byEngine, engine, newStore, refused, series } from "../support/store.ts";

const BY_REGION = "select k, v from facts join regions on facts.region = regions.region where ts = $at";
const FACTS = [
  ["a", 1, "east", mar(1)],
  ["b", 2, "east", mar(1)],
  ["c", 3, "west", mar(1)],
  ["a", 4, "east", mar(2)],
  ["d", 5, "west", mar(2)],
];
const regionRows = (...regions) => regions.map((region) => ({ region }));

/** A store with the segments `regions`, and the process `p`, which gives the facts of a run's region and instant. */
async function withRegions(facts = FACTS, segments = { sql: "select region from facts" }) {
  const context = await newStore();
  const { store, load, rows } = context;
  await load("facts", csv("k,v,region,ts", facts), { time: "ts", inclusive: true });
  await store.segments.define({ name: "regions", ...segments });
  await store.process.define({ name: "p", entity: ["k"], sql: BY_REGION });
  const listed = async (name = "regions") => (await store.segments.show({ name })).segments.map(({ values }) => values);
  const defined = async (fields) => listed((await store.segments.define({ name: "s", ...fields })).name);
  const state = async (day) =>
    Object.fromEntries((await rows("select k, v from p", { at: mar(day) })).map(({ k, v }) => [k, v]));
  return { ...context, listed, defined, state };
}

const ran = ({ runs }) => runs.map(({ at, segment }) => `${at.slice(0, 10)} ${segment.region}`);

describe("defining segments", () => {
  test("gives distinct rows in one order on every engine, with NULL as a value", async () => {
    const { defined, write } = await withRegions();
    const sorted = [
      { n: 2, t: "Z" },
      { n: 2, t: "it's" },
      { n: 2, t: "é" },
      { n: 10, t: null },
      { n: null, t: "a" },
    ];
    expect(await defined({ rows: [...sorted, ...sorted].toReversed() })).toEqual(sorted);
    expect(await defined({ file: write("s.csv", "n,t\n,a\n10,\n2,é\n2,it's\n2,Z\n2,Z\n") })).toEqual(sorted);
    expect(await defined({ rows: [{ zip: "007" }, { zip: 12 }] })).toEqual([{ zip: "007" }, { zip: "12" }]);
  });

  test("keeps each scalar type exactly, in the list and in the view", async () => {
    const { defined, rows } = await withRegions();
    const others = `, true as flag, cast('123e4567-e89b-12d3-a456-426614174000' as uuid) as tenant`;
    const sql = `select 9007199254740993 as big, cast(1.50 as decimal(5, 2)) as price, cast(0.1 as double precision) as "Rate",
      date '2025-03-01' as "day", timestamp '2025-03-01 01:02:03.000004' as t, '' as empty
      ${byEngine({ duckdb: others, postgres: others, teradata: "" })}`;
    expect(await defined({ sql })).toEqual(await rows(sql));
    expect(await rows("select * from s")).toEqual(await rows(sql));
  });

  test("dates the rows by time, or by a column named business_date", async () => {
    const { store, defined, rows } = await withRegions();
    const dated = [
      { region: "west", business_date: mar(1) },
      { region: "east", business_date: mar(2) },
    ];
    expect(await defined({ rows: dated.toReversed() })).toEqual(dated);
    const sql = "select ts, region from facts where k in ('c', 'a') and v > 1";
    expect(await defined({ sql, time: "ts", timeZone: "Asia/Tokyo" })).toEqual(dated);
    expect(await rows("select * from s")).toEqual([dated[0]]);
    expect((await store.segments.list({})).segments[1]).toMatchObject({ dated: true, timeZone: "Asia/Tokyo" });
  });

  test("refuses what cannot be a list of segments", async () => {
    const { store, outside } = await withRegions();
    const define = (fields) => store.segments.define({ name: "s", ...fields });
    await refused(define({}), "INVALID_INPUT", '"rows"');
    await refused(define({ rows: [] }), "INVALID_DEFINITION", "at least one");
    await refused(define({ rows: [{}] }), "INVALID_DEFINITION", "no column");
    await refused(define({ rows: [{ a: 1 }, { b: 1 }] }), "INVALID_INPUT", "Row 2");
    await refused(define({ rows: [{ a: 1, A: 2 }] }), "COLUMN_CLASH");
    await refused(define({ rows: [{ a: 1, business_date: null }] }), "NULL_TIME");
    await refused(define({ rows: [{ t: mar(1), business_date: mar(1) }], time: "t" }), "COLUMN_CLASH");
    await refused(define({ sql: "select ts from facts", time: "ts" }), "INVALID_DEFINITION", "calendar define");
    const unusual = byEngine({ duckdb: "array[1]", postgres: "array[1]", teradata: "hashrow(1)" });
    await refused(define({ sql: `select ${unusual} as a` }), "INVALID_DEFINITION", '"a"');
    if (engine !== "teradata" && engine !== "trino")
      await refused(define({ sql: "select cast('infinity' as date) as a" }), "INVALID_VALUE", '"a"');
    await refused(define({ sql: `select n from ${series(100_001)}` }), "LIMIT_EXCEEDED", "100,000");
    await outside("create table s (x integer)");
    await refused(define({ rows: [{ a: 1 }] }), "ALREADY_EXISTS");
    expect((await store.segments.list({})).total).toBe(1);
  });

  test("again changes nothing, and new rows keep the cursor on its segment", async () => {
    const { store } = await withRegions();
    await store.segments.move({ name: "regions", to: "last" });
    const define = (...regions) => store.segments.define({ name: "regions", rows: regionRows(...regions) });
    expect(await define("west", "east")).toMatchObject({ status: "unchanged", cursor: 2 });
    expect(await define("west", "east", "north")).toMatchObject({ cursor: 3, changes: ["adds 1 segment"] });
  });

  test("keeps the columns that a process reads, and all of them while it has runs", async () => {
    const { store } = await withRegions();
    const define = (row) => store.segments.define({ name: "regions", rows: [row] });
    await refused(define({ area: "east" }), "IN_USE", 'would break the process "p"');
    await store.process.run({ at: mar(1) });
    await refused(define({ region: "east", tier: 1 }), "IN_USE", '"p" has runs', "run undo");
    await store.run.undo({ process: "p" });
    expect((await define({ region: "east", tier: 1 })).status).toBe("updated");
  });
});

describe("the cursor", () => {
  test("moves by values, position or steps; a database view follows, and a clone does not", async () => {
    const { store, outside, rows } = await withRegions();
    await outside("create view here as select k from facts join regions on facts.region = regions.region where v > 3");
    await store.segments.clone({ name: "regions", as: "copy" });
    for (const [move, k] of [
      [{ segment: { REGION: "west" } }, "d"],
      [{ by: -1 }, "a"],
      [{ position: 2 }, "d"],
    ]) {
      await store.segments.move({ name: "regions", ...move });
      expect(await outside("select k from here")).toEqual([{ k }]);
    }
    expect(await rows("select * from copy")).toEqual(regionRows("east"));
    await refused(store.segments.move({ name: "regions", by: 1 }), "INVALID_INPUT", "2 segments");
    await refused(store.segments.move({ name: "regions", segment: { region: "x" } }), "NOT_FOUND");
    await refused(store.segments.move({ name: "regions", segment: {} }), "AMBIGUOUS_NAME");
  });
});

describe("pruning", () => {
  test("drops those before the cursor or a position, or with given values, and only on confirm", async () => {
    const { store, listed } = await withRegions(FACTS, { rows: regionRows("a", "b", "c", "d", "null", null) });
    const prune = (fields) => store.segments.prune({ name: "regions", confirm: true, ...fields });
    expect((await prune({})).plan).toMatchObject([{ action: "none" }]);
    await store.segments.move({ name: "regions", position: 3 });
    const { plan, applied } = await store.segments.prune({ name: "regions" }, { access: "read" });
    expect(plan.map(({ detail }) => detail)).toEqual([
      "drops 2 segments: (region=a), (region=b)",
      expect.stringContaining("keep their last values"),
    ]);
    expect([applied, (await listed()).length]).toEqual([false, 6]);
    await prune({});
    expect(await store.segments.show({ name: "regions" })).toMatchObject({ cursor: 1, values: { region: "c" } });
    await prune({ segment: { region: null } });
    await prune({ before: 2 });
    expect(await listed()).toEqual(regionRows("d", "null"));
    await refused(prune({ segment: {} }), "INVALID_INPUT", "every segment");
    await refused(prune({ before: 3 }), "INVALID_INPUT", "no position 3");
  });

  test("leaves a segment's entities their last values until its runs are undone", async () => {
    const { store, state } = await withRegions();
    await store.process.run({ at: mar(1) });
    await store.segments.prune({ name: "regions", segment: { region: "west" }, confirm: true });
    expect(ran(await store.process.run({ at: mar(2) }))).toEqual([`${mar(2)} east`]);
    expect(await state(2)).toEqual({ a: 4, c: 3 });
    await store.run.undo({ id: (await store.run.list({ segment: { region: "west" } })).runs[0].id });
    expect(await state(2)).toEqual({ a: 4 });
  });
});

describe("a segmented process", () => {
  test("closes only the entities of the segment that is run, and logs runs by segment", async () => {
    const { store, state } = await withRegions();
    expect(ran(await store.process.run({ at: mar(1) }))).toEqual([`${mar(1)} east`, `${mar(1)} west`]);
    await store.process.run({ at: mar(2), segment: { region: "east" } });
    expect(await state(2)).toEqual({ a: 4, c: 3 });
    expect(await store.process.run({ at: mar(2) })).toMatchObject({ computed: 1, skipped: 1 });
    expect([await state(1), await state(2)]).toEqual([
      { a: 1, b: 2, c: 3 },
      { a: 4, d: 5 },
    ]);
    expect(ran(await store.run.list({ segment: { region: "west" } }))).toEqual([`${mar(2)} west`, `${mar(1)} west`]);
    await refused(store.process.run({ at: mar(2), segment: { region: "north" } }), "NOT_FOUND", "segments show");
  });

  test("is bound inside a database view, moves no cursor, and stays up to date as the list changes", async () => {
    const { store, outside, rows } = await withRegions();
    await outside("create view here as select k, v, ts from facts join regions on facts.region = regions.region");
    await store.process.define({ name: "p", entity: ["k"], sql: "select k, v from here where ts = $at" });
    const range = { from: mar(1), to: mar(2) };
    expect((await store.process.backfill(range)).runs.map((run) => run.rows)).toEqual([2, 1, 1, 1]);
    expect(await rows("select * from regions")).toEqual(regionRows("east"));
    await store.segments.move({ name: "regions", by: 1 });
    await store.segments.define({ name: "regions", rows: regionRows("central", "east", "west") });
    expect(await store.process.backfill(range)).toMatchObject({ computed: 2, skipped: 4 });
  });

  test("follows entities that move between segments, in either direction", async () => {
    const { store, state } = await withRegions([
      ["a", 1, "east", mar(1)],
      ["b", 2, "west", mar(1)],
      ["a", 3, "west", mar(2)],
      ["b", 4, "east", mar(2)],
    ]);
    await store.process.backfill({ from: mar(1), to: mar(3) });
    expect([await state(1), await state(2), await state(3)]).toEqual([{ a: 1, b: 2 }, { a: 3, b: 4 }, {}]);
  });

  test("refuses two segments that disagree about one key", async () => {
    const { store, state } = await withRegions([
      ["a", 1, "east", mar(1)],
      ["a", 2, "west", mar(1)],
    ]);
    await refused(store.process.run({ at: mar(1) }), "DUPLICATE_KEY", "east");
    expect(await state(1)).toEqual({ a: 1 });
    expect(ran(await store.run.list({ status: "failed" }))).toEqual([`${mar(1)} west`]);
  });

  test("runs the NULL segment apart from the text null", async () => {
    const { store, rows } = await withRegions(FACTS, { rows: regionRows("null", null) });
    await store.process.define({
      name: "q",
      entity: ["k"],
      sql: "select coalesce(region, 'none') as k, 1 as v from regions",
    });
    await store.process.run({ names: ["q"], segment: { region: null } });
    expect(await rows("select k from q")).toEqual([{ k: "none" }]);
  });

  test("runs each dated segment at its own instant", async () => {
    const { store, state } = await withRegions(FACTS, {
      sql: "select region, ts from facts where k <> 'd'",
      time: "ts",
    });
    const sql = "select k, v from facts f join regions r on f.region = r.region and f.ts = r.BUSINESS_DATE";
    await store.process.define({ name: "p", entity: ["k"], sql });
    expect(ran(await store.process.run({ segment: { business_date: mar(2) } }))).toEqual([`${mar(2)} east`]);
    expect(ran(await store.process.backfill({}))).toEqual([`${mar(1)} east`, `${mar(1)} west`, `${mar(2)} east`]);
    expect(await state(2)).toEqual({ a: 4, c: 3 });
    await refused(store.process.run({ at: mar(9) }), "NOT_FOUND", "is dated");
  });
});

test("search and ask know segments, tags and owners, and still take segment for a topic", async () => {
  const { store } = await withRegions();
  await store.docs.set({ target: "regions", description: "Sales territories" });
  await store.docs.set({ target: "p.v", description: "The marketing segment" });
  await store.process.define({ name: "p", entity: ["k"], sql: BY_REGION, tags: ["gdpr"], owners: ["Risk team"] });
  const found = async (query, kind) => (await store.search({ query, kind })).hits.map(({ name }) => name);
  const ask = (question) => store.ask({ question });
  expect(await found("territory")).toEqual(["regions"]);
  expect([await found("gdpr", "process"), await found("risk", "feature")]).toEqual([["p"], ["p.v"]]);
  const { answer } = await ask("What is regions?");
  expect(answer).toContain('a set of 2 segments, by "region". Sales territories.');
  expect(answer).toContain("used by the process `p`");
  expect((await ask("What is the process p?")).answer).toContain('owned by "Risk team"');
  expect((await ask("Which segments are there?")).citations).toEqual([{ kind: "segments", name: "regions" }]);
  expect((await ask("Any features about segments?")).answer).toContain('fit "segments" best');
});
