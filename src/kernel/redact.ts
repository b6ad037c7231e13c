import { isSecret, type Settings, settingNames, variableOf } from "./settings-table.ts";
import { splitPassword } from "./store-url.ts";

/** The settings' secrets and those in the store's URL, each after what to call it. */
export function secretsOf(settings: Partial<Settings>): [name: string, value: string][] {
  const { store = "" } = settings;
  const all: [string, unknown][] = [
    ["the store's password", splitPassword(store).password],
    ["the store's logdata", new URLSearchParams(store.split("?")[1]).get("logdata")],
    ...settingNames.filter(isSecret).map((name): [string, unknown] => [variableOf(name), settings[name]]),
  ];
  return all.filter((secret): secret is [string, string] => typeof secret[1] === "string" && secret[1] !== "");
}

/** As it is, in JSON and in a URL. */
export function spellingsOf(secret: string): string[] {
  return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)];
}

/** Strikes the settings' secrets, and those in the store's URL, from text that another program wrote. */
export function redact(text: string, settings: Partial<Settings>): string {
  const { store = "" } = settings;
  const bare = splitPassword(store).store;
  const spellings = secretsOf(settings)
    .flatMap(([, secret]) => spellingsOf(secret))
    .toSorted((a, b) => b.length - a.length);
  const shown = bare === store ? text : text.replaceAll(store, () => bare);
  return spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "***"), shown);
}
