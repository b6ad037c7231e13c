import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { sqlTry } from "../../core/optimizer/accept/trial.ts";
import { sqlComplexity } from "../../core/optimizer/complexity.ts";
import type { Explanation } from "../../core/optimizer/explain/explanation.ts";
import { sqlExplain } from "../../core/optimizer/explain/operation.ts";
import { sqlRewrites } from "../../core/optimizer/rewrites-operation.ts";
import type { SubjectInput } from "../../core/optimizer/subject.ts";
import { hasCode, required, throwIfCancelled, toAlmanacError } from "../../kernel/errors.ts";
import { type CallContext, call, type Invoke } from "../../kernel/operation.ts";
import { formatInstant } from "../../kernel/time.ts";
import type { Chat } from "../../models/chat.ts";
import { hasChat, openChat } from "../../models/open-chat.ts";
import { alone } from "../alone.ts";
import { appended } from "../appended.ts";
import { bestOf, choose } from "./choice.ts";
import type { Goal } from "./goals.ts";
import { KeptReports, newReportId } from "./kept.ts";
import { playbookOf } from "./playbook.ts";
import { propose } from "./proposer.ts";
import type { Candidate, Report } from "./report.ts";

/** More than the nodes that the rules and the most candidates can come to. */
const MOST_NODES = 200;

export interface Request extends SubjectInput {
  readonly maxCandidates?: number | undefined;
  readonly trial?: Report["trial"];
}

type Offer = Pick<Candidate, "sql" | "from" | "rules" | "why">;

const State = Annotation.Root({
  before: Annotation<Explanation | undefined>(),
  after: Annotation<Explanation | undefined>(),
  /** Those still to try. */
  offers: Annotation<Offer[]>(),
  tried: Annotation<Candidate[]>(appended()),
  fingerprints: Annotation<string[]>(appended()),
  requests: Annotation<number>(),
  /** Whether the model has given up, or is down. */
  isSpent: Annotation<boolean>(),
  note: Annotation<string | undefined>(),
  warnings: Annotation<string[]>(appended()),
});
type State = typeof State.State;

/**
 * Takes the steps that the goal's skill names: explains the query, tries what the rules and then a model offer, and
 * keeps the report. It only reads.
 */
export async function optimize(goal: Goal, request: Request, context: CallContext): Promise<Report> {
  const { settings, signal } = context;
  const { maxCandidates = settings.maxCandidates, trial: limits, ...subject } = request;
  // The inner calls count their own steps, which would make the progress run backwards.
  const invoke: Invoke = (name, input) => context.invoke(name, input, { onProgress: undefined });
  const playbook = await playbookOf(goal, settings.skills);
  const { steps } = playbook;
  const given = await call(invoke, sqlRewrites, { ...subject, goal: goal === "simplify" ? "simplicity" : "speed" });
  const original = await call(invoke, sqlComplexity, { sql: given.sql });
  const byRules = steps.has("rules") ? given.rewrites.map((rewrite): Offer => ({ ...rewrite, from: "rules" })) : [];
  const isMeasurable = goal !== "simplify" || original.complexity !== undefined;
  const mostRequests = steps.has("model") && hasChat(settings) && isMeasurable ? maxCandidates : 0;
  let chat: Chat | undefined;

  const total = byRules.length + mostRequests + 2;
  const tell = (done: number, message: string): void => {
    throwIfCancelled(signal);
    context.progress({ done, total, message });
  };
  const explain = (candidate?: string): Promise<Explanation> =>
    call(invoke, sqlExplain, { ...subject, at: subject.at?.slice(-1), candidate });

  async function judge(offer: Offer, complexity: number | undefined): Promise<Candidate> {
    const candidate = { ...offer, complexity };
    if (goal === "simplify" && complexity !== undefined && complexity >= (original.complexity ?? 0)) {
      return {
        ...candidate,
        reason: `It is no simpler: its complexity is ${complexity}, against ${original.complexity}.`,
      };
    }
    const aim = goal === "simplify" ? goal : "optimize";
    const trial = await call(invoke, sqlTry, { ...subject, ...limits, candidate: offer.sql, goal: aim });
    return { ...candidate, reason: trial.reason, trial };
  }

  const next = ({ offers, requests, isSpent }: State): "try" | "propose" | "conclude" =>
    offers.length > 0 ? "try" : requests < mostRequests && !isSpent ? "propose" : "conclude";
  const onwards = ["try", "propose", "conclude"] as const;

  const graph = new StateGraph(State)
    .addNode("explain", async () => {
      tell(0, "Reading the plan");
      return { before: await explain() };
    })
    .addNode("try", async ({ offers: [first, ...offers], fingerprints, requests }) => {
      const offer = required(first, "a candidate");
      const done = offer.from === "rules" ? byRules.length - offers.length : byRules.length + requests;
      tell(done, `Trying ${offer.from === "rules" ? offer.rules.join(", ") : `the model's candidate ${requests}`}`);
      const { complexity, fingerprint } = await call(invoke, sqlComplexity, { sql: offer.sql });
      if (fingerprints.includes(fingerprint)) {
        return { offers, note: "Your last answer repeated the query, or a candidate that was tried." };
      }
      return { offers, note: undefined, fingerprints: [fingerprint], tried: [await judge(offer, complexity)] };
    })
    .addNode("propose", async ({ before, tried, note, requests: made }) => {
      const requests = made + 1;
      tell(byRules.length + requests, `Asking the model for candidate ${requests} of at most ${mostRequests}`);
      const instructions = await playbook.instructions(given.engine);
      try {
        chat ??= await openChat(settings);
        const idea = await propose(chat, instructions, { ...given, before, tried, note }, signal);
        return idea
          ? { requests, offers: [{ ...idea, from: "model" as const, rules: [] }] }
          : { requests, isSpent: true };
      } catch (error) {
        if (!hasCode(error, "MODEL_OUTPUT", "MODEL_UNAVAILABLE")) throw error;
        const warnings = [`Request ${requests} to the model gave no candidate. ${error.message}`];
        return { requests, warnings, note: error.message, isSpent: error.code === "MODEL_UNAVAILABLE" };
      }
    })
    .addNode("conclude", async ({ tried, before }) => {
      const best = bestOf(goal, tried);
      tell(total - 1, "Writing the report");
      if (!best || !before) return {};
      try {
        return { after: await explain(best.sql) };
      } catch (error) {
        const { kind, message } = toAlmanacError(error);
        if (kind === "cancelled") throw error;
        return { warnings: [`The rewrite's plan could not be read. ${message}`] };
      }
    })
    .addConditionalEdges(START, (state) => (steps.has("explain") ? "explain" : next(state)), ["explain", ...onwards])
    .addConditionalEdges("explain", next, [...onwards])
    .addConditionalEdges("try", next, [...onwards])
    .addConditionalEdges("propose", next, [...onwards])
    .addEdge("conclude", END)
    .compile();

  const start = { offers: byRules, fingerprints: [original.fingerprint], requests: 0, isSpent: false };
  const { before, after, tried, requests, warnings } = await alone(() =>
    graph.invoke(start, { recursionLimit: MOST_NODES }),
  );
  const found = {
    goal,
    madeAt: formatInstant(context.startedAt),
    process: given.process,
    domain: subject.domain ?? settings.domain,
    sql: given.sql,
    complexity: original.complexity,
    trial: limits,
    before,
    after,
    model: chat && { name: chat.name, requests },
    warnings,
  };
  const report = { id: newReportId(), ...choose(found, tried), ...found };
  if (goal !== "explain") await new KeptReports(context).keep(report);
  tell(total, "Done");
  return report;
}
