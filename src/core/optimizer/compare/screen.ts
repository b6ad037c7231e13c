import { groupBy } from "../../../kernel/collections.ts";
import { hasCode } from "../../../kernel/errors.ts";
import type { Value } from "../../engines/engine.ts";
import { id, raw, sql } from "../../sql/fragment.ts";
import { applyEdits, replace } from "../../sql/phrases/edit.ts";
import type { Database } from "./database.ts";
import { attemptBriefly, type Pair, packedRows } from "./pair.ts";
import { mostRowsOf } from "./size.ts";
import { flatten, nameOf, termsIn } from "./terms.ts";

const LARGEST_BATCH = 60_000;
/** What the joins of one statement may come to at worst. */
const MOST_JOINED = 30_000_000;
/** With less room than this for each table, a batch saves nothing. */
const FEWEST_ROWS = 12;
const NUMBER = { name: "almanac_database", type: "INTEGER" };

/** Teradata has no LATERAL, Trino only simple ones, and DuckDB does not keep a full join or a recursion apart by database under one. */
export function canScreen({ db, tables, sides }: Pair): boolean {
  const words = sides.flatMap(({ terms }) => flatten(terms).map(({ key }) => key));
  const confuses =
    db.dialect.name === "duckdb" && words.some((word) => /^(full|recursive|positional|(un)?pivot)$/.test(word));
  const sizes = tables.map(() => FEWEST_ROWS);
  const isWide =
    db.dialect.name === "duckdb" && sides.some(({ terms }) => mostRowsOf(terms, tables, sizes) > MOST_JOINED);
  return tables.length > 0 && !/^(teradata|trino)$/.test(db.dialect.name) && !confuses && !isWide;
}

/**
 * Runs a query on many databases in one statement, as a lateral join to their numbers. The engine plans that otherwise
 * than the query alone, so it only points to databases worth a trial.
 *
 * @returns The rows for each database, or `undefined` if the statement fails.
 */
export async function screen(
  pair: Pair,
  text: string,
  databases: readonly Database[],
): Promise<Value[][][] | undefined> {
  const results: Value[][][] = [];
  for (const chunk of batchesOf(pair, text, databases)) {
    const found = await screenAtOnce(pair, text, chunk);
    if (!found) return undefined;
    results.push(...found);
  }
  return results;
}

/** DuckDB may join the rows of all databases before it matches their numbers, at a cost that grows with each table. */
function batchesOf({ db, tables }: Pair, text: string, databases: readonly Database[]): (readonly Database[])[] {
  if (db.dialect.name !== "duckdb") return [databases];
  const terms = termsIn(text);
  const batches: Database[][] = [];
  for (const database of databases) {
    const last = batches.at(-1);
    const sizes = database.map((rows, at) =>
      (last ?? []).reduce((sum, own) => sum + (own[at]?.length ?? 0), rows.length),
    );
    if (last && mostRowsOf(terms, tables, sizes) <= MOST_JOINED) last.push(database);
    else batches.push([database]);
  }
  return batches;
}

async function screenAtOnce(
  { db, tables }: Pair,
  text: string,
  databases: readonly Database[],
): Promise<Value[][][] | undefined> {
  const { dialect } = db;
  const number = id(NUMBER.name);
  const edits = flatten(termsIn(text)).flatMap((token) => {
    const table = token.kind === "quoted" ? tables.find(({ alias }) => alias === nameOf(token)) : undefined;
    if (!table) return [];
    const columns = table.columns.map(({ name }) => id("every", name));
    const rows = sql`(select ${columns} from ${id(table.alias)} as "every" where "every".${number} = almanac_batch.${number})`;
    return [replace(token, rows.render(dialect))];
  });
  const all = tables.map(({ alias, columns }, table) => {
    const rows = databases.flatMap((database, n) => (database[table] ?? []).map((row) => [String(n), ...row]));
    return sql`${id(alias)} as materialized (${packedRows(db, { columns: [NUMBER, ...columns] }, rows)})`;
  });
  const select = sql`with ${all} select almanac_batch.${number}, screened.*
    from generate_series(0, ${databases.length - 1}) as almanac_batch (${number}),
    lateral (${raw(applyEdits(text, edits))}) as screened limit ${LARGEST_BATCH}`;
  const found = await attemptBriefly(db, select).catch((error: unknown) => {
    if (hasCode(error, "INTERNAL", "LIMIT_EXCEEDED")) return undefined;
    throw error;
  });
  if (!found || found.error !== undefined || found.rows.length === LARGEST_BATCH) return undefined;
  const byNumber = groupBy(found.rows, ([n]) => n);
  return databases.map((_, n) => (byNumber.get(n) ?? []).map((row) => row.slice(1)));
}
