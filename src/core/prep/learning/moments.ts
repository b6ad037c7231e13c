import { allOf, id, join, type Sql, sql } from "../../sql/fragment.ts";
import type { Input, Survey } from "../preprocessor.ts";
import { centered } from "./linear.ts";
import type { Pattern } from "./round-robin.ts";
import type { Moments } from "./scatter.ts";
import { extentOf, queryNumbers } from "./summaries.ts";

/** PostgreSQL's select list holds 1,664 items. */
const SUMS_PER_STATEMENT = 1500;
const MOST_NUMBERS = 1_000_000;

/** Products are taken about these means, in a second pass, so that an offset costs no digits. */
export function meansOf(inputs: readonly Input[], survey: Survey): Promise<number[]> {
  return Promise.all(
    inputs.map(async (input) => {
      const [{ min, max }, sum, count] = await Promise.all([
        extentOf(input, survey),
        survey.aggregate(sql`sum(${input.number})`),
        survey.aggregate(sql`count(${input.number})`),
      ]);
      // Rounding must not move the mean of a constant column.
      return Math.min(Math.max(Number(sum) / Number(count), min), max);
    }),
  );
}

const valueAt = (index: number): Sql => id("t", `v${index}`);

/** The lower triangle of `Moments`, row by row. */
function sumsOf(width: number): Sql[] {
  const values = Array.from({ length: width }, (_, index) => valueAt(index));
  return [
    ...values.flatMap((a, index) => values.slice(0, index + 1).map((b) => sql`sum(${a} * ${b})`)),
    ...values.map((value) => sql`sum(${value})`),
    sql`count(*)`,
  ];
}

function unfold(sums: readonly number[], width: number): Moments {
  const indexes = Array.from({ length: width + 1 }, (_, index) => index);
  const at = (row: number, column: number): number => sums[(row * (row + 1)) / 2 + column] ?? 0;
  return indexes.map((i) => indexes.map((j) => at(Math.max(i, j), Math.min(i, j))));
}

/** Of the rows that have every value, about `means`. */
export async function completeMoments(
  inputs: readonly Input[],
  means: readonly number[],
  survey: Survey,
): Promise<Moments> {
  const values = inputs.map(({ number }, index) => centered(number, means[index] ?? 0));
  const isComplete = allOf(values.map((_, index) => sql`${valueAt(index)} is not null`));
  const wanted = sumsOf(inputs.length);
  const sums: number[] = [];
  for (let start = 0; start < wanted.length; start += SUMS_PER_STATEMENT) {
    const some = wanted.slice(start, start + SUMS_PER_STATEMENT);
    const select = (rows: Sql): Sql => sql`select ${some} from ${rows} t where ${isComplete}`;
    sums.push(...(await queryNumbers(survey, values, select, 1)).flat());
  }
  return unfold(sums, inputs.length);
}

/** A bit for each missing value, so for 30 columns at most. */
export function patternKey(inputs: readonly Input[]): Sql {
  return join(
    inputs.map(({ number }, index) => sql`case when ${number} is null then ${2 ** index} else 0 end`),
    " + ",
  );
}

export function keyOf(missing: readonly number[]): number {
  return missing.reduce((key, column) => key + 2 ** column, 0);
}

/** About `means`, for the commonest patterns of missing values first: as many as make a million numbers. */
export async function momentsByPattern(
  inputs: readonly Input[],
  means: readonly number[],
  survey: Survey,
): Promise<Pattern[]> {
  const values = inputs.map(({ number }, index) => centered(number, means[index] ?? 0));
  const [key, sums] = [valueAt(inputs.length), sumsOf(inputs.length)];
  const limit = Math.floor(MOST_NUMBERS / sums.length);
  const select = (rows: Sql): Sql =>
    sql`select ${key}, ${sums} from ${rows} t group by ${key} order by count(*) desc, 1`;
  const found = await queryNumbers(survey, [...values, patternKey(inputs)], select, limit);
  return found.map(([bits = 0, ...numbers]) => ({
    missing: [...inputs.keys()].filter((column) => (bits >> column) & 1),
    rows: numbers.at(-1) ?? 0,
    moments: unfold(numbers, inputs.length),
  }));
}
