import { spawn } from "node:child_process";
import { join } from "node:path";
import { inject, onTestFinished } from "vitest";

export const binary = join(inject("dist"), "cli.js");
export const libraryEntry = join(inject("dist"), "index.js");

/** Starts Node. `done` gives its exit code, signal and output; it is killed if it outlives the test. */
export function startNode(args, { env = {}, ...options } = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env }, ...options });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...output })));
  return { child, output, done };
}

export const startAlmanac = (args, options) => startNode([binary, ...args], options);

/** Runs the binary to its end, with `input` as its standard input. */
export function almanac(args, { input = "", ...options } = {}) {
  const { child, done } = startAlmanac(args, options);
  child.stdin.on("error", () => undefined).end(input);
  return done;
}
