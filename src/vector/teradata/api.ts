import { z } from "zod";
import { AlmanacError, throwIfCancelled } from "../../kernel/errors.ts";
import type { Settings } from "../../kernel/settings-table.ts";
import { type Fetch, fetchFor, tlsFaultOf } from "../../kernel/tls.ts";
import { excerpt } from "../excerpt.ts";
import { Credentials, safeForSecrets } from "./credentials.ts";

const TIMEOUT_MS = 30_000;
const PAUSE_MS = 60_000;
const PAGE_SIZE = 100;
const MOST_PAGES = 1000;
/** The release whose interface is published. */
const [MAJOR, MINOR] = [2, 2];

const Health = z.object({ version: z.string().optional() });
const Collections = z.object({
  collection_count: z.number(),
  collection_list: z.array(z.object({ collection_name: z.string(), collection_status: z.string() })).default([]),
});
const Similar = z.object({
  similar_objects_list: z.array(
    z.object({ score: z.number(), text_key: z.string().optional(), text_body: z.string().optional() }),
  ),
});

export type Match = z.output<typeof Similar>["similar_objects_list"][number];

/** All that Almanac assumes of Teradata Vector Store's REST interface, version 2. docs/search.md says what is unverified. */
export class VectorStoreApi {
  readonly #url: string;
  readonly #fetch: Fetch;
  readonly #credentials: Credentials;
  /** A server that has timed out is not waited for again at once. */
  #silentUntil = 0;

  constructor(url: string, settings: Settings) {
    this.#url = `${url.replace(/(\/data-insights(\/api\/v2)?)?\/*$/, "")}/data-insights/api/v2`;
    this.#fetch = fetchFor(settings);
    this.#credentials = new Credentials(settings);
  }

  /** Another release takes the credential, and goes wrong only once something is written. */
  async checkVersion(signal: AbortSignal): Promise<void> {
    const { version = "" } = await this.#request("GET", "/health", Health, signal);
    const [, major, minor] = /^v?(\d+)\.(\d+)/.exec(version) ?? [];
    if (major === undefined || (Number(major) === MAJOR && Number(minor) >= MINOR)) return;
    throw this.failure(
      `its version is ${version}, and Almanac needs ${MAJOR}.${MINOR} or a later ${MAJOR}.x`,
      "Have it upgraded, or set vectorIndex to store.",
    );
  }

  /** The status of each collection, by name. Both are in lower case. */
  async statuses(signal: AbortSignal): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    for (let page = 1, seen = 0; page <= MOST_PAGES; page++) {
      const path = `/collections?authorized=true&page=${page}&page_size=${PAGE_SIZE}`;
      const { collection_count: count, collection_list: list } = await this.#request("GET", path, Collections, signal);
      for (const one of list) found.set(one.collection_name.toLowerCase(), one.collection_status.toLowerCase());
      seen += list.length;
      if (list.length === 0 || seen >= count) break;
    }
    return found;
  }

  /** Starts embedding a table of texts, in the database. */
  async create(
    name: string,
    from: { database: string; table: string; model: string },
    signal: AbortSignal,
  ): Promise<void> {
    const [, provider, model] = /^(?:(aws|azure|gcp):)?(.*)$/s.exec(from.model) ?? [];
    await this.#request("POST", `/collections/${name}`, z.unknown(), signal, {
      collection_type: "CONTENT-BASED",
      collection_description: "The search index of an Almanac feature store",
      target_database: from.database,
      collection_index: { object_names: [from.table], key_columns: ["text_key"], data_columns: ["text_body"] },
      collection_parameters: {
        embedding_model: { model_id: model, model_provider: provider },
        train_params: { search_algorithm: "VECTORDISTANCE", metric: "COSINE" },
      },
    });
  }

  async destroy(name: string, signal: AbortSignal): Promise<void> {
    await this.#request("DELETE", `/collections/${name}`, z.unknown(), signal);
  }

  async nearest(name: string, question: string, signal: AbortSignal): Promise<Match[]> {
    const path = `/collections/${name}/similarity-search?page_size=${PAGE_SIZE}`;
    const body = { question, search_params: { top_k: PAGE_SIZE } };
    return (await this.#request("POST", path, Similar, signal, body)).similar_objects_list;
  }

  failure(
    reason: string,
    nextStep = "Check the service and the vectorStore settings, or set vectorIndex to store.",
  ): AlmanacError {
    const said = excerpt(this.#credentials.hide(reason), 300);
    const message = `Teradata Vector Store at ${new URL(this.#url).origin} failed: ${said}. ${nextStep}`;
    return new AlmanacError("INDEX_UNAVAILABLE", message);
  }

  async #request<Answer>(
    method: string,
    path: string,
    answer: z.ZodType<Answer>,
    cancel: AbortSignal,
    body?: object,
  ): Promise<Answer> {
    if (Date.now() < this.#silentUntil) throw this.failure("it did not answer a moment ago");
    const signal = AbortSignal.any([cancel, AbortSignal.timeout(TIMEOUT_MS)]);
    try {
      const response = await this.#fetch(safeForSecrets(this.#url + path), {
        method,
        headers: { "content-type": "application/json", authorization: await this.#credentials.header(signal) },
        ...(body && { body: JSON.stringify(body) }),
        // A redirect would carry the credential to another server.
        redirect: "error",
        signal,
      });
      if (response.status === 401) this.#credentials.forget();
      if (!response.ok) throw new Error(`it answered ${response.status} ${await response.text()}`);
      const parsed = answer.safeParse(await response.json().catch(() => undefined));
      if (parsed.success) return parsed.data;
      throw new Error(`its answer to ${method} ${path} had an unknown form`);
    } catch (error) {
      throwIfCancelled(cancel);
      const { name, message, cause } = error as Error;
      if (name === "TimeoutError") this.#silentUntil = Date.now() + PAUSE_MS;
      const fault = tlsFaultOf(error);
      throw this.failure(fault?.problem ?? ((cause instanceof Error && cause.message) || message), fault?.fix);
    }
  }
}
