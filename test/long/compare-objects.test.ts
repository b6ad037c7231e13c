import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { newStore } from "../support/store.ts";

const SALES = "k,amount,region,ts\na,1,north,2024-03-01 12:00\nb,2,south,2024-03-02 12:00\n";
const summed = (from) => `select k, max(amount) as most from ${from} where amount > 70 group by k`;

test("sql.compare reaches beneath every kind of object, with read access alone", { timeout: 120_000 }, async () => {
  const { store, load, write, outside, folder, options } = await newStore();
  await load("sales", SALES, { time: "ts" });
  write("lake/2024/03/01/a.csv", SALES.split("\nb")[0]);
  await store.source.define({ name: "clicks", folder: join(folder, "lake"), time: "ts" });
  await outside("create table fees (k varchar(5), amount integer)");
  await outside("create view paid as select k, amount from fees where amount <> 3");
  await store.segments.define({ name: "regions", rows: [{ region: "north" }, { region: "south" }] });
  const entity = ["k"];
  await store.process.define({ name: "base", entity, sql: "select k, max(amount) as amount from sales group by k" });
  await store.process.run({ names: ["base"], at: "2024-03-03" });
  await store.dataset.snapshot({ name: "frozen", features: ["amount"] });

  const processes = {
    of_folder: { sql: summed("clicks") },
    of_view: { sql: summed("paid") },
    of_process: { sql: summed("base") },
    of_segment: { sql: summed("sales join regions on regions.region = sales.region") },
    set_up: { sql: summed("web"), setup: ["create temporary table web as select * from sales where region = 'web'"] },
    stepwise: { sql: summed("sales"), incremental: true, every: "1 day", lookback: "2 days" },
  };
  const named = (name) => processes[name].sql.replace("most", `most_${name}`);
  for (const [name, spec] of Object.entries(processes))
    await store.process.define({ name, entity, ...spec, sql: named(name) });

  const reader = await openStore({ ...options, access: "read" });
  onTestFinished(() => reader.close());
  const frozen = summed("frozen");
  expect
    .soft(await reader.sql.compare({ a: frozen, b: frozen.replace(">", ">=") }))
    .toMatchObject({ verdict: "different" });
  for (const process of Object.keys(processes)) {
    const against = (condition) =>
      reader.sql
        .compare({ process, b: named(process).replace("amount > 70", condition), effort: "quick" })
        .catch(String);
    expect.soft(await against("70 < amount"), process).toMatchObject({ verdict: "no_difference_found" });
    expect.soft(await against("amount >= 70"), process).toMatchObject({ verdict: "different" });
  }
});
