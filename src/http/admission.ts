import { AlmanacError, hasCode } from "../kernel/errors.ts";
import { isLoopback } from "../kernel/loopback.ts";
import type { Settings } from "../kernel/settings-table.ts";
import type { Caller } from "../mcp/http.ts";
import type { Actor, AuditLog } from "./audit.ts";
import type { Authenticator } from "./auth.ts";
import type { Exchange } from "./exchange.ts";
import { RateLimiter } from "./rate.ts";

const EXPOSED_RATE_LIMIT = 10_000;
/** Strangers must not be able to fill the disk through the audit log. */
const LOGGED_REFUSALS_A_SECOND = 10;

/** A request that may be a write. Of one to `/mcp`, the operation is not known before its body is read. */
export interface Attempt {
  readonly surface: Actor["surface"];
  readonly operation?: string;
}

/** Lets in a caller who has credentials and is within the rate, and logs the writes that it turns away. */
export class Admission {
  readonly #auth: Authenticator;
  readonly #audit: AuditLog;
  readonly #perSecond: number | undefined;
  readonly #requests: RateLimiter | undefined;
  readonly #refusals = new RateLimiter(LOGGED_REFUSALS_A_SECOND);

  constructor({ host, rateLimit }: Settings, auth: Authenticator, audit: AuditLog) {
    this.#auth = auth;
    this.#audit = audit;
    this.#perSecond = rateLimit ?? (isLoopback(host) ? undefined : EXPOSED_RATE_LIMIT);
    this.#requests = this.#perSecond === undefined ? undefined : new RateLimiter(this.#perSecond);
  }

  async admit(exchange: Exchange, attempt?: Attempt): Promise<Caller> {
    const { address } = exchange;
    let caller = this.#auth.anyone;
    try {
      caller ??= await this.#auth.identify(exchange);
      exchange.user = caller.user;
      if (!this.#requests || this.#requests.admits(caller.user ?? address ?? "")) return caller;
      throw new AlmanacError(
        "RATE_LIMITED",
        `The limit is ${this.#perSecond} requests a second. Slow down, put more keys in a request, or raise --rate-limit.`,
      );
    } catch (error) {
      if (attempt && hasCode(error, "UNAUTHENTICATED", "ACCESS_DENIED", "RATE_LIMITED") && this.#refusals.admits("")) {
        this.#audit.refusal({ surface: attempt.surface, user: caller?.user, address }, attempt.operation, error);
      }
      throw error;
    }
  }
}
