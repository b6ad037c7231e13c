// Almanac's side, with its default settings. Usage: our-side.mjs ENTRY STORE
import { answerJobs, lookUps, timed } from "./side.mjs";

const [entry, path] = process.argv.slice(2);
const { openStore } = await import(entry);
const store = await openStore({ path, create: true });
const rowsFor = async (ids) => (await store.feature.get({ features: ["w"], keys: ids.map((id) => ({ id })) })).rows;

await answerJobs({
  ingest: ({ snapshots, views, first, last }) =>
    timed(async () => {
      await store.source.load({ name: "snapshots", files: [snapshots], time: "ts", inclusive: true });
      await store.process.define({
        name: "w",
        entity: ["id"],
        sql: `select id, ${views.w.join()} from snapshots where ts = $at`,
      });
      await store.process.backfill({ from: first, to: last, every: "1 month" });
      // The second look-up loads the cache.
      await rowsFor([0]);
      await rowsFor([0]);
    }),
  async train({ spine, form, out }) {
    const destination = form === "table" ? { into: "train", ifExists: "replace" } : { out };
    const figures = await timed(() => store.dataset.join({ spine, time: "ts", features: ["w"], ...destination }));
    if (form === "table" && out) await store.dataset.export({ name: "train", out });
    return figures;
  },
  lookUp: ({ batches }) => lookUps(batches, rowsFor),
});
await store.close();
