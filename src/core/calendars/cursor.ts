import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { fold } from "../../kernel/text.ts";
import type { Instant } from "../../kernel/time.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import { CloneInput, type Move, moveFields, planClone, planMove } from "../lists/cursor.ts";
import { checkOneWay } from "../lists/origin.ts";
import { presentCursor, presentSaved } from "../lists/present.ts";
import { instantText } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { type CalendarSpec, positionAt, spellDate } from "./calendar.ts";
import { SavedCalendar, saveCalendar } from "./define.ts";
import { CALENDAR_LIST } from "./kind.ts";

function targetOf(written: string): Move<CalendarSpec, Instant>["to"] {
  const word = fold(written.trim());
  if (word === "first" || word === "last") return word;
  return ({ name, spec }, instants) => {
    const at = parseInZone(written, zoneOf(spec.timeZone));
    const position = positionAt(instants, at);
    if (instants[position - 1] === at) return position;
    const nearest = instants.slice(Math.max(0, position - 1), position + 1).map((other) => spellDate(spec, other));
    throw new AlmanacError(
      "NOT_FOUND",
      `${written} is no instant of "${name}", so its cursor did not move. Name one, such as ${nearest.join(" or ")}.`,
    );
  };
}

export const calendarMove = defineOperation({
  name: "calendar.move",
  summary: "Move a calendar's cursor",
  description: "Its view shows the new instant at once. Runs do not depend on the cursor, so none goes out of date.",
  effect: "write",
  positional: ["name", "to"],
  input: z.strictObject({
    ...moveFields,
    to: instantText.optional().describe('One of its instants, "first" or "last"'),
  }),
  output: SavedCalendar,
  examples: [
    { name: "months", to: "2011-03-01" },
    { name: "months", by: 1 },
  ],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const { to, position, by } = input;
      checkOneWay("cursor's new place", { to, position, by });
      const move = { ...input, to: to === undefined ? undefined : targetOf(to) };
      return saveCalendar(db, definitions, await planMove(db, definitions, CALENDAR_LIST, move));
    }),
  present: (saved) => presentCursor(saved, saved.businessDate),
});

export const calendarClone = defineOperation({
  name: "calendar.clone",
  summary: "Copy a calendar, with a cursor and a view of its own",
  description: "The copy is not the default, and later changes to either do not reach the other.",
  effect: "write",
  positional: ["name", "as"],
  input: CloneInput,
  output: SavedCalendar,
  examples: [{ name: "months", as: "report_month" }],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) =>
      saveCalendar(db, definitions, await planClone(db, definitions, CALENDAR_LIST, input, { isDefault: false })),
    ),
  present: (saved) => presentSaved(CALENDAR_LIST, saved, saved.businessDate),
});
