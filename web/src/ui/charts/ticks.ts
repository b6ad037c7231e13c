/** In milliseconds. */
export const DAY = 86_400_000;
const [MINUTE, HOUR] = [60_000, 3_600_000];
const FIXED_STEPS = [1000, 10_000, MINUTE, 10 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 60_000];

const inUtc = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat("en", { timeZone: "UTC", hourCycle: "h23", ...options });
const CLOCK = inUtc({ hour: "2-digit", minute: "2-digit" });
const SECONDS = inUtc({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
const DAYS = inUtc({ month: "short", day: "numeric" });
const MONTHS = inUtc({ month: "short", year: "numeric" });

/** The multiples of `step` from `from` to `to`. */
function multiples(from: number, to: number, step: number): number[] {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Labels for at most about `most` round times in UTC, by their milliseconds. */
export function timeTicks(from: number, to: number, most: number): Map<number, string> {
  const least = (to - from) / most;
  const step = FIXED_STEPS.find((length) => length >= least);
  if (step !== undefined) {
    const label = (at: number): string => (at % DAY === 0 ? DAYS : step < MINUTE ? SECONDS : CLOCK).format(at);
    return new Map(multiples(from, to, step).map((at) => [at, label(at)]));
  }
  const monthOf = (at: number): number => (new Date(at).getUTCFullYear() - 2000) * 12 + new Date(at).getUTCMonth();
  const months = MONTH_STEPS.find((count) => count * 30 * DAY >= least) ?? 1;
  const starts = multiples(monthOf(from - 1) + 1, monthOf(to), months).map((month) => Date.UTC(2000, month));
  return new Map(starts.map((at) => [at, MONTHS.format(at)]));
}

/** Round numbers at equal steps, the first at or below `low` and the last at or above `high`. */
export function numberTicks(low: number, high: number, most: number): number[] {
  const least = high / most - low / most || Math.abs(high) || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
  const first = Math.floor(low / step);
  const length = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(15)));
}
