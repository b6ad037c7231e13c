import { z } from "zod";
import { byName } from "../../kernel/record.ts";
import { formatBriefly, formatInstant, type Instant, parseInstant } from "../../kernel/time.ts";
import type { Definition, Kind } from "../catalog/definitions.ts";
import type { Column } from "../engines/engine.ts";
import { columnName, durationText, instantText, objectName, type Scalar, scalar, sqlText } from "../schemas.ts";
import type { Variants } from "../sql/variants.ts";
import type { MadeBy } from "./rewrites.ts";

const labels = z.array(z.string().min(1).max(256)).max(100).optional();

/** The fields of a definition that are stored as they were given. */
export const settingFields = {
  setup: z
    .array(sqlText)
    .max(50)
    .optional()
    .describe("Statements to run first, each: create temporary table NAME as SELECT, or a Teradata UAF call"),
  exclude: z.array(columnName).max(4000).optional().describe("Columns of the SQL that are no features"),
  lookback: durationText.optional().describe('Also hide source rows older than this, such as "90 days"'),
  lookbacks: byName(objectName, durationText)
    .optional()
    .describe('By source, a lookback of its own: a duration, "0" or "unbounded"'),
  incremental: z
    .boolean()
    .optional()
    .describe("Each run covers one step of the cadence, from $previous to $at. Lookbacks count from $previous"),
  validTime: columnName.optional().describe("The column that gives each row its own time, from which its values hold"),
  absent: z
    .enum(["close", "keep"])
    .optional()
    .describe("An entity that a run does not return loses (close) or keeps its values"),
  ttl: durationText.optional().describe("On read, values expire this long after they were last confirmed"),
  allowEmpty: z.boolean().optional().describe("Accept a run that returns nothing where the one before had rows"),
  notBefore: instantText
    .optional()
    .describe("Refuse runs before this instant, as the SQL holds what was learned later"),
  every: durationText.optional().describe('The cadence that refresh keeps, such as "1 day"'),
  start: instantText.optional().describe("The cadence's first instant"),
  timeZone: z
    .string()
    .max(100)
    .optional()
    .describe("The zone whose midnights the cadence follows, such as Europe/Paris"),
  delay: durationText.optional().describe("How long after an instant refresh first runs it"),
  waitFor: z
    .array(objectName)
    .max(100)
    .optional()
    .describe("The sources whose data refresh waits for; all timed ones when left out"),
  primaryIndex: z
    .array(columnName)
    .min(1)
    .max(64)
    .optional()
    .describe("Teradata only, when first defined: the keys that spread its history; all of them when left out"),
  partitionBy: z
    .enum(["day", "month", "year"])
    .optional()
    .describe("Teradata and Trino, when first defined: partition its history by when each period starts"),
  owners: labels.describe("Who answers for it"),
  tags: labels.describe("Labels to group it by"),
  metadata: byName(z.string().max(256), scalar).optional().describe("Anything else to keep with it"),
};
export type ProcessSettings = z.output<z.ZodObject<typeof settingFields>>;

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
  /** Under an accepted rewrite: the hash of the SQL as it is now, while `shape` stays that of the SQL it stands for. */
  readonly rewritten?: string | undefined;
  /** As `shape`, but blind to names and aliases. Features that share it are duplicates. */
  readonly likeness: string;
  readonly default?: Scalar | undefined;
}

export interface ProcessSpec extends Readonly<ProcessSettings> {
  readonly sql: string;
  readonly sqlFor?: Variants | undefined;
  /** Set when the SQL only selects from this view. */
  readonly view?: string | undefined;
  readonly keys: readonly Key[];
  readonly features: readonly Feature[];
  /** The id of the segments that its SQL reads, and that it is therefore computed in. */
  readonly segments?: number | undefined;
  /** Whether the result can depend on `$at`. */
  readonly temporal: boolean;
  /** Tables that it reads and that are no sources. */
  readonly undeclared: readonly string[];
  readonly madeBy?: MadeBy | undefined;
}

export type Process = Definition<ProcessSpec>;
export const PROCESS: Kind<ProcessSpec> = { name: "process" };

export function settingsOf({ spec }: { readonly spec: ProcessSettings }): ProcessSettings {
  return Object.fromEntries(Object.entries(spec).filter(([name]) => name in settingFields));
}

/** Whether an entity loses its values when the next run of its segment does not return it. */
export function closesAbsent({ spec }: Process): boolean {
  return spec.absent !== "keep" && spec.validTime === undefined;
}

export function mayRunAt({ spec }: Process, at: Instant): boolean {
  return spec.notBefore === undefined || at >= parseInstant(spec.notBefore);
}

/** Whether a run speaks for only some entities, so that what each one stated has to be kept. */
export function recordsStatements(process: Process): boolean {
  return !closesAbsent(process) || process.spec.segments !== undefined;
}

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

/** An instant for a command about the process, which would read a bare date in its own zone. */
export function spellFor({ spec }: Process, at: Instant): string {
  return spec.timeZone === undefined ? formatBriefly(at) : formatInstant(at);
}
