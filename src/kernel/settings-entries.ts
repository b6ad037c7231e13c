import { basename, dirname } from "node:path";
import { distance } from "fastest-levenshtein";
import { AlmanacError, toAlmanacError } from "./errors.ts";
import { type FoundFile, findFiles, ignoresTdfs4ds } from "./settings-files.ts";
import {
  type SettingName,
  type SettingSpec,
  type Settings,
  settingNames,
  settingsTable,
  variableOf,
} from "./settings-table.ts";
import { isTdfs4dsSecret, settingFor, TDFS4DS_PREFIX, translate } from "./settings-tdfs4ds.ts";
import { assignmentsIn, lineAt, readJsonObject, readTextFile, type Values } from "./settings-text.ts";
import { holdsSecret } from "./settings-values.ts";
import { closestNames, didYouMean, quoteList } from "./text.ts";

export interface SettingSources {
  /** Flags or library options: the last word. */
  readonly given: Values;
  /** A JSON file of settings. A `.env` beside it is read too. */
  readonly config?: string | undefined;
  /** Without `config`, look for Almanac's files in the working folder, and for tdfs4ds's where it does. */
  readonly discover?: boolean;
  /** A surface's own defaults, below every other source. */
  readonly defaults?: Partial<Settings>;
}

/** Where a value came from. */
export interface Origin {
  readonly layer: "default" | "json" | "dotenv" | "environment" | "given";
  readonly file?: string | undefined;
  /** The variable or key, as it was written. Several of tdfs4ds's can make one value. */
  readonly key?: string | undefined;
}

export interface Unused extends Origin {
  readonly reason: string;
}

/** What one source says of one setting, not yet checked. */
export interface Entry {
  readonly setting: SettingName;
  readonly value: unknown;
  readonly origin: Origin;
  /** The source, as a message names it. */
  readonly place: string;
  /** What its relative paths start from. */
  readonly folder: string;
  /** Set for a value that is made from tdfs4ds's names. */
  readonly tdfs4ds?: {
    readonly overrides: readonly Origin[];
    readonly outside: boolean;
    /** The `.env` in a parent folder that had a part in it. */
    readonly parentFile: string | undefined;
  };
}

export interface Reading {
  /** Weakest first. */
  readonly entries: Entry[];
  readonly faults: AlmanacError[];
  readonly unused: Unused[];
  readonly files: string[];
}

type Source = Omit<Origin, "key"> & Pick<FoundFile, "outside">;

/** One of tdfs4ds's names in one source. `None` leaves it without a value. */
interface Foreign {
  readonly name: string;
  readonly key: string;
  readonly value: string | undefined;
  readonly source: Source;
}

export const JSON_EXAMPLE = `{ "store": "shop.duckdb" }`;
const PREFIX = "ALMANAC_";
const LAYERS: readonly Origin["layer"][] = ["default", "json", "dotenv", "environment", "given"];
const PLACES = { default: "the defaults", environment: "the environment", given: "the options" };
/** Variables that are no settings: other parts of Almanac, its tests or its clients read them. */
const OTHER_VARIABLES = /^ALMANAC_((SECRET|TEST|MCP)_.*|CONFIG|IGNORE_TDFS4DS|TERADATA_DRIVER|URL)$/;
export const byVariable = new Map(settingNames.map((name) => [variableOf(name), name]));

/** Reads every source, and sorts what it holds into settings, faults and what has no effect. */
export function readEntries({ given, config, discover, defaults }: SettingSources): Reading {
  const reader = new Reader();
  const tableDefaults = settingNames.map((name) => [name, (settingsTable[name] as SettingSpec).default] as const);
  reader.named({ ...Object.fromEntries(tableDefaults), ...defaults }, { layer: "default" });
  for (const found of findFiles(config, discover)) reader.file(found);
  reader.variables(process.env, { layer: "environment" });
  reader.named(given, { layer: "given" });
  return reader.finish();
}

export function unknownSetting(name: string, place?: string): AlmanacError {
  const bare = name.replace(/^(ALMANAC|TDFS4DS)_/i, "");
  const hint =
    didYouMean(settingFor(bare.toUpperCase()) ?? bare.replaceAll(/[-_]/g, ""), settingNames) ||
    ` The settings are ${quoteList(settingNames)}.`;
  return new AlmanacError("INVALID_SETTING", `Unknown setting "${name}"${place ? ` in ${place}` : ""}.${hint}`);
}

class Reader {
  readonly #reading: Reading = { entries: [], faults: [], unused: [], files: [] };
  readonly #foreign: Foreign[] = [];

  file(found: FoundFile): void {
    try {
      if (found.layer === "json") this.#json(found);
      else this.#dotenv(found);
      this.#reading.files.push(found.file);
    } catch (error) {
      this.#refuse(toAlmanacError(error), found);
    }
  }

  named(values: Values, source: Source): void {
    for (const [key, value] of Object.entries(values)) {
      if (value === undefined) continue;
      if (Object.hasOwn(settingsTable, key))
        this.#reading.entries.push(entryOf(key as SettingName, value, key, source));
      else this.#reading.faults.push(unknownSetting(key, placeOf(source)));
    }
  }

  variables(variables: Readonly<Record<string, string | undefined>>, source: Source): void {
    for (const key of Object.keys(variables)) {
      const value = /^(ALMANAC|TDFS4DS)_/i.test(key) ? variables[key] : undefined;
      if (!value || OTHER_VARIABLES.test(key)) continue;
      const setting = byVariable.get(key);
      if (key.toUpperCase().startsWith(TDFS4DS_PREFIX)) this.#addForeign(key, value, source);
      else if (source.outside) this.#skip(key, source, "Outside the working folder, only tdfs4ds's names are read.");
      // Kubernetes sets this for a service that is called almanac.
      else if (setting === "port" && value.startsWith("tcp://")) this.#skip(key, source, "It is a service's address.");
      else if (setting) this.#reading.entries.push(entryOf(setting, value, key, source));
      else this.#unknownVariable(key, source);
    }
  }

  finish(): Reading {
    const strongest = new Map(this.#foreign.map((one) => [one.name, one]));
    const translated = translate((name) => strongest.get(name)?.value);
    const entries = translated.flatMap(({ setting, value, from }): Entry[] => {
      const mentions = this.#foreign.filter(({ name }) => from.includes(name)).toReversed();
      const parts = mentions.filter((one) => strongest.get(one.name) === one);
      const source = parts[0]?.source;
      if (!source) return [];
      const keys = parts
        .toReversed()
        .map((one) => (one.source === source ? one.key : `${one.key} in ${placeOf(one.source)}`));
      const tdfs4ds = {
        overrides: mentions.filter((one) => !parts.includes(one)).map((one) => originOf(one.key, one.source)),
        outside: source.outside !== undefined,
        parentFile: parts.find((one) => one.source.outside === "parent")?.source.file,
      };
      return [{ ...entryOf(setting, value, keys.join(", "), source), tdfs4ds }];
    });
    for (const { name, key, value, source } of strongest.values()) {
      if (value === undefined || translated.some(({ from }) => from.includes(name))) continue;
      const setting = settingFor(name);
      const reason = setting
        ? `With the other values, it does not make a "${setting}".`
        : "It has no meaning in Almanac.";
      this.#skip(key, source, reason);
    }
    // The sort is stable, so Almanac's own names win within a layer.
    const rank = ({ origin }: Entry): number => LAYERS.indexOf(origin.layer);
    return { ...this.#reading, entries: [...entries, ...this.#reading.entries].toSorted((a, b) => rank(a) - rank(b)) };
  }

  #json(found: FoundFile): void {
    const values = readJsonObject(found.file, JSON_EXAMPLE);
    const foreign = isTdfs4dsJson(found, values);
    for (const [key, value] of Object.entries(values)) {
      if (value === null || value === "" || key === "$schema") continue;
      const secret = Object.hasOwn(settingsTable, key) ? holdsSecret(key, value) : foreign && isTdfs4dsSecret(key);
      if (secret) this.#refuse(secretInJson(key, found.file), found, key);
      else if (foreign) this.#addForeign(key, typeof value === "string" ? value : JSON.stringify(value), found);
      else this.named({ [key]: value }, found);
    }
  }

  #dotenv(found: FoundFile): void {
    const { text } = readTextFile(found.file);
    const assignments = assignmentsIn(text);
    // The file is often shared with other programs, whose lines are not for Almanac to judge.
    for (const { 1: key, index } of text.matchAll(/^[^\S\r\n]*(?:\w+[ \t]+|\$env:)?["']?(ALMANAC_\w+)/gim)) {
      if (assignments.some(({ start, end, unclosed }) => start <= index && index < end && !unclosed)) continue;
      const message = `Line ${lineAt(text, index)} of ${found.file} cannot be read. Write it as ${key}=value, and close any quote.`;
      this.#refuse(new AlmanacError("INVALID_SETTING", message), found, key);
    }
    this.variables(Object.fromEntries(assignments.map(({ name, value }) => [name, value])), found);
  }

  /** The environment also holds what platforms and scripts put there, so only a near miss is a fault in it. */
  #unknownVariable(key: string, source: Source): void {
    const bare = key.slice(PREFIX.length).toUpperCase();
    const known = [...byVariable.keys(), "ALMANAC_CONFIG"].map((variable) => variable.slice(PREFIX.length));
    const close = closestNames(bare, known);
    const hint = close[0]
      ? ` Did you mean ${quoteList(
          close.map((name) => PREFIX + name),
          "or",
        )}?`
      : "";
    if (source.layer === "environment" && !close.some((name) => isNearMiss(bare, name))) {
      this.#skip(key, source, `It is no setting.${hint}`);
      return;
    }
    const message = `Unknown variable ${key} in ${placeOf(source)}.${hint || " See: almanac help settings"}`;
    this.#reading.faults.push(new AlmanacError("INVALID_SETTING", message));
  }

  #addForeign(key: string, value: string, source: Source): void {
    if (ignoresTdfs4ds()) return;
    const name = key.toUpperCase().replace(TDFS4DS_PREFIX, "");
    this.#foreign.push({ name, key, value: /^(none|null)$/i.test(value) ? undefined : value, source });
  }

  /** A file that the user did not put here must not stop every command. */
  #refuse(fault: AlmanacError, source: Source, key?: string): void {
    if (source.outside) this.#skip(key, source, fault.message);
    else this.#reading.faults.push(fault);
  }

  #skip(key: string | undefined, source: Source, reason: string): void {
    this.#reading.unused.push({ ...originOf(key, source), reason });
  }
}

function originOf(key: string | undefined, { layer, file }: Source): Origin {
  return { layer, file, key };
}

function placeOf({ layer, file }: Source): string {
  return file ?? PLACES[layer as keyof typeof PLACES];
}

function entryOf(setting: SettingName, value: unknown, key: string, source: Source): Entry {
  const folder = source.file === undefined ? process.cwd() : dirname(source.file);
  return { setting, value, origin: originOf(key, source), place: placeOf(source), folder };
}

/** By its name or, since `--config` can name any file, by its keys. */
export function isTdfs4dsJson({ file, outside }: Pick<FoundFile, "file" | "outside">, values: Values): boolean {
  if (outside || basename(file) === "tdfs4ds.json") return true;
  const keys = Object.keys(values).filter((key) => key !== "schema");
  const isOwn = basename(file) === "almanac.json" || keys.some((key) => Object.hasOwn(settingsTable, key));
  return !isOwn && keys.some((key) => settingFor(key.toUpperCase()));
}

function secretInJson(key: string, file: string): AlmanacError {
  const own = settingNames.find((name) => name === key);
  const variable = own ? variableOf(own) : TDFS4DS_PREFIX + key.toUpperCase();
  const what = own === "store" ? `a password in "store"` : `the secret "${key}"`;
  const message = `${file} holds ${what}. Take it out, and set ${variable} in the environment or in .env.`;
  return new AlmanacError("INVALID_SETTING", message, { setting: own });
}

function isNearMiss(typed: string, name: string): boolean {
  const letters = (word: string): string => word.split("").toSorted().join("");
  return distance(typed, name) <= (name.length > 5 ? 2 : 1) || letters(typed) === letters(name);
}
