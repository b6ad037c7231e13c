import { fold } from "../../../kernel/text.ts";
import { type Sql, sql } from "../../sql/fragment.ts";
import type { Labels } from "../engine.ts";

/** The first three are names that Teradata reserves for these meanings, so its own tools understand them. */
const NAMES = {
  application: "ApplicationName",
  operation: "Action",
  user: "ClientUser",
  process: "AlmanacProcess",
  version: "AlmanacVersion",
  runAt: "AlmanacRunAt",
  store: "AlmanacStore",
  batch: "AlmanacBatch",
} as const satisfies Record<keyof Labels | "application" | "store", string>;

const LONGEST_VALUE = 256;

/** A band has no escapes, so what would end a pair is percent-encoded. */
function bandValue(value: string): string {
  const encoded = value.trim().replaceAll(/[%;=\p{Cc}]/gu, (character) => encodeURIComponent(character));
  return encoded.slice(0, LONGEST_VALUE).replace(/[\uD800-\uDBFF]$/, "");
}

export function bandPair(label: keyof typeof NAMES, value: string): string {
  return `${NAMES[label]}=${bandValue(value)};`;
}

/** @param logged - A band as the query log has it, with the scope of each part in front. */
export function labelIn(logged: string, label: keyof typeof NAMES): string | undefined {
  return new RegExp(`(?:^|[; ])${NAMES[label]}=([^;]*);`).exec(logged)?.[1];
}

/** Tags all later requests of a connection, for the query log and for workload rules. */
export function setQueryBand(labels: Labels, database: string): Sql {
  const values: Readonly<Record<string, string | number | undefined>> = {
    ...labels,
    application: "Almanac",
    store: fold(database),
  };
  const pairs = Object.entries(NAMES).flatMap(([label, name]) => {
    const value = bandValue(String(values[label] ?? ""));
    return value === "" ? [] : `${name}=${value};`;
  });
  return sql`set query_band = ${pairs.join("")} for session`;
}
