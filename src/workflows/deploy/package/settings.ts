import { isLoopback } from "../../../kernel/loopback.ts";
import {
  isSecret,
  isServerUrl,
  isTeradataUrl,
  isTrinoUrl,
  type SettingName,
  type SettingSpec,
  type Settings,
  settingsTable,
  variableOf,
} from "../../../kernel/settings-table.ts";
import { splitPassword } from "../../../kernel/store-url.ts";

export const STORE_FILE = "data/almanac.duckdb";

/**
 * The settings that mean the same in a container. Any other stays behind, a new one too: paths, this machine's sizes
 * and address, and the access level, which is `read` for a server until its own environment says more.
 */
const CARRIED = [
  "schema",
  "trinoConnector",
  "domain",
  "attachTimeout",
  "tdfs4dsZone",
  "ingestHosts",
  "lockTimeout",
  "queryTimeout",
  "model",
  "modelUrl",
  "modelOutput",
  "modelTimeout",
  "modelAttempts",
  "modelConcurrency",
  "modelRows",
  "maxCandidates",
  "embeddingModel",
  "embeddingUrl",
  "searchWait",
  "vectorIndex",
  "chromaUrl",
  "chromaTenant",
  "chromaDatabase",
  "vectorStoreUrl",
  "vectorStoreModel",
  "vectorStoreUser",
  "vectorStoreOrganization",
  "vectorStoreTokenUrl",
  "toolSets",
  "jobAfter",
  "jobLimit",
  "jwtIssuer",
  "jwtAudience",
  "jwksUrl",
  "jwtAccess",
  "databaseLogon",
  "logonLimit",
  "logonIdle",
  "allowedOrigins",
  "bodyLimit",
  "uploadLimit",
  "rateLimit",
  "requestTimeout",
] as const satisfies readonly SettingName[];

/** Where these are set here, the agent needs them too, from its environment. */
const NEEDED = [
  "modelKey",
  "embeddingKey",
  "chromaKey",
  "vectorStorePassword",
  "vectorStoreToken",
  "vectorStorePat",
  "vectorStoreKeyFile",
  "vectorStoreClientSecret",
  "outsideServers",
] as const satisfies readonly SettingName[];

export interface Variable {
  readonly name: string;
  readonly description: string;
}

/** The agent's settings, split by where they may go. */
export interface Split {
  /** For the package's almanac.json. Paths start from its folder. */
  readonly values: Partial<Record<SettingName, unknown>>;
  /** For the container's environment, by name only. */
  readonly variables: Variable[];
  readonly warnings: string[];
}

const variable = (name: SettingName): Variable => ({
  name: variableOf(name),
  description: settingsTable[name].description,
});

export function splitSettings(settings: Settings): Split {
  const split: Split = { values: {}, variables: [], warnings: [] };
  const { values, variables, warnings } = split;
  if (settings.jwtIssuer === undefined) variables.push(variable("token"));
  addStore(split, settings);
  for (const name of CARRIED) {
    const spec: SettingSpec = settingsTable[name];
    const value = settings[name];
    if (value === undefined || value === spec.default) continue;
    // A query can hold a key that is no setting of ours, which the scan could not know.
    if (spec.type === "url" && String(value).includes("?")) variables.push(variable(name));
    else values[name] = value;
  }
  for (const name of NEEDED) {
    if (settings[name] === undefined) continue;
    variables.push(variable(name));
    if (!isSecret(name))
      warnings.push(`The file of ${name} can hold secrets, and is left out. Mount it, and set ${variableOf(name)}.`);
  }
  for (const [name, value] of Object.entries(values)) {
    if (typeof value !== "string" || !URL.canParse(value) || !isLoopback(new URL(value).hostname)) continue;
    warnings.push(
      `${name} names this machine, which in a container is the container itself. Set ${variableOf(name as SettingName)} there.`,
    );
  }
  return split;
}

function addStore({ values, variables, warnings }: Split, settings: Settings): void {
  if (!isServerUrl(settings.store)) {
    values.store = `../${STORE_FILE}`;
    return;
  }
  const { store } = splitPassword(settings.store);
  if (/[?&]ssl(root)?(cert|key|ca|capath|crl)=/i.test(store)) {
    variables.push(variable("store"));
    warnings.push("The store's URL names a file of this machine. Mount it, and give the URL in ALMANAC_STORE.");
    values.store = `../${STORE_FILE}`;
  } else values.store = store;
  if (isTeradataUrl(store))
    warnings.push("Teradata's driver is not in the package. Name its version in TERADATA_DRIVER to have it installed.");
  if (settings.databaseLogon === "service") variables.push(...credentialsOf(settings));
  else variables.push(variable("stateSecret"));
}

function credentialsOf({ store, teradataLogdata, trinoToken }: Settings): Variable[] {
  if (isTrinoUrl(store))
    return [variable("trinoPostgres"), variable(trinoToken === undefined ? "trinoPassword" : "trinoToken")];
  if (!isTeradataUrl(store)) return [{ name: "PGPASSWORD", description: "The password of the store's user." }];
  const withLogdata = teradataLogdata !== undefined || /[?&]logdata=/i.test(store);
  return [variable(withLogdata ? "teradataLogdata" : "teradataPassword")];
}
