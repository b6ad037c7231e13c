import { DuckDBInstance } from "@duckdb/node-api";
import { onTestFinished } from "vitest";

/** A cell as text that is the same for equal numbers of any type, up to the noise of floating point. */
function cellText(value) {
  if (value === null) return null;
  const number = typeof value === "number" || typeof value === "bigint" ? Number(value) : value.toDouble?.();
  return number === undefined ? String(value) : String(Number(number.toPrecision(12)));
}

const literal = (value) => (value === null ? "null" : `'${String(value).replaceAll("'", "''")}'`);

/**
 * A DuckDB of its own, which shares nothing with the store, to check what `sql.compare` says.
 * `timed` gives the time column of each table that a query sees only up to its instant.
 */
export async function newReferee(schema, timed = {}) {
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const connection = await instance.connect();
  onTestFinished(() => {
    connection.closeSync();
    instance.closeSync();
  });
  const read = (sql) => connection.runAndReadAll(sql);
  await connection.run(`create schema stored; use stored; ${schema}; use main`);
  const columns = (
    await read(
      "select table_name, column_name, data_type, is_nullable from duckdb_columns() where schema_name = 'stored'",
    )
  )
    .getRowsJson()
    .map(([table, name, type, nullable]) => ({ table, name, type, nullable }));
  const tables = [...new Set(columns.map(({ table }) => table))];

  const instant = (at) => `timestamp '${at}'`;
  const bound = (sql, at) => sql.replaceAll("$at", instant(at));
  function visible(table, at) {
    if (!timed[table]) return "true";
    const { name, type } = columns.find((column) => column.table === table && column.name === timed[table]);
    return type === "DATE" ? `${name} + 1 <= ${instant(at)}` : `${name} < ${instant(at)}`;
  }
  let shownAt;
  async function showAt(at) {
    if (shownAt === String(at)) return;
    shownAt = String(at);
    for (const table of tables.map(String)) {
      await connection.run(`create or replace view ${table} as from stored.${table} where ${visible(table, at)}`);
    }
  }

  /** A query's rows on a database, in a fixed order, or "fails". Throws if the database breaks a constraint. */
  async function bagOn(database, sql, at) {
    await showAt(at);
    const inserts = database.flatMap(({ name, rows }) =>
      rows.map((row) => {
        const names = Object.keys(row).map((column) => `"${column}"`);
        return `insert into stored.${name.split(".").at(-1)} (${names.join()}) values (${Object.values(row).map(literal).join()})`;
      }),
    );
    await connection.run("begin");
    try {
      if (inserts.length > 0) await connection.run(inserts.join(";"));
      const rows = (await read(bound(sql, at)).catch(() => undefined))?.getRows();
      return rows ? JSON.stringify(rows.map((row) => JSON.stringify(row.map(cellText))).sort()) : "fails";
    } finally {
      await connection.run("rollback");
    }
  }

  return {
    read,
    columns,
    tables,
    bound,
    visible,
    /** The names and types of a query's columns, or `undefined` if it does not run. */
    async headingOf(sql, at) {
      await showAt(at);
      const result = await read(bound(sql, at)).catch(() => undefined);
      return result && { names: result.columnNames(), types: result.columnTypes().map(String) };
    },
    /** Whether two queries give different bags of rows on the `tables`, each a `name` with its `rows`. */
    async differOn({ tables: database, at }, { a, b }) {
      return (await bagOn(database, a, at)) !== (await bagOn(database, b, at));
    },
  };
}
