import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { type Dialect, isNumeric } from "../../engines/dialect.ts";
import { cast, recast, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import { definePreprocessor, type Input, NUMBERS, type Output, type Survey } from "../preprocessor.ts";

const fill = z.union([z.number(), z.string(), z.boolean()]);
type Fill = z.output<typeof fill>;

const options = z.strictObject({
  strategy: z.enum(["mean", "median", "mode", "constant"]).default("mean"),
  value: fill.optional().describe("The constant; with another strategy, what fills a column that has no value at all"),
});

function checked({ kind }: Input, value: Fill): Fill {
  if (kind === "text") return String(value);
  if (typeof value === "number" || (kind === "boolean" && typeof value === "boolean")) return value;
  throw new AlmanacError("INVALID_INPUT", `${JSON.stringify(value)} cannot fill a ${kind} column. Give a number.`);
}

async function learn(input: Input, strategy: "mean" | "median" | "mode", survey: Survey): Promise<Fill | undefined> {
  if (strategy === "mode") {
    const isFraction = input.kind === "float" || input.kind === "decimal";
    const key = isFraction ? { value: input.number, type: survey.dialect.types.float } : input;
    const [first] = await survey.groups(key, [], 1);
    return fill.optional().parse(first?.key);
  }
  if (input.kind === "text") {
    throw new AlmanacError("INVALID_INPUT", `Text has no ${strategy}. Use the strategy "mode" or "constant".`);
  }
  if (strategy === "median") return (await survey.quantiles(input.number, [0.5]))?.[0];
  return (await survey.number(sql`avg(${input.number})`)) ?? undefined;
}

function filled(input: Input, value: Fill, keepsKind: boolean, dialect: Dialect): Omit<Output, "name"> {
  const { kind, type } = input;
  if (kind === "text") {
    // Where text has a character set or is an enum, the column's own type may not hold the value.
    const isPlain = type === dialect.types.text || (dialect.name === "postgres" && type === "TEXT");
    const stored = dialect.storedType(type);
    return {
      kind,
      type: stored,
      value: sql`coalesce(${isPlain ? input.value : recast(input.value, type, stored)}, ${value})`,
    };
  }
  if (typeof value === "boolean") {
    const literal = dialect.kindOf(type) === "boolean" ? value : Number(value);
    return { kind, type, value: sql`coalesce(${input.value}, ${literal})` };
  }
  if (keepsKind && kind === "integer" && (typeof value === "string" || Number.isSafeInteger(value))) {
    return { kind, value: sql`coalesce(${input.value}, ${cast(value, dialect.types.integer)})` };
  }
  return { kind: "float", value: sql`coalesce(${input.number}, ${float(Number(value))})`, neverNaN: true };
}

export const impute = definePreprocessor({
  kind: "impute",
  options,
  fitted: z.object({ value: fill }),
  takes: [...NUMBERS, "text"],
  async fit([input], { strategy, value }, survey) {
    const fallback = value === undefined ? undefined : checked(input, value);
    if (strategy === "constant")
      return { value: fallback ?? (isNumeric(input.kind) ? 0 : input.kind === "text" && "missing_value") };
    const learned = (await learn(input, strategy, survey)) ?? fallback;
    if (learned !== undefined) return { value: learned };
    throw new AlmanacError(
      "INVALID_VALUE",
      `It has no value, so it has no ${strategy}. Give "value" to fill it with, or leave the column out.`,
    );
  },
  outputs: ([input], { strategy }, { value }, dialect) => [
    { name: input.name, ...filled(input, value, strategy === "mode" || strategy === "constant", dialect) },
  ],
});
