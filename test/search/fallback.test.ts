import { once } from "node:events";
import { createReadStream, existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/index.ts";
import { cachedFolderOf } from "../../src/models/embedding-files.ts";
import { almanac } from "../support/cli.ts";
import { realModel, withModel } from "../support/embedding.ts";
import { newStore, refused, scratchFolder } from "../support/store.ts";
import { topicEmbedder } from "../support/topic-embedder.ts";

async function salesStore(options) {
  const made = await newStore(options);
  await made.load("sales", "id,amount\n1,2\n");
  return made;
}

async function expectKeywordsOnly(store, reason) {
  const result = await store.search({ query: "amount" });
  expect(result).toMatchObject({ mode: "keyword", warnings: [expect.stringContaining(reason)] });
  expect(result.hits[0].name).toBe("sales.amount");
  return result.warnings[0];
}

describe("an embedding endpoint", () => {
  test("is asked again after a 429, with its own key only", async () => {
    const { options, requests } = await topicEmbedder((_, index) => (index === 0 ? { status: 429 } : undefined));
    const { store } = await salesStore({ ...options, embeddingKey: "sk-embed", modelKey: "sk-chat" });
    expect((await store.search({ query: "income", kind: "column" })).hits).toMatchObject([{ name: "sales.amount" }]);
    expect(new Set(requests.map(({ authorization }) => authorization))).toEqual(new Set(["Bearer sk-embed"]));
  });

  test("that fails leaves keywords, and is left alone until the index is updated", async () => {
    let fault;
    const { options, sent } = await topicEmbedder(() => fault);
    const { store } = await salesStore({
      ...options,
      embeddingKey: "sk-embed",
      modelAttempts: 1,
      modelTimeout: "2 seconds",
    });
    for (const [reply, reason] of [
      [{ status: 401, message: "Wrong key sk-embed" }, "Wrong key ***"],
      [{ hang: true }, "timed out"],
      [{ raw: "{ broken" }, "not one vector for each text"],
      [{ vectors: [] }, "not one vector for each text"],
      [{ vectors: [[null]] }, "not one vector for each text"],
    ]) {
      fault = reply;
      await expectKeywordsOnly(store, reason);
      await expectKeywordsOnly(store, reason);
      expect(sent()).toEqual(["amount"]);
      fault = undefined;
      await store.index.update();
      expect((await store.search({ query: "income" })).mode).toBe("hybrid");
      sent();
    }
    fault = { vectors: [[1, 0]] };
    await expectKeywordsOnly(store, "--rebuild");
  });

  test("that is slow is not waited for, and the index catches up behind the search", async () => {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    const { options } = await topicEmbedder(({ input }) => (input.length > 1 ? released : undefined));
    const { store } = await salesStore({ ...options, searchWait: "3 seconds" });
    const reports = [];
    const onProgress = (report) => reports.push(report);
    const { mode, warnings } = await store.search({ query: "amount" }, { onProgress });
    expect({ mode, warnings }).toEqual({ mode: "keyword", warnings: [expect.stringContaining("3 of 3 entries")] });
    expect(reports).toContainEqual(expect.objectContaining({ done: 0, total: 3 }));
    release();
    await expect.poll(async () => (await store.search({ query: "amount" })).mode, { timeout: 20_000 }).toBe("hybrid");
  });
});

describe("the local model", () => {
  /** A hub on loopback, and an empty cache. */
  async function ownHub(answer) {
    const asked = [];
    const server = createServer((request, response) => {
      asked.push(request.url);
      answer(request.url.split("/resolve/main/")[1], response);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const cache = scratchFolder();
    vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${server.address().port}`).stubEnv("XDG_CACHE_HOME", cache);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      server.close().closeAllConnections();
    });
    return { asked, models: () => readdirSync(join(cache, "almanac", "models"), { recursive: true }) };
  }

  test("that cannot be fetched whole leaves nothing behind, and no program waits for it twice", async () => {
    let weights = (response) => response.writeHead(200, { "content-length": 9 }).write("cut", () => response.destroy());
    const { asked, models } = await ownHub((file, response) =>
      file.endsWith(".onnx") ? weights(response) : response.end("{}"),
    );
    const { store, options } = await salesStore({ ...withModel, modelTimeout: "2 seconds" });
    await expectKeywordsOnly(store, "could not be fetched");
    const before = asked.length;
    const other = await openStore({ ...options, ...withModel });
    onTestFinished(() => other.close());
    await expectKeywordsOnly(other, "could not be fetched");
    expect(asked).toHaveLength(before);

    weights = () => undefined;
    await refused(store.index.update(), "MODEL_UNAVAILABLE", "silent");
    weights = (response) => response.end("<html>Log in</html>");
    await refused(store.index.update(), "MODEL_UNAVAILABLE", "could not be loaded");
    expect(models()).toEqual([".drafts"]);
  });

  test("is fetched once, and serves the command line", async (context) => {
    await realModel(context);
    const real = cachedFolderOf(withModel.embeddingModel);
    const { asked } = await ownHub((file, response) =>
      existsSync(join(real, file)) ? createReadStream(join(real, file)).pipe(response) : response.writeHead(404).end(),
    );
    const { path } = await salesStore();
    const run = async (...args) => {
      const env = { ALMANAC_EMBEDDING_MODEL: "" };
      return JSON.parse((await almanac([...args, "--store", path, "--json"], { env })).stdout);
    };
    expect(await run("index", "update")).toEqual({ model: withModel.embeddingModel, entries: 3, embedded: 3 });
    expect(await run("search", "revenue", "--kind", "column")).toMatchObject({ mode: "hybrid", warnings: [] });
    expect(asked.filter((url) => url.endsWith(".onnx"))).toHaveLength(1);
  });

  test("that is wrongly named, or off, says so", async () => {
    const { store, options } = await salesStore({ embeddingModel: scratchFolder() });
    await expectKeywordsOnly(store, "it has none of onnx/model_quantized.onnx");
    const search = async (settings, mode) => {
      const other = await openStore({ ...options, ...settings });
      return other.search({ query: "amount", mode }).finally(() => other.close());
    };
    await refused(search({ embeddingModel: "MiniLM" }), "INVALID_SETTING", "owner/name");
    expect((await search({}, "hybrid")).warnings).toEqual([]);
    expect((await search({}, "vector")).warnings).toEqual([expect.stringContaining("Embeddings are off")]);
  });
});
