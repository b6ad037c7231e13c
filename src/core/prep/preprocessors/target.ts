import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { columnName } from "../../schemas.ts";
import { countWhere, flagOf, join, type Sql, sql } from "../../sql/fragment.ts";
import {
  CATEGORICAL,
  type Category,
  category,
  countCategories,
  groupKey,
  MOST_CATEGORIES,
  matcherOf,
  tooMany,
} from "../encoding/categories.ts";
import { textOf } from "../encoding/convert.ts";
import { bucketOf, CHARACTERS } from "../encoding/hash.ts";
import { numberAt, placeOf } from "../encoding/lookup.ts";
import { type Moments, NO_ROWS, shrunkMeans, total } from "../encoding/target-means.ts";
import { float } from "../float.ts";
import { definePreprocessor, type Input, type Survey } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

const MOST_CLASSES = 20;
/** Categories, times folds, times outputs. Each is a number in the SQL. */
const MOST_MEANS = 100_000;

const options = z.strictObject({
  target: columnName.describe("The column to predict. Only fitting needs it"),
  keys: z
    .array(columnName)
    .min(1)
    .max(8)
    .optional()
    .describe("The columns whose hash gives a row its fold, such as the entity's keys"),
  folds: z
    .int()
    .min(1)
    .max(10)
    .default(5)
    .describe("1 lets a fitted row see its own target, so use it only if no model trains on those rows"),
  smooth: z.union([z.literal("auto"), z.number().min(0)]).default("auto"),
  task: z.enum(["auto", "binary", "continuous", "multiclass"]).default("auto"),
});
type Options = z.output<typeof options>;

/** For each category, then for NULL, and then for any other value. */
const means = z.array(z.number());
const fitted = z.object({
  categories: z.array(category),
  /** One for each output. Each of `outOfFold` is learnt from all the other folds. */
  encodings: z.array(z.object({ of: category.optional(), whole: means, outOfFold: z.array(means) })),
});

/** A number to average: the target less `center`, which keeps its squares exact, or a flag for one class. */
interface Outcome {
  readonly of?: Category | undefined;
  readonly value: Sql;
  readonly center: number;
  readonly isFlag: boolean;
}

function check(input: Input, { target, keys, folds }: Options): void {
  const refuse = (message: string): never => {
    throw new AlmanacError("INVALID_INPUT", message);
  };
  if (sameName(input.name, target)) refuse("It is the target itself. Leave it out of the step's columns.");
  if (keys?.some((key) => sameName(key, target)))
    refuse('A fold must not depend on the target. Take it out of "keys".');
  if (folds > 1 && !keys) {
    refuse(
      'Give "keys": the columns that identify a row or its entity. Their hash puts each row in a fold, so that it never sees its own target. If no model will train on the rows that are fitted on, set "folds" to 1.',
    );
  }
}

function foldOf(keys: readonly Input[], folds: number, dialect: Dialect): Sql {
  const odd = keys.find(({ kind }) => kind === "other");
  if (odd)
    throw new AlmanacError(
      "INVALID_INPUT",
      `The key "${odd.name}" has the type ${odd.type}, which cannot be hashed. Cast it to text.`,
    );
  // The end of a long key, such as an address, tells it from others better than its start.
  const texts = keys.map((key) => sql`coalesce(substr(reverse(${textOf(key, dialect)}), 1, ${CHARACTERS}), '')`);
  return bucketOf(join(texts, " || '|' || "), CHARACTERS * keys.length, folds, dialect);
}

async function outcomesOf(target: Input, task: Options["task"], survey: Survey): Promise<Outcome[]> {
  const refuse = (problem: string): never => {
    throw new AlmanacError("INVALID_VALUE", `The target "${target.name}" ${problem}`);
  };
  const isNumber = target.kind !== "text";
  if (!CATEGORICAL.includes(target.kind) || target.kind === "date" || (task === "continuous" && !isNumber)) {
    refuse(`is a ${target.kind} column. Cast it to a number.`);
  }
  const [counted, center] = await Promise.all([
    task === "continuous" ? [] : countCategories(target, survey, MOST_CLASSES + 1, "key"),
    survey.number(isNumber ? sql`avg(${target.number})` : sql`max(case when ${target.value} is not null then 0 end)`),
  ]);
  if (center === null) return refuse("has no value. Fit on rows that have one.");
  const classes = counted.map(({ key }) => key);
  const hasClasses =
    !isNumber || (classes.length > 1 && classes.length <= (target.kind === "integer" ? MOST_CLASSES : 2));
  if (task === "continuous" || (task === "auto" && !hasClasses)) {
    return [
      {
        value: intermediate(survey.dialect, "centered", sql`${target.number} - ${float(center)}`),
        center,
        isFlag: false,
      },
    ];
  }
  if (classes.length < 2 || classes.length > (task === "binary" ? 2 : MOST_CLASSES)) {
    const found = classes.length > MOST_CLASSES ? `over ${MOST_CLASSES}` : classes.length;
    refuse(
      `must have ${task === "binary" ? 2 : `2 to ${MOST_CLASSES}`} classes, and has ${found}. Correct "task", or group the classes.`,
    );
  }
  const matcher = matcherOf(target, survey.dialect);
  const flag = (one: Category): Outcome => ({
    value: flagOf(sql`${matcher.subject} = ${matcher.literal(one)}`),
    center: 0,
    isFlag: true,
  });
  return classes.length === 2 && task !== "multiclass"
    ? classes.slice(1).map(flag)
    : classes.map((of) => ({ ...flag(of), of }));
}

/** The aggregates for the rows of each of `parts`, and how to read them back as moments, by outcome and then by part. */
function momentsOf(
  outcomes: readonly Outcome[],
  parts: readonly Sql[],
): { measures: Sql[]; read(found: readonly (number | null)[]): Moments[][] } {
  const measures: Sql[] = [];
  const ask = (measure: Sql): number => measures.push(measure) - 1;
  const counts = parts.map((part) => ask(countWhere(part)));
  const places = outcomes.map(({ value, isFlag }) =>
    parts.map((part, at) => {
      const sum = ask(sql`sum(case when ${part} then ${value} end)`);
      return [
        counts[at] ?? 0,
        sum,
        isFlag ? sum : ask(sql`sum(case when ${part} then ${value} * ${value} end)`),
      ] as const;
    }),
  );
  return {
    measures,
    read: (found) =>
      places.map((byPart) =>
        byPart.map(([count, sum, squares]) => [found[count] ?? 0, found[sum] ?? 0, found[squares] ?? 0]),
      ),
  };
}

export const target = definePreprocessor({
  kind: "target",
  options,
  fitted,
  takes: CATEGORICAL,
  consults: (given) => [given.target, ...(given.keys ?? [])],
  async fit([input], given, survey) {
    check(input, given);
    const { keys = [], folds, smooth } = given;
    const { dialect } = survey;
    const goal = survey.column(given.target);
    const outcomes = await outcomesOf(goal, given.task, survey);
    const isLabelled = sql`${groupKey(goal, dialect).value} is not null`;
    const fold =
      folds > 1 &&
      foldOf(
        keys.map((name) => survey.column(name)),
        folds,
        dialect,
      );
    const parts = Array.from({ length: folds }, (_, at) =>
      fold ? sql`${isLabelled} and ${fold} = ${at}` : isLabelled,
    );

    const key = groupKey(input, dialect);
    const most = Math.min(MOST_CATEGORIES, Math.floor(MOST_MEANS / folds / outcomes.length));
    const moments = momentsOf(outcomes, parts);
    const missing = momentsOf(
      outcomes,
      parts.map((part) => sql`${part} and ${key.value} is null`),
    );
    const [groups, ofMissing] = await Promise.all([
      survey.groups(key, moments.measures, most + 1, "key"),
      Promise.all(missing.measures.map((measure) => survey.number(measure))),
    ]);
    if (groups.length > most)
      throw tooMany(most, 'Put "label" with "top", or "hashing" with "output" set to index, before it.');

    const byCategory = [...groups.map(({ measures }) => moments.read(measures)), missing.read(ofMissing)];
    const encodings = outcomes.map(({ of, center }, outcome) => {
      const without = (left: number): number[] => {
        const rows = byCategory.map((one) => total((one[outcome] ?? [NO_ROWS]).filter((_, at) => at !== left)));
        if (total(rows)[0] > 0) return shrunkMeans(rows, smooth).map((mean) => mean + center);
        throw new AlmanacError(
          "INVALID_VALUE",
          'All its rows fall in one fold, so nothing is left to learn from. Give "keys" that tell the rows apart, or more rows.',
        );
      };
      return {
        ...(of === undefined ? {} : { of }),
        whole: without(-1),
        outOfFold: fold ? parts.map((_, at) => without(at)) : [],
      };
    });
    return { categories: groups.map((group) => category.parse(group.key)), encodings };
  },
  outputs([input], { keys = [], folds }, { categories, encodings }, dialect, column, { wholeFit }) {
    const count = categories.length;
    const other = sql`case when ${groupKey(input, dialect).value} is null then ${count + 1} else ${count + 2} end`;
    const place = sql`coalesce(${placeOf(input, categories, 1, dialect)}, ${other})`;
    const isWhole = wholeFit || folds === 1;
    const at = intermediate(
      dialect,
      "mean_place",
      isWhole ? place : sql`${place} + ${count + 2} * ${foldOf(keys.map(column), folds, dialect)}`,
    );
    return encodings.map(({ of, whole, outOfFold }, index) => ({
      name: of === undefined ? input.name : `${input.name}__TE_${index + 1}_${of}`,
      kind: "float",
      value: numberAt(at, isWhole ? whole : outOfFold.flat(), dialect),
      neverNaN: true,
    }));
  },
});
