import { z } from "zod";
import { groupBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { fold, quoteList, sameName } from "../../kernel/text.ts";
import { type Instant, parseDuration } from "../../kernel/time.ts";
import { INSTANT_LIMIT, instantsBetween, parseInZone, zoneOf } from "../../kernel/zones.ts";
import type { Change } from "../catalog/change.ts";
import { type Definitions, saveDefinition } from "../catalog/definitions.ts";
import type { Column, Session } from "../engines/engine.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { type ListChange, planList, savedOutput, saveList } from "../lists/list.ts";
import {
  businessDateOf,
  checkCount,
  checkOneWay,
  distinctRows,
  instantReader,
  type OriginRows,
  openOrigin,
  originFields,
  originFiles,
  timeColumnOf,
} from "../lists/origin.ts";
import { presentSaved } from "../lists/present.ts";
import { sortedOnce } from "../processes/instants.ts";
import { checkReaders } from "../processes/readers.ts";
import { descriptionText, domainInput, durationText, instantText, objectName } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { CALENDAR, type Calendar, type CalendarSpec } from "./calendar.ts";
import { CALENDAR_LIST, defaultNote, instantFields, instantOutput } from "./kind.ts";

export const CalendarInput = z.strictObject({
  name: objectName.describe("The calendar's name, which is also its view's"),
  from: instantText.optional().describe("The first instant of a range"),
  to: instantText.optional().describe("The end of the range, included"),
  every: durationText.optional().describe('The step of the range, such as "1 month"; 1 day when left out'),
  instants: z.array(instantText).max(INSTANT_LIMIT).optional().describe("The instants, one by one"),
  ...originFields,
  time: originFields.time.describe("The column of instants, where the SQL or the file has several columns"),
  default: z.boolean().optional().describe("Whether runs and backfills of its domain that name no instants use it"),
  description: descriptionText.optional().describe("What the instants are"),
  ...fileOptionsInput,
  ...domainInput,
});
type CalendarInput = z.output<typeof CalendarInput>;

function instantsColumn(rows: OriginRows, time: string | undefined): Column {
  const column = timeColumnOf(rows, time) ?? (rows.columns.length === 1 ? rows.columns[0] : undefined);
  if (column) return column;
  throw new AlmanacError(
    "INVALID_INPUT",
    `There are the columns ${quoteList(rows.columns.map(({ name }) => name))} in ${rows.place}. Name the one that holds the instants with "time".`,
  );
}

async function givenInstants(
  db: Session,
  definitions: Definitions,
  input: CalendarInput,
  files: readonly string[],
): Promise<{ instants: Instant[]; warnings?: readonly string[] | undefined }> {
  const { from, to, every, instants, sql, file, time, timeZone } = input;
  const zone = zoneOf(timeZone);
  const range = from ?? to ?? every;
  checkOneWay("instants", { from: range, instants, sql, file });
  if (instants) return { instants: instants.map((text) => parseInZone(text, zone)) };
  if (range !== undefined) {
    if (from === undefined || to === undefined) {
      throw new AlmanacError("INVALID_INPUT", `A range needs both of its ends. Give "from" and "to".`);
    }
    const step = parseDuration(every ?? "1 day");
    return { instants: instantsBetween(parseInZone(from, zone), parseInZone(to, zone), step, zone) };
  }
  const rows = await openOrigin(db, definitions, input, files, instantsColumn);
  const column = instantsColumn(rows, time);
  const found = await distinctRows(db, rows, [column], INSTANT_LIMIT);
  checkCount(found.length, CALENDAR_LIST.noun, INSTANT_LIMIT);
  const instantOf = instantReader(db.dialect, rows, column, timeZone);
  return { instants: found.map(([value]) => instantOf(value)), warnings: rows.warnings };
}

/** A calendar that becomes the default needs `planSoleDefaults` too. */
export async function planCalendar(
  db: Session,
  definitions: Definitions,
  input: CalendarInput,
  files: readonly string[],
): Promise<ListChange<CalendarSpec, Instant>> {
  const claim = definitions.claim(CALENDAR, input.name);
  const { instants, warnings } = await givenInstants(db, definitions, input, files);
  const items = sortedOnce(instants);
  checkCount(items.length, CALENDAR_LIST.noun, INSTANT_LIMIT);
  const isDefault = input.default ?? claim.current?.spec.isDefault ?? false;
  const traits = { ...businessDateOf(items, input.timeZone), isDefault };
  return planList(db, definitions, CALENDAR_LIST, claim, { traits, items, description: input.description, warnings });
}

/** The changes that leave each of `chosen` the only default of its domain. */
export function planSoleDefaults(after: Definitions, chosen: readonly Pick<Calendar, "domain" | "name">[]): Change[] {
  return [...groupBy(chosen, ({ domain }) => fold(domain))].flatMap(([domain, rivals]) => {
    if (rivals.length > 1) {
      throw new AlmanacError(
        "INVALID_DEFINITION",
        `A domain has one default calendar, but ${quoteList(rivals.map((rival) => after.label(rival)))} each say "default". Keep it on one of them.`,
      );
    }
    return after
      .all(CALENDAR)
      .filter((other) => other.spec.isDefault && sameName(other.domain, domain) && other.name !== rivals[0]?.name)
      .map((other) => {
        const definition = after.draft(CALENDAR, other, { ...other.spec, isDefault: false }, []);
        return { definition, notes: [defaultNote(false)], save: (db: Session) => saveDefinition(db, definition) };
      });
  });
}

export const SavedCalendar = z.object({ ...savedOutput, ...instantOutput });

export async function saveCalendar(
  db: Session,
  definitions: Definitions,
  change: ListChange<CalendarSpec, Instant>,
  others: readonly Change[] = [],
): Promise<z.output<typeof SavedCalendar>> {
  const saved = await saveList(db, definitions, change, others);
  return { ...saved, ...instantFields(change.definition.spec, change.atCursor) };
}

export const calendarDefine = defineOperation({
  name: "calendar.define",
  summary: "Define a calendar: named instants, from a range, a list, a query or a file",
  description:
    "Backfills can take their instants from it. It is also a view with one row, time_id and business_date, at its cursor; " +
    "in a run, that view shows the run's instant. Defining it again keeps the cursor on its instant.",
  effect: "write",
  positional: ["name"],
  input: CalendarInput,
  output: SavedCalendar,
  examples: [
    { name: "months", from: "2011-01-01", to: "2011-12-01", every: "1 month", default: true },
    { name: "trading_days", sql: "select distinct cast(sold_at as date) from sales" },
  ],
  async run(input, { store, paths }: StoreContext) {
    const files = await originFiles(input, paths);
    return store.write({ domain: input.domain, files }, async (db, definitions) => {
      const change = await planCalendar(db, definitions, input, files);
      const { definition: calendar } = change;
      const after = definitions.with(calendar);
      await checkReaders(db, after, [calendar]);
      return saveCalendar(db, definitions, change, planSoleDefaults(after, input.default ? [calendar] : []));
    });
  },
  present: (saved) => presentSaved(CALENDAR_LIST, saved, saved.businessDate),
});
