import type { Access } from "./access.ts";
import { AlmanacError } from "./errors.ts";
import { millisecondsOf } from "./settings.ts";
import type { Settings } from "./settings-table.ts";
import { plural } from "./text.ts";

/** Writes mostly wait their turn, while each read holds a connection or a thread. */
const SHARE_OF_READS = 1 / 4;

interface Place {
  readonly user: string | undefined;
  readonly effect: Access;
}

/** How many jobs one program runs for each user, and how long it runs a read for nobody. */
export class JobLimits {
  readonly #settings: Pick<Settings, "jobLimit" | "queryTimeout">;
  readonly #running = new Map<string, Place>();

  constructor(settings: Pick<Settings, "jobLimit" | "queryTimeout">) {
    this.#settings = settings;
  }

  /** @throws {AlmanacError} `OVERLOADED`, with the user's jobs that are in the way in `details.jobs`. */
  enter(id: string, place: Place): void {
    const { jobLimit = Number.POSITIVE_INFINITY } = this.#settings;
    const own = [...this.#running].filter(([, { user }]) => user === place.user);
    const reads = own.filter(([, { effect }]) => effect === "read");
    if (place.effect === "read" && reads.length >= jobLimit * SHARE_OF_READS) throw overloaded(reads, "long read");
    if (own.length >= jobLimit) throw overloaded(own, "job");
    this.#running.set(id, place);
  }

  leave(id: string): void {
    this.#running.delete(id);
  }

  /** Why a read that was last asked after at this time must stop, if it must. */
  abandonment(watchedAt: number): AlmanacError | undefined {
    const { queryTimeout } = this.#settings;
    if (Date.now() - watchedAt <= millisecondsOf(queryTimeout)) return undefined;
    return new AlmanacError(
      "CANCELLED",
      `The read was stopped, since nobody waited for it in ${queryTimeout}. Repeat the call, and follow it with: almanac job wait`,
    );
  }
}

function overloaded(running: readonly [string, Place][], noun: string): AlmanacError {
  return new AlmanacError(
    "OVERLOADED",
    `You have ${plural(running.length, noun)} under way, which is all that jobLimit allows, so this call cannot go on as a job. Repeat it once one has ended, or stop one with: almanac job cancel ${running[0]?.[0]}`,
    { jobs: running.map(([id]) => id) },
  );
}
