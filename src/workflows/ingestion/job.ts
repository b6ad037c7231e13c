import { z } from "zod";
import type { Definition, Definitions, Kind } from "../../core/catalog/definitions.ts";
import { type QualifiedName, splitName } from "../../core/catalog/names.ts";
import { bulkOptionsInput } from "../../core/files/bulk.ts";
import { fileOptionsInput } from "../../core/files/formats.ts";
import { columnName, durationText, objectName, sqlText } from "../../core/schemas.ts";
import { isTarget, INGESTION as KIND } from "../../core/sources/ingested.ts";
import { setAsideInput } from "../../core/sources/set-aside/fields.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { byName } from "../../kernel/record.ts";
import { didYouMean, shellWord } from "../../kernel/text.ts";
import { connectionInput, type Selection, selectionInput, withDefaultName } from "./origins/origin.ts";

const Options = z
  .strictObject({
    cursor: columnName.describe("The origin's number, date or time column that grows with each new or changed row"),
    load: z.enum(["full", "incremental"]).describe("Incremental when there is a cursor, else full"),
    overlap: z
      .union([z.number().int().min(0), durationText])
      .describe("How far below the cursor to read again, for late rows: by default 1 hour, 1 day for dates, or 1000"),
    write: z
      .enum(["replace", "append", "merge"])
      .describe("Merge when there are keys, else append if incremental, else replace"),
    keys: z.array(columnName).min(1).max(32).describe("The target's columns by which a merge replaces rows"),
    time: columnName.describe("The target's column that says when each row came to be"),
    inclusive: z.boolean().describe("Show rows from their own instant, not after it"),
    rename: byName(columnName, columnName).describe("The target's names for columns of the origin"),
    exclude: z.array(columnName).max(10_000).describe("Columns of the origin to leave out"),
    transform: sqlText.describe('A SELECT over "incoming": the rows read, after rename and exclude'),
    types: fileOptionsInput.types,
    badRows: setAsideInput.badRows
      .unwrap()
      .describe("Whether a bad row fails the table, as by default, or is set aside"),
    maxBadRows: setAsideInput.maxBadRows,
    duplicates: z
      .enum(["keep", "drop"])
      .describe("Whether to drop a row that equals another; they are kept by default"),
    primaryIndex: bulkOptionsInput.primaryIndex,
    batchSize: z.number().int().min(1).max(100_000_000).describe("Rows fetched at a time; 100,000 by default"),
    partitions: z.number().int().min(1).max(64).describe("Parts of a SQL table read side by side; 1 by default"),
    memoryLimit: z
      .string()
      .regex(/^\d+(\.\d+)? ?[KMGT]i?B$/i, "must be a size, such as 512MB")
      .describe("Memory for reading one table, such as 512MB"),
  })
  .partial();

/** What a job sets for all its tables, and each table may set for itself. */
const tableOptions = Options.shape;

export const TableInput = z.strictObject({
  target: objectName.describe("The source to fill"),
  from: connectionInput.optional().describe("Its origin, where that is not the job's"),
  enabled: z.boolean().default(true).describe("A disabled table stays in the job, and runs skip it"),
  errorTable: setAsideInput.errorTable,
  ...selectionInput.shape,
  ...tableOptions,
});
export type TableInput = z.output<typeof TableInput>;

export const JobSpec = z.strictObject({
  from: connectionInput.optional().describe("The origin of the tables that name none"),
  tables: z.array(TableInput).min(1).max(1000).describe("Each with its target, what to read, and any overrides"),
  workers: z.number().int().min(1).max(32).optional().describe("Tables read at once; 4 by default"),
  refresh: z.boolean().optional().describe("After loading, refresh the processes that depend on the targets"),
  ...tableOptions,
});
export type JobSpec = z.output<typeof JobSpec>;

export type Ingestion = Definition<JobSpec>;
export const INGESTION = KIND as Kind<JobSpec>;

/** A table with the job's defaults, and ours, filled in. */
export interface Table extends TableInput {
  readonly from: NonNullable<TableInput["from"]>;
  readonly read: Selection;
  readonly load: NonNullable<TableInput["load"]>;
  readonly write: NonNullable<TableInput["write"]>;
  readonly batchSize: number;
  readonly partitions: number;
}

const BATCH_SIZE = 100_000;
/** Types are the load's business, whatever the origin. */
const SelectionPart = z.object(selectionInput.shape).omit({ types: true });

/** @throws {AlmanacError} `INVALID_DEFINITION` where the options do not go together. */
export function tablesOf({ tables, workers: _workers, refresh: _refresh, ...defaults }: JobSpec): Table[] {
  return tables.map((own) => {
    const given = { ...defaults, ...own };
    const { batchSize = BATCH_SIZE, partitions = 1 } = given;
    const load = own.load ?? (own.cursor ? "incremental" : (defaults.load ?? (given.cursor ? "incremental" : "full")));
    const usual = given.keys ? "merge" : load === "incremental" ? "append" : "replace";
    const write = own.write ?? (own.keys ? "merge" : (defaults.write ?? usual));
    const refuse = (problem: string): never => {
      throw new AlmanacError("INVALID_DEFINITION", `The table "${own.target}" ${problem}`);
    };
    if (load === "incremental" && !given.cursor) refuse(`is incremental, but has no "cursor". Name that column.`);
    if (load === "incremental" && write === "replace") {
      refuse(`is incremental, so replacing would lose its earlier rows. Set "write" to append or merge.`);
    }
    if (write === "merge" && !given.keys) refuse(`merges, but has no "keys". Name the columns that identify a row.`);
    const from = given.from ?? refuse(`has no origin. Give "from" to it or to the job.`);
    return {
      ...given,
      from,
      read: withDefaultName(from, SelectionPart.parse(own), splitName(own.target, "").name),
      load,
      cursor: load === "incremental" ? given.cursor : undefined,
      write,
      keys: write === "merge" ? given.keys : undefined,
      batchSize,
      partitions,
    };
  });
}

export function tableNamed<T extends { readonly target: string }>(
  job: QualifiedName,
  tables: readonly T[],
  written: string,
): T | undefined {
  return tables.find(({ target }) => isTarget(target, job, splitName(written, job.domain)));
}

/** @throws {AlmanacError} `NOT_FOUND`, with the closest targets. */
export function findTable<T extends { readonly target: string }>(
  job: QualifiedName,
  tables: readonly T[],
  written: string,
): T {
  const found = tableNamed(job, tables, written);
  if (found) return found;
  const targets = tables.map(({ target }) => target);
  throw new AlmanacError(
    "NOT_FOUND",
    `The ingestion "${job.name}" has no table "${written}".${didYouMean(written, targets)} See them with: almanac ingestion show ${shellWord(job.name)}`,
  );
}

export function sourceOf(
  definitions: Definitions,
  job: Ingestion,
  { target }: Pick<Table, "target">,
): Definition | undefined {
  return definitions.named(splitName(target, job.domain));
}
