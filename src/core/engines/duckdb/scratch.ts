import { randomUUID } from "node:crypto";
import { mkdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scratchPath } from "../../../kernel/scratch.ts";
import { sql } from "../../sql/fragment.ts";
import { selectRow } from "../../sql/rows.ts";
import type { Session } from "../engine.ts";

const PURPOSE = "copies";

/** A folder that one database may read besides its own files. It exists only while a session has files in it. */
export function newScratchRoot(): string {
  return scratchPath(PURPOSE);
}

/** Files that one session makes for DuckDB to read. They last until it closes. */
export class Scratch {
  readonly signal: AbortSignal | undefined;
  readonly #session: Session;
  readonly #name = randomUUID();
  #root: string | undefined;

  constructor(session: Session, signal: AbortSignal | undefined) {
    this.#session = session;
    this.signal = signal;
  }

  async newPath(): Promise<string> {
    this.#root ??= (
      await selectRow<{ root: string }>(
        this.#session,
        sql`select root from unnest(current_setting('allowed_directories')) as allowed (root)
          where contains(root, ${`almanac-${PURPOSE}-`})`,
      )
    ).root;
    const folder = join(this.#root, this.#name);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return join(folder, randomUUID());
  }

  remove(): void {
    if (this.#root === undefined) return;
    try {
      rmSync(join(this.#root, this.#name), { recursive: true, force: true });
      rmdirSync(this.#root);
    } catch {
      // Another reader of the same database still has files there, and will remove the folder.
    }
  }
}
