import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { byName } from "../../kernel/record.ts";
import { fold, shellWord } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Column, Session } from "../engines/engine.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { type ListChange, planList, savedOutput, saveList } from "../lists/list.ts";
import { checkOneWay, openOrigin, originFields, originFiles } from "../lists/origin.ts";
import { presentSaved } from "../lists/present.ts";
import { PROCESS } from "../processes/process.ts";
import { checkReaders } from "../processes/readers.ts";
import { columnName, columnsOutput, descriptionText, domainInput, objectName, scalar } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { SEGMENTS_LIST, spellColumns, spellValues, valuesOf, valuesOutput } from "./kind.ts";
import { literalRows, readSegments, SEGMENT_LIMIT } from "./rows.ts";
import { SEGMENTS, type Segment, type Segments, type SegmentsSpec } from "./segments.ts";

export const SegmentsInput = z.strictObject({
  name: objectName.describe("The name of the segments, which is also their view's"),
  rows: z.array(byName(columnName, scalar)).max(SEGMENT_LIMIT).optional().describe("The segments, one by one"),
  ...originFields,
  time: originFields.time.describe("The column of instants at which the rows are run; business_date, if there is one"),
  description: descriptionText.optional().describe("What the segments are"),
  ...fileOptionsInput,
  ...domainInput,
});

export async function planSegments(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof SegmentsInput>,
  files: readonly string[],
): Promise<ListChange<SegmentsSpec, Segment>> {
  const { sql, file, rows, description } = input;
  checkOneWay("segments", { sql, file, rows });
  const claim = definitions.claim(SEGMENTS, input.name);
  const origin = rows ? literalRows(db.dialect, rows) : await openOrigin(db, definitions, input, files);
  const contents = await readSegments(db, origin, input);
  if (claim.current) await checkColumnsKept(db, definitions, claim.current, contents.traits.columns);
  return planList(db, definitions, SEGMENTS_LIST, claim, { ...contents, description, warnings: origin.warnings });
}

/** Runs name their segment by its columns and values. Under other columns, nothing would ever close their entities. */
async function checkColumnsKept(
  db: Session,
  definitions: Definitions,
  current: Segments,
  next: readonly Column[],
): Promise<void> {
  const signature = (columns: readonly Column[]): string =>
    columns
      .map(({ name, type }) => `${fold(name)} ${db.dialect.kindOf(type) === "integer" ? "integer" : type}`)
      .toSorted()
      .join();
  if (signature(current.spec.columns) === signature(next)) return;
  for (const process of definitions.all(PROCESS).filter(({ spec }) => spec.segments === current.id)) {
    if (new Timeline(process, await publishedRuns(db, [process.id])).live.length === 0) continue;
    const name = definitions.label(process);
    throw new AlmanacError(
      "IN_USE",
      `"${name}" has runs in "${definitions.label(current)}", named by the columns (${spellColumns(current.spec.columns)}), so those cannot become (${spellColumns(next)}). Nothing was changed. Keep the columns and their types, or first take the runs back: almanac run undo --process ${shellWord(name)}`,
    );
  }
}

export const SavedSegments = z.object({ ...savedOutput, columns: columnsOutput, values: valuesOutput });

export async function saveSegments(
  db: Session,
  definitions: Definitions,
  change: ListChange<SegmentsSpec, Segment>,
): Promise<z.output<typeof SavedSegments>> {
  const { spec } = change.definition;
  const saved = await saveList(db, definitions, change);
  return { ...saved, columns: [...spec.columns], values: valuesOf(spec, change.atCursor) };
}

export const segmentsDefine = defineOperation({
  name: "segments.define",
  summary: "Define segments: slices that a process is computed in, one by one",
  description:
    "Each distinct row is a segment. They are also a view with one row, at their cursor. A process whose SQL reads " +
    "that view runs once for each segment, and each run closes only its own segment's entities.",
  effect: "write",
  positional: ["name"],
  input: SegmentsInput,
  output: SavedSegments,
  examples: [
    { name: "countries", sql: "select country from sales" },
    { name: "closings", file: "closings.csv", time: "closed_on" },
  ],
  async run(input, { store, paths }: StoreContext) {
    const files = await originFiles(input, paths);
    return store.write({ domain: input.domain, files }, async (db, definitions) => {
      const change = await planSegments(db, definitions, input, files);
      await checkReaders(db, definitions.with(change.definition), [change.definition]);
      return saveSegments(db, definitions, change);
    });
  },
  present: (saved) => presentSaved(SEGMENTS_LIST, saved, spellValues(saved.values)),
});
