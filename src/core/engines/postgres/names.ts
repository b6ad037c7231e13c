import { createHash } from "node:crypto";
import { AlmanacError } from "../../../kernel/errors.ts";

const NAME_BYTES = 63;

function isTooLong(name: string): boolean {
  return Buffer.byteLength(name) > NAME_BYTES;
}

/** PostgreSQL itself would cut the name, and say nothing. */
export function refuseLongName(name: string): void {
  if (!isTooLong(name)) return;
  throw new AlmanacError(
    "LIMIT_EXCEEDED",
    `The name "${name}" is longer than the ${NAME_BYTES} bytes that PostgreSQL keeps of a name. Nothing was changed. Use a shorter one.`,
  );
}

/** Lets a result have columns whose names are too long, by giving them other names for the trip. */
export class StandIns {
  readonly #originals = new Map<string, string>();

  shorten(name: string): string {
    if (!isTooLong(name)) return name;
    const standIn = `almanac_${createHash("sha256").update(name).digest("hex").slice(0, 32)}`;
    this.#originals.set(standIn, name);
    return standIn;
  }

  restore(name: string): string {
    return this.#originals.get(name) ?? name;
  }
}
