import { DAY, floorTo, formatBriefly, type Instant } from "../../kernel/time.ts";
import { shiftIn } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { feedsAmong, newestTime } from "../sources/newest.ts";
import { SOURCE } from "../sources/source.ts";
import { recalled } from "../sql/recall.ts";
import type { CompiledProcess } from "./compile.ts";
import type { Schedule } from "./schedule.ts";

/**
 * Gives, for an instant, why its data has not arrived; `undefined` when it has.
 *
 * A source has arrived once it holds a row from the step that the instant ends, or from any later time. So a day with
 * no rows holds its run back only until the next rows come.
 */
export async function arrivalOf(
  db: Session,
  definitions: Definitions,
  { process, query }: CompiledProcess,
  { every, zone }: Schedule,
): Promise<(at: Instant) => string | undefined> {
  const sources =
    process.spec.waitFor?.map((name) => definitions.find(SOURCE, name)) ?? feedsAmong(definitions, query.reads.sources);
  const tests: ((at: Instant) => string | undefined)[] = [];
  for (const source of sources) {
    const { time } = source.spec;
    if (!time) continue;
    const reached = await recalled(db, ["newest", source.id], () => newestTime(db, definitions, source));
    tests.push((at) => {
      const stepStart = shiftIn(zone, at, every, -1);
      const needed = (time.isDate ? floorTo(stepStart, DAY) : stepStart) + (time.inclusive ? 1n : 0n);
      if (reached !== undefined && reached >= needed) return undefined;
      return `"${definitions.label(source)}" has no rows${reached === undefined ? "" : ` after ${formatBriefly(reached)}`}`;
    });
  }
  return (at) => tests.map((test) => test(at)).find((reason) => reason !== undefined);
}
