import type { Definition, Kind } from "../catalog/definitions.ts";
import type { TableName } from "../engines/dialect.ts";

/** A feature by ids, with the name of its column in the dataset. */
export interface DatasetFeature {
  readonly processId: number;
  readonly featureId: number;
  readonly column: string;
}

export interface DatasetSpec {
  /** A `snapshot` is a view that follows the store; a `join` is a table that `dataset.join` wrote once. */
  readonly type: "snapshot" | "join";
  readonly table: TableName;
  readonly features: readonly DatasetFeature[];
  /** A snapshot's fixed instant. Without one it shows the moment at which it is read. */
  readonly at?: string | undefined;
  readonly join?: "outer" | "inner" | undefined;
  readonly spine?: string | undefined;
  /** By key, the spine's column for it, where the names differ. */
  readonly keys?: Readonly<Record<string, string>> | undefined;
}

export type Dataset = Definition<DatasetSpec>;
export const DATASET: Kind<DatasetSpec> = { name: "dataset" };
