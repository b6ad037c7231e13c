import { existsSync, type Stats, statSync } from "node:fs";
import { attempt } from "../../../kernel/scratch.ts";
import type { Marker } from "../engine.ts";

/** File times move in ticks: of up to 16 ms on most file systems, and of up to 2 s on those that keep whole seconds. */
const [FINE_TICK_MS, COARSE_TICK_MS] = [25, 2100];

function alike(a: Stats | undefined, b: Stats | undefined): boolean {
  if (!a || !b) return a === b;
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.dev === b.dev;
}

/**
 * Tells whether a DuckDB file has changed without opening it, which would drop this program's lock, and without
 * writing anything. The write-ahead log counts too: what a killed writer committed is there alone.
 */
export class FileMarker {
  readonly #path: string;
  readonly #logPath: string;
  #file: Stats | undefined;
  #log: Stats | undefined;
  #changes = 0;
  #settlesAt = 0;

  constructor(path: string) {
    this.#path = path;
    this.#logPath = `${path}.wal`;
  }

  read(): Marker {
    try {
      return this.#compare(statSync(this.#path), existsSync(this.#logPath) ? statSync(this.#logPath) : undefined);
    } catch {
      return undefined;
    }
  }

  stamp(): string {
    const files = [this.#path, this.#logPath].map((path) => attempt(() => statSync(path)));
    return JSON.stringify(files.map((file) => file && [file.ino, file.size, file.mtimeMs, file.ctimeMs]));
  }

  /**
   * A second write within the tick of the first leaves the same times, so a state counts only once it has been seen
   * for a whole tick. That is timed here, since the file system's clock need not agree with ours.
   */
  #compare(file: Stats, log: Stats | undefined): Marker {
    if (alike(file, this.#file) && alike(log, this.#log)) {
      return performance.now() >= this.#settlesAt ? this.#changes : undefined;
    }
    [this.#file, this.#log] = [file, log];
    this.#changes += 1;
    this.#settlesAt = performance.now() + (file.mtimeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS);
    return undefined;
  }
}
