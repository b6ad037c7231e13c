import { agentOperations } from "./agent/operations.ts";
import type { Engine, OpenEngine } from "./core/engines/engine.ts";
import { ServingCache } from "./core/serving/cache.ts";
import { STORE_REVISION } from "./core/serving/revisions.ts";
import { type StoreAccess, storeAccess } from "./core/store-access.ts";
import { checkStore, init } from "./core/store-operations.ts";
import { Background } from "./kernel/background.ts";
import { AlmanacError } from "./kernel/errors.ts";
import { createInvoke, type Invoker, tracked } from "./kernel/invoke.ts";
import { jobOperations } from "./kernel/job-operations.ts";
import { type Library, toLibrary } from "./kernel/library.ts";
import { call, type Invoke } from "./kernel/operation.ts";
import { loadSettings, type SettingSources } from "./kernel/settings.ts";
import { isServerUrl, isTeradataUrl, isTrinoUrl, type Settings, settingsTable } from "./kernel/settings-table.ts";
import { memoryState, type WorkingState } from "./kernel/working-state.ts";
import { skillOperations } from "./skills/operations.ts";
import type { Diagnose } from "./workflows/doctor/check.ts";
import { doctor } from "./workflows/doctor/operation.ts";
import { Federation } from "./workflows/federation/federation.ts";
import { storeOperations, workflowOperations } from "./workflows/operations.ts";

/** Every capability. The library, the CLI, the MCP server and the reference all derive from this list. */
export const operations = [
  ...storeOperations,
  ...workflowOperations,
  ...agentOperations,
  ...skillOperations,
  ...jobOperations,
] as const;

export interface App {
  readonly invoke: Invoke;
  /** Throws unless a store that this version can read is there. */
  readonly check: (signal?: AbortSignal) => Promise<void>;
  /** Waits for the calls under way. Later ones fail. */
  readonly close: () => Promise<void>;
}

/** What each operation is handed, beyond the kernel's own context. */
interface Services {
  readonly store: StoreAccess;
  readonly cache: ServingCache;
  readonly background: Background;
  readonly openApp: (overrides: Partial<Settings>) => Promise<App>;
  readonly openEngine: OpenEngine;
  readonly federation: Federation;
  readonly diagnose: Diagnose;
}

async function pickEngine(settings: Settings): Promise<Engine> {
  if (isTeradataUrl(settings.store))
    return (await import("./core/engines/teradata/engine.ts")).teradataEngine(settings);
  if (isTrinoUrl(settings.store)) return (await import("./core/engines/trino/engine.ts")).trinoEngine(settings);
  if (isServerUrl(settings.store)) return (await import("./core/engines/postgres/engine.ts")).postgresEngine(settings);
  return (await import("./core/engines/duckdb/engine.ts")).duckdbEngine(settings);
}

export const diagnose: Diagnose = async (examined, options = {}) => {
  const { runChecks } = await import("./workflows/doctor/run.ts");
  return runChecks({ engine: pickEngine, app: OPEN.app }, examined, options);
};

function noOtherStore(): Promise<never> {
  const why = "This server logs on as each caller, so it opens no other store or database. Use the command line.";
  return Promise.reject(new AlmanacError("ACCESS_DENIED", why));
}

/** Has only `doctor`, which must start even where the settings are too wrong to pick an engine by. */
export function doctorApp(settings: Settings, sources: SettingSources): Pick<App, "invoke" | "close"> {
  const services = (): { diagnose: Diagnose; sources: SettingSources } => ({ diagnose, sources });
  const { invoke, drain } = createInvoke({ operations: [doctor], settings, state: memoryState(), services });
  return { invoke, close: drain };
}

export function engineOpener(settings: Settings): OpenEngine {
  // These are for the store's own cluster, and another may want no password at all.
  const shared = { ...settings, trinoPassword: undefined, trinoToken: undefined };
  return (store, { memoryLimit = settings.memoryLimit } = {}) => pickEngine({ ...shared, store, memoryLimit });
}

/** The ways to open another store or database. A confined app has none. */
interface OtherStores {
  readonly engine: (settings: Settings) => OpenEngine;
  readonly app: (settings: Settings) => Promise<App>;
}

const OPEN: OtherStores = { engine: engineOpener, app: (settings) => createApp(settings, { alone: true }) };
const CONFINED: OtherStores = { engine: () => noOtherStore, app: noOtherStore };

interface AppOptions {
  /** Its lists and shows leave out attached stores, as a workflow that opens a store expects. */
  readonly alone?: boolean;
  /** It opens no other store or database, for which it would need credentials that are not its caller's. */
  readonly confined?: boolean;
  /** Gives the working state to use in place of the store's. */
  readonly stateOver?: (shared: WorkingState) => WorkingState;
}

/** Touches no file and no server: the store is first opened by a call. */
export async function createApp(settings: Settings, options: AppOptions = {}): Promise<App> {
  const { alone = false, confined = false, stateOver } = options;
  const picked = await pickEngine(settings);
  const engine = stateOver ? { ...picked, state: stateOver(picked.state) } : picked;
  const open = confined ? CONFINED : OPEN;
  const app = wire(engine, settings, open, alone);
  const printing: Invoke = async (name, input, options = {}) => {
    // No rollback reaches an index in another system, so a rehearsal searches by keywords and leaves that one alone.
    const held: Settings =
      settings.vectorIndex === "store" ? settings : { ...settings, vectorIndex: "store", embeddingModel: "none" };
    const parts = {
      engine,
      openEngine: open.engine(settings),
      wire: (other: Engine) => wire(other, held, open, alone),
    };
    return (await import("./workflows/print-sql.ts")).printSql(parts, name, input, options);
  };
  const rehearsals = tracked(printing);
  return {
    ...app,
    invoke: (name, input, options) => (options?.printSql ? rehearsals : app).invoke(name, input, options),
    close: () => Promise.all([rehearsals.drain(), app.drain()]).then(app.close),
  };
}

function wire(engine: Engine, settings: Settings, open: OtherStores, alone: boolean): App & Invoker {
  const { domain } = settings;
  const cache = new ServingCache(settings.cacheSize);
  const background = new Background();
  const openEngine = open.engine(settings);
  // An attached store's URL says where it is, whichever schema ours is in.
  const federation = new Federation(open.engine({ ...settings, schema: settingsTable.schema.default }));
  const { invoke, drain } = createInvoke<Services>({
    operations,
    settings,
    state: engine.state,
    revision: async () => engine.stamp?.() ?? (await engine.marker(STORE_REVISION))?.toString(),
    services: (request) => ({
      store: storeAccess(engine, request, domain),
      cache,
      background,
      openApp: (overrides) => open.app({ ...settings, ...overrides, access: request.effect }),
      openEngine,
      federation,
      diagnose,
    }),
    around: (operation, input, context, { within }) => federation.run(operation, input, context, !alone, within),
  });
  return {
    invoke,
    drain,
    check: (signal) => checkStore(storeAccess(engine, { effect: "read", signal }, domain)),
    async close() {
      await drain();
      await background.close();
      cache.clear();
      await federation.close();
      await engine.close();
    },
  };
}

export interface OpenOptions extends Partial<Omit<Settings, "store">> {
  /** The store's DuckDB file. */
  readonly path?: string;
  /** In place of `path`, a server: a URL that starts with `postgres://`, `teradata://` or `trino://`. */
  readonly url?: string;
  /** Make the store if there is none. */
  readonly create?: boolean;
  /** A JSON file of settings. */
  readonly config?: string;
}

export type Store = Library<(typeof operations)[number]> & Pick<App, "invoke" | "close">;

/**
 * Opens a store. Its file, or a lock on its server, is held only while a call works on it, so other programs can share it.
 *
 * @throws {AlmanacError} `STORE_NOT_FOUND` without `create`, or `FORMAT_TOO_NEW`.
 */
export async function openStore(given: OpenOptions = {}): Promise<Store> {
  // "store" is the name of the setting elsewhere. Ignored here, it would open another store than the one meant.
  if (typeof given === "string" || "store" in given) {
    throw new AlmanacError("INVALID_SETTING", "openStore takes options: { path } for a file, or { url } for a server.");
  }
  const { path, url, create, config, ...options } = given;
  if (url !== undefined && (path !== undefined || !isServerUrl(url))) {
    throw new AlmanacError(
      "INVALID_SETTING",
      `Give either "path" for a DuckDB file, or a "url" that starts with postgres://, teradata:// or trino://.`,
    );
  }
  const app = await createApp(loadSettings({ given: { ...options, store: url ?? path }, config }));
  const { invoke, close } = app;
  try {
    await (create ? call(invoke, init, {}) : app.check());
  } catch (error) {
    await close();
    throw error;
  }
  return { ...toLibrary(operations, invoke), invoke, close };
}
