import type { Value } from "../api/types.ts";

export { plural } from "../../../src/kernel/text.ts";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const RELATIVE = new Intl.RelativeTimeFormat("en");
const UNITS = Object.entries({ year: 31_557_600, month: 2_629_800, day: 86_400, hour: 3600, minute: 60 });

/** For counts and statistics. Stored values go through `formatValue`, which does not round. */
export const formatNumber = (value: number): string => (Math.abs(value) < 1 ? SMALL : WHOLE).format(value);
export const formatCompact = (value: number): string => COMPACT.format(value);
export const formatShare = (share: number): string => PERCENT.format(share);

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${SMALL.format(milliseconds)} ms`;
  if (milliseconds < 120_000) return `${SMALL.format(milliseconds / 1000)} s`;
  return `${formatNumber(Math.round(milliseconds / 60_000))} min`;
}

/** An ISO time in UTC, without the parts that are zero. A `Date` would lose its microseconds. */
export function formatInstant(iso: string): string {
  return iso
    .replace(/(\.0+)?Z$/, "")
    .replace(/T00:00:00$/, "")
    .replace(/(T\d\d:\d\d):00$/, "$1")
    .replace("T", " ");
}

export function formatAgo(iso: string): string {
  const seconds = (Date.parse(iso) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return size ? RELATIVE.format(Math.trunc(seconds / size), unit as Intl.RelativeTimeFormatUnit) : "just now";
}

/** @param type - The column's, to tell a time from text that looks like one. */
export function formatValue(value: Value | undefined, type = ""): string {
  if (value === null || value === undefined) return "NULL";
  if (typeof value === "object") return JSON.stringify(value);
  return typeof value === "string" && /^timestamp/i.test(type) ? formatInstant(value) : String(value);
}

/** A feature's name without its process. */
export const columnOf = ({ name, process }: Readonly<Record<"name" | "process", string>>): string =>
  name.slice(process.length + 1);
