import type { Proposal } from "./proposal.ts";
import { type Focus, type Reply, Subject } from "./reply.ts";

export const MOST_EXCHANGES = 4;
const MOST_ANSWER = 2000;

/** What a thread keeps from turn to turn. */
export interface Memory {
  readonly focus: Focus;
  /** The last few, oldest first, with long answers cut. */
  readonly exchanges: readonly { readonly question: string; readonly answer: string; readonly byModel: boolean }[];
  /** The one that can be approved. */
  readonly proposal?: Proposal | undefined;
}

export const NEW_MEMORY: Memory = { focus: { subjects: [], offered: [] }, exchanges: [] };

/** A turn about the dataset ends the open proposal, so that one cannot be approved after it was asked to change. */
export function remembered(memory: Memory, question: string, intent: string, reply: Reply): Memory {
  const { subjects, offered, ...rest } = { ...memory.focus, ...(intent !== "none" && { intent }), ...reply.focus };
  const bare = (some: readonly Subject[]): Subject[] => some.map((subject) => Subject.parse(subject));
  return {
    focus: { ...rest, subjects: bare(subjects), offered: bare(offered) },
    exchanges: [
      ...memory.exchanges,
      { question, answer: reply.answer.slice(0, MOST_ANSWER), byModel: reply.byModel === true },
    ].slice(-MOST_EXCHANGES),
    proposal: reply.proposal ?? (intent === "dataset" ? undefined : memory.proposal),
  };
}
