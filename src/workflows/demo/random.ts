import { createHash } from "node:crypto";

/** Like `Math.random`, but one seed gives the same numbers everywhere. */
export function seededRandom(seed: number): () => number {
  let count = 0;
  return () => createHash("sha256").update(`${seed}:${count++}`).digest().readUIntBE(0, 6) / 2 ** 48;
}
