import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, readPage, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import { parseInstant } from "../../kernel/time.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import { STEPS, stepsUpTo } from "../catalog/steps.ts";
import { flushInput } from "../dba/usage.ts";
import { RunUsage, showRunUsage, usageOfRun } from "../dba/usage-report.ts";
import { PUBLISHED_RUNS, RUNS } from "../history/runs.ts";
import { PROCESS } from "../processes/process.ts";
import { RunResult, segmentOutput, spellSegment } from "../processes/run-result.ts";
import { columnName, instantText, objectName, type Scalar, scalar } from "../schemas.ts";
import { inSegments } from "../segments/match.ts";
import { allOf, instant, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRows } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { CatalogView, knownAtInput, listFields } from "./view.ts";

const LoggedRun = z.object({
  id: z.number(),
  process: z.string(),
  version: z.number(),
  at: z.string(),
  segment: RunResult.shape.segment,
  status: z.enum(["succeeded", "failed", "undone"]),
  undoes: z.number().optional().describe("Set when this only took back the run of that id"),
  startedAt: z.string(),
  publishedAt: z.string().optional(),
  durationMs: z.number(),
  rows: z.number().optional(),
  appeared: z.number().optional(),
  changed: z.number().optional(),
  vanished: z.number().optional(),
  errorCode: z.string().optional(),
  error: z.string().optional(),
});
type LoggedRun = z.infer<typeof LoggedRun>;

/** A failure is no step, so the time at which it started places it. */
function startedBy(knownAt: string | undefined, upTo: number | undefined): Sql {
  if (knownAt === undefined || upTo === undefined) return sql`1 = 1`;
  const ofStep = sql`(select committed_at from ${STEPS} where step = ${upTo})`;
  return sql`r.started_at <= ${/^\d+$/.test(knownAt) ? ofStep : instant(parseInstant(knownAt))}`;
}

const STATUS = sql`case when u.undoes is not null then 'undone' when s.step is null then 'failed' else 'succeeded' end`;

/** A FROM clause with its condition. A run that is neither published nor failed is still being written, and is left out. */
function logWhere({ upTo }: CatalogView, knownAt: string | undefined, conditions: readonly Sql[]): Sql {
  const published = upTo === undefined ? sql`s.step is not null` : sql`s.step in (${stepsUpTo(upTo)})`;
  return sql`${RUNS} r left join ${STEPS} s on s.run_id = r.run_id
      left join (select distinct r.undoes from ${PUBLISHED_RUNS} where r.undoes is not null and ${published}) as u on u.undoes = r.run_id
    where (${published} or (r.error_code is not null and ${startedBy(knownAt, upTo)})) and ${allOf(conditions)}`;
}

/** The newest runs of a log, newest first. */
async function readLog(
  { db, definitions }: CatalogView,
  log: Sql,
  count: number,
): Promise<(LoggedRun & { processId: number })[]> {
  const select = sql`select r.run_id as id, r.process_id as "processId", r.version, r.run_at as "at", ${STATUS} as status,
        r.segment, r.undoes,
        r.started_at as "startedAt", s.committed_at as "publishedAt", r.duration_ms as "durationMs",
        r.row_count as "rows", r.appeared, r.changed, r.vanished, r.error_code as "errorCode", r.error_message as "error"
      from ${log} order by r.run_id desc`;
  const rows = await selectRows<Record<string, unknown> & { processId: number; segment: string }>(
    db,
    db.dialect.firstRows(select, count),
  );
  return rows.map((row) => ({
    ...(Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as LoggedRun),
    segment: segmentOutput(row.segment),
    processId: row.processId,
    process: definitions.label(definitions.byId(PROCESS, row.processId)),
  }));
}

/** Keys are JSON, so they are matched here and not in SQL. */
async function ofSegments({ db }: CatalogView, log: Sql, wanted: Readonly<Record<string, Scalar>>): Promise<Sql> {
  const all = await selectRows<{ segment: string }>(db, sql`select distinct r.segment from ${log}`);
  const keys = inSegments(all, ({ segment }) => segmentOutput(segment), wanted).map(({ segment }) => segment);
  return keys.length === 0 ? sql`1 = 0` : sql`r.segment in (${keys})`;
}

function spellStatus({ status, errorCode, undoes }: LoggedRun): string {
  if (undoes !== undefined && status === "succeeded") return `undid ${undoes}`;
  return status === "failed" ? `failed: ${errorCode}` : status;
}

export const runList = defineOperation({
  name: "run.list",
  summary: "List runs, newest first, with their row counts or errors",
  effect: "read",
  input: z.strictObject({
    process: objectName.optional().describe("Only this process's"),
    status: LoggedRun.shape.status.optional().describe("Only runs that ended so"),
    version: z.number().int().min(1).optional().describe("Only runs of this version"),
    segment: byName(columnName, scalar).optional().describe("Only runs of segments with these values"),
    from: instantText.optional().describe("Only runs at or after this instant"),
    to: instantText.optional().describe("Only runs at or before this instant"),
    ...listFields,
  }),
  output: z.object({ runs: z.array(LoggedRun), ...pageOutput }),
  examples: [{ limit: 20 }, { process: "spend", status: "failed" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const { definitions } = view;
      const processes =
        input.process === undefined
          ? view.listed(definitions.all(PROCESS))
          : [definitions.find(PROCESS, input.process)];
      const conditions = [sql`r.process_id in (${[0, ...processes.map(({ id }) => id)]})`];
      const zone = zoneOf(input.process === undefined ? undefined : processes[0]?.spec.timeZone);
      if (input.from !== undefined) conditions.push(sql`r.run_at >= ${instant(parseInZone(input.from, zone))}`);
      if (input.to !== undefined) conditions.push(sql`r.run_at <= ${instant(parseInZone(input.to, zone))}`);
      if (input.version !== undefined) conditions.push(sql`r.version = ${input.version}`);
      if (input.segment !== undefined)
        conditions.push(await ofSegments(view, logWhere(view, input.knownAt, conditions), input.segment));
      if (input.status !== undefined) conditions.push(sql`${STATUS} = ${input.status}`);
      const log = logWhere(view, input.knownAt, conditions);
      const [runs, page] = await readPage(
        input,
        (count) => readLog(view, log, count),
        () => countRows(view.db, log),
      );
      return { runs: runs.map(({ processId: _processId, ...run }) => run), ...page };
    }),
  present: ({ runs, ...page }) => [
    show.table(
      runs.map((run) => ({ ...run, segment: spellSegment(run.segment), status: spellStatus(run), ms: run.durationMs })),
      [
        "id",
        "process",
        "version",
        "at",
        ...(runs.some((run) => run.segment) ? (["segment"] as const) : []),
        "status",
        "rows",
        "appeared",
        "changed",
        "vanished",
        "ms",
      ],
      "No runs.",
    ),
    ...showPage(page),
  ],
});

export const runShow = defineOperation({
  name: "run.show",
  summary: "Show one run, with the SQL that it ran",
  effect: "read",
  positional: ["id"],
  input: z.strictObject({
    id: z.number().int().min(1).describe("The run's id"),
    usage: z
      .boolean()
      .default(false)
      .describe("Teradata only: add what each of its statements used, from the query log"),
    ...flushInput,
    ...knownAtInput,
  }),
  output: LoggedRun.extend({ sql: z.string(), usage: RunUsage.optional() }),
  examples: [{ id: 1 }],
  run: ({ id, usage, flushMinutes, knownAt }, context: StoreContext) =>
    CatalogView.read({ knownAt }, context, async (view) => {
      const [found] = await readLog(view, logWhere(view, knownAt, [sql`r.run_id = ${id}`]), 1);
      if (!found) throw new AlmanacError("NOT_FOUND", `There is no run ${id}. See them with: almanac run list`);
      const { processId, ...run } = found;
      const versions = view.definitions.versions(view.definitions.byId(PROCESS, processId));
      const startedAt = parseInstant(run.startedAt);
      const used = usage && { usage: await usageOfRun(view.db, { id, processId, startedAt }, flushMinutes) };
      return { ...run, sql: versions[run.version - 1]?.spec.sql ?? "", ...used };
    }),
  present: ({ sql: text, id, usage, ...run }) => [
    show.fields({ run: id, ...run }),
    show.sql(text),
    ...(usage ? showRunUsage(usage) : []),
  ],
});
