import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedData } from "../support/shared.ts";
import { duckdb, newStore } from "../support/store.ts";

const RANGE = { from: "2010-12-02", to: "2011-04-01" };
const CORRECTED = "2011-02-15";

async function retailStore(data) {
  const { store, folder } = await newStore();
  const load = () =>
    store.source.load({
      name: "sales",
      files: [data],
      time: "InvoiceDate",
      types: { InvoiceNo: "VARCHAR", UnitPrice: "DECIMAL(12,3)" },
      ifExists: "replace",
    });
  await load();
  await store.apply({ dir: "examples/retail/definitions", confirm: true });
  const { computed } = await store.process.backfill(RANGE);
  /** Every feature of every customer on every day. */
  const history = async (name) => {
    const days = `generate_series(timestamp '${RANGE.from}', timestamp '${RANGE.to}', interval '1' day) as days (ts)`;
    const spine = `select customer_id, ts from (select distinct customer_id from customer_lines) as c, ${days} order by 1, 2`;
    return (
      await store.dataset.join({
        spine,
        time: "ts",
        features: ["spend", "refunds", "net"],
        out: `${folder}/${name}.parquet`,
      })
    ).out;
  };
  return { store, load, history, computed };
}

async function rowsApart(a, b) {
  const [{ apart, total }] = await duckdb(
    `select count(*)::int as apart, (select count(*)::int from '${a}') as total from (from '${a}' except all from '${b}')`,
  );
  expect(total).toBeGreaterThan(250_000);
  return apart;
}

test("after one day is corrected, refresh gives the history of a full rebuild from a fraction of the runs", {
  timeout: 600_000,
}, async (context) => {
  const data = `${(await newStore()).folder}/retail`;
  cpSync(sharedData("retail", context), data, { recursive: true });
  const refreshed = await retailStore(data);
  const before = await refreshed.history("before");

  // Half of the day's lines turn out never to have happened.
  const lines = readFileSync(`${data}/${CORRECTED}.csv`, "utf8").trimEnd().split("\n");
  writeFileSync(`${data}/${CORRECTED}.csv`, `${lines.slice(0, lines.length / 2).join("\n")}\n`);
  await refreshed.load();
  const { runs } = await refreshed.store.refresh();
  const redone = (process) => runs.filter((run) => run.process === process).map(({ at }) => at.slice(0, 10));
  // A lookback bounds `customer_lines`, whose own SQL may read any earlier sale, so every later day could see it.
  expect([redone("spend").length, redone("spend")[0], redone("refunds").length]).toEqual([45, "2011-02-16", 45]);
  // Only 30 of those runs changed a value, and only those outdate what reads them.
  expect(redone("net")).toEqual(redone("spend").slice(0, 30));

  const rebuilt = await retailStore(data);
  expect([runs.length, rebuilt.computed]).toEqual([120, 363]);
  const after = await refreshed.history("after");
  expect(await rowsApart(after, await rebuilt.history("rebuilt"))).toBe(0);
  expect(await rowsApart(after, before)).toBeGreaterThan(0);
});
