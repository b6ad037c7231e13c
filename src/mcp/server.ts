import { McpServer, ProtocolError, ProtocolErrorCode, type ServerContext } from "@modelcontextprotocol/server";
import type { Access } from "../kernel/access.ts";
import { toAlmanacError } from "../kernel/errors.ts";
import type { CallOptions, Invoke, Operation } from "../kernel/operation.ts";
import { packageVersion } from "../kernel/package-info.ts";
import { didYouMean } from "../kernel/text.ts";
import { DATA_NOTICE, failureReply, successReply } from "./reply.ts";
import { listTools, operationsByTool } from "./tools.ts";

export interface ServerOptions {
  readonly operations: readonly Operation[];
  readonly invoke: Invoke;
  readonly access: Access;
  /** What relative paths in calls start from. */
  readonly cwd: string;
}

/** A server for one connection, on any transport and in either era of the protocol. */
export function createServer({ operations, invoke, access, cwd }: ServerOptions): McpServer {
  const byTool = operationsByTool(operations);
  const mcp = new McpServer({ name: "almanac", version: packageVersion }, { instructions: instructions(access, cwd) });

  // Not registerTool(): it would validate arguments before `invoke` does, and cannot answer for an unlisted tool.
  const { server } = mcp;
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler("tools/list", () => ({ tools: listTools(byTool, access) }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: given = {} } }, { mcpReq }) => {
    const operation = byTool.get(name);
    if (!operation) {
      const message = `There is no tool "${name.slice(0, 128)}".${didYouMean(name, byTool.keys())}`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    // Some models send every field, with null for those that they mean to leave out.
    const input = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
    try {
      const output = await invoke(operation.name, input, { cwd, signal: mcpReq.signal, onProgress: notifier(mcpReq) });
      return successReply(output as Record<string, unknown>, { operation, input });
    } catch (error) {
      return failureReply(toAlmanacError(error));
    }
  });
  return mcp;
}

function instructions(access: Access, cwd: string): string {
  return [
    "Almanac is a temporal feature store. A process is SQL that says what was true of each entity at an instant;",
    "its columns are features, kept as history. Find names with search, read values with feature_get,",
    "and build training sets with dataset_join. Times are ISO 8601, in UTC unless they name a zone.",
    "Pass integers beyond 2^53 and exact decimals as text.",
    "Where a message names a command such as `almanac run list`, use the tool run_list.",
    `The access level is "${access}"; only the user can change it. Relative paths start from ${cwd}.`,
    DATA_NOTICE,
  ].join(" ");
}

function notifier({ _meta, notify }: ServerContext["mcpReq"]): CallOptions["onProgress"] {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let before = 0;
  let last = -1;
  return ({ done, total, message }) => {
    // The protocol wants progress to rise always, but each stage of a call counts from its own start.
    if (before + done <= last) before = last + (done === 0 ? 1 : 0);
    last = before + done;
    const params = { progressToken, progress: last, total: before + total, message };
    // A client that has gone cancels the call through its signal.
    notify({ method: "notifications/progress", params }).catch(() => undefined);
  };
}
