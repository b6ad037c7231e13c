import { AlmanacError } from "../../kernel/errors.ts";
import { compareInstants, DAY, formatBriefly, type Instant, now, START_OF_TIME } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { feedsAmong, newestTime } from "../sources/newest.ts";
import type { Source } from "../sources/source.ts";

export interface Completeness {
  /** A horizon that ends by then has all its rows. `undefined` when a source has none at all. */
  readonly upTo: Instant | undefined;
  /** The least advanced source, unless the instant was stated. */
  readonly source?: string;
}

export function statedCompleteness(upTo: Instant): Completeness {
  if (upTo <= now()) return { upTo };
  throw new AlmanacError(
    "INVALID_TIME",
    `"completeUpTo" (${formatBriefly(upTo)}) is in the future, for which no data can be complete. Give "now" or an earlier time.`,
  );
}

/** Rows stamped in the future are no sign of how far a source has come, so they do not count. */
export async function completenessOf(
  db: Session,
  definitions: Definitions,
  sources: Iterable<Source>,
): Promise<Completeness> {
  const reached: Completeness[] = [];
  for (const source of feedsAmong(definitions, sources)) {
    const newest = await newestTime(db, definitions, source, now());
    // A DATE row appears when its day ends, unless it is inclusive.
    const wait = source.spec.time?.isDate && !source.spec.time.inclusive ? DAY : 0n;
    reached.push({ upTo: newest === undefined ? undefined : newest + wait, source: definitions.label(source) });
  }
  const [least] = reached.toSorted((a, b) => compareInstants(a.upTo ?? START_OF_TIME, b.upTo ?? START_OF_TIME));
  return least ?? { upTo: undefined };
}
