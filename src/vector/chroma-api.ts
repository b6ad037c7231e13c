import type { z } from "zod";
import { AlmanacError } from "../kernel/errors.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { type Fetch, fetchFor, tlsFaultOf } from "../kernel/tls.ts";
import { excerpt } from "./excerpt.ts";

const TIMEOUT_MS = 10_000;
const PAUSE_MS = 60_000;

/** The collections of one database, through Chroma's HTTP API, version 2. Its client would bring in a native server. */
export class ChromaApi {
  readonly #url: string;
  readonly #fetch: Fetch;
  readonly #key: string | undefined;
  /** A server that has timed out is not waited for again at once. */
  #silentUntil = 0;

  constructor(settings: Settings) {
    const { chromaUrl, chromaTenant, chromaDatabase, chromaKey } = settings;
    this.#fetch = fetchFor(settings);
    const database = `tenants/${encodeURIComponent(chromaTenant)}/databases/${encodeURIComponent(chromaDatabase)}`;
    this.#url = `${chromaUrl.replace(/\/+$/, "")}/api/v2/${database}/collections`;
    this.#key = chromaKey;
  }

  /** @throws {AlmanacError} `INDEX_UNAVAILABLE`. */
  async request<Answer>(method: string, path: string, answer: z.ZodType<Answer>, body?: object): Promise<Answer> {
    if (Date.now() < this.#silentUntil) throw this.#failure("it did not answer a moment ago");
    const key = this.#key;
    try {
      const response = await this.#fetch(this.#url + path, {
        method,
        headers: { "content-type": "application/json", ...(key && { "x-chroma-token": key }) },
        ...(body && { body: JSON.stringify(body) }),
        // A redirect would carry the key to another server.
        redirect: "error",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (!response.ok) throw new Error(`it answered ${response.status} ${await response.text()}`);
      const parsed = answer.safeParse(await response.json().catch(() => undefined));
      if (parsed.success) return parsed.data;
      throw new Error("its answer was not Chroma's");
    } catch (error) {
      const { name, message, cause } = error as Error;
      if (name === "TimeoutError") this.#silentUntil = Date.now() + PAUSE_MS;
      const fault = tlsFaultOf(error);
      throw this.#failure(fault?.problem ?? ((cause instanceof Error && cause.message) || message), fault?.fix);
    }
  }

  #failure(reason: string, fix?: string): AlmanacError {
    const said = excerpt(this.#key ? reason.replaceAll(this.#key, "***") : reason, 300);
    const nextStep = /embedding with dimension/.test(reason)
      ? "The embedding model has changed under its name. Embed everything again with: almanac index update --rebuild"
      : (fix ?? "Check the server and the chroma settings, or set vectorIndex to store.");
    return new AlmanacError("INDEX_UNAVAILABLE", `Chroma at ${new URL(this.#url).origin} failed: ${said}. ${nextStep}`);
  }
}
