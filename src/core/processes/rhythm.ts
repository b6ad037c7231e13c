import { groupBy } from "../../kernel/collections.ts";
import { DAY, type Instant, parseDuration, SECOND } from "../../kernel/time.ts";
import { INSTANT_LIMIT, instantsBetween, shiftIn, type Zone } from "../../kernel/zones.ts";

const UNITS = { day: DAY, hour: 3600n * SECOND, minute: 60n * SECOND };
const MEAN_MONTH_DAYS = 30.44;

const spell = (count: number | bigint, unit: string): string => `${count} ${unit}${Number(count) === 1 ? "" : "s"}`;

/** The step from one instant to the next, in the largest unit that fits. */
function stepOf(from: Instant, to: Instant, zone: Zone): string | undefined {
  const wall = zone.wallOf(to) - zone.wallOf(from);
  const months = Math.round(Number(wall / DAY) / MEAN_MONTH_DAYS);
  if (months > 0 && shiftIn(zone, from, { months, micros: 0n }) === to) return spell(months, "month");
  const length = wall > 0n && wall % DAY === 0n ? wall : to - from;
  const [unit, size] = Object.entries(UNITS).find(([, micros]) => length % micros === 0n) ?? [];
  return unit && size ? spell(length / size, unit) : undefined;
}

const pairsOf = (instants: readonly Instant[]): [Instant, Instant][] =>
  instants.slice(1).map((to, index) => [instants[index] ?? to, to]);

/** The step that more than half of these sorted instants follow, if there are enough of them to tell. */
export function usualStep(instants: readonly Instant[], zone: Zone): string | undefined {
  const pairs = pairsOf(instants);
  const steps = groupBy(pairs, ([from, to]) => stepOf(from, to, zone));
  return [...steps].find(([, own]) => own.length > 1 && own.length * 2 > pairs.length)?.[0];
}

/** The sorted instants, and those left out wherever two of them are a whole number of steps apart. */
export function withSkipped(instants: readonly Instant[], every: string, zone: Zone): Instant[] {
  const step = parseDuration(every);
  const all = instants.slice(0, 1);
  for (const [from, to] of pairsOf(instants)) {
    const room = Math.max(1, INSTANT_LIMIT - all.length);
    const between = shiftIn(zone, from, step, room) > to ? instantsBetween(from, to, step, zone) : [];
    for (const at of between.at(-1) === to ? between.slice(1) : [to]) all.push(at);
  }
  return all;
}

/** Cuts sorted instants into stretches, each of which a backfill by this step would make exactly. */
export function inStretches(instants: readonly Instant[], every: string, zone: Zone): [Instant, ...Instant[]][] {
  const step = parseDuration(every);
  const stretches: [Instant, ...Instant[]][] = [];
  for (const at of instants) {
    const last = stretches.at(-1);
    if (last && shiftIn(zone, last[0], step, last.length) === at) last.push(at);
    else stretches.push([at]);
  }
  return stretches;
}
