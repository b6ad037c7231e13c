import type { Trial } from "../../core/optimizer/accept/trial.ts";
import { spellTiming } from "../../core/optimizer/timing/spell.ts";
import type { Candidate } from "./report.ts";

const OUTCOMES: Readonly<Record<Trial["verdict"], string>> = {
  recommended: "passed",
  different: "other results",
  inconclusive: "could not be judged",
  no_gain: "no clear gain",
  slower: "slower",
  fails: "failed",
};

export function outcomeOf({ trial }: Candidate): string {
  return trial ? OUTCOMES[trial.verdict] : "no simpler";
}

/** What a model is told of a candidate. Whatever could quote the user's rows is left out: free text can. */
export function feedbackOn(candidate: Candidate): Record<string, unknown> {
  const { trial, reason } = candidate;
  const verdict = outcomeOf(candidate);
  if (!trial) return { verdict, reason };
  const { error, comparison, timing } = trial;
  if (timing) return { verdict, speed: spellTiming(timing), complexity: candidate.complexity };
  if (error) return { verdict, error: error.code === "QUERY_FAILED" ? error.code : error.message };
  if (comparison?.verdict !== "different") return { verdict };
  if (!comparison.counterexample) return { verdict, reason };
  const { origin, borrows, at, tables, a, b } = comparison.counterexample;
  if (origin === "real" || borrows)
    return { verdict, reason: "It differs on rows with real values, which cannot be shown." };
  const rows = Object.fromEntries(tables.map((table) => [table.name, table.rows]));
  return { verdict, reason, counterexample: { at, tables: rows, original: a, candidate: b } };
}
