import { delimiter } from "node:path";
import { AlmanacError } from "./errors.ts";
import { absolutePath } from "./paths.ts";
import { isSecret, isServerUrl, type SettingName, type SettingSpec, settingsTable } from "./settings-table.ts";
import { splitPassword } from "./store-url.ts";
import { quoteList } from "./text.ts";
import { parseDuration } from "./time.ts";

/** Whether the value is a secret, or a store's URL with one in it. */
export function holdsSecret(name: string, value: unknown): boolean {
  return isSecret(name) || (name === "store" && typeof value === "string" && splitPassword(value).store !== value);
}

/**
 * Checks a value, and gives it in the form that `Settings` has.
 *
 * @param origin - Names its place in a message, which never quotes the value.
 * @param folder - What a relative path starts from.
 */
export function readSetting(name: SettingName, value: unknown, origin: string, folder: string): unknown {
  const spec: SettingSpec = settingsTable[name];
  const invalid = (expected: string): never => {
    throw new AlmanacError("INVALID_SETTING", `The setting "${name}" in ${origin} must be ${expected}.`, {
      setting: name,
    });
  };
  const text = (from: unknown): string => (typeof from === "string" && from !== "" ? from : invalid("text"));
  if (typeof value === "string" && value.includes("\uFFFD")) invalid("saved as UTF-8");
  switch (spec.type) {
    case "text":
      return text(value);
    case "secret":
      if (name === "trinoPostgres" && !/^postgres(ql)?:\/\//i.test(text(value).trim()))
        invalid("a URL that starts with postgres://");
      if (/(Password|Logdata|Postgres)$/.test(name))
        return /\p{Cc}/u.test(text(value).trim()) ? invalid("one line") : text(value).trim();
      // A header that cannot be sent fails with a message that quotes it.
      return /^[!-~]+$/.test(text(value).trim()) ? text(value).trim() : invalid("one word of plain ASCII");
    case "url":
      return URL.canParse(text(value)) && /^https?:\/\/[^/@]+(\/|$)/i.test(text(value))
        ? value
        : invalid("a URL that starts with https:// or http://, with no password in it");
    case "location":
      if (isServerUrl(text(value))) return value;
      // A mistyped URL must not pass for a path, which messages would show with its password.
      return /\w\w:\/\/|^(postgres(ql)?|teradata|trino):|\b(password|logdata)=/i.test(text(value))
        ? invalid("the path of a DuckDB file, or a URL that starts with postgres://, teradata:// or trino://")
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
      return /^\d+$/.test(String(value)) && Number(value) > 0 ? Number(value) : invalid("a whole number above 0");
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
