import { z } from "zod";
import type { Dialect } from "../engines/dialect.ts";
import { sqlText } from "../schemas.ts";

const Variants = z
  .strictObject({ duckdb: sqlText, postgres: sqlText, teradata: sqlText, trino: sqlText, others: sqlText })
  .partial();
export type Variants = z.output<typeof Variants>;

export const variantsField = {
  sqlFor: Variants.optional().describe("By engine, the SQL that takes the place of sql there"),
};

/** What a definition says of its SQL. As stored, `sql` is the one that this engine runs. */
export interface WithVariants {
  readonly sql?: string | undefined;
  readonly sqlFor?: Variants | undefined;
}

/** Picks an engine's SQL. The general SQL that it takes the place of is kept, for a store on another engine. */
export function sqlOn(dialect: Pick<Dialect, "name">, { sql, sqlFor = {} }: WithVariants): WithVariants {
  const given = Object.fromEntries(Object.entries(sqlFor).map(([engine, text]) => [engine, text?.trim()])) as Variants;
  const [general, own] = [sql?.trim(), given[dialect.name]];
  if (own === undefined)
    return { sql: given.others ?? general, sqlFor: Object.keys(given).length > 0 ? given : undefined };
  return { sql: own, sqlFor: general === undefined || general === own ? given : { others: general, ...given } };
}

/** With other SQL for this engine. What it says for the others stays. */
export function withSql(dialect: Pick<Dialect, "name">, { sqlFor }: WithVariants, text: string): WithVariants {
  return { sql: text, sqlFor: sqlFor && { ...sqlFor, [dialect.name]: text } };
}
