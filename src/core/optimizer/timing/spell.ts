import type { Timing } from "./timing.ts";

const figure = (value = 0): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** Such as "4.2x as fast (840 ms to 200 ms over 4 pairs of runs)". */
export function spellTiming({ basis, outcome, speedUp = 1, bound, originalMs, candidateMs, pairs }: Timing): string {
  if (outcome === "unknown")
    return basis === "execution" ? "too few runs ended within the time limits" : "the plans state no cost";
  const least = bound ? "at least " : "";
  const [better, worse] = basis === "execution" ? ["as fast", "as slow"] : ["cheaper", "dearer"];
  const finding = {
    faster: `${least}${figure(speedUp)}x ${better}`,
    slower: `${least}${figure(1 / speedUp)}x ${worse}`,
    no_gain: `no clear gain, at ${figure(speedUp)}x`,
  }[outcome];
  return basis === "execution"
    ? `${finding} (${figure(originalMs)} ms to ${figure(candidateMs)} ms over ${pairs} pairs of runs)`
    : `${finding} (by the planner's estimates; neither was timed)`;
}
