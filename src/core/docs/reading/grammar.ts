import type { Session } from "../../engines/engine.ts";
import type { Grammar } from "./syntax.ts";

export async function loadGrammar(db: Session): Promise<Grammar> {
  const sdk = await import("@polyglot-sql/sdk");
  const dialect = db.dialect.defaultSchema === "main" ? sdk.Dialect.DuckDB : sdk.Dialect.PostgreSQL;
  return {
    parse: (text) => sdk.parse(text, dialect).ast?.[0],
    write: (node) => sdk.generate([node], dialect).sql?.[0] ?? "…",
    dividesWhole: dialect !== sdk.Dialect.DuckDB,
  };
}
