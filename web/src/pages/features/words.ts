import type { Value } from "../../api/types.ts";
import { formatInstant, formatValue } from "../../ui/format.ts";
import type { Period } from "./types.ts";

const WHY_NONE = {
  absent: "No value",
  expired: "Expired",
  before_first_run: "Before the first run",
  not_computed: "Not computed",
  null_key: "The key is NULL",
};

/** Without the noise in a float's last digits, and with an empty text made visible. */
export function spellValue(value: Value | undefined, type: string): string {
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(12)));
  return value === "" ? '""' : formatValue(value, type);
}

export function spellReading({ value, status }: Pick<Period, "value" | "status">, type: string): string {
  if (status === "stored") return spellValue(value, type);
  return value === null ? WHY_NONE[status] : `${WHY_NONE[status]}, so the default ${spellValue(value, type)}`;
}

export function spellPeriod({ from, to }: Pick<Period, "from" | "to">): string {
  if (from === null) return to === null ? "at all times" : `until ${formatInstant(to)}`;
  return to === null ? `from ${formatInstant(from)} on` : `from ${formatInstant(from)} until ${formatInstant(to)}`;
}
