import { isSecret, type Settings, settingNames } from "./settings-table.ts";
import { splitPassword } from "./store-url.ts";

/** Strikes the settings' secrets, and those in the store's URL, from text that another program wrote. */
export function redact(text: string, settings: Partial<Settings>): string {
  const { store = "" } = settings;
  const { store: bare, password } = splitPassword(store);
  const logdata = new URLSearchParams(store.split("?")[1]).get("logdata");
  const spellings = [password, logdata, ...settingNames.filter(isSecret).map((name) => settings[name])]
    .filter((secret): secret is string => typeof secret === "string" && secret !== "")
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)])
    .toSorted((a, b) => b.length - a.length);
  const shown = bare === store ? text : text.replaceAll(store, () => bare);
  return spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "***"), shown);
}
