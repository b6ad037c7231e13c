import { AlmanacError } from "../../kernel/errors.ts";
import { compareInstants, DAY, formatBriefly, type Instant, now, START_OF_TIME } from "../../kernel/time.ts";
import { type Activity, newestOf } from "./activity.ts";

export interface Completeness {
  /** A horizon that ends by then has all its rows. `undefined` when a source has none at all. */
  readonly upTo: Instant | undefined;
  /** The least advanced source, unless the instant was stated. */
  readonly source?: string;
  /** How many of its rows lie far beyond `upTo`, and did not count. */
  readonly strays?: number;
}

export function statedCompleteness(upTo: Instant): Completeness {
  if (upTo <= now()) return { upTo };
  throw new AlmanacError(
    "INVALID_TIME",
    `"completeUpTo" (${formatBriefly(upTo)}) is in the future, for which no data can be complete. Give "now" or an earlier time.`,
  );
}

/** Leaving strays out can only drop rows, never give one a wrong label. */
export function completenessOf(activities: readonly Activity[]): Completeness {
  const reached = activities.map((activity): Completeness => {
    const { newest, strays } = newestOf(activity);
    // A DATE row appears when its day ends, unless it is inclusive.
    const wait = activity.time.isDate && !activity.time.inclusive ? DAY : 0n;
    return { upTo: newest === undefined ? undefined : newest + wait, source: activity.source, strays };
  });
  const [least] = reached.toSorted((a, b) => compareInstants(a.upTo ?? START_OF_TIME, b.upTo ?? START_OF_TIME));
  return least ?? { upTo: undefined };
}
