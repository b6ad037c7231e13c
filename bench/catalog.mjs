import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const words = (text) => text.split(" ");
export const SUBJECTS = words(
  "order refund login payment ticket visit transfer loan claim shipment review coupon deposit call device invoice booking trade upload trial",
);
export const MEASURES = words("amount duration distance discount score weight fee delay balance quantity");
const AGGREGATES = words("sum avg");

export const dayOf = (index) => new Date(Date.UTC(2024, 0, 1 + index)).toISOString().slice(0, 10);

/** Daily processes of 20 features, over up to 20 sources with a row a day, and as many windows as it takes. */
export async function fillCatalog(store, folder, features, eventDays = 1) {
  const dir = join(folder, `catalog-${features}`);
  mkdirSync(dir);
  const file = join(folder, "events.csv");
  const rows = Array.from({ length: eventDays }, (_, day) => `1,${dayOf(day)},${MEASURES.map(() => day + 1).join()}\n`);
  writeFileSync(file, `customer_id,ts,${MEASURES.join()}\n${rows.join("")}`);
  for (const subject of SUBJECTS.slice(0, features / 20))
    await store.source.load({ name: `${subject}s`, files: [file], time: "ts" });
  for (let index = 0; index < features / 20; index++) {
    const [subject, days] = [SUBJECTS[index % 20], 1 + Math.floor(index / 20)];
    const columns = AGGREGATES.flatMap((how) =>
      MEASURES.map((measure) => `${how}(${measure}) as ${how}_${subject}_${measure}_${days}d`),
    );
    writeFileSync(
      join(dir, `${subject}_${days}d.sql`),
      `---\nentity: customer_id\nevery: 1 day\n---\nselect customer_id, ${columns.join()} from ${subject}s
      where ts >= $at - interval '${days}' day group by customer_id`,
    );
  }
  await store.apply({ dir, confirm: true });
}
