import { expect, test, vi } from "vitest";
import { openStore } from "../../src/index.ts";
import { day } from "../support/backfill.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { newDatabase, patiently } from "../support/postgres.ts";
import { engineAt } from "../support/postgres-engine.ts";
import { newStore, refused, scratchFolder } from "../support/store.ts";

const PROGRAMS = [0, 1, 2, 3, 4, 5, 6, 7];
const [DAYS, ENTITIES, APPENDS] = [16, 50, 3];

/** Each entity changes at its own pace, so that periods merge, and is absent every fifth day. */
const historySql = (salt) => `select k, d / k + ${salt} as v
  from generate_series(1, ${ENTITIES}) as t (k), (select cast($at as date) - date '${day(0)}' as d) as today
  where (d + k) % 5 <> 0`;
const expected = (salt, k, d) => ((d + k) % 5 === 0 ? null : Math.floor(d / k) + salt);

const program = (url, folder, me) => `
  import { writeFileSync } from "node:fs";
  const store = await (await import(${JSON.stringify(libraryEntry)})).openStore({ url: ${JSON.stringify(url)}, create: true });
  const days = ${JSON.stringify(Array.from({ length: DAYS }, (_, index) => day(index)))};
  await store.process.define({ name: "common", entity: ["k"], sql: ${JSON.stringify(historySql(0))} });
  await store.process.define({ name: "own${me}", entity: ["k"], sql: ${JSON.stringify(historySql(me * 100))} });
  let computed = 0;
  for (let round = 0; round < ${APPENDS}; round++) {
    const file = ${JSON.stringify(`${folder}/${me}-`)} + round + ".csv";
    writeFileSync(file, "writer,round\\n${me}," + round + "\\n");
    await store.source.load({ name: "log", files: [file], ifExists: "append" });
    await store.docs.set({ target: "own${me}", description: "Round " + round + " of ${me}" });
    computed += (await store.process.run({ names: ["common"], at: days[(${me} * 5 + round * 7) % days.length] })).computed;
  }
  const all = { from: days[0], to: days.at(-1) };
  await store.process.backfill({ names: ["own${me}"], ...all });
  computed += (await store.process.backfill({ names: ["common"], ...all })).computed;
  console.log(computed);
  await store.close();`;

test("eight programs that make one store and write to it at once lose nothing", async () => {
  const { url, query } = await newDatabase();
  const folder = scratchFolder();
  const ends = await Promise.all(
    PROGRAMS.map((me) => startNode(["--input-type=module", "-e", program(url, folder, me)]).done),
  );
  expect(ends.map(({ code, stderr }) => [code, stderr])).toEqual(PROGRAMS.map(() => [0, ""]));
  expect(ends.reduce((total, { stdout }) => total + Number(stdout), 0)).toBe(DAYS);

  const steps = await query(
    "select step::int, action, run_id::int, committed_at from almanac_catalog.steps order by 1",
  );
  expect(steps.map(({ step }) => step)).toEqual(steps.map((_, index) => index + 1));
  expect(steps.filter((step, index) => step.committed_at < steps[index - 1]?.committed_at)).toEqual([]);
  const count = (wanted) => steps.filter(({ action }) => action === wanted).length;
  const writes = PROGRAMS.length * APPENDS;
  const runs = (PROGRAMS.length + 1) * DAYS;
  expect(["define", "load", "describe", "run"].map(count)).toEqual([PROGRAMS.length + 2, writes, writes, runs]);
  expect(new Set(steps.flatMap(({ run_id }) => run_id ?? [])).size).toBe(runs);

  const store = await openStore({ url });
  const log = await store.sql.query({ sql: "select count(*) as n, count(distinct (writer, round)) as kinds from log" });
  expect(log.rows).toEqual([{ n: writes, kinds: writes }]);
  const spine = `select k, d, date '${day(0)}' + d as ts from generate_series(1, ${ENTITIES}) a (k), generate_series(0, ${DAYS - 1}) b (d)`;
  for (const [name, salt] of [["common", 0], ...PROGRAMS.map((me) => [`own${me}`, me * 100])]) {
    const { rows } = await store.dataset.join({ spine, time: "ts", features: [`${name}.v`], limit: 10_000 });
    expect(rows).toHaveLength(ENTITIES * DAYS);
    expect(rows.filter(({ k, d, v }) => v !== expected(salt, k, d))).toEqual([]);
  }
  for (const me of PROGRAMS) {
    expect((await store.process.show({ name: `own${me}` })).description).toBe(`Round ${APPENDS - 1} of ${me}`);
  }
  await store.close();
}, 300_000);

test("lanes run side by side, a whole-store write waits for them, and reads wait for nothing", async () => {
  const { path } = await newStore();
  const [engine, hasty] = [engineAt(path), engineAt(path, "0 seconds")];
  const enter = (from, request) => from.session({ mode: "write", ...request }, async () => "in");
  let waiter;
  await engine.session({ mode: "write", lane: 1 }, async (db) => {
    expect([await enter(hasty, { lane: 2 }), await enter(hasty, { mode: "read" })]).toEqual(["in", "in"]);
    await refused(enter(hasty, { lane: 1 }), "STORE_BUSY", "history", "server PID", "lockTimeout");
    await refused(enter(hasty, {}), "STORE_BUSY", "The store");
    expect(await enter(engineAt(`${path}?schema=other`, "0 seconds"), {})).toBe("in");
    expect(await db.contended()).toBe(false);

    const stop = new AbortController();
    const impatient = refused(enter(engine, { lane: 1, signal: stop.signal }), "CANCELLED");
    await vi.waitFor(async () => expect(await db.contended()).toBe(true), patiently);
    stop.abort();
    await impatient;
    expect(await db.contended()).toBe(false);
    waiter = enter(engine, {});
    await vi.waitFor(async () => expect(await db.contended()).toBe(true), patiently);
  });
  await expect(waiter).resolves.toBe("in");
});
