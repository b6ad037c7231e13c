/**
 * Where vectors are kept, under the hash of their text. It holds no text. One is opened for one model, and leaves the
 * vectors of other models be while their texts stand, since another program may use them.
 */
export interface VectorStore {
  /** Deletes the vectors of all other texts, for every model. Gives the keys that have a vector for this one. */
  keepOnly(keys: ReadonlySet<string>): Promise<Set<string>>;
  add(vectors: ReadonlyMap<string, Float32Array>): Promise<void>;
  /** Whether it still has what was last kept and added: someone else may have emptied it. */
  holds(count: number): Promise<boolean>;
  /** How many numbers this model's vectors have, if there are any. It changes nothing. */
  size(): Promise<number | undefined>;
  /** The cosine of the query with each of these, in order. Those far from it may get an estimate. */
  similarities(query: Float32Array, keys: readonly string[]): Promise<Float32Array>;
}
