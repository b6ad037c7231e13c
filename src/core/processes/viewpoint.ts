import { AlmanacError } from "../../kernel/errors.ts";
import { itemNamed } from "../../kernel/record.ts";
import { type Duration, type Instant, parseDuration, shift } from "../../kernel/time.ts";
import type { Segment } from "../segments/segments.ts";
import type { Viewpoint } from "../sql/bindings.ts";
import { previousOf } from "./increments.ts";
import type { ProcessSettings } from "./process.ts";

export const UNBOUNDED = "unbounded";

/** A lookback as it is stored. An offset of `-7 days` and a lookback of `7 days` are the same thing. */
export function normalLookback(text: string): string {
  const length = text.trim().replace(/^-\s*/, "");
  if (length.toLowerCase() === UNBOUNDED) return UNBOUNDED;
  if (length === "0") return "0 days";
  try {
    parseDuration(length);
  } catch (error) {
    if (!(error instanceof AlmanacError)) throw error;
    throw new AlmanacError(error.code, `${error.message} A lookback can also be "0" or "${UNBOUNDED}".`);
  }
  return length;
}

/** How far back a process reads a source, known as `domain.name`; `undefined` for all the way. */
export function lookbackOf(
  { lookback, lookbacks, incremental }: ProcessSettings,
  source?: string,
): Duration | undefined {
  const own = source === undefined ? undefined : itemNamed(lookbacks, source);
  const text = own ?? lookback ?? (incremental ? "0 days" : UNBOUNDED);
  return text === UNBOUNDED ? undefined : parseDuration(text);
}

/** What a run sees follows from its definition and its instant alone, and never from which other runs there are. */
export function viewpointOf(settings: ProcessSettings, at: Instant, segment?: Segment): Viewpoint {
  const previous = settings.incremental ? previousOf(settings, at) : undefined;
  return {
    at,
    segment,
    previous,
    since({ domain, name, spec }) {
      const lookback = lookbackOf(settings, `${domain}.${name}`);
      // An inclusive row stamped $previous belonged to the run before, unless validTime clipped it from that one.
      const wasSeen = previous !== undefined && spec.time?.inclusive && settings.validTime === undefined;
      return lookback && shift(previous ?? at, lookback, -1) + (wasSeen ? 1n : 0n);
    },
  };
}
