import { createHash } from "node:crypto";

/** PostgreSQL's limit, and the least of any engine's, so that names are the same on all. */
const LONGEST_BYTES = 63;
const HASH_DIGITS = 8;

/** A name that every engine takes. One that is too long keeps its start, and ends in a hash of the whole. */
export function portableName(wanted: string): string {
  const name = wanted.replaceAll(/\p{Cc}/gu, "_").replace(/\s+$/, (blanks) => "_".repeat(blanks.length));
  if (Buffer.byteLength(name) <= LONGEST_BYTES) return name;
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(LONGEST_BYTES - HASH_DIGITS - 1));
  return `${name.slice(0, read)}_${createHash("sha256").update(wanted).digest("hex").slice(0, HASH_DIGITS)}`;
}
