import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { almanac, binary } from "../support/cli.ts";
import { csv, mar } from "../support/facts.ts";
import { newStore, refused } from "../support/store.ts";

const sale = (day, amount = 1) => ["a", amount, `${mar(day)} 12:00`];
const named = (runs) => runs.map(({ process, at }) => `${process} ${at.replace("T00:00:00Z", "")}`);

/** `recent` sums two days of sales, daily; `doubled` reads it; `other` is independent of both. */
async function nightlyStore(sales, recent = {}) {
  const context = await newStore();
  const { store, load } = context;
  const state = (rows, ifExists = "replace") => load("sales", csv("k,amount,ts", rows), { time: "ts", ifExists });
  await state(sales);
  const daily = { entity: ["k"], every: "1 day", start: mar(2) };
  const defineRecent = (fields) =>
    store.process.define({
      ...daily,
      name: "recent",
      lookback: "2 days",
      sql: "select k, sum(amount) as total from sales group by k",
      ...fields,
    });
  await defineRecent(recent);
  await store.process.define({ ...daily, name: "doubled", sql: "select k, total * 2 as twice from recent" });
  await store.process.define({
    ...daily,
    name: "other",
    lookback: "1 day",
    allowEmpty: true,
    sql: "select k, count(*) as n from sales group by k",
  });
  return { ...context, state, defineRecent };
}

describe("refresh", () => {
  test("runs what was missed, upstream first, and then nothing", async () => {
    const { store } = await nightlyStore([1, 2, 3].map((day) => sale(day)));
    const refresh = (until) => store.refresh({ names: ["doubled", "recent"], until });
    expect(named((await refresh(`${mar(3)} 23:00`)).runs)).toEqual(
      [2, 3].map((d) => `recent ${mar(d)}`).concat([2, 3].map((d) => `doubled ${mar(d)}`)),
    );
    expect(await refresh(`${mar(3)} 23:00`)).toMatchObject({ computed: 0, upToDate: 4, waiting: [] });
    expect(named((await refresh(mar(4))).runs)).toEqual([`recent ${mar(4)}`, `doubled ${mar(4)}`]);
  });

  test("after a correction, redoes the runs that could see it and those that it changed downstream", async () => {
    const sales = [1, 2, 3, 4, 5, 6, 7].map((day) => sale(day));
    const { store, state, rows } = await nightlyStore(sales);
    await store.refresh({ until: mar(8) });
    const outdated = async (day) => {
      const spine = `select 'a' as k, timestamp '${mar(day)} 00:00:00' as ts`;
      const { processes, warnings } = await store.dataset.join({ spine, time: "ts", features: ["total", "twice"] });
      expect(warnings.filter((warning) => warning.endsWith("almanac refresh"))).toHaveLength(warnings.length);
      return processes.map((process) => process.outdated ?? 0);
    };
    expect((await state(sales)).warnings).toEqual([]);
    const { warnings } = await state(sales.with(2, sale(3, 50)));
    for (const part of ['2 runs of "recent"', '2 runs of "doubled"', '1 run of "other"', "almanac refresh"])
      expect(warnings.join()).toContain(part);
    expect([...(await outdated(5)), ...(await outdated(6))]).toEqual([1, 1, 0, 0]);
    expect((await store.process.audit({ name: "doubled", at: mar(5) })).warnings.join()).toContain('reads "recent"');
    const redone = [
      `recent ${mar(4)}`,
      `recent ${mar(5)}`,
      `doubled ${mar(4)}`,
      `doubled ${mar(5)}`,
      `other ${mar(4)}`,
    ];
    expect(named((await store.refresh({ until: mar(8) })).runs)).toEqual(redone);
    expect(await rows("select twice from doubled", { at: mar(5) })).toEqual([{ twice: 102 }]);
    expect(await outdated(5)).toEqual([0, 0]);
    await state(sales.with(2, sale(3, 60)));
    await store.refresh({ names: ["recent"], until: mar(8) });
    expect(await outdated(5)).toEqual([0, 1]);
    await store.refresh({ until: mar(8) });
    // The same amount at another hour changes no sum, so it stops at the first process.
    await state(sales.with(2, ["a", 60, `${mar(3)} 13:00`]));
    expect(named((await store.refresh({ until: mar(8) })).runs)).toEqual(
      redone.filter((run) => !run.startsWith("doubled")),
    );
  });

  test("waits for data that has not arrived, and so does what reads it", async () => {
    const { store, state } = await nightlyStore([sale(1), sale(2)]);
    const refresh = (fields) => store.refresh({ names: ["recent", "doubled"], until: mar(5), ...fields });
    expect(await refresh()).toMatchObject({
      computed: 4,
      waiting: [
        { process: "recent", at: `${mar(4)}T00:00:00Z`, reason: `"sales" has no rows after ${mar(2)}T12:00:00Z` },
        { process: "doubled", at: `${mar(4)}T00:00:00Z` },
      ],
    });
    await refused(refresh({ wait: "1 ms" }), "TIMEOUT", "still waits");
    // Nothing was sold on the third: the rows of the fourth show that.
    const waits = refresh({ wait: "1 minute" });
    await vi.waitFor(
      async () =>
        expect(JSON.stringify(await store.job.show({ id: (await store.job.list()).jobs[0].id }))).toMatch(
          /"running".*waits:/,
        ),
      30_000,
    );
    await state([sale(4)], "append");
    expect(await waits).toMatchObject({ computed: 4, waiting: [] });
  });

  test("waits for an upstream that is delayed, or is not named", async () => {
    const { store } = await nightlyStore(
      [1, 2, 3].map((day) => sale(day)),
      { delay: "6 hours" },
    );
    const refresh = (names, until) => store.refresh({ names, until });
    const waits = (day) => [
      { process: "doubled", at: `${mar(day)}T00:00:00Z`, reason: `"recent" has not run at ${mar(day)} yet` },
    ];
    expect(await refresh(["recent", "doubled"], `${mar(2)} 01:00`)).toMatchObject({ computed: 0, waiting: waits(2) });
    expect(await refresh(["recent", "doubled"], `${mar(3)} 01:00`)).toMatchObject({ computed: 2, waiting: waits(3) });
    expect(await refresh(["doubled"], mar(9))).toMatchObject({ computed: 0, waiting: waits(3) });
    expect(await refresh(["recent", "doubled"], `${mar(3)} 06:00`)).toMatchObject({ computed: 2, waiting: [] });
  });

  test("keeps the values of runs whose source has lost its rows, until a backfill accepts that", async () => {
    const { store, state, rows } = await nightlyStore([1, 2, 3].map((day) => sale(day)));
    const refresh = () => store.refresh({ names: ["recent"], until: mar(4) });
    await refresh();
    await state([sale(3)]);
    await refused(refresh(), "EMPTY_RUN", "backfill that instant");
    expect(await rows("select total from recent", { at: mar(3) })).toEqual([{ total: 2 }]);
    await store.process.backfill({ names: ["recent"], existing: true });
    expect(await refresh()).toMatchObject({ computed: 0, upToDate: 3 });
  });

  test("warns of a named process with no cadence, and of one read past its last run", async () => {
    const { store } = await nightlyStore([sale(1), sale(2)], { every: undefined, start: undefined });
    const warnings = async (name) => (await store.refresh({ names: [name], until: mar(3) })).warnings;
    expect(await warnings("recent")).toEqual([expect.stringContaining("has no cadence")]);
    await store.process.define({ name: "other.idle", entity: ["k"], sql: "select 1 as k, 2 as n" });
    expect((await store.refresh({ domain: "other" })).warnings).toEqual([
      expect.stringContaining("No process has a cadence"),
    ]);
    await store.process.run({ names: ["recent"], at: mar(2) });
    expect(await warnings("doubled")).toEqual([expect.stringContaining("past its last run")]);
  });

  test("follows the zone's midnights through a change of clocks, after the delay", async () => {
    const { store } = await nightlyStore([sale(28), sale(40)], {
      start: mar(29),
      timeZone: "Europe/Paris",
      delay: "3 hours",
      allowEmpty: true,
    });
    const due = async (until) => (await store.refresh({ names: ["recent"], until })).runs.map(({ at }) => at);
    expect(await due("2025-03-31T00:59:00Z")).toEqual(["2025-03-28T23:00:00Z", "2025-03-29T23:00:00Z"]);
    expect(await due("2025-03-31T01:00:00Z")).toEqual(["2025-03-30T22:00:00Z"]);
    expect((await store.process.backfill({ names: ["recent"], from: mar(29), to: mar(31) })).skipped).toBe(3);
  });

  test.for([
    ["1 day", "2025-03-12"],
    ["1 week", "2025-03-10"],
    ["1 month", "2025-03-01"],
    ["1 quarter", "2025-01-01"],
    ["6 hours", "2025-03-12T12:00:00Z"],
  ])("with no start, a cadence of %s begins at %s", async ([every, first]) => {
    const { store } = await nightlyStore([sale(20)], { every, start: undefined, allowEmpty: true });
    expect(named((await store.refresh({ names: ["recent"], until: `${mar(12)} 15:30` })).runs)).toEqual([
      `recent ${first}`,
    ]);
  });

  test("never copies today's rows into the past for a process with no time of its own", async () => {
    const { store, load, rows } = await newStore();
    const state = (v) => load("people", `k,v\na,${v}\n`, { ifExists: "replace" });
    await state(1);
    await store.process.define({ name: "p", entity: ["k"], sql: "select * from people", every: "1 day" });
    await store.process.define({ name: "by_hand", entity: ["k"], sql: "select k, v as w from people" });
    await store.refresh({ until: mar(1) });
    await store.process.run({ names: ["by_hand"], at: mar(1) });
    await state(2);
    expect(named((await store.refresh({ until: mar(5) })).runs)).toEqual([`p ${mar(5)}`]);
    expect(await rows("select v, w from p, by_hand", { at: mar(4) })).toEqual([{ v: 1, w: 1 }]);
  });
});

describe("when a run fails", () => {
  // The sale of 0 on the third fails the one run that sees it.
  const fragile = {
    lookback: "1 day",
    sql: "select k, cast(case when min(amount) = 0 then 'none' else '1' end as int) as total from sales group by k",
  };
  const failingStore = () => nightlyStore([sale(1), sale(2), sale(3, 0), sale(4)], fragile);
  const range = { names: ["recent", "doubled", "other"], from: mar(2), to: mar(5), parallel: 1 };
  const instants = async (store) =>
    Object.fromEntries((await store.process.list()).processes.map(({ name, instants: count }) => [name, count]));

  test.for([
    ["stop", { recent: 2, doubled: 0, other: 0 }],
    ["skipDescendants", { recent: 3, doubled: 0, other: 4 }],
    ["continue", { recent: 3, doubled: 3, other: 4 }],
  ])("%s decides what else runs", async ([onFailure, expected]) => {
    const { store } = await failingStore();
    const { details } = await refused(
      store.process.backfill({ ...range, onFailure }),
      "QUERY_FAILED",
      `"recent" at ${mar(4)}`,
    );
    expect(await instants(store)).toEqual(expected);
    expect(details.failures.map(({ code }) => code)).toEqual([
      "QUERY_FAILED",
      ...(onFailure === "continue" ? ["UPSTREAM_FAILED"] : []),
    ]);
  });

  test("a rebuild follows the policy, and takes back the other runs only of what succeeded", async () => {
    const { store } = await failingStore();
    await store.process.run({ names: ["recent", "other"], at: `${mar(2)} 06:00` });
    await refused(store.process.backfill({ ...range, rebuild: true, onFailure: "skipDescendants" }), "QUERY_FAILED");
    expect(await instants(store)).toEqual({ recent: 4, doubled: 0, other: 4 });
  });

  test("what reads it is refused until it is mended or dismissed", async () => {
    const { store } = await failingStore();
    const { details } = await refused(store.process.backfill({ ...range, names: ["recent"] }), "QUERY_FAILED");
    const doubled = () => store.process.run({ names: ["doubled"], at: mar(4) });
    await refused(doubled(), "UPSTREAM_FAILED", `almanac run undo ${details.runId}`);
    await store.run.undo({ id: details.runId });
    expect((await doubled()).warnings.join()).toContain(`past its last run (${mar(3)})`);
  });

  test("refresh exits non-zero, and catches up once the data is mended", async () => {
    const { store, path, state } = await failingStore();
    const refresh = () => almanac(["refresh", "--until", mar(5), "--store", path]);
    const failed = await refresh();
    expect([failed.code, failed.stderr]).toEqual([2, expect.stringContaining("doubled did not run")]);
    await state([1, 2, 3, 4].map((day) => sale(day)));
    expect((await refresh()).code).toBe(0);
    expect(await instants(store)).toEqual({ recent: 4, doubled: 4, other: 4 });
  });
});

test("on request, a process is refused while a job is computing one that it reads", async () => {
  const { store } = await nightlyStore([sale(1), sale(2)]);
  await store.process.run({ names: ["recent"], at: mar(2) });
  const stop = new AbortController();
  const { promise: started, resolve } = withResolvers();
  const long = store.process.backfill(
    { names: ["recent"], from: mar(3), to: "2100-01-01" },
    { signal: stop.signal, onProgress: resolve },
  );
  await started;
  const doubled = (fields) => store.process.run({ names: ["doubled"], at: mar(2), ...fields });
  await refused(doubled({ refuseRunning: true }), "UPSTREAM_RUNNING", "almanac job show");
  expect((await doubled()).computed).toBe(1);
  stop.abort();
  await refused(long, "CANCELLED");
  expect((await doubled({ refuseRunning: true })).skipped).toBe(1);
});

function withResolvers() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

test("an undo, and the command that a refusal names, keep to the process's zone", async () => {
  const { store } = await nightlyStore([sale(1), sale(2)], { timeZone: "America/New_York" });
  await refused(store.process.run({ names: ["doubled"], at: mar(2) }), "UPSTREAM_NOT_RUN", `--at ${mar(2)}T00:00:00Z`);
  await store.process.backfill({ names: ["recent"], from: mar(2), to: mar(3) });
  await refused(store.run.undo({ process: "recent", from: mar(3), to: mar(2) }), "INVALID_TIME", "Swap them");
  const day = { process: "recent", from: mar(3), to: mar(3) };
  expect((await store.run.list(day)).runs).toHaveLength(1);
  const { runs } = await store.run.undo(day);
  expect(runs.map(({ at }) => at)).toEqual([`${mar(3)}T05:00:00Z`]);
});

test("a rebuild is refused where the default calendar has no instant to put back", async () => {
  const { store } = await nightlyStore([sale(1)], { every: undefined, start: undefined });
  await store.process.run({ names: ["recent"], at: mar(2) });
  await store.calendar.define({ name: "ends", instants: [mar(31)], default: true });
  const rebuild = store.process.backfill({ names: ["recent"], from: mar(2), to: mar(3), rebuild: true });
  await refused(rebuild, "NOT_FOUND", 'default calendar "ends"');
});

test("a choice of segments is refused where no process has any", async () => {
  const { store } = await nightlyStore([sale(1)]);
  await refused(store.process.run({ at: mar(2), segment: { region: "east" } }), "INVALID_INPUT", "has segments");
  await refused(
    store.process.backfill({ from: mar(2), to: mar(3), segment: { k: 1 } }),
    "INVALID_INPUT",
    "has segments",
  );
});

test("a change in a source without a time reaches new runs, and the past only by a backfill", async () => {
  const { store, load } = await nightlyStore([1, 2, 3, 4].map((day) => sale(day)));
  await load("people", "k,country\na,FR\n");
  const sql = "select distinct sales.k, country from sales join people on people.k = sales.k";
  await store.process.define({ name: "homes", entity: ["k"], every: "1 day", start: mar(2), sql });
  const at = async (day) =>
    (await store.feature.get({ features: ["country"], keys: [{ k: "a" }], asOf: mar(day) })).rows[0].country;
  await store.refresh({ names: ["homes"], until: mar(3) });
  await load("people", "k,country\na,IT\n", { ifExists: "replace" });
  expect(named((await store.refresh({ names: ["homes"], until: mar(4) })).runs)).toEqual([`homes ${mar(4)}`]);
  expect([await at(2), await at(3), await at(4)]).toEqual(["FR", "FR", "IT"]);
  await store.process.backfill({ names: ["homes"], existing: true });
  expect(await at(2)).toBe("IT");
});

test("a definition warns of a source that holds only the present", async () => {
  const { store, load } = await nightlyStore([sale(1)]);
  await load("people", "k,tier\na,1\n");
  await store.source.define({ name: "big", sql: "select * from sales where amount > 0" });
  const warnings = async (name, sql) => (await store.process.define({ name, entity: ["k"], sql })).warnings;
  expect(await warnings("joined", "select big.k, tier from big join people on people.k = big.k")).toEqual([
    expect.stringContaining('"people" has no time column'),
  ]);
  expect(await warnings("copy", "select * from people")).toEqual([]);
  expect(await warnings("by_copy", "select sales.k, tier from sales join copy on copy.k = sales.k")).toEqual([]);
});

test("a plan refuses the fields that its command would", async () => {
  const { store } = await nightlyStore([sale(1)]);
  await refused(store.process.plan({ force: true }), "INVALID_INPUT", '"almanac refresh"', '"force"');
  await refused(store.process.plan({ from: mar(2), to: mar(3), until: mar(3) }), "INVALID_INPUT", '"until"');
  await refused(store.process.plan({ at: mar(2), to: mar(3) }), "INVALID_INPUT", '"at"');
});

test("the plan shows waves and what is to do, and its script does it", async () => {
  const { store, path, write, folder } = await nightlyStore([1, 2, 3].map((day) => sale(day)));
  await store.process.run({ names: ["recent"], at: mar(2) });
  const range = { from: mar(2), to: mar(4) };
  const { plan, script } = await store.process.plan({ ...range, script: true }, { access: "read" });
  expect(plan).toMatchObject([
    { wave: 1, process: "recent", missing: 2, upToDate: 1, from: `${mar(3)}T00:00:00Z` },
    { wave: 1, process: "other", missing: 3 },
    { wave: 2, process: "doubled", missing: 3 },
  ]);
  chmodSync(write("bin/almanac", `#!/bin/sh\nexec "${process.execPath}" "${binary}" "$@"\n`), 0o755);
  const env = { ...process.env, PATH: `${folder}/bin:${process.env.PATH}`, ALMANAC_STORE: path };
  expect(spawnSync("sh", [write("plan.sh", script)], { env, encoding: "utf8" })).toMatchObject({
    status: 0,
    stderr: "",
  });
  expect((await store.process.plan({ until: mar(4) })).plan).toMatchObject(
    Array.from({ length: 3 }, () => ({ missing: 0, outdated: 0, upToDate: 3 })),
  );
});

describe("the calendar of runs", () => {
  const at = (day) => `${day}T00:00:00Z`;

  test("tells each state apart, and its gaps are what a backfill fills", async () => {
    const sales = [1, 2, 3, 4, 5, 6, 7].map((day) => sale(day));
    const { store, state } = await nightlyStore(sales);
    const calendar = (input) => store.process.calendar({ name: "recent", until: mar(8), ...input });
    const health = async () => (await store.process.list({ health: true })).processes.map((one) => one.health);
    const run = async (day) => (await store.process.run({ names: ["recent"], at: mar(day) })).runs[0].id;
    const [, undone, , last] = [await run(2), await run(3), await run(6), await run(8)];
    await store.run.undo({ id: undone });
    expect(await health()).toEqual(["new", "new", "behind"]);
    await state(sales.with(0, sale(1, 50)));
    expect(await health()).toEqual(["new", "new", "outdated"]);

    const { counts, gaps, instants } = await calendar({ day: mar(8) });
    expect(counts).toEqual({ succeeded: 2, outdated: 1, failed: 0, undone: 1, missing: 3 });
    expect(instants).toEqual([{ at: at(mar(8)), state: "succeeded", run: last }]);
    expect(gaps).toEqual([
      { from: at(mar(3)), to: at(mar(5)), every: "1 day", instants: 3 },
      { from: at(mar(7)), to: at(mar(7)), every: "1 day", instants: 1 },
    ]);
    for (const { from, to, every } of gaps) await store.process.backfill({ names: ["recent"], from, to, every });
    await refused(store.process.run({ names: ["recent"], at: mar(20) }), "EMPTY_RUN");
    expect(await calendar()).toMatchObject({ counts: { succeeded: 6, failed: 1, missing: 0 }, gaps: [] });
    expect(await health()).toEqual(["new", "new", "failing"]);

    // With no cadence, the step comes from the runs. February's end cannot start a backfill of month ends.
    await store.process.define({ name: "monthly", entity: ["k"], sql: "select 1 as k, $at as stamp" });
    const { runs } = await store.process.backfill({
      names: ["monthly"],
      from: "2023-07-31",
      to: "2024-04-30",
      every: "1 month",
    });
    expect(runs).toHaveLength(10);
    await store.run.undo({ process: "monthly", from: "2024-02-01", to: "2024-03-31" });
    const monthly = await calendar({ name: "monthly" });
    expect(monthly.every).toBe("1 month");
    expect(monthly.gaps.map(({ from, to }) => [from, to])).toEqual(
      ["2024-02-29", "2024-03-31"].map((day) => [at(day), at(day)]),
    );
  });

  test("health agrees with it on holes, and names a failure that is still open", async () => {
    const { store } = await newStore();
    const hoursAgo = (hours) => new Date((Math.floor(Date.now() / 3_600_000) - hours) * 3_600_000).toISOString();
    // The last is still to come, so that the turn of the hour changes nothing.
    const [first, hole, broken, last] = [3, 2, 1, -1].map(hoursAgo);
    const fields = { name: "hourly", entity: ["k"], every: "1 hour" };
    const health = async () => (await store.process.list({ health: true })).processes[0];
    const run = (instant) => store.process.run({ at: instant });
    await store.process.define({ ...fields, sql: "select 1 as k, $at as stamp" });
    await run(first);
    await store.process.backfill({ from: broken, to: last });
    expect((await store.process.calendar({ name: "hourly" })).counts.missing).toBe(1);
    expect((await health()).health).toBe("behind");
    await run(hole);
    expect((await health()).health).toBe("current");

    await store.process.define({ ...fields, sql: "select nullif(1, 1) as k, $at as stamp" });
    for (const instant of [hole, broken]) await expect(run(instant)).rejects.toThrow("failed");
    const [newer, older] = (await store.run.list({ status: "failed" })).runs;
    expect((await health()).failure).toEqual({ run: newer.id, at: newer.at, error: newer.error });
    await store.process.define({ ...fields, sql: "select 1 as k, $at as stamp" });
    await run(broken);
    expect(await health()).toMatchObject({ health: "failing", failure: { run: older.id, at: older.at } });
    await store.run.undo({ id: older.id });
    expect(await health()).toMatchObject({ health: "current" });
    expect((await health()).failure).toBeUndefined();
  });
});
