import { resolve } from "node:path";
import { Writable } from "node:stream";
import { StdioServerTransport, serveStdio as serve } from "@modelcontextprotocol/server/stdio";
import type { App } from "../app.ts";
import type { Access } from "../kernel/access.ts";
import type { Invoke } from "../kernel/operation.ts";
import { millisecondsOf, type SettingSources } from "../kernel/settings.ts";
import { type Settings, settingNames } from "../kernel/settings-table.ts";
import { commandLine, ownProgram } from "../workflows/command-line/own-program.ts";
import { Calls } from "./calls.ts";
import { descriptions } from "./descriptions.ts";
import { ENTRY_VARIABLE, flagsOf } from "./launch.ts";
import { servedSettings } from "./served-settings.ts";
import { createServer } from "./server.ts";
import { Toolbox } from "./toolbox.ts";

/**
 * Serves MCP on standard input and output until the client closes them, which cancels the calls under way.
 * It starts without a store too: clients show the error of a call, but of a dead server only that it died.
 */
export async function serveStdio(sources: SettingSources): Promise<void> {
  // The client picks the working folder, so a settings file found there must not raise the access level.
  const { settings, cwd } = servedSettings({ ...sources, discover: false });
  const { access } = settings;
  const toolbox = new Toolbox(descriptions, settings);
  const calls = new Calls(millisecondsOf(settings.jobAfter));

  // The operations and the engine load on the first call, so that the tool list does not wait for them.
  let app: Promise<App> | undefined;
  const invoke: Invoke = async (name, input, options) => {
    app ??= import("../app.ts").then(({ createApp }) => createApp(settings));
    return (await app).invoke(name, input, { ...options, cwd });
  };
  const howToRaise = (needed: Access): string => raising({ ...settings, access: needed }, sources);

  const transport = new StdioServerTransport(process.stdin, claimStdout());
  const connection = serve(() => createServer({ toolbox, calls, invoke, access, howToRaise, settings, cwd }), {
    transport,
    onerror: ({ message }) => process.stderr.write(`almanac error: ${message}\n`),
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void connection.close());
  await closed(transport);
  await calls.close();
  await (await app)?.close();
}

/** The command that installs this same server again with the settings `wanted`, or else the one that starts it so. */
function raising(wanted: Settings, { given, config }: SettingSources): string {
  const names = settingNames.filter((name) => given[name] !== undefined || name === "store" || name === "access");
  const flags = flagsOf(wanted, names, config === undefined ? undefined : resolve(config));
  const entry = installedAs();
  return entry
    ? `Ask the user to run this, and then to restart the client: ${commandLine([...ownProgram(), "mcp", "install", ...entry, ...flags])}`
    : `Ask the user to have the client start the server as: ${commandLine([...ownProgram(), "mcp", ...flags])}`;
}

function installedAs(): string[] | undefined {
  try {
    return (JSON.parse(process.env[ENTRY_VARIABLE] ?? "") as unknown[]).map(String);
  } catch {
    return undefined;
  }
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
  return new Promise((done) => {
    transport.onclose = () => {
      onclose?.();
      done();
    };
  });
}
