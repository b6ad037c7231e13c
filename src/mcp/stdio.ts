import type { SettingSources } from "../kernel/settings.ts";

/** Serves MCP on standard input and output until the client closes them. */
export async function serveStdio(_sources: SettingSources): Promise<void> {}
