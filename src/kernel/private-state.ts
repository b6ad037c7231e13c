import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { memoryState, SEALED, VECTORS, type WorkingState } from "./working-state.ts";

const CIPHER = "aes-256-gcm";
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

/**
 * One owner's records, where others can read and write the `shared` ones. With a secret they are sealed there, so that
 * every program that has it finds them. Without one they stay in memory.
 */
export function privateState(shared: WorkingState, owner: string, secret: string | undefined): WorkingState {
  const own = secret === undefined ? memoryState() : sealedState(shared, new Seal(secret, owner));
  // Vectors are of the catalog, which is the same for all. An erasure must reach everyone's sealed records.
  const of = (collection: string): WorkingState => (collection === VECTORS || collection === SEALED ? shared : own);
  return {
    get: (collection, key) => of(collection).get(collection, key),
    put: (collection, key, value) => of(collection).put(collection, key, value),
    add: (collection, key, value) => of(collection).add(collection, key, value),
    remove: (collection, key) => of(collection).remove(collection, key),
    keys: (collection) => of(collection).keys(collection),
  };
}

/** A record that was changed, or moved from another key or owner, counts as missing. */
function sealedState(shared: WorkingState, seal: Seal): WorkingState {
  const prefixOf = (collection: string): string => `${seal.digest(collection).toString("base64url")}.`;
  // Keys are sealed too, since some are hashes of what could be guessed. The nonce follows from the key, to find it again.
  const rowOf = (collection: string, key: string): string =>
    prefixOf(collection) + seal.close(key, collection, seal.digest(collection, key));
  const record = (collection: string, key: string, value: unknown): [row: string, sealed: string] => {
    const row = rowOf(collection, key);
    return [row, seal.close(JSON.stringify(value), row, randomBytes(NONCE_BYTES))];
  };
  return {
    async get(collection, key) {
      const row = rowOf(collection, key);
      const text = seal.open(await shared.get(SEALED, row).catch(() => undefined), row);
      return text === undefined ? undefined : (JSON.parse(text) as unknown);
    },
    put: (collection, key, value) => shared.put(SEALED, ...record(collection, key, value)),
    add: (collection, key, value) => shared.add(SEALED, ...record(collection, key, value)),
    remove: (collection, key) => shared.remove(SEALED, rowOf(collection, key)),
    async keys(collection) {
      const prefix = prefixOf(collection);
      const rows = (await shared.keys(SEALED)).filter((row) => row.startsWith(prefix));
      return rows.flatMap((row) => seal.open(row.slice(prefix.length), collection) ?? []).toSorted();
    },
  };
}

/** Authenticated encryption under one owner's keys. Text opens only at the `place` that it was closed for. */
class Seal {
  readonly #cipherKey: Buffer;
  readonly #digestKey: Buffer;

  constructor(secret: string, owner: string) {
    const keys = Buffer.from(hkdfSync("sha256", secret, owner, "almanac working state", 2 * KEY_BYTES));
    this.#cipherKey = keys.subarray(0, KEY_BYTES);
    this.#digestKey = keys.subarray(KEY_BYTES);
  }

  digest(...parts: string[]): Buffer {
    return createHmac("sha256", this.#digestKey).update(JSON.stringify(parts)).digest().subarray(0, NONCE_BYTES);
  }

  close(text: string, place: string, nonce: Buffer): string {
    const cipher = createCipheriv(CIPHER, this.#cipherKey, nonce).setAAD(Buffer.from(place));
    return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64url");
  }

  open(sealed: unknown, place: string): string | undefined {
    if (typeof sealed !== "string") return undefined;
    const bytes = Buffer.from(sealed, "base64url");
    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, this.#cipherKey, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }
}
