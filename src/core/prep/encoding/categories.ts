import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import type { Dialect, Typed, TypeKind } from "../../engines/dialect.ts";
import { join, type Sql, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import { type Input, NUMBERS, type Output, type Survey } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";
import { DATE_PATTERN } from "./convert.ts";

/** Dates, and integers past 2^53, are text. */
export const category = z.union([z.string().max(10_000), z.number(), z.boolean()]);
export type Category = z.output<typeof category>;

export const CATEGORICAL: readonly TypeKind[] = [...NUMBERS, "text", "date"];
/** For an encoder that gives a column for each category, and for one that looks its category up. */
export const [MOST_COLUMNS, MOST_CATEGORIES] = [1000, 10_000];

const WHOLE = /^-?\d{1,38}$/;
const DAY = new RegExp(`^(${DATE_PATTERN})$`);

/** The options of an encoder that gives a column for each category. */
export const choiceOptions = {
  categories: z.array(category).min(1).max(MOST_COLUMNS).optional().describe("These, in this order, and none learnt"),
  maxCategories: z.int().min(1).max(MOST_COLUMNS).optional().describe("Keep only so many of the most frequent"),
  minFrequency: z
    .union([z.int().min(1), z.number().gt(0).lt(1)])
    .optional()
    .describe("Keep only those in so many rows, or in this share of the rows"),
};
type Choice = z.output<z.ZodObject<typeof choiceOptions>>;

export function tooMany(most: number, advice: string): AlmanacError {
  return new AlmanacError("LIMIT_EXCEEDED", `It has more than ${most} categories. ${advice}`);
}

function inKind(kind: TypeKind, value: Category): Category | undefined {
  const text = String(value);
  if (kind === "text") return text;
  if (kind === "date") return DAY.test(text) ? text : undefined;
  if (kind === "boolean") return /^(true|false|1|0)$/.test(text) ? /^(true|1)$/.test(text) : undefined;
  const number = text.trim() === "" ? Number.NaN : Number(value);
  if (kind !== "integer") return Number.isFinite(number) ? number : undefined;
  if (Number.isSafeInteger(number)) return number;
  return typeof value === "string" && WHOLE.test(text) ? text : undefined;
}

/** The user's categories as values of a column of this kind. */
export function givenCategories(kind: TypeKind, given: readonly Category[]): Category[] {
  const found = new Set<Category>();
  for (const written of given) {
    const value = inKind(kind, written);
    if (value === undefined || found.has(value)) {
      const problem = value === undefined ? `is no ${kind} value. Correct it` : "is given twice. Remove one";
      throw new AlmanacError("INVALID_INPUT", `The category ${JSON.stringify(written)} ${problem}.`);
    }
    found.add(value);
  }
  return [...found];
}

/** What to group by. Infinity counts as missing, since JSON cannot hold it. */
export function groupKey(input: Input, dialect: Dialect): Typed {
  if (input.kind !== "float" && input.kind !== "decimal") return input;
  const value = dialect.hasNaN
    ? sql`case when abs(${input.number}) <= ${float(Number.MAX_VALUE)} then ${input.number} end`
    : input.number;
  return { value, type: dialect.types.float };
}

export interface Counted {
  readonly key: Category;
  readonly count: number;
}

export async function countCategories(
  input: Input,
  survey: Survey,
  limit: number,
  order: "count" | "key" = "count",
): Promise<Counted[]> {
  const groups = await survey.groups(groupKey(input, survey.dialect), [], limit, order);
  return groups.map(({ key, count }) => ({ key: category.parse(key), count }));
}

export function requireSome<T>(categories: T[]): T[] {
  if (categories.length > 0) return categories;
  throw new AlmanacError(
    "INVALID_VALUE",
    'It has no value to learn categories from. Give "categories", impute a constant first, or leave the column out.',
  );
}

/** @param count - Gives so many of the most frequent, those first. */
export async function chooseCategories(
  kind: TypeKind,
  { categories, maxCategories, minFrequency }: Choice,
  survey: Survey,
  count: (limit: number) => Promise<Counted[]>,
): Promise<Category[]> {
  if (categories) {
    if (maxCategories === undefined && minFrequency === undefined) return givenCategories(kind, categories);
    throw new AlmanacError(
      "INVALID_INPUT",
      '"maxCategories" and "minFrequency" limit what is learnt, so they cannot go with "categories". Give one or the other.',
    );
  }
  const least = minFrequency ?? 1;
  const [counted, unit] = await Promise.all([
    count(maxCategories ?? MOST_COLUMNS + 1),
    least < 1 ? survey.number(sql`count(*)`) : 1,
  ]);
  const kept = requireSome(counted).filter((one) => one.count / (unit ?? 1) >= least);
  if (kept.length > MOST_COLUMNS) {
    throw tooMany(MOST_COLUMNS, 'Give "maxCategories" or "minFrequency", or use the encoder "hashing" or "target".');
  }
  return kept.map(({ key }) => key);
}

/** Text that compares by its characters alone, whatever the column's collation. */
export function plainText({ value, type }: Typed, dialect: Dialect): Sql {
  if (dialect.inUnicode) return intermediate(dialect, "category_text", dialect.asText(value, type));
  return dialect.inByteOrder(type === dialect.types.text || type === "TEXT" ? value : dialect.asText(value, type));
}

/** The two sides of a comparison that holds for exactly one category. */
export interface Matcher {
  readonly subject: Sql;
  literal(value: Category): Sql;
}

export function matcherOf(input: Input, dialect: Dialect): Matcher {
  const { kind, type, value } = input;
  if (kind === "text") {
    const text = plainText(input, dialect);
    return dialect.ignoresTrailingBlanks
      ? { subject: intermediate(dialect, "category", sql`${text} || '|'`), literal: (one) => sql`${`${one}|`}` }
      : { subject: text, literal: (one) => sql`${String(one)}` };
  }
  if (kind === "date") return { subject: value, literal: (one) => sql`date ${String(one)}` };
  if (dialect.kindOf(type) === "boolean") return { subject: value, literal: (one) => sql`${Boolean(one)}` };
  if (kind === "float" || kind === "decimal") return { subject: input.number, literal: (one) => float(Number(one)) };
  return { subject: value, literal: (one) => sql`${WHOLE.test(String(one)) ? BigInt(one) : Number(one)}` };
}

/** A CASE that compares `subject` with each in turn. */
export function choose(subject: Sql, branches: readonly (readonly [when: Sql | number, then: Sql | number])[]): Sql {
  const arms = branches.map(([when, then]) => sql`when ${when} then ${then}`);
  return sql`case ${subject} ${join(arms, " ")} end`;
}

/** A column of 1 and 0. */
export function flagOutput(name: string, value: Sql): Output {
  return { name, kind: "integer", type: "INTEGER", value };
}
