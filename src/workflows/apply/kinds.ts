import type { z } from "zod";
import { CALENDAR } from "../../core/calendars/calendar.ts";
import { CalendarInput, planCalendar, planSoleDefaults } from "../../core/calendars/define.ts";
import type { Change } from "../../core/catalog/change.ts";
import type { Definition, Definitions } from "../../core/catalog/definitions.ts";
import { DATASET } from "../../core/datasets/dataset.ts";
import { HistoryInput, planHistory, planSnapshot, SnapshotInput } from "../../core/datasets/plan-view.ts";
import type { Session } from "../../core/engines/engine.ts";
import { PIPELINE } from "../../core/prep/pipeline.ts";
import { ProcessInput, planProcess } from "../../core/processes/define.ts";
import { PROCESS } from "../../core/processes/process.ts";
import { planSegments, SegmentsInput } from "../../core/segments/define.ts";
import { SEGMENTS } from "../../core/segments/segments.ts";
import { planSource, SourceInput, withFolderResolved } from "../../core/sources/define.ts";
import { SOURCE } from "../../core/sources/source.ts";
import type { WithVariants } from "../../core/sql/variants.ts";
import { IngestionInput, planIngestion, withOriginsChecked } from "../ingestion/define.ts";
import { INGESTION } from "../ingestion/job.ts";
import type { Reach } from "../ingestion/origins/request.ts";
import { PipelineInput, planPipeline } from "./pipeline.ts";

/** The fields that `apply` itself looks at, to name definitions and to order them. */
export interface CommonFields extends WithVariants {
  readonly name: string;
  readonly domain?: string | undefined;
  readonly setup?: readonly string[] | undefined;
  readonly table?: string | undefined;
  readonly file?: string | undefined;
  readonly folder?: string | undefined;
}

export interface FileKind<Input extends z.ZodObject = z.ZodObject> {
  readonly name: string;
  /** The fields of the header. The file's body is `sql`, where there is such a field. */
  readonly input: Input;
  /** @param dataFiles - Those that the header's `file`, or `rows`, names. */
  plan(db: Session, definitions: Definitions, input: z.output<Input>, dataFiles: readonly string[]): Promise<Change>;
  /** The name, query or file whose rows it reads, where it has no SQL to say so. */
  rows?(input: z.output<Input>): string;
  /** Checks what the input names outside the store, and makes paths whole. They start from the file's folder. */
  resolve?(input: z.output<Input>, reach: Reach): z.output<Input>;
  /** What else must change, once every file is planned. It is handed those of its own kind. */
  settle?(after: Definitions, planned: readonly { input: z.output<Input>; definition: Definition }[]): Change[];
}

const fileKind = <Input extends z.ZodObject>(kind: FileKind<Input>): FileKind => kind;

/** What a file can define. Kinds are planned and saved in this order, so each may read those before it. */
export const fileKinds: readonly FileKind[] = [
  fileKind({ name: SOURCE.name, input: SourceInput, plan: planSource, resolve: withFolderResolved }),
  fileKind({
    name: CALENDAR.name,
    input: CalendarInput,
    plan: planCalendar,
    settle: (after, planned) =>
      planSoleDefaults(
        after,
        planned.flatMap(({ input, definition }) => (input.default ? [definition] : [])),
      ),
  }),
  fileKind({ name: SEGMENTS.name, input: SegmentsInput, plan: planSegments }),
  fileKind({ name: PROCESS.name, input: ProcessInput, plan: planProcess }),
  fileKind({ name: DATASET.name, input: SnapshotInput, plan: planSnapshot }),
  fileKind({ name: "history", input: HistoryInput, plan: planHistory }),
  fileKind({ name: INGESTION.name, input: IngestionInput, plan: planIngestion, resolve: withOriginsChecked }),
  fileKind({ name: PIPELINE.name, input: PipelineInput, plan: planPipeline, rows: ({ from }) => from }),
];

export const DEFAULT_KIND = PROCESS.name;
