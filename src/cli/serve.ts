import { once } from "node:events";
import { type RunningServer, startServer } from "../http/server.ts";
import { hasCode } from "../kernel/errors.ts";
import { createLogger } from "../kernel/log.ts";
import { interruptible } from "./interrupt.ts";
import { printJson } from "./output/json.ts";
import { print } from "./output/screen.ts";
import type { ProgramCall } from "./programs.ts";

/** Says where the server listens, and keeps it up until Ctrl-C or SIGTERM. */
async function keepServing(
  { sources, json }: ProgramCall,
  start: typeof startServer,
  greet: (server: RunningServer) => Promise<string> | string,
): Promise<void> {
  const server = await start(sources);
  const { url, settings } = server;
  try {
    await interruptible(async (signal) => {
      const stopped = once(signal, "abort");
      const message = await greet(server);
      if (json) await printJson({ url, access: settings.access });
      else if (settings.logFormat === "json") createLogger({ ...settings, logLevel: "info" })("info", message, { url });
      else await print(`${message}\n`);
      await stopped;
    });
  } finally {
    await server.close();
  }
}

export function serve(call: ProgramCall): Promise<void> {
  return keepServing(
    call,
    startServer,
    ({ url, settings }) =>
      `Listening on ${url} at the access level ${settings.access}. The web app is at /, MCP at /mcp, the API in /openapi.json.`,
  );
}

/** Only the default port gives way: one that the user has set outranks `defaults`, and fails again. */
function startOnSomePort(sources: ProgramCall["sources"]): Promise<RunningServer> {
  return startServer(sources).catch((error: unknown) => {
    if (!hasCode(error, "ADDRESS_UNAVAILABLE")) throw error;
    return startServer({ ...sources, defaults: { ...sources.defaults, port: 0 } });
  });
}

export function serveAndOpen(call: ProgramCall): Promise<void> {
  return keepServing(call, startOnSomePort, async ({ url, settings }) => {
    if (process.stdout.isTTY && !call.json && !call.flags.has("noOpen")) {
      const { default: open } = await import("open");
      // A machine with no browser still has the address.
      await open(url).then(
        (browser) => browser.on("error", () => undefined),
        () => undefined,
      );
    }
    const limit = settings.access === "read" ? "It can only read: to change things, add --access write. " : "";
    return `Almanac is at ${url}\n${limit}Stop it with Ctrl-C.`;
  });
}
