import { spawn } from "node:child_process";
import { once } from "node:events";

/** Starts a Node program that prints `{ "url" }` once it listens. */
export async function startServer(args) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const { url } = JSON.parse((await once(child.stdout, "data")).toString());
  return { url, stop: () => child.kill() };
}
