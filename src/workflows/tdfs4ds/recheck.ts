import type { Definitions } from "../../core/catalog/definitions.ts";
import type { Session } from "../../core/engines/engine.ts";
import { holds } from "../../core/history/holds.ts";
import { isImported, publishedRuns } from "../../core/history/runs.ts";
import { keyNames, Layout } from "../../core/history/values-table.ts";
import { compareRows, examplesOf } from "../../core/inspection/compare-rows.ts";
import { recompile, segmentsFor, tasksAt } from "../../core/processes/lanes.ts";
import { closesAbsent, PROCESS, type Process } from "../../core/processes/process.ts";
import { BATCH_LIMIT } from "../../core/processes/runner.ts";
import { spellRow, stageRuns } from "../../core/processes/stage.ts";
import { viewpointOf } from "../../core/processes/viewpoint.ts";
import { Surroundings } from "../../core/sql/bindings.ts";
import { id, instant, sql } from "../../core/sql/fragment.ts";
import { countRows } from "../../core/sql/rows.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { inChunks } from "../../kernel/collections.ts";
import { orProblem } from "../../kernel/errors.ts";
import { formatInstant, type Instant, latest } from "../../kernel/time.ts";
import type { Recheck } from "../migration/request.ts";
import { HISTORY_ONLY } from "./processes.ts";

/** Sums of floats depend on the order in which an engine adds them. */
const TOLERANCE = 1e-9;
const EXAMPLES = 3;

/** Computes each process for the last instant that tdfs4ds did, and compares the two. It only reads. */
export async function recheck(names: readonly string[], { store }: StoreContext): Promise<Recheck[]> {
  const results: Recheck[] = [];
  for (const name of names) {
    await store.read({}, async (db, definitions) => {
      const process = definitions.find(PROCESS, name);
      const runs = await publishedRuns(db, [process.id]);
      const [first, ...others] = runs.filter(isImported).map(({ at }) => at);
      if (first === undefined || process.spec.metadata?.[HISTORY_ONLY] !== undefined) return;
      const at = latest(first, ...others);
      const found = await orProblem(() => compareAt(db, definitions, process, at, runs.at(-1)?.id ?? 0));
      results.push({ name, at: formatInstant(at), ...(typeof found === "string" ? { problem: found } : found) });
    });
  }
  return results;
}

async function compareAt(
  db: Session,
  definitions: Definitions,
  stored: Process,
  at: Instant,
  head: number,
): Promise<Omit<Recheck, "name" | "at">> {
  const compiled = await recompile(db, definitions, stored);
  const { process, query } = compiled;
  const layout = new Layout(db.dialect, definitions.with(process), process);
  const surroundings = await Surroundings.load(db, definitions, query.reads);
  const features = process.spec.features.map((feature) => ({ before: feature, after: feature }));
  const hasOwnTimes = process.spec.validTime !== undefined;
  const identity = [...keyNames(process), ...(hasOwnTimes ? ["stated_at"] : [])];
  const columns = [...process.spec.keys, ...(hasOwnTimes ? [{ name: process.spec.validTime ?? "" }] : [])];
  const isHeld = holds("v", hasOwnTimes ? sql`a.stated_at` : instant(at), sql`${head}`);
  const total = { rows: 0, added: 0, changed: 0, missing: 0, examples: [] as string[] };

  for (const tasks of inChunks(tasksAt([at], await segmentsFor(db, definitions, process), true), BATCH_LIMIT)) {
    const bindings = tasks.map(({ segment }) => surroundings.bindings(viewpointOf(process.spec, at, segment)));
    const { table: after, rows } = await stageRuns(db, compiled, layout, bindings);
    const before = sql`(select a.n, ${identity.map((name) => id("a", name))}, ${layout.features("v")}
      from ${after} as a join ${layout.values} as v on ${layout.sameKeys("a", "v")} and ${isHeld})`;
    const comparison = { before, after, identity, features, tolerance: TOLERANCE };
    const counts = [...(await compareRows(db, comparison)).values()];
    for (const count of rows) total.rows += count;
    for (const { added, changed } of counts)
      [total.added, total.changed] = [total.added + added, total.changed + changed];
    if (counts.length === 0 || total.examples.length >= EXAMPLES) continue;
    for (const example of await examplesOf(db, comparison, counts, EXAMPLES)) {
      const [was, is] = [example.stored, example.recomputed].map((value) => JSON.stringify(value));
      const what =
        example.feature === undefined ? "has no stored value" : `has ${example.feature} ${was}, and would get ${is}`;
      total.examples.push(`${spellRow(columns, example.identity)} ${what}`);
    }
  }
  // Where absence closes nothing, an entity that a run does not return is no difference.
  if (closesAbsent(process)) {
    const held = await countRows(db, sql`${layout.values} as v where ${isHeld}`);
    total.missing = Math.max(0, held - (total.rows - total.added));
  }
  return { ...total, examples: total.examples.slice(0, EXAMPLES) };
}
