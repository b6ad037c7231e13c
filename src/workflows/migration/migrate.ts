import { rm } from "node:fs/promises";
import { join } from "node:path";
import { isA } from "../../core/catalog/definitions.ts";
import type { OpenEngine } from "../../core/engines/engine.ts";
import { publishedRuns } from "../../core/history/runs.ts";
import { Timeline } from "../../core/history/timeline.ts";
import { execute } from "../../core/processes/execute.ts";
import { existingTasks } from "../../core/processes/instants.ts";
import { planLanes, segmentsFor } from "../../core/processes/lanes.ts";
import { PROCESS } from "../../core/processes/process.ts";
import type { StoreAccess, StoreContext } from "../../core/store-access.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { newScratchFolder } from "../../kernel/scratch.ts";
import { isServerUrl } from "../../kernel/settings-table.ts";
import { plural } from "../../kernel/text.ts";
import { END_OF_TIME, formatBriefly, type Instant, START_OF_TIME } from "../../kernel/time.ts";
import { isCarried, type Move } from "./plan/moves.ts";
import { makePlan, type Plan } from "./plan/plan.ts";
import { createdAtOf, type Part, type StepRow, Survey, stepsOf } from "./plan/survey.ts";
import { publish } from "./publish/publish.ts";
import type { Entry, Outcome, Request } from "./request.ts";
import { alikeUntil } from "./rows/differences.ts";
import { inBatches, type Route, transfer } from "./rows/transfer.ts";

/** Its `store` is the target. */
export interface MigrationContext extends StoreContext {
  readonly openEngine: OpenEngine;
}

export interface Migration extends Request {
  /** Only ever asked for sessions that read. */
  readonly origin: Pick<StoreAccess, "engine" | "session">;
  readonly confirm: boolean;
  readonly isBackup?: boolean;
}

/** Plans, and on `confirm` sends and verifies all rows, then publishes. Repeating the call does what is left. */
export async function migrate(migration: Migration, context: MigrationContext): Promise<Outcome> {
  const folder = await newScratchFolder("migration");
  try {
    const { plan, lastStep } = await planIn(folder, migration, context);
    const [from, to] = [migration.origin.engine.location, context.store.engine.location];
    const outcome = (): Outcome => ({
      from,
      to,
      plan: plan.moves.map((move) => entryOf(plan, move)),
      translations: plan.translations,
      ready: plan.moves.every(({ problem }) => problem === undefined),
      applied: migration.confirm,
      warnings: plan.warnings,
    });
    if (!migration.confirm) return outcome();
    refuseProblems(plan);
    if (plan.moves.some(isCarried)) await carryOut(plan, { folder, lastStep }, migration, context);
    if (migration.history !== "recompute") return outcome();
    const recomputed = await recompute(plan, migration, context);
    return { ...outcome(), recomputed };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function planIn(
  folder: string,
  migration: Migration,
  context: MigrationContext,
): Promise<{ plan: Plan; lastStep: number }> {
  const { store, settings } = context;
  const probe = join(folder, "probe.parquet");
  const { location } = migration.origin.engine;
  return migration.origin.session({ mode: "read", guest: true, files: [probe] }, async (origin) => {
    const survey = await Survey.take(origin, location, settings.domain);
    return store.read({ files: [probe] }, async (db, definitions) => {
      // One server has many addresses.
      if ([location, store.engine.location].every(isServerUrl) && survey.createdAt === (await createdAtOf(db)))
        throw sameStore();
      const steps = await stepsOf(db);
      const lastStep = steps.at(-1)?.step ?? 0;
      const reach = migration.isBackup ? undefined : context;
      return {
        plan: await makePlan({ origin, survey, db, definitions, steps, request: migration, probe, reach }),
        lastStep,
      };
    });
  });
}

export function sameStore(): AlmanacError {
  return new AlmanacError("INVALID_INPUT", "The origin and the target are the same store. Name another.");
}

function entryOf({ judged }: Plan, move: Move): Entry {
  const { action, part, as, problem, cargo } = move;
  const main = cargo.find(({ role }) => ["rows", "values", "items"].includes(role));
  const details = {
    as: as === part.label ? undefined : as,
    rows: main?.rows,
    runs: judged.get(move)?.runs.size,
    checksum: main?.arrival?.checksum,
    problem,
  };
  return {
    action,
    kind: part.kind,
    name: part.label,
    ...Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined)),
  };
}

function refuseProblems({ moves }: Plan): void {
  const problems = moves.flatMap(({ part, problem }) => (problem === undefined ? [] : [{ name: part.label, problem }]));
  const [first, ...others] = problems;
  if (!first) return;
  const more =
    others.length > 0
      ? ` The plan shows ${plural(others.length, "other problem")}: repeat the call without confirm.`
      : "";
  throw new AlmanacError(
    "NOT_MIGRATABLE",
    `Nothing was migrated, because of "${first.name}". ${first.problem}${more}`,
    { problems },
  );
}

async function carryOut(
  plan: Plan,
  { folder, lastStep }: { folder: string; lastStep: number },
  { origin }: Migration,
  context: MigrationContext,
): Promise<void> {
  const { store, signal, progress, log } = context;
  const local = await context.openEngine(join(folder, "sums.duckdb"));
  const route: Route = {
    origin,
    target: store,
    from: plan.survey.createdAt,
    sameEngine: plan.sameEngine,
    local,
    folder,
    signal,
  };
  const loads = plan.moves.flatMap(({ part, cargo }) => cargo.map((one) => ({ cargo: one, label: part.label })));
  const likeness = new Map<Part, Instant>();
  try {
    let done = 0;
    for (const batch of inBatches(loads)) {
      await transfer(route, batch, ({ cargo, label }, sent) => {
        const message = `${sent ? "Sent" : "Found"} ${plural(cargo.rows, "row")} of ${label} (${cargo.role})`;
        log(message);
        progress({ done: ++done, total: loads.length + 1, message });
      });
    }
    for (const [{ part }, counterparts] of plan.counterparts) {
      const until = counterparts ? await alikeUntil(route, counterparts) : START_OF_TIME;
      likeness.set(part, until);
      if (!counterparts && part.kind !== PROCESS.name) continue;
      const which =
        until === START_OF_TIME ? "the runs that read it" : `the runs after ${formatBriefly(until)} that read it`;
      if (until !== END_OF_TIME)
        plan.warnings.push(`The target's "${part.label}" is not the origin's, so ${which} are out of date there.`);
    }
  } finally {
    await local.close();
  }

  const carried = plan.moves.filter(isCarried);
  const moved = new Set(carried.map(({ part }) => part.definition?.id));
  // Later runs are left out by their marks. Anything else may have changed rows between two of the tables.
  const disturbs = ({ action, run_id, object_id }: StepRow): boolean =>
    action === "erase" || (run_id === null && moved.has(object_id ?? 0));
  const since = await origin.session({ mode: "read", guest: true }, (db) => stepsOf(db, plan.survey.lastStep));
  if (since.some(disturbs)) throw changedMeanwhile("origin");
  await store.write({}, async (db, definitions) => {
    const met = new Set(plan.moves.map(({ existing }) => existing?.id));
    if ((await stepsOf(db, lastStep)).some(({ action, object_id }) => action === "define" || met.has(object_id ?? 0)))
      throw changedMeanwhile("target");
    await publish(db, definitions, plan, origin.engine.location, likeness);
  });
}

function changedMeanwhile(side: string): AlmanacError {
  return new AlmanacError(
    "STORE_BUSY",
    `The ${side} changed while the rows were on their way. Nothing was migrated. Repeat the call: rows that have arrived are not sent again.`,
  );
}

/** Runs each process at the instants, and in the segments, at which runs stand in the origin. */
async function recompute(plan: Plan, { origin }: Migration, context: MigrationContext): Promise<number> {
  const timelines = new Map<number, Timeline>();
  const names: string[] = [];
  await origin.session({ mode: "read", guest: true }, async (db) => {
    for (const {
      part: { definition },
      action,
      id,
      as,
    } of plan.moves) {
      if (!isA(PROCESS, definition) || action === "skip" || plan.survey.definitions.isRemoved(definition)) continue;
      timelines.set(id, new Timeline(definition, await publishedRuns(db, [definition.id])));
      names.push(as);
    }
  });
  if (names.length === 0) return 0;
  const lanes = await context.store.read({}, (db, definitions) =>
    planLanes(db, definitions, names, async ({ process }) =>
      existingTasks(
        timelines.get(process.id) ?? new Timeline(process, []),
        await segmentsFor(db, definitions, process),
      ),
    ),
  );
  const { computed, warnings } = await execute(
    lanes,
    { onFailure: "stop", parallel: 4, refuseRunning: false },
    context,
  );
  plan.warnings.push(...warnings);
  return computed;
}
