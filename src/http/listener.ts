import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { AlmanacError, toAlmanacError } from "../kernel/errors.ts";
import { createLogger, type Logger } from "../kernel/log.ts";
import { millisecondsOf } from "../kernel/settings.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { Exchange } from "./exchange.ts";
import { HttpError, shuttingDown } from "./failure.ts";
import type { Metrics } from "./metrics.ts";
import type { Router } from "./routes.ts";

/** How long a client may take over its headers, or pause in its body. */
const SILENCE_MS = 60_000;
/** Above the minute for which load balancers keep a connection, so that they never send on one that is closing. */
const KEEP_ALIVE_MS = 75_000;
/** A query string can name thousands of features. */
const HEADER_BYTES = 256 * 1024;
/** How often requests are checked against their time limit: a timer for each would slow look-ups down. */
const SWEEP_MS = 100;
/** How long stopped requests get to say so. */
const LAST_WORDS_MS = 2000;
/** What metrics show for a client that left before its answer. The number is nginx's. */
const CLIENT_LEFT = 499;

function cannotListen({ code }: NodeJS.ErrnoException, { host, port }: Settings): AlmanacError {
  const reason =
    code === "EADDRINUSE"
      ? `Port ${port} of ${host} is in use. Stop the program that has it, or choose another with --port.`
      : code === "EACCES"
        ? `This user may not listen on port ${port}. Choose one above 1023 with --port.`
        : `Almanac cannot listen on ${host} (${code}). Give --host an address of this machine.`;
  return new AlmanacError("ADDRESS_UNAVAILABLE", reason);
}

/** A proxy's id, where it has the form of one, so that its log and ours can be joined. */
function idOf({ headers }: IncomingMessage): string {
  const given = headers["x-request-id"];
  return typeof given === "string" && /^[\w-]{1,40}$/.test(given) ? given : randomUUID();
}

function prefixOf({ pathPrefix, publicUrl }: Settings): string {
  if (pathPrefix !== undefined && !/^(\/[\w.~-]+)*\/?$/.test(pathPrefix)) {
    throw new AlmanacError("INVALID_SETTING", 'The setting "pathPrefix" must be a path such as /agents/almanac.');
  }
  const prefix = (pathPrefix ?? (publicUrl === undefined ? "" : new URL(publicUrl).pathname)).replace(/\/$/, "");
  if (!/^\/(api|mcp|invoke|info|health|metrics)$/.test(prefix)) return prefix;
  if (pathPrefix === undefined) return "";
  throw new AlmanacError("INVALID_SETTING", `The setting "pathPrefix" cannot be ${prefix}, which is a route.`);
}

/** Holds the socket, and sees each request through to its end: on time, counted, and before the server stops. */
export class Listener {
  readonly #settings: Settings;
  readonly #router: Router;
  readonly #metrics: Metrics;
  readonly #log: Logger;
  readonly #server: Server;
  /** With the time at which each began, oldest first. */
  readonly #underWay = new Map<Exchange, number>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(settings: Settings, router: Router, metrics: Metrics) {
    this.#settings = settings;
    this.#router = router;
    this.#metrics = metrics;
    this.#log = createLogger(settings);
    const prefix = prefixOf(settings);
    const handle = (request: IncomingMessage, response: ServerResponse): void =>
      void this.#answer(new Exchange(request, response, prefix));
    const limits = { headersTimeout: SILENCE_MS, keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: HEADER_BYTES };
    // A client that asks before it sends its body is told to go on only when the body is wanted.
    this.#server = createServer({ ...limits, requestTimeout: 0 }, handle).on("checkContinue", handle);
  }

  /**
   * @returns The URL, with the port that was taken.
   * @throws {AlmanacError} `ADDRESS_UNAVAILABLE`.
   */
  async listen(): Promise<string> {
    const { host, port, requestTimeout } = this.#settings;
    await once(this.#server.listen(port, host.replace(/^\[(.*)\]$/, "$1")), "listening").catch((error: Error) => {
      throw cannotListen(error, this.#settings);
    });
    // Such as a connection that cannot be accepted for want of file handles.
    this.#server.on("error", ({ message }) => this.#log("error", message));
    const limit = millisecondsOf(requestTimeout);
    this.#sweeper = setInterval(() => this.#stopOverdue(limit), SWEEP_MS).unref();
    const bound = this.#server.address() as AddressInfo;
    return `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`;
  }

  /** Answers new requests with 503, lets those under way finish within `shutdownTimeout`, and stops the rest. */
  async close(): Promise<void> {
    this.#router.stop();
    for (const exchange of this.#underWay.keys()) if (exchange.standing) exchange.stop(shuttingDown());
    await this.#quiet(millisecondsOf(this.#settings.shutdownTimeout));
    // Also ends the connections that are idle.
    this.#server.close();
    for (const exchange of this.#underWay.keys()) exchange.stop(shuttingDown());
    await this.#router.close();
    await this.#quiet(LAST_WORDS_MS);
    clearInterval(this.#sweeper);
    this.#server.closeAllConnections();
  }

  async #answer(exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    const began = performance.now();
    this.#underWay.set(exchange, began);
    this.#metrics.began();
    const requestId = this.#settings.logLevel === "error" ? undefined : idOf(request);
    if (requestId) response.setHeader("x-request-id", requestId);
    try {
      await this.#router.answer(exchange);
    } catch (thrown) {
      const error = toAlmanacError(exchange.signal.aborted ? exchange.signal.reason : thrown);
      if (error.kind === "internal") this.#log("error", error.message, { requestId });
      exchange.fail(error);
    }
    exchange.onAnswered?.();
    const left = await exchange.ended;
    this.#underWay.delete(exchange);
    const milliseconds = performance.now() - began;
    const status = left && !exchange.standing ? CLIENT_LEFT : response.statusCode;
    this.#metrics.ended(exchange.route, status, milliseconds / 1000);
    if (!requestId) return;
    const { route, user, code } = exchange;
    const durationMs = Number(milliseconds.toFixed(1));
    const fields = { requestId, method: request.method, route, status, durationMs, user, code };
    this.#log("info", `${request.method} ${route} ${status} ${milliseconds.toFixed(1)} ms`, fields);
  }

  #stopOverdue(limit: number): void {
    const now = performance.now();
    for (const [exchange, began] of this.#underWay) {
      const { heardAt, response, signal } = exchange;
      if (signal.aborted) {
        // Its client does not even take the answer.
        if (now - began > limit + LAST_WORDS_MS && response.writableEnded) response.destroy();
      } else if (heardAt !== undefined && (now - heardAt > SILENCE_MS || now - began > limit)) {
        const message = "The body did not arrive in time. Nothing was changed; send the request again.";
        exchange.stop(new HttpError("TIMEOUT", message, { status: 408, headers: { connection: "close" } }));
      } else if (now - began > limit) {
        const message = `The request ran past ${this.#settings.requestTimeout} and was stopped. Finished steps are kept; repeat it to do the rest, or raise --request-timeout.`;
        exchange.stop(new AlmanacError("TIMEOUT", message));
      }
    }
  }

  async #quiet(milliseconds: number): Promise<void> {
    const deadline = performance.now() + milliseconds;
    // Those that come later are only turned away, and must not keep the server up.
    const awaited = [...this.#underWay.keys()];
    while (awaited.some((exchange) => this.#underWay.has(exchange)) && performance.now() < deadline) await delay(10);
  }
}
