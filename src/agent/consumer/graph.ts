import { Annotation, END, START, StateGraph, UntrackedValueChannel } from "@langchain/langgraph";
import { hasCode } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { formatInstant } from "../../kernel/time.ts";
import { hasChat } from "../../models/open-chat.ts";
import { loadSkills } from "../../skills/load.ts";
import { alone } from "../alone.ts";
import { goalOf } from "../optimizer/goals.ts";
import { forModel } from "../planner/for-model.ts";
import { answererOf } from "./answer.ts";
import { catalogOf } from "./catalog.ts";
import { StateCheckpointer } from "./checkpointer.ts";
import { vectorsOf } from "./example-vectors.ts";
import { lessonsOf } from "./intents.ts";
import { type Memory, NEW_MEMORY, remembered } from "./memory.ts";
import { build, checkOpen } from "./proposal.ts";
import { type Question, understand } from "./question.ts";
import { Draft, isBuiltIn, type Reply } from "./reply.ts";
import { routerOf } from "./router.ts";
import { ThreadRecords, threadIdOf } from "./threads.ts";
import { type Answer, transcribed } from "./transcript.ts";

export interface Request {
  /** Empty when the call only approves or declines. */
  readonly question: string;
  /** What a client that keeps the history itself asked before. A thread that has its own passes them over. */
  readonly earlier: readonly string[];
  readonly approve: string | undefined;
  readonly decline: string | undefined;
  readonly thread: string;
  readonly domain: string | undefined;
}

/** Only `memory` is checkpointed. The rest lasts for one turn. */
const State = Annotation.Root({
  memory: Annotation<Memory>({ reducer: (_old, next) => next, default: () => NEW_MEMORY }),
  request: () => new UntrackedValueChannel<Request>(),
  understood: () => new UntrackedValueChannel<Question>(),
  intent: () => new UntrackedValueChannel<string>(),
  reply: () => new UntrackedValueChannel<Reply>(),
  warnings: () => new UntrackedValueChannel<string[]>(),
});
type Turn = typeof State.State;

const MOST_STEPS = 100;

/** One turn of a thread, which is then added to its transcript. */
export async function takeTurn(request: Request, context: CallContext): Promise<Answer> {
  const { settings, state, user } = context;
  const records = new ThreadRecords(state);
  const thread = threadIdOf(request.thread, request.domain ?? settings.domain, user);
  const steps: string[] = [];
  const progress: CallContext["progress"] = (step) => {
    if (step.message !== steps.at(-1) && steps.length < MOST_STEPS) steps.push(step.message);
    context.progress(step);
  };
  const { intent, reply, memory } = await runGraph(request, thread, records, { ...context, progress });
  const answer = {
    answer: reply.answer,
    intent: goalOf(intent) ? "explain" : intent,
    citations: reply.citations,
    ...(reply.proposal && { proposal: reply.proposal }),
    ...(reply.byModel && { model: settings.model }),
    warnings: [...(reply.warnings ?? [])],
  };
  const { question, approve: approved, decline: declined } = request;
  const said = (approved ?? declined) === undefined ? { question } : { approved, declined };
  const turn = { at: formatInstant(context.startedAt), ...said, steps, ...answer };
  await records.update(thread, async (record) => {
    record.transcript = transcribed(record.transcript, turn, memory.proposal);
  });
  return answer;
}

function startOf({ request }: Turn): "understand" | "build" | "drop" {
  if (request.approve !== undefined) return "build";
  return request.decline === undefined ? "understand" : "drop";
}

/** Understands and answers a question, or builds or drops a proposal; then remembers it. */
async function runGraph(
  given: Request,
  thread_id: string,
  records: ThreadRecords,
  context: CallContext,
): Promise<Turn> {
  const { settings } = context;
  const catalog = catalogOf(context.invoke, given.domain);
  const lessons = lessonsOf(await loadSkills(settings.skills), context.operations);
  const step = (done: number, message: string): void => context.progress({ done, total: 2, message });
  const fromCatalog = ({ intent, understood }: Pick<Turn, "intent" | "understood">, by: CallContext): Promise<Reply> =>
    answererOf(
      intent,
      lessons,
      by,
      given.domain,
    )(understood, by === context ? catalog : catalogOf(by.invoke, given.domain));

  const graph = new StateGraph(State)
    .addNode("understand", async ({ request, memory }) => {
      step(0, "Reading the question");
      const helpers = { catalog, router: routerOf(lessons), vectors: await vectorsOf(context) };
      let known = memory;
      for (const question of memory.exchanges.length === 0 ? request.earlier : []) {
        const understood = await understand(question, known.focus, helpers);
        // Only its subject is wanted, which is not worth a run of the optimizer.
        const intent = goalOf(understood.intent) ? "definition" : understood.intent;
        const reply = await fromCatalog({ intent, understood }, context);
        // Nobody has seen this proposal, so nobody can approve it.
        known = remembered(known, question, understood.intent, { ...reply, proposal: undefined });
      }
      const understood = await understand(request.question, known.focus, helpers);
      return { understood, intent: understood.intent, memory: known };
    })
    .addNode("plan", async (turn) => {
      const seen = forModel(context);
      const asked = { ...turn.request, memory: turn.memory, draft: await fromCatalog(turn, seen) };
      try {
        return { reply: await (await import("../planner/answer.ts")).answerByModel(asked, seen) };
      } catch (error) {
        if (!hasCode(error, "MODEL_UNAVAILABLE", "MODEL_OUTPUT")) throw error;
        return { warnings: [`This answer is from the catalog alone. ${error.message}`] };
      }
    })
    .addNode("answer", async (turn) => {
      step(1, `Answering from the catalog (${turn.intent})`);
      return { reply: { ...(await fromCatalog(turn, context)), warnings: turn.warnings } };
    })
    .addNode("build", async ({ request, memory }) => {
      step(1, "Building the dataset");
      const dataset = { kind: "dataset", name: await build(request.approve ?? "", memory.proposal, context) } as const;
      const draft = new Draft();
      draft.say(`I built ${draft.citeWithKind(dataset)}. Read it with: almanac sql query`);
      return { intent: "dataset", reply: draft.finish({ subjects: [dataset], wish: undefined }) };
    })
    .addNode("drop", ({ request, memory }) => {
      checkOpen(request.decline ?? "", memory.proposal);
      const draft = new Draft();
      draft.say("I dropped the proposal. Nothing was built.");
      return { intent: "dataset", reply: draft.finish({ wish: undefined }) };
    })
    .addNode("remember", ({ memory, request, intent, reply }) => {
      step(2, "Saving the thread");
      const said = request.question || (request.approve === undefined ? "Declined." : "Approved.");
      return { memory: remembered(memory, said, intent, reply) };
    })
    .addConditionalEdges(START, startOf, ["understand", "build", "drop"])
    // The optimizer, and an intent of a user's own, say how they answer.
    .addConditionalEdges("understand", ({ intent }) => (hasChat(settings) && isBuiltIn(intent) ? "plan" : "answer"), [
      "plan",
      "answer",
    ])
    .addConditionalEdges("plan", ({ reply }) => (reply ? "remember" : "answer"), ["remember", "answer"])
    .addEdge("answer", "remember")
    .addEdge("build", "remember")
    .addEdge("drop", "remember")
    .addEdge("remember", END)
    .compile({ checkpointer: new StateCheckpointer(records) });

  // One checkpoint for the turn, not one for each node. It gets no signal, with which it would return while a node still works.
  return alone(() => graph.invoke({ request: given }, { configurable: { thread_id }, durability: "exit" }));
}
