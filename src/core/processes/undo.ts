import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import { plural } from "../../kernel/text.ts";
import { compareInstants, now } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { refreshRetyped } from "../datasets/views.ts";
import type { Session } from "../engines/engine.ts";
import { clearUnpublished, publish } from "../history/publish.ts";
import { planRun } from "../history/restate.ts";
import { type Failure, failuresOf, publishedRuns, RUNS, type Run } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { Layout } from "../history/values-table.ts";
import { columnName, domainInput, instantText, objectName, scalar } from "../schemas.ts";
import { inSegments } from "../segments/match.ts";
import { sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { boundsOf } from "./instants.ts";
import { examplesOf } from "./preview.ts";
import { PROCESS, type Process } from "./process.ts";
import { presentRunTable, RunResult, resultOf, segmentOutput } from "./run-result.ts";

const Undone = RunResult.extend({ undoes: z.number().describe("The id of the run that was taken back") });
type Undone = z.infer<typeof Undone>;

/**
 * Takes back the runs that `choose` picks, each as an undo of its own. An undone failure only stops blocking others.
 *
 * @param dryRun - Each preview is then against today's history, not against the undos before it.
 */
export async function undoRuns(
  db: Session,
  definitions: Definitions,
  process: Process,
  choose: (runs: (Run | Failure)[]) => (Run | Failure)[],
  dryRun = false,
): Promise<Undone[]> {
  const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
  if (!dryRun) await clearUnpublished(db, process, timeline.head);
  const layout = new Layout(db.dialect, definitions, process);
  // Replaced runs go first, so that none comes back only to go again; then the latest, which writes the fewest rows.
  const stands = (run: Run | Failure): number => Number(timeline.around(run).here === run);
  const targets = choose([...timeline.live, ...(await failuresOf(db, process.id))]).toSorted(
    (a, b) => stands(a) - stands(b) || compareInstants(b.at, a.at),
  );

  const undone: Undone[] = [];
  for (const target of targets) {
    const { id: undoes, at, segment } = target;
    const statedFrom = timeline.live.find(({ id }) => id === undoes)?.statedFrom ?? at;
    const draft = { process, at, segment, undoes, statedFrom, inputs: "", rows: 0, startedAt: now() };
    const rewrite = await planRun(db, layout, timeline, draft);
    const { counts, touched } = rewrite;
    const [undo] = dryRun
      ? []
      : await publish(db, [{ ...draft, counts, touched, finishedAt: now() }], (id) => rewrite.statements(id));
    if (undo) timeline.add(undo);
    const result = resultOf(
      definitions.label(process),
      undo ?? { ...draft, id: 0, version: process.version },
      undo ? "succeeded" : "previewed",
      counts,
    );
    undone.push({ ...result, undoes, ...(dryRun && { examples: await examplesOf(db, layout, rewrite) }) });
  }
  if (!dryRun) await refreshRetyped(db, definitions, layout);
  return undone;
}

async function processOfRun(db: Session, definitions: Definitions, id: number): Promise<Process> {
  const [run] = await selectRows<{ process_id: number }>(db, sql`select process_id from ${RUNS} where run_id = ${id}`);
  const process = definitions.all(PROCESS).find((candidate) => candidate.id === run?.process_id);
  if (process) return process;
  throw new AlmanacError("NOT_FOUND", `There is no run ${id}. See them with: almanac run list`);
}

export const runUndo = defineOperation({
  name: "run.undo",
  summary: "Take back a run, or a process's runs in a range",
  description:
    "The history becomes what it would be had they never been made, and a run that one replaced stands again. " +
    "Nothing is deleted: knownAt still reads the store as it was. Undoing a failed run stops it from blocking others.",
  effect: "write",
  effectOf: ({ dryRun }) => (dryRun ? "read" : "write"),
  job: true,
  positional: ["id"],
  input: z.strictObject({
    id: z.number().int().min(1).optional().describe("The run's id"),
    process: objectName.optional().describe("In place of an id: every run of this process"),
    from: instantText.optional().describe("With process, only runs at or after this instant"),
    to: instantText.optional().describe("With process, only runs at or before this instant"),
    segment: byName(columnName, scalar).optional().describe("With process, only runs of segments with these values"),
    dryRun: z.boolean().default(false).describe("Only show what would change"),
    ...domainInput,
  }),
  output: z.object({ runs: z.array(Undone) }),
  examples: [{ id: 12 }, { process: "spend", from: "2011-03-01", dryRun: true }],
  async run({ id, process: name, from, to, segment, dryRun, domain }, { store }: StoreContext) {
    if ((id === undefined) === (name === undefined) || (id !== undefined && (from ?? to ?? segment) !== undefined)) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `Name the run with "id", or name a "process", with "from", "to" or "segment" if you like.`,
      );
    }
    const runs = await store[dryRun ? "read" : "write"]({ domain }, async (db, definitions) => {
      const process =
        id === undefined ? definitions.find(PROCESS, name ?? "") : await processOfRun(db, definitions, id);
      const [first, last] = boundsOf({ from, to, timeZone: process.spec.timeZone });
      return undoRuns(
        db,
        definitions,
        process,
        (all) =>
          inSegments(
            all.filter((run) => run.id === (id ?? run.id) && first <= run.at && run.at <= last),
            (run) => segmentOutput(run.segment),
            segment,
          ),
        dryRun,
      );
    });
    if (id !== undefined && runs.length === 0) {
      throw new AlmanacError(
        "NOT_FOUND",
        `Run ${id} cannot be undone: it has been already, was interrupted, or is itself an undo. To bring values back, run that instant again.`,
      );
    }
    return { runs };
  },
  present: ({ runs }) => [
    ...presentRunTable(runs),
    show.text(
      runs[0]?.status === "previewed"
        ? "This is a preview; nothing was written."
        : `Took back ${plural(runs.length, "run")}.`,
    ),
  ],
});
