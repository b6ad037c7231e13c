import { isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { millisecondsOf } from "../../../kernel/settings.ts";
import { isServerUrl, type Settings } from "../../../kernel/settings-table.ts";
import { rawEmbedderOf } from "../../../models/embedding.ts";
import { cachedFolderOf, weightsIn } from "../../../models/embedding-files.ts";
import { ChromaApi } from "../../../vector/chroma-api.ts";
import { vectorStoreOf } from "../../../vector/open-store.ts";
import { collectionsOf } from "../../../vector/teradata/open.ts";
import { type Bench, type Check, failed, ok, skipped } from "../check.ts";

const OFF = "Search by meaning is off: embeddingModel is none.";

export const vectors: Check = {
  uses: /^(vector|chroma|embeddingModel)/,
  plan({ vectorIndex, embeddingModel }) {
    if (embeddingModel === "none") return OFF;
    if (vectorIndex === "store") return { run: () => ok("They are kept with the store, and need no server.") };
    return {
      remote: true,
      after: ["tls chromaUrl", "tls vectorStoreUrl", "sign-in vectorStoreUrl"],
      async run({ settings, engine, signal }) {
        if (vectorIndex === "chroma") await new ChromaApi(settings).request("GET", "?limit=1", z.array(z.unknown()));
        else await collectionsOf({ settings, store: { engine: await engine() } }).check(signal);
        return ok(
          `${vectorIndex === "chroma" ? "Chroma" : "Teradata Vector Store"} answers, and lists its collections.`,
        );
      },
    };
  },
};

/** Whether using the model would first fetch it from the hub. */
export async function needsDownload(settings: Settings): Promise<boolean> {
  if (settings.embeddingModel === "none" || settings.vectorIndex === "teradata") return false;
  if (settings.embeddingUrl !== undefined) return false;
  const { name } = await rawEmbedderOf(settings);
  return !isAbsolute(name) && weightsIn(cachedFolderOf(name)) === undefined;
}

export const embedding: Check = {
  uses: /^(embedding|vectorIndex)/,
  plan({ embeddingModel, embeddingUrl, vectorIndex }) {
    if (embeddingModel === "none") return OFF;
    if (vectorIndex === "teradata") return "Teradata Vector Store embeds in the database. The self-test tries that.";
    return {
      remote: embeddingUrl !== undefined,
      after: ["tls embeddingUrl"],
      async run(bench) {
        const { settings, signal } = bench;
        if (await needsDownload(settings))
          return skipped(
            "The model is not on this machine yet. The first search fetches it, as does: almanac index update",
          );
        const embedder = await rawEmbedderOf(settings);
        const [vector] = await embedder.embed(["ready"], { signal, patience: "full" });
        const [gives, held] = [
          `"${embedder.name}" gives ${vector?.length} numbers`,
          await heldSize(embedder.id, bench),
        ];
        if (held === undefined) return ok(`${gives}. There were no vectors of it to compare with.`);
        if (held === vector?.length) return ok(`${gives}, as in the index.`);
        return failed(`${gives}, and the index holds vectors of ${held}.`, "almanac index update --rebuild");
      },
    };
  },
};

/** An index that cannot be reached is for its own check to report, so it gets only a part of this one's time. */
async function heldSize(model: string, { settings, options, engine }: Bench): Promise<number | undefined> {
  if (options.offline && (settings.vectorIndex === "chroma" || isServerUrl(settings.store))) return undefined;
  const size = engine().then(({ location, state }) => vectorStoreOf(settings, location, state, model).size());
  const late = sleep(millisecondsOf(settings.lockTimeout) || 1000, undefined, { ref: false });
  return Promise.race([size.catch(() => undefined), late]);
}
