import type { SettingSources } from "../kernel/settings.ts";
import type { SettingName, Settings } from "../kernel/settings-table.ts";
import { clientNames } from "../mcp/install/client-names.ts";
import type { Flag } from "../workflows/command-line/flag.ts";
import type { Given } from "./syntax/scan.ts";

export interface ProgramCall {
  readonly sources: SettingSources;
  /** The words given for each of the program's own flags. */
  readonly flags: Given;
  readonly json: boolean;
}

/** A command that is no operation, because it runs until it is stopped, or talks with the user. */
export interface Program {
  /** One or two words. */
  readonly name: string;
  readonly summary: string;
  readonly description: string;
  /** Each is the arguments that follow the name, a flag with its value. */
  readonly examples: readonly (readonly string[])[];
  readonly flags?: readonly Flag[];
  /** The flags whose names can be left out, in order. */
  readonly positional?: readonly string[];
  /** The settings that its help lists. */
  readonly settings?: readonly SettingName[];
  /** For its help: the settings whose defaults are others here. */
  readonly defaults?: Partial<Settings>;
  /** Standard output carries a protocol, so that not even `--json` puts an error there. */
  readonly ownsOutput?: boolean;
  /** A word that it has no place for may be a secret, so no message repeats one. This is said in its place. */
  readonly strayWord?: string;
  /** Must reach its code through `import()`: help loads this table. */
  readonly run: (call: ProgramCall) => Promise<void>;
}

const settingFlag: Flag = { name: "name", placeholder: "<text>", description: "The setting, such as modelUrl" };
const fileKinds = { placeholder: "<choice>", choices: ["json", "env"] };

export const programs: readonly Program[] = [
  {
    name: "chat",
    summary: "Talk with the store about its features, one question after another",
    description:
      "It is ask, in one thread. A proposed dataset is built when you answer y. " +
      "It also reads questions from a pipe, one a line, where only the line /approve builds.",
    examples: [["--store shop.duckdb"]],
    flags: [{ name: "thread", placeholder: "<text>", description: "The thread to go on with" }],
    settings: ["store", "domain", "access", "model", "modelUrl"],
    run: async (call) => (await import("./chat.ts")).chat(call),
  },
  {
    name: "ui",
    summary: "Open the store in a browser",
    description:
      "It is serve, and opens the web app. It starts at the access level read: " +
      "with --access write you can also edit descriptions, run processes and save datasets.",
    examples: [["--store shop.duckdb"], ["--store shop.duckdb", "--access write"]],
    flags: [{ name: "noOpen", description: "Only print the address" }],
    settings: ["store", "access", "folders", "port", "model", "modelUrl"],
    defaults: { access: "read" },
    run: async (call) => (await import("./serve.ts")).serveAndOpen(call),
  },
  {
    name: "login",
    summary: "Sign in with a browser, for Teradata, Vector Store and AgentOps",
    description:
      "It shows a page and a code, which you can confirm on any device. " +
      "The token renews itself, and goes only to the hosts that the settings name now.",
    examples: [[], ["--oauth-issuer https://id.example.com", "--oauth-client almanac"]],
    settings: ["oauthIssuer", "oauthClient", "oauthScope", "caBundle"],
    run: async (call) => (await import("./login.ts")).signIn(call),
  },
  {
    name: "logout",
    summary: "End the sign-in of almanac login",
    description: "It deletes the tokens, and asks the issuer to revoke them.",
    examples: [[]],
    settings: ["oauthIssuer", "oauthClient"],
    run: async (call) => (await import("./login.ts")).signOut(call),
  },
  {
    name: "config show",
    summary: "Show the settings, and where each comes from",
    description: "Secrets show only by their length. It needs no store, and lists every fault in the settings.",
    examples: [[], ["--all"]],
    flags: [{ name: "all", description: "Also the settings that nothing sets" }],
    run: async (call) => (await import("./config.ts")).showConfig(call),
  },
  {
    name: "config set",
    summary: "Change one setting in almanac.json or .env",
    description:
      "The rest of the file is kept, with its comments. A secret is asked for, or read from standard input, " +
      "and goes into a .env that only you can read.",
    examples: [["memoryLimit 4GB"], ["modelKey"]],
    flags: [
      settingFlag,
      { name: "value", placeholder: "<text>", description: "Its value, or - for standard input" },
      { name: "in", ...fileKinds, description: "The file. When not given: .env if that sets it now, or else the JSON" },
    ],
    positional: ["name", "value"],
    strayWord:
      "takes a name, one value and --in. Put quotes around a value that has spaces, and -- before one that starts with a dash. " +
      "Leave a secret out: it is asked for, or read from standard input",
    run: async (call) => (await import("./config.ts")).setConfig(call),
  },
  {
    name: "config unset",
    summary: "Take one setting out of almanac.json and .env",
    description: "The rest of each file is kept, with its comments.",
    examples: [["memoryLimit"]],
    flags: [settingFlag, { name: "in", ...fileKinds, description: "Only out of this file" }],
    positional: ["name"],
    strayWord: "takes a name and --in, and no value",
    run: async (call) => (await import("./config.ts")).unsetConfig(call),
  },
  {
    name: "config export",
    summary: "Write the settings as one file, without secrets",
    description: "It has what the files, variables and flags set, under Almanac's own names.",
    examples: [["--out almanac.json"], ["--format env"]],
    flags: [
      { name: "format", ...fileKinds, description: "JSON, unless --out ends in .env" },
      { name: "out", placeholder: "<path>", description: "A new file, in place of standard output" },
    ],
    run: async (call) => (await import("./config.ts")).exportConfig(call),
  },
  {
    name: "mcp",
    summary: "Serve the store to an MCP client, on standard input and output",
    description:
      "It starts at the access level read, and reaches only files in the store's folder. " +
      "Let the client change things with --access write, and name other folders with --folders.",
    examples: [["--store shop.duckdb"], ["--store shop.duckdb", "--access write", "--folders data"]],
    settings: ["store", "access", "folders", "toolSets", "jobAfter"],
    defaults: { access: "read" },
    ownsOutput: true,
    run: async ({ sources }) => (await import("../mcp/stdio.ts")).serveStdio(sources),
  },
  {
    name: "mcp install",
    summary: "Add the store to Claude Desktop, Claude Code, Cursor or VS Code",
    description:
      "At a terminal it asks for the client, the access level and the folders, unless flags give them. " +
      "The rest of the client's file is kept, with its comments. Run it again to change the entry.",
    examples: [["--store shop.duckdb"], ["cursor", "--store shop.duckdb", "--access write", "--project ."]],
    flags: [
      { name: "client", placeholder: "<choice>", choices: clientNames, description: "The client to set up" },
      { name: "project", placeholder: "<path>", description: "Only for the project in this folder" },
      { name: "name", placeholder: "<text>", default: "almanac", description: "The server's name in the client" },
      { name: "dryRun", description: "Only show what would be written" },
    ],
    positional: ["client"],
    settings: ["store", "access", "folders", "toolSets"],
    defaults: { access: "read" },
    run: async (call) => (await import("./mcp-install.ts")).installServer(call),
  },
  {
    name: "serve",
    summary: "Serve the store over HTTP: the web app, a JSON API with OpenAPI, MCP and metrics",
    description:
      "It listens on this machine only, starts at the access level read, and reaches only files in the store's folder. " +
      "Any other --host needs a bearer token in ALMANAC_TOKEN, or --jwt-issuer and --jwt-audience.",
    examples: [
      ["--store shop.duckdb", "--port 8080"],
      ["--store shop.duckdb", "--access write", "--folders data"],
    ],
    settings: [
      "store",
      "access",
      "folders",
      "host",
      "port",
      "jwtIssuer",
      "jwtAudience",
      "jwksUrl",
      "publicUrl",
      "allowedHosts",
      "allowedOrigins",
      "bodyLimit",
      "uploadLimit",
      "rateLimit",
      "requestTimeout",
      "shutdownTimeout",
      "auditLog",
    ],
    defaults: { access: "read" },
    run: async (call) => (await import("./serve.ts")).serve(call),
  },
];

/** What `almanac init` does for a person, or with `--yes`. Otherwise the command is the operation of that name. */
export const guidedInit = {
  name: "init",
  description:
    "At a terminal, and without --store, it first asks for the store and the models, tests the answers, " +
    "and saves them in almanac.json and .env.",
  flags: [{ name: "yes", description: "Test and save what flags and variables give, without asking" }],
  run: async (call) => (await import("./init.ts")).setUpFolder(call),
} as const satisfies Partial<Program>;

export function programAt(words: readonly string[]): Program | undefined {
  return programs.find(({ name }) => name === words.join(" "));
}

/** The programs whose names begin with these words, and go on. */
export function programsBelow(words: readonly string[]): Program[] {
  return programs.filter(({ name }) => name.startsWith(words.map((word) => `${word} `).join("")));
}

export function positionalOf({ flags = [], positional = [] }: Program): Flag[] {
  return positional.flatMap((name) => flags.filter((flag) => flag.name === name));
}
