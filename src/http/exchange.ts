import { setMaxListeners } from "node:events";
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { AlmanacError, type ErrorCode } from "../kernel/errors.ts";
import { HttpError, headersOf, statusOf } from "./failure.ts";

export const JSON_TYPE = "application/json";
export const EVENTS_TYPE = "text/event-stream";

/** Many clients read no answer until they have sent their whole body, so a refused one is drained for this long. */
const DRAIN_MS = 30_000;

/** One request, its response, and what stops its work. */
export class Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** The server's path prefix, if the request came with it. */
  readonly prefix: string;
  /** Without that prefix. */
  readonly path: string;
  readonly query: string;
  readonly address: string | undefined;
  /** Settles when the answer has gone out, or with `true` when the connection closed before that. */
  readonly ended: Promise<boolean>;
  /** What metrics call it: never text that the client chose. */
  route = "other";
  /** For the log: who called, once that is verified, and what the request failed with. */
  user: string | undefined;
  code: ErrorCode | undefined;
  /** Set once it has begun a write, which goes on without its client. */
  writes = false;
  /** Set when it only waits for news or for a refused body, so that a server that stops need not wait for it. */
  standing = false;
  /** While the body is awaited: when the client last sent any, by `performance.now()`. */
  heardAt: number | undefined;
  /** Ends the wait for the body. A listener on the signal would cost more than a look-up does. */
  onStop: ((reason: AlmanacError) => void) | undefined;
  /** Gives back the room that its body took, once its work is over. */
  onAnswered: (() => void) | undefined;
  readonly #stop = new AbortController();

  constructor(request: IncomingMessage, response: ServerResponse, prefix: string) {
    this.request = request;
    this.response = response;
    const url = request.url ?? "/";
    const mark = url.indexOf("?");
    const path = mark < 0 ? url : url.slice(0, mark);
    this.prefix = prefix !== "" && `${path}/`.startsWith(`${prefix}/`) ? prefix : "";
    this.path = path.slice(this.prefix.length) || "/";
    this.query = mark < 0 ? "" : url.slice(mark + 1);
    // Each query under way listens to it, and Node takes more than ten for a leak.
    setMaxListeners(0, this.signal);
    this.address = request.socket.remoteAddress;
    this.ended = new Promise((resolve) => {
      const onClose = (): void => {
        const left = !response.writableFinished;
        if (left && !this.writes) this.stop(new AlmanacError("CANCELLED", "The client closed the connection."));
        resolve(left);
      };
      response.on("close", onClose);
      if (response.socket) return;
      // An answer that waits behind another on its connection is not told when that closes.
      const socket = request.socket.setMaxListeners(0).once("close", onClose);
      response.once("socket", () => socket.off("close", onClose));
    });
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** The body's media type, without its parameters. */
  get contentType(): string {
    const type = this.request.headers["content-type"] ?? "";
    return type === JSON_TYPE ? type : type.replace(/;.*/, "").trim().toLowerCase();
  }

  /** Only when the client names the type: a wildcard gets JSON. */
  accepts(type: string): boolean {
    return this.request.headers.accept?.includes(type) ?? false;
  }

  stop(reason: AlmanacError): void {
    this.#stop.abort(reason);
    this.onStop?.(reason);
  }

  /** @throws {HttpError} 405 for any other method. HEAD counts as GET. */
  requireMethod(method: "GET" | "POST"): void {
    const used = this.request.method;
    if (used === method || (used === "HEAD" && method === "GET")) return;
    throw new HttpError("INVALID_INPUT", `This path takes ${method}, not ${used}.`, {
      status: 405,
      headers: { allow: method === "GET" ? "GET, HEAD" : method },
    });
  }

  begin(status: number, type: string, headers?: OutgoingHttpHeaders): void {
    this.response.writeHead(status, {
      "content-type": type,
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      ...headers,
    });
  }

  send(status: number, type: string, body: string | Buffer, headers?: OutgoingHttpHeaders): void {
    this.begin(status, type, { "content-length": Buffer.byteLength(body), ...headers });
    this.response.end(body);
  }

  sendJson(value: unknown, status = 200, headers?: OutgoingHttpHeaders): void {
    this.send(status, JSON_TYPE, JSON.stringify(value), headers);
  }

  fail(error: AlmanacError): void {
    const { request, response, signal } = this;
    this.code = error.code;
    // Cutting the connection is the only way left to say that the body is not whole.
    if (response.headersSent) return void response.destroy();
    const [status, headers] = [statusOf(error), headersOf(error)];
    if (request.complete || signal.aborted) return this.sendJson({ error }, status, headers);

    // Ending the answer can close the connection, and a client that is still sending would see only a broken pipe.
    const body = JSON.stringify({ error });
    this.begin(status, JSON_TYPE, { "content-length": Buffer.byteLength(body), ...headers });
    response.write(body);
    const cut = (): void => void response.destroy();
    const timer = setTimeout(cut, DRAIN_MS);
    response.on("close", () => clearTimeout(timer));
    this.standing = true;
    this.onStop = cut;
    request.on("end", () => response.end()).resume();
  }
}
