import { AlmanacError } from "../../../kernel/errors.ts";
import { type Sql, sql } from "../../sql/fragment.ts";
import type { Input, Survey } from "../preprocessor.ts";

/** @throws {AlmanacError} `INVALID_VALUE` if the column has no value. */
export async function extentOf({ name, number }: Input, survey: Survey): Promise<{ min: number; max: number }> {
  const [min, max] = await Promise.all([survey.number(sql`min(${number})`), survey.number(sql`max(${number})`)]);
  if (min === null || max === null) {
    throw new AlmanacError(
      "INVALID_VALUE",
      `"${name}" has no value to learn from. Impute a constant first, or leave the column out.`,
    );
  }
  return { min, max };
}

/** `Survey.query` for a result of finite numbers. NULL, the sum of nothing, is 0. */
export async function queryNumbers(
  survey: Survey,
  values: readonly Sql[],
  select: (rows: Sql) => Sql,
  limit: number,
): Promise<number[][]> {
  const rows = (await survey.query(values, select, limit)).map((row) => row.map(Number));
  if (!rows.every((row) => row.every(Number.isFinite)))
    throw new AlmanacError("INVALID_VALUE", "Its values are too large to add up. Scale them in an earlier step.");
  return rows;
}

/** Sums of products grow with the square of the number of columns. */
export function checkWidth(inputs: readonly Input[], most: number): void {
  if (inputs.length <= most) return;
  throw new AlmanacError(
    "LIMIT_EXCEEDED",
    `It takes at most ${most} columns, not ${inputs.length}. Select fewer, or split them over several steps.`,
  );
}
