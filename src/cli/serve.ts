import { once } from "node:events";
import { startServer } from "../http/server.ts";
import { createLogger } from "../kernel/log.ts";
import { interruptible } from "./interrupt.ts";
import { printJson } from "./output/json.ts";
import { print } from "./output/screen.ts";
import type { ProgramCall } from "./programs.ts";

/** Says where the server listens, and keeps it up until Ctrl-C or SIGTERM. */
export async function serve({ sources, json }: ProgramCall): Promise<void> {
  const { url, settings, close } = await startServer(sources);
  const { access } = settings;
  try {
    await interruptible(async (signal) => {
      const stopped = once(signal, "abort");
      const message = `Listening on ${url} at the access level ${access}. MCP is at /mcp, the API in /openapi.json.`;
      if (json) await printJson({ url, access });
      else if (settings.logFormat === "json") createLogger({ ...settings, logLevel: "info" })("info", message, { url });
      else await print(`${message}\n`);
      await stopped;
    });
  } finally {
    await close();
  }
}
