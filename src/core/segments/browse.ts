import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { describedFields } from "../browse/described.ts";
import { CatalogView, ListInput, spellRelatives } from "../browse/view.ts";
import {
  cursorMark,
  detailOutput,
  findWithItems,
  listDetails,
  listSummary,
  ShowListInput,
  summaryOutput,
} from "../lists/browse.ts";
import { columnsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { SEGMENTS_LIST, spellColumns, spellValues, valuesOf, valuesOutput } from "./kind.ts";
import { SEGMENTS, type Segments } from "./segments.ts";

const SegmentsSummary = z.object({
  ...summaryOutput,
  columns: columnsOutput,
  dated: z.boolean(),
  timeZone: z.string().optional(),
});

function summaryOf(view: CatalogView, segments: Segments): z.infer<typeof SegmentsSummary> {
  const { columns, dated } = segments.spec;
  const timeZone = dated && (dated.timeZone ?? "UTC");
  return { ...listSummary(view, segments), columns: [...columns], dated: dated !== undefined, timeZone };
}

export const segmentsList = defineOperation({
  name: "segments.list",
  summary: "List the sets of segments",
  effect: "read",
  input: ListInput,
  output: z.object({ segments: z.array(SegmentsSummary), ...pageOutput }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, (view) => {
      const [listed, page] = paginate(view.listed(view.definitions.all(SEGMENTS)), input);
      return { segments: listed.map((segments) => summaryOf(view, segments)), ...page };
    }),
  present: ({ segments, ...page }) => [
    show.table(
      segments.map((set) => ({
        ...set,
        columns: set.columns.map(({ name }) => name).join(", "),
        dated: set.dated || undefined,
      })),
      ["name", "count", "columns", "dated", "cursor", "description"],
      "No segments yet. Add some with: almanac segments define",
    ),
    ...showPage(page),
  ],
});

export const segmentsShow = defineOperation({
  name: "segments.show",
  summary: "Show the segments of a set, its cursor and what reads it",
  effect: "read",
  positional: ["name"],
  input: ShowListInput,
  output: SegmentsSummary.extend({
    ...detailOutput,
    values: valuesOutput,
    segments: z.array(z.object({ position: z.number(), values: valuesOutput })),
  }),
  examples: [{ name: "countries" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const [set, all] = await findWithItems(view, SEGMENTS_LIST, input.name);
      const { spec } = set;
      const [shown, page] = paginate(all, input);
      return {
        ...summaryOf(view, set),
        ...listDetails(view, set),
        values: valuesOf(spec, required(all[spec.cursor - 1], "the segment at the cursor")),
        segments: shown.map((segment, index) => ({
          position: input.offset + index + 1,
          values: valuesOf(spec, segment),
        })),
        ...page,
      };
    }),
  present: (set) => [
    show.fields({
      segments: set.name,
      ...describedFields(set),
      columns: spellColumns(set.columns),
      "time zone": set.timeZone,
      cursor: `${spellValues(set.values)} (${set.cursor} of ${set.count})`,
      view: set.view,
      "read by": spellRelatives(set.readers),
    }),
    {
      // Cells go by position, since a column of the segments may itself be called "position".
      kind: "table",
      columns: ["position", ...Object.keys(set.values), "cursor"],
      rows: set.segments.map(({ position, values }) => [
        position,
        ...Object.values(values),
        cursorMark(position, set.cursor),
      ]),
    },
    ...showPage(set),
  ],
});
