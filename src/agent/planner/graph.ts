import { type AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { withoutNulls } from "../../kernel/portable-schema.ts";
import { shrink } from "../../kernel/shrink.ts";
import { didYouMean, quoteList } from "../../kernel/text.ts";
import type { Chat } from "../../models/chat.ts";
import { alone } from "../alone.ts";
import { appended } from "../appended.ts";
import type { Catalog } from "../consumer/catalog.ts";
import { type Grounding, groundingOf, groundsOf, requoted, textsIn } from "./grounding.ts";
import { Release, withoutThoughts } from "./release.ts";
import type { Tool } from "./tool.ts";

/** The last is asked for its answer. */
const MOST_REQUESTS = 10;
const MOST_CALLS_AT_ONCE = 8;
const MOST_REJECTIONS = 2;
const RESULT_BYTES = 8000;

const State = Annotation.Root({
  messages: Annotation<BaseMessage[]>(appended()),
  results: Annotation<string[]>(appended()),
  requests: Annotation<number>(),
  rejections: Annotation<number>(),
  answer: Annotation<Checked | undefined>(),
});
type Plan = typeof State.State;

export interface Checked extends Omit<Grounding, "invented"> {
  readonly text: string;
}

export interface Task {
  readonly question: string;
  /** The conversation up to and with the question. */
  readonly messages: BaseMessage[];
  readonly draft: string;
  /** The question is about things in the catalog, so an answer from no tool and with no name is idle talk. */
  readonly needsEvidence: boolean;
}

export interface Planner extends Pick<CallContext, "signal" | "progress" | "onText"> {
  readonly chat: Chat;
  readonly tools: readonly Tool[];
  readonly catalog: Catalog;
}

/** Sent as JSON, so that no text in it can pass for a turn of the conversation. */
export function asData(value: unknown): string {
  const { value: data, cuts } = shrink(value, RESULT_BYTES);
  return JSON.stringify({ data, ...(cuts.length > 0 && { cut: "Only the start is shown. Narrow the call." }) });
}

/**
 * Lets the model call tools until it answers, and sends back an answer that the catalog does not bear out.
 *
 * @throws {AlmanacError} `MODEL_UNAVAILABLE`, or `MODEL_OUTPUT` when no answer passed.
 */
export async function plan({ question, draft, needsEvidence, ...start }: Task, planner: Planner): Promise<Checked> {
  const { chat, tools, catalog, signal } = planner;
  const specs = tools.map(({ call: _call, ...spec }) => ({ type: "function" as const, function: spec }));
  const report = (message: string): void => planner.progress({ done: 0, total: 1, message });
  const last = ({ messages }: Plan): AIMessage => messages.at(-1) as AIMessage;
  const callsOf = (state: Plan): Call[] => [
    ...(last(state).tool_calls ?? []),
    ...(last(state).invalid_tool_calls ?? []),
  ];

  const release = planner.onText && new Release(planner.onText);

  /** The one check, for a whole answer and for its start alike. */
  const judgeOf = ({ results }: Plan): ((text: string) => Promise<Checked | { fault: string }>) => {
    let grounds: ReturnType<typeof groundsOf> | undefined;
    return async (text) => {
      grounds ??= groundsOf({ question, draft, results });
      const { invented, ...grounding } = await groundingOf(text, grounds, catalog);
      const isIdle = results.length === 0 && grounding.citations.length === 0;
      const fault =
        (text === "" && "It is empty.") ||
        (invented.length > 0 &&
          `It names ${quoteList(invented)}, which neither the catalog nor a tool's result has.`) ||
        (needsEvidence && isIdle && "It names nothing in the catalog, and rests on no tool's result.");
      return fault ? { fault } : { text: requoted(text, grounding), ...grounding };
    };
  };

  const think = async (state: Plan): Promise<Partial<Plan>> => {
    const { messages, requests } = state;
    if (requests === MOST_REQUESTS) throw unusable(`It had not answered after ${MOST_REQUESTS} requests.`);
    report(`Asking ${chat.name}`);
    const choice = requests === MOST_REQUESTS - 1 ? { tool_choice: "none" } : {};
    const options = { tools: specs, ...choice, signal };
    const judge = judgeOf(state);
    const passed = async (text: string): Promise<string | undefined> => {
      const judged = await judge(text);
      // A name that only the question has must wait for the note that the catalog lacks it.
      return "fault" in judged || judged.unknown.length > 0 ? undefined : judged.text;
    };
    const reply = release
      ? await chat.streamedReply(messages, options, (written) => release.offer(written, passed))
      : await chat.reply(messages, options);
    return { messages: [reply], requests: requests + 1 };
  };

  const act = async (state: Plan): Promise<Partial<Plan>> => {
    release?.withdraw();
    const [messages, results]: [ToolMessage[], string[]] = [[], []];
    for (const [index, call] of callsOf(state).entries()) {
      const content = await perform(call, index, tools, report).then(
        (output) => {
          results.push(textsIn(output).join("\n"));
          return asData(output);
        },
        (error: unknown) => {
          const { kind, code, message } = toAlmanacError(error);
          if (kind === "cancelled" || signal.aborted) throw error;
          return asData({ error: code, message });
        },
      );
      messages.push(new ToolMessage({ tool_call_id: call.id ?? "", content }));
    }
    return { messages, results };
  };

  const check = async (state: Plan): Promise<Partial<Plan>> => {
    report("Checking the answer against the catalog");
    const judged = await judgeOf(state)(withoutThoughts(last(state).text).trimEnd());
    if (!("fault" in judged)) return { answer: judged };
    release?.withdraw();
    // The user is not shown the made-up names, not even in a warning.
    if (state.rejections === MOST_REJECTIONS) throw unusable("The catalog did not bear its answers out.");
    const retry = new HumanMessage(`That answer was not shown. ${judged.fault} Look things up, and answer again.`);
    return { messages: [retry], rejections: state.rejections + 1 };
  };

  const unusable = (why: string): AlmanacError =>
    new AlmanacError("MODEL_OUTPUT", `The model "${chat.name}" gave no answer that could be used. ${why}`);

  const graph = new StateGraph(State)
    .addNode("think", think)
    .addNode("act", act)
    .addNode("check", check)
    .addEdge(START, "think")
    .addConditionalEdges("think", (state) => (callsOf(state).length > 0 ? "act" : "check"), ["act", "check"])
    .addEdge("act", "think")
    .addConditionalEdges("check", ({ answer }) => (answer ? END : "think"), ["think", END])
    .compile();
  const { answer } = await alone(() =>
    graph.invoke({ ...start, requests: 0, rejections: 0 }, { recursionLimit: 3 * MOST_REQUESTS }),
  ).catch((error: unknown) => {
    release?.withdraw();
    throw error;
  });
  return answer as Checked;
}

interface Call {
  readonly id?: string | undefined;
  readonly name?: string | undefined;
  /** Text, when it did not parse. */
  readonly args?: unknown;
}

async function perform(
  { name = "", args }: Call,
  index: number,
  tools: readonly Tool[],
  report: (step: string) => void,
): Promise<unknown> {
  if (index >= MOST_CALLS_AT_ONCE) {
    throw new AlmanacError("LIMIT_EXCEEDED", `Make at most ${MOST_CALLS_AT_ONCE} calls at a time.`);
  }
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool) {
    const hint = didYouMean(
      name,
      tools.map((other) => other.name),
    );
    throw new AlmanacError("UNKNOWN_OPERATION", `There is no such tool here, and none that changes anything.${hint}`);
  }
  if (typeof args !== "object" || args === null) {
    throw new AlmanacError("INVALID_INPUT", "The arguments are not a JSON object. Send the call again.");
  }
  report(`Calling ${name}`);
  return tool.call(withoutNulls(args));
}
