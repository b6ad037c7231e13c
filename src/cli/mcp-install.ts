import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { storeNotFound } from "../core/catalog/missing-store.ts";
import { absolutePath } from "../kernel/paths.ts";
import { safeText } from "../kernel/safe-text.ts";
import { loadSettings } from "../kernel/settings.ts";
import { isServerUrl, settingNames } from "../kernel/settings-table.ts";
import { didYouMean, quoteList } from "../kernel/text.ts";
import { type ClientName, clientNames } from "../mcp/install/client-names.ts";
import { clients } from "../mcp/install/clients.ts";
import { type Installed, install } from "../mcp/install/install.ts";
import { foldersOf } from "../mcp/served-settings.ts";
import { commandLine } from "../workflows/command-line/own-program.ts";
import { askForChoices, type Choices } from "./mcp-questions.ts";
import { printJson } from "./output/json.ts";
import { isInteractive, print } from "./output/screen.ts";
import type { ProgramCall } from "./programs.ts";
import { quoted, usageError } from "./syntax/usage-error.ts";

/** At a terminal, asks for what the flags leave open. Elsewhere the defaults hold: access read, in the store's folder. */
export async function installServer({ sources, flags, json }: ProgramCall): Promise<void> {
  const flag = (name: string): string | undefined => flags.get(name)?.at(-1);
  const named = clientNamed(flag("client"));
  const settings = loadSettings(sources);
  if (!isServerUrl(settings.store) && !existsSync(settings.store)) throw storeNotFound(settings.store);
  const name = flag("name") ?? "almanac";
  if (!/^[a-z\d][\w-]{0,63}$/i.test(name)) throw usageError("--name takes up to 64 letters, digits, _ and -.");

  // A level from a settings file or a variable is meant for the user's own commands, not for a model.
  const given: Partial<Choices> = {
    client: named,
    access: sources.given.access === undefined ? undefined : settings.access,
    folders: sources.given.folders === undefined ? undefined : settings.folders,
  };
  const asks = !json && process.stdin.isTTY && isInteractive(process.stdout);
  const suggested = foldersOf(settings);
  const { client, access = "read", folders = settings.folders } = asks ? await askForChoices(given, suggested) : given;
  if (client === undefined) {
    throw usageError(`Name the client: ${quoteList(clientNames, "or")}. See: almanac mcp install --help`);
  }

  const project = flag("project");
  const config = sources.config || process.env.ALMANAC_CONFIG || ["almanac.json"].find(existsSync);
  const installed = await install({
    client,
    name,
    project: project === undefined ? undefined : absolutePath(process.cwd(), project),
    settings: { ...settings, access, folders },
    named: settingNames.filter((setting) => sources.given[setting] !== undefined),
    config: config && resolve(config),
    dryRun: flag("dryRun") === "true",
  });
  await (json ? printJson(installed) : print(safeText(report(installed))));
}

function clientNamed(word: string | undefined): ClientName | undefined {
  const client = clientNames.find((name) => name === word);
  if (client !== undefined || word === undefined) return client;
  const hint = didYouMean(word, clientNames) || ` The clients are ${quoteList(clientNames)}.`;
  throw usageError(`There is no client ${quoted(word)}.${hint}`);
}

function report({ client, file, name, replaced, written, access, folders, command, args, notes }: Installed): string {
  const [done, planned] = replaced ? ["Replaced", "Would replace"] : ["Added", "Would add"];
  return [
    `${written ? done : planned} the server "${name}" in ${file}`,
    `  access   ${access}`,
    `  folders  ${folders.join(delimiter) || "none"}`,
    `  command  ${commandLine([command, ...args])}`,
    ...notes,
    ...(written ? [`Restart ${clients[client].title} to use it.`] : []),
    "",
  ].join("\n");
}
