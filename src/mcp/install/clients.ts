import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { appData, type Machine } from "../../kernel/machine.ts";
import type { ClientName } from "./client-names.ts";

export interface Client {
  readonly title: string;
  readonly userFile: (machine: Machine) => string;
  /** Below a project's folder. Claude Desktop has no projects. */
  readonly projectFile?: string;
  /** The key under which its file lists servers. */
  readonly section: string;
  /** Whether an entry names its transport. */
  readonly typed: boolean;
  /** How its project file refers to a variable. */
  readonly passwordReference?: (variable: string) => string;
}

const reference = (name: string): string => `\${${name}}`;

export const clients: Readonly<Record<ClientName, Client>> = {
  "claude-desktop": {
    title: "Claude Desktop",
    userFile: (machine) =>
      join(packagedClaude(machine) ?? join(appData(machine), "Claude"), "claude_desktop_config.json"),
    section: "mcpServers",
    typed: false,
  },
  "claude-code": {
    title: "Claude Code",
    userFile: ({ home, env }) => join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
    projectFile: ".mcp.json",
    section: "mcpServers",
    typed: true,
    passwordReference: reference,
  },
  cursor: {
    title: "Cursor",
    userFile: ({ home }) => join(home, ".cursor", "mcp.json"),
    projectFile: join(".cursor", "mcp.json"),
    section: "mcpServers",
    typed: true,
    passwordReference: (variable) => reference(`env:${variable}`),
  },
  vscode: {
    title: "VS Code",
    userFile: (machine) => join(appData(machine), "Code", "User", "mcp.json"),
    projectFile: join(".vscode", "mcp.json"),
    section: "servers",
    typed: true,
    passwordReference: (variable) => reference(`env:${variable}`),
  },
};

/** Windows gives an app that was installed as a package a private copy of AppData. */
function packagedClaude({ platform, home, env }: Machine): string | undefined {
  const packages = join(env.LOCALAPPDATA || join(home, "AppData", "Local"), "Packages");
  if (platform !== "win32" || !existsSync(packages)) return undefined;
  return readdirSync(packages)
    .filter((name) => name.startsWith("Claude_"))
    .map((name) => join(packages, name, "LocalCache", "Roaming", "Claude"))
    .find(existsSync);
}
