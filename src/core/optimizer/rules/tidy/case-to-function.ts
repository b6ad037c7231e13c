import { type Phrase, partOf, phrasesOf } from "../../../sql/phrases/phrase.ts";
import { bare, comparisonsIn, wordsOf } from "../../../sql/phrases/terms.ts";
import { respellings } from "../clause-edits.ts";
import { isPredictable } from "../know/functions.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";

export const caseToFunction: Rule = {
  name: "case-to-function",
  aim: "simplicity",
  why: "A CASE that only fills in or makes a NULL becomes COALESCE or NULLIF.",
  find: (query) =>
    respellings(query, ["other"], (phrase) => {
      const [test, then, otherwise] = phrasesOf(phrase);
      const isSimple = /^case when then (else )?end$/.test(wordsOf(phrase)) && phrase.parts[2] === test;
      if (!isSimple || !test || !then || !isPredictable(phrase)) return undefined;
      return asCoalesce(query, bare(test), then, otherwise) ?? asNullif(query, test, then, otherwise);
    }),
};

function asCoalesce(query: Query, test: Phrase, then: Phrase, otherwise: Phrase | undefined): string | undefined {
  const words = wordsOf(test);
  const [kept, fallback] = words === "is null" ? [otherwise, then] : [then, otherwise];
  const tested = /^is (not )?null$/.test(words) ? partOf(test) : undefined;
  if (!tested || !kept || !fallback || !query.same(tested, kept)) return undefined;
  return `coalesce(${query.textOf(kept)}, ${query.textOf(fallback)})`;
}

function asNullif(query: Query, test: Phrase, then: Phrase, otherwise: Phrase | undefined): string | undefined {
  const isNull = (value: Phrase | undefined): boolean => !value || wordsOf(value) === "null";
  for (const { left, operator, right } of comparisonsIn(test)) {
    const [kept, other] = operator === "=" ? [otherwise, then] : [then, otherwise];
    if (!/^(=|<>)$/.test(operator) || !kept || !isNull(other) || !query.same(left, kept)) continue;
    // PostgreSQL's NULLIF has the type that its comparison takes, with a size that a CASE loses.
    const type = query.dialect.name === "postgres" ? (query.typeOf(left) ?? "?") : "";
    const isWhole = integerIn(right) !== undefined && !/\(|REAL/.test(type);
    const isText = stringIn(right) !== undefined && /^(TEXT)?$/.test(type);
    if (isWhole || isText) return `nullif(${query.textOf(kept)}, ${query.textOf(right)})`;
  }
  return undefined;
}
