import { spellTiming } from "../../core/optimizer/timing/spell.ts";
import { groupBy } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import { plural } from "../../kernel/text.ts";
import { diffOf } from "./diff.ts";
import type { Goal } from "./goals.ts";
import { outcomeOf } from "./outcome.ts";
import type { Candidate, Report, Shown } from "./report.ts";

type Choice = Pick<Report, "verdict" | "summary" | "recommended" | "rejected">;
type Found = Pick<Report, "goal" | "sql" | "complexity" | "model">;

/** A later candidate must be this many times as fast to win, so that noise does not put a model's before a rule's. */
const MARGIN = 1.1;

const speedUpOf = ({ trial }: Candidate): number => trial?.timing?.speedUp ?? 0;

function hasPassed(goal: Goal, { trial, complexity }: Candidate): boolean {
  return trial?.verdict === "recommended" && (goal !== "simplify" || complexity !== undefined);
}

export function bestOf(goal: Goal, tried: readonly Candidate[]): Candidate | undefined {
  const beats = (later: Candidate, best: Candidate): boolean =>
    goal === "simplify"
      ? (later.complexity ?? 0) < (best.complexity ?? 0)
      : speedUpOf(later) > speedUpOf(best) * MARGIN;
  return tried
    .filter((candidate) => hasPassed(goal, candidate))
    .reduce<Candidate | undefined>((best, later) => (!best || beats(later, best) ? later : best), undefined);
}

function whyLeftAlone({ goal, complexity, model }: Found, tried: readonly Candidate[]): string {
  if (goal === "simplify" && complexity === undefined) return "its syntax is not known well enough to measure it";
  if (tried.length === 0) return `no rule applies, and ${model ? "the model offered nothing" : "no model was asked"}`;
  const counts = [...groupBy(tried, outcomeOf)].map(([outcome, some]) => `${outcome}: ${some.length}`);
  return `${tried.length === 1 ? "the one candidate did not pass" : `none of ${plural(tried.length, "candidate")} passed`} (${counts.join("; ")})`;
}

export function choose(found: Found, tried: readonly Candidate[]): Choice {
  const { goal, sql, complexity } = found;
  const best = bestOf(goal, tried);
  const reasonOf = (candidate: Candidate): string =>
    candidate.trial?.verdict !== "recommended"
      ? candidate.reason
      : hasPassed(goal, candidate)
        ? "It passed too, but does not beat the recommended one."
        : "Its syntax is not known well enough to measure it.";
  const shown = (candidate: Candidate): Shown => ({ ...candidate, diff: diffOf(sql, candidate.sql) });
  const rejected = tried.filter((one) => one !== best).map((one) => shown({ ...one, reason: reasonOf(one) }));
  if (!best) {
    return { verdict: "left_alone", summary: `The query is left alone: ${whyLeftAlone(found, tried)}.`, rejected };
  }
  const gain =
    goal === "simplify"
      ? `its complexity is ${best.complexity}, down from ${complexity}, and it is no slower`
      : `it is ${spellTiming(required(best.trial?.timing, "a timing"))}`;
  return {
    verdict: "recommended",
    summary: `A rewrite is recommended: ${gain}. No difference in the rows was found, which is evidence and not proof.`,
    recommended: shown(best),
    rejected,
  };
}
