import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Dba } from "../../core/engines/dba.ts";
import type { Engine } from "../../core/engines/engine.ts";
import { id, sql } from "../../core/sql/fragment.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { newDraftFolder } from "../../kernel/scratch.ts";
import { isServerUrl, isTeradataUrl, isTrinoUrl, type Settings } from "../../kernel/settings-table.ts";
import { vectorStoreOf } from "../../vector/open-store.ts";
import { collectionsOf } from "../../vector/teradata/open.ts";
import type { Bench } from "./check.ts";

const CLEAN_UP_MS = 60_000;

/** A place for a store that is thrown away, on the engine of the user's. */
export interface Scratch {
  readonly settings: Partial<Settings>;
  /** What to remove by hand, should `remove` fail. */
  readonly place: string;
  remove(): Promise<unknown>;
  /** Those on another server. */
  removeVectors(settings: Settings): Promise<unknown>;
}

type Place = Omit<Scratch, "removeVectors">;

export async function scratchFor(bench: Bench): Promise<Scratch> {
  const { store } = bench.settings;
  const place = await placerFor(store)(bench);
  const removeVectors: Scratch["removeVectors"] = (settings) =>
    withEngine(bench, settings, async (engine, signal) => {
      if (settings.vectorIndex === "chroma")
        await vectorStoreOf(settings, engine.location, engine.state, "").keepOnly(new Set());
      if (settings.vectorIndex === "teradata")
        await collectionsOf({ settings, store: { engine } }).update(new Map(), false, { signal, progress() {} });
    });
  return { ...place, removeVectors };
}

function placerFor(store: string): (bench: Bench) => Promise<Place> {
  if (isTeradataUrl(store)) return inDatabase;
  if (isTrinoUrl(store)) return inCluster;
  return isServerUrl(store) ? inSchema : inFolder;
}

const schemaName = (): string => `selftest_${randomBytes(6).toString("hex")}`;

async function withEngine<T>(
  { open, settings }: Bench,
  overrides: Partial<Settings>,
  work: (engine: Engine, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const engine = await open.engine({ ...settings, ...overrides });
  try {
    return await work(engine, AbortSignal.timeout(CLEAN_UP_MS));
  } finally {
    await engine.close();
  }
}

/** Beside the store, so that the same disk is tried. */
async function inFolder({ settings }: Bench): Promise<Place> {
  const folder = await newDraftFolder(dirname(settings.store), "almanac-selftest");
  return {
    settings: { store: join(folder, "scratch.duckdb") },
    place: `the folder ${folder}`,
    remove: () => rm(folder, { recursive: true, force: true }),
  };
}

async function inSchema(bench: Bench): Promise<Place> {
  const schema = schemaName();
  // A schema in the URL would win over the setting.
  const [address, query] = bench.settings.store.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  parameters.set("schema", schema);
  const settings = { store: `${address}?${parameters.toString()}`, schema };
  return {
    settings,
    place: `the schemas ${schema} and ${schema}_catalog`,
    remove: () =>
      withEngine(bench, settings, (engine, signal) =>
        engine.session({ mode: "write", signal }, (db) =>
          db.execute(sql`drop schema if exists ${id(schema)}, ${id(`${schema}_catalog`)} cascade`),
        ),
      ),
  };
}

async function inCluster(bench: Bench): Promise<Place> {
  const [url, schema] = [new URL(bench.settings.store), schemaName()];
  url.pathname = url.pathname.replace(/[^/]+\/*$/, schema);
  const settings = { store: url.href };
  return {
    settings,
    place: `the schemas with ${schema} in their names, in Trino and in PostgreSQL`,
    remove: () =>
      withEngine(bench, settings, (engine, signal) => required(engine.dropSchemas?.(signal), "Trino's engine")),
  };
}

async function inDatabase(bench: Bench): Promise<Place> {
  const database = required(bench.options.scratchDatabase, "The scratch database");
  const url = Object.assign(new URL(bench.settings.store), { pathname: `/${encodeURIComponent(database)}` });
  url.searchParams.delete("views");
  const settings = { store: url.href };
  const asDba = <T>(work: (dba: Dba) => Promise<T>): Promise<T> =>
    withEngine(bench, settings, (engine, signal) =>
      engine.session({ mode: "read", guest: true, signal }, async (db) =>
        work(required(await db.dba?.(), "Teradata's dictionary")),
      ),
    );
  if (!(await asDba((dba) => dba.isEmpty()))) {
    const message = `The database "${database}" holds tables or views, and was left alone. Name an empty one.`;
    throw new AlmanacError("IN_USE", message);
  }
  return {
    settings,
    place: `the tables and views in ${database}`,
    remove: () => asDba((dba) => dba.dropNamed(/^(almanac|selftest)_/i)),
  };
}
