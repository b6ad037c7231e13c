import { isSecret, type Settings, settingNames, variableOf } from "./settings-table.ts";
import { splitPassword } from "./store-url.ts";

type Secret = [name: string, value: string];

/** The secrets among a logon's parameters, and each part of its `logdata` that a message might quote alone. */
export function logonSecrets(logon: Readonly<Record<string, string | undefined>>): Secret[] {
  const whole = Object.entries(logon).filter(([name]) => /password$|^logdata$/i.test(name));
  const parts = [...(logon.logdata ?? "").matchAll(/(?:token|password|secret|assertion)=([^&\s]+)|@@(\S+)/gi)];
  return [...whole, ...parts.map(([, named, bare]) => ["logdata", named ?? bare])].filter(isGiven);
}

/** The settings' secrets and those in the store's URL, each after what to call it. */
export function secretsOf(settings: Partial<Settings>): Secret[] {
  const { store = "", teradataLogdata, trinoPostgres = "" } = settings;
  const logon = {
    ...Object.fromEntries(new URLSearchParams(store.split("?")[1])),
    password: splitPassword(store).password,
  };
  return [
    ...logonSecrets(logon).map(([name, value]) => [`the store's ${name}`, value]),
    ...logonSecrets({ logdata: teradataLogdata }).map(([, value]) => [variableOf("teradataLogdata"), value]),
    [`the password in ${variableOf("trinoPostgres")}`, splitPassword(trinoPostgres).password],
    ...settingNames
      .filter((name) => isSecret(name) && name !== "teradataLogdata" && name !== "trinoPostgres")
      .map((name) => [variableOf(name), settings[name]]),
  ].filter(isGiven);
}

function isGiven(secret: unknown[]): secret is Secret {
  return typeof secret[1] === "string" && secret[1] !== "";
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
