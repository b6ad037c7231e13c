/** Work that outlives the call that started it, and ends when the store is closed. */
export class Background {
  readonly #closing = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();

  /** Nobody need wait for the result: a failure that nobody hears of is dropped. */
  run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const result = work(this.#closing.signal);
    const forget = (): boolean => this.#underWay.delete(result);
    this.#underWay.add(result);
    result.then(forget, forget);
    return result;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#underWay);
  }
}
