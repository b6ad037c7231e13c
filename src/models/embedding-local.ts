import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { AlmanacError } from "../kernel/errors.ts";
import { shortHash } from "../kernel/hash.ts";
import type { Settings } from "../kernel/settings-table.ts";
import type { RawEmbedder } from "./embedding.ts";
import { cachedFolderOf, weightsIn } from "./embedding-files.ts";
import { limitsOf } from "./embedding-patience.ts";
import { ModelThread, type ThreadFailure } from "./embedding-thread.ts";

const HUB_NAME = /^\w[\w.-]*\/\w[\w.-]*$/;

/** @param model - The absolute path of a folder, or `owner/name` on the hub. */
export function localEmbedder(model: string, settings: Settings): RawEmbedder {
  const isFolder = isAbsolute(model);
  if (!isFolder && !HUB_NAME.test(model)) {
    throw new AlmanacError(
      "INVALID_SETTING",
      `"embeddingModel" is "${model}". Give owner/name on the hub, a folder such as ./model, or none; or set "embeddingUrl".`,
    );
  }
  const folder = isFolder ? model : cachedFolderOf(model);
  const hub = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const weights = weightsIn(folder);
  const { size, mtimeMs } = weights === undefined ? { size: 0, mtimeMs: 0 } : statSync(weights);
  const version = `${folder} ${size} ${mtimeMs}`;

  const explain = ({ stage, reason }: ThreadFailure): string => {
    const cause = reason.replaceAll(/\/\/[^/\s]*@/g, "//").replace(/\.?$/, ".");
    return stage === "download"
      ? `The embedding model "${model}" could not be fetched from ${URL.canParse(hub) ? new URL(hub).origin : "HF_ENDPOINT"}: ${cause} Check the network, or set embeddingModel to a folder that holds a model, or to none.`
      : `The embedding model in ${folder} could not be loaded: ${cause} It needs tokenizer.json, tokenizer_config.json and ONNX weights.`;
  };
  return {
    name: model,
    id: isFolder ? version : model,
    circumstances: shortHash(`${version} ${hub}`),
    // Small, since a query waits behind the batch under way.
    batchSize: 4,
    async embed(texts, options = {}) {
      const source = {
        url: `${hub}/${model}/resolve/main`,
        firstTimeout: limitsOf(settings, options).timeout,
        timeout: limitsOf(settings, { patience: "full" }).timeout,
      };
      const outcome = await ModelThread.at({ folder, hub: isFolder ? undefined : source }).embed(texts, options);
      if (Array.isArray(outcome)) return outcome;
      throw new AlmanacError("MODEL_UNAVAILABLE", explain(outcome));
    },
  };
}
