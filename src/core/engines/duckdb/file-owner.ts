import { join } from "node:path";
import { unlessCancelled } from "../../../kernel/abort.ts";
import { throwIfCancelled } from "../../../kernel/errors.ts";
import { type OpenDatabase, type OpenRequest, openInTurn } from "./open.ts";
import { WaitingLine } from "./waiters.ts";

/** One stretch for which the file is open: for one writer, or for readers that ask for the same things. */
interface Turn {
  readonly key: string;
  readonly opened: Promise<OpenDatabase>;
  readonly closed: Promise<void>;
  /** Aborted when its last user leaves. */
  readonly life: AbortController;
  users: number;
  /** Until the file is open. */
  isWaiting: boolean;
}

/**
 * The only opener of one DuckDB file in this program. The system's lock belongs to the whole program, and closing
 * any second handle on the file would drop it, so every store on the path shares this owner.
 */
export class FileOwner {
  static readonly #owners = new Map<string, FileOwner>();
  readonly #path: string;
  readonly #line: WaitingLine;
  #last: Turn | undefined;

  /** @param path - With links resolved. */
  static of(path: string): FileOwner {
    const owner = FileOwner.#owners.get(path) ?? new FileOwner(path);
    FileOwner.#owners.set(path, owner);
    return owner;
  }

  private constructor(path: string) {
    this.#path = path;
    this.#line = new WaitingLine(join(this.sideFolder, "waiting"));
  }

  get sideFolder(): string {
    return `${this.#path}.state`;
  }

  /** Holds the file for `work` alone: once this settles, the caller has no part in any lock. */
  async use<T>(
    request: OpenRequest,
    signal: AbortSignal | undefined,
    work: (database: OpenDatabase, contended: () => boolean) => Promise<T>,
  ): Promise<T> {
    throwIfCancelled(signal);
    const turn = this.#turnFor(request);
    turn.users += 1;
    let database: OpenDatabase | undefined;
    try {
      database = await unlessCancelled(turn.opened, signal);
      return await work(database, () => this.#last !== turn || this.#line.anyone());
    } finally {
      turn.users -= 1;
      if (turn.users === 0) {
        turn.life.abort();
        if (database) await turn.closed;
      }
    }
  }

  #turnFor(request: OpenRequest): Turn {
    const key = JSON.stringify(request);
    const last = this.#last;
    // Joining a turn that still waits overtakes nobody. Apart, each reader would wait for one more step of a writer.
    const canShare = request.mode === "read" && last?.key === key && last.users > 0;
    if (canShare && (last.isWaiting || !this.#line.anyone())) return last;
    const life = new AbortController();
    const over = new Promise((resolve) => life.signal.addEventListener("abort", resolve));
    const opened = Promise.resolve(last?.closed).then(() => openInTurn(this.#path, request, this.#line, life.signal));
    const closed = Promise.all([opened, over])
      .then(([{ instance }]) => instance.closeSync())
      // Whoever waits on `opened` reports its failure.
      .catch(() => undefined);
    const turn = { key, opened, closed, life, users: 0, isWaiting: true };
    opened.finally(() => (turn.isWaiting = false)).catch(() => undefined);
    return (this.#last = turn);
  }
}
