import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import type { Instant } from "../../kernel/time.ts";
import { describedFields } from "../browse/described.ts";
import { CatalogView, ListInput, spellRelatives } from "../browse/view.ts";
import {
  cursorMark,
  detailOutput,
  findWithItems,
  isKept,
  listDetails,
  listSummary,
  ShowListInput,
  summaryOutput,
} from "../lists/browse.ts";
import type { StoreContext } from "../store-access.ts";
import { CALENDAR, type Calendar, landmarkInstants, spellDate } from "./calendar.ts";
import { CALENDAR_LIST, instantFields, instantOutput } from "./kind.ts";

const CalendarSummary = z.object({ ...summaryOutput, timeZone: z.string(), default: z.boolean() });
const Landmarks = z.object({ ...instantOutput, first: z.string(), last: z.string() });

function summaryOf(view: CatalogView, calendar: Calendar): z.infer<typeof CalendarSummary> {
  const { timeZone = "UTC", isDefault } = calendar.spec;
  return { ...listSummary(view, calendar), timeZone, default: isDefault };
}

function landmarksOf({ spec }: Calendar, find: (position: number) => Instant | undefined): z.infer<typeof Landmarks> {
  const instantAt = (position: number): Instant => required(find(position), "an instant");
  return {
    ...instantFields(spec, instantAt(spec.cursor)),
    first: spellDate(spec, instantAt(1)),
    last: spellDate(spec, instantAt(spec.count)),
  };
}

export const calendarList = defineOperation({
  name: "calendar.list",
  summary: "List the calendars, and where their cursors are",
  effect: "read",
  input: ListInput,
  output: z.object({ calendars: z.array(CalendarSummary.extend(Landmarks.partial().shape)), ...pageOutput }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const [listed, page] = paginate(view.listed(view.definitions.all(CALENDAR)), input);
      const kept = listed.filter((calendar) => isKept(view, CALENDAR, calendar));
      const instantOf = await landmarkInstants(view.db, kept);
      const calendars = listed.map((calendar) => ({
        ...summaryOf(view, calendar),
        ...(kept.includes(calendar) && landmarksOf(calendar, (position) => instantOf(calendar, position))),
      }));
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
    ...Landmarks.shape,
    ...detailOutput,
    instants: z.array(z.object({ position: z.number(), ...instantOutput })),
  }),
  examples: [{ name: "months" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const [calendar, all] = await findWithItems(view, CALENDAR_LIST, input.name);
      const [shown, page] = paginate(all, input);
      const instants = shown.map((at, index) => ({
        position: input.offset + index + 1,
        ...instantFields(calendar.spec, at),
      }));
      return {
        ...summaryOf(view, calendar),
        ...landmarksOf(calendar, (position) => all[position - 1]),
        ...listDetails(view, calendar),
        instants,
        ...page,
      };
    }),
  present: (calendar) => [
    show.fields({
      calendar: calendar.name,
      ...describedFields(calendar),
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
