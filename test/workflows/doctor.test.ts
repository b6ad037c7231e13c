import { readdirSync } from "node:fs";
import { Socket } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { complaints, examine, resultOf } from "../support/doctor.ts";
import { newStore, refused, scratchFolder } from "../support/store.ts";

function watchNetwork() {
  const connect = vi.spyOn(Socket.prototype, "connect");
  onTestFinished(() => connect.mockRestore());
  return connect;
}

test("a new store with no model is all ok or skipped, and no model is fetched", async () => {
  const cache = scratchFolder();
  vi.stubEnv("XDG_CACHE_HOME", cache)
    .stubEnv("ALMANAC_EMBEDDING_MODEL", "")
    .stubEnv("HF_ENDPOINT", "http://127.0.0.1:9");
  onTestFinished(() => void vi.unstubAllEnvs());
  const [{ store }, connect] = [await newStore(), watchNetwork()];
  const { ok, checks } = await store.doctor({});
  expect([ok, complaints(checks)]).toEqual([true, []]);
  expect(resultOf(checks, "store").status).toBe("ok");
  expect(resultOf(checks, "embedding").message).toContain("not on this machine yet");
  expect([readdirSync(cache), connect.mock.calls]).toEqual([[], []]);
  await refused(store.doctor({ pin: true }), "INVALID_INPUT", "almanac doctor --pin");
  await refused(store.doctor({ timeout: "0 seconds" }), "INVALID_INPUT", "timeout");
});

test("offline opens no connection, whatever servers are set", async () => {
  const [url, connect] = ["https://127.0.0.1:9", watchNetwork()];
  const given = { store: "postgres://ana@127.0.0.1:9/shop", model: "m", modelUrl: url, embeddingModel: "e" };
  const servers = { ...given, embeddingUrl: url, vectorIndex: "chroma", chromaUrl: url };
  expect(complaints(await examine(servers, { offline: true, selfTest: true }))).toEqual([]);
  expect(connect).not.toHaveBeenCalled();
  await examine(servers, { only: ["tls"] });
  expect(connect).toHaveBeenCalled();
});
