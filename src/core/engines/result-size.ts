import { AlmanacError } from "../../kernel/errors.ts";
import type { Value } from "./engine.ts";

/** A result takes several times this in memory, and as JSON it must fit in one string, which ends at 512 MB. */
export const RESULT_BYTES = 400_000_000;
/** What each value counts, and each item of a list, beside its text. */
export const VALUE_BYTES = 8;

export function resultTooLarge(): AlmanacError {
  return new AlmanacError(
    "LIMIT_EXCEEDED",
    `The result is over ${RESULT_BYTES / 1e6} MB, which is the most that one query may return. Ask for fewer rows, keys or columns, or for shorter values. The dataset commands write any size to a file, with "out".`,
  );
}

/** Counts one query's result as it arrives, so that one which is too large is refused before it fills the memory. */
export class ResultSize {
  #bytes = 0;

  add(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > RESULT_BYTES) throw resultTooLarge();
  }

  /** For a driver that hands over pages of values. */
  addRows(rows: readonly Value[][]): void {
    for (const row of rows) this.add(bytesIn(row));
  }
}

function bytesIn(value: Value): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce<number>((bytes, item) => bytes + VALUE_BYTES + bytesIn(item), 0);
}
