import { AlmanacError, toAlmanacError } from "../kernel/errors.ts";
import type { InvokeOptions, Operation } from "../kernel/operation.ts";
import { didYouMean } from "../kernel/text.ts";
import type { Credential } from "../mcp/http.ts";
import type { Actor, AuditLog } from "./audit.ts";
import type { ServedStore } from "./logons.ts";
import type { Metrics } from "./metrics.ts";

export interface Watcher extends Omit<Actor, "user"> {
  readonly credential: Credential | undefined;
  /** Told when the call comes to a write. */
  readonly onWrite?: () => void;
}

/** The way from every route to the store: it audits the writes and counts the calls. */
export class Calls {
  readonly #operations: ReadonlyMap<string, Operation>;
  readonly #invoke: ServedStore["invoke"];
  readonly #audit: AuditLog;
  readonly #metrics: Metrics;

  constructor(operations: readonly Operation[], invoke: ServedStore["invoke"], audit: AuditLog, metrics: Metrics) {
    this.#operations = new Map(operations.map((operation) => [operation.name, operation]));
    this.#invoke = invoke;
    this.#audit = audit;
    this.#metrics = metrics;
  }

  named(name: string): Operation | undefined {
    return this.#operations.get(name);
  }

  /** @throws {AlmanacError} `UNKNOWN_OPERATION`, also for one that only a terminal may call. */
  find(name: string): Operation {
    const operation = this.named(name);
    if (operation) return operation;
    const hint = didYouMean(name, this.#operations.keys()) || " /openapi.json lists them.";
    throw new AlmanacError("UNKNOWN_OPERATION", `This server has no operation "${name.slice(0, 100)}".${hint}`);
  }

  async invoke(name: string, input: unknown, options: InvokeOptions, watcher: Watcher): Promise<unknown> {
    const { effect } = this.find(name);
    const { surface, address } = watcher;
    const actor = { surface, user: options.user, address };
    let audited = false;
    const aroundWrite: InvokeOptions["aroundWrite"] = (write, perform) => {
      audited = true;
      watcher.onWrite?.();
      return this.#audit.record(actor, write, perform);
    };
    try {
      const result = await this.#invoke(name, input, { ...options, aroundWrite }, watcher.credential);
      this.#metrics.call(surface, name, "OK");
      return result;
    } catch (thrown) {
      const error = toAlmanacError(thrown);
      this.#metrics.call(surface, name, error.code);
      // Input that fails validation has no effect of its own to go by.
      const invalid = Array.isArray(error.details.fields);
      if (!audited && invalid && effect !== "read") this.#audit.refusal(actor, name, error);
      throw error;
    }
  }
}
