import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { AlmanacError, toAlmanacError } from "./errors.ts";
import { absolutePath } from "./paths.ts";
import {
  isSecret,
  isServerUrl,
  type SettingName,
  type SettingSpec,
  type Settings,
  settingNames,
  settingsTable,
  variableOf,
} from "./settings-table.ts";
import { didYouMean, quoteList } from "./text.ts";
import { parseDuration } from "./time.ts";

type Values = Readonly<Record<string, unknown>>;

export interface SettingSources {
  /** Flags or library options: the last word. */
  readonly given: Values;
  /** A JSON file of settings. A `.env` beside it is read too. */
  readonly config?: string | undefined;
  /** Without `config`, look for `almanac.json` and `.env` in the working folder. */
  readonly discover?: boolean;
  /** A surface's own defaults, below every other source. */
  readonly defaults?: Partial<Settings>;
}

interface Layer extends Origin {
  readonly origin: string;
  /** What the layer's relative paths start from. */
  readonly folder: string;
  readonly values: Values;
}

/** Where a value came from. */
export interface Origin {
  readonly layer: "default" | "json" | "dotenv" | "environment" | "given";
  readonly file?: string | undefined;
  /** The variable or key, as it was written. */
  readonly key?: string | undefined;
}

export interface ResolvedSettings {
  /** Without the faulty values. */
  readonly settings: Settings;
  /** For each setting with a value: its origin, then those that it overrides. */
  readonly origins: Readonly<Partial<Record<SettingName, readonly Origin[]>>>;
  /** No message quotes a value. `details.setting` names the setting, where there is one. */
  readonly faults: readonly AlmanacError[];
}

/** Later sources win: defaults, the JSON file, `.env`, the environment, then what was given. */
export function loadSettings(sources: SettingSources): Settings {
  const { settings, faults } = resolveSettings(sources);
  if (faults[0]) throw faults[0];
  return settings;
}

/** As `loadSettings`, but it goes on past every fault, and tells where each value came from. */
export function resolveSettings(sources: SettingSources): ResolvedSettings {
  const folder = process.cwd();
  const faults: AlmanacError[] = [];
  const tableDefaults = settingNames.map((name) => [name, (settingsTable[name] as SettingSpec).default] as const);
  const defaults = { ...Object.fromEntries(tableDefaults), ...sources.defaults };
  const layers: Layer[] = [
    { layer: "default", origin: "the defaults", folder, values: defaults },
    ...fileLayers(sources, faults),
    { layer: "environment", origin: "the environment", folder, values: fromVariables(process.env) },
    { layer: "given", origin: "the options", folder, values: sources.given },
  ];
  const settings: Record<string, unknown> = {};
  const origins: Record<string, Origin[]> = {};
  for (const source of layers) {
    const { layer, file } = source;
    for (const [name, value] of Object.entries(source.values)) {
      if (value === undefined) continue;
      collecting(faults, () => {
        settings[name] = readSetting(name, value, source);
        const key = layer === "dotenv" || layer === "environment" ? variableOf(name as SettingName) : name;
        origins[name] = [{ layer, file, key }, ...(origins[name] ?? [])];
      });
    }
  }
  return { settings: settings as Settings, origins, faults };
}

function collecting<T>(faults: AlmanacError[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    faults.push(toAlmanacError(error));
    return undefined;
  }
}

function fileLayers(
  { config = process.env.ALMANAC_CONFIG, discover }: SettingSources,
  faults: AlmanacError[],
): Layer[] {
  if (!config && !discover) return [];
  const file = resolve(config || "almanac.json");
  const folder = dirname(file);
  const envFile = join(folder, ".env");
  const layers: Layer[] = [];
  if (config || existsSync(file)) {
    const values = collecting(faults, () => withoutSecrets(readJsonObject(file, `{ "store": "shop.duckdb" }`), file));
    layers.push({ layer: "json", file, origin: file, folder, values: values ?? {} });
  }
  const values = fromVariables(collecting(faults, () => readEnvFile(envFile)) ?? {});
  layers.push({ layer: "dotenv", file: envFile, origin: envFile, folder, values });
  return layers;
}

function readText(file: string): string {
  return new TextDecoder().decode(readFileSync(file));
}

/** A missing file has no variables. */
export function readEnvFile(file: string): Record<string, string | undefined> {
  return existsSync(file) ? (parseEnv(readText(file)) as Record<string, string>) : {};
}

export function readJsonObject(file: string, example: string): Values {
  if (!existsSync(file)) {
    throw new AlmanacError("FILE_NOT_FOUND", `There is no config file at ${file}. Check the path.`);
  }
  try {
    const values: unknown = JSON.parse(readText(file));
    if (typeof values === "object" && values !== null && !Array.isArray(values)) return values as Values;
  } catch (error) {
    // The parser's own message quotes the file, which could hold a secret.
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new AlmanacError("INVALID_SETTING", `${file} must hold one JSON object, such as ${example}.`);
}

function withoutSecrets(values: Values, file: string): Values {
  const secret = settingNames.find((name) => isSecret(name) && name in values);
  if (secret === undefined) return values;
  throw new AlmanacError(
    "INVALID_SETTING",
    `${file} holds the secret "${secret}". Take it out, and set ${variableOf(secret)} in the environment or in .env.`,
  );
}

function fromVariables(variables: Values): Values {
  return Object.fromEntries(settingNames.map((name) => [name, variables[variableOf(name)] || undefined]));
}

function readSetting(name: string, value: unknown, { origin, folder }: Layer): unknown {
  const known = settingNames.find((candidate) => candidate === name);
  if (!known) {
    const hint = didYouMean(name, settingNames) || ` The settings are ${quoteList(settingNames)}.`;
    throw new AlmanacError("INVALID_SETTING", `Unknown setting "${name}" in ${origin}.${hint}`);
  }
  const spec: SettingSpec = settingsTable[known];
  const invalid = (expected: string): never => {
    throw new AlmanacError("INVALID_SETTING", `The setting "${name}" in ${origin} must be ${expected}.`, {
      setting: name,
    });
  };
  const text = (from: unknown): string => (typeof from === "string" && from !== "" ? from : invalid("text"));
  switch (spec.type) {
    case "text":
      return text(value);
    case "secret":
      // A header that cannot be sent fails with a message that quotes it.
      return /^[!-~]+$/.test(text(value).trim()) ? text(value).trim() : invalid("one word of plain ASCII");
    case "url":
      return URL.canParse(text(value)) && /^https?:\/\/[^/@]+(\/|$)/i.test(text(value))
        ? value
        : invalid("a URL that starts with https:// or http://, with no password in it");
    case "location":
      if (isServerUrl(text(value))) return value;
      // A mistyped URL must not pass for a path, which messages would show with its password.
      return /\w\w:\/\/|^(postgres(ql)?|teradata):|\b(password|logdata)=/i.test(text(value))
        ? invalid("the path of a DuckDB file, or a URL that starts with postgres:// or teradata://")
        : absolutePath(folder, text(value));
    case "model":
      return /^(\.\.?|~)([/\\]|$)/.test(text(value)) ? absolutePath(folder, text(value)) : value;
    case "path":
      return absolutePath(folder, text(value));
    case "list":
      return (Array.isArray(value) ? value : text(value).split(",")).map((item) => text(text(item).trim()));
    case "port":
      return /^\d+$/.test(String(value)) && Number(value) < 65_536 ? Number(value) : invalid("a port, from 0 to 65535");
    case "paths":
      return (Array.isArray(value) ? value : text(value).split(delimiter)).map((path) =>
        absolutePath(folder, text(path)),
      );
    case "count":
      return Number.isInteger(Number(value)) && Number(value) > 0 ? Number(value) : invalid("a whole number above 0");
    case "size":
      return /^\d+(\.\d+)? ?[KMGT]i?B$/i.test(text(value)) ? value : invalid("a size, such as 4GB");
    case "choice":
      return spec.choices?.includes(text(value)) ? value : invalid(quoteList(spec.choices ?? [], "or"));
    case "duration":
      try {
        return parseDuration(text(value)).months === 0 ? value : invalid("");
      } catch {
        return invalid(`a duration in seconds, minutes, hours or days, such as "30 seconds"`);
      }
  }
}

/** A duration setting, for a timer. Timers overflow after 24 days. */
export function millisecondsOf(duration: string): number {
  return Math.min(Number(parseDuration(duration).micros / 1000n), 2 ** 31 - 1);
}

/** A size setting, such as `4GB` or `512MiB`. */
export function bytesOf(size: string): number {
  const [, unit = "", binary] = /([KMGT])(I?)B$/.exec(size.toUpperCase()) ?? [];
  return Number.parseFloat(size) * (binary ? 1024 : 1000) ** ("KMGT".indexOf(unit) + 1);
}
