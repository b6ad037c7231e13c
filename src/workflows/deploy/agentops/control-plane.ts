import { setTimeout as sleep } from "node:timers/promises";
import { AlmanacError, type ErrorCode, throwIfCancelled } from "../../../kernel/errors.ts";
import type { CallContext } from "../../../kernel/operation.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { isInTheClear } from "../../../kernel/sign-in/destinations.ts";
import { bundleErrorOf, fetchFor, tlsFaultOf } from "../../../kernel/tls.ts";
import { readComplaint, readPage } from "./answers.ts";
import { addressOf, loadRoutes, type RouteName, type Routes, type RouteValues } from "./routes.ts";
import { scrub } from "./scrub.ts";

const REQUEST_MS = 60_000;
const UPLOAD_MS = 600_000;
const READ_ATTEMPTS = 3;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
const LONGEST_COMPLAINT = 500;

export const NEW_TOKEN = "Put a fresh one in ALMANAC_AGENTOPS_TOKEN, or unset that and run: almanac login";
const CHECK_ROUTES =
  "Almanac's paths for AgentOps are unverified: check agentopsUrl, and correct this route in a JSON file named by the setting agentopsRoutes.";

const refusals: Readonly<Record<number, readonly [ErrorCode, string]>> = {
  401: ["UNAUTHENTICATED", `The token has expired or is not accepted. ${NEW_TOKEN}.`],
  403: ["ACCESS_DENIED", "Ask the workspace's administrator for the right."],
  404: ["PLATFORM_FAILED", CHECK_ROUTES],
  405: ["PLATFORM_FAILED", CHECK_ROUTES],
  409: ["IN_USE", "See what is there with: almanac deploy status."],
};

export interface Request extends RouteValues {
  readonly route: RouteName;
  readonly body?: object;
  readonly zip?: Uint8Array<ArrayBuffer>;
}

/** The one way to AgentOps. What it says of a failure has no secret in it. */
export class ControlPlane {
  readonly #base: URL;
  readonly #routes: Routes;
  readonly #settings: Settings;
  readonly #signal: AbortSignal;
  readonly #secrets: Set<string>;

  /**
   * Sends nothing.
   *
   * @param secrets - Those of the agent, which an answer could repeat.
   */
  constructor({ settings, signal }: Pick<CallContext, "settings" | "signal">, secrets: readonly string[] = []) {
    if (settings.agentopsUrl === undefined) {
      throw new AlmanacError("INVALID_SETTING", "Say where AgentOps is with --agentops-url or ALMANAC_AGENTOPS_URL.");
    }
    this.#base = new URL(settings.agentopsUrl);
    if (isInTheClear(settings.agentopsUrl)) {
      throw new AlmanacError(
        "INVALID_SETTING",
        `A token sent to ${this.#base.origin} could be read on the way. Use https.`,
      );
    }
    this.#routes = loadRoutes(settings.agentopsRoutes);
    this.#settings = settings;
    this.#signal = signal;
    this.#secrets = new Set(secrets);
  }

  /** Asked for at each request, since that of a sign-in is renewed while a long deployment waits. */
  async token(): Promise<string> {
    const token =
      this.#settings.agentopsToken ??
      (await (
        await import("../../../kernel/sign-in/token.ts")
      ).signedInToken(this.#settings, this.#base.href, this.#signal));
    if (token === undefined) {
      throw new AlmanacError(
        "UNAUTHENTICATED",
        "There is no token for AgentOps. Put one in ALMANAC_AGENTOPS_TOKEN, or set oauthIssuer and run: almanac login",
      );
    }
    this.#secrets.add(token);
    return token;
  }

  scrub(text: string): string {
    return scrub(text, this.#settings, [...this.#secrets]);
  }

  addressOf(request: Request): { method: string; url: string } {
    return addressOf(this.#base, this.#routes[request.route], request);
  }

  /**
   * Where an agent can be sent a token: only on the control plane's host. The platform reports http:// even behind a
   * gateway that speaks https, so such a URL is moved to the gateway's origin.
   */
  trustedUrl(reported: string): string | undefined {
    const url = URL.canParse(reported) ? new URL(reported) : undefined;
    if (url?.hostname !== this.#base.hostname) return undefined;
    return `${url.protocol === "https:" || url.protocol === this.#base.protocol ? url.origin : this.#base.origin}${url.pathname.replace(/\/+$/, "")}`;
  }

  /** Only reads are tried again: a write that got no answer may have been carried out. */
  async send(request: Request): Promise<unknown> {
    const attempts = this.addressOf(request).method === "GET" ? READ_ATTEMPTS : 1;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#sendOnce(request);
      } catch (error) {
        if (attempt === attempts || !(error instanceof AlmanacError && error.details.passing)) throw error;
        await this.#pause(FIRST_PAUSE_MS * 3 ** attempt);
      }
    }
  }

  /** Every page. A part must not pass for the whole, since who has a name is decided from it. */
  async list<Item extends { id: string }>(route: RouteName, read: (answer: unknown) => Item): Promise<Item[]> {
    const found = new Map<string, Item>();
    for (;;) {
      const offset = found.size;
      const { items, total } = readPage(await this.send({ route, offset }));
      for (const item of items.map(read)) found.set(item.id, item);
      if (total === undefined ? found.size === offset : found.size >= total) return [...found.values()];
      if (found.size === offset) {
        throw new AlmanacError(
          "PLATFORM_FAILED",
          `AgentOps gave ${offset} of ${total} items for ${route}, and no next page. ${CHECK_ROUTES}`,
        );
      }
    }
  }

  /** Looks ever less often until `look` gives something, or gives nothing once the time has come. */
  async poll<T>(deadline: number, look: () => Promise<T | undefined>): Promise<T | undefined> {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      const seen = await look();
      if (seen !== undefined || Date.now() >= deadline) return seen;
      await this.#pause(Math.min(pause, deadline - Date.now()));
    }
  }

  async #pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds, undefined, { signal: this.#signal }).catch(() => throwIfCancelled(this.#signal));
  }

  #contentOf({ body, zip }: Request): { body?: string | FormData; headers?: Record<string, string> } {
    if (body === undefined) return {};
    if (zip === undefined) return { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
    const form = new FormData();
    form.set(this.#routes.definitionPart, JSON.stringify(body));
    form.set(this.#routes.zipPart, new Blob([zip], { type: "application/zip" }), "almanac.zip");
    return { body: form };
  }

  async #sendOnce(request: Request): Promise<unknown> {
    const { method, url } = this.addressOf(request);
    const what = `${request.route} (${method} ${url})`;
    const content = this.#contentOf(request);
    const headers = { ...content.headers, accept: "application/json", authorization: `Bearer ${await this.token()}` };
    const signal = AbortSignal.any([this.#signal, AbortSignal.timeout(request.zip ? UPLOAD_MS : REQUEST_MS)]);
    const { status, text } = await fetchFor(this.#settings)(url, {
      ...content,
      method,
      headers,
      signal,
      redirect: "manual",
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error: unknown) => this.#unanswered(what, error));
    const answer = parsed(text);
    if (status < 300) return answer;

    const passing = status >= 500 || status === 429;
    const [code, next] = refusals[status] ?? ["PLATFORM_FAILED", nextStepAfter(status, passing)];
    const complaint = this.scrub(readComplaint(answer)).replaceAll(/\s+/g, " ").trim().slice(0, LONGEST_COMPLAINT);
    const said = complaint && `: ${complaint.replace(/\.$/, "")}`;
    throw new AlmanacError(code, `AgentOps answered ${what} with ${status}${said}. ${next}`, { status, passing });
  }

  #unanswered(what: string, error: unknown): never {
    throwIfCancelled(this.#signal);
    const fault = tlsFaultOf(error);
    const { message } = ((error as Error).cause ?? error) as Error;
    const why = fault ? `${fault.problem}. ${fault.fix}` : `${this.scrub(message)}. Check agentopsUrl and the network.`;
    throw (
      bundleErrorOf(error) ??
      new AlmanacError("PLATFORM_FAILED", `AgentOps did not answer ${what}: ${why}`, { passing: !fault })
    );
  }
}

function nextStepAfter(status: number, passing: boolean): string {
  if (passing) return "The fault is the platform's: try again later.";
  return status < 400
    ? "The token follows no redirect. Set agentopsUrl, or the route in agentopsRoutes, to the final address."
    : "Compare what --dry-run shows with your platform's API.";
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
