import type { Dialect, TypeKind } from "../engines/dialect.ts";
import { cast, isNotANumber, Sql, sql } from "../sql/fragment.ts";
import type { Input, Output } from "./preprocessor.ts";

/** A column of the DAG. Its `value` is spelled by whoever renders it: as a name, or as its definition. */
export interface Term extends Input {
  /** Missing for a column of the rows that the pipeline reads. */
  readonly definition?: Sql | undefined;
  /** Set for a step on the way to an output, which is no column of the DAG. */
  readonly isIntermediate?: true;
}

interface Scope extends Dialect {
  readonly spellTerm?: (term: Term) => string;
}

export function renderWith(expression: Sql, dialect: Dialect, spellTerm: (term: Term) => string): string {
  const scope: Scope = { ...dialect, spellTerm };
  return expression.render(scope);
}

/** Each term as often as the expression names it. */
export function termsIn(expression: Sql, dialect: Dialect): Term[] {
  const found: Term[] = [];
  renderWith(expression, dialect, (term) => String(found.push(term)));
  return found;
}

export function typeFor({ name, types }: Dialect, kind: TypeKind): string {
  if (kind === "boolean") return name === "teradata" ? "BYTEINT" : "BOOLEAN";
  if (kind === "decimal") return "DECIMAL(38,10)";
  return kind === "other" ? types.longText : types[kind];
}

function withoutNaN(double: Sql, { name }: Dialect): Sql {
  return name === "trino"
    ? sql`case when not ${isNotANumber(double)} then ${double} end`
    : sql`nullif(${double}, 'NaN')`;
}

export function newTerm(
  dialect: Dialect,
  output: Omit<Output, "value"> & Pick<Term, "isIntermediate">,
  definition?: Sql,
): Term {
  const { name, kind, type = typeFor(dialect, kind), neverNaN, isIntermediate } = output;
  const value = new Sql((scope: Scope) => scope.spellTerm?.(term) ?? scope.quote(name));
  const castable = kind === "boolean" ? cast(value, "INTEGER") : value;
  const double = type === dialect.types.float ? value : cast(castable, dialect.types.float);
  const mayBeNaN = kind === "float" || (kind === "decimal" && dialect.name === "postgres");
  const number = mayBeNaN && dialect.hasNaN && !neverNaN ? withoutNaN(double, dialect) : double;
  const term: Term = { name, kind, type, value, number, definition, ...(isIntermediate && { isIntermediate }) };
  return term;
}

/** A value that a preprocessor's outputs can name many times, while the query spells it once. */
export function intermediate(dialect: Dialect, name: string, definition: Sql): Sql {
  return newTerm(dialect, { name, kind: "float", isIntermediate: true }, definition).value;
}

/** The columns that an expression reads, directly or through intermediates, each once. */
export function columnsIn(expression: Sql, dialect: Dialect): Term[] {
  const found = new Set(termsIn(expression, dialect));
  // The loop also reaches the terms that it adds.
  for (const { isIntermediate, definition } of found) {
    if (isIntermediate && definition) for (const term of termsIn(definition, dialect)) found.add(term);
  }
  return [...found].filter(({ isIntermediate }) => !isIntermediate);
}
