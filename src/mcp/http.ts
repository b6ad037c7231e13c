import { randomUUID } from "node:crypto";
import { createMcpHandler, type McpServer } from "@modelcontextprotocol/server";
import { type Access, accessLevels, lowerOf, permits } from "../kernel/access.ts";
import { AlmanacError, hasCode, required } from "../kernel/errors.ts";
import type { Invoke, InvokeOptions, Operation } from "../kernel/operation.ts";
import { millisecondsOf } from "../kernel/settings.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { Calls } from "./calls.ts";
import { describeServed } from "./served.ts";
import { createServer } from "./server.ts";
import { Toolbox } from "./toolbox.ts";

const SESSION_HEADER = "mcp-session-id";

/** A verified JWT, where it is also the logon to the database. */
export interface Credential {
  readonly token: string;
  /** In milliseconds since 1970. */
  readonly expiresAt: number;
}

export interface Caller {
  readonly access: Access;
  readonly user: string | undefined;
  readonly address?: string | undefined;
  readonly credential?: Credential | undefined;
}

export interface EndpointOptions {
  readonly operations: readonly Operation[];
  readonly invoke: (name: string, input: unknown, options: InvokeOptions, caller: Caller) => Promise<unknown>;
  readonly settings: Settings;
  /** What relative paths in calls start from. */
  readonly cwd: string;
}

export interface McpEndpoint {
  /** The host has checked the request's Host, Origin, credentials, size and rate. */
  fetch(request: Request, caller: Caller): Promise<Response>;
  /** Cancels the calls under way. */
  close(): Promise<void>;
}

/** What `fetch` and the making of its request's server tell each other. */
interface Exchange {
  readonly caller: Caller;
  newSession?: string;
}

/** Streamable HTTP for both eras of the protocol. Any replica can answer any request. */
export function mcpEndpoint({ operations, invoke, settings, cwd }: EndpointOptions): McpEndpoint {
  const toolbox = new Toolbox(describeServed(operations), settings);
  const calls = new Calls(millisecondsOf(settings.jobAfter));
  const answering = new Map<string, McpServer>();
  const howToRaise = (needed: Access): string =>
    permits(settings.access, needed)
      ? `The server allows it, but the client's token does not. Ask the user to connect with a token for "${needed}".`
      : `Ask whoever runs the server to start it, with its other flags, as: almanac serve --access ${needed}`;

  const handler = createMcpHandler(
    ({ era, authInfo, requestInfo }) => {
      const exchange = required(authInfo?.extra, "The exchange").exchange as Exchange;
      const { user } = exchange.caller;
      const access = lowerOf(exchange.caller.access, settings.access);
      const asCaller: Invoke = (name, input, options) =>
        invoke(name, input, { ...options, access, user, cwd }, exchange.caller).catch((error: unknown) => {
          throw blamingToken(error, settings.access);
        });
      const mcp = createServer({ toolbox, calls, invoke: asCaller, access, howToRaise, settings, cwd });
      if (era === "legacy") {
        const session = requestInfo?.headers.get(SESSION_HEADER) ?? (exchange.newSession = randomUUID());
        relayCancellations(mcp, answering, (id) => JSON.stringify([user, session, id]));
      }
      return mcp;
    },
    { maxRequestBodySize: Number.MAX_SAFE_INTEGER },
  );
  return {
    async fetch(request, caller) {
      const exchange: Exchange = { caller };
      // The SDK hands `authInfo` to the factory as it is. The token stays with the host.
      const authInfo = { token: "", clientId: "", scopes: [], extra: { exchange } };
      const response = await handler.fetch(request, { authInfo });
      if (exchange.newSession) response.headers.set(SESSION_HEADER, exchange.newSession);
      return response;
    },
    async close() {
      await Promise.all([handler.close(), calls.close()]);
    },
  };
}

/** Where the server has the level and only the caller lacks it, to restart the server would not help. */
function blamingToken(error: unknown, served: Access): unknown {
  if (!hasCode(error, "ACCESS_DENIED")) return error;
  const needed = accessLevels.find((level) => level === error.details.needed);
  if (!needed || !permits(served, needed)) return error;
  return new AlmanacError(error.code, `This needs a token for "${needed}". Nothing was changed.`, error.details);
}

/**
 * An older client cancels a call with a request of its own, which gets another server. The session id holds no state:
 * it only tells apart the request ids of two clients.
 */
function relayCancellations(mcp: McpServer, answering: Map<string, McpServer>, keyOf: (id: unknown) => string): void {
  mcp.server.use("tools/call", async (request, context, next) => {
    const key = keyOf(context.mcpReq.id);
    answering.set(key, mcp);
    try {
      return await next(request, context);
    } finally {
      answering.delete(key);
    }
  });
  mcp.server.setNotificationHandler("notifications/cancelled", ({ params }) =>
    answering.get(keyOf(params.requestId))?.close(),
  );
}
