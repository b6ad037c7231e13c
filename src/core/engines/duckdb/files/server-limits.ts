import { AlmanacError } from "../../../../kernel/errors.ts";
import { plural } from "../../../../kernel/text.ts";
import { countWhere, type Sql, sql } from "../../../sql/fragment.ts";
import type { Column, Session } from "../../engine.ts";
import { cell } from "./raw-table.ts";

/** Values of DuckDB's that a server cannot hold. */
export interface Misfit {
  readonly when: Sql;
  /** Follows "as it". */
  readonly why: string;
}

/** Where one of DuckDB's types is wider than its like in standard SQL. */
export function beyondStandard(value: Sql, type: string): Misfit | undefined {
  if (/^(DATE|TIMESTAMP[A-Z_ ]*)$/.test(type)) {
    return {
      when: sql`not isfinite(${value}) or year(${value}) not between 1 and 9999`,
      why: "has only the years 1 to 9999",
    };
  }
  if (type === "TIME") return { when: sql`hour(${value}) = 24`, why: "has no time of 24:00" };
  if (!type.endsWith("HUGEINT")) return undefined;
  return { when: sql`length(ltrim(cast(${value} as varchar), '-')) > 38`, why: "has at most 38 digits" };
}

/** @param rows - A table in the local DuckDB: each row's position as `n`, and its values as `cell` names them. */
export async function refuseMisfits(
  local: Session,
  rows: Sql,
  columns: readonly Column[],
  server: string,
  misfitOf: (value: Sql, type: string) => Misfit | undefined,
): Promise<void> {
  const checks = columns.flatMap(({ name, type }, index) => {
    const misfit = misfitOf(cell(index), type);
    return misfit ? [{ ...misfit, name, value: cell(index) }] : [];
  });
  if (checks.length === 0) return;
  const [counts = []] = (await local.query(sql`select ${checks.map(({ when }) => countWhere(when))} from ${rows}`))
    .rows;
  const index = counts.findIndex((count) => count !== 0);
  const failed = checks[index];
  if (!failed) return;
  const first = sql`select n, cast(${failed.value} as varchar) from ${rows} where ${failed.when} order by n limit 1`;
  const [row, value] = (await local.query(first)).rows[0] as [number, string];
  throw new AlmanacError(
    "INVALID_VALUE",
    `Column "${failed.name}" has ${plural(Number(counts[index]), "value")} that ${server} cannot hold, as it ${failed.why}: the first is ${value}, in row ${row}. Nothing was written. Replace such values, or read the column as text with the option "types".`,
    { column: failed.name, row, value },
  );
}
