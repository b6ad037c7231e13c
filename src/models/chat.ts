import {
  type AIMessage,
  AIMessageChunk,
  type BaseMessage,
  HumanMessage,
  SystemMessage,
} from "@langchain/core/messages";
import { ChatOpenAICompletions } from "@langchain/openai";
import { z } from "zod";
import { AlmanacError, hasCode, required, throwIfCancelled } from "../kernel/errors.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { clientOptions, type Endpoint, endpointError, statusOf } from "./endpoint.ts";

type Method = Exclude<Settings["modelOutput"], "auto">;
type CallOptions = NonNullable<Parameters<ChatOpenAICompletions["invoke"]>[1]>;

/** From the strictest. The prompt always holds the schema too, since some servers take an option and ignore it. */
const METHODS: Readonly<Record<Method, (schema: Record<string, unknown>) => CallOptions>> = {
  schema: (schema) => ({
    response_format: { type: "json_schema", json_schema: { name: "answer", strict: true, schema } },
  }),
  tool: (parameters) => ({
    tools: [{ type: "function", function: { name: "answer", parameters } }],
    tool_choice: "answer",
  }),
  json: () => ({ response_format: { type: "json_object" } }),
  text: () => ({}),
};
/** How servers say that they lack an option. */
const UNSUPPORTED = [400, 404, 415, 422, 501];

export interface StructuredRequest<T> {
  readonly shape: z.ZodType<T>;
  /** A stricter shape to ask for, where less is still of use. */
  readonly asked?: z.ZodType;
  readonly instructions: string;
  readonly messages: readonly BaseMessage[];
  readonly signal: AbortSignal;
}

/** A chat model behind an OpenAI-compatible API, with time-outs, retries and a bound on concurrent requests. */
export class Chat {
  readonly name: string;
  /** How many answers it has been asked for. */
  calls = 0;
  readonly #endpoint: Endpoint;
  readonly #client: ChatOpenAICompletions;
  /** Those that may still work, the one to try first at the front. */
  #methods: readonly Method[];
  #streams = true;

  constructor(endpoint: Endpoint, settings: Settings) {
    this.name = endpoint.model;
    this.#endpoint = endpoint;
    this.#client = new ChatOpenAICompletions({ ...clientOptions(endpoint, settings), streamUsage: false });
    this.#methods = settings.modelOutput === "auto" ? (Object.keys(METHODS) as Method[]) : [settings.modelOutput];
  }

  /** @throws {AlmanacError} `MODEL_UNAVAILABLE`, with the HTTP `status` in its details if there was one. */
  async reply(messages: readonly BaseMessage[], options: CallOptions): Promise<AIMessage> {
    this.calls += 1;
    try {
      // The client never removes its listener, so each request gets a signal of its own.
      const signal = options.signal && AbortSignal.any([options.signal]);
      return await this.#client.invoke([...messages], { ...options, signal });
    } catch (error) {
      // The client parses an answer to a JSON schema itself.
      if (error instanceof SyntaxError) throw badOutput("It is not valid JSON.");
      throw endpointError(error, this.#endpoint, options.signal);
    }
  }

  /**
   * As `reply`, and tells `onWritten` all the text so far as it comes. If the stream is refused, breaks off or runs out of
   * time, the reply is asked for whole, with the usual retries, and so are all later ones.
   */
  async streamedReply(
    messages: readonly BaseMessage[],
    options: CallOptions & { readonly signal: AbortSignal },
    onWritten: (text: string) => Promise<void>,
  ): Promise<AIMessage> {
    let whole: AIMessageChunk | undefined;
    for await (const chunk of this.#streams ? this.#chunks(messages, options) : []) {
      whole = whole?.concat(chunk) ?? chunk;
      if (chunk.text !== "") await onWritten(whole.text);
    }
    if (AIMessageChunk.isInstance(whole) && whole.response_metadata.finish_reason) return whole;
    this.#streams = false;
    await onWritten("");
    return this.reply(messages, options);
  }

  /** A failure only ends them early. */
  async *#chunks(
    messages: readonly BaseMessage[],
    options: CallOptions & { readonly signal: AbortSignal },
  ): AsyncGenerator<AIMessageChunk> {
    this.calls += 1;
    // The client's own time-out ends with the headers.
    const ended = new AbortController();
    const timer = setTimeout(() => ended.abort(), this.#client.timeout);
    try {
      const signal = AbortSignal.any([options.signal, ended.signal]);
      yield* await this.#client.stream([...messages], { ...options, signal, maxRetries: 0 });
    } catch {
      throwIfCancelled(options.signal);
    } finally {
      clearTimeout(timer);
      ended.abort();
    }
  }

  /** @throws {AlmanacError} `MODEL_OUTPUT`, with a message fit to send back to the model; or `MODEL_UNAVAILABLE`. */
  async structured<T>({ shape, asked = shape, instructions, messages, signal }: StructuredRequest<T>): Promise<T> {
    const { $schema: _draft, ...schema } = z.toJSONSchema(asked);
    const system = new SystemMessage(
      `${instructions}\n\nAnswer with one JSON object of this schema, and nothing else:\n${JSON.stringify(schema)}`,
    );
    const methods = this.#methods;
    let refusal: unknown;
    for (const [index, method] of methods.entries()) {
      try {
        const reply = await this.reply([system, ...messages], { ...METHODS[method](schema), signal });
        this.#methods = methods.slice(index);
        return parse(shape, reply);
      } catch (error) {
        if (
          error instanceof AlmanacError &&
          error.code === "MODEL_OUTPUT" &&
          method === "schema" &&
          methods.length > 1
        ) {
          // A server that enforced the schema could not have answered so.
          this.#methods = methods.slice(1);
        }
        if (!(error instanceof AlmanacError && UNSUPPORTED.includes(statusOf(error.details) ?? 0))) throw error;
        refusal = error;
      }
    }
    throw required(refusal, "a refusal");
  }

  /** Asks for what the schema forbids, and keeps the schema out of the prompt: only an endpoint that enforces it obeys. */
  async probe(method: Exclude<Method, "text">, signal: AbortSignal): Promise<"enforced" | "ignored" | "refused"> {
    const strict = z.strictObject({ colour: z.enum(["ochre"]) });
    const { $schema: _draft, ...schema } = z.toJSONSchema(strict);
    // OpenAI refuses its JSON mode to a prompt without that word.
    const prompt = new HumanMessage("Reply with only the plain word banana. Do not write JSON, and call no tool.");
    try {
      const reply = await this.reply([prompt], { ...METHODS[method](schema), signal });
      const answer = method === "tool" ? reply.tool_calls?.[0]?.args : objectIn(reply.text);
      return (method === "json" ? z.object({}) : strict).safeParse(answer).success ? "enforced" : "ignored";
    } catch (error) {
      if (hasCode(error, "MODEL_OUTPUT")) return "ignored";
      if (error instanceof AlmanacError && UNSUPPORTED.includes(statusOf(error.details) ?? 0)) return "refused";
      throw error;
    }
  }
}

function badOutput(why: string): AlmanacError {
  return new AlmanacError("MODEL_OUTPUT", `The answer is not the JSON object that was asked for. ${why}`);
}

function parse<T>(shape: z.ZodType<T>, reply: AIMessage): T {
  const { data, error } = shape.safeParse(reply.tool_calls?.[0]?.args ?? objectIn(reply.text));
  if (error)
    throw badOutput(
      error.issues
        .slice(0, 3)
        .map(({ path, message }) => `${path.join(".")}: ${message}.`)
        .join(" "),
    );
  return data;
}

/** Models put thoughts, code fences and courtesies around their JSON. */
function objectIn(text: string): unknown {
  const answer = text.split("</think>").at(-1) ?? "";
  try {
    return JSON.parse(answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1));
  } catch {
    throw badOutput("It is not valid JSON.");
  }
}
