import { required } from "../../../kernel/errors.ts";
import { loadPolyglot } from "../../../kernel/polyglot.ts";
import type { Dialect } from "../../engines/dialect.ts";
import type { Grammar } from "./syntax.ts";

/** One parser gives one tree for every dialect, so the wording is written once. It is slow to load. */
export async function loadGrammar({ name, dividesWhole, standardText = (text) => text }: Dialect): Promise<Grammar> {
  const sdk = await loadPolyglot();
  const dialect = required(
    Object.values(sdk.Dialect).find((known: string) => known === (name === "postgres" ? "postgresql" : name)),
    `a grammar for ${name}`,
  );
  return {
    parse(text) {
      const standard = standardText(text);
      return standard === undefined ? undefined : sdk.parse(standard, dialect).ast?.[0];
    },
    write: (node) => sdk.generate([node], dialect).sql?.[0] ?? "…",
    dividesWhole,
    diffsWhole: name === "trino",
    sumsWhole: name === "trino",
  };
}
