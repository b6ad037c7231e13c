#!/usr/bin/env node
import nodeModule from "node:module";
import { packageVersion } from "../kernel/package-info.ts";
import { commandsOf } from "../workflows/command-line/commands.ts";
import { descriptions } from "./descriptions.ts";
import { reportFailure } from "./failure.ts";
import { helpOn } from "./help.ts";
import { isInteractive, print, screenOf } from "./output/screen.ts";
import { parseCommandLine, type Request, wantsJson } from "./syntax/parse.ts";

const commands = commandsOf(descriptions);

// Help must stay quick: zod, the operations and DuckDB are reached only through `import()`.
async function perform(request: Request): Promise<void> {
  if (request.kind === "version") return print(`${packageVersion}\n`);
  if (request.kind === "help") return print(helpOn(request.topic, commands, screenOf(process.stdout)));
  // Node 22 and later can keep compiled code between runs.
  (nodeModule as { enableCompileCache?: () => void }).enableCompileCache?.();
  if (request.kind === "call") return (await import("./execute.ts")).execute(request);
  if (request.create) {
    const { loadSettings } = await import("../kernel/settings.ts");
    await (await import("./execute.ts")).createStore(loadSettings(request.sources));
  }
  await request.program.run(request);
}

// With standard error gone, there is nowhere left to report anything.
process.stderr.on("error", () => undefined);

const args = process.argv.slice(2);
let request: Request | undefined;
try {
  request = parseCommandLine(commands, args, process.stdin.isTTY && isInteractive(process.stdout));
  await perform(request);
} catch (error) {
  await reportFailure(error, request && "json" in request ? request : { json: !request && wantsJson(args) });
}
