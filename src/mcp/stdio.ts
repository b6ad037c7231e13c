import { Writable } from "node:stream";
import { StdioServerTransport, serveStdio as serve } from "@modelcontextprotocol/server/stdio";
import { type App, createApp, operations } from "../app.ts";
import type { Invoke } from "../kernel/operation.ts";
import type { SettingSources } from "../kernel/settings.ts";
import { servedSettings } from "./served-settings.ts";
import { createServer } from "./server.ts";

/**
 * Serves MCP on standard input and output until the client closes them, which cancels the calls under way.
 * It starts without a store too: clients show the error of a call, but of a dead server only that it died.
 */
export async function serveStdio(sources: SettingSources): Promise<void> {
  // The client picks the working folder, so a settings file found there must not raise the access level.
  const { settings, cwd } = servedSettings({ ...sources, discover: false });
  const { access } = settings;

  // The engine loads on the first call, so that the tool list does not wait for it.
  let app: Promise<App> | undefined;
  const invoke: Invoke = async (...call) => {
    app ??= createApp(settings);
    return (await app).invoke(...call);
  };

  const transport = new StdioServerTransport(process.stdin, claimStdout());
  const connection = serve(() => createServer({ operations, invoke, access, cwd }), {
    transport,
    onerror: ({ message }) => process.stderr.write(`almanac error: ${message}\n`),
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void connection.close());
  await closed(transport);
  await (await app)?.close();
}

/** Gives the only way to standard output. Whatever else writes there from now on goes to standard error. */
function claimStdout(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  // A broken pipe reaches the transport through the failed write; a lost log line is no reason to stop.
  for (const stream of [stdout, stderr]) stream.on("error", () => undefined);
  return new Writable({ write: (chunk: Buffer, _encoding, done) => void write(chunk, done) });
}

/** The SDK takes the transport's one close handler for itself, and offers no other. */
function closed(transport: StdioServerTransport): Promise<void> {
  const { onclose } = transport;
  return new Promise((resolve) => {
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
}
