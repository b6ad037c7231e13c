import { loadSettings } from "../../src/kernel/settings.ts";
import { embedderOf } from "../../src/models/embedding.ts";

/** Give this as a store's options to turn embeddings on: the tests' environment turns them off. */
export const withModel = { embeddingModel: "Xenova/all-MiniLM-L6-v2" };

const forgetful = { get: async () => undefined, put: async () => undefined };
let loading;

/** The real model, fetched if need be. Without it the test skips, except in CI. */
export async function realModel({ skip }) {
  const embedder = await embedderOf({ settings: loadSettings({ given: withModel }), state: forgetful });
  loading ??= embedder.embed(["ready"], { patience: process.env.CI ? "full" : "little" });
  await loading.catch((error) => {
    if (process.env.CI) throw error;
    skip(`needs the embedding model: ${error.message}`);
  });
  return embedder;
}
