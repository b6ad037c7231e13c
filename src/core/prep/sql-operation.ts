import { z } from "zod";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { isQuery, looksLikeFile } from "../datasets/spine-text.ts";
import type { Dialect, EngineName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { warningsOutput } from "../schemas.ts";
import { bindQuery } from "../sql/binder.ts";
import { id, raw } from "../sql/fragment.ts";
import type { StoreContext } from "../store-access.ts";
import { compile } from "./compile.ts";
import { type FittedPipeline, findPipeline, loadFitted } from "./pipeline.ts";
import { asSource, queryOf, type ReadRows, readRows } from "./rows.ts";
import { typeFor } from "./terms.ts";
import { loadToRun, skipWarnings, useInput } from "./use.ts";

async function dialectOf(engine: EngineName): Promise<Dialect> {
  if (engine === "duckdb") return (await import("../engines/duckdb/dialect.ts")).duckdbDialect("memory");
  if (engine === "postgres") return (await import("../engines/postgres/dialect.ts")).postgresDialect("almanac");
  if (engine === "trino") {
    const { trinoDialect } = await import("../engines/trino/dialect.ts");
    return trinoDialect({ catalog: "iceberg", schema: "almanac", connector: "postgresql" });
  }
  return (await import("../engines/teradata/dialect.ts")).teradataDialect({ database: "almanac" });
}

/** Whether the query reads what only Almanac can find by name. */
export async function needsAlmanac(db: Session, definitions: Definitions, query: string): Promise<boolean> {
  const { processes, calendars, segments, sources } = (await bindQuery(db, definitions, query)).reads;
  return processes.size + calendars.size + segments.size > 0 || [...sources].some(({ spec }) => spec.folder);
}

async function rowsHere(db: Session, definitions: Definitions, from: string): Promise<ReadRows> {
  const rows = await readRows(db, definitions, { from, files: [], options: {} });
  const query = queryOf(db, from);
  if (!(await needsAlmanac(db, definitions, query))) return rows;
  const warning = `"from" reads a process, a list or a folder by name, so this SQL runs only in sql.query. For other clients, read a dataset or a table.`;
  return { ...rows, ...asSource(db.dialect, raw((await db.parse(query)).text)), warnings: [warning] };
}

/** The table on the other engine is taken to be like its namesake here, or else to have just the pipeline's inputs. */
async function rowsThere(
  db: Session,
  definitions: Definitions,
  from: string,
  dialect: Dialect,
  { inputs }: FittedPipeline,
): Promise<ReadRows> {
  if (isQuery(from)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `SQL is never translated, so for another engine "from" must name a table or view.`,
    );
  }
  const namesake = await rowsHere(db, definitions, from).catch((error: unknown) => {
    if (!hasCode(error, "NOT_FOUND", "INVALID_SQL")) throw error;
  });
  const kinds = namesake?.columns.map(({ name, type }) => ({ name, kind: db.dialect.kindOf(type) })) ?? inputs;
  return {
    // A float there may have single precision, and needs its cast.
    columns: kinds.map(({ name, kind }) => ({
      name,
      type: kind === "float" && dialect.hasNaN ? SINGLE[dialect.name] : typeFor(dialect, kind),
    })),
    from: id(...from.split(".")),
    settled: true,
    warnings: namesake ? [] : [`There is no "${from}" here to take other columns from, so none pass through.`],
  };
}

const SINGLE: Record<EngineName, string> = { duckdb: "FLOAT", postgres: "REAL", teradata: "FLOAT", trino: "REAL" };

export const prepSql = defineOperation({
  name: "prep.sql",
  summary: "Give a fitted pipeline as one query",
  description: "The query holds every fitted value, and needs nothing but the database. Unknown columns pass through.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    ...useInput,
    from: useInput.from.describe("A source, table, view, process or dataset, or a SELECT"),
    engine: z
      .enum(["duckdb", "postgres", "teradata", "trino"])
      .optional()
      .describe("Write it for another engine than the store's"),
  }),
  output: z.object({ sql: z.string(), version: z.number(), columns: z.array(z.string()), warnings: warningsOutput }),
  examples: [
    { name: "scaled", from: "new_loans" },
    { name: "scaled", from: "risk.loans", engine: "teradata" },
  ],
  async run({ name, from, version, missing, wholeFit, engine, domain }, { store }: StoreContext) {
    if (looksLikeFile(from)) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `A query cannot read the file ${from}. Load it with source.load, or apply the pipeline with prep.transform.`,
      );
    }
    return store.read({ domain }, async (db, definitions) => {
      const pipeline = findPipeline(definitions, name, version);
      const dialect = engine === undefined || engine === db.dialect.name ? db.dialect : await dialectOf(engine);
      const fitted = await (dialect === db.dialect ? loadToRun : loadFitted)(db, pipeline);
      const rows = await (dialect === db.dialect
        ? rowsHere(db, definitions, from)
        : rowsThere(db, definitions, from, dialect, fitted));
      const { select, columns, skipped } = compile(dialect, fitted, rows, missing, { wholeFit });
      return {
        sql: select.render(dialect),
        version: pipeline.version,
        columns: columns.map((column) => column.name),
        warnings: [...rows.warnings, ...skipWarnings(skipped)],
      };
    });
  },
  present: ({ sql, warnings }) => [show.sql(sql), ...show.warnings(warnings)],
});
