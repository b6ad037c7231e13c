import { unescape as decode } from "node:querystring";
import { isServerUrl, isTeradataUrl, isTrinoUrl } from "./settings-table.ts";

/** The variables that can log on to a store's server. The first is for a password. */
export function logonVariablesOf(store: string): [password: string, ...others: string[]] {
  if (isTeradataUrl(store)) return ["ALMANAC_TERADATA_PASSWORD", "ALMANAC_TERADATA_LOGDATA"];
  return isTrinoUrl(store) ? ["ALMANAC_TRINO_PASSWORD", "ALMANAC_TRINO_TOKEN"] : ["PGPASSWORD"];
}

/** A URL can hold its password after the user's name, or as a parameter. Its other secrets are left out too. */
export function splitPassword(location: string): { store: string; password?: string | undefined } {
  const [, scheme, user, authority = "", query] = /^(.*?:\/\/)(?:(.*)@)?([^?]*)(?:\?(.*))?$/s.exec(location) ?? [];
  if (!isServerUrl(location)) return { store: location };
  const [name, ...secret] = user?.split(":") ?? [];
  const parameters = query?.split("&") ?? [];
  const kept = parameters.filter((parameter) => !/^(\w*password|logdata)=/i.test(decode(parameter)));
  const password = new URLSearchParams(query).get("password") || decode(secret.join(":")) || undefined;
  const store = `${scheme}${name === undefined ? "" : `${name}@`}${authority}${kept.length > 0 ? `?${kept.join("&")}` : ""}`;
  return { store, password };
}

/** Whether a password has a bare slash or the like. Its rest would be read as the database's name, which messages show. */
export function hasStrayAt(url: string): boolean {
  return /^[^/]*\/\/[^/?#]*[/?#].*@/s.test(url);
}
