import type { EngineName } from "../dialect.ts";
import type { Condition } from "./condition.ts";

/** A longer plan is cut there, or refused if it is pasted. */
export const MOST_STEPS = 2000;

/** `reuse` reads again what another step made: a WITH query, or a spool. */
const STEP_KINDS = [
  "scan",
  "filter",
  "join",
  "aggregate",
  "window",
  "sort",
  "limit",
  "union",
  "materialize",
  "reuse",
  "write",
  "other",
] as const;
/** `product` pairs every row with every row; `range` sorts to join on an inequality; `index` looks each row up. */
const JOIN_METHODS = ["hash", "merge", "index", "range", "product", "other"] as const;
export const JOIN_KINDS = ["inner", "left", "right", "full", "semi", "anti", "cross"] as const;
const ACCESSES = ["full", "index", "partitions"] as const;
export const CONFIDENCES = ["high", "low", "index join", "no"] as const;
const MOVEMENTS = ["local", "redistributed", "duplicated"] as const;

export type StepKind = (typeof STEP_KINDS)[number];

export interface Join {
  readonly method: (typeof JOIN_METHODS)[number];
  readonly kind: (typeof JOIN_KINDS)[number];
  readonly condition?: Condition | undefined;
}

/** Rows that a Teradata step writes. */
export interface Spool {
  readonly number: number;
  readonly movement?: (typeof MOVEMENTS)[number] | undefined;
  /** Of a duplicated spool, the copies on all AMPs together. */
  readonly rows?: number | undefined;
  readonly bytes?: number | undefined;
}

/**
 * One operator of a query plan. Engines fill conditions with values from the data, so only the names in them are
 * kept: a plan can be stored, or handed to a model.
 */
export interface PlanStep {
  readonly kind: StepKind;
  /** In the engine's words. */
  readonly operation: string;
  /** Teradata's own, such as `4.2` for the second of the parallel steps of step 4. */
  readonly number?: string | undefined;
  readonly schema?: string | undefined;
  /** Teradata gives a table's alias here, if it has one. */
  readonly table?: string | undefined;
  readonly alias?: string | undefined;
  /** The view that the table is read through, where the plan says. */
  readonly view?: string | undefined;
  readonly access?: (typeof ACCESSES)[number] | undefined;
  /** On a scan, it has been pushed down to the table. */
  readonly filter?: Condition | undefined;
  readonly join?: Join | undefined;
  /** The planner's estimate, for one execution. */
  readonly rows?: number | undefined;
  readonly confidence?: (typeof CONFIDENCES)[number] | undefined;
  /** PostgreSQL's units, with the step's inputs; Teradata's estimated seconds, without them. */
  readonly cost?: number | undefined;
  /** Where the query was run. `rows` is for one execution and `ms` for all; only PostgreSQL's includes the inputs. */
  readonly actual?:
    | { readonly rows: number; readonly loops?: number | undefined; readonly ms?: number | undefined }
    | undefined;
  /** It is a subquery that is computed for each row, or each distinct value, of the query around it. */
  readonly perRow?: boolean | undefined;
  /** It also sorts its rows, as Teradata's steps may. */
  readonly sorts?: boolean | undefined;
  /** It ran out of memory, and used the disk. */
  readonly spilled?: boolean | undefined;
  readonly spools?: readonly Spool[] | undefined;
  /** Of a `reuse`: the step that made its rows. */
  readonly origin?: PlanStep | undefined;
  readonly inputs: readonly PlanStep[];
}

export interface Plan {
  readonly engine: EngineName;
  /** Those that no other step reads. */
  readonly steps: readonly PlanStep[];
  /** As the engine states it for the whole. */
  readonly cost?: number | undefined;
  /** How long it took, where it was run. */
  readonly ms?: number | undefined;
  readonly notes?: readonly string[] | undefined;
  /** The statistics that the planner itself asks for. */
  readonly wanted?: readonly { readonly schema: string; readonly table: string; readonly columns: readonly string[] }[];
}

export interface PlanOptions {
  /** Runs the query, to count each step's rows. Teradata cannot. */
  readonly analyze?: boolean | undefined;
}

/** Each step before its inputs. */
export function everyStep(steps: readonly PlanStep[], found: PlanStep[] = []): PlanStep[] {
  for (const step of steps) {
    found.push(step);
    everyStep(step.inputs, found);
  }
  return found;
}

/**
 * The planner's estimate of the whole, fit only to compare with another from the same database: Teradata's seconds,
 * which are no clock time, or PostgreSQL's units. `undefined` where the plan states none, as DuckDB's never does.
 */
export function planCost({ cost, steps }: Plan): number | undefined {
  const parts = everyStep(steps).flatMap((step) => step.cost ?? []);
  return cost ?? (parts.length > 0 ? parts.reduce((total, part) => total + part) : undefined);
}
