import { z } from "zod";
import { AlmanacError, throwIfCancelled } from "../../kernel/errors.ts";
import { safeLine } from "../../kernel/safe-text.ts";

const LONGEST_MESSAGE = 300;

const Failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
const Invoked = z.object({
  output: z.object({
    answer: z.string(),
    session_id: z.string().min(1),
    citations: z.array(z.object({ kind: z.string(), name: z.string() })),
    proposal: z.object({ input: z.object({ features: z.array(z.string()) }).loose() }).optional(),
    model: z.string().optional(),
  }),
});
export type AgentAnswer = z.infer<typeof Invoked>["output"];

const NEXT_STEPS: Readonly<Record<number, string>> = {
  401: "Put a token that the agent accepts in ALMANAC_TOKEN, or name its variable with --token-env.",
  404: "Check the URL. If the proxy passes its path on, start the agent with --path-prefix.",
};

/** An agent that cannot be reached, or does not keep to the contract. */
export class AgentFault extends Error {}

export interface AgentAccess {
  readonly token: string | undefined;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  readonly fetch: typeof fetch;
}

/** Calls one running agent. Nothing that it gives back holds the token, even if the agent repeats it. */
export class AgentClient {
  readonly url: string;
  readonly #access: AgentAccess;

  /** @param url - The agent's own, or that of its `/invoke`. */
  constructor(url: string, access: AgentAccess) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password || parsed.search) {
      throw new AlmanacError(
        "INVALID_INPUT",
        "An agent's URL starts with http:// or https://, and has no password and no query. The token goes in a variable.",
      );
    }
    if (access.token !== undefined && !/^[!-~]+$/.test(access.token)) {
      throw new AlmanacError("INVALID_INPUT", 'The token must be one word of ASCII, without "Bearer" before it.');
    }
    this.url = `${parsed.origin}${parsed.pathname.replace(/(\/invoke)?\/*$/, "")}`;
    this.#access = access;
  }

  async invoke(request: object): Promise<AgentAnswer> {
    const { status, body } = await this.send("/invoke", request);
    if (status !== 200) {
      const error = Failure.safeParse(body).data?.error;
      const why = error ? ` ${safeLine(`${error.code}: ${error.message}`).slice(0, LONGEST_MESSAGE)}` : "";
      throw new AgentFault(`${this.url}/invoke answered ${status}.${why} ${NEXT_STEPS[status] ?? "See its log."}`);
    }
    const { data } = Invoked.safeParse(body);
    if (!data) throw new AgentFault(`${this.url}/invoke answered, but not as Almanac does. Check the URL.`);
    return data.output;
  }

  /** Follows no redirect, which would take the token elsewhere. */
  async send(path: string, request: object): Promise<{ status: number; body: unknown }> {
    const { token, timeoutMs, signal, fetch: send } = this.#access;
    const hidden = (text: string): string => (token === undefined ? text : text.replaceAll(token, "***"));
    const patience = AbortSignal.timeout(timeoutMs);
    try {
      const response = await send(`${this.url}${path}`, {
        method: "POST",
        headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
        body: JSON.stringify(request),
        redirect: "manual",
        signal: signal ? AbortSignal.any([signal, patience]) : patience,
      });
      return { status: response.status, body: jsonIn(hidden(await response.text())) };
    } catch (error) {
      throwIfCancelled(signal);
      if (patience.aborted)
        throw new AgentFault(`${this.url} did not answer in time. See its log, or raise --timeout.`);
      const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
      const why = hidden(cause?.code ?? cause?.message ?? message);
      throw new AgentFault(`${this.url} cannot be reached (${why}). Check the URL, and that the agent runs.`);
    }
  }
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
