import { z } from "zod";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { validate } from "../../../kernel/validate.ts";
import type { Dialect } from "../../engines/dialect.ts";
import type { Session } from "../../engines/engine.ts";
import { notAllowed } from "../../engines/refusals.ts";
import { columnName, sqlText } from "../../schemas.ts";
import { cast, fromNowhere, id, Sql, sql } from "../../sql/fragment.ts";
import { isAggregate } from "../../sql/outline.ts";
import {
  everyPhrase,
  isPhrase,
  lastNameOf,
  namesOf,
  type Phrase,
  partOf,
  spell,
  tokensOf,
} from "../../sql/phrases/phrase.ts";
import { sqlOn, variantsField, type WithVariants } from "../../sql/variants.ts";
import type { FittedPipeline } from "../pipeline.ts";
import type { Input } from "../preprocessor.ts";

/** What an expression can name. The first is the one that the placeholder stands for. */
type Named = Pick<Input, "name" | "value">;

const PLACEHOLDER = "$column";
/** Functions whose result is not decided by their arguments. The engine's guard knows the clocks. */
const UNSTEADY =
  /^(rand(om\w*)?|shuffle|setseed|uuid(v\d)?|gen_random_uuid|array_(sample|shuffle)|currval|sleep_ms|stats|txid_current|current_\w+)$/;
const MAKES_ROWS =
  /^(unnest|unlist|generate_(series|subscripts)|\w+_to_table|jsonb?_(each|array_elements|object_keys|path_query$)\w*)$/;

export const expressionOptions = {
  sql: sqlText.optional().describe(`One expression, in which ${PLACEHOLDER} is the step's column`),
  ...variantsField,
  reads: z.array(columnName).max(1000).optional().describe("The other columns that it names"),
};

export function expressionFor(dialect: Dialect, variants: WithVariants): string {
  const text = sqlOn(dialect, variants).sql;
  if (text) return text;
  throw new AlmanacError(
    "INVALID_INPUT",
    `There is no expression for ${dialect.name}. Give "sql", or "sqlFor" with that engine.`,
  );
}

const isRefused = (call: string): boolean => isAggregate(call) || UNSTEADY.test(call) || MAKES_ROWS.test(call);

function notRowWise(what: string): AlmanacError {
  return notAllowed(
    `The expression must give one value for each row, from that row alone, but ${what}. Compute that in a process.`,
  );
}

/** The tree of exactly one expression, with no clause after it and no name. */
function readExpression(text: string, dialect: Dialect): Phrase {
  const only = (phrase: Phrase | undefined, kind?: Phrase["kind"], count = 1): Phrase | undefined => {
    const last = phrase?.parts.at(-1);
    return phrase?.parts.length === count && last && isPhrase(last) && last.kind === (kind ?? last.kind)
      ? last
      : undefined;
  };
  const expression = only(only(only(dialect.phrases(`select ${text}`), "select"), "item", 2));
  if (expression) return expression;
  throw notAllowed(
    'The SQL must be one expression, such as ln($column + 1), with no SELECT, FROM or AS. To name its result, give "name".',
  );
}

/** The user's expression, with the columns that it names in their places. */
export function bindExpression(text: string, columns: readonly Named[], dialect: Dialect): Sql {
  const root = readExpression(text, dialect);
  const bound = new Map<Phrase, Named>();
  for (const phrase of everyPhrase(root)) {
    const { kind } = phrase;
    const written = (): string => spell(phrase).trim();
    if (kind === "nested" || kind === "query") throw notRowWise("it has a subquery");
    if (kind === "window") throw notRowWise("it has a window");
    if (kind === "star" || kind === "lambda") throw notRowWise(`it has ${written()}`);
    if (kind === "call" && isRefused(lastNameOf(phrase))) {
      throw notRowWise(`it calls ${spell(partOf(phrase, "path") ?? phrase).trim()}()`);
    }
    if (kind !== "parameter" && kind !== "column") continue;
    const name = namesOf(phrase).join(".");
    const isOwn = kind === "parameter" && sameName(tokensOf(phrase)[0]?.text ?? "", PLACEHOLDER);
    const input = isOwn ? columns[0] : columns.find((one) => kind === "column" && sameName(one.name, name));
    if (!input) {
      throw new AlmanacError(
        "UNKNOWN_COLUMN",
        `The expression names ${written()}. Write ${PLACEHOLDER} for the step's column, and list any other column in "reads".`,
      );
    }
    bound.set(phrase, input);
  }
  return new Sql((target) => {
    const respell = (phrase: Phrase): string | undefined => {
      const input = bound.get(phrase);
      return input && `${/^\s*/.exec(spell(phrase))?.[0]}(${input.value.render(target)})`;
    };
    return `(${spell(root, respell).trim()})`;
  });
}

const standIn = (at: number): Sql => id(`v${at}`);

/** Has the engine's own guard judge the expression, over columns named `v0`, `v1`… */
async function guarded(db: Session, text: string, names: readonly string[]): Promise<Sql> {
  const expression = bindExpression(
    text,
    names.map((name, at) => ({ name, value: standIn(at) })),
    db.dialect,
  );
  const { clocks, tables } = await db.parse(sql`select ${expression} as v from r`.render(db.dialect));
  if (clocks.length > 0) throw notRowWise(`it reads the clock with ${clocks[0]}`);
  if (tables.length > 1) throw notRowWise("it reads a table");
  return expression;
}

/** A pipeline may have been fitted elsewhere, so call this before running one. */
export async function guardExpressions(db: Session, { nodes }: FittedPipeline): Promise<void> {
  for (const { options, inputs } of nodes.filter(({ kind }) => kind === "sql")) {
    const { reads = [], ...variants } = validate(z.object(expressionOptions), options, "An SQL step of the pipeline");
    await guarded(db, expressionFor(db.dialect, variants), [...inputs, ...reads]);
  }
}

/** Checks all that can be checked without running it, and gives its type. */
export async function vetExpression(db: Session, text: string, columns: readonly Input[]): Promise<string> {
  const expression = await guarded(
    db,
    text,
    columns.map(({ name }) => name),
  );
  const row = sql`(select ${columns.map(({ type }, at) => sql`${cast(null, type)} as ${standIn(at)}`)} ${fromNowhere}) as r`;
  const [result] = await db.describe(sql`select ${expression} as v from ${row}`);
  // No engine takes an aggregate, a window or a function that makes rows in a WHERE, under whatever name.
  await db.describe(sql`select 1 as v from ${row} where ${expression} is null`).catch((error: unknown) => {
    throw hasCode(error, "INVALID_SQL", "QUERY_FAILED") ? notRowWise("it aggregates or makes rows") : error;
  });
  return result?.type ?? "";
}
