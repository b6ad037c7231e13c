import { join } from "node:path";
import { newStore } from "../support/store.ts";

const SALES = `customer_id,sold_at,amount
1,2024-01-01 10:00:00,10
1,2024-01-20 10:00:00,5
2,2024-01-05 10:00:00,7
`;

export const SPEND = "select customer_id, sum(amount)::integer as total from sales group by customer_id";

export const file = (header, sql = "") => `---\n${header}\n---\n${sql}\n`;
export const processFile = (sql, header = "") => file(`entity: customer_id\n${header}`.trim(), sql);

/** A store with a source `sales`. `plan` and `apply` first add or replace the given files in its folder `defs`. */
export async function shop() {
  const context = await newStore();
  const { store, folder, write, load, outside } = context;
  await load("sales", SALES, { time: "sold_at" });
  const run = async (files, fields) => {
    for (const [name, content] of Object.entries(files)) write(join("defs", name), content);
    return store.apply({ dir: "defs", ...fields }, { cwd: folder });
  };
  return {
    ...context,
    plan: (files = {}) => run(files, {}),
    apply: (files = {}, fields = {}) => run(files, { confirm: true, ...fields }),
    /** Every step that has changed the store. */
    steps: () => outside("select * from almanac_catalog.steps order by step"),
  };
}

export const actions = ({ plan }) => plan.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
