import { randomUUID } from "node:crypto";
import { AlmanacError, hasCode } from "../../../../../kernel/errors.ts";
import { id, type Sql, sql } from "../../../../sql/fragment.ts";
import { selectRows } from "../../../../sql/rows.ts";
import type { Session } from "../../../engine.ts";
import { wrongEncoding } from "../copies/text.ts";
import { type FileRun, MAX_LINE_BYTES, pathList, shown } from "../raw-table.ts";
import { type CsvLayout, lineTooLong, strayQuoteError } from "./layout.ts";
import { escapeCharacter } from "./records.ts";

/** Bounds the memory that a file of nothing but malformed lines takes. */
const MAX_REJECTS = 100_000;

interface Reject {
  readonly file: string;
  readonly line: number;
  readonly kind: string;
  readonly text: string;
}

/** Has DuckDB note the lines that one scan skips, and fails unless they are empty or a footer. */
export class RejectLog {
  readonly #errors = `almanac_rejects_${randomUUID().replaceAll("-", "")}`;
  readonly #scans = `${this.#errors}_scans`;
  readonly #run: FileRun<CsvLayout>;

  constructor(run: FileRun<CsvLayout>) {
    this.#run = run;
  }

  get scanOptions(): Sql {
    return sql`rejects_table = ${this.#errors}, rejects_scan = ${this.#scans}, rejects_limit = ${MAX_REJECTS}`;
  }

  async check(session: Session): Promise<void> {
    const { delimiter, footer, columns } = this.#run.layout;
    const empty = String.raw`[\s${escapeCharacter(delimiter)}]*`;
    const [reject] = await selectRows<Reject>(
      session,
      sql`select file_path as file, line, cast(error_type as varchar) as kind, trim(csv_line, ${" \t\r\n"}) as text
        from ${id(this.#errors)} join ${id(this.#scans)} using (scan_id, file_id)
        where not (regexp_full_match(text, ${empty}) or list_contains([${footer.notes}], text))
          or (select count(*) from ${id(this.#errors)}) >= ${MAX_REJECTS}
        order by file_id, line limit 1`,
    );
    await session.execute(sql`drop table ${id(this.#errors)}`, sql`drop table ${id(this.#scans)}`);
    if (!reject) return;
    const { file, line, kind, text } = reject;
    const place = `${file}, line ${line}`;
    if (kind === "INVALID ENCODING") throw wrongEncoding(place);
    if (kind === "LINE SIZE OVER MAXIMUM") throw lineTooLong(place);
    if (!kind.endsWith("COLUMNS")) throw strayQuoteError(file, line, text);
    throw new AlmanacError(
      "INVALID_FILE",
      `${place}: ${shown(text)} has ${kind === "MISSING COLUMNS" ? "fewer" : "more"} cells than the ${columns.length} of the header. Mend the line, putting quotes around cells that hold ${shown(delimiter)}, or set the option "delimiter", "headerLine" or "footerRows".`,
      { file, line },
    );
  }
}

/**
 * DuckDB reads mixed line ends only in a lenient mode that also drops surplus cells and runs past open quotes.
 * So each line of such a file must first prove to be one well-formed row.
 */
export async function checkLinesAreRows(session: Session, { layout, paths }: FileRun<CsvLayout>): Promise<void> {
  const separator = escapeCharacter(layout.delimiter);
  const quoted = `(^|${separator}) ?"(?:[^"]|"")*" *`;
  for (const path of paths) {
    const [bad] = await selectRows<{ text: string }>(
      session,
      sql`select text, rtrim(regexp_replace(text, ${quoted}, '\\1""', 'g'), ${layout.delimiter}) as bare
        from read_csv(${pathList([path])}, auto_detect = false, header = false, columns = {text: 'varchar'},
          delim = ${"\u0001\u0002"}, quote = '', escape = '', strict_mode = false, hive_partitioning = false,
          skip = ${layout.recordsAboveHeader}, max_line_size = ${MAX_LINE_BYTES})
        where len(string_split(bare, ${layout.delimiter})) > ${layout.columns.length}
          or regexp_matches(bare, ${`(^|${separator}) ?"($|[^"]|"[^${separator}])`})
        limit 1`,
    );
    if (bad) throw mixedLineEnds(path, `, and ${shown(bad.text)} is not one whole row`);
  }
}

function mixedLineEnds(path: string, consequence: string): AlmanacError {
  const message = `${path} mixes kinds of line end${consequence}. Save it with one kind, LF or CRLF.`;
  return new AlmanacError("INVALID_FILE", message, { file: path });
}

/** Words the failures that stop DuckDB's reader outright, whose advice names options that we do not have. */
export function explainScanFailure(error: unknown, paths: readonly string[]): unknown {
  if (!hasCode(error, "QUERY_FAILED")) return error;
  const file = paths.find((path) => error.message.includes(path)) ?? (paths.length > 1 ? "One of the files" : paths[0]);
  if (/encoded|unicode/i.test(error.message)) return wrongEncoding(`${file}`);
  if (/line size/i.test(error.message)) return lineTooLong(`${file}`);
  if (error.message.includes("invalid state")) return mixedLineEnds(`${file}`, ", or has a stray quote");
  return new AlmanacError("INVALID_FILE", `${file} cannot be read as CSV: ${error.message.split("\n")[0]}`, {}, error);
}
