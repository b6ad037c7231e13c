import { AlmanacError } from "../../kernel/errors.ts";
import { shellWord } from "../../kernel/text.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import { findColumn } from "../catalog/names.ts";
import { BUSINESS_DATE } from "../lists/spec.ts";
import type { Scalar } from "../schemas.ts";
import type { Segment, Segments } from "./segments.ts";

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
    // A command line has only the word for NULL, which is text where a segment has it as text.
    const isText = value === "null" && all.some(({ values }) => values[index] === value);
    if (value === null || isText) return ({ values }) => values[index] === value;
    return ({ values }) => String(values[index]) === String(value);
  });
  const chosen = all.filter((segment) => tests.every((test) => test(segment)));
  if (chosen.length > 0) return chosen;
  throw new AlmanacError(
    "NOT_FOUND",
    `No segment of "${name}" has ${JSON.stringify(wanted)}. See them with: almanac segments show ${shellWord(name)}`,
  );
}
