import { AlmanacError } from "../../../../kernel/errors.ts";
import { applyEdits, replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, lastNameOf } from "../../../sql/phrases/phrase.ts";
import { subqueryIn } from "../../../sql/phrases/terms.ts";
import type { Query } from "../query.ts";
import type { Rule } from "../rule.ts";
import { Draft, type Step } from "./draft.ts";
import { groupSides } from "./group-before-join.ts";
import { groupLookups } from "./grouped-lookups.ts";
import { joinsToLookups } from "./joins-to-lookups.ts";
import { lateralsToLookups } from "./laterals.ts";
import { shareScans } from "./one-pass.ts";
import { groupFirst, pinLookups, shortenReach } from "./prepare-lookups.ts";
import { separateSides } from "./separate-sides.ts";
import { splitAlternatives } from "./split-or-join.ts";
import { windowLookups } from "./window-lookups.ts";

const MOST_REPEATS = 20;
/** These rules change how often an expression is worked out, and for which rows. */
const UNSTEADY = /^(random|uuid\w*|gen_random_uuid|nextval|clock_timestamp|unnest|generate_series)$/;

/** @param needed - The steps that must change something for the rule to apply. */
function inSteps(
  name: string,
  why: string,
  steps: readonly Step[],
  needed: readonly Step[] = steps,
  isFinished: (query: Query) => boolean = () => true,
): Rule {
  return {
    name,
    aim: "speed",
    why,
    once: true,
    async *find(query) {
      if (everyPhrase(query.root, "call").some((call) => UNSTEADY.test(lastNameOf(call)))) return;
      try {
        const result = await afterSteps(query, steps, needed);
        if (!result || !isFinished(result)) return;
        const { text } = result;
        const [before, after] = [await query.describe(query.text), await query.describe(text)];
        if (JSON.stringify(before) === JSON.stringify(after)) yield [replace([0, query.text.length], text)];
      } catch (error) {
        // The engine lacks something that the rewrite needs, such as a sum of timestamps.
        if (!(error instanceof AlmanacError && error.code === "INVALID_SQL")) throw error;
      }
    },
  };
}

async function afterSteps(
  original: Query,
  steps: readonly Step[],
  needed: readonly Step[],
): Promise<Query | undefined> {
  let query = original;
  for (const step of steps) {
    const before = query;
    for (let count = 0; count < MOST_REPEATS; count++) {
      const edits = await step(new Draft(query));
      if (edits.length === 0) break;
      const next = query.reread(applyEdits(query.text, edits));
      if (!next) return undefined;
      query = next;
    }
    if (query === before && needed.includes(step)) return undefined;
  }
  return query;
}

/** Where two of them fit the same place, the one that is more often faster comes first. */
export const AGGREGATION_RULES: readonly Rule[] = [
  inSteps(
    "separate-sides",
    "A limit on the distance between two rows compares one row's time or number with the other's, so a join can look it up.",
    [separateSides],
  ),
  inSteps(
    "lateral-joins",
    "A lateral subquery that was asked for each row is answered for all rows at once, by a window or a join.",
    [lateralsToLookups, pinLookups, windowLookups, groupLookups],
    [lateralsToLookups],
    // A pick that was left as a subquery for each column could take each from another of some tied rows.
    (query) => !everyPhrase(query.root, "other").some((one) => query.blockOf(subqueryIn(one))?.limit),
  ),
  inSteps(
    "window-subqueries",
    "Subqueries over a row's earlier or later rows become window functions, so the table is sorted once and not searched for each row.",
    [pinLookups, groupFirst, windowLookups],
    [windowLookups],
  ),
  inSteps(
    "grouped-subqueries",
    "Subqueries that were asked for each row are answered together by one grouped pass, which is then joined.",
    [shortenReach, pinLookups, groupFirst, groupLookups],
    [groupLookups],
  ),
  inSteps(
    "window-joins",
    "A join of each row to its earlier or later rows becomes window functions, so the pairs are never made.",
    [joinsToLookups, pinLookups, windowLookups, groupLookups],
    [joinsToLookups, windowLookups],
  ),
  inSteps(
    "grouped-joins",
    "A joined table that is only aggregated, or only filters, gives one row for each match, so the join multiplies no rows.",
    [joinsToLookups, pinLookups, groupLookups],
    [joinsToLookups],
  ),
  inSteps(
    "split-or-join",
    "A join on one equality OR another becomes a join for each, so it need not compare every pair of rows.",
    [splitAlternatives],
  ),
  inSteps(
    "group-before-join",
    "Each table is grouped before the join, with a count of the rows in each group, so far fewer pairs are made.",
    [groupSides],
  ),
  inSteps(
    "one-pass",
    "Aggregates of one table under several filters are computed in one pass, as conditional aggregates.",
    [shareScans],
  ),
];
