import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { onTestFinished, vi } from "vitest";
import { descriptions } from "../../src/cli/descriptions.ts";
import { execute } from "../../src/cli/execute.ts";
import { reportFailure } from "../../src/cli/failure.ts";
import { parseCommandLine } from "../../src/cli/syntax/parse.ts";
import { startServer } from "../../src/http/server.ts";
import { commandsOf } from "../../src/workflows/command-line/commands.ts";
import { scratchFolder } from "../support/store.ts";

export const commands = commandsOf(descriptions);

const ALMANAC = String.raw`almanac() {
  local status
  printf '%s\0' "$@" > "$EXCHANGE/args"
  if [[ " $* " == *" - "* ]]; then cat; fi > "$EXCHANGE/in"
  echo >&3
  read -r status <&3
  if [[ $status == binary ]]; then command almanac "$@"; return; fi
  cat "$EXCHANGE/out"
  return "$status"
}
curl() {
  local url
  url=$(cat "$EXCHANGE/url") || return
  command curl --noproxy '*' "${"$"}{@/#http:\/\/127.0.0.1:4680/$url}"
}`;

/** `almanac serve` goes on until the test ends, on a free port to which `curl` is led. */
async function serveHere({ sources }, exchange) {
  const { url, close } = await startServer({ ...sources, given: { ...sources.given, port: 0 } });
  onTestFinished(close);
  writeFileSync(join(exchange, "url"), url);
}

/** What the binary does for an operation. Gives nothing for help and other programs, which are left to the binary itself. */
async function runHere(args, exchange) {
  const output = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).map((stream) =>
    vi.spyOn(process[stream], "write").mockImplementation((text, done?: any) => {
      output[stream] += String(text);
      done?.();
      return true;
    }),
  );
  // Each print adds a listener for errors, which in the binary is no leak.
  process.stdout.setMaxListeners(0);
  try {
    const request = parseCommandLine(commands, args);
    if (request.kind === "call") await execute(request);
    else if (request.kind === "program" && request.program.name === "serve") await serveHere(request, exchange);
    else return undefined;
  } catch (error) {
    await reportFailure(error, { json: false });
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  return { code, ...output };
}

/**
 * Runs a script in a reader's folder until a command fails. Bash does the quoting, pipes and files, but hands each
 * `almanac` back to this process, which saves starting Node for it.
 */
export async function runShell(script, folder) {
  const exchange = scratchFolder();
  const before = process.cwd();
  process.chdir(folder);
  const env = { ...process.env, EXCHANGE: exchange, PATH: `${folder}/bin:${process.env.PATH}` };
  const bash = spawn("bash", ["-euo", "pipefail", "-c", `${ALMANAC}\n${script}`], {
    env,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  onTestFinished(() => void bash.kill());
  let stderr = "";
  bash.stderr.on("data", (text) => {
    stderr += text;
  });
  const closed = new Promise((resolve) => bash.on("close", resolve));
  const channel = bash.stdio[3] as Duplex;
  const calls = [];
  try {
    for await (const _ of createInterface(channel)) {
      const words = readFileSync(join(exchange, "args"), "utf8").split("\0").slice(0, -1);
      const result = await runHere(
        words.map((word) => (word === "-" ? `@${join(exchange, "in")}` : word)),
        exchange,
      );
      if (result) calls.push({ command: words.join(" "), ...result });
      writeFileSync(join(exchange, "out"), result?.stdout ?? "");
      channel.write(`${result?.code ?? "binary"}\n`);
    }
    return { code: await closed, stderr, calls };
  } finally {
    process.chdir(before);
  }
}
