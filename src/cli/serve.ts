import { once } from "node:events";
import { startServer } from "../http/server.ts";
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
      await (json
        ? printJson({ url, access })
        : print(`Listening on ${url} at the access level ${access}. MCP is at /mcp, the API in /openapi.json.\n`));
      await stopped;
    });
  } finally {
    await close();
  }
}
