import type { Value } from "./model.ts";

export type Sort = "integer" | "date" | "timestamp" | "unknown";

function sortOfType(type: string): Sort {
  if (/^u?(byte|tiny|small|big|huge)?int(eger|\d)?$/i.test(type)) return "integer";
  return /^date$/i.test(type) ? "date" : /^timestamp[^[]*$/i.test(type) ? "timestamp" : "unknown";
}

/** As much of a value's type as the wording depends on. */
export function sortOf(value: Value | undefined, sumsWhole = false): Sort {
  switch (value?.kind) {
    case "instant":
      return "timestamp";
    case "column":
    case "cast":
      return sortOfType(value.type);
    case "literal":
      return value.type === "number" && /^-?\d+$/.test(value.text) ? "integer" : "unknown";
    case "optional":
      return sortOf(value.value, sumsWhole);
    case "aggregate":
    case "window": {
      if ("sql" in value.measure) return "unknown";
      const [name, first] = [value.measure.name, value.measure.args[0]];
      // Elsewhere, the sum of bigints is a decimal.
      const widens = !sumsWhole && first !== undefined && "type" in first && /big|8/i.test(first.type);
      if (name === "count") return "integer";
      if (name === "sum") return first && "type" in first && !widens ? sortOf(first) : "unknown";
      return /^(min|max|lag|lead|first_value|last_value)$/.test(name) ? sortOf(first) : "unknown";
    }
    case "call": {
      const [first = "unknown", second] = value.args.map((arg) => sortOf(arg, sumsWhole));
      if (value.name.startsWith("date_trunc")) return "timestamp";
      if (/^(date|whole)_diff day$/.test(value.name)) return "integer";
      if (/^(add|sub)$/.test(value.name) && isDuration(value.args[1]) && isTime(value.args[0])) return "timestamp";
      return /^(add|sub|mul|whole_div|nullif|coalesce|greatest|least)$/.test(value.name) &&
        first === second &&
        (first === "integer" || value.name !== "sub")
        ? first
        : "unknown";
    }
    default:
      return "unknown";
  }
}

export const isTime = (value: Value | undefined): boolean => ["date", "timestamp"].includes(sortOf(value));
export const isDuration = (value: Value | undefined): boolean => value?.kind === "literal" && value.type === "duration";
