import { resolve } from "node:path";
import { createLogger } from "../kernel/log.ts";
import type { SettingSources } from "../kernel/settings.ts";
import { isServerUrl, type Settings } from "../kernel/settings-table.ts";
import { servedSettings } from "../mcp/served-settings.ts";
import { AuditLog } from "./audit.ts";
import { Authenticator } from "./auth.ts";
import { Listener } from "./listener.ts";
import { servedStore } from "./logons.ts";
import { Metrics } from "./metrics.ts";
import { OriginCheck } from "./origins.ts";
import { createRouter } from "./routes.ts";

export interface RunningServer {
  readonly url: string;
  readonly settings: Settings;
  readonly close: () => Promise<void>;
}

/**
 * Serves the API, MCP and the agent. Nothing listens until the settings, the store and the audit log have been checked.
 *
 * @throws {AlmanacError} `INVALID_SETTING`, `STORE_NOT_FOUND`, `IO_ERROR` or `ADDRESS_UNAVAILABLE`.
 */
export async function startServer(sources: SettingSources): Promise<RunningServer> {
  const logLevel = servedSettings(sources).settings.logFormat === "json" ? "info" : "error";
  const { settings: loaded, cwd } = servedSettings({ ...sources, defaults: { ...sources.defaults, logLevel } });
  const { store, access, auditLog = resolve(`${isServerUrl(store) ? "almanac" : store}.audit.log`) } = loaded;
  const settings = { ...loaded, auditLog };
  const auth = await Authenticator.create(settings);
  const origins = new OriginCheck(settings);
  const served = await servedStore(settings);
  try {
    await served.check();
    const audit = new AuditLog(auditLog, createLogger(settings));
    // A server that only reads must start on a disk that cannot be written.
    if (access !== "read") audit.check();
    const metrics = new Metrics();
    const router = createRouter({ store: served, settings, cwd, origins, auth, audit, metrics });
    const listener = new Listener(settings, router, metrics);
    return { url: await listener.listen(), settings, close: () => listener.close().finally(served.close) };
  } catch (error) {
    await served.close();
    throw error;
  }
}
