import { type Database, type StandIn, withoutOrphans, withRows } from "./database.ts";
import { isGroup, keyOf, nameOf, type Term } from "./terms.ts";

/** The most rows that a query could form from stand-ins of these sizes: as if every join were a cross join. */
export function mostRowsOf(terms: readonly Term[], tables: readonly StandIn[], sizes: readonly number[]): number {
  const named = new Map<string | undefined, number>(tables.map(({ alias }, at) => [alias, sizes[at] ?? 0]));
  const rowsOf = (level: readonly Term[]): number => {
    let [branches, product] = [0, 1];
    for (const [at, term] of level.entries()) {
      if (/^(union|intersect|except|minus)$/.test(keyOf(term))) [branches, product] = [branches + product, 1];
      else if (isGroup(term)) {
        const as = level.slice(0, at).findLastIndex((word) => !["not", "materialized"].includes(keyOf(word)));
        const name = keyOf(level[as]) === "as" ? nameOf(level[as - (isGroup(level[as - 1]) ? 2 : 1)]) : undefined;
        if (name === undefined) product *= rowsOf(term.terms);
        else named.set(name, rowsOf(term.terms));
      } else if (["from", "join", ","].includes(keyOf(level[at - 1])) && keyOf(level[at + 1]) !== ".") {
        const isDefined = keyOf(level[at + 1]) === "as" && isGroup(level[at + 2]);
        product *= isDefined ? 1 : Math.max(1, named.get(nameOf(term)) ?? 1);
      }
    }
    return branches + product;
  };
  return rowsOf(terms);
}

/** Takes rows from the largest tables, down to one each, until no query could form more than `ceiling`. */
export function trimmed(
  queries: readonly (readonly Term[])[],
  tables: readonly StandIn[],
  database: Database,
  ceiling: number,
): Database {
  const sizes = database.map((rows) => rows.length);
  const largest = Math.max(...sizes);
  if (largest <= 1 || queries.every((terms) => mostRowsOf(terms, tables, sizes) <= ceiling)) return database;
  const table = sizes.indexOf(largest);
  const fewer = withRows(database, table, (database[table] ?? []).slice(0, Math.floor(largest * 0.75)));
  return trimmed(queries, tables, withoutOrphans(tables, fewer), ceiling);
}
