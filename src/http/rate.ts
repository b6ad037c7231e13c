/** A bucket for each caller, which holds a second's worth of requests and refills evenly. */
export class RateLimiter {
  readonly #perSecond: number;
  readonly #buckets = new Map<string, { left: number; at: number }>();
  #sweptAt = 0;

  constructor(perSecond: number) {
    this.#perSecond = perSecond;
  }

  /** Whether this caller may send one more now. */
  admits(caller: string): boolean {
    const now = performance.now();
    if (now - this.#sweptAt > 1000) this.#forgetIdle(now);
    const { left: had, at } = this.#buckets.get(caller) ?? { left: this.#perSecond, at: now };
    const left = Math.min(this.#perSecond, had + ((now - at) / 1000) * this.#perSecond);
    if (left >= 1) this.#buckets.set(caller, { left: left - 1, at: now });
    return left >= 1;
  }

  /** A bucket left alone for a second is full, as a new one is. */
  #forgetIdle(now: number): void {
    this.#sweptAt = now;
    for (const [caller, { at }] of this.#buckets) if (now - at > 1000) this.#buckets.delete(caller);
  }
}
