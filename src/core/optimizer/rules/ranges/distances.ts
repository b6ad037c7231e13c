import { lastNameOf, type Phrase, phrasesOf } from "../../../sql/phrases/phrase.ts";
import { argumentsOf, bare, type Comparator, type Comparison, MIRRORED, wordsOf } from "../../../sql/phrases/terms.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import type { Query } from "../query.ts";
import { rangeOf } from "./bounds.ts";
import {
  castToDate,
  hasFixedLength,
  intervalIn,
  type Moment,
  momentIn,
  plus,
  startsAlso,
  type Unit,
  unitNamed,
} from "./moments.ts";
import { boundsOf, fieldIn, timeColumn, truncate } from "./periods.ts";

/** A column's distance from a constant, counted from the one or from the other. */
interface Distance {
  readonly of: Phrase;
  readonly from: Moment;
  /** 1 where it grows with the column. */
  readonly sign: 1 | -1;
}

function distance(query: Query, later: Phrase | undefined, earlier: Phrase | undefined): Distance | undefined {
  const [start, end] = [momentIn(query, earlier), momentIn(query, later)];
  if (start && later) return { of: bare(later), from: start, sign: 1 };
  return end && earlier && { of: bare(earlier), from: end, sign: -1 };
}

function difference(query: Query, phrase: Phrase): Distance | undefined {
  const [later, earlier] = phrase.kind === "operation" && wordsOf(phrase) === "-" ? phrasesOf(phrase) : [];
  return distance(query, later, earlier);
}

/** Whether the difference of two times is plain, and keeps their microseconds. */
const subtractsExactly = ({ dialect }: Query): boolean => dialect.name === "duckdb" || dialect.name === "postgres";

const facing = (operator: Comparator, sign: number): Comparator => (sign > 0 ? operator : MIRRORED[operator]);

/** `date_diff('day', x, $at) <= 30` and a difference of two dates, which count the starts of units between two times. */
export function countedUnits(query: Query, { left, operator, right }: Comparison): string | undefined {
  const isCall = query.dialect.name === "duckdb" && left.kind === "call" && /^date_?diff$/.test(lastNameOf(left));
  const [name, earlier, later] = isCall ? argumentsOf(left) : [];
  const unit: Unit | undefined = isCall ? unitNamed(stringIn(name)) : "day";
  const [apart, count] = [isCall ? distance(query, later, earlier) : difference(query, left), integerIn(right)];
  if (!apart || count === undefined || !unit || !/^(day|month|year)$/.test(unit) || Math.abs(count) > 999)
    return undefined;
  const day = castToDate(apart.of);
  if (!isCall && !(apart.from.isDate && (day ?? query.kindOf(apart.of) === "date"))) return undefined;
  const bounds = boundsOf(query, day ?? apart.of, unit, truncate(query, apart.from, unit), apart.sign * count);
  return bounds && rangeOf(query.textOf(bounds.column), facing(operator, apart.sign), bounds);
}

/** `$at - x < interval '30' day` and `x + interval '30' day > $at`. Months have no one length, so they cannot change sides. */
export function shiftedTime(query: Query, { left, operator, right }: Comparison): string | undefined {
  const [apart, length] = [difference(query, left), intervalIn(right)];
  if (apart && length) {
    const isExact = isTimestamp(query, apart.of) && hasFixedLength(length.unit) && subtractsExactly(query);
    return isExact ? moved(query, apart, operator, length.count, length.unit) : undefined;
  }
  const [column, step] = left.kind === "operation" && /^[-+]$/.test(wordsOf(left)) ? phrasesOf(left).map(bare) : [];
  const from = momentIn(query, right);
  if (!column || !from || !timeColumn(query, column)) return undefined;
  const days = query.kindOf(column) === "date" ? integerIn(step) : undefined;
  const shift = days === undefined ? intervalIn(step) : { count: days, unit: "day" as const };
  if (!shift || !hasFixedLength(shift.unit)) return undefined;
  const isMixed = (query.kindOf(column) === "date") !== (from.isDate === true);
  if (query.dialect.name === "teradata" && (isMixed || shift.unit !== "day")) return undefined;
  // Trino adds no hours to a date.
  if (query.dialect.name === "trino" && from.isDate && !startsAlso(shift.unit, "day")) return undefined;
  return moved(
    query,
    { of: column, from, sign: 1 },
    operator,
    wordsOf(left) === "+" ? -shift.count : shift.count,
    shift.unit,
  );
}

/** `extract(day from $at - x) < 30`. The days are cut towards zero, so only bounds above zero are plain. */
export function wholeDays(query: Query, { left, operator, right }: Comparison): string | undefined {
  const field = subtractsExactly(query) ? fieldIn(left) : undefined;
  const [apart, count] = [field?.unit === "day" ? difference(query, field.of) : undefined, integerIn(right)];
  if (!apart || count === undefined || operator === "=" || operator === "<>" || !isTimestamp(query, apart.of))
    return undefined;
  const days = operator === "<=" || operator === ">" ? count + 1 : count;
  return days > 0 ? moved(query, apart, operator.startsWith("<") ? "<" : ">=", days, "day") : undefined;
}

const isTimestamp = (query: Query, column: Phrase): boolean =>
  timeColumn(query, column) !== undefined && query.kindOf(column) === "timestamp";

function moved(query: Query, { of, from, sign }: Distance, operator: Comparator, count: number, unit: Unit): string {
  return `${query.textOf(of)} ${facing(operator, sign)} ${from.text}${plus(sign * count, unit)}`;
}

/** `n + 5 > 10`, for whole numbers. */
export function shiftedNumber(query: Query, { left, operator, right }: Comparison): string | undefined {
  const [column, step] = left.kind === "operation" && /^[-+]$/.test(wordsOf(left)) ? phrasesOf(left).map(bare) : [];
  const [added, bound] = [integerIn(step), integerIn(right)];
  if (column?.kind !== "column" || query.kindOf(column) !== "integer" || added === undefined || bound === undefined)
    return undefined;
  return `${query.textOf(column)} ${operator} ${wordsOf(left) === "+" ? bound - added : bound + added}`;
}
