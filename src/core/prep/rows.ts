import { z } from "zod";
import type { PathScope } from "../../kernel/paths.ts";
import type { Instant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { checkDistinctNames } from "../catalog/names.ts";
import { spineFiles } from "../datasets/spine.ts";
import { isQuery } from "../datasets/spine-text.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { type FileOptions, fileOptionsInput } from "../files/formats.ts";
import { sqlText } from "../schemas.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { selectAllFrom } from "../sql/binder.ts";
import { id, Sql, sql } from "../sql/fragment.ts";
import type { Rows } from "./compile.ts";
import type { FittingRows } from "./fitting.ts";
import type { PipelineColumn } from "./pipeline.ts";
import { typeFor } from "./terms.ts";

const POSITION = "almanac position";
const STAGED = "almanac_prep_rows";
const WHOLE_TABLE = /^select \* from\s+((?:"(?:[^"]|"")+"\.)*"(?:[^"]|"")+")(?:\s+as "(?:[^"]|"")+")?\s*$/;

export const fromInput = sqlText
  .min(1)
  .describe("A source, table, view, process or dataset, a file or glob, or a SELECT");

/** What `from` names, with its files found. */
export interface Origin {
  readonly from: string;
  readonly files: readonly string[];
  readonly options: FileOptions;
  /** Shows only what a run at this instant would see. */
  readonly at?: Instant | undefined;
}

export async function originOf(input: { from: string } & FileOptions, paths: PathScope): Promise<Origin> {
  const options = z.object(fileOptionsInput).parse(input);
  return { from: input.from, options, files: await spineFiles(input.from, options, paths) };
}

export const queryOf = (db: Session, from: string): string => (isQuery(from) ? from : selectAllFrom(db, from));

export interface ReadRows extends Rows {
  /** Whether reading them again costs no more than reading a table, and gives the same. */
  readonly settled: boolean;
  readonly warnings: readonly string[];
}

/** A query as what follows FROM. */
export function asSource(dialect: Dialect, select: Sql): { from: Sql; settled: boolean } {
  const from = new Sql((target) => {
    const text = select.render(target);
    return WHOLE_TABLE.exec(text)?.[1] ?? `(\n${text}\n) as input_rows`;
  });
  return { from, settled: WHOLE_TABLE.test(select.render(dialect)) };
}

/** @param expected - Columns of a text file are read as these kinds, where a guess could differ: 007, or no value at all. */
export async function readRows(
  db: Session,
  definitions: Definitions,
  { from, files, options, at }: Origin,
  expected: readonly PipelineColumn[] = [],
): Promise<ReadRows> {
  const { dialect } = db;
  if (files.length === 0) {
    const select = await prepareQuery(db, definitions, queryOf(db, from), at);
    const columns = await db.describe(select);
    checkDistinctNames(columns, `"from"`);
    return { columns, ...asSource(dialect, select), warnings: [] };
  }
  const typed = expected.filter(({ kind }) => kind !== "other" && kind !== "timestamp");
  const declared = Object.fromEntries(
    typed.map(({ name, kind }) => [name, typeFor(dialect, kind === "decimal" ? "float" : kind)]),
  );
  const {
    columns,
    select,
    numbered: inOrder,
    warnings = [],
  } = await db.readFiles({ paths: files, options, declared, widen: true });
  checkDistinctNames(columns, `"from"`);
  const settled = dialect.name !== "duckdb" || files.every((file) => /\.(parquet|pq)$/i.test(file));
  if (!inOrder) return { columns, from: sql`(${select}) as input_rows`, settled, warnings };
  const names = [POSITION, ...columns.map(({ name }) => name)].map((name) => id(name));
  return { columns, from: sql`(${inOrder}) as input_rows (${names})`, position: POSITION, settled, warnings };
}

/** For an engine whose tables keep their order. */
export function numbered({ columns, from }: Rows): Rows {
  const select = sql`select *, row_number() over () as ${id(POSITION)} from ${from}`;
  return { columns, from: sql`(${select}) as numbered_rows`, position: POSITION };
}

/** Rows that each pass can read cheaply, and finds the same. */
export async function settle(db: Session, rows: Rows & { readonly settled?: boolean }): Promise<FittingRows> {
  const { columns, from, settled } = rows;
  if (settled) return { columns, from };
  return { columns, from: id(STAGED), rowCount: await db.stage(STAGED, sql`select * from ${from}`) };
}
