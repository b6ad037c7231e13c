import type { Block } from "../../../sql/phrases/blocks.ts";
import { type Edit, replace } from "../../../sql/phrases/edit.ts";
import { type Phrase, partOf, phrasesOf } from "../../../sql/phrases/phrase.ts";
import { bare, type Comparison, comparisonsIn, conjunctsOf, ownPhrases, wordsOf } from "../../../sql/phrases/terms.ts";
import { isInCondition, removeCondition } from "../clause-edits.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";
import { type Bounds, rangeOf } from "./bounds.ts";
import { countedUnits, shiftedNumber, shiftedTime, wholeDays } from "./distances.ts";
import { instantIn, momentIn, writtenMoment } from "./moments.ts";
import { boundsOf, fieldIn, formattedAlike, periodBounds, prefixIn, truncate } from "./periods.ts";

const LONGEST_LIST = 4;

export const rangeFilter: Rule = {
  name: "range-filter",
  aim: "speed",
  why: "A function of a column in a filter becomes a range of the bare column, which an index, a partition or a block's statistics can serve.",
  *find(query) {
    for (const block of query.all) {
      for (const clause of filtersOf(block)) {
        yield* monthsOfYears(query, clause);
        const tests = ownPhrases(clause, "operation", "other").filter(
          (test) => test === clause || isInCondition(query, test),
        );
        const edits = tests.flatMap((test) => {
          const range = rangeFor(query, test);
          return range === undefined ? [] : replace(test, enclosed(query, test, range));
        });
        if (edits.length > 0) yield edits;
      }
    }
  },
};

/** The condition of an ASOF join must keep its form. */
function filtersOf({ where, sources }: Block): Phrase[] {
  return [partOf(where), ...sources.map(({ join, on }) => (join === "other" ? undefined : on))].filter(
    (one) => one !== undefined,
  );
}

function enclosed(query: Query, test: Phrase, range: string): string {
  return /^(or|not$)/.test(wordsOf(query.parentOf(test))) && range.includes(" and ") ? `(${range})` : range;
}

function rangeFor(query: Query, test: Phrase): string | undefined {
  const words = wordsOf(test);
  const [left, second, third] = phrasesOf(test);
  if (!left || !second) return undefined;
  const compare = (operator: Comparison["operator"], right: Phrase): string | undefined =>
    compared(query, { left: bare(left), operator, right: bare(right) });
  const joined = (parts: (string | undefined)[], word: string): string | undefined => {
    const text = parts.includes(undefined) ? undefined : parts.join(` ${word} `);
    return text && word === "or" ? `(${text})` : text;
  };
  if (third && words === "between and") return joined([compare(">=", second), compare("<=", third)], "and");
  if (third && words === "not between and") return joined([compare("<", second), compare(">", third)], "or");
  const listed = words === "in" && second.kind === "parentheses" ? phrasesOf(second) : [];
  if (listed.length > 0 && listed.length <= LONGEST_LIST)
    return joined(
      listed.map((one) => compare("=", one)),
      "or",
    );
  return comparisonsIn(test)
    .map((comparison) => compared(query, comparison))
    .find((range) => range !== undefined);
}

function compared(query: Query, comparison: Comparison): string | undefined {
  const bounds = periodBounds(query, comparison.left, comparison.right);
  if (bounds) return rangeOf(query.textOf(bounds.column), comparison.operator, bounds);
  return [countedUnits, shiftedTime, wholeDays, shiftedNumber, prefix, formattedAlike]
    .map((form) => form(query, comparison))
    .find((range) => range !== undefined);
}

/** Blanks, wildcards and letters beyond ASCII each compare in some engine otherwise than they match. */
function prefix(query: Query, { left, operator, right }: Comparison): string | undefined {
  const [start, text = ""] = [prefixIn(left), stringIn(right)];
  if (start?.of.kind !== "column" || query.kindOf(start.of) !== "text" || operator !== "=") return undefined;
  return text.length === start.length && /^[a-z\d./:-]+$/i.test(text)
    ? `${query.textOf(start.of)} like '${text}%'`
    : undefined;
}

/** `year(x) = 2024 and month(x) = 3` is one range. */
function* monthsOfYears(query: Query, clause: Phrase): Generator<Edit[]> {
  const tests = conjunctsOf(clause).flatMap((test) =>
    comparisonsIn(test).flatMap(({ left, operator, right }) => {
      const field = fieldIn(left);
      return field && operator === "=" ? [{ test, ...field, right }] : [];
    }),
  );
  for (const year of tests.filter(({ unit }) => unit === "year")) {
    for (const { test, unit, of, right } of tests) {
      if ((unit !== "month" && unit !== "quarter") || !query.same(of, year.of)) continue;
      const bounds = partOfYear(query, of, unit, year.right, right);
      // The range takes the earlier place, since removing a first operand takes the gap up to the second.
      const [first, second] = conjunctsOf(clause).filter((one) => one === test || one === year.test);
      if (bounds && first && second)
        yield [replace(first, rangeOf(query.textOf(of), "=", bounds)), ...removeCondition(query, second)];
    }
  }
}

function partOfYear(
  query: Query,
  column: Phrase,
  unit: "month" | "quarter",
  year: Phrase,
  part: Phrase,
): Bounds | undefined {
  const month = unit === "month" ? integerIn(part) : (integerIn(part) ?? 0) * 3 - 2;
  const at = instantIn(`${integerIn(year)}-${String(month).padStart(2, "0")}-01`);
  if (at !== undefined) return boundsOf(query, column, unit, writtenMoment(at, true));
  const [whole, own] = [fieldIn(year), fieldIn(part)];
  if (whole?.unit !== "year" || own?.unit !== unit || !query.same(whole.of, own.of)) return undefined;
  return boundsOf(query, column, unit, truncate(query, momentIn(query, own.of), unit));
}
