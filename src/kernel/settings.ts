import { groupBy } from "./collections.ts";
import { type AlmanacError, toAlmanacError } from "./errors.ts";
import { type Entry, type Origin, readEntries, type SettingSources, type Unused } from "./settings-entries.ts";
import { type SettingName, type Settings, settingNames } from "./settings-table.ts";
import { serverOf } from "./settings-tdfs4ds.ts";
import { readSetting } from "./settings-values.ts";
import { parseDuration } from "./time.ts";

export type { Origin, SettingSources } from "./settings-entries.ts";
export { readEnvFile, readJsonObject } from "./settings-text.ts";

export interface ResolvedSettings {
  /** Without the faulty values. */
  readonly settings: Settings;
  /** For each setting with a value: its origin, then those that it overrides. */
  readonly origins: Readonly<Partial<Record<SettingName, readonly Origin[]>>>;
  /** No message quotes a value. `details.setting` names the setting, where there is one. */
  readonly faults: readonly AlmanacError[];
  /** The files that were read, weakest first. */
  readonly files: readonly string[];
  /** What is set to no effect, and is no fault. */
  readonly unused: readonly Unused[];
}

/** The setting that says where each secret is sent. */
const SENT_TO: Readonly<Partial<Record<SettingName, SettingName>>> = {
  teradataPassword: "store",
  teradataLogdata: "store",
  trinoPassword: "store",
  trinoToken: "store",
  modelKey: "modelUrl",
  embeddingKey: "embeddingUrl",
  chromaKey: "chromaUrl",
  vectorStorePassword: "vectorStoreUrl",
  vectorStoreToken: "vectorStoreUrl",
  vectorStorePat: "vectorStoreUrl",
  vectorStoreClientSecret: "vectorStoreUrl",
};

/** Later sources win: defaults, the JSON file, `.env`, the environment, then what was given. */
export function loadSettings(sources: SettingSources): Settings {
  const { settings, faults } = resolveSettings(sources);
  if (faults[0]) throw faults[0];
  return settings;
}

/** As `loadSettings`, but it goes on past every fault, and tells where each value came from. */
export function resolveSettings(sources: SettingSources): ResolvedSettings {
  const { entries, faults, files, unused } = readEntries(sources);
  const valid = entries.flatMap((entry): Entry[] => {
    try {
      return [{ ...entry, value: readSetting(entry.setting, entry.value, entry.place, entry.folder) }];
    } catch (error) {
      // What is right for tdfs4ds must not stop Almanac.
      if (entry.tdfs4ds) unused.push({ ...entry.origin, reason: toAlmanacError(error).message });
      else faults.push(toAlmanacError(error));
      return [];
    }
  });
  const strongestFirst = groupBy(valid.toReversed(), ({ setting }) => setting);
  const settings: Record<string, unknown> = {};
  const origins: Record<string, Origin[]> = {};
  for (const name of settingNames) {
    const rivals = strongestFirst.get(name) ?? [];
    const address = SENT_TO[name];
    const kept = rivals.filter((entry) => {
      const reason = address ? whyWithheld(entry, strongestFirst.get(address) ?? []) : whyNotTheStore(entry, rivals);
      if (reason) unused.push({ ...entry.origin, reason });
      return !reason;
    });
    if (!kept[0]) continue;
    settings[name] = kept[0].value;
    origins[name] = kept.flatMap(({ origin, tdfs4ds }) => [origin, ...(tdfs4ds?.overrides ?? [])]);
  }
  return { settings: settings as Settings, origins, faults, files, unused };
}

const namesStore = ({ setting, tdfs4ds, origin }: Entry): boolean =>
  setting === "store" && !tdfs4ds && origin.layer !== "default";

/** Whoever moves from tdfs4ds has both stores, and writes to the wrong one cannot be taken back. */
function whyNotTheStore(entry: Entry, rivals: readonly Entry[]): string | undefined {
  return entry.tdfs4ds && rivals.some(namesStore) ? `The setting "store" is given by Almanac's own name.` : undefined;
}

/** A secret goes only where it was meant to. `addresses` has the strongest first. */
function whyWithheld(secret: Entry, addresses: readonly Entry[]): string | undefined {
  const address = addresses.find(namesStore) ?? addresses[0];
  if (!address) return undefined;
  const { setting, value } = address;
  const parent = address.tdfs4ds?.parentFile;
  if (parent !== undefined && secret.origin.file !== parent) {
    return `The setting "${setting}" comes from ${parent}, in a parent folder, and gets no secret from elsewhere. Put both in one place.`;
  }
  if (!secret.tdfs4ds || address.tdfs4ds) return undefined;
  const theirs = addresses.find(({ tdfs4ds }) => tdfs4ds);
  const meant = theirs ? serverOf(theirs.value) === serverOf(value) : !secret.tdfs4ds.outside;
  return meant ? undefined : `It is for tdfs4ds's server, and the setting "${setting}" names another.`;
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
