import { AlmanacError, throwIfCancelled } from "../../../../kernel/errors.ts";
import type { Settings } from "../../../../kernel/settings-table.ts";
import { type Fetch, fetchFor } from "../../../../kernel/tls.ts";
import type { Column, ResultSet, Value } from "../../engine.ts";
import { ResultSize } from "../../result-size.ts";
import type { ClusterAddress } from "./address.ts";
import { connectFailure, engineError, reasonOf, refusal } from "./errors.ts";
import { type Referenced, type Reply, referencedIn, replyOf, type Statistics } from "./protocol.ts";
import { type Answer, type Request, send } from "./transport.ts";
import { encoderOf } from "./values.ts";

export interface StatementOptions {
  /** Stops the query on the cluster. A write that was already committing may still land. */
  readonly signal?: AbortSignal | undefined;
  /** Where names without a schema are looked for. The address's when unset. */
  readonly schema?: string | undefined;
  /** Session properties, such as `query_max_run_time`. */
  readonly properties?: Readonly<Record<string, string>> | undefined;
  /** Shown by `system.runtime.queries`, and matched by resource groups. */
  readonly source?: string | undefined;
  /** Told the query's id after the statement is posted, and awaited before the cluster starts on it. */
  readonly beforeStart?: ((query: string) => unknown) | undefined;
  readonly onProgress?: ((statistics: Statistics) => void) | undefined;
}

/** Types are in Trino's spelling, such as `timestamp(6)`. */
export interface Page extends ResultSet {
  readonly query: string;
  /** How many rows the statement wrote, once that is known. */
  readonly written: number;
  readonly statistics: Statistics;
}

/** Enough for a pooled connection that the other side has closed, and no wait to speak of for a wrong URL. */
const FIRST_PATIENCE_MS = 200;
/** A query under way is worth waiting out a fault of the network for. */
const LATER_PATIENCE_MS = 15_000;
const CANCEL_MS = 5000;

/** Speaks Trino's client protocol, which has no connection: one client serves any number of statements at once. */
export class Client {
  readonly address: ClusterAddress;
  readonly #fetch: Fetch;

  constructor(address: ClusterAddress, settings: Pick<Settings, "caBundle">) {
    this.address = address;
    this.#fetch = fetchFor(settings);
  }

  /** Runs one statement to its end, or until it has given `limit` rows. */
  async run(text: string, options: StatementOptions & { readonly limit?: number | undefined } = {}): Promise<Page> {
    const { limit = Infinity } = options;
    const rows: Value[][] = [];
    const size = new ResultSize();
    let last: Page | undefined;
    for await (last of this.pages(text, options)) {
      const wanted = last.rows.slice(0, limit - rows.length);
      size.addRows(wanted);
      for (const row of wanted) rows.push(row);
      if (rows.length >= limit) break;
    }
    return { ...(last as Page), rows };
  }

  /** Each page of rows, then a last one that may be empty. Leaving the loop early stops the query. */
  async *pages(text: string, options: StatementOptions = {}): AsyncGenerator<Page> {
    const { signal } = options;
    let reply = await this.#post(text, options);
    let [columns, encoders, written]: [Column[], ReturnType<typeof encoderOf>[], number] = [[], [], 0];
    try {
      await options.beforeStart?.(reply.id);
      for (;;) {
        if (reply.error) throw engineError(reply.error, reply.id);
        if (reply.columns && columns.length === 0) {
          columns = reply.columns.map(({ name, type }) => ({ name, type }));
          encoders = reply.columns.map(({ typeSignature }) => encoderOf(typeSignature));
        }
        written = reply.updateCount ?? written;
        options.onProgress?.(reply.stats);
        const rows = (reply.data ?? []).map((row) => encoders.map((encode, index) => encode(row[index] ?? null)));
        if (rows.length > 0 || !reply.nextUri)
          yield { query: reply.id, columns, rows, written, statistics: reply.stats };
        if (!reply.nextUri) return;
        reply = await this.#follow(reply.nextUri, reply.id, signal);
      }
    } finally {
      if (reply.nextUri) await this.#cancel(reply.nextUri);
    }
  }

  /** The tables and views of a query that has just ended. None where its record is gone, or closed to the user. */
  async referencedBy(query: string, signal: AbortSignal | undefined): Promise<readonly Referenced[]> {
    const request = { path: `/v1/query/${encodeURIComponent(query)}`, signal, patienceMs: FIRST_PATIENCE_MS };
    const { status, body } = await this.#send({ method: "GET", ...request }).catch((error: unknown) => {
      throwIfCancelled(signal);
      throw connectFailure(error, this.address.location);
    });
    return status === 200 ? referencedIn(body) : [];
  }

  async #post(text: string, { signal, schema = this.address.schema, ...options }: StatementOptions): Promise<Reply> {
    const { catalog, location } = this.address;
    const properties = Object.entries(options.properties ?? {});
    const headers = {
      "content-type": "text/plain; charset=utf-8",
      "x-trino-source": options.source ?? "almanac",
      "x-trino-catalog": catalog,
      ...(schema !== undefined && { "x-trino-schema": schema }),
      "x-trino-time-zone": "UTC",
      "x-trino-language": "en-US",
      // Without it, times are rounded to milliseconds.
      "x-trino-client-capabilities": "PARAMETRIC_DATETIME",
      "x-trino-session": properties.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join(","),
    };
    const request = { path: "/v1/statement", headers, body: text, signal, patienceMs: FIRST_PATIENCE_MS };
    const answer = await this.#send({ method: "POST", ...request }).catch((error: unknown) => {
      throwIfCancelled(signal);
      throw connectFailure(error, location);
    });
    const reply = answer.status === 200 ? replyOf(answer.body) : undefined;
    if (!reply) throw refusal(answer.status, location);
    return reply;
  }

  async #follow(link: string, query: string, signal: AbortSignal | undefined): Promise<Reply> {
    const { location } = this.address;
    const lost = (why: string): AlmanacError =>
      new AlmanacError(
        "STORE_UNREACHABLE",
        `The connection to ${location} was lost (${why}) during query ${query}. Finished steps are kept. Check that the cluster is up, then repeat the call.`,
        { query },
      );
    const request = { path: pathOf(link), signal, patienceMs: LATER_PATIENCE_MS };
    const { status, body } = await this.#send({ method: "GET", ...request }).catch((error: unknown) => {
      throwIfCancelled(signal);
      throw lost(reasonOf(error));
    });
    const reply = status === 200 ? replyOf(body) : undefined;
    if (!reply) throw status === 401 || status === 403 ? refusal(status, location) : lost(`HTTP ${status}`);
    return reply;
  }

  /** If this fails, the cluster drops the query once nobody has asked for it for a while. */
  async #cancel(link: string): Promise<void> {
    const request = { path: pathOf(link), signal: AbortSignal.timeout(CANCEL_MS), patienceMs: FIRST_PATIENCE_MS };
    await this.#send({ method: "DELETE", ...request }).catch(() => undefined);
  }

  #send(request: Request): Promise<Answer> {
    return send(this.#fetch, this.address, request);
  }
}

/** A link is followed at the address that the user gave: behind a proxy it may name another, which must get no secret. */
function pathOf(link: string): string {
  const { pathname, search } = new URL(link);
  return `${pathname}${search}`;
}
