/** In each wording, `{0}` stands for the first argument. Keys are a name and a number of arguments. */
type Wordings = Readonly<Record<string, string>>;

/** The other names that engines and the parser have for the same function. */
const SYNONYMS: Wordings = {
  mean: "avg",
  count_star: "count",
  stddev: "stddev_samp",
  variance: "var_samp",
  logical_or: "bool_or",
  logical_and: "bool_and",
  every: "bool_and",
  max_by: "arg_max",
  argmax: "arg_max",
  min_by: "arg_min",
  argmin: "arg_min",
  countif: "count_if",
  approx_distinct: "approx_count_distinct",
  percentile_cont: "quantile_cont",
  percentile_disc: "quantile_disc",
  datediff: "date_diff",
  datepart: "date_part",
  datetrunc: "date_trunc",
  ceiling: "ceil",
  pow: "power",
};

export const AGGREGATES: Wordings = {
  "count/0": "the number of rows",
  "count/1": "the number of non-NULL values of {0}",
  "sum/1": "the sum of {0}",
  "avg/1": "the average of {0}",
  "min/1": "the lowest value of {0}",
  "max/1": "the highest value of {0}",
  "median/1": "the median of {0}",
  "mode/1": "the most frequent value of {0}",
  "stddev_samp/1": "the sample standard deviation of {0}",
  "stddev_pop/1": "the population standard deviation of {0}",
  "var_samp/1": "the sample variance of {0}",
  "var_pop/1": "the population variance of {0}",
  "bool_or/1": "whether {0} at least once",
  "bool_and/1": "whether {0} every time",
  "any_value/1": "any one value of {0}",
  "approx_count_distinct/1": "the approximate number of distinct values of {0}",
  "arg_max/2": "the value of {0} at the highest {1}",
  "arg_min/2": "the value of {0} at the lowest {1}",
  "quantile_cont/2": "the {1} quantile of {0}",
  "quantile_disc/2": "the discrete {1} quantile of {0}",
  "corr/2": "the correlation of {0} and {1}",
  "share/1": "the share of rows where {0}",
};

/** For the same functions over dates and times. */
export const AGGREGATES_OF_TIME: Wordings = {
  "min/1": "the earliest {0}",
  "max/1": "the latest {0}",
  "arg_max/2": "the value of {0} at the latest {1}",
  "arg_min/2": "the value of {0} at the earliest {1}",
};

/** Aggregates to which a row with NULL is the same as no row. */
export const SKIP_NULLS = /^(count|sum|avg|min|max|median|(stddev|var)_(samp|pop))$/;

/** Window functions that take no frame. */
export const RANKINGS: Wordings = {
  "row_number/0": "the row's position",
  "rank/0": "the row's rank",
  "dense_rank/0": "the row's rank without gaps",
  "percent_rank/0": "the row's relative rank from 0 to 1",
  "lag/1": "the previous row's {0}",
  "lead/1": "the next row's {0}",
  "lag/2": "the value of {0} from {1} rows before",
  "lead/2": "the value of {0} from {1} rows after",
};

export const FRAMED: Wordings = {
  ...AGGREGATES,
  "first_value/1": "the first value of {0}",
  "last_value/1": "the last value of {0}",
};

export const OPERATORS: Wordings = {
  "add/2": "{0} plus {1}",
  "sub/2": "{0} minus {1}",
  "mul/2": "{0} times {1}",
  "div/2": "{0} divided by {1}",
  "whole_div/2": "{0} divided by {1} with the fraction dropped",
  "mod/2": "the remainder of {0} divided by {1}",
  "power/2": "{0} to the power of {1}",
  "neg/1": "minus {0}",
  "round/1": "{0} rounded to a whole number",
  "round/2": "{0} rounded to {1} decimal places",
  "floor/1": "{0} rounded down",
  "ceil/1": "{0} rounded up",
  "nullif/2": "{0}, or NULL if that is {1}",
  "coalesce/2": "{0}, or {1} if that is NULL",
  "coalesce/3": "the first of {0}, {1} and {2} that is not NULL",
  "lower/1": "{0} in lower case",
  "upper/1": "{0} in upper case",
};

/** These start with their own words, so they need no brackets to be told from what is around them. */
export const FUNCTIONS: Wordings = {
  "abs/1": "the absolute value of {0}",
  "ln/1": "the natural logarithm of {0}",
  "sqrt/1": "the square root of {0}",
  "length/1": "the length of {0}",
  "greatest/2": "the greater of {0} and {1}",
  "least/2": "the lesser of {0} and {1}",
  "year/1": "the year of {0}",
  "quarter/1": "the quarter of {0}",
  "month/1": "the month part of {0}",
  "day/1": "the day part of {0}",
  "hour/1": "the hour part of {0}",
  "epoch/1": "the number of seconds in {0}",
  "date_diff day/2": "the number of calendar days from {0} to {1}",
  "date_diff month/2": "the number of calendar months from {0} to {1}",
  "date_diff year/2": "the number of calendar years from {0} to {1}",
  "date_diff hour/2": "the number of hour boundaries from {0} to {1}",
  "date_diff minute/2": "the number of minute boundaries from {0} to {1}",
  "date_diff second/2": "the number of second boundaries from {0} to {1}",
  ...Object.fromEntries(
    ["day", "month", "year", "hour", "minute", "second"].map((unit) => [
      `whole_diff ${unit}/2`,
      `the number of whole ${unit}s from {0} to {1}`,
    ]),
  ),
  ...Object.fromEntries(
    ["hour", "day", "week", "month", "quarter", "year"].map((unit) => [
      `date_trunc ${unit}/1`,
      `the start of the ${unit} of {0}`,
    ]),
  ),
};

export const CONDITIONS: Wordings = {
  "eq/2": "{0} is {1}",
  "neq/2": "{0} is not {1}",
  "gt/2": "{0} is more than {1}",
  "gte/2": "{0} is at least {1}",
  "lt/2": "{0} is less than {1}",
  "lte/2": "{0} is at most {1}",
  "is_null/1": "{0} is NULL",
  "not is_null/1": "{0} is not NULL",
  "is_true/1": "{0} is true",
  "not is_true/1": "{0} is false or NULL",
  "is_false/1": "{0} is false",
  "not is_false/1": "{0} is true or NULL",
  "like/2": "{0} matches the pattern {1}",
  "i_like/2": "{0} matches the pattern {1} in any letter case",
  "null_safe_eq/2": "{0} is {1} or both are NULL",
  "null_safe_neq/2": "{0} differs from {1} with NULL as a value",
  "between/3": "{0} is between {1} and {2}",
  "not between/3": "{0} is not between {1} and {2}",
};

export const CONDITIONS_OF_TIME: Wordings = {
  "gt/2": "{0} is later than {1}",
  "gte/2": "{0} is no earlier than {1}",
  "lt/2": "{0} is earlier than {1}",
  "lte/2": "{0} is no later than {1}",
};

export function wordingOf(
  wordings: Wordings,
  { name, args }: { readonly name: string; readonly args: readonly unknown[] },
): string | undefined {
  return wordings[`${name}/${args.length}`];
}

export function canonical(name: string): string {
  const lower = name.toLowerCase();
  return (Object.hasOwn(SYNONYMS, lower) && SYNONYMS[lower]) || lower;
}
