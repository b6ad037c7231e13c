import { memoized } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { fold, plural } from "../../kernel/text.ts";
import type { Dialect, EngineName } from "../engines/dialect.ts";
import { raw, type Sql, sql } from "../sql/fragment.ts";
import { portableName } from "./names.ts";
import { renderWith, type Term, termsIn } from "./terms.ts";

/** Of a table or a view. DuckDB and Trino have no limit of their own. */
const MOST_COLUMNS: Record<EngineName, number> = { duckdb: 10_000, postgres: 1600, teradata: 2048, trino: 10_000 };
/** An engine may merge layers by writing each name out, so past this many copies a layer is fenced off. */
const MOST_COPIES = 16;

export function refuseTooWide({ name }: Dialect, width: number): void {
  if (width <= MOST_COLUMNS[name]) return;
  throw new AlmanacError(
    "LIMIT_EXCEEDED",
    `The pipeline needs ${plural(width, "column")}, and ${name} takes ${plural(MOST_COLUMNS[name], "column")}. Keep fewer categories or terms, or select fewer columns in "from".`,
  );
}

/** Whether it is one name, call or CASE, and so needs no parentheses. */
function standsAlone(expression: string): boolean {
  let bare = expression.replaceAll(/'[^']*'|"[^"]*"/g, "q");
  if (/--|\/\*|[$\\]/.test(bare) || expression.includes("\\'")) return false;
  for (let before = ""; before !== bare; ) {
    before = bare;
    bare = bare.replaceAll(/\([^()]*\)/g, "_").replaceAll(/\bcase\b(?:(?!\bcase\b).)*?\bend\b/gs, "_");
  }
  return /^\w+$/.test(bare);
}

export const selectList = (items: readonly string[]): string => `select\n  ${items.join(",\n  ")}`;

export interface Layered {
  /** The expressions, in their order, as they read `from`. */
  readonly values: string[];
  /** What follows FROM. */
  readonly from: Sql;
}

/**
 * Spells expressions over terms. A term that is named once is written in its place, and any other is computed in a
 * subquery beneath, so the text grows only with the number of terms. They are subqueries since on Teradata a WITH can
 * stand in no view or other query.
 *
 * @param source - What follows FROM for the rows that the pipeline reads.
 */
export function layered(dialect: Dialect, expressions: readonly Sql[], source: Sql): Layered {
  const read = memoized((expression: Sql) => termsIn(expression, dialect));
  const uses = new Map<Term, number>();
  const count = (expression: Sql): void => {
    for (const term of read(expression)) {
      const before = uses.get(term) ?? 0;
      uses.set(term, before + 1);
      if (before === 0 && term.definition) count(term.definition);
    }
  };
  expressions.forEach(count);

  const inPlace = (term: Term): Sql | undefined => (uses.get(term) === 1 ? term.definition : undefined);
  const named = (expression: Sql): Term[] =>
    read(expression).flatMap((term) => {
      const definition = inPlace(term);
      return definition ? named(definition) : [term];
    });
  const beneath = ({ definition }: Term): Term[] => (definition ? named(definition) : []);
  const layerOf: (term: Term) => number = memoized((term) =>
    term.definition ? beneath(term).reduce((most, one) => Math.max(most, layerOf(one)), 0) + 1 : 0,
  );
  const copies: (term: Term) => number = memoized((term) =>
    Math.max(1, ...[...new Set(beneath(term))].map((one) => copies(one) * (uses.get(one) ?? 1))),
  );

  const taken = new Set([...uses.keys()].filter((term) => !term.definition).map(({ name }) => fold(name)));
  const nameOf = memoized((term: Term): string => {
    let name = term.name;
    for (let nth = 1; term.definition && (nth === 1 || taken.has(fold(name))); nth++) {
      name = portableName(`${term.name}__${nth}`);
    }
    taken.add(fold(name));
    return dialect.quote(name);
  });
  const spell = (expression: Sql): string => {
    const [first] = read(expression);
    const whole = first?.value === expression && inPlace(first);
    if (whole) return spell(whole);
    return renderWith(expression, dialect, (term) => {
      const text = inPlace(term) ? spell(term.value) : nameOf(term);
      return standsAlone(text) ? text : `(${text})`;
    });
  };

  const layers: Term[][] = [];
  let needed = [...new Set(expressions.flatMap(named))];
  for (let layer = Math.max(0, ...needed.map(layerOf)); layer > 0; layer--) {
    refuseTooWide(dialect, needed.length);
    layers.unshift(needed);
    needed = [...new Set(needed.flatMap((term) => (layerOf(term) === layer ? beneath(term) : [term])))];
  }
  const from = layers.reduce((rows, terms, index) => {
    const isNew = (term: Term): boolean => layerOf(term) === index + 1;
    const items = terms.map((term) =>
      term.definition && isNew(term) ? `${spell(term.definition)} as ${nameOf(term)}` : nameOf(term),
    );
    const select = sql`${raw(selectList(items))}\nfrom ${rows}`;
    const isCostly = (term: Term): boolean => isNew(term) && copies(term) * (uses.get(term) ?? 1) > MOST_COPIES;
    const fenced = terms.some(isCostly) ? dialect.computedOnce(select) : select;
    return sql`(\n${fenced}\n) as layer_${index + 1}`;
  }, source);
  return { values: expressions.map(spell), from };
}
