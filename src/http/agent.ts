import { z } from "zod";
import type { ask } from "../agent/consumer/ask.ts";
import { MOST_EXCHANGES } from "../agent/consumer/memory.ts";
import { AlmanacError } from "../kernel/errors.ts";
import type { CallOptions, InputOf, OutputOf } from "../kernel/operation.ts";
import { packageVersion } from "../kernel/package-info.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { validate } from "../kernel/validate.ts";
import { hasChat } from "../models/open-chat.ts";
import { type ApiParts, invokerFor } from "./api.ts";
import { readJson } from "./body.ts";
import { streamEvents } from "./events.ts";
import { EVENTS_TYPE, type Exchange } from "./exchange.ts";

const ASK: (typeof ask)["name"] = "ask";
const text = z.string().nullish();

/** OpenAI's clients write `role`, and LangChain's `type`. */
const Message = z.object({
  role: text,
  type: text,
  content: z.union([z.string(), z.array(z.object({ text }))]).nullish(),
});

/** Fields that we do not know are passed over: platforms add their own. */
const Invocation = z.object({
  input: z.object({
    message: text,
    messages: z.array(Message).nullish(),
    session_id: text,
    approve: text,
    domain: text,
  }),
  config: z.object({ configurable: z.object({ thread_id: text }).nullish() }).nullish(),
  session_id: text,
  streaming: z.boolean().nullish(),
});
type Invocation = z.infer<typeof Invocation>;
type Message = z.infer<typeof Message>;

function refuse(why: string): never {
  throw new AlmanacError("INVALID_INPUT", why);
}

const isUsers = ({ role, type }: Message): boolean => ["user", "human"].includes(role ?? type ?? "");
const textOf = ({ content }: Message): string =>
  (typeof content === "string" ? content : (content ?? []).flatMap((part) => part.text ?? []).join("\n")).trim();

/** Only the user's messages are read, so a client cannot put words in the agent's mouth or instructions. */
function questionsOf({ message, messages, approve }: Invocation["input"]): string[] {
  const last = messages?.at(-1);
  if (message && last) refuse('Give "input.message" or "input.messages", not both.');
  if (message) return [message];
  if (!last && approve) return [];
  if (!last) refuse('Put the question in "input.message", or in "input.messages" as [{ "role": "user", "content" }].');
  if (!isUsers(last) || textOf(last) === "")
    refuse('The last of "input.messages" must have the role "user", and text.');
  return (messages ?? []).filter(isUsers).map(textOf).filter(Boolean);
}

function toAsk({ input, config, session_id }: Invocation): InputOf<typeof ask> {
  const [thread, ...others] = new Set([input.session_id, session_id, config?.configurable?.thread_id].filter(Boolean));
  if (others.length > 0) refuse('"session_id" and "thread_id" name different conversations. Give one of them.');
  const questions = questionsOf(input);
  return {
    question: questions.pop(),
    earlier: questions.slice(-MOST_EXCHANGES),
    thread: thread ?? undefined,
    approve: input.approve ?? undefined,
    domain: input.domain ?? undefined,
  };
}

/** Answers `POST /invoke`: `ask`, in the shapes that agent platforms call it in. */
export function invokeRoute(parts: ApiParts): (exchange: Exchange) => Promise<void> {
  return async (exchange) => {
    const caller = await parts.admission.admit(exchange, { surface: "agent", operation: ASK });
    exchange.requireMethod("POST");
    const request = validate(Invocation, await readJson(exchange, parts.limits.bodyLimit), "Invalid body for /invoke");
    const input = toAsk(request);
    const invoke = invokerFor(exchange, { caller, surface: "agent", operation: ASK }, parts);
    const answer = async (options?: CallOptions): Promise<object> => {
      const { thread, ...reply } = (await invoke(input, options)) as OutputOf<typeof ask>;
      return { output: { ...reply, session_id: thread, messages: [{ role: "assistant", content: reply.answer }] } };
    };
    if (request.streaming ?? exchange.accepts(EVENTS_TYPE)) return streamEvents(exchange, answer);
    return exchange.sendJson(await answer());
  };
}

/** What `GET /info` gives. It names no store and no host. */
export function agentInfo(settings: Settings): object {
  return {
    name: "almanac",
    version: packageVersion,
    description: "Answers questions about a feature store's catalog, with citations.",
    framework: "langgraph",
    capabilities: ["invoke", "streaming", "conversations"],
    access: settings.access,
    databaseLogon: settings.databaseLogon,
    model: hasChat(settings) ? settings.model : null,
  };
}
