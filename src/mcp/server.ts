import { McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { SkillsExtension } from "@modelcontextprotocol/server/ext/skills";
import type { CallOptions } from "../kernel/operation.ts";
import { packageVersion } from "../kernel/package-info.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { CALL, FIND } from "./core-tools.ts";
import { registerPrompts } from "./prompts.ts";
import { DATA_NOTICE } from "./reply.ts";
import { listCatalog, registerCatalog } from "./resources.ts";
import { listSkills, skillSource } from "./skills.ts";
import { handOver, tasksExtension } from "./tasks.ts";
import { callTool, type ToolContext } from "./tool-calls.ts";

export interface ServerOptions extends ToolContext {
  readonly settings: Pick<Settings, "skills" | "folders">;
  /** What relative paths in calls start from. */
  readonly cwd: string;
}

/** A server for one connection or one HTTP request, in either era of the protocol. */
export function createServer(options: ServerOptions): McpServer {
  const { toolbox, invoke, access, settings } = options;
  const tasks = tasksExtension(options);
  const unchanging = { listChanged: false };
  const mcp = new McpServer(
    { name: "almanac", title: "Almanac", version: packageVersion },
    {
      instructions: instructions(options),
      capabilities: { resources: unchanging, prompts: unchanging },
      extensions: [tasks, new SkillsExtension({ source: skillSource(settings.skills) })],
    },
  );
  registerCatalog(mcp, invoke);
  registerPrompts(mcp, invoke);

  const { server } = mcp;
  // The SDK's own list has no pages.
  server.setRequestHandler("resources/list", async ({ params }) => {
    const page = await listCatalog(invoke, params?.cursor);
    const skills = params?.cursor === undefined ? await listSkills(settings.skills) : [];
    return { ...page, resources: [...skills, ...page.resources] };
  });

  // Not registerTool(): it would validate arguments before `invoke` does, and cannot answer for an unlisted tool.
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler("tools/list", () => ({ tools: toolbox.tools(access) }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: given = {} } }, request) =>
    callTool(options, {
      name,
      given,
      signal: request.mcpReq.signal,
      onProgress: notifier(request.mcpReq),
      handOver: (job) => handOver(tasks, request, job),
    }),
  );
  return mcp;
}

function instructions({ access, cwd, settings: { folders } }: ServerOptions): string {
  return [
    "Almanac is a temporal feature store. A process is SQL that says what was true of each entity at an instant;",
    "its columns are features, kept as history. Find names with search, understand them with show, read values with",
    `feature_get, and build training sets with dataset_join. For any other task, use ${FIND} and ${CALL}:`,
    'a command that a message names, such as "almanac run list --status failed", is the operation run.list with',
    '{"status": "failed"}, and so is a tool run_list that a skill names.',
    "A long call answers with a job: poll it with job_wait.",
    "Times are ISO 8601, in UTC unless they name a zone. Pass integers beyond 2^53 and exact decimals as text.",
    `The access level is "${access}"; only the user can change it.`,
    aboutFiles(folders, cwd),
    DATA_NOTICE,
  ].join(" ");
}

function aboutFiles(folders: readonly string[] | undefined, cwd: string): string {
  if (folders?.length === 0) return "No files can be read or written, until the user names folders with --folders.";
  return `${folders ? `Files must be in ${folders.join(" or ")}. ` : ""}Relative paths start from ${cwd}.`;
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
