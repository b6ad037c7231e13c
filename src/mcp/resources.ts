import {
  type ListResourcesResult,
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Resource,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { type ObjectKind, objectKinds } from "../kernel/entry-kinds.ts";
import { hasCode, toAlmanacError } from "../kernel/errors.ts";
import type { Invoke } from "../kernel/operation.ts";
import { operationOf } from "./core-tools.ts";
import { completeName, pageOf } from "./names.ts";
import { DATA_NOTICE, type Fields, fitted, marked, shortened } from "./reply.ts";

const PAGE = 200;
const JSON_TYPE = "application/json";

/** Each catalog object at `almanac://KIND/NAME`. */
export function registerCatalog(mcp: McpServer, invoke: Invoke): void {
  for (const kind of objectKinds) {
    const template = new ResourceTemplate(`almanac://${kind}/{name}`, {
      list: undefined,
      complete: { name: (typed) => completeName(invoke, kind, typed) },
    });
    const about = {
      description: `What ${operationOf(kind, "show")} gives for that name. ${DATA_NOTICE}`,
      mimeType: JSON_TYPE,
    };
    mcp.registerResource(kind, template, about, async ({ href: uri }, { name }, { mcpReq: { signal } }) => {
      try {
        const shown = await invoke(operationOf(kind, "show"), { name: decodeURIComponent(String(name)) }, { signal });
        return { contents: [{ uri, mimeType: JSON_TYPE, text: JSON.stringify(marked(fitted(shown as Fields))) }] };
      } catch (error) {
        throw protocolError(error, uri);
      }
    });
  }
}

/** One kind after another. A cursor is the kind and the offset at which the next page starts. */
export async function listCatalog(invoke: Invoke, cursor = `${objectKinds[0]}:0`): Promise<ListResourcesResult> {
  const [, first, skipped] = /^(\w+):(\d{1,9})$/.exec(cursor) ?? [];
  const start = objectKinds.findIndex((kind) => kind === first);
  if (start < 0) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "That is no cursor of this server's.");
  const resources: Resource[] = [];
  try {
    for (const kind of objectKinds.slice(start)) {
      const offset = kind === first ? Number(skipped) : 0;
      if (resources.length === PAGE) return { resources, nextCursor: `${kind}:0` };
      const { names, nextOffset } = await pageOf(invoke, kind, offset, PAGE - resources.length);
      resources.push(...names.map((name) => resourceOf(kind, name)));
      if (nextOffset !== undefined) return { resources, nextCursor: `${kind}:${nextOffset}` };
    }
  } catch (error) {
    // Clients list resources as they connect, and some give up on a server that fails then.
    if (!hasCode(error, "STORE_NOT_FOUND")) throw protocolError(error);
  }
  return { resources };
}

/** Without its description: a client may put the list into a prompt, where nothing would mark that as data. */
function resourceOf(kind: ObjectKind, name: string): Resource {
  return {
    uri: `almanac://${kind}/${encodeURIComponent(name)}`,
    name,
    title: `${name} (${kind})`,
    mimeType: JSON_TYPE,
  };
}

function protocolError(thrown: unknown, uri?: string): ProtocolError {
  const error = toAlmanacError(thrown);
  const message = `${error.code}: ${shortened(error.message)} ${DATA_NOTICE}`;
  if (uri !== undefined && (error.code === "NOT_FOUND" || thrown instanceof URIError)) {
    return new ResourceNotFoundError(uri, thrown instanceof URIError ? undefined : message);
  }
  const code = error.kind === "input" ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError;
  return new ProtocolError(code, message);
}
