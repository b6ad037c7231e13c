import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./postgres-server.ts";
import { scratchFolder } from "./store.ts";

/** Chroma's own `chroma` command does just this, after importing some 400 MB that the server does not need. */
const LAUNCH = "import sys, chromadb_rust_bindings as chroma; chroma.cli(['chroma', *sys.argv[1:]])";

/** A real Chroma server on loopback, for one test. Without one the test skips, except in CI. */
export async function chromaServer({ skip }) {
  const installed = process.env.ALMANAC_TEST_CHROMA;
  if (!installed) {
    if (process.env.CI) throw new Error("ALMANAC_TEST_CHROMA is not set.");
    skip("needs Chroma: pip install --no-deps --target DIR chromadb, then set ALMANAC_TEST_CHROMA to DIR");
  }
  const port = await freePort();
  const args = ["-c", LAUNCH, "run", "--path", scratchFolder(), "--host", "127.0.0.1", "--port", String(port)];
  const server = spawn("python3", args, { env: { ...process.env, PYTHONPATH: installed }, stdio: "ignore" });
  const ended = once(server, "exit");
  const stop = async () => {
    server.kill("SIGKILL");
    await ended;
  };
  onTestFinished(stop);
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(async () => (await fetch(`${url}/api/v2/heartbeat`)).status, { timeout: 60_000 }).toBe(200);
  const collections = `${url}/api/v2/tenants/default_tenant/databases/default_database/collections`;
  const request = async (path, method = "GET") => (await fetch(collections + path, { method })).json();
  return { url, stop, request };
}
