import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isAbandoned, ownerMark, removeAbandoned } from "../../../kernel/scratch.ts";

/** A waiter renews its ticket at every try, so one this old belongs to a program that has gone, on whatever machine. */
const STALE_MS = 1500;

/** The line of programs that wait for a DuckDB file: one empty file each, named so that they sort by arrival. */
export class WaitingLine {
  readonly #folder: string;
  /** This program's own place: it opens the file for one turn at a time. */
  #own: string | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  newTicket(): string {
    return `${String(Date.now()).padStart(15, "0")}-${ownerMark()}`;
  }

  /** Whether the file has a side folder already. */
  hasHome(): boolean {
    return existsSync(dirname(this.#folder));
  }

  /** Takes or keeps a place. Where the folder cannot be written, the caller waits unannounced. */
  stand(ticket: string): void {
    this.#own = ticket;
    try {
      mkdirSync(this.#folder, { recursive: true });
      writeFileSync(join(this.#folder, ticket), "");
    } catch {}
  }

  leave(ticket: string): void {
    try {
      rmSync(join(this.#folder, ticket), { force: true });
    } catch {}
  }

  /** Removes the tickets of this machine's programs that were killed while they waited. */
  tidy(): void {
    if (existsSync(this.#folder)) removeAbandoned(this.#folder);
  }

  /** Whether another program waits: anyone at all, or anyone who came before `ticket`. */
  anyone(ticket?: string): boolean {
    if (!statSync(this.#folder, { throwIfNoEntry: false })) return false;
    return readdirSync(this.#folder).some((other) => {
      if (other === this.#own || (ticket !== undefined && other >= ticket)) return false;
      const renewed = statSync(join(this.#folder, other), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Math.abs(Date.now() - renewed) < STALE_MS && !isAbandoned(other)) return true;
      // Only a program that has stood in the line tidies it.
      if (this.#own !== undefined) this.leave(other);
      return false;
    });
  }
}
