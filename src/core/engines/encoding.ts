import { formatDay, formatInstant, type Instant, SECOND } from "../../kernel/time.ts";
import type { Value } from "./engine.ts";

/** What `Date`, and so `formatInstant`, can hold. */
const PRINTABLE = 8_640_000_000_000n * SECOND;

export function encodeInteger(value: bigint | string): Value {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

export function encodeFloat(value: number): Value {
  return Number.isFinite(value) ? value : String(value);
}

export function encodeTime(at: Instant, { isDate, isFinite }: { isDate: boolean; isFinite: boolean }): Value {
  if (!isFinite || at > PRINTABLE || at < -PRINTABLE) return at > 0n ? "infinity" : "-infinity";
  return isDate ? formatDay(at) : formatInstant(at);
}
