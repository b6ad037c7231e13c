import { Worker } from "node:worker_threads";
import { logonSecrets, spellingsOf } from "../../../../kernel/redact.ts";
import type { Address } from "./address.ts";
import { DriverFailure, logonFailure } from "./errors.ts";
import { findDriver } from "./teradatasql.ts";
import type { Calls, Reply, Request } from "./worker.ts";
import { workerScript } from "./worker-script.ts";

/** Whatever the user's defaults are, results depend on these. */
const SETTINGS = [
  "SET TIME ZONE INTERVAL '00:00' HOUR TO MINUTE",
  "SET SESSION DATEFORM = ANSIDATE",
  "SET SESSION CHARACTER SET UNICODE PASS THROUGH ON",
];
const LOGOFF_WAIT_MS = 5000;

type Argument<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
type Result<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;

/** One Teradata session, in a worker thread of its own. It keeps the program alive only during a call. */
export class Thread {
  // Some of a program's own flags, such as --input-type, stop a thread from starting.
  readonly #worker = new Worker(workerScript, { execArgv: [] });
  /** The driver refuses a call while another runs. */
  #queue: Promise<unknown> = Promise.resolve();
  #hear: ((reply: Reply) => void) | undefined;
  #loss: DriverFailure | undefined;
  #ended = false;
  #cursors = 0;

  static async logOn(address: Address): Promise<Thread> {
    const [driver, logon] = [findDriver(), await address.logon()];
    const thread = new Thread();
    try {
      const secrets = logonSecrets(logon).flatMap(([, secret]) => spellingsOf(secret));
      await thread.#enqueue("connect", { driver, logon }, secrets);
      for (const text of SETTINGS) await thread.run(text);
      return thread;
    } catch (error) {
      await thread.close();
      throw error instanceof DriverFailure ? logonFailure(error, address.location) : error;
    }
  }

  private constructor() {
    this.#worker
      .on("message", (reply: Reply) => this.#hear?.(reply))
      .on("error", ({ message }: Error) => this.#end(message))
      .on("exit", () => this.#end("its thread ended"));
  }

  /** What ended the session, once something has. */
  get loss(): DriverFailure | undefined {
    return this.#loss;
  }

  newCursor(): number {
    return ++this.#cursors;
  }

  /** @throws {DriverFailure} */
  call<Name extends keyof Calls>(name: Name, argument: Argument<Name>): Promise<Result<Name>> {
    return this.#enqueue(name, argument, []);
  }

  /** A statement whose result is of no interest. */
  async run(text: string): Promise<void> {
    await this.call("execute", { cursor: this.newCursor(), text, first: 0 });
  }

  /** Goes past the queue, and does nothing unless a statement is running. */
  cancel(): void {
    this.#worker.postMessage("cancel" satisfies Request);
  }

  /** Logs off, which rolls back what is not committed. A server that does not answer is not waited for long. */
  async close(): Promise<void> {
    const impatience = setTimeout(() => this.#end("it did not answer"), LOGOFF_WAIT_MS);
    await this.#queue;
    await this.#send({ call: "close", argument: undefined });
    clearTimeout(impatience);
    this.#end("it was closed");
  }

  #enqueue<Name extends keyof Calls>(call: Name, argument: Argument<Name>, secrets: string[]): Promise<Result<Name>> {
    const outcome = this.#queue.then(async () => {
      if (this.#loss) throw this.#loss;
      const reply = await this.#send({ call, argument });
      if ("result" in reply) return reply.result;
      const said = secrets.reduce((text, secret) => text.replaceAll(secret, "***"), reply.failure);
      const failure = new DriverFailure(said, { ended: this.#ended });
      if (failure.fatal) this.#loss ??= failure;
      throw failure;
    });
    this.#queue = outcome.catch(() => undefined);
    return outcome as Promise<Result<Name>>;
  }

  async #send(request: Request): Promise<Reply> {
    if (this.#ended) return { failure: "its thread ended" };
    this.#worker.ref();
    try {
      return await new Promise<Reply>((resolve) => {
        this.#hear = resolve;
        this.#worker.postMessage(request);
      });
    } finally {
      this.#worker.unref();
    }
  }

  #end(why: string): void {
    this.#ended = true;
    this.#loss ??= new DriverFailure(why, { ended: true });
    this.#hear?.({ failure: why });
    void this.#worker.terminate();
  }
}
