import type { SettingName } from "./settings-table.ts";

export const TDFS4DS_PREFIX = "TDFS4DS_";

/** Gives the value of one of tdfs4ds's settings, by its name without the prefix. */
type Read = (name: string) => string | undefined;

interface Rule {
  /** The names that make the value. */
  readonly from: readonly string[];
  /** Handed their values in that order. Without it, the first that is set. */
  readonly value?: (...values: (string | undefined)[]) => string | undefined;
  readonly when?: (read: Read) => boolean;
}

/** The providers with an OpenAI-compatible API, and where it is unless a URL is given. */
const PROVIDERS: Readonly<Record<string, string | undefined>> = {
  openai: "https://api.openai.com/v1",
  mistralai: "https://api.mistral.ai/v1",
  vllm: undefined,
  "openai-compatible": undefined,
};
const OUTPUT_METHODS: Readonly<Record<string, string>> = {
  json_schema: "schema",
  function_calling: "tool",
  json_mode: "json",
};
const AUTH = "VECTOR_STORE_AUTH_";

const isOn = (value = ""): boolean => /^(true|1|yes|on)$/i.test(value);
const isCompatible = (provider = "vllm"): boolean => Object.hasOwn(PROVIDERS, provider.toLowerCase());
const apiUrl = (url?: string, provider = ""): string | undefined => url ?? PROVIDERS[provider.toLowerCase()];
const chats = (read: Read): boolean => isCompatible(read("INSTRUCT_MODEL_PROVIDER"));

/** What the embedding model leaves unsaid is the chat model's, unless it has another provider. */
function embeddingUrl(...[url, provider, chatUrl, chatProvider]: (string | undefined)[]): string | undefined {
  if (!isCompatible(provider ?? chatProvider)) return undefined;
  return url ?? ((provider ?? chatProvider) === chatProvider ? apiUrl(chatUrl, chatProvider) : apiUrl(url, provider));
}

const EMBEDDING_PLACE = [
  "EMBEDDING_MODEL_URL",
  "EMBEDDING_MODEL_PROVIDER",
  "INSTRUCT_MODEL_URL",
  "INSTRUCT_MODEL_PROVIDER",
];
const embedsAt = (read: Read): string | undefined =>
  read("EMBEDDING_MODEL_MODEL") && embeddingUrl(...EMBEDDING_PLACE.map(read));
const embeds = (read: Read): boolean => embedsAt(read) !== undefined;

/** Almanac takes one credential for Vector Store, and tdfs4ds the first that is complete. */
function credentialOf(read: Read): string | undefined {
  const groups = [["AUTH_TOKEN"], ["PAT_TOKEN", "PEM_FILE"], ["PASSWORD", "USERNAME"]];
  return groups.find((names) => names.every((name) => read(AUTH + name)))?.[0];
}

const credential = (name: string): Rule => ({ from: [AUTH + name], when: (read) => credentialOf(read) === name });

function storeUrl(...[host, user, database, schema, views, logmech]: (string | undefined)[]): string | undefined {
  const name = database ?? schema;
  if (!host || !name || !/^[\w.:[\]-]+$/.test(host)) return undefined;
  const query = Object.entries({ views, logmech })
    .flatMap(([key, value]) => (value ? `${key}=${encodeURIComponent(value)}` : []))
    .join("&");
  return `teradata://${user ? `${encodeURIComponent(user)}@` : ""}${host}/${encodeURIComponent(name)}${query && `?${query}`}`;
}

/** The one table of what tdfs4ds's settings mean here. */
export const tdfs4dsTable: Readonly<Partial<Record<SettingName, Rule>>> = {
  store: { from: ["TD_HOST", "TD_USERNAME", "TD_DATABASE", "SCHEMA", "SCHEMA_VIEW", "TD_LOGMECH"], value: storeUrl },
  teradataPassword: { from: ["TD_PASSWORD"] },
  teradataLogdata: { from: ["TD_LOGDATA"] },
  domain: { from: ["DATA_DOMAIN"] },
  model: { from: ["INSTRUCT_MODEL_MODEL"], when: chats },
  modelUrl: { from: ["INSTRUCT_MODEL_URL", "INSTRUCT_MODEL_PROVIDER"], value: apiUrl, when: chats },
  modelKey: { from: ["INSTRUCT_MODEL_API_KEY"], when: chats },
  modelOutput: { from: ["STRUCTURED_OUTPUT_METHOD"], value: (method = "") => OUTPUT_METHODS[method] ?? method },
  caBundle: { from: ["INSTRUCT_MODEL_CA_BUNDLE", "MCP_SERVER_CA_BUNDLE"] },
  embeddingModel: { from: ["EMBEDDING_MODEL_MODEL"], when: embeds },
  embeddingUrl: { from: EMBEDDING_PLACE, value: embeddingUrl, when: embeds },
  embeddingKey: {
    from: ["EMBEDDING_MODEL_API_KEY", "INSTRUCT_MODEL_API_KEY"],
    // The chat model's key goes to no other server than its own.
    when: (read) =>
      embeds(read) &&
      (read("EMBEDDING_MODEL_API_KEY") !== undefined ||
        serverOf(embedsAt(read)) === serverOf(apiUrl(read("INSTRUCT_MODEL_URL"), read("INSTRUCT_MODEL_PROVIDER")))),
  },
  modelSteps: {
    from: ["UPLOAD_DOCUMENT", "AGENTIC_FEATURES"],
    value: (document, agentic = "true") => (isOn(document) && isOn(agentic) ? "on" : "off"),
  },
  maxCandidates: { from: ["QUERY_OPTIMIZER_MAX_CANDIDATES"] },
  vectorIndex: {
    from: ["VECTOR_STORE_BACKEND", "CHROMA_MODE"],
    value: (backend = "chroma", mode) => (backend === "chroma" && mode !== "server" ? "store" : backend),
  },
  chromaUrl: {
    from: ["CHROMA_HOST", "CHROMA_PORT"],
    value: (host = "localhost", port = "8000") => `${host.includes("://") ? "" : "http://"}${host}:${port}`,
  },
  vectorStoreUrl: { from: [`${AUTH}BASE_URL`] },
  vectorStoreModel: {
    from: ["TERADATA_AI_API_TYPE", "EMBEDDING_MODEL_MODEL"],
    value: (type, model) => type && model && `${type}:${model}`,
  },
  vectorStoreUser: { from: [`${AUTH}USERNAME`, `${AUTH}CLIENT_ID`] },
  vectorStoreToken: credential("AUTH_TOKEN"),
  vectorStorePat: credential("PAT_TOKEN"),
  vectorStoreKeyFile: { from: [`${AUTH}PEM_FILE`] },
  vectorStorePassword: credential("PASSWORD"),
  agentopsToken: { from: ["AGENTOPS_TOKEN"] },
  port: { from: ["SERVE_PORT"] },
  logLevel: {
    from: ["DEBUG_MODE", "DISPLAY_LOGS"],
    value: (debug, display) => (isOn(debug) ? "debug" : isOn(display) ? "info" : "error"),
  },
};

export interface Translated {
  readonly setting: SettingName;
  readonly value: string;
  /** The names that it was made from. */
  readonly from: readonly string[];
}

export function translate(read: Read): Translated[] {
  return Object.entries(tdfs4dsTable).flatMap(([setting, rule]) => {
    const set = rule.from.filter((name) => read(name) !== undefined);
    if (set[0] === undefined || rule.when?.(read) === false) return [];
    const value = rule.value ? rule.value(...rule.from.map(read)) : read(set[0]);
    return value ? [{ setting: setting as SettingName, value, from: rule.value ? set : [set[0]] }] : [];
  });
}

/** The setting that a name, without its prefix, can go into. */
export function settingFor(name: string): string | undefined {
  return Object.entries(tdfs4dsTable).find(([, { from }]) => from.includes(name))?.[0];
}

export function isTdfs4dsSecret(key: string): boolean {
  return /(password|token|api_key|access_key|secret|logdata|_headers)$/i.test(key);
}

/** The host and port of a URL. */
export function serverOf(url: unknown): string | undefined {
  return typeof url === "string" && URL.canParse(url) ? new URL(url).host.toLowerCase() : undefined;
}
