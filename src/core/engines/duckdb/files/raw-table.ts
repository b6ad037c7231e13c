import { AlmanacError, required } from "../../../../kernel/errors.ts";
import { fold, quoteList } from "../../../../kernel/text.ts";
import { id, join, raw, type Sql, sql } from "../../../sql/fragment.ts";
import { selectRows } from "../../../sql/rows.ts";
import type { Session } from "../../engine.ts";

const MAX_COLUMNS = 2000;
export const MAX_LINE_BYTES = 2_000_000;

export interface RawColumn {
  readonly name: string;
  /**
   * `cells`: text that could be of any type. `strings`: marked as text, so only times are looked for in it.
   * `nested`: lists or structures, whose type is inferred already. `typed`: of the type that the file states.
   */
  readonly holds: "cells" | "strings" | "nested" | "typed";
  /** The file gave it no name, so it is kept only if it has values. */
  readonly unnamed?: boolean;
}

/** The rows of files before their columns have types. */
export interface RawTable {
  readonly columns: readonly RawColumn[];
  /** Yields `FILE` and each `cell(index)`, in order. */
  readonly rows: Sql;
  /** The values that `FILE` takes, in order. */
  readonly paths: readonly string[];
  readonly warnings: readonly string[];
  /** What stands between cells, which says something about the decimal mark. */
  readonly delimiter?: string | undefined;
  /** Undoes the format's own escapes in a column that stays text. */
  readonly finishText?: (text: Sql) => Sql;
  /** Rewords a failure of the engine's reader. */
  readonly explain?: (error: unknown) => unknown;
  /** Where `rows` skips malformed lines: one full scan must go through here, which fails if there are any. */
  readonly checkedScan?: <T>(scan: (rows: Sql) => Promise<T>) => Promise<T>;
  /** The same rows from a scan that fails at any malformed line, where a clean file has none. */
  readonly strictRows?: Sql | undefined;
}

/** Neighbouring files with the same layout, which one scan reads. */
export interface FileRun<Layout> {
  readonly layout: Layout;
  readonly paths: [string, ...string[]];
}

export const FILE: Sql = id("almanac file");
export const SCAN_OPTIONS: Sql = sql`filename = 'almanac file', hive_partitioning = false`;

export function holdsText({ holds }: RawColumn): boolean {
  return holds === "cells" || holds === "strings";
}

export function cell(index: number): Sql {
  return raw(`c${index}`);
}

/** DuckDB takes a path that is given as plain text for a glob pattern. */
export function pathList(paths: readonly string[]): Sql {
  return sql`[${paths.map((path) => sql`{filename: ${path}}`)}]`;
}

/** A value from a file, short enough for a message. */
export function shown(value: string): string {
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
}

export function runsOf<Layout>(paths: readonly string[], layoutOf: (path: string) => Layout): FileRun<Layout>[] {
  const runs: FileRun<Layout>[] = [];
  for (const path of paths) {
    const [layout, last] = [layoutOf(path), runs.at(-1)];
    if (last && JSON.stringify(last.layout) === JSON.stringify(layout)) last.paths.push(path);
    else runs.push({ layout, paths: [path] });
  }
  return runs;
}

export function checkColumnCount(path: string, count: number): void {
  if (count <= MAX_COLUMNS) return;
  throw new AlmanacError(
    "LIMIT_EXCEEDED",
    `${path} brings the number of columns to ${count}; the limit is ${MAX_COLUMNS}. Leave some out, or split the file by column.`,
  );
}

interface FileColumns<Column> {
  readonly path: string;
  readonly columns: readonly Column[];
}

/** A renamed column would otherwise become two half-empty ones unnoticed. Only the first file with gaps is named. */
export function lackingWarnings(
  united: readonly RawColumn[],
  files: readonly FileColumns<{ readonly name: string }>[],
): string[] {
  for (const { path, columns } of files) {
    const present = new Set(columns.map(({ name }) => fold(name)));
    const lacking = united.filter(({ name, unnamed }) => !unnamed && !present.has(fold(name))).map(({ name }) => name);
    if (lacking.length === 0) continue;
    return [
      `The files' columns differ: ${path} lacks ${quoteList(lacking)}, so its rows have NULL there. If a column was renamed, give it one name in every file.`,
    ];
  }
  return [];
}

/** The columns of several files, matched by name whatever the case, each as first written. */
export function uniteColumns<Column extends { readonly name: string }>(
  files: readonly FileColumns<Column>[],
): Column[] {
  const united = new Map<string, Column>();
  for (const { path, columns } of files) {
    const names = columns.map(({ name }) => name);
    checkDistinct(path, names);
    if (united.size > 0 && !names.some((name) => united.has(fold(name)))) {
      const earlier = [...united.values()].map(({ name }) => name);
      throw new AlmanacError(
        "INVALID_FILE",
        `${path} has the columns ${quoteList(names)}, and shares none with the files before it (${quoteList(earlier)}). Read it on its own, or give it the same header.`,
      );
    }
    for (const column of columns) if (!united.has(fold(column.name))) united.set(fold(column.name), column);
    checkColumnCount(path, united.size);
  }
  return [...united.values()];
}

function checkDistinct(path: string, names: readonly string[]): void {
  const seen = new Map<string, string>();
  for (const name of names) {
    const twin = seen.get(fold(name));
    if (twin !== undefined) {
      throw new AlmanacError(
        "COLUMN_CLASH",
        `${path} has the columns ${quoteList([twin, name])}, which are one name whatever the letter case. Rename one of them.`,
      );
    }
    seen.set(fold(name), name);
  }
}

export interface Scan {
  readonly names: readonly string[];
  /** Yields `FILE` and a `cell` for each name. */
  readonly rows: Sql;
}

/** One scan after another, with NULL in the columns that a scan lacks. */
export function stackScans(columns: readonly { readonly name: string }[], scans: readonly Scan[]): Sql {
  const selects = scans.map(({ names, rows }) => {
    const positions = new Map(names.map((name, index) => [fold(name), index]));
    const cells = columns.map(({ name }, index) => {
      const position = positions.get(fold(name));
      return sql`${position === undefined ? null : cell(position)} as ${cell(index)}`;
    });
    return sql`select ${FILE}, ${cells} from (${rows})`;
  });
  return unionAll(selects);
}

/** Balanced, because DuckDB limits how deep a query nests. */
function unionAll(selects: readonly Sql[]): Sql {
  if (selects.length <= 32) return join(selects, " union all ");
  const half = selects.length >> 1;
  return sql`(${unionAll(selects.slice(0, half))}) union all (${unionAll(selects.slice(half))})`;
}

export interface FoundRow {
  /** Such as `/data/a.csv, row 2`. Rows count from the first below the header. */
  readonly place: string;
  readonly value: string;
  readonly details: { readonly file: string; readonly row: number };
}

/** The first row that meets a condition, for a message. */
export async function findRow(session: Session, rows: Sql, value: Sql, condition: Sql): Promise<FoundRow | undefined> {
  const [found] = await selectRows<{ file: string; row: number; value: string | null }>(
    session,
    sql`select file, min(n) filter (found) - min(n) + 1 as "row", arg_min(value, n) filter (found) as value
      from (
        select ${FILE} as file, row_number() over () as n, cast(${value} as varchar) as value, ${condition} as found
        from (${rows})
      )
      group by file having bool_or(found) order by min(n) limit 1`,
  );
  if (!found) return undefined;
  const { file, row } = found;
  return { place: `${file}, row ${row}`, value: found.value ?? "", details: { file, row } };
}

/** For a row that an earlier scan has shown to exist. */
export async function locateRow(session: Session, rows: Sql, value: Sql, condition: Sql): Promise<FoundRow> {
  return required(await findRow(session, rows, value, condition), "the row that failed");
}
