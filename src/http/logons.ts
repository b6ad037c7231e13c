import { createHash } from "node:crypto";
import { type App, createApp } from "../app.ts";
import { withJwt } from "../core/engines/teradata/driver/address.ts";
import { AlmanacError, toAlmanacError } from "../kernel/errors.ts";
import { createLogger } from "../kernel/log.ts";
import type { InvokeOptions } from "../kernel/operation.ts";
import { privateState } from "../kernel/private-state.ts";
import { bytesOf, millisecondsOf } from "../kernel/settings.ts";
import { isTeradataUrl, type Settings } from "../kernel/settings-table.ts";
import type { Credential } from "../mcp/http.ts";
import { HttpError } from "./failure.ts";

/** So that one user who fetches token after token cannot take every place. */
const MOST_OF_ONE_USER = 4;
const SHORTEST_SECRET = 32;
const SWEEP_MS = 250;

/** The store, as the server's callers reach it. */
export interface ServedStore extends Pick<App, "check" | "close"> {
  readonly invoke: (name: string, input: unknown, options: InvokeOptions, credential?: Credential) => Promise<unknown>;
}

/** @throws {AlmanacError} `INVALID_SETTING` where a caller could get at something with the server's own credentials. */
function checkSettings(settings: Settings): void {
  const faults: [boolean, string][] = [
    [
      !isTeradataUrl(settings.store),
      "needs a teradata:// store. DuckDB has no logon, and PostgreSQL checks no JWT that is sent as a password. Use service",
    ],
    [settings.jwtIssuer === undefined, "needs --jwt-issuer and --jwt-audience, to verify the callers' tokens"],
    [settings.token !== undefined, "cannot go with ALMANAC_TOKEN, which is nobody's logon. Unset that"],
    [
      settings.stateSecret !== undefined && settings.stateSecret.length < SHORTEST_SECRET,
      `needs ${SHORTEST_SECRET} characters or more in ALMANAC_STATE_SECRET. Make them with: openssl rand -hex 32`,
    ],
    [settings.vectorIndex !== "store", "cannot go with an index that all callers share. Set vectorIndex to store"],
    [settings.outsideServers !== undefined, "cannot go with outsideServers, which all callers would share. Unset that"],
    [Boolean(settings.ingestHosts?.length), "cannot go with ingestHosts, which all callers would share. Unset that"],
  ];
  const fault = faults.find(([holds]) => holds)?.[1];
  if (fault) throw new AlmanacError("INVALID_SETTING", `--database-logon caller ${fault}.`);
}

function expired(): HttpError {
  return new HttpError("UNAUTHENTICATED", "The token has expired. Finished steps are kept; repeat with a new one.", {
    headers: { "www-authenticate": 'Bearer realm="almanac", error="invalid_token"' },
  });
}

interface Logon {
  readonly user: string | undefined;
  readonly expiresAt: number;
  readonly app: Promise<App>;
  /** What stops each call under way. */
  readonly calls: Set<AbortController>;
  usedAt: number;
}

/**
 * A whole app for each token, so that two callers have no connection, cache, index or job in common. None of them is
 * given the server's credentials, so there is nothing to fall back on.
 */
class CallerLogons implements ServedStore {
  readonly #settings: Settings;
  readonly #logons = new Map<string, Logon>();
  readonly #closing = new Set<Promise<void>>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(settings: Settings) {
    checkSettings(settings);
    // A URL that cannot work must stop the server, and not each call.
    withJwt(settings.store, "none");
    const cacheSize = `${Math.floor(bytesOf(settings.cacheSize) / settings.logonLimit / 1000)}KB`;
    this.#settings = { ...settings, cacheSize, teradataPassword: undefined, teradataLogdata: undefined };
    const idleMs = millisecondsOf(settings.logonIdle);
    this.#sweeper = setInterval(() => this.#sweep(idleMs), SWEEP_MS).unref();
  }

  /** With no logon of its own, the server cannot look at the store. */
  readonly check = (): Promise<void> => Promise.resolve();

  readonly invoke: ServedStore["invoke"] = async (name, input, options, credential) => {
    if (!credential) throw new AlmanacError("UNAUTHENTICATED", "This server needs a JWT, to log on to the database.");
    if (credential.expiresAt <= Date.now()) throw expired();
    const logon = this.#logonOf(credential, options.user);
    const stop = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, stop.signal]) : stop.signal;
    logon.calls.add(stop);
    try {
      return await (await logon.app).invoke(name, input, { ...options, signal });
    } catch (error) {
      throw stop.signal.aborted ? expired() : error;
    } finally {
      logon.calls.delete(stop);
      logon.usedAt = Date.now();
    }
  };

  readonly close = async (): Promise<void> => {
    clearInterval(this.#sweeper);
    for (const [key, logon] of this.#logons) this.#end(key, logon);
    await Promise.all(this.#closing);
  };

  /** By token and not by subject: the database may take two tokens of one subject for different users. */
  #logonOf({ token, expiresAt }: Credential, user: string | undefined): Logon {
    const key = createHash("sha256").update(token).digest("base64");
    const known = this.#logons.get(key);
    if (known) return known;
    const own = [...this.#logons].filter(([, logon]) => logon.user === user);
    this.#makeRoom(own, MOST_OF_ONE_USER, "of one user are at work. Wait for one, or go on with the same token");
    this.#makeRoom([...this.#logons], this.#settings.logonLimit, "are at work. Try again, or raise --logon-limit");
    const { store, jwtIssuer, stateSecret } = this.#settings;
    // Callers can read and write the table of working state with SQL of their own.
    const app = createApp(
      { ...this.#settings, store: withJwt(store, token) },
      { confined: true, stateOver: (shared) => privateState(shared, JSON.stringify([jwtIssuer, user]), stateSecret) },
    );
    const logon = { user, expiresAt, app, calls: new Set<AbortController>(), usedAt: Date.now() };
    this.#logons.set(key, logon);
    return logon;
  }

  #makeRoom(among: readonly [string, Logon][], most: number, otherwise: string): void {
    if (among.length < most) return;
    const [idlest] = among.filter(([, { calls }]) => calls.size === 0).toSorted(([, a], [, b]) => a.usedAt - b.usedAt);
    if (!idlest) throw new AlmanacError("OVERLOADED", `All ${most} database logons ${otherwise}.`);
    this.#end(...idlest);
  }

  #sweep(idleMs: number): void {
    const now = Date.now();
    for (const [key, logon] of this.#logons) {
      const isOver = logon.expiresAt <= now;
      if (isOver) for (const call of logon.calls) call.abort(expired());
      if (isOver || (logon.calls.size === 0 && now - logon.usedAt >= idleMs)) this.#end(key, logon);
    }
  }

  #end(key: string, { app }: Logon): void {
    this.#logons.delete(key);
    const closed = app
      .then(({ close }) => close())
      .catch((error: unknown) =>
        createLogger(this.#settings)("error", `A logon could not be closed: ${toAlmanacError(error).code}`),
      )
      .finally(() => this.#closing.delete(closed));
    this.#closing.add(closed);
  }
}

export async function servedStore(settings: Settings): Promise<ServedStore> {
  return settings.databaseLogon === "caller" ? new CallerLogons(settings) : createApp(settings);
}
