import { z } from "zod";
import { type Block, show } from "../../kernel/presentation.ts";
import { commandLine, ownProgram } from "../command-line/own-program.ts";

export const ClaudeSetup = z.object({
  code: z.string(),
  desktop: z.object({
    mcpServers: z.object({ almanac: z.object({ command: z.string(), args: z.array(z.string()) }) }),
  }),
});
type ClaudeSetup = z.infer<typeof ClaudeSetup>;

export function claudeSetup(store: string): ClaudeSetup {
  const [command, binary] = ownProgram();
  const args = [binary, "mcp", "--store", store];
  return {
    code: `claude mcp add almanac -- ${commandLine([command, ...args])}`,
    desktop: { mcpServers: { almanac: { command, args } } },
  };
}

export function presentClaudeSetup({ code, desktop }: ClaudeSetup): Block[] {
  return [
    show.text("For Claude Code, run:"),
    show.text(code),
    show.text("For Claude Desktop, add this to claude_desktop_config.json and restart it:"),
    show.text(JSON.stringify(desktop, null, 2)),
  ];
}
