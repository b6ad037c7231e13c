import type { z } from "zod";
import type { Dialect, Typed, TypeKind } from "../engines/dialect.ts";
import type { Session, Value } from "../engines/engine.ts";
import type { Sql } from "../sql/fragment.ts";

/**
 * A column as a preprocessor sees it. Name `value` and `number` as often as is clearest: the compiler computes them once.
 * Leave them as `Sql`, since only the compiler can render them.
 */
export interface Input extends Typed {
  readonly name: string;
  readonly kind: TypeKind;
  /** The value in double precision, with NULL for NaN, and 1 or 0 for a boolean. */
  readonly number: Sql;
}

export interface Output {
  /** Before the step's rename. The compiler shortens one that is too long. */
  readonly name: string;
  readonly kind: TypeKind;
  /** In the engine's spelling. Unless given, the dialect's own type for the kind. */
  readonly type?: string | undefined;
  /** The compiler sees which inputs it reads. Whoever reads it gets it in parentheses, if it needs them. */
  readonly value: Sql;
  /** Spares the next preprocessor its test for NaN. */
  readonly neverNaN?: boolean | undefined;
}

export interface Group {
  readonly key: Exclude<Value, null>;
  readonly count: number;
  readonly measures: readonly (number | null)[];
}

/**
 * Asks about the rows that a pipeline is fitted on. All that any preprocessor asks before the next `await` is answered
 * together, so ask with `Promise.all`.
 */
export interface Survey {
  readonly dialect: Dialect;
  /** Any aggregate over all rows. */
  aggregate(expression: Sql): Promise<Value>;
  /** @throws {AlmanacError} `INVALID_VALUE` if the aggregate is NaN or infinite. */
  number(expression: Sql): Promise<number | null>;
  /**
   * Exact, and interpolated linearly as NumPy's are; a `discrete` one is the first value that reaches the fraction.
   * NULLs are left out; `null` if there is nothing else.
   */
  quantiles(number: Sql, fractions: readonly number[], method?: "linear" | "discrete"): Promise<number[] | null>;
  /**
   * The first `limit` groups, without that of NULL: the largest first, or by key. Ties go to the smaller key, and text is
   * ordered by its characters' numbers. Letter case and trailing blanks tell keys apart. Measures are numeric aggregates.
   */
  groups(key: Typed, measures: readonly Sql[], limit: number, order?: "count" | "key"): Promise<Group[]>;
  /**
   * A statement of its own, for what the others cannot say.
   *
   * @param select - Is handed a derived table of `values`, as the columns `v0`, `v1`…, which still needs an alias.
   */
  query(values: readonly Sql[], select: (rows: Sql) => Sql, limit: number): Promise<Value[][]>;
  /** Has the session to itself, for what reads no rows. */
  inspect<T>(work: (db: Session) => Promise<T>): Promise<T>;
  /** One of the columns that the preprocessor `consults`. */
  column(name: string): Input;
}

/** What the caller knows of the rows that a pipeline is applied to. */
export interface Use {
  /** None was fitted on, so what was learnt out of fold may give way to what was learnt from all rows. */
  readonly wholeFit?: boolean | undefined;
}

/** One input, or for a preprocessor that `combines`, all that the step selects. */
export type Inputs = readonly [Input, ...Input[]];

/** Options and fitted values are plain JSON that no engine owns. Errors get the step and the columns put before them. */
export interface Preprocessor<
  Kind extends string = string,
  Options extends z.ZodObject = z.ZodObject,
  Fitted extends z.ZodType = z.ZodType,
> {
  readonly kind: Kind;
  /** A strict object, without `kind`. */
  readonly options: Options;
  readonly fitted: Fitted;
  readonly takes: readonly TypeKind[];
  /** Whether it is fitted once on all the selected columns, and not on each. */
  readonly combines?: boolean;
  /** Whether `fit` gets infinite numbers as they are, to check them. Otherwise they are NULL there. */
  readonly seesInfinity?: boolean;
  /** Other columns that it reads and leaves in place, such as a target. Only those that `outputs` reads are needed later. */
  consults?(options: z.output<Options>): readonly string[];
  fit(inputs: Inputs, options: z.output<Options>, survey: Survey): Promise<z.output<Fitted>>;
  /** They take the place of the inputs. Their names and kinds must be the same for every dialect. */
  outputs(
    inputs: Inputs,
    options: z.output<Options>,
    fitted: z.output<Fitted>,
    dialect: Dialect,
    column: (name: string) => Input,
    use: Use,
  ): Output[];
}

export function definePreprocessor<const Kind extends string, Options extends z.ZodObject, Fitted extends z.ZodType>(
  preprocessor: Preprocessor<Kind, Options, Fitted>,
): Preprocessor<Kind, Options, Fitted> {
  return preprocessor;
}

/** What has an `Input.number`. */
export const NUMBERS: readonly TypeKind[] = ["integer", "decimal", "float", "boolean"];
/** What can be compared and grouped. */
export const SCALARS: readonly TypeKind[] = [...NUMBERS, "text", "date", "timestamp"];
