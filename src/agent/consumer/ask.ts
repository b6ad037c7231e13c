import { randomUUID } from "node:crypto";
import { z } from "zod";
import { listFields } from "../../core/browse/view.ts";
import { warningsOutput } from "../../core/schemas.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { shellWord } from "../../kernel/text.ts";
import { goalOf } from "../optimizer/goals.ts";
import { MOST_EXCHANGES } from "./memory.ts";
import { Proposal } from "./proposal.ts";
import { blocksOf, Citation, intents } from "./reply.ts";

const questionText = z.string().trim().min(1).max(2000);

export const ask = defineOperation({
  name: "ask",
  summary: "Answer a question about the catalog in plain words, with citations",
  description:
    "It finds things, and says what one means, how it is computed, where it comes from, what uses it and why it is late. It reads no feature values. Pass the returned thread to follow up. A dataset is only proposed, until a call approves it.",
  effect: "write",
  effectOf: ({ approve }) => (approve === undefined ? "read" : "write"),
  positional: ["question"],
  input: z.strictObject({
    question: questionText.optional().describe("The question, in English"),
    thread: z.string().min(1).max(200).optional().describe("The thread to go on with; a new one when left out"),
    earlier: z.array(questionText).max(MOST_EXCHANGES).optional().describe("Questions that a new thread starts with"),
    approve: z
      .string()
      .min(1)
      .max(200)
      .optional()
      .describe("The id of the thread's proposal: builds it, in place of an answer"),
    domain: listFields.domain,
  }),
  output: z.object({
    answer: z.string().describe("In Markdown"),
    intent: z.string().describe(`One of ${intents.join(", ")}, or a skill's own`),
    citations: z.array(Citation).describe("Every catalog object that the answer names, its subject first"),
    proposal: Proposal.optional().describe("A dataset that is not built yet"),
    thread: z.string(),
    model: z.string().optional().describe("The chat model that wrote the answer, if one did"),
    warnings: warningsOutput,
  }),
  examples: [{ question: "Which features are about revenue?" }, { question: "Where does spend_30d come from?" }],
  async run({ question = "", earlier = [], thread, approve, domain }, context) {
    if (approve === undefined ? question === "" : thread === undefined) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `Give a "question", or "approve" with the "thread" that made the proposal.`,
      );
    }
    const request = { question, earlier, approve, domain, thread: thread ?? randomUUID() };
    const { intent, reply } = await (await import("./graph.ts")).takeTurn(request, context);
    const { answer, citations, proposal, byModel, warnings = [] } = reply;
    const extras = { ...(proposal && { proposal }), ...(byModel && { model: context.settings.model }) };
    return {
      answer,
      intent: goalOf(intent) ? "explain" : intent,
      citations,
      ...extras,
      thread: request.thread,
      warnings: [...warnings],
    };
  },
  present({ answer, citations, proposal, thread, warnings }) {
    const inThread = `--thread ${shellWord(thread)}`;
    const domain = typeof proposal?.input.domain === "string" ? ` --domain ${shellWord(proposal.input.domain)}` : "";
    return [
      ...blocksOf(answer),
      ...(proposal ? [show.text(`To build it: almanac ask --approve ${proposal.id} ${inThread}${domain}`)] : []),
      ...(citations.length > 0 ? [show.text(`To follow up, add ${inThread}`)] : []),
      ...show.warnings(warnings),
    ];
  },
});
