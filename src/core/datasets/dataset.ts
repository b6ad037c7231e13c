import { z } from "zod";
import { byName } from "../../kernel/record.ts";
import type { Definition, Kind } from "../catalog/definitions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { PipelineUsed } from "../prep/fitted-on.ts";
import type { Receipt } from "./receipts/receipt.ts";

/** A feature by ids, with the name of its column in the dataset. */
export interface DatasetFeature {
  readonly processId: number;
  readonly featureId: number;
  readonly column: string;
  /** The label of its lag or lead. */
  readonly offset?: string | undefined;
}

export const HistoryWindow = z.object({
  start: z.string().optional(),
  end: z.string().optional(),
  duration: z.string().optional(),
  delay: z.string().optional(),
  processVersions: z.boolean().optional(),
});
export type HistoryWindow = z.infer<typeof HistoryWindow>;

/** What a spine's rows were made from. */
export const Labelling = z.object({
  population: z.string(),
  entity: z.array(z.string()),
  label: z.string(),
  horizon: z.string(),
  time: z.string().optional(),
  timeZone: z.string().optional(),
  completeUpTo: z.string().optional(),
  splits: byName(z.string(), z.string()).optional(),
});
export type Labelling = z.infer<typeof Labelling>;

export const DatasetType = z.enum(["snapshot", "history", "join", "spine", "prepared", "prepared view"]);

export interface DatasetSpec {
  /** A `snapshot`, a `history` and a `prepared view` follow the store; the others are tables, written once. */
  readonly type: z.infer<typeof DatasetType>;
  readonly table: TableName;
  readonly features: readonly DatasetFeature[];
  /** A snapshot's fixed instant. Without it or a calendar, it shows the moment at which it is read. */
  readonly at?: string | undefined;
  /** The id of the calendar whose cursor a snapshot follows. */
  readonly calendar?: number | undefined;
  /** The source or table whose rows a snapshot adds features to. */
  readonly onto?: string | undefined;
  readonly window?: HistoryWindow | undefined;
  readonly join?: "outer" | "inner" | undefined;
  readonly spine?: string | undefined;
  /** The names of the columns that a table was written with. */
  readonly columns?: readonly string[] | undefined;
  readonly labelling?: Labelling | undefined;
  /** The pipeline that its columns went through. */
  readonly prep?: PipelineUsed | undefined;
  /** The keys that had gone through another pipeline before. */
  readonly encodedKeys?: readonly string[] | undefined;
  /** How a prepared view applies it. */
  readonly missing?: "fail" | "skip" | undefined;
  readonly wholeFit?: boolean | undefined;
  readonly receipt?: Receipt | undefined;
  /** By key, the spine's or table's column for it, where the names differ. */
  readonly keys?: Readonly<Record<string, string>> | undefined;
}

export type Dataset = Definition<DatasetSpec>;
export const DATASET: Kind<DatasetSpec> = { name: "dataset" };

export function isView({ spec }: Dataset): boolean {
  return spec.type === "snapshot" || spec.type === "history" || spec.type === "prepared view";
}

/** Whether it is a view of features, as against one of rows that a pipeline transforms. */
export function showsFeatures(dataset: Dataset): boolean {
  return isView(dataset) && dataset.spec.type !== "prepared view";
}
