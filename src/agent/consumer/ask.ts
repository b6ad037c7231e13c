import { randomUUID } from "node:crypto";
import { z } from "zod";
import { listFields } from "../../core/browse/view.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { shellWord } from "../../kernel/text.ts";
import { MOST_EXCHANGES } from "./memory.ts";
import { blocksOf } from "./reply.ts";
import { Answer } from "./transcript.ts";

const questionText = z.string().trim().min(1).max(2000);
const id = z.string().min(1).max(200);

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
    thread: id.optional().describe("The thread to go on with; a new one when left out"),
    earlier: z.array(questionText).max(MOST_EXCHANGES).optional().describe("Questions that a new thread starts with"),
    approve: id.optional().describe("The id of the thread's proposal: builds it, in place of an answer"),
    decline: id.optional().describe("The id of the thread's proposal: drops it, in place of an answer"),
    domain: listFields.domain,
  }),
  output: Answer.extend({ thread: z.string() }),
  examples: [{ question: "Which features are about revenue?" }, { question: "Where does spend_30d come from?" }],
  async run({ question = "", earlier = [], thread, approve, decline, domain }, context) {
    const decisions = [approve, decline].filter((id) => id !== undefined).length;
    if (decisions === 0 ? question === "" : thread === undefined || decisions > 1) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `Give a "question", or "approve" with the "thread" that made the proposal, or "decline" in its place.`,
      );
    }
    const request = { question, earlier, approve, decline, domain, thread: thread ?? randomUUID() };
    return { ...(await (await import("./graph.ts")).takeTurn(request, context)), thread: request.thread };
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
