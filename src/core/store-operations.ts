import { z } from "zod";
import { hasCode } from "../kernel/errors.ts";
import { defineOperation } from "../kernel/operation.ts";
import { show } from "../kernel/presentation.ts";
import { now } from "../kernel/time.ts";
import { ATTACHMENTS } from "./catalog/attachments.ts";
import { DEFINITIONS } from "./catalog/definitions.ts";
import { checkFormat, FORMAT, formatOf, STORE } from "./catalog/format.ts";
import { STEPS } from "./catalog/steps.ts";
import type { CatalogTable } from "./catalog/tables.ts";
import { DATASET } from "./datasets/dataset.ts";
import { DOCS } from "./docs/descriptions.ts";
import type { Session } from "./engines/engine.ts";
import { PUBLISHED_RUNS, RUNS } from "./history/runs.ts";
import { LINEAGE } from "./lineage/records.ts";
import { PIPELINE_FITS } from "./prep/pipeline.ts";
import { allFeatures } from "./processes/features.ts";
import { PROCESS } from "./processes/process.ts";
import { SOURCE_DAYS } from "./sources/digests.ts";
import { SOURCE_CURSORS } from "./sources/ingested.ts";
import { SOURCE_FILES } from "./sources/loaded-files.ts";
import { SOURCE_ROWS } from "./sources/row-marks.ts";
import { ASIDE_KEPT, ASIDE_TABLES } from "./sources/set-aside/tables.ts";
import { SOURCE } from "./sources/source.ts";
import { instant } from "./sql/fragment.ts";
import { countRows } from "./sql/rows.ts";
import type { StoreAccess, StoreContext } from "./store-access.ts";

/** Throws unless a store that this version can read is there. */
export function checkStore(store: StoreAccess): Promise<void> {
  return store.session({ mode: "read" }, (db) => checkFormat(db, store.engine.location));
}

/** The tables that every store has. */
export const CATALOG_TABLES: readonly CatalogTable[] = [
  STORE,
  STEPS,
  DEFINITIONS,
  DOCS,
  RUNS,
  SOURCE_DAYS,
  SOURCE_FILES,
  SOURCE_ROWS,
  SOURCE_CURSORS,
  ASIDE_TABLES,
  ASIDE_KEPT,
  LINEAGE,
  ATTACHMENTS,
  PIPELINE_FITS,
];

/** False when another program made it first. */
async function createCatalog(db: Session): Promise<boolean> {
  if ((await formatOf(db)) !== undefined) return false;
  const { dialect } = db;
  const tables = CATALOG_TABLES.map((table) => table.create(dialect));
  const mark = STORE.insert({ format: FORMAT, created_at: instant(now()) });
  await db.transaction(async () => {
    await db.execute(...dialect.ensureSchema(dialect.catalogSchema), ...tables, mark);
    await db.tune(STEPS, [["step"], ["committed_at"], ["run_id"], ["object_id", "run_id"]]);
    await db.tune(RUNS, [["run_id"], ["process_id"]]);
  });
  return true;
}

export const init = defineOperation({
  name: "init",
  terminalOnly: true,
  summary: "Make a new store",
  description: "An existing store is left as it is. An existing database keeps its tables and gains a catalog.",
  effect: "write",
  input: z.strictObject({}),
  output: z.object({ location: z.string(), created: z.boolean() }),
  examples: [{}],
  async run(_input, { store }: StoreContext) {
    const { location } = store.engine;
    try {
      await checkStore(store);
      return { location, created: false };
    } catch (error) {
      if (!hasCode(error, "STORE_NOT_FOUND")) throw error;
      return { location, created: await store.session({ mode: "write", create: true }, createCatalog) };
    }
  },
  present: ({ location, created }) => [
    show.text(
      created
        ? `Made the store ${location}. Next, bring in data with: almanac source load`
        : `${location} is a store already.`,
    ),
  ],
});

export const info = defineOperation({
  name: "info",
  summary: "Show where the store is and how much it holds",
  effect: "read",
  input: z.strictObject({}),
  output: z.object({
    location: z.string(),
    engine: z.string(),
    format: z.number(),
    access: z.string(),
    domain: z.string().describe("Of names that give none"),
    sources: z.number(),
    processes: z.number(),
    features: z.number(),
    datasets: z.number(),
    runs: z.number(),
  }),
  examples: [{}],
  run: (_input, { store, access, settings }: StoreContext) =>
    store.read({}, async (db, definitions) => ({
      location: store.engine.location,
      engine: store.engine.kind,
      format: FORMAT,
      access,
      domain: settings.domain,
      sources: definitions.all(SOURCE).length,
      processes: definitions.all(PROCESS).length,
      features: allFeatures(definitions).length,
      datasets: definitions.all(DATASET).length,
      runs: await countRows(db, PUBLISHED_RUNS),
    })),
  present: (output) => [show.fields(output)],
});
