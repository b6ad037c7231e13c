import { AlmanacError, type ErrorCode, required } from "../../../../../kernel/errors.ts";
import { quoteList } from "../../../../../kernel/text.ts";
import type { FileOptions } from "../../../../files/formats.ts";
import { anyOf, sql } from "../../../../sql/fragment.ts";
import type { Session } from "../../../engine.ts";
import { type FoundRow, findRow, locateRow, type RawTable, shown } from "../raw-table.ts";
import { type ColumnSearch, NO_VALUES } from "./column-search.ts";
import { type Convention, misfits, type Spelling } from "./spelling.ts";

export interface ChoiceContext {
  readonly session: Session;
  readonly table: RawTable;
  readonly options: FileOptions;
  /** The decimal mark that the table's unambiguous columns agree on. */
  readonly decimal: Convention | undefined;
}

/** A clock that is not midnight. */
const TIME_OF_DAY = /[ T](?=\d\d?:\d\d)[0:.]*[1-9]/i;

function isDecimalMark(convention: Convention | undefined): boolean {
  return convention === "point" || convention === "comma";
}

export function evidentDecimalMark(searches: readonly ColumnSearch[]): Convention | undefined {
  const settled = searches.map(({ contenders }) => (contenders.length === 1 ? contenders[0]?.convention : undefined));
  const marks = [...new Set(settled.filter(isDecimalMark))];
  return marks.length === 1 ? marks[0] : undefined;
}

/** Picks among the spellings that fit every row, or says why none will do. `undefined` leaves the column as text. */
export async function chooseSpelling(context: ChoiceContext, search: ColumnSearch): Promise<Spelling | undefined> {
  const chosen = await settleConvention(context, search);
  const { type, widen, isTime } = search.expectation;
  if (type === undefined ? chosen || !isTime : chosen?.type === type || (chosen && widen)) return chosen;
  const { nearest } = search;
  const tried = required(
    nearest.find(({ convention }) => convention === chosen?.convention && chosen) ?? nearest[0],
    "a spelling",
  );
  const found = await locateRow(context.session, context.table.rows, search.text, misfits(tried, search.text));
  if (type === "DATE" && TIME_OF_DAY.test(found.value)) {
    const advice = `has a time of day, which a DATE column would lose. Write the day alone, or make the column TIMESTAMP with the option "types"; a source that has rows must be loaded again for that, old files and new together.`;
    throw failure("INVALID_VALUE", search, found, advice);
  }
  throw invalidValue(context, search, found);
}

async function settleConvention(context: ChoiceContext, search: ColumnSearch): Promise<Spelling | undefined> {
  const { session, table, options, decimal } = context;
  const { contenders, text } = search;
  const [best, ...rivals] = contenders;
  if (!best || best === NO_VALUES) return best;
  if (rivals.length === 0) {
    // Where commas divide cells or the format has numbers of its own, "3,7" is as likely a list.
    const doubtful = best.convention === "comma" && !options.decimal && (table.delimiter ?? ",") === ",";
    if (!doubtful) return best;
    throw ambiguousNumber(search, await locateRow(session, table.rows, text, sql`regexp_matches(${text}, '[,.]')`));
  }
  const evident = contenders.find(({ convention }) => convention === decimal);
  if (evident) return evident;
  // Semicolons are what spreadsheets use where the comma is the decimal mark. Elsewhere 1.234 is what it seems.
  if (best.native && table.delimiter !== ";") return best;
  const differs = anyOf(rivals.map((rival) => session.dialect.differs(best.convert(text), rival.convert(text))));
  const found = await findRow(session, table.rows, text, differs);
  if (!found) return best;
  if (isDecimalMark(best.convention)) throw ambiguousNumber(search, found);
  const orders = quoteList(
    contenders.map(({ convention = "" }) => convention),
    "or",
  );
  const advice = `is a date in more than one order, and no other row settles which. Set the option "dateFormat" to ${orders}.`;
  throw failure("AMBIGUOUS_DATE", search, found, advice);
}

export function leftAsTextWarnings({ column, dressedAmount, spoiler }: ColumnSearch): string[] {
  if (dressedAmount !== undefined) {
    return [
      `The column "${column.name}" was read as text, since it has amounts written like ${shown(dressedAmount)}. Save them as plain numbers, or set the option "types" to VARCHAR for it and convert them in SQL.`,
    ];
  }
  if (!spoiler) return [];
  return [
    `The column "${column.name}" was read as text because of ${shown(spoiler.value)}, though its first values are mostly ${spoiler.type}. Set the option "types" for it: to ${spoiler.type} to find the rows to correct, or to VARCHAR if it is text.`,
  ];
}

function ambiguousNumber(search: ColumnSearch, found: FoundRow): AlmanacError {
  const advice = `depends on the decimal mark, which the file does not settle. Set the option "decimal" to "point" or "comma", or keep the column as VARCHAR with the option "types".`;
  return failure("AMBIGUOUS_NUMBER", search, found, advice);
}

function invalidValue({ session }: ChoiceContext, search: ColumnSearch, found: FoundRow): AlmanacError {
  const { type = "TIMESTAMP" } = search.expectation;
  const kind = session.dialect.kindOf(type);
  const advice =
    kind === "date" || kind === "timestamp"
      ? `is not a valid ${search.expectation.type ?? "date or time"}, or is not spelled like the rest. Write it in ISO 8601, such as 2024-04-03 or 2024-04-03T09:30:00Z, or set the option "dateFormat", which also reads Unix times and spreadsheet day numbers.`
      : `cannot be read as ${type} without changing it. Correct the value, or give the column a type with the option "types".`;
  return failure("INVALID_VALUE", search, found, advice);
}

function failure(code: ErrorCode, { column }: ColumnSearch, found: FoundRow, advice: string): AlmanacError {
  const message = `${found.place}, column "${column.name}": ${shown(found.value)} ${advice}`;
  return new AlmanacError(code, message, { ...found.details, column: column.name });
}
