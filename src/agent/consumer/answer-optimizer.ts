import type { CallContext } from "../../kernel/operation.ts";
import type { Goal } from "../optimizer/goals.ts";
import { briefOf } from "../optimizer/present.ts";
import { writeBlock } from "./answer-custom.ts";
import { type Answerer, aboutSubject } from "./answer-subject.ts";
import { Draft } from "./reply.ts";

/** Runs the optimizer on the question's SELECT or process. The answer holds no rows, and applying is left to a command. */
export function optimizerAnswerer(goal: Goal, context: CallContext, domain: string | undefined): Answerer {
  const tell = async (draft: Draft, subject: { sql: string } | { process: string }): Promise<void> => {
    const { optimize } = await import("../optimizer/graph.ts");
    for (const block of briefOf(await optimize(goal, { ...subject, domain }, context))) writeBlock(draft, block);
  };
  const ofProcess = aboutSubject(async (subject, draft) => {
    const process = subject.kind === "feature" ? subject.parent : subject.kind === "process" && subject.name;
    if (!process) {
      return draft.say(`I can work on a process or a SELECT, and ${draft.citeWithKind(subject)} is neither.`);
    }
    draft.say(`For ${draft.citeWithKind({ kind: "process", name: process })}:`);
    return tell(draft, { process });
  });
  return async (question, catalog) => {
    if (question.sql === undefined) return ofProcess(question, catalog);
    const draft = new Draft();
    await tell(draft, { sql: question.sql });
    return draft.finish({ subjects: [] });
  };
}
