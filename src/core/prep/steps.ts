import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean, fold, quoteList } from "../../kernel/text.ts";
import { validate } from "../../kernel/validate.ts";
import { columnName } from "../schemas.ts";
import type { Preprocessor } from "./preprocessor.ts";
import { preprocessors } from "./preprocessors/all.ts";

const TYPE_NAMES = ["numeric", "integer", "decimal", "float", "text", "boolean", "date", "timestamp", "other"] as const;
const MOST_STEPS = 1000;

const affix = z.string().min(1).max(200);
const names = z.array(columnName).min(1).max(10_000);
const typeNames = z.array(z.enum(TYPE_NAMES)).min(1);
const Filter = z.strictObject({
  prefix: affix.optional(),
  suffix: affix.optional(),
  pattern: affix.optional(),
  types: typeNames.optional(),
  excludeTypes: typeNames.optional(),
  exclude: names.optional(),
});
export type Filter = z.output<typeof Filter>;
const Rename = z.strictObject({ prefix: affix.optional(), suffix: affix.optional() });
const Outline = z.strictObject({
  columns: z.union([columnName, z.array(z.unknown()), z.looseObject({})], "expected a name, a list or a selector"),
  apply: z.union([z.array(z.unknown()), z.looseObject({})], "expected a preprocessor or a list of them"),
  rename: z.unknown().optional(),
});

type Declared<One> =
  One extends Preprocessor<infer Kind, infer Options, infer _> ? { kind: Kind } & z.input<Options> : never;
export type PreprocessorInput = Declared<(typeof preprocessors)[number]>;

export interface StepInput {
  readonly columns: string | readonly string[] | z.input<typeof Filter>;
  readonly apply: PreprocessorInput | readonly PreprocessorInput[];
  readonly rename?: z.input<typeof Rename> | undefined;
}

/** `readSteps` checks each, since it can name the step and suggest. */
export const stepsInput = (
  z.array(z.looseObject({})).min(1).max(MOST_STEPS) as z.ZodType as z.ZodType<
    readonly StepInput[],
    readonly StepInput[]
  >
).describe(
  "Each is { columns, apply: [{ kind, …options }], rename?: { prefix, suffix } }. " +
    `"columns" is a name, a list, or { ${Object.keys(Filter.shape).join(", ")} }. ` +
    `Kinds: ${preprocessors.map(({ kind }) => kind).join(", ")}`,
);

export interface Applied {
  readonly preprocessor: Preprocessor;
  readonly options: Record<string, unknown>;
}

export interface Step {
  readonly columns: readonly string[] | Filter;
  readonly apply: readonly Applied[];
  readonly rename: z.output<typeof Rename>;
}

/** @param subject - Opens the message. */
export function readPreprocessor(declared: unknown, subject: string): Applied {
  const { kind, ...options } = validate(z.looseObject({ kind: z.string() }), declared, subject);
  const all: readonly Preprocessor[] = preprocessors;
  const preprocessor = all.find((one) => one.kind === kind);
  if (preprocessor) return { preprocessor, options: validate(preprocessor.options, options, `${subject}, ${kind}`) };
  const kinds = all.map((one) => one.kind);
  const hint = didYouMean(kind, kinds) || ` Use ${quoteList(kinds, "or", kinds.length)}.`;
  throw new AlmanacError("INVALID_INPUT", `${subject}: There is no preprocessor "${kind}".${hint}`);
}

function readSelector(declared: unknown, subject: string): Step["columns"] {
  if (typeof declared === "string") return [declared];
  if (Array.isArray(declared)) {
    const { columns } = validate(z.object({ columns: names }), { columns: declared }, subject);
    const seen = new Set<string>();
    const repeated = columns.find((name) => seen.size === seen.add(fold(name)).size);
    if (repeated === undefined) return columns;
    throw new AlmanacError("INVALID_INPUT", `${subject}: "columns" lists "${repeated}" twice. Remove one.`);
  }
  const filter = validate(Filter, declared, `${subject}, columns`);
  try {
    RegExp(filter.pattern ?? "");
  } catch (error) {
    throw new AlmanacError("INVALID_INPUT", `${subject}, columns: ${(error as Error).message}. Correct "pattern".`);
  }
  return filter;
}

export const stepTitle = (index: number): string => `Step ${index + 1}`;

/** @throws {AlmanacError} `INVALID_INPUT`, naming the step. */
export function readSteps(declared: readonly unknown[]): Step[] {
  return declared.map((step, index) => {
    const subject = stepTitle(index);
    const { columns, apply, rename = {} } = validate(Outline, step, subject);
    const chain = validate(
      z.object({ apply: z.array(z.unknown()).min(1).max(50) }),
      { apply: [apply].flat() },
      subject,
    );
    return {
      columns: readSelector(columns, subject),
      apply: chain.apply.map((one) => readPreprocessor(one, subject)),
      rename: validate(Rename, rename, `${subject}, rename`),
    };
  });
}

/** The steps in one form, with their defaults: a list of names or a selector, and a list of preprocessors. */
export function spellSteps(steps: readonly Step[]): unknown[] {
  return steps.map(({ columns, apply, rename }) => ({
    columns,
    apply: apply.map(({ preprocessor, options }) => ({ kind: preprocessor.kind, ...options })),
    ...((rename.prefix ?? rename.suffix) !== undefined && { rename }),
  }));
}
