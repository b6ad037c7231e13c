import { z } from "zod";
import { defineOperation } from "../../../kernel/operation.ts";
import { show } from "../../../kernel/presentation.ts";
import { anyFailed, CheckResult, presentChecks } from "../../doctor/result.ts";
import { deploySmoke, SmokeReport } from "../smoke.ts";
import { agentInput, agentSettingsOf } from "./agent-settings.ts";
import { AgentSummary } from "./answers.ts";
import { ControlPlane } from "./control-plane.ts";
import { Finding, presentFindings } from "./diagnosis.ts";
import { timeoutInput } from "./inputs.ts";
import { deployLogs, deployStatus, deployUrl } from "./inspect.ts";
import { type DeployContext, preflight } from "./preflight.ts";
import { deployRemove } from "./remove.ts";
import { placementInput } from "./requests.ts";

const example = { name: "shop", store: "teradata://agent@td.example.com/SHOP", env: "agent.env" };
const offline = z
  .boolean()
  .default(false)
  .describe("Do not try the agent's database and models from this machine, which may not reach them");

const deployCheck = defineOperation({
  name: "deploy.check",
  terminalOnly: true,
  summary: "Check that an agent can be deployed to Teradata AgentOps",
  description:
    "It checks the token, the name, what a pod can reach and how callers are verified, then runs doctor's checks on the agent's own settings. It changes nothing.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({ ...agentInput, offline }),
  output: z.object({ checks: z.array(CheckResult) }),
  examples: [example],
  async run(input, context: DeployContext) {
    const agent = agentSettingsOf(input, context.paths);
    const plane = new ControlPlane(context, agent.secretValues);
    return {
      checks: await preflight({ input, agent, plane, reach: { platform: true, services: !input.offline } }, context),
    };
  },
  present: ({ checks }) => presentChecks(checks),
  verdict: ({ checks }) => (anyFailed(checks) ? "fault" : undefined),
});

const DeployRequest = z.strictObject({
  ...agentInput,
  ...placementInput,
  offline,
  timeout: timeoutInput("30 minutes"),
  skipSmoke: z.boolean().default(false).describe("Do not ask the agent any questions once it is active"),
  dryRun: z.boolean().default(false).describe("Send nothing, and show each request with its secrets by length"),
});
export type DeployRequest = z.output<typeof DeployRequest>;

const Deployed = z.object({
  checks: z.array(CheckResult).describe("The preflight"),
  requests: z
    .array(z.object({ route: z.string(), method: z.string(), url: z.string(), body: z.unknown() }))
    .optional()
    .describe("Of a dry run"),
  agent: AgentSummary.optional(),
  updated: z.boolean().optional().describe("Whether it took the place of your earlier agent"),
  smoke: SmokeReport.optional().describe("The smoke test, where it ran"),
  findings: z.array(Finding).optional().describe("Known failures in the log, where it failed"),
  warnings: z.array(z.string()),
});
export type Deployed = z.output<typeof Deployed>;

const deployAgentops = defineOperation({
  name: "deploy.agentops",
  terminalOnly: true,
  writesElsewhere: () => true,
  summary: "Deploy the agent to Teradata AgentOps, or update yours",
  description:
    "It runs deploy.check, uploads a package, waits for the agent and runs the smoke test. " +
    "The agent gets only the store and the env file that you name, and none of this machine's settings. It has not been tried on the real platform.",
  effect: "admin",
  effectOf: ({ dryRun }) => (dryRun ? "read" : "admin"),
  positional: ["name"],
  input: DeployRequest,
  output: Deployed,
  examples: [
    { ...example, dryRun: true },
    { ...example, databaseHost: "10.0.4.7" },
  ],
  run: async (input, context: DeployContext) => (await import("./deploy.ts")).deploy(input, context),
  present: ({ checks, requests = [], agent, updated, smoke, findings = [], warnings }) => [
    ...presentChecks(checks),
    ...requests.flatMap(({ route, method, url, body }) => [
      show.heading(`${method} ${url}${route === "createDefinition" ? ", with the package's zip" : ""}`),
      show.lines([JSON.stringify(body, undefined, 2)]),
    ]),
    ...(agent
      ? [show.heading(updated ? "Updated" : "Deployed"), show.fields(agent)]
      : [show.text("Nothing was sent. If you have an agent of that name, the last request updates it instead.")]),
    ...(smoke ? [show.heading("Smoke test"), ...deploySmoke.present(smoke)] : []),
    ...presentFindings(findings),
    ...show.warnings(warnings),
  ],
  verdict: ({ checks, smoke }) => (anyFailed(checks) ? "fault" : smoke && deploySmoke.verdict?.(smoke)),
});

export const agentopsOperations = [
  deployCheck,
  deployAgentops,
  deployStatus,
  deployUrl,
  deployLogs,
  deployRemove,
] as const;
