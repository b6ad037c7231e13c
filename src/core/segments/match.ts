import { AlmanacError } from "../../kernel/errors.ts";
import { fold, shellWord } from "../../kernel/text.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import { findColumn } from "../catalog/names.ts";
import { BUSINESS_DATE } from "../lists/spec.ts";
import type { Scalar } from "../schemas.ts";
import type { Segment, Segments } from "./segments.ts";

/** Compares as text. A command line has only the word for NULL, which is text where one of `among` has it as text. */
function matcher(wanted: Scalar, among: readonly unknown[]): (value: unknown) => boolean {
  if (wanted === null || (wanted === "null" && among.includes(wanted))) return (value) => value === wanted;
  return (value) => value !== undefined && String(value as Scalar) === String(wanted);
}

/** The runs whose segments have all the wanted values, whether or not those segments are still listed. */
export function inSegments<Run>(
  runs: readonly Run[],
  valuesOf: (run: Run) => Readonly<Record<string, unknown>> | undefined,
  wanted: Readonly<Record<string, Scalar>> = {},
): Run[] {
  return Object.entries(wanted).reduce(
    (left, [column, value]) => {
      const values = left.map((run) => valuesOf(run)?.[fold(column)]);
      const is = matcher(value, values);
      return left.filter((_, index) => is(values[index]));
    },
    [...runs],
  );
}

/**
 * Those that have all the wanted values, compared as text. Dated segments can be chosen by `business_date` too.
 *
 * @throws {AlmanacError} `NOT_FOUND` when there is none.
 */
export function matchSegments(
  { name, spec }: Segments,
  all: readonly Segment[],
  wanted: Readonly<Record<string, Scalar>>,
): Segment[] {
  const columns = [...spec.columns, ...(spec.dated ? [{ name: BUSINESS_DATE }] : [])];
  const tests = Object.entries(wanted).map(([column, value]): ((segment: Segment) => boolean) => {
    const index = columns.indexOf(findColumn(columns, column, `the segments "${name}"`));
    if (index === spec.columns.length) {
      const date = parseInZone(String(value), zoneOf(spec.dated?.timeZone));
      return ({ at }) => at === date;
    }
    const is = matcher(
      value,
      all.map(({ values }) => values[index]),
    );
    return ({ values }) => is(values[index]);
  });
  const chosen = all.filter((segment) => tests.every((test) => test(segment)));
  if (chosen.length > 0) return chosen;
  throw new AlmanacError(
    "NOT_FOUND",
    `No segment of "${name}" has ${JSON.stringify(wanted)}. See them with: almanac segments show ${shellWord(name)}`,
  );
}
