import { describe, expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { byEngine, newStore, plusDays, refused, series } from "../support/store.ts";

const WEEK = { name: "days", from: mar(1), to: mar(5) };
const SALES = csv("k,amount,d", [
  [1, 10, mar(1)],
  [1, 5, mar(2)],
  [2, 7, mar(3)],
  [1, 1, mar(4)],
]);
const totalUpTo = (calendar) =>
  `select k, cast(sum(amount) as integer) as total from ledger where d <= (select BUSINESS_DATE from ${calendar}) group by k`;

/** A store with the calendar `days`, the source `sales`, and `ledger`: the same rows with no time column. */
async function withDays(fields = {}) {
  const context = await newStore();
  const { store, load } = context;
  await load("sales", SALES, { time: "d" });
  await load("ledger", SALES);
  await store.calendar.define({ ...WEEK, ...fields });
  const instants = async (name) => (await store.calendar.show({ name })).instants.map(({ at }) => at);
  const defined = async (definition) => instants((await store.calendar.define({ name: "c", ...definition })).name);
  const history = async (feature) => {
    const values = [];
    for (const day of [1, 2, 3, 4, 5]) {
      values.push((await store.feature.get({ features: [feature], keys: [{ k: 1 }], asOf: mar(day) })).rows[0].total);
    }
    return values;
  };
  return { ...context, instants, defined, history };
}

const midnights = (...days) => days.map((day) => `${mar(day)}T00:00:00Z`);
const ran = ({ runs }) => runs.map(({ at }) => at);

describe("defining a calendar", () => {
  test("takes a range, a list, a query or a file, sorted and distinct", async () => {
    const { defined, write } = await withDays();
    expect(await defined({ from: mar(1), to: mar(6), every: "2 days" })).toEqual(midnights(1, 3, 5));
    expect(await defined({ instants: [mar(9), new Date(mar(2)), `${mar(9)}T01:00+01:00`] })).toEqual(midnights(2, 9));
    expect(await defined({ sql: "select d from sales where k = 1 order by d desc" })).toEqual(midnights(1, 2, 4));
    expect(await defined({ sql: "select k, d as BUSINESS_DATE from sales where k = 2" })).toEqual(midnights(3));
    const file = write("days.csv", "note;day\nb;04/03/2025\na;02/03/2025\nc;04/03/2025\n");
    expect(await defined({ file, time: "day", dateFormat: "day-first" })).toEqual(midnights(2, 4));
  });

  test("reads times without an offset on the zone's wall clock, and the others as they are", async () => {
    const { defined, write } = await withDays();
    const file = (name, ...cells) => write(name, `t\n${cells.join("\n")}\n`);
    for (const origin of [
      { instants: ["2025-03-01 09:00"] },
      { instants: ["2025-03-01T08:00Z"] },
      { sql: "select timestamp '2025-03-01 09:00:00' as t" },
      {
        sql: `select ${byEngine({ duckdb: "timestamptz", postgres: "timestamptz", teradata: "timestamp", trino: "timestamp" })} '2025-03-01 08:00:00+00:00' as t`,
      },
      { sql: "select '2025-03-01 09:00' as t" },
      { file: file("wall.csv", "2025-03-01 09:00:00") },
      { file: file("mixed.csv", "2025-03-01 09:00:00", "2025-03-01T10:00:00+02:00", "2025-03-01T08:00:00Z") },
      { file: file("unix.csv", 1740816000), dateFormat: "unix-seconds" },
    ]) {
      expect(await defined({ ...origin, timeZone: "Europe/Paris" })).toEqual(["2025-03-01T08:00:00Z"]);
    }
  });

  test("refuses what gives no clear list, and stores nothing", async () => {
    const { store } = await withDays();
    const define = (fields) => store.calendar.define({ name: "c", ...fields });
    await refused(define({}), "INVALID_INPUT", '"instants"');
    await refused(define({ from: mar(1), instants: [mar(1)] }), "INVALID_INPUT", "together");
    await refused(define({ from: mar(1) }), "INVALID_INPUT", '"to"');
    await refused(define({ instants: [] }), "INVALID_DEFINITION", "at least one");
    await refused(define({ sql: "select d from sales where k = 9" }), "INVALID_DEFINITION", "at least one");
    await refused(define({ sql: "select cast(null as date) as d" }), "NULL_TIME", '"d"');
    await refused(define({ sql: "select k from sales" }), "INVALID_VALUE", '"k"');
    await refused(define({ sql: "select k, d from sales" }), "INVALID_INPUT", '"time"');
    await refused(define({ sql: "delete from sales" }), "SQL_NOT_ALLOWED");
    await refused(define({ instants: ["03/04/2025"] }), "AMBIGUOUS_DATE");
    await refused(define({ instants: [mar(1)], timeZone: "Mars/Olympus" }), "INVALID_TIME");
    await refused(define({ from: mar(1), to: mar(9), every: "1 second" }), "LIMIT_EXCEEDED");
    const many = `select ${plusDays("date '2000-01-01'", "n")} as d from ${series(100_001)}`;
    await refused(define({ sql: many }), "LIMIT_EXCEEDED", "100,000");
    expect((await store.calendar.list({})).calendars.map(({ name }) => name)).toEqual(["days"]);
  });

  test("again changes nothing, and a new list keeps the cursor on its instant", async () => {
    const { store, outside } = await withDays();
    const { version } = await store.calendar.move({ name: "days", to: mar(3) });
    expect(await store.calendar.define(WEEK)).toMatchObject({ status: "unchanged", version, cursor: 3 });
    expect(await store.calendar.define({ ...WEEK, from: mar(2), to: mar(7) })).toMatchObject({
      status: "updated",
      cursor: 2,
      businessDate: mar(3),
      changes: ["adds 2 instants", "drops 1 instant"],
    });
    expect(await outside("select cast(time_id as integer) as n from days")).toEqual([{ n: 2 }]);
    const moved = await store.calendar.define({ name: "days", instants: [mar(2), mar(4)] });
    expect(moved.changes).toContain(`the cursor moves to ${mar(2)}`);
  });

  test("leaves each domain one default", async () => {
    const { store } = await withDays({ default: true });
    await store.calendar.define({ ...WEEK, name: "shop.days", default: true });
    const { changes } = await store.calendar.define({ ...WEEK, name: "other", default: true });
    expect(changes).toContain('"days" is no longer the default');
    await store.calendar.define({ ...WEEK, name: "other", to: mar(9) });
    const { calendars } = await store.calendar.list({});
    expect(calendars.filter((calendar) => calendar.default).map(({ name }) => name)).toEqual(["other", "shop.days"]);
  });

  test("takes over no table or view, and makes its own view again", async () => {
    const { store, outside, rows } = await withDays();
    await outside("create view mine as select 1 as x");
    await refused(store.calendar.define({ ...WEEK, name: "MINE" }), "ALREADY_EXISTS", "did not make");
    await refused(store.calendar.clone({ name: "days", as: "mine" }), "ALREADY_EXISTS");
    await refused(store.calendar.define({ ...WEEK, name: "sales" }), "ALREADY_EXISTS", "source");
    expect(await rows("select * from mine")).toEqual([{ x: 1 }]);
    await outside("drop view days");
    await outside("create table days (x integer)");
    await refused(store.calendar.move({ name: "days", by: 1 }), "ALREADY_EXISTS");
    await outside("drop table days");
    expect((await store.calendar.define(WEEK)).changes).toEqual(["its view is made again"]);
    expect(await rows("select * from days")).toEqual([{ time_id: 1, business_date: mar(1) }]);
  });

  test("is refused where it would break a process", async () => {
    const { store, instants } = await withDays();
    await store.process.define({ name: "p", entity: ["d"], sql: "select business_date as d, 1 as v from days" });
    await refused(store.calendar.define({ ...WEEK, every: "12 hours" }), "IN_USE", '"p"');
    expect(await instants("days")).toEqual(midnights(1, 2, 3, 4, 5));
  });
});

describe("the cursor", () => {
  test("moves to an instant, a position or an end, or by steps, and the view follows", async () => {
    const { store, outside } = await withDays();
    await outside(`create view upto as ${totalUpTo("days")}`);
    for (const [move, day, total] of [
      [{ to: mar(2) }, 2, 15],
      [{ by: 2 }, 4, 16],
      [{ to: "first" }, 1, 10],
      [{ to: "last" }, 5, 16],
      [{ by: -2 }, 3, 15],
      [{ position: 1 }, 1, 10],
    ]) {
      expect(await store.calendar.move({ name: "days", ...move })).toMatchObject({
        cursor: day,
        businessDate: mar(day),
      });
      expect(await outside("select total from upto where k = 1")).toEqual([{ total }]);
    }
  });

  test("stays where it is when a move is out of range", async () => {
    const { store } = await withDays();
    const move = (fields) => store.calendar.move({ name: "days", ...fields });
    await refused(move({ by: -1 }), "INVALID_INPUT", "5 instants", "no position 0");
    await refused(move({ position: 6 }), "INVALID_INPUT", "no position 6");
    await refused(move({ to: `${mar(2)} 12:00` }), "NOT_FOUND", `${mar(2)} or ${mar(3)}`);
    await refused(move({}), "INVALID_INPUT");
    await refused(move({ by: 1, to: "last" }), "INVALID_INPUT");
    expect((await store.calendar.show({ name: "days" })).cursor).toBe(1);
  });

  test("of a clone is its own", async () => {
    const { store, rows, instants } = await withDays({ default: true });
    await store.calendar.move({ name: "days", position: 2 });
    expect(await store.calendar.clone({ name: "days", as: "shop.copy" })).toMatchObject({ cursor: 2, count: 5 });
    await store.calendar.move({ name: "shop.copy", by: 1 });
    expect(await rows("select a.time_id as a, b.time_id as b from days a, shop.copy b")).toEqual([{ a: 2, b: 3 }]);
    expect(await instants("shop.copy")).toEqual(await instants("days"));
    expect((await store.calendar.show({ name: "shop.copy" })).default).toBe(false);
    await refused(store.calendar.clone({ name: "days", as: "shop.copy" }), "ALREADY_EXISTS");
  });
});

describe("browsing", () => {
  test("shows a page of instants, the cursor and the readers", async () => {
    const { store } = await withDays({ description: "Trading days" });
    await store.process.define({ name: "p", entity: ["k"], sql: totalUpTo("days") });
    expect(await store.calendar.show({ name: "days", offset: 2, limit: 2 })).toMatchObject({
      description: "Trading days",
      first: mar(1),
      last: mar(5),
      cursor: 1,
      instants: [
        { position: 3, businessDate: mar(3) },
        { position: 4, businessDate: mar(4) },
      ],
      total: 5,
      nextOffset: 4,
      readers: [{ kind: "process", name: "p" }],
    });
  });

  test("with knownAt gives the cursor of then, and never today's instants for those of then", async () => {
    const { store } = await withDays();
    await store.process.define({ name: "p", entity: ["k"], sql: totalUpTo("days") });
    const knownAt = (await store.process.run({ at: mar(1) })).runs[0].id;
    await store.calendar.move({ name: "days", to: "last" });
    expect((await store.calendar.show({ name: "days", knownAt })).businessDate).toBe(mar(1));
    await store.calendar.define({ name: "days", instants: [mar(9)] });
    await refused(store.calendar.show({ name: "days", knownAt }), "NOT_FOUND", "have changed since");
    const [then] = (await store.calendar.list({ knownAt })).calendars;
    expect([then.count, then.first]).toEqual([5, undefined]);
  });

  test("finds and explains a calendar by its description", async () => {
    const { store } = await withDays({ default: true });
    await store.docs.set({ target: "days", description: "When the exchange is open" });
    expect((await store.search({ query: "exchange" })).hits).toMatchObject([{ kind: "calendar", name: "days" }]);
    const { answer, citations } = await store.ask({ question: "What is the calendar days?" });
    expect(answer).toContain(`a calendar of 5 instants, from ${mar(1)} to ${mar(5)}`);
    expect(citations).toEqual([{ kind: "calendar", name: "days" }]);
    expect((await store.ask({ question: "Which calendars are there?" })).citations).toEqual(citations);
  });
});

describe("runs", () => {
  const SPEND = {
    name: "p",
    entity: ["k"],
    sql: "select k, cast(sum(amount) as integer) as total from sales group by k",
  };

  test("take their instants from a calendar, or from the domain's default", async () => {
    const { store } = await withDays({ default: true });
    await store.calendar.define({ name: "few", instants: [mar(7), mar(9)] });
    await store.process.define(SPEND);
    expect(ran(await store.process.backfill({ calendar: "few" }))).toEqual(midnights(7, 9));
    expect(ran(await store.process.backfill({ from: mar(4) }))).toEqual(midnights(4, 5));
    expect(ran(await store.process.backfill({}))).toEqual(midnights(1, 2, 3, 4, 5));
    await store.calendar.move({ name: "days", to: mar(3) });
    expect(ran(await store.process.run({}))).toEqual(midnights(3));
    expect(ran(await store.process.run({ calendar: "few" }))).toEqual(midnights(7));
  });

  test("bind BUSINESS_DATE inside a database view, two backfills at once, and move no cursor", async () => {
    const { store, outside, history } = await withDays();
    await outside(`create view upto as ${totalUpTo("days")}`);
    await store.process.define({ name: "p", entity: ["k"], view: "upto" });
    await store.process.define({ name: "q", entity: ["k"], sql: "select k, total * 2 as total from upto" });
    const { version } = await store.calendar.move({ name: "days", to: mar(2) });
    await Promise.all(["p", "q"].map((name) => store.process.backfill({ names: [name], calendar: "days" })));
    expect(await history("p.total")).toEqual([10, 15, 15, 16, 16]);
    expect(await history("q.total")).toEqual([20, 30, 30, 32, 32]);
    expect(await store.calendar.show({ name: "days" })).toMatchObject({ cursor: 2, version });
    expect(await outside("select total from upto")).toEqual([{ total: 15 }]);
  });

  test("stay up to date when the cursor moves or the calendar grows", async () => {
    const { store } = await withDays();
    await store.process.define({ name: "p", entity: ["k"], sql: totalUpTo("days") });
    await store.process.backfill({ calendar: "days" });
    await store.calendar.move({ name: "days", to: "last" });
    await store.calendar.define({ ...WEEK, to: mar(6) });
    expect(await store.process.backfill({ calendar: "days" })).toMatchObject({ computed: 1, skipped: 5 });
    expect((await store.process.show({ name: "p" })).version).toBe(1);
  });

  test("fall on the zone's midnights across a change of the clocks, and see the zone's date", async () => {
    const { store, rows } = await withDays({ from: mar(29), to: mar(31), timeZone: "Europe/Paris" });
    await store.process.define({ name: "p", entity: ["k"], sql: "select 1 as k, business_date as d from days" });
    const instants = ran(await store.process.backfill({ calendar: "days" }));
    expect(instants).toEqual([`${mar(28)}T23:00:00Z`, `${mar(29)}T23:00:00Z`, `${mar(30)}T22:00:00Z`]);
    expect(await rows("select d from p", { at: instants[2] })).toEqual([{ d: mar(31) }]);
    expect(await store.calendar.move({ name: "days", to: mar(31) })).toMatchObject({ at: instants[2] });

    // These clocks went from 23:59 to 01:00.
    await store.calendar.define({ name: "gap", instants: ["2018-11-04"], timeZone: "America/Sao_Paulo" });
    expect(await rows("select business_date from gap")).toEqual([{ business_date: "2018-11-04" }]);
  });
});
