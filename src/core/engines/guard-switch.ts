/** Whether a session is inside `guarded`, for the engines that guard each statement by itself. */
export class GuardSwitch {
  #isOn = false;

  get isOn(): boolean {
    return this.#isOn;
  }

  async during<T>(work: () => Promise<T>): Promise<T> {
    const outer = this.#isOn;
    this.#isOn = true;
    try {
      return await work();
    } finally {
      this.#isOn = outer;
    }
  }
}
