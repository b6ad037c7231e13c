import { existsSync } from "node:fs";
import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import type { PathScope } from "../../../kernel/paths.ts";
import { readEnvFile, resolveSettings } from "../../../kernel/settings.ts";
import { byVariable } from "../../../kernel/settings-entries.ts";
import {
  isSecret,
  isServerUrl,
  type SettingName,
  type SettingSpec,
  type Settings,
  settingNames,
  settingsTable,
  variableOf,
} from "../../../kernel/settings-table.ts";
import { splitPassword } from "../../../kernel/store-url.ts";

type Variables = Readonly<Record<string, string>>;

export const AGENT_PORT = 5000;

export const envInput = z.string().min(1).optional();

/** What the agent runs with. Nothing in it comes from this machine's settings. */
export const agentInput = {
  name: z.string().min(1).describe("The agent's name: up to 40 small letters, digits and hyphens"),
  store: z.string().min(1).describe("The postgres://, teradata:// or trino:// URL of the store that the agent serves"),
  databaseHost: z
    .string()
    .regex(/^([a-z\d]([\w.-]*[a-z\d])?|\[[\da-f:]+\])(:\d{1,5})?$/i, "must be a host, with or without a port")
    .optional()
    .describe("The database's host[:port] as the pod reaches it, where that is not the one in store"),
  env: envInput.describe("A .env file of the agent's other settings and its secrets"),
  image: z.string().min(1).optional().describe("The image that the platform starts the package in"),
};
export type AgentInput = z.output<z.ZodObject<typeof agentInput>>;

export interface AgentSettings {
  /** As the agent will have them, but with the store as this machine reaches it. */
  readonly settings: Settings;
  /** The store as the pod reaches it, without its secrets. */
  readonly podStore: string;
  /** What is wrong in the file. */
  readonly faults: readonly string[];
  /** Variables that anyone in the workspace can read. */
  readonly open: Variables;
  readonly secret: Variables;
  /** What to strike out of the platform's answers. */
  readonly secretValues: readonly string[];
}

/** The deployment sets the first three. The rest are the deployer's, and would let the pod act as them. */
const NOT_FROM_FILE = /^ALMANAC_(STORE|HOST|PORT|CONFIG|AGENTOPS_\w+)$/;
/** The package carries the files that these name, and its own settings point at the copies. */
export const PACKAGED: readonly SettingName[] = ["skills", "caBundle", "embeddingModel"];
const OPEN_TO_LAUNCHER = /^(TERADATA_DRIVER|TD_AI_STUDIO_AI_MODELHUB|OPENAI_MODEL_NAME)$/;
/** Shorter values, such as `1` or `true`, cannot be struck out of a log without wrecking it. */
const SHORTEST_STRUCK = 6;

export function readVariables(env: string | undefined, paths: PathScope): Variables {
  if (env === undefined) return {};
  const file = paths.resolve(env);
  if (!existsSync(file)) throw new AlmanacError("FILE_NOT_FOUND", `There is no file ${file}. Check the path in --env.`);
  return Object.fromEntries(Object.entries(readEnvFile(file)).filter((entry): entry is [string, string] => !!entry[1]));
}

/** A variable that Almanac does not know, such as PGPASSWORD, is taken for a secret. */
function isOpen([variable, value]: readonly [string, string]): boolean {
  const name = byVariable.get(variable);
  if (name === "store") return splitPassword(value).store === value;
  if (name === undefined) return OPEN_TO_LAUNCHER.test(variable);
  // A URL's query can hold a key.
  return !isSecret(name) && !(settingsTable[name].type === "url" && value.includes("?"));
}

export function secretValuesOf(variables: Variables): string[] {
  return Object.entries(variables)
    .filter((entry) => !isOpen(entry))
    .flatMap(([variable, value]) => {
      const named = byVariable.has(variable) || variable === "PGPASSWORD";
      return named || value.length >= SHORTEST_STRUCK ? [value, splitPassword(value).password ?? []].flat() : [];
    });
}

function withHost(store: string, host: string | undefined): string {
  if (host === undefined || !URL.canParse(store)) return store;
  return Object.assign(new URL(store), { host }).href;
}

export function agentSettingsOf({ store, databaseHost, env }: AgentInput, paths: PathScope): AgentSettings {
  const inFile = readVariables(env, paths);
  const podStore = withHost(store, databaseHost);
  const variables = {
    ALMANAC_LOG_FORMAT: "json",
    ...inFile,
    ALMANAC_STORE: podStore,
    ALMANAC_HOST: "0.0.0.0",
    ALMANAC_PORT: `${AGENT_PORT}`,
  };
  const given = Object.fromEntries(settingNames.map((name) => [name, inFile[variableOf(name)]]));
  // The driver would look for PGPASSWORD in this machine's environment.
  const { PGPASSWORD: password } = inFile;
  const needsPassword = password && /^postgres/i.test(store) && URL.canParse(store) && !splitPassword(store).password;
  given.store = needsPassword ? Object.assign(new URL(store), { password: encodeURIComponent(password) }).href : store;

  const resolved = resolveSettings({ given });
  const stated = settingNames.map((name) => [
    name,
    resolved.origins[name]?.[0]?.layer === "given"
      ? resolved.settings[name]
      : (settingsTable[name] as SettingSpec).default,
  ]);
  const entries = Object.entries(variables).filter(([variable]) => !PACKAGED.map(variableOf).includes(variable));
  return {
    settings: Object.fromEntries(stated) as Settings,
    podStore: isServerUrl(store) ? splitPassword(podStore).store : "",
    faults: [
      ...resolved.faults.map(({ message }) => message.replace("the options", "the agent's settings")),
      ...Object.keys(inFile)
        .filter((variable) => NOT_FROM_FILE.test(variable))
        .map((variable) => `${variable} cannot be given to the agent through --env.`),
    ],
    open: Object.fromEntries(entries.filter(isOpen)),
    secret: Object.fromEntries(entries.filter((entry) => !isOpen(entry))),
    secretValues: secretValuesOf(variables),
  };
}
