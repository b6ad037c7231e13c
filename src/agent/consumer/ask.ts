import { randomUUID } from "node:crypto";
import { z } from "zod";
import { listFields } from "../../core/browse/view.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { shellWord } from "../../kernel/text.ts";
import { catalogOf } from "./catalog.ts";
import { blocksOf, Citation, intents } from "./reply.ts";
import { loadFocus, saveFocus } from "./threads.ts";

export const ask = defineOperation({
  name: "ask",
  summary: "Answer a question about the catalog in plain words, with citations",
  description:
    "It finds things by topic, and says what one means, how it is computed, who uses it and when it last ran. It reads no feature values. Pass the returned thread to ask a follow-up.",
  effect: "read",
  positional: ["question"],
  input: z.strictObject({
    question: z.string().trim().min(1).max(2000).describe("The question, in English"),
    thread: z.string().min(1).max(200).optional().describe("The thread to go on with; a new one when left out"),
    domain: listFields.domain,
  }),
  output: z.object({
    answer: z.string().describe("In Markdown"),
    intent: z.enum(intents),
    citations: z.array(Citation).describe("Every catalog object that the answer names, its subject first"),
    thread: z.string(),
  }),
  examples: [{ question: "Which features are about revenue?" }, { question: "Where does spend_30d come from?" }],
  async run({ question, thread: id = randomUUID(), domain }, { invoke, settings, state }) {
    const [{ loadSkills }, { consumerOf }] = await Promise.all([import("../../skills/load.ts"), import("./graph.ts")]);
    const consumer = consumerOf(await loadSkills(settings.skills), catalogOf(invoke, domain));
    const thread = { id, domain: domain ?? settings.domain };
    const { intent, reply, focus } = await consumer({ question, focus: await loadFocus(state, thread) });
    await saveFocus(state, thread, focus);
    return { answer: reply.answer, intent, citations: reply.citations, thread: id };
  },
  present: ({ answer, citations, thread }) => [
    ...blocksOf(answer),
    ...(citations.length > 0 ? [show.text(`To follow up, add --thread ${shellWord(thread)}`)] : []),
  ],
});
