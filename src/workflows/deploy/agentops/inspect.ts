import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { show } from "../../../kernel/presentation.ts";
import { envInput, readVariables, secretValuesOf } from "./agent-settings.ts";
import { type Agent, AgentSummary, readAgent, readLog } from "./answers.ts";
import { ControlPlane } from "./control-plane.ts";
import { diagnose, Finding, presentFindings } from "./diagnosis.ts";
import { identityOf } from "./identity.ts";
import { agentName } from "./inputs.ts";
import { findAgent, listAgents, noSuchAgent } from "./inventory.ts";

export const USUAL_LOG_LINES = 200;
const strikeInput = envInput.describe("The agent's .env file, whose secrets are then struck out wherever they appear");

async function lookUp(plane: ControlPlane, name: string): Promise<Agent> {
  const agents = await listAgents(plane);
  const { id } = findAgent(agents, name, await identityOf(await plane.token())) ?? noSuchAgent(agents, name);
  return readAgent(await plane.send({ route: "getAgent", id }));
}

export function summaryOf(plane: ControlPlane, agent: Agent): z.infer<typeof AgentSummary> {
  const { name, id, status, owner, step, error, url } = agent;
  const scrubbed = { step: step && plane.scrub(step), error: error && plane.scrub(error) };
  return { name, id, status, owner, ...scrubbed, url: url && (plane.trustedUrl(url) ?? url) };
}

export async function logOf(plane: ControlPlane, { id }: Agent, lines: number): Promise<string[]> {
  const text = plane.scrub(readLog(await plane.send({ route: "agentLogs", id, lines }))).trimEnd();
  return text === "" ? [] : text.split(/\r?\n/).slice(-lines);
}

export const deployStatus = defineOperation({
  name: "deploy.status",
  terminalOnly: true,
  summary: "Show the state of an agent on Teradata AgentOps, or of all in the workspace",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({ name: agentName.optional(), env: strikeInput }),
  output: z.object({ agents: z.array(AgentSummary), findings: z.array(Finding) }),
  examples: [{}, { name: "shop" }],
  async run({ name, env }, context) {
    const plane = new ControlPlane(context, secretValuesOf(readVariables(env, context.paths)));
    const found = name === undefined ? await listAgents(plane) : [await lookUp(plane, name)];
    const agents = found.map((agent) => summaryOf(plane, agent));
    return { agents, findings: name === undefined ? [] : diagnose(agents[0]?.error ?? "") };
  },
  present: ({ agents: [first, ...others], findings }) => [
    first && others.length === 0
      ? show.fields(first)
      : show.table(first ? [first, ...others] : [], ["name", "status", "owner", "id", "url"], "There are no agents."),
    ...presentFindings(findings),
  ],
});

export const deployUrl = defineOperation({
  name: "deploy.url",
  terminalOnly: true,
  summary: "Give the URL of an active agent on Teradata AgentOps",
  description: "Questions are posted to /invoke below it.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({ name: agentName }),
  output: z.object({ url: z.string() }),
  examples: [{ name: "shop" }],
  async run({ name }, context) {
    const plane = new ControlPlane(context);
    const { status, url } = summaryOf(plane, await lookUp(plane, name));
    if (status === "active" && url !== undefined) return { url };
    throw new AlmanacError(
      "NOT_FOUND",
      `The agent "${name}" is ${status}, and has no URL to call. See why with: almanac deploy logs ${name}`,
    );
  },
  present: ({ url }) => [show.text(url)],
});

export const deployLogs = defineOperation({
  name: "deploy.logs",
  terminalOnly: true,
  summary: "Read an agent's log on Teradata AgentOps, and name the known failures in it",
  description: "Secrets are struck out. Each failure comes with its fix.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    name: agentName,
    lines: z.number().int().min(1).max(10_000).default(USUAL_LOG_LINES).describe("How many of the last lines"),
    env: strikeInput,
  }),
  output: z.object({ status: z.string(), lines: z.array(z.string()), findings: z.array(Finding) }),
  examples: [{ name: "shop" }, { name: "shop", lines: 1000, env: "agent.env" }],
  async run({ name, lines: most, env }, context) {
    const plane = new ControlPlane(context, secretValuesOf(readVariables(env, context.paths)));
    const agent = await lookUp(plane, name);
    const { status, error } = summaryOf(plane, agent);
    const log = await logOf(plane, agent, most).catch((failure: unknown) => {
      // A pod that never started has no log, and the platform's own error is then all there is.
      if (error === undefined || !(failure instanceof AlmanacError) || failure.kind !== "unavailable") throw failure;
      return [failure.message];
    });
    const lines = error === undefined ? log : [...log, error];
    return { status, lines, findings: diagnose(lines.join("\n")) };
  },
  present: ({ status, lines, findings }) => [
    lines.length > 0 ? show.lines(lines) : show.text("The log is empty."),
    show.text(
      `The agent is ${status}.${findings.length > 0 ? "" : " These lines show no failure that Almanac knows."}`,
    ),
    ...presentFindings(findings),
  ],
});
