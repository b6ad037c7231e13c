import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import type { Instant } from "../../kernel/time.ts";
import { CatalogView, ListInput, spellRelatives } from "../browse/view.ts";
import { cursorMark, detailOutput, listDetails, listSummary, ShowListInput, summaryOutput } from "../lists/browse.ts";
import type { StoreContext } from "../store-access.ts";
import { CALENDAR, type Calendar, instantsOf, spellDate } from "./calendar.ts";
import { instantFields, instantOutput } from "./kind.ts";

const CalendarSummary = z.object({
  ...summaryOutput,
  ...instantOutput,
  first: z.string(),
  last: z.string(),
  timeZone: z.string(),
  default: z.boolean(),
});

function summaryOf(
  view: CatalogView,
  calendar: Calendar,
  instants: readonly Instant[],
): z.infer<typeof CalendarSummary> {
  const { spec } = calendar;
  const instantAt = (position: number): Instant => required(instants[position - 1], "an instant");
  return {
    ...listSummary(view, calendar),
    ...instantFields(spec, instantAt(spec.cursor)),
    first: spellDate(spec, instantAt(1)),
    last: spellDate(spec, instantAt(instants.length)),
    timeZone: spec.timeZone ?? "UTC",
    default: spec.isDefault,
  };
}

export const calendarList = defineOperation({
  name: "calendar.list",
  summary: "List the calendars, and where their cursors are",
  effect: "read",
  input: ListInput,
  output: z.object({ calendars: z.array(CalendarSummary), ...pageOutput }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const [listed, page] = paginate(view.listed(view.definitions.all(CALENDAR)), input);
      const calendars = [];
      for (const calendar of listed) calendars.push(summaryOf(view, calendar, await instantsOf(view.db, calendar)));
      return { calendars, ...page };
    }),
  present: ({ calendars, ...page }) => [
    show.table(
      calendars.map((calendar) => ({
        ...calendar,
        cursor: calendar.businessDate,
        default: calendar.default || undefined,
      })),
      ["name", "count", "first", "last", "cursor", "default", "description"],
      "No calendars yet. Add one with: almanac calendar define",
    ),
    ...showPage(page),
  ],
});

export const calendarShow = defineOperation({
  name: "calendar.show",
  summary: "Show a calendar's instants, its cursor and what reads it",
  effect: "read",
  positional: ["name"],
  input: ShowListInput,
  output: CalendarSummary.extend({
    ...detailOutput,
    instants: z.array(z.object({ position: z.number(), ...instantOutput })),
  }),
  examples: [{ name: "months" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const calendar = view.definitions.find(CALENDAR, input.name);
      const all = await instantsOf(view.db, calendar);
      const [shown, page] = paginate(all, input);
      const instants = shown.map((at, index) => ({
        position: input.offset + index + 1,
        ...instantFields(calendar.spec, at),
      }));
      return { ...summaryOf(view, calendar, all), ...listDetails(view, calendar), instants, ...page };
    }),
  present: (calendar) => [
    show.fields({
      calendar: calendar.name,
      description: calendar.description,
      "time zone": calendar.timeZone,
      default: calendar.default || undefined,
      cursor: `${calendar.businessDate} (${calendar.cursor} of ${calendar.count})`,
      view: calendar.view,
      "read by": spellRelatives(calendar.readers),
    }),
    show.table(
      calendar.instants.map((row) => ({ ...row, cursor: cursorMark(row.position, calendar.cursor) })),
      ["position", "businessDate", "at", "cursor"],
    ),
    ...showPage(calendar),
  ],
});
