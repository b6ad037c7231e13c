import { isDeepStrictEqual } from "node:util";
import { required } from "../../kernel/errors.ts";
import { END_OF_TIME, type Instant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import type { Run } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { closesAbsent } from "../processes/process.ts";
import { EntityHistory, type Period, type Statement } from "./entity-history.ts";

export const revisionKinds = ["correction", "late_run", "undo"] as const;

/** A run that went back over time that the store had already spoken for. */
interface Revision {
  readonly kind: (typeof revisionKinds)[number];
  readonly by: Run;
  /** The last run published before it. */
  readonly knownAt: Run;
}

/** What the store said of an instant until a revision. */
export type Belief = Revision & Pick<Period, "value" | "status">;

/** The beliefs about one instant that were taken back, newest first, and at most `limit`. */
export async function beliefsTakenBack(
  db: Session,
  definitions: Definitions,
  history: EntityHistory,
  { at, limit }: { at: Instant; limit: number },
): Promise<Belief[]> {
  const { subject } = history;
  const read = new Map<Run, Period>();
  const readAfter = async (run: Run): Promise<Period> => {
    // As a read with that knownAt would: under the ttl and the default of the time.
    const process = definitions.versions(subject.process).findLast(({ step }) => step <= run.step);
    const feature = process?.spec.features.find(({ id }) => id === subject.feature.id);
    const then = await EntityHistory.open(
      db,
      definitions,
      process && feature ? { ...subject, process, feature } : subject,
      run.step,
    );
    const period = required((await then.periodsFrom([at]))[0], "a reading");
    read.set(run, period);
    return period;
  };
  const beliefs: Belief[] = [];
  for (const revision of revisionsAt(history, at).toReversed()) {
    if (beliefs.length === limit) break;
    const { value, status } = read.get(revision.knownAt) ?? (await readAfter(revision.knownAt));
    if (status === "before_first_run") continue;
    const after = read.get(revision.by) ?? (await readAfter(revision.by));
    if (status !== after.status || !isDeepStrictEqual(value, after.value)) beliefs.push({ ...revision, value, status });
  }
  return beliefs;
}

/** Replays the runs, to find the few that can have changed what was said of this entity at this instant. */
function revisionsAt({ reader, statements }: EntityHistory, at: Instant): Revision[] {
  const { process } = reader;
  const timeline = new Timeline(process, []);
  const earlier = statements.filter((statement) => statement.at <= at);
  const speaker = (): Statement | undefined => earlier.findLast(({ run }) => timeline.around(run).here === run);
  /** All that the value at the instant follows from. */
  const grounds = (statement: Statement | undefined): string => {
    const closed = statement && closesAbsent(process) && timeline.around(statement.run).next <= at;
    const begun =
      process.spec.validTime === undefined
        ? timeline.inForce(at)
        : timeline.spans.flatMap(({ run, from }) => (from <= at ? [run] : []));
    return [statement?.run.id, closed, ...new Set(begun.map(({ version }) => version))].join();
  };

  const stamping = new Set(process.spec.validTime === undefined ? [] : earlier.map(({ run }) => run));
  return reader.timeline.published.flatMap((run): Revision[] => {
    const knownAt = timeline.published.at(-1);
    const { here, before, next } = timeline.around(run);
    // The next run in order only moves time on, unless its rows carry times of their own.
    const inOrder = !here && next === END_OF_TIME && !stamping.has(run);
    if (!knownAt || inOrder) {
      timeline.add(run);
      return [];
    }
    const was = speaker();
    const oldGrounds = grounds(was);
    timeline.add(run);
    const is = speaker();
    if (grounds(is) === oldGrounds) return [];
    const own = is?.run === run ? is : undefined;
    if (run.undoes !== undefined) return [{ kind: "undo", by: run, knownAt }];
    if (here || (own && own.at === was?.at)) return [{ kind: "correction", by: run, knownAt }];
    const late = next !== END_OF_TIME || (own && before && own.at < before.at);
    return late ? [{ kind: "late_run", by: run, knownAt }] : [];
  });
}
