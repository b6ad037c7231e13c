import type { Output } from "../../api/types.ts";
import { formatNumber, plural } from "../../ui/format.ts";

export type Pipeline = Output<"prep.show">;

const MOST_IN_LIST = 40;

export function originInWords({ fittedOn, imported }: Pick<Pipeline, "fittedOn" | "imported">): string {
  const parts = [
    fittedOn?.from,
    fittedOn?.split !== undefined && `split ${fittedOn.split}`,
    fittedOn?.rows !== undefined && plural(fittedOn.rows, "row"),
    imported && "imported",
  ];
  return parts.filter(Boolean).join(", ");
}

/** `excludeTypes` and `one_hot` as words. */
export const keyInWords = (key: string): string =>
  key.replaceAll("_", " ").replaceAll(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

/** A step's options or a preprocessor's fitted values, whatever their shape. */
export function inWords(value: unknown, isNested = false): string {
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
  if (typeof value === "string") return value === "" ? "(empty)" : value;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object" || value === null) return "NULL";
  const text = Array.isArray(value)
    ? listInWords(value)
    : Object.entries(value)
        .map(([key, part]) => `${keyInWords(key)}: ${inWords(part, !Array.isArray(part))}`)
        .join(" · ");
  return isNested ? `(${text})` : text;
}

function listInWords(values: readonly unknown[]): string {
  const shown = values.slice(0, MOST_IN_LIST).map((one) => inWords(one, true));
  const rest = values.length - shown.length;
  return (shown.join(", ") || "none") + (rest > 0 ? ` and ${formatNumber(rest)} more` : "");
}
