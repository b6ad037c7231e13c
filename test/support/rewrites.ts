import { csv, mar } from "./facts.ts";
import { newStore } from "./store.ts";

export const ORIGINAL =
  "select k, cast(sum(amount) as integer) as total from (select k, amount from sales where amount > 0) as s group by k";
export const REWRITE = "select k, cast(sum(amount) as integer) as total from sales where amount > 0 group by k";

/** Three sales, and the process `p` run on 2 and 3 March. The spine has a row on 2 March and one on 4 March. */
export async function rewritableStore(original = ORIGINAL, prepare?) {
  const context = await newStore();
  const { store, load, write } = context;
  const sales = [1, 10, 100].map((amount, index) => ["a", amount, `${mar(1 + index)} 12:00`]);
  await load("sales", csv("k,amount,ts", sales), { time: "ts" });
  await prepare?.(context);
  const define = (sql) => store.process.define({ name: "p", entity: ["k"], sql });
  await define(original);
  await store.process.backfill({ names: ["p"], from: mar(2), to: mar(3) });
  const spine = write("spine.csv", `k,ts\na,${mar(2)}\na,${mar(4)}\n`);
  return {
    ...context,
    define,
    run: (day) => store.process.run({ names: ["p"], at: mar(day) }),
    join: (more = {}) => store.dataset.join({ spine, time: "ts", features: ["total"], ...more }),
    /** The days that a refresh computes again. */
    redone: async () => (await store.refresh({})).runs.map(({ at }) => at.slice(0, 10)),
    rewrite: async (sql, more = {}) => {
      const { version } = await store.process.show({ name: "p" });
      return store.process.rewrite({ name: "p", sql, version, confirm: true, ...more });
    },
  };
}
