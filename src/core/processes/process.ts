import type { Definition, Kind } from "../catalog/definitions.ts";
import type { Column } from "../engines/engine.ts";
import type { Scalar } from "../schemas.ts";

export interface Key extends Column {
  /** Stands in for NULL, in runs and in reads. */
  readonly substitute?: Scalar | undefined;
}

export interface Feature extends Column {
  /** The same through every version of the process that has a feature of this name. */
  readonly id: number;
  /** Its column in the table of values. Each type that the feature has had keeps its own. */
  readonly slot: number;
  /** A hash of the part of the query that computes it. Versions that share it define the feature alike. */
  readonly shape: string;
  readonly default?: Scalar | undefined;
}

export interface ProcessSpec {
  readonly sql: string;
  /** Set when the SQL only selects from this view. */
  readonly view?: string | undefined;
  readonly keys: readonly Key[];
  readonly features: readonly Feature[];
  readonly lookback?: string | undefined;
  readonly allowEmpty: boolean;
  /** Whether the result can depend on `$at`. */
  readonly temporal: boolean;
  /** Tables that it reads and that are no sources. */
  readonly undeclared: readonly string[];
}

export type Process = Definition<ProcessSpec>;
export const PROCESS: Kind<ProcessSpec> = { name: "process" };

/** Equal for two versions whose runs give the same values, so that a new default or new layout outdates no run. */
export function computationOf({ spec }: Process): string {
  return spec.features
    .map(({ slot, shape }) => `${slot}:${shape}`)
    .toSorted()
    .join();
}

/** An entity is named by its key columns. */
export function entityOf({ spec }: Process): string {
  return spec.keys
    .map(({ name }) => name)
    .toSorted((a, b) => (a.toLowerCase() < b.toLowerCase() ? -1 : 1))
    .join("+");
}
