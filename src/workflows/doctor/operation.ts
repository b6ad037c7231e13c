import { z } from "zod";
import { durationText } from "../../core/schemas.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type CallContext, defineOperation } from "../../kernel/operation.ts";
import { millisecondsOf, resolveSettings, type SettingSources } from "../../kernel/settings.ts";
import type { Diagnose } from "./check.ts";
import { anyFailed, CheckResult, checkNames, DEFAULT_TIMEOUT, presentChecks } from "./result.ts";

export interface DoctorContext extends CallContext {
  readonly diagnose: Diagnose;
  /** On the command line alone: where the settings came from. Whoever is there can read those files anyway. */
  readonly sources?: SettingSources | undefined;
}

const input = z.strictObject({
  only: z.array(z.enum(checkNames)).min(1).optional().describe("Run just these checks"),
  offline: z.boolean().default(false).describe("Make no network call"),
  timeout: durationText.default(DEFAULT_TIMEOUT).describe("The time limit of each check"),
  call: z.array(z.string().max(200)).max(20).optional().describe("Outside tools to call with no input, as server.tool"),
  selfTest: z.boolean().default(false).describe("Also load, run, join and look up in a scratch store"),
  scratchDatabase: z.string().min(1).max(128).optional().describe("On Teradata, an empty database for the self-test"),
  pin: z.boolean().default(false).describe("Save the strictest method that the model enforces as modelOutput"),
});

const acts = ({ call, selfTest, pin }: z.output<typeof input>): boolean => call !== undefined || selfTest || pin;

export const doctor = defineOperation({
  name: "doctor",
  summary: "Check the settings, the store, the models and the servers, and say how to fix what is wrong",
  description:
    "A failed check is a result, not an error. It sends a chat model up to four short requests. Only the command line and admin access get messages and fixes, which name paths and hosts.",
  effect: "admin",
  effectOf: (request) => (acts(request) ? "admin" : "read"),
  writesElsewhere: acts,
  input,
  output: z.object({ ok: z.boolean().describe("False if any check failed"), checks: z.array(CheckResult) }),
  examples: [{}, { offline: true }, { selfTest: true }],
  async run({ pin, only, ...options }, { settings, sources, access, signal, diagnose }: DoctorContext) {
    if (millisecondsOf(options.timeout) <= 0)
      throw new AlmanacError("INVALID_INPUT", `"timeout" must be a time in seconds or minutes, such as "30 seconds".`);
    if (pin && !sources)
      throw new AlmanacError("INVALID_INPUT", "Only the command line edits the settings. Run: almanac doctor --pin");
    const implied = [pin && "model-output", options.selfTest && "self-test", options.call && "mcp"];
    const checks = await diagnose(sources ? resolveSettings(sources) : { settings }, {
      ...options,
      only: only && checkNames.filter((name) => only.includes(name) || implied.includes(name)),
      pin: pin && sources ? async (method) => (await import("./pin.ts")).pinOutput(method, sources) : undefined,
      signal,
    });
    return { ok: !anyFailed(checks), checks: sources || access === "admin" ? checks : checks.map(withheld) };
  },
  present: ({ checks }) => presentChecks(checks),
  verdict: ({ ok }) => (ok ? undefined : "fault"),
});

/** Messages quote servers and the system, so no filter could be sure of every path and host in them. */
function withheld({ check, status, message }: CheckResult): CheckResult {
  // The reasons to skip are fixed sentences.
  if (status === "skipped") return { check, status, message };
  if (status === "ok") return { check, status, message: "Nothing is wrong." };
  const fix = "Have whoever runs the server run: almanac doctor";
  return { check, status, message: "The details need admin access.", fix };
}
