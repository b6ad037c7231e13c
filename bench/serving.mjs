import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { DuckDBInstance } from "@duckdb/node-api";
import { printRow, race } from "./measure.mjs";
import { COLUMNS, LAST } from "./workload.mjs";

const CURRENT = `create temporary table latest as
    select id, ${COLUMNS} from history where valid_to = timestamp '9999-12-31' order by id;
  create unique index latest_id on latest (id)`;
/** Calls are timed in bursts, since one is too short to time alone. */
const BURST_MS = 100;

/** Milliseconds a call, as the median over bursts that take turns. */
async function perCall(rounds, contenders) {
  const [calls, bursts] = [{}, {}];
  for (const [name, call] of Object.entries(contenders)) {
    const end = performance.now() + BURST_MS * 3;
    let made = 0;
    for (; performance.now() < end; made++) await call();
    calls[name] = Math.ceil(made / 3);
    bursts[name] = async () => {
      for (let index = 0; index < calls[name]; index++) await call();
    };
  }
  const times = await race(rounds * 2, bursts);
  return Object.fromEntries(Object.entries(times).map(([name, time]) => [name, time / calls[name]]));
}

/** Look-ups of W's current values, against a prepared query of an indexed table of them on an open connection. */
export async function serving({ store, openUncached, storePath, handPath, cli, entities, rounds }) {
  const instance = await DuckDBInstance.create(handPath, { access_mode: "READ_ONLY" });
  const connection = await instance.connect();
  await connection.run(CURRENT);
  let drawn = 0;
  const ids = (count) => Array.from({ length: count }, () => (drawn = (drawn + 7919) % entities));
  const get = (from, wanted) => from.feature.get({ features: ["w"], keys: wanted.map((id) => ({ id })) });

  const cold = [];
  for (let call = 0; call < 3; call++) cold.push((await race(1, { get: () => get(store, ids(1)) })).get);
  printRow("second look-up, which loads the cache", cold[1], cold[0], "the first, in SQL");

  for (const count of [1, 100]) {
    const slots = Array.from({ length: count }, (_, index) => `$${index + 1}`);
    const prepared = await connection.prepare(`select * from latest where id in (${slots.join()})`);
    const query = async (wanted) => {
      wanted.forEach((id, index) => prepared.bindBigInt(index + 1, BigInt(id)));
      return (await prepared.runAndReadAll()).getRowObjects();
    };
    const sample = ids(count);
    const served = new Map((await get(store, sample)).rows.map((row) => [row.id, row]));
    for (const row of await query(sample)) assert.deepEqual(served.get(Number(row.id)), { ...row, id: Number(row.id) });
    const times = await perCall(rounds, { almanac: () => get(store, ids(count)), prepared: () => query(ids(count)) });
    const job = `warm look-up, ${count === 1 ? "1 key" : `${count} keys`}`;
    printRow(job, times.almanac, times.prepared, "prepared query", count === 1 ? 0.02 : undefined);
  }
  connection.closeSync();
  instance.closeSync();

  const uncached = await openUncached();
  for (const count of [100_000, 1_000_000]) {
    const many = ids(count);
    const times = await race(1, { memory: () => get(store, many), sql: () => get(uncached, many) });
    printRow(`look-up, ${count.toLocaleString("en-US")} keys`, times.memory, times.sql, "the same with no cache");
  }
  await uncached.close();

  // Another program takes back the last run and, once the cache is warm again, redoes it.
  const other = (...args) => execFileSync(process.execPath, [cli, ...args, "--store", storePath], { stdio: "pipe" });
  const sample = ids(100);
  const { rows: latest } = await get(store, sample);
  const { runs } = await store.run.list({ limit: 1 });
  other("run", "undo", String(runs[0].id));
  for (let call = 0; call < 4; call++)
    assert.notDeepEqual((await get(store, sample)).rows, latest, "An undo does not show");
  other("process", "run", "w", "--at", LAST);
  assert.deepEqual(
    (await get(store, sample)).rows,
    latest,
    "A run that another program has just finished does not show",
  );
}
