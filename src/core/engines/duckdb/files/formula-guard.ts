import { type Sql, sql } from "../../../sql/fragment.ts";

/**
 * A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe stands before it.
 * Text that has such apostrophes already gets one more, so that reading can always take exactly one off.
 */
const FORMULA = String.raw`'*[-=+@－＝＋＠\t\r\n]`;

export function guardName(name: string): string {
  return name.replace(new RegExp(`^${FORMULA}`), "'$&");
}

export function unguardName(name: string): string {
  return name.replace(new RegExp(`^'(?=${FORMULA})`), "");
}

export function guardText(text: Sql): Sql {
  return sql`case when regexp_matches(${text}, ${`^${FORMULA}`}) then '''' || ${text} else ${text} end`;
}

export function unguardText(text: Sql): Sql {
  return sql`case when starts_with(${text}, '''') then regexp_replace(${text}, ${`^'(${FORMULA})`}, '\\1') else ${text} end`;
}
