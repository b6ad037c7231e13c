import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { STEPS } from "../catalog/steps.ts";
import type { Session } from "../engines/engine.ts";
import { publishedRuns, type Run } from "../history/runs.ts";
import { type Span, Timeline } from "../history/timeline.ts";
import { recordedRevisionsOf } from "../sources/digests.ts";
import { SOURCE, type Window } from "../sources/source.ts";
import { sourceKey } from "../sql/binder.ts";
import { windowAt } from "../sql/bindings.ts";
import { sql } from "../sql/fragment.ts";
import { recalling } from "../sql/recall.ts";
import { selectRows } from "../sql/rows.ts";
import { upstreamRevision } from "./inputs.ts";
import { PROCESS, type Process } from "./process.ts";
import { ranWithdrawn } from "./rewrites.ts";
import { viewpointOf } from "./viewpoint.ts";

/** For each of these processes and those upstream: what it reads that has changed since its first run, if anything. */
async function changedInputs(
  db: Session,
  definitions: Definitions,
  processes: readonly Process[],
): Promise<Map<Process, Definition[]>> {
  const { graph } = definitions;
  const all = processes.flatMap((process) => [...graph.upstream(process), process]);
  const family = uniqueBy(all, ({ id }) => id);
  const hasWithdrawals = (one: Definition): boolean =>
    isA(PROCESS, one) && definitions.versions(one).some(({ spec }) => spec.madeBy?.kind === "revert");
  const changed = new Map<Process, Definition[]>();
  if (family.length < 2 && !family.some(hasWithdrawals)) return changed;
  const rows = await selectRows<{ id: number; firstRun: number | null; last: number }>(
    db,
    sql`select object_id as id, min(case when action = 'run' then step end) as "firstRun", max(step) as "last" from ${STEPS}
      where object_id in (${family.map(({ id }) => id)}) and action in ('define', 'load', 'run', 'undo', 'migrate') group by object_id`,
  );
  const steps = new Map(rows.map((row) => [row.id, row]));
  for (const process of family.filter((definition) => isA(PROCESS, definition))) {
    const since = steps.get(process.id)?.firstRun ?? Number.POSITIVE_INFINITY;
    const upstream = graph.upstream(process);
    if (
      hasWithdrawals(process) ||
      upstream.some(({ id }) => (steps.get(id)?.last ?? 0) > since) ||
      upstream.some((other) => isA(PROCESS, other) && changed.has(other))
    )
      changed.set(process, upstream);
  }
  return changed;
}

/**
 * By process id, the standing runs that read rows or values which have changed since, that used a rewrite which has
 * been reverted, or that read such a run.
 *
 * It reads only the catalog, so it knows of loaded sources with a time column and of processes, and of no other table.
 * Where nothing upstream has changed since a process first ran, it costs one small query.
 */
export async function outdatedSpans(
  db: Session,
  definitions: Definitions,
  processes: readonly Process[],
): Promise<Map<number, Span[]>> {
  const outdated = new Map<number, Span[]>();
  const suspects = await changedInputs(db, definitions, processes);
  const involved = uniqueBy([...suspects].flat(2), ({ id }) => id);
  const ran = involved.filter((definition) => isA(PROCESS, definition));
  const runs = groupBy(
    await publishedRuns(
      db,
      ran.map(({ id }) => id),
    ),
    ({ processId }) => processId,
  );
  const revisions = new Map<number, (window?: Window) => string>();
  const sources = involved.flatMap((one) =>
    isA(SOURCE, one) && one.spec.origin === "loaded" && one.spec.time ? one.id : [],
  );
  await recalling(db, sources, async () => {
    for (const id of sources) revisions.set(id, await recordedRevisionsOf(db, id));
  });

  for (const [process, upstream] of suspects) {
    const versions = definitions.versions(process);
    const isOutdated = ({ at, inputs, version }: Run): boolean => {
      if (ranWithdrawn(versions, version)) return true;
      const recorded = JSON.parse(inputs) as Record<string, unknown>;
      const differs = (key: string, today: () => unknown): boolean => key in recorded && recorded[key] !== today();
      const viewpoint = viewpointOf(versions[version - 1]?.spec ?? {}, at);
      return upstream.some((input) => {
        if (isA(PROCESS, input)) {
          const key = `process:${input.id}`;
          const inherits = key in recorded && outdated.get(input.id)?.some(({ from, to }) => from <= at && at < to);
          return inherits === true || differs(key, () => upstreamRevision(input, runs.get(input.id) ?? [], at));
        }
        if (!isA(SOURCE, input)) return false;
        const [revision, { time }] = [revisions.get(input.id), input.spec];
        if (!revision || !time) return false;
        return [true, false].some((outermost) =>
          differs(sourceKey(input.id, outermost), () => revision(windowAt(viewpoint, time, outermost, input))),
        );
      });
    };
    const { spans } = new Timeline(process, runs.get(process.id) ?? []);
    outdated.set(
      process.id,
      spans.filter(({ run }) => isOutdated(run)),
    );
  }
  return outdated;
}
