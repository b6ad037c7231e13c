import { lastNameOf, type Phrase, partOf, phrasesOf } from "../../../sql/phrases/phrase.ts";
import { bare, operandsOf, wordsOf } from "../../../sql/phrases/terms.ts";
import { respellings } from "../clause-edits.ts";
import { isPredictable } from "../know/functions.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";

export const needlessCase: Rule = {
  name: "needless-case",
  aim: "both",
  clearsUp: true,
  why: "A CASE that changes no value is removed.",
  find: (query) => respellings(query, ["other"], (phrase) => withoutCase(query, phrase)),
};

/** The condition and the value of `case when … then … end`. */
function onlyBranchOf(phrase: Phrase): { test: Phrase; value: Phrase } | undefined {
  const [test, value] = phrasesOf(phrase);
  const isSimple = wordsOf(phrase) === "case when then end" && phrase.parts[2] === test;
  return isSimple && test && value && isPredictable(phrase) ? { test: bare(test), value } : undefined;
}

function withoutCase(query: Query, phrase: Phrase): string | undefined {
  const outer = onlyBranchOf(phrase);
  if (!outer) return undefined;
  const { test, value } = outer;
  const inner = onlyBranchOf(value);
  if (inner && [test, ...operandsOf(test, "or")].some((way) => query.same(way, inner.test))) return query.textOf(value);
  // Elsewhere, the size of the value's type could show, which a CASE loses on PostgreSQL.
  const holder = query.parentOf(phrase);
  const isFolded = holder?.kind === "call" && /^(count|sum|avg|min|max)$/.test(lastNameOf(holder));
  const tested = wordsOf(test) === "is not null" ? partOf(test) : undefined;
  return isFolded && tested && query.same(tested, value) ? query.textOf(value) : undefined;
}
