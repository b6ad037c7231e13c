import { join } from "node:path";
import { z } from "zod";
import { packageRoot } from "../../kernel/package-info.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { shellWord } from "../../kernel/text.ts";

export const ClaudeSetup = z.object({
  code: z.string(),
  desktop: z.object({
    mcpServers: z.object({ almanac: z.object({ command: z.string(), args: z.array(z.string()) }) }),
  }),
});
type ClaudeSetup = z.infer<typeof ClaudeSetup>;

/** Every path is absolute: an MCP client starts its servers in another folder, and without the shell's PATH. */
export function claudeSetup(store: string): ClaudeSetup {
  const command = process.execPath;
  const args = [join(packageRoot, "dist", "cli.js"), "mcp", "--store", store];
  return {
    code: `claude mcp add almanac -- ${[command, ...args].map(quoted).join(" ")}`,
    desktop: { mcpServers: { almanac: { command, args } } },
  };
}

/** cmd.exe knows only double quotes, which no Windows path can hold. */
function quoted(word: string): string {
  return process.platform === "win32" && shellWord(word) !== word ? `"${word}"` : shellWord(word);
}

export function presentClaudeSetup({ code, desktop }: ClaudeSetup): Block[] {
  return [
    show.text("For Claude Code, run:"),
    show.text(code),
    show.text("For Claude Desktop, add this to claude_desktop_config.json and restart it:"),
    show.text(JSON.stringify(desktop, null, 2)),
  ];
}
