import { statSync } from "node:fs";
import { join } from "node:path";
import { AlmanacError } from "../../kernel/errors.ts";
import { thisMachine } from "../../kernel/machine.ts";
import {
  isServerUrl,
  isTeradataUrl,
  isTrinoUrl,
  type SettingName,
  type Settings,
  settingsTable,
} from "../../kernel/settings-table.ts";
import { logonVariablesOf, splitPassword } from "../../kernel/store-url.ts";
import { ownProgram } from "../../workflows/command-line/own-program.ts";
import { ENTRY_VARIABLE, flagsOf } from "../launch.ts";
import { foldersOf } from "../served-settings.ts";
import type { ClientName } from "./client-names.ts";
import { type Client, clients } from "./clients.ts";
import { ConfigFile } from "./config-file.ts";

const STORE_SECRETS = [
  "PGPASSWORD",
  "ALMANAC_TERADATA_PASSWORD",
  "ALMANAC_TRINO_PASSWORD",
  "ALMANAC_TRINO_TOKEN",
  "ALMANAC_TRINO_POSTGRES",
];

export interface InstallRequest {
  readonly client: ClientName;
  /** The project's folder, in full. Without one, the server is the user's in every project. */
  readonly project: string | undefined;
  /** The server's name in the client. */
  readonly name: string;
  readonly settings: Settings;
  /** The settings that the user named, which the server gets as flags. */
  readonly named: readonly SettingName[];
  /** The settings file, in full. */
  readonly config: string | undefined;
  readonly dryRun: boolean;
}

export interface Installed {
  readonly client: ClientName;
  readonly file: string;
  readonly name: string;
  readonly replaced: boolean;
  readonly written: boolean;
  readonly access: Settings["access"];
  readonly folders: readonly string[];
  readonly command: string;
  readonly args: readonly string[];
  readonly notes: readonly string[];
}

/** Adds the server to a client's file, or brings its entry up to date. */
export async function install(request: InstallRequest): Promise<Installed> {
  const { project, name, settings, config, dryRun } = request;
  const client = clients[request.client];
  const file = fileOf(client, project);
  const { access } = settings;
  const folders = foldersOf(settings);
  for (const folder of [...folders, ...(project === undefined ? [] : [project])]) requireFolder(folder);

  // Wherever they came from, these say which store is meant.
  const placing = (["schema", "domain", "trinoConnector"] as const).filter(
    (key) => settings[key] !== settingsTable[key].default,
  );
  const [command, binary] = ownProgram();
  const flags = flagsOf(settings, ["store", "access", "folders", ...placing, ...request.named], config);
  const args = [binary, "mcp", ...flags];

  const configFile = await ConfigFile.read(file);
  const place = [client.section, name];
  const earlier = configFile.objectAt(place);
  const { store, password } = splitPassword(settings.store);
  const [variable] = logonVariablesOf(store);
  const secrets = {
    [variable]: password,
    ...(isTrinoUrl(store) && { ALMANAC_TRINO_POSTGRES: settings.trinoPostgres }),
  };
  const given = Object.entries(secrets).filter(([, secret]) => secret !== undefined);
  const sameStore = Array.isArray(earlier?.args) && earlier.args.includes(store);
  const entry = [request.client, "--name", name, ...(project === undefined ? [] : ["--project", project])];
  configFile.merge(place, {
    type: client.typed ? "stdio" : undefined,
    command,
    args,
    url: undefined,
    headers: undefined,
  });
  configFile.merge([...place, "env"], {
    [ENTRY_VARIABLE]: JSON.stringify(entry),
    // As bin/almanac.cjs does, which the entry goes past: room for short queries beside long ones.
    UV_THREADPOOL_SIZE: configFile.objectAt([...place, "env"])?.UV_THREADPOOL_SIZE ?? "32",
    // The password of an earlier store must not go to another server.
    ...(!sameStore && Object.fromEntries(STORE_SECRETS.map((key) => [key, undefined]))),
    ...Object.fromEntries(
      given.map(([key, secret]) => [key, project === undefined ? secret : client.passwordReference?.(key)]),
    ),
  });
  const hasPassword = Object.keys(secrets).some((key) => configFile.objectAt([...place, "env"])?.[key] !== undefined);
  if (!dryRun) await configFile.save({ secret: hasPassword && project === undefined });

  const notes = isServerUrl(store) ? [passwordNote(client, store, hasPassword, project !== undefined)] : [];
  const outcome = { replaced: earlier !== undefined, written: !dryRun };
  return { client: request.client, file, name, ...outcome, access, folders, command, args, notes };
}

function fileOf({ title, userFile, projectFile }: Client, project: string | undefined): string {
  if (project === undefined) return userFile(thisMachine());
  if (projectFile !== undefined) return join(project, projectFile);
  throw new AlmanacError("INVALID_INPUT", `${title} has no settings for one project. Leave out --project.`);
}

function requireFolder(path: string): void {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new AlmanacError(
    "FILE_NOT_FOUND",
    `There is no folder ${path}. Nothing was written. Make it, or name another.`,
  );
}

function passwordNote({ title }: Client, store: string, hasPassword: boolean, shared: boolean): string {
  if (isTrinoUrl(store)) {
    const logon =
      "ALMANAC_TRINO_PASSWORD or ALMANAC_TRINO_TOKEN, if the cluster asks for one and the URL had no password";
    return hasPassword && !shared
      ? `The store's secrets are in that file, which only you can read. Add ${logon}.`
      : `Where ${title} starts, set ALMANAC_TRINO_POSTGRES, and ${logon}.`;
  }
  const file = isTeradataUrl(store)
    ? "a file, and name that in the URL with password_file or logdata_file"
    : "~/.pgpass";
  if (!hasPassword) return `The store's URL has no password. If its server asks for one, put it in ${file}.`;
  return shared
    ? `A project's file gets shared, so the password is not in it. Set ${logonVariablesOf(store)[0]} where ${title} starts.`
    : "The store's password is in that file, which only you can read.";
}
