import { z } from "zod";
import { warningsOutput } from "../../core/schemas.ts";
import { Proposal } from "./proposal.ts";
import { Citation, intents } from "./reply.ts";

const MOST_TURNS = 50;

export const Answer = z.object({
  answer: z.string().describe("In Markdown"),
  intent: z.string().describe(`One of ${intents.join(", ")}, or a skill's own`),
  citations: z.array(Citation).describe("Every catalog object that the answer names, its subject first"),
  proposal: Proposal.optional().describe("A dataset that is not built yet"),
  model: z.string().optional().describe("The chat model that wrote the answer, if one did"),
  warnings: warningsOutput,
});
export type Answer = z.infer<typeof Answer>;

export const SavedTurn = z.object({
  at: z.string(),
  question: z.string().optional(),
  approved: z.string().optional().describe("The id of the proposal that the turn built"),
  declined: z.string().optional().describe("The id of the proposal that the turn dropped"),
  steps: z.array(z.string()).describe("What was done to answer"),
  ...Answer.shape,
});
export type SavedTurn = z.infer<typeof SavedTurn>;

/** A thread as its user saw it. No answer is made from it: that is what `Memory` is for. */
export const Transcript = z.object({
  title: z.string().describe("Its first question"),
  turnCount: z.number(),
  turns: z.array(SavedTurn).describe(`The last ${MOST_TURNS}, oldest first`),
  openProposal: z.string().optional().describe("The id of the proposal that can be approved"),
});
export type Transcript = z.infer<typeof Transcript>;

export function transcribed(before: Transcript | undefined, turn: SavedTurn, open: Proposal | undefined): Transcript {
  return {
    title: before?.title ?? turn.question ?? "",
    turnCount: (before?.turnCount ?? 0) + 1,
    turns: [...(before?.turns ?? []), turn].slice(-MOST_TURNS),
    openProposal: open?.id,
  };
}
