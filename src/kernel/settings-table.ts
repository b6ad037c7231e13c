import { accessLevels } from "./access.ts";

/** Plain data, so that `--help` can print it without loading a validator. */
export interface SettingSpec {
  /** A `secret` is never a flag, which other users can see, nor in the JSON file, which gets committed. */
  readonly type:
    | "text"
    | "secret"
    | "url"
    | "location"
    | "model"
    | "path"
    | "paths"
    | "list"
    | "port"
    | "count"
    | "duration"
    | "size"
    | "choice";
  readonly description: string;
  readonly choices?: readonly string[];
  readonly default?: string | number;
}

/** The one list of settings. Loading, flags, variables and the reference all derive from it. */
export const settingsTable = {
  store: {
    type: "location",
    description: "The store's DuckDB file, or a postgres://, teradata:// or trino:// URL.",
    default: "almanac.duckdb",
  },
  schema: {
    type: "text",
    description: "In PostgreSQL, the store's schema, which also starts the names of its others.",
    default: "almanac",
  },
  teradataPassword: { type: "secret", description: "The password for a teradata:// store whose URL has none." },
  teradataLogdata: { type: "secret", description: "The token or client secret for a teradata:// store's logmech." },
  trinoPostgres: {
    type: "secret",
    description: "The postgres:// URL of the database that keeps a trino:// store's catalog.",
  },
  trinoConnector: {
    type: "text",
    description: "The Trino catalog through which the cluster reads that database.",
    default: "postgresql",
  },
  trinoPassword: { type: "secret", description: "The password for a trino:// store whose URL has none." },
  trinoToken: { type: "secret", description: "A JWT for a trino:// store, used when there is no password." },
  access: {
    type: "choice",
    choices: accessLevels,
    description: "What callers may do. The MCP and HTTP servers start at read.",
    default: "admin",
  },
  domain: { type: "text", description: "The domain of names that give none.", default: "default" },
  folders: {
    type: "paths",
    description: "The only folders whose files operations may read or write. The servers start with the store's.",
  },
  attachTimeout: {
    type: "duration",
    default: "5 seconds",
    description: "How long a call waits for an attached store to answer before it goes on without it.",
  },
  tdfs4dsZone: {
    type: "text",
    description:
      "The time zone of the sessions that wrote a tdfs4ds store, such as Europe/Paris. When unset, its business dates tell.",
  },
  ingestHosts: {
    type: "list",
    description:
      "The only hosts that ingestion jobs may read from, and attached stores be on. When unset: any, but none where folders is set.",
  },
  skills: { type: "paths", description: "Folders of skills that add to or replace the built-in ones." },
  lockTimeout: {
    type: "duration",
    description: "How long to wait for another program to let go of the store.",
    default: "60 seconds",
  },
  queryTimeout: {
    type: "duration",
    description:
      "How long sql.query and sql.explain may run, and any read that goes on as a job while nobody waits for it.",
    default: "5 minutes",
  },
  memoryLimit: { type: "size", description: "Memory for the engine, such as 4GB. Larger work spills to disk." },
  cacheSize: {
    type: "size",
    description: "Memory for the current values that feature.get serves. 0MB turns that cache off.",
    default: "256MB",
  },
  threads: { type: "count", description: "Threads for the engine. One per core when unset." },
  model: { type: "text", description: "The chat model at modelUrl. Everything works without one." },
  modelUrl: { type: "url", description: "An OpenAI-compatible API, such as https://api.openai.com/v1." },
  modelKey: { type: "secret", description: "The key for modelUrl." },
  modelOutput: {
    type: "choice",
    choices: ["auto", "schema", "tool", "json", "text"],
    description: "How the model is held to a JSON shape. With auto, the first of the others that the endpoint takes.",
    default: "auto",
  },
  modelTimeout: { type: "duration", description: "How long one request to a model may take.", default: "2 minutes" },
  modelAttempts: { type: "count", description: "How often a request to a model is tried.", default: 4 },
  modelConcurrency: { type: "count", description: "The most requests to a model at one time.", default: 4 },
  embeddingModel: {
    type: "model",
    description:
      "For search by meaning: owner/name on the Hugging Face hub, a folder such as ./model, a model at embeddingUrl, or none. Xenova/all-MiniLM-L6-v2 when unset.",
  },
  embeddingUrl: { type: "url", description: "An OpenAI-compatible API that embeds in place of the local model." },
  embeddingKey: { type: "secret", description: "The key for embeddingUrl." },
  caBundle: {
    type: "path",
    description: "A PEM file of further authorities to trust for Trino, models, vector servers, sign-in and AgentOps.",
  },
  oauthIssuer: { type: "url", description: "The OAuth issuer that almanac login signs in at." },
  oauthClient: { type: "text", description: "The client id that is registered there for the device flow." },
  oauthScope: {
    type: "text",
    description: "The scopes that almanac login asks for.",
    default: "openid offline_access",
  },
  modelSteps: {
    type: "choice",
    choices: ["off", "on"],
    description: "Whether process.define and apply go on to document and index what they changed.",
    default: "off",
  },
  maxCandidates: {
    type: "count",
    description: "The most rewrites that the optimizer asks a chat model for, repairs included.",
    default: 4,
  },
  modelRows: {
    type: "choice",
    choices: ["off", "on"],
    description: "Whether a chat model may be sent rows of data. Names, SQL and descriptions always go.",
    default: "off",
  },
  outsideServers: {
    type: "path",
    description: "A JSON file of MCP servers whose tools a chat model may use when it answers a question.",
  },
  searchWait: {
    type: "duration",
    description:
      "How long a search waits for the embedding model, and then for the index, before keywords answer alone.",
    default: "30 seconds",
  },
  vectorIndex: {
    type: "choice",
    choices: ["store", "chroma", "teradata"],
    description: "Where the vectors of search are kept.",
    default: "store",
  },
  chromaUrl: { type: "url", description: "The Chroma server.", default: "http://localhost:8000" },
  chromaTenant: { type: "text", description: "The tenant in Chroma.", default: "default_tenant" },
  chromaDatabase: { type: "text", description: "The database in Chroma.", default: "default_database" },
  chromaKey: { type: "secret", description: "The token for chromaUrl." },
  vectorStoreUrl: { type: "url", description: "Teradata Vector Store, for vectorIndex teradata." },
  vectorStoreModel: {
    type: "text",
    description: "The model that it embeds with, such as aws:amazon.titan-embed-text-v2:0.",
  },
  vectorStoreUser: { type: "text", description: "The database user, or OAuth client id, for vectorStoreUrl." },
  vectorStorePassword: { type: "secret", description: "That user's password." },
  vectorStoreToken: { type: "secret", description: "A JWT for vectorStoreUrl." },
  vectorStorePat: { type: "secret", description: "A personal access token for vectorStoreUrl." },
  vectorStoreKeyFile: { type: "path", description: "The PEM key for that token, named as in the console." },
  vectorStoreOrganization: {
    type: "text",
    description: "That token's organization. The host's first label when unset.",
  },
  vectorStoreClientSecret: { type: "secret", description: "An OAuth client secret for vectorStoreUrl." },
  vectorStoreTokenUrl: { type: "url", description: "The OAuth token endpoint for that secret." },
  toolSets: {
    type: "list",
    description: "Operations that MCP lists as tools beside the core ones: a noun such as calendar, store, or all.",
  },
  jobAfter: {
    type: "duration",
    description: "How long an MCP call works before it answers with a job to poll.",
    default: "15 seconds",
  },
  jobLimit: {
    type: "count",
    description: "The most jobs of one user at a time, of which a quarter may be reads. The servers start with 16.",
  },
  host: { type: "text", description: "The address that almanac serve listens on.", default: "127.0.0.1" },
  port: { type: "port", description: "The port of almanac serve. 0 takes any that is free.", default: 4680 },
  token: { type: "secret", description: "A bearer token of 32 characters or more, which almanac serve then asks for." },
  jwtIssuer: { type: "url", description: "The OAuth issuer whose JWTs almanac serve accepts." },
  jwtAudience: { type: "list", description: "The audiences, one of which a JWT must name." },
  jwtAccess: {
    type: "choice",
    choices: ["none", ...accessLevels],
    description: "The access level of a valid JWT that has none of Almanac's scopes, as a platform's own tokens have.",
    default: "none",
  },
  jwksUrl: { type: "url", description: "The issuer's public keys. Found from jwtIssuer when unset." },
  publicUrl: { type: "url", description: "Where clients reach almanac serve, when a proxy stands before it." },
  pathPrefix: {
    type: "text",
    description: "A path, such as /agents/almanac, under which every route answers too. That of publicUrl when unset.",
  },
  databaseLogon: {
    type: "choice",
    choices: ["service", "caller"],
    description: "Whom almanac serve logs on to the database as: the store's own user, or each caller by their JWT.",
    default: "service",
  },
  stateSecret: {
    type: "secret",
    description:
      "32 random characters or more, under which replicas share each caller's conversations and jobs when callers log on.",
  },
  logonLimit: { type: "count", description: "The most callers' logons that are open at one time.", default: 16 },
  logonIdle: { type: "duration", description: "How long a caller's logon stays open unused.", default: "5 minutes" },
  allowedHosts: { type: "list", description: "Further host names that requests may be addressed to." },
  allowedOrigins: { type: "list", description: "The origins whose web pages may call the server." },
  bodyLimit: { type: "size", description: "The largest JSON body of a request.", default: "128MB" },
  uploadLimit: { type: "size", description: "The largest file that a request may upload.", default: "10GB" },
  rateLimit: {
    type: "count",
    description: "Requests a second from one caller. When unset: no limit on loopback, and 10000 elsewhere.",
  },
  requestTimeout: { type: "duration", description: "How long an HTTP request may take in all.", default: "1 hour" },
  shutdownTimeout: {
    type: "duration",
    description: "How long almanac serve lets requests finish once it is told to stop.",
    default: "20 seconds",
  },
  auditLog: {
    type: "path",
    description: "Where almanac serve logs writes. When unset: <store>.audit.log, or for a server ./almanac.audit.log.",
  },
  agentopsUrl: { type: "url", description: "Teradata AgentOps' control plane, such as https://host/one-td." },
  agentopsToken: { type: "secret", description: "A JWT for agentopsUrl. When unset, that of almanac login." },
  agentopsRoutes: { type: "path", description: "A JSON file that corrects the methods and paths of agentopsUrl." },
  logFormat: {
    type: "choice",
    choices: ["text", "json"],
    description: "With json, each line of the log is one object, and almanac serve starts at the log level info.",
    default: "text",
  },
  logLevel: {
    type: "choice",
    choices: ["error", "info", "debug"],
    description: "What is logged to standard error.",
    default: "error",
  },
} as const satisfies Record<string, SettingSpec>;

type Table = typeof settingsTable;
export type SettingName = keyof Table;

type ValueOf<Spec extends SettingSpec> = Spec extends { choices: readonly (infer Choice)[] }
  ? Choice
  : Spec["type"] extends "paths" | "list"
    ? readonly string[]
    : Spec["type"] extends "count" | "port"
      ? number
      : string;

export type Settings = {
  readonly [Name in SettingName]: ValueOf<Table[Name]> | (Table[Name] extends { default: unknown } ? never : undefined);
};

export const settingNames = Object.keys(settingsTable) as SettingName[];

export function isSecret(name: string): boolean {
  return (settingsTable as Readonly<Record<string, SettingSpec>>)[name]?.type === "secret";
}

/** Whether the `store` setting names a server, not a file. Such a value can hold a password: never print it. */
export function isServerUrl(store: string): boolean {
  return /^postgres(ql)?:\/\//i.test(store) || isTeradataUrl(store) || isTrinoUrl(store);
}

export function isTrinoUrl(store: string): boolean {
  return /^trino:\/\//i.test(store);
}

export function isTeradataUrl(store: string): boolean {
  return /^teradata:\/\//i.test(store);
}

/** `lockTimeout` is `ALMANAC_LOCK_TIMEOUT`. */
export function variableOf(name: SettingName): string {
  return `ALMANAC_${name.replaceAll(/[A-Z]/g, "_$&").toUpperCase()}`;
}
