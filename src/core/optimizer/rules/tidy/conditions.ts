import { type Edit, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, type Phrase, partOf, phrasesOf, says, tokensOf } from "../../../sql/phrases/phrase.ts";
import { bare, type Comparator, comparisonsIn, wordsOf } from "../../../sql/phrases/terms.ts";
import { isInCondition, removeCondition, respellings } from "../clause-edits.ts";
import { isPredictable, isScalar } from "../know/functions.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";

const OPPOSITES: Record<Comparator, Comparator> = { "=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<" };

const operatorOf = (phrase: Phrase): string | undefined =>
  phrase.kind === "operation" ? tokensOf(phrase)[0]?.key : undefined;

function truthOf(condition: Phrase): boolean | undefined {
  const words = wordsOf(bare(condition));
  if (bare(condition).kind === "keyword" && /^(true|false)$/.test(words)) return words === "true";
  const [comparison] = comparisonsIn(condition);
  const [left, right] = [integerIn(comparison?.left), integerIn(comparison?.right)];
  if (!comparison || left === undefined || right === undefined) return undefined;
  return comparison.operator.includes(left < right ? "<" : left > right ? ">" : "=");
}

export const constantConditions: Rule = {
  name: "constant-conditions",
  aim: "simplicity",
  why: "Conditions that are always true, or that repeat another, are removed.",
  *find(query) {
    for (const { where } of query.all) {
      const condition = partOf(where);
      if (condition && truthOf(condition)) yield removeCondition(query, condition);
    }
    for (const chain of everyPhrase(query.root, "operation").filter((one) =>
      /^(and|or)$/.test(operatorOf(one) ?? ""),
    )) {
      // Elsewhere the AND may be what makes a truth value of a number, or be repeated in GROUP BY.
      if (!isInCondition(query, chain)) continue;
      const operands = phrasesOf(chain);
      const repeats = (operand: Phrase, index: number): boolean =>
        isPredictable(operand) && operands.slice(0, index).some((earlier) => query.same(earlier, operand));
      const idle = operands.find((one, index) => truthOf(one) === says(chain, "and") || repeats(one, index));
      if (idle) yield removeCondition(query, idle);
    }
  },
};

const negated = (phrase: Phrase): Phrase | undefined =>
  phrase.kind === "other" && wordsOf(phrase) === "not" ? partOf(phrase) : undefined;

export const doubleNegation: Rule = {
  name: "double-negation",
  aim: "simplicity",
  why: "A negated negation or comparison is said directly.",
  find: (query) =>
    respellings(query, ["other"], (phrase) => {
      const operand = negated(phrase);
      if (!operand) return undefined;
      const inner = bare(operand);
      const twice = negated(inner);
      if (twice) return isInCondition(query, phrase) ? query.textOf(twice) : undefined;
      // Rows compare field by field, where opposites do not hold.
      if (phrasesOf(inner).some((side, index) => index === 0 && bare(side).kind === "parentheses")) return undefined;
      const [comparison] = comparisonsIn(inner);
      const [first, second] = tokensOf(inner);
      if (comparison && first) return query.textOf(inner, [replace(first, OPPOSITES[comparison.operator])]);
      if (!first || !second) return undefined;
      const isColumn = query.sourceOf(partOf(inner) ?? inner) !== undefined;
      const words = wordsOf(inner);
      if (isColumn && words === "is null") return query.textOf(inner, [replace(first, `${first.text} not`)]);
      const isNegative = /^not (in|like|ilike|between and)$/.test(words) || (isColumn && words === "is not null");
      const [not, next] = tokensOf(inner).slice(first.key === "not" ? 0 : 1);
      return isNegative && not && next ? query.textOf(inner, [replace([not.start, next.start], "")]) : undefined;
    }),
};

export const orToIn: Rule = {
  name: "or-to-in",
  aim: "both",
  why: "Comparisons of one value with several constants become one IN list.",
  find: (query) =>
    respellings(query, ["operation"], (chain) => {
      const operator = operatorOf(chain);
      if (operator !== "or" && operator !== "and") return undefined;
      const tests = phrasesOf(chain).flatMap(
        (operand) => listTest(query, operand, operator === "or" ? "=" : "<>") ?? [],
      );
      for (const first of tests) {
        const alike = tests.filter(({ value, isText }) => isText === first.isText && query.same(value, first.value));
        if (alike.length < 2) continue;
        const constants = alike.flatMap((test) => test.constants).map((constant) => query.textOf(constant));
        const list = `${query.textOf(first.written)} ${operator === "or" ? "in" : "not in"} (${constants.join(", ")})`;
        return query.textOf(chain, [replace(first.operand, list), ...dropping(query, alike.slice(1))]);
      }
      return undefined;
    }),
};

interface ListTest {
  readonly operand: Phrase;
  readonly value: Phrase;
  /** With its parentheses. */
  readonly written: Phrase;
  readonly constants: readonly Phrase[];
  readonly isText: boolean;
}

const dropping = (query: Query, tests: readonly ListTest[]): Edit[] =>
  tests.flatMap(({ operand }) => removeCondition(query, operand));

function listTest(query: Query, operand: Phrase, operator: "=" | "<>"): ListTest | undefined {
  const [written, other] = phrasesOf(bare(operand));
  const isList = wordsOf(bare(operand)) === (operator === "=" ? "in" : "not in") && other?.kind === "parentheses";
  if (!written || !other || !(isList || comparisonsIn(operand)[0]?.operator === operator)) return undefined;
  const constants = isList ? phrasesOf(other) : [other];
  const isText = constants.every((constant) => stringIn(constant) !== undefined);
  // A list gets one type, to which a fraction or a float could be rounded.
  const isWhole = constants.every((constant) => integerIn(constant) !== undefined) && query.kindOf(written) !== "float";
  const isFit = (isText || isWhole) && isScalar(written);
  return isFit ? { operand, value: bare(written), written, constants, isText } : undefined;
}
