import { AlmanacError, required } from "../../kernel/errors.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { formatBriefly } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { holds } from "../history/holds.ts";
import type { Run } from "../history/runs.ts";
import { keyNames, Layout } from "../history/values-table.ts";
import type { CompiledProcess } from "../processes/compile.ts";
import { withoutPurged } from "../processes/features.ts";
import { Inputs } from "../processes/inputs.ts";
import { recompile } from "../processes/lanes.ts";
import { type Process, recordsStatements } from "../processes/process.ts";
import { segmentOutput } from "../processes/run-result.ts";
import { BATCH_LIMIT } from "../processes/runner.ts";
import { stageRuns } from "../processes/stage.ts";
import { viewpointOf } from "../processes/viewpoint.ts";
import type { Scalar } from "../schemas.ts";
import type { Viewpoint } from "../sql/bindings.ts";
import { id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import { type Comparison, compareRows, type FeaturePair } from "./compare-rows.ts";

const FIRST_RESULT = "almanac_audit_first";

/** Computes past runs of one version of a process again, on today's inputs, into tables of the session's own. */
export class Replay {
  /** The version that ran. */
  readonly version: Process;
  /** Its SQL, bound to sources and views as they are now. */
  readonly compiled: CompiledProcess;
  /** The features that it gave then and still gives. */
  readonly features: readonly FeaturePair[];
  readonly #db: Session;
  readonly #definitions: Definitions;
  readonly #inputs: Inputs;
  #inputsAsTheyAre: Inputs | undefined;

  static async open(db: Session, definitions: Definitions, stored: Process): Promise<Replay> {
    const version = withoutPurged({ ...stored, spec: { ...stored.spec, waitFor: undefined } });
    const compiled = await recompile(db, definitions, version);
    return new Replay(db, definitions, version, compiled, await Inputs.load(db, definitions, compiled));
  }

  private constructor(
    db: Session,
    definitions: Definitions,
    version: Process,
    compiled: CompiledProcess,
    inputs: Inputs,
  ) {
    this.version = version;
    this.compiled = compiled;
    this.features = version.spec.features.flatMap((before) => {
      const after = compiled.process.spec.features.find(({ name }) => sameName(name, before.name));
      return after ? [{ before, after }] : [];
    });
    this.#db = db;
    this.#definitions = definitions;
    this.#inputs = inputs;
  }

  /** How many runs can be computed in one statement. */
  get batchSize(): number {
    return this.compiled.query.setup.length > 0 ? 1 : BATCH_LIMIT;
  }

  /**
   * What the runs stored, beside what they give now.
   *
   * @param head - The last run of the process that is published.
   */
  async compare(runs: readonly Run[], head: number, tolerance: number): Promise<Comparison> {
    const identity = [...keyNames(this.version), ...(this.version.spec.validTime === undefined ? [] : ["stated_at"])];
    const after = await this.#compute(runs);
    return { before: this.#stored(runs, head), after, identity, features: this.features, tolerance };
  }

  /** Whether the runs of a comparison give the same rows a second time. That comparison is spent. */
  async repeats(runs: readonly Run[], comparison: Comparison): Promise<boolean> {
    await this.#db.stage(FIRST_RESULT, sql`select * from ${comparison.after}`);
    const features = this.features.map(({ after }) => ({ before: after, after }));
    const again = { ...comparison, before: id(FIRST_RESULT), after: await this.#compute(runs), features };
    return (await compareRows(this.#db, again)).size === 0;
  }

  /** The inputs, by their keys in a run's record, whose revisions are no longer those that it read. */
  changedInputs(run: Run, inputs = this.#inputs): string[] {
    const [then = {}, today = {}] = [run.inputs, inputs.revisionAt(this.#viewpoint(run))].map(
      (revisions) => JSON.parse(revisions) as Record<string, unknown>,
    );
    return Object.keys(today).filter((key) => key !== "sql" && key in then && then[key] !== today[key]);
  }

  /** As `changedInputs`, but it hashes loaded sources afresh, and so sees rows that were edited in place. */
  async editedInputs(run: Run): Promise<string[]> {
    const { query } = this.compiled;
    const tables = query.reads.tables.map((input) => ({ ...input, loadedAs: undefined }));
    this.#inputsAsTheyAre ??= await Inputs.load(this.#db, this.#definitions, {
      ...this.compiled,
      query: { ...query, reads: { ...query.reads, tables } },
    });
    return this.changedInputs(run, this.#inputsAsTheyAre);
  }

  async #compute(runs: readonly Run[]): Promise<Sql> {
    const { process } = this.compiled;
    const layout = new Layout(this.#db.dialect, this.#definitions.with(process), process);
    const bindings = runs.map((run) => this.#inputs.surroundings.bindings(this.#viewpoint(run)));
    try {
      return (await stageRuns(this.#db, this.compiled, layout, bindings)).table;
    } catch (error) {
      if (!(error instanceof AlmanacError) || error.kind !== "input") throw error;
      const run = `"${this.#definitions.label(process)}" at ${formatBriefly(required(runs[0], "a run").at)}`;
      const message = `The run of ${run} succeeded then, but fails on its inputs as they are now. ${error.message}`;
      throw new AlmanacError(error.code, message, error.details, error.cause);
    }
  }

  /** Without ttl or defaults, which belong to reads. */
  #stored(runs: readonly Run[], head: number): Sql {
    const layout = new Layout(this.#db.dialect, this.#definitions, this.version);
    if (!recordsStatements(this.version)) {
      const { at } = required(runs[0], "a run");
      return sql`(select 0 as n, v.* from ${layout.values} as v where ${holds("v", instant(at), sql`${head}`)})`;
    }
    const positions = runs.map((run, n) => sql`when ${run.id} then ${n}`);
    return sql`(select case run_id ${join(positions, " ")} end as n, s.* from ${layout.statedBy(runs.map((run) => run.id))} as s)`;
  }

  /** A segment is taken from the run's own record, since it may have left the list. */
  #viewpoint({ at, segment: key }: Run): Viewpoint {
    const [segments] = this.compiled.query.reads.segments;
    const byName = segmentOutput(key);
    const values = segments?.spec.columns.map(({ name }) => (byName?.[fold(name)] ?? null) as Scalar);
    return viewpointOf(this.version.spec, at, values && { key, values });
  }
}
