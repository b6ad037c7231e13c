import { basename } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AlmanacError, messageOf, throwIfCancelled } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { packageVersion } from "../../kernel/package-info.ts";
import { millisecondsOf } from "../../kernel/settings.ts";
import { isServerUrl, isTeradataUrl, isTrinoUrl, type Settings } from "../../kernel/settings-table.ts";
import { fold, quoteList } from "../../kernel/text.ts";
import { fetchFor } from "../../kernel/tls.ts";
import { type OutsideServer, readOutsideServers } from "./outside-config.ts";
import type { Tool } from "./tool.ts";

const CONNECT_MS = 10_000;
const DESCRIPTION_LENGTH = 1024;
const QUOTED_LENGTH = 300;

interface OutsideTool extends Tool {
  /** Its name on its server. */
  readonly ownName: string;
  /** Whether it declares itself read-only, and needs no input. */
  readonly harmless: boolean;
}

export interface Outside {
  readonly tools: readonly OutsideTool[];
  /** A server that cannot be used costs its tools, not the answer. */
  readonly warnings: readonly string[];
  readonly close: () => Promise<unknown>;
}

type Context = Pick<CallContext, "settings" | "signal">;

/** Connects to the servers of the file, for one question. */
export async function openOutside(file: string, context: Context): Promise<Outside> {
  const servers = readOutsideServers(file);
  const secrets = servers.flatMap((server) => server.secrets);
  const opened = await Promise.all(servers.map((server) => openServer({ ...server, secrets }, context)));
  return {
    tools: opened.flatMap(({ tools }) => tools),
    warnings: opened.flatMap(({ warnings }) => warnings),
    close: () => Promise.allSettled(opened.map(({ close }) => close())),
  };
}

export async function openServer(server: OutsideServer, { settings, signal }: Context): Promise<Outside> {
  const client = new Client({ name: "almanac", version: packageVersion }, { versionNegotiation: { mode: "auto" } });
  const close = (): Promise<void> => client.close();
  const struck = (text: string): string =>
    server.secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
  const failure = (said: unknown): AlmanacError => {
    const text = struck(messageOf(said)).slice(0, QUOTED_LENGTH);
    return new AlmanacError("SERVER_UNAVAILABLE", `The server "${server.name}" failed: ${text.replace(/\.?$/, ".")}`);
  };

  const call = async (name: string, input: Record<string, unknown>): Promise<string> => {
    refuseStoreTables(input, settings);
    const timeout = millisecondsOf(settings.modelTimeout);
    const result = await client.callTool({ name, arguments: input }, { signal, timeout }).catch((error: unknown) => {
      throwIfCancelled(signal);
      throw failure(error);
    });
    const texts = result.content.flatMap((block) => (block.type === "text" ? block.text : []));
    if (result.isError) throw failure(texts.join(" "));
    return struck(texts.join("\n") || JSON.stringify(result.structuredContent ?? null));
  };

  try {
    const options = { signal, timeout: CONNECT_MS };
    const transport = new StreamableHTTPClientTransport(server.url, {
      requestInit: { headers: server.headers },
      fetch: fetchFor(settings),
    });
    await client.connect(transport, options);
    const listed = (await client.listTools(undefined, options)).tools.filter(({ name }) => server.tools.includes(name));
    const missing = server.tools.filter((name) => !listed.some((tool) => tool.name === name));
    return {
      tools: listed.map(({ name, description = "", inputSchema, annotations }) => ({
        ownName: name,
        harmless: annotations?.readOnlyHint === true && !inputSchema.required?.length,
        // What OpenAI's API takes as a name.
        name: `${server.name}__${name}`.replaceAll(/[^\w-]/g, "_").slice(0, 64),
        description: description.slice(0, DESCRIPTION_LENGTH),
        parameters: inputSchema,
        call: (input) => call(name, input),
      })),
      warnings: missing.length > 0 ? [`The server "${server.name}" has no tool ${quoteList(missing, "or")}.`] : [],
      close,
    };
  } catch (error) {
    return { tools: [], warnings: [`${failure(error).message} Check its URL and credentials.`], close };
  }
}

/** A server that runs SQL on the store's own database would go round the access level and the time filter. */
function refuseStoreTables(input: Record<string, unknown>, { store, schema }: Settings): void {
  const home = isTrinoUrl(store) ? basename(store.replace(/\?.*/s, "")) : schema;
  const onServer = isTeradataUrl(store) ? "almanac_" : `${home}_catalog`;
  const own = isServerUrl(store) ? [onServer] : ["almanac_catalog", basename(store)];
  // Without quotes, comments and joins of text, however the name is put together.
  const letters = (text: string): string => fold(text).replaceAll(/\/\*.*?\*\/|\\+[nrt]|[^\p{L}\p{N}_]/gu, "");
  const written = JSON.stringify(input);
  const hasEscapes = /\bu&\\?["']/i.test(written);
  if (!hasEscapes && !own.some((name) => letters(written).includes(letters(name)))) return;
  throw new AlmanacError(
    "SQL_NOT_ALLOWED",
    "An outside server must not read the store's own tables. Nothing was sent. Use the store's tools for the catalog.",
  );
}
