import { createMcpHandler } from "@modelcontextprotocol/server";
import { type Access, lowerOf } from "../kernel/access.ts";
import { required } from "../kernel/errors.ts";
import type { Invoke, Operation } from "../kernel/operation.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { createServer } from "./server.ts";

export interface Caller {
  readonly access: Access;
  readonly user: string | undefined;
}

export interface EndpointOptions {
  readonly operations: readonly Operation[];
  readonly invoke: Invoke;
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

/** Streamable HTTP, without sessions, for both eras of the protocol. */
export function mcpEndpoint({ operations, invoke, settings, cwd }: EndpointOptions): McpEndpoint {
  const handler = createMcpHandler(
    ({ authInfo }) => {
      const { access, user } = required(authInfo?.extra, "The caller").caller as Caller;
      return createServer({
        operations,
        invoke: (name, input, options) => invoke(name, input, { ...options, access, user }),
        access: lowerOf(access, settings.access),
        cwd,
      });
    },
    { maxRequestBodySize: Number.MAX_SAFE_INTEGER },
  );
  return {
    // The SDK hands `authInfo` to the factory as it is. The token stays with the host.
    fetch: (request, caller) =>
      handler.fetch(request, { authInfo: { token: "", clientId: "", scopes: [], extra: { caller } } }),
    close: () => handler.close(),
  };
}
