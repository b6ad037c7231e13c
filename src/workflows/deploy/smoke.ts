import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { type CallContext, defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { fetchFor } from "../../kernel/tls.ts";
import { AgentClient } from "./agent-client.ts";
import { SmokeTurn, takeTurns } from "./smoke-turns.ts";

const DEFAULT_TIMEOUT_SECONDS = 180;

export const SmokeReport = z.object({
  status: z.enum(["passed", "failed", "empty"]).describe("With empty, the store has no feature to test with"),
  turns: z.array(SmokeTurn),
});
export type SmokeReport = z.infer<typeof SmokeReport>;

export interface SmokeTarget {
  readonly urls: readonly string[];
  readonly token: string | undefined;
  /** In seconds, for each request. */
  readonly timeout?: number | undefined;
}

/** What is wrong with the agent is in the report. Only bad input and cancellation throw. */
export async function smokeTest(
  { urls, token, timeout = DEFAULT_TIMEOUT_SECONDS }: SmokeTarget,
  { settings, signal, progress }: Pick<CallContext, "settings" | "signal" | "progress">,
): Promise<SmokeReport> {
  const access = { token, timeoutMs: timeout * 1000, signal, fetch: fetchFor(settings) };
  const turns = await takeTurns(
    urls.map((url) => new AgentClient(url, access)),
    (done, check) => progress({ done, total: 3, message: `Checking that the agent ${check}` }),
  );
  const has = (wanted: SmokeTurn["status"]): boolean => turns.some(({ status }) => status === wanted);
  return { status: has("failed") ? "failed" : has("skipped") ? "empty" : "passed", turns };
}

const CONCLUSIONS: Readonly<Record<SmokeReport["status"], string>> = {
  passed: "The agent passed.",
  failed: "The agent failed.",
  empty: "Nothing was proved: the store is empty. Define a process, and test again.",
};

export const deploySmoke = defineOperation({
  name: "deploy.smoke",
  summary: "Test a running agent in three turns",
  description:
    "It must answer from its store, remember within a conversation, and leak nothing into a fresh one. Nothing is built, and no store is needed here.",
  effect: "read",
  terminalOnly: true,
  input: z.strictObject({
    url: z
      .array(z.string().min(1).max(2048))
      .min(1)
      .max(3)
      .describe("The agent. Several replicas take alternate turns"),
    tokenEnv: z
      .string()
      .regex(/^[A-Z_][A-Z0-9_]{0,63}$/, "Give the name of a variable, in capitals, and not the token")
      .optional()
      .describe("The variable that holds the bearer token; ALMANAC_TOKEN when left out"),
    timeout: z.number().int().min(1).max(3600).default(DEFAULT_TIMEOUT_SECONDS).describe("Seconds for each answer"),
  }),
  output: SmokeReport,
  examples: [{ url: ["http://127.0.0.1:4680"] }],
  async run({ url: urls, tokenEnv, timeout }, context) {
    const token = tokenEnv === undefined ? context.settings.token : process.env[tokenEnv]?.trim();
    if (tokenEnv !== undefined && !token) {
      throw new AlmanacError("INVALID_INPUT", "The variable that --token-env names is not set. Put the token in it.");
    }
    return smokeTest({ urls, token, timeout }, context);
  },
  present: ({ status, turns }) => [
    ...turns.map((turn) => show.text(`${turn.check}: ${turn.status} at ${turn.url}. ${turn.detail}`)),
    show.text(CONCLUSIONS[status]),
  ],
  verdict: ({ status }) => (({ passed: undefined, failed: "fault", empty: "notice" }) as const)[status],
});
