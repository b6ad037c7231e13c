import { Annotation, END, Send, START, StateGraph } from "@langchain/langgraph";
import { type AlmanacError, hasCode } from "../../kernel/errors.ts";
import type { Chat } from "../../models/chat.ts";
import { alone } from "../alone.ts";
import type { Brief } from "./brief.ts";
import type { Desk, Written } from "./desk.ts";
import { writerOf } from "./writer.ts";

/** After this many failures in a row the endpoint is taken to be down, and spared the rest. */
const FAILURES_IN_A_ROW = 3;

const State = Annotation.Root({
  wave: Annotation<number>(),
  briefs: Annotation<Brief[]>(),
  written: Annotation<Written[]>({
    reducer: (all, more) => (more.length === 0 ? [] : [...all, ...more]),
    default: () => [],
  }),
});

/**
 * Documents wave after wave, inputs first, so that each text can build on those below it. Each wave is saved.
 *
 * @returns The failure that ended it early, if one did.
 */
export async function documentAll(
  desk: Desk,
  chat: Chat,
  concurrency: number,
  signal: AbortSignal,
): Promise<AlmanacError | undefined> {
  const write = writerOf(chat, signal);
  let failures: AlmanacError[] = [];
  const isDown = (): boolean => failures.length >= FAILURES_IN_A_ROW;

  const graph = new StateGraph(State)
    .addNode("gather", async ({ wave }) => ({ briefs: await desk.briefsOf(wave), wave: wave + 1 }))
    .addNode("describe", async ({ briefs: [brief] }) => {
      if (!brief || isDown()) return {};
      try {
        const outcomes = await write(brief);
        failures = [];
        return { written: [{ brief, outcomes }] };
      } catch (error) {
        if (!hasCode(error, "MODEL_UNAVAILABLE")) throw error;
        failures.push(error);
        return { written: [{ brief, outcomes: [], failure: error }] };
      }
    })
    .addNode("save", async ({ written }) => {
      await desk.save(written);
      return { written: [] };
    })
    .addEdge(START, "gather")
    .addConditionalEdges(
      "gather",
      ({ briefs }) => (briefs.length === 0 ? "save" : briefs.map((brief) => new Send("describe", { briefs: [brief] }))),
      ["describe", "save"],
    )
    .addEdge("describe", "save")
    .addConditionalEdges("save", ({ wave }) => (wave < desk.waves && !isDown() ? "gather" : END), ["gather", END])
    .compile();
  // With a limit of one, LangGraph runs only the first task of a step. The client keeps to the true limit.
  const maxConcurrency = Math.max(2, concurrency);
  await alone(() => graph.invoke({ wave: 0 }, { recursionLimit: 3 * desk.waves + 5, maxConcurrency }));
  return failures.at(-1);
}
