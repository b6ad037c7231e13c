import type { Block } from "../../sql/phrases/blocks.ts";
import { type Edit, insertAfter, insertBefore, remove, removeFromList, replace } from "../../sql/phrases/edit.ts";
import { everyPhrase, type Kind, type Phrase, partOf, phrasesOf, spanOf } from "../../sql/phrases/phrase.ts";
import { fingerprint, operandsOf, wordsOf } from "../../sql/phrases/terms.ts";
import type { Query } from "./query.ts";

/** Takes one operand out of its AND or OR. A clause that held nothing else goes with it. */
export function removeCondition(query: Query, condition: Phrase): Edit[] {
  const above = query.parentOf(condition);
  if (!above) return [];
  if (above.kind === "parentheses") return removeCondition(query, above);
  return above.kind === "filter"
    ? [remove(query.text, above)]
    : removeFromList(query.text, phrasesOf(above), [condition]);
}

/** A condition's text, fit to stand beside AND. */
export function asConjunct(condition: Phrase, text: string): string {
  return condition.kind === "operation" && operandsOf(condition, "or").length > 1 ? `(${text})` : text;
}

/** Adds a condition, which must be no bare OR, to a block that has a FROM clause. */
export function addCondition(query: Query, block: Block, condition: string): Edit[] {
  const present = partOf(block.where);
  if (!present) return [addClause(query, block, `where ${condition}`)];
  if (present.kind === "parentheses" || operandsOf(present, "or").length === 1) {
    return [insertAfter(present, ` and ${condition}`)];
  }
  return [insertBefore(present, "("), insertAfter(present, `) and ${condition}`)];
}

/** Puts a clause after WHERE, or else after FROM: on a line of its own if that one starts a line. */
export function addClause({ text }: Query, { where, from, select }: Block, clause: string): Edit {
  const last = where ?? from ?? select;
  const [gap = " "] = /\r?\n[ \t]*$/.exec(text.slice(0, spanOf(last)[0])) ?? [];
  return insertAfter(last, gap + clause);
}

/** Rewrites an expression along with all that are spelled like it, since GROUP BY and the select list must agree. */
export function* respellings(
  query: Query,
  kinds: readonly Kind[],
  respell: (phrase: Phrase) => string | undefined,
): Generator<Edit[]> {
  const phrases = everyPhrase(query.root, ...kinds);
  for (const phrase of phrases) {
    if (respell(phrase) === undefined) continue;
    const spelling = fingerprint(phrase);
    yield phrases.flatMap((twin) => {
      const text = fingerprint(twin) === spelling ? respell(twin) : undefined;
      return text === undefined ? [] : replace(twin, text);
    });
  }
}

/** Whether only AND, OR, NOT and parentheses lie between a phrase and its WHERE, ON, HAVING or QUALIFY. */
export function isInCondition(query: Query, phrase: Phrase): boolean {
  const above = query.parentOf(phrase);
  if (!above || above.kind === "filter" || above.kind === "join") return above !== undefined;
  const connects = above.kind === "parentheses" ? phrasesOf(above).length === 1 : /^(and|or|not$)/.test(wordsOf(above));
  return connects && isInCondition(query, above);
}
