import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dayOf, fillCatalog } from "../catalog.mjs";

export const SIZES = {
  small: { processes: 2, days: 3, entities: 100, others: 1 },
  large: { processes: 500, days: 40, entities: 100_000, others: 20 },
};

export const SPEND_SQL =
  "select customer, sum(amount) as total_spend, count(*) as purchases from sales group by customer";
export const SCALING = [{ columns: ["amount"], apply: { kind: "scale" } }];
/** The last instant of the processes that have many entities. */
export const AT = dayOf(3);

/**
 * Fills a store with some of everything: a catalog of `processes` that each ran on `days` days, two processes with
 * `entities` entities, and `others` of each other kind of object.
 */
export async function fillShop(store, folder, { processes, days, entities, others }) {
  const write = (name, lines) => {
    writeFileSync(join(folder, name), `${lines.join("\n")}\n`);
    return join(folder, name);
  };
  const each = (line) => Array.from({ length: entities }, (_, id) => line(id));
  await fillCatalog(store, folder, processes * 20, days);
  await store.process.backfill({ from: dayOf(1), to: dayOf(days) });

  const sold = [0, 1, 2].flatMap((day) => each((id) => `${id},${(id * 7 + day) % 100},${dayOf(day)} 10:00`));
  await store.source.load({ name: "sales", files: [write("sales.csv", ["customer,amount,ts", ...sold])], time: "ts" });
  write("labels.csv", ["customer,ts", ...each((id) => `${id},${AT}`)]);
  write("few.csv", ["a", "1"]);
  await store.process.define({ name: "spend", entity: ["customer"], sql: SPEND_SQL });
  const basket = "select customer, total_spend / purchases as mean_spend from spend";
  await store.process.define({ name: "basket", entity: ["customer"], sql: basket });
  await store.process.backfill({ names: ["spend", "basket"], from: dayOf(1), to: AT, every: "1 day" });

  for (let n = 0; n < others; n++) {
    await store.dataset.snapshot({ name: `today${n}`, features: ["spend", "basket"] });
    await store.prep.fit({ name: `scaled${n}`, from: "sales", steps: SCALING });
    await store.calendar.define({ name: `days${n}`, from: dayOf(1), to: AT, every: "1 day" });
    await store.segments.define({ name: `parts${n}`, rows: [{ part: 1 }, { part: 2 }] });
    const tables = [{ target: `copied${n}`, files: "few.csv" }];
    await store.ingestion.define({ name: `sync${n}`, from: folder, tables });
    await store.ingestion.run({ name: `sync${n}` });
  }
}
