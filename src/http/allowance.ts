import { AlmanacError } from "../kernel/errors.ts";
import { bytesOf } from "../kernel/settings.ts";
import { type Settings, variableOf } from "../kernel/settings-table.ts";
import type { Exchange } from "./exchange.ts";

/** All requests together may hold as much as this many bodies of the largest size. */
const FULL_BODIES = 2;
/** A body up to this size is not counted, so that uploads never turn a look-up away. */
const SMALL_BYTES = 64 * 1024;

/** The room for one kind of body: in each request, and in all that are being answered. */
export class BodyAllowance {
  readonly bytes: number;
  readonly #name: "bodyLimit" | "uploadLimit";
  readonly #limit: string;
  readonly #held = new Map<Exchange, number>();
  #total = 0;

  constructor(settings: Settings, name: "bodyLimit" | "uploadLimit") {
    this.#name = name;
    this.#limit = settings[name];
    this.bytes = bytesOf(this.#limit);
  }

  /**
   * Why a request's body may not grow to this size, if it may not.
   *
   * @returns `LIMIT_EXCEEDED` if it never may, and `OVERLOADED` if it may later.
   */
  refusal(exchange: Exchange, size: number): AlmanacError | undefined {
    if (size > this.bytes) {
      const message = `The body is over ${this.#limit}. Send less at a time, or raise ${variableOf(this.#name)} on the server.`;
      return new AlmanacError("LIMIT_EXCEEDED", message);
    }
    if (size <= SMALL_BYTES) return undefined;
    const others = this.#total - (this.#held.get(exchange) ?? 0);
    if (others + size <= FULL_BODIES * this.bytes) return undefined;
    const message =
      "The server has no room for another large body just now. Nothing was changed; send it again shortly.";
    return new AlmanacError("OVERLOADED", message);
  }

  /** Counts the size against the request until it is answered, or else gives the refusal. */
  hold(exchange: Exchange, size: number): AlmanacError | undefined {
    const refusal = this.refusal(exchange, size);
    // At once, so that bodies which grow side by side are not all refused.
    if (refusal) this.#release(exchange);
    if (refusal || size <= SMALL_BYTES) return refusal;
    const held = this.#held.get(exchange);
    if (held === undefined) exchange.onAnswered = () => this.#release(exchange);
    this.#held.set(exchange, size);
    this.#total += size - (held ?? 0);
    return undefined;
  }

  #release(exchange: Exchange): void {
    this.#total -= this.#held.get(exchange) ?? 0;
    this.#held.delete(exchange);
  }
}
