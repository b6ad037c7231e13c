import type { CallContext } from "../../kernel/operation.ts";
import { goalOf } from "../optimizer/goals.ts";
import { customAnswerer } from "./answer-custom.ts";
import { datasetAnswerer } from "./answer-dataset.ts";
import { answerExplain } from "./answer-explain.ts";
import { answerFreshness } from "./answer-freshness.ts";
import { answerLineage, answerUsage } from "./answer-lineage.ts";
import { answerNone } from "./answer-none.ts";
import { optimizerAnswerer } from "./answer-optimizer.ts";
import { answerSearch } from "./answer-search.ts";
import { type Answerer, aboutSubject } from "./answer-subject.ts";
import { answerSummary } from "./answer-summary.ts";
import { describe } from "./describe.ts";
import type { Lesson } from "./intents.ts";
import { propose } from "./proposal.ts";
import { type Intent, isBuiltIn } from "./reply.ts";

/** What answers an intent from the catalog. Of two skills with one new intent, the later does. */
export function answererOf(
  intent: string,
  lessons: readonly Lesson[],
  context: CallContext,
  domain: string | undefined,
): Answerer {
  const builtIn: Record<Intent, Answerer> = {
    search: answerSearch,
    definition: aboutSubject(describe),
    explain: answerExplain,
    lineage: answerLineage,
    summary: answerSummary,
    usage: answerUsage,
    freshness: answerFreshness,
    dataset: datasetAnswerer(({ operation, input }) =>
      propose({ operation, input: { ...input, ...(domain && { domain }) } }, context),
    ),
    none: answerNone,
  };
  if (isBuiltIn(intent)) return builtIn[intent];
  const goal = goalOf(intent);
  if (goal) return optimizerAnswerer(goal, context, domain);
  const custom = lessons.findLast((lesson) => lesson.intent === intent)?.answer;
  return custom ? customAnswerer(custom) : answerNone;
}
