import { readFile, rm } from "node:fs/promises";
import { AlmanacError } from "../../../kernel/errors.ts";
import { PathScope } from "../../../kernel/paths.ts";
import { newScratchFolder } from "../../../kernel/scratch.ts";
import { plural } from "../../../kernel/text.ts";
import { writePackage } from "../package/write.ts";
import { smokeTest } from "../smoke.ts";
import { type AgentSettings, agentSettingsOf } from "./agent-settings.ts";
import { ControlPlane } from "./control-plane.ts";
import { diagnose } from "./diagnosis.ts";
import { identityOf } from "./identity.ts";
import { logOf, summaryOf, USUAL_LOG_LINES } from "./inspect.ts";
import type { Deployed, DeployRequest } from "./operations.ts";
import { type DeployContext, preflight } from "./preflight.ts";
import { agentRequest, type DeployInput, definitionRequest, hasSecrets, secretRequest } from "./requests.ts";
import { Rollout } from "./rollout.ts";

export async function deploy(input: DeployRequest, context: DeployContext): Promise<Deployed> {
  const { dryRun, offline } = input;
  const settings = agentSettingsOf(input, context.paths);
  const plane = new ControlPlane(context, settings.secretValues);
  const reach = { platform: !dryRun, services: !dryRun && !offline };
  const checks = await preflight({ input, agent: settings, plane, reach }, context);
  if (dryRun) return { checks, requests: rehearse(plane, input, settings), warnings: [] };

  const faults = checks.filter(({ status }) => status === "failed");
  if (faults.length > 0) {
    const lines = faults.map(({ check, message, fix }) => `${check}: ${message} ${fix ?? ""}`);
    const head = `${plural(faults.length, "check")} failed, and nothing was deployed.`;
    throw new AlmanacError("PREFLIGHT_FAILED", [head, ...lines].join("\n"), { checks: faults });
  }
  const { zip, warnings } = await packageFor(input, settings, context);
  const user = await identityOf(await plane.token());
  const done = await new Rollout(plane, input, context.progress).run(settings, zip, user);
  const agent = summaryOf(plane, done.agent);
  const result = { checks, agent, updated: done.updated, warnings: [...warnings, ...done.warnings] };
  if (input.skipSmoke) return result;

  const url = done.agent.url && plane.trustedUrl(done.agent.url);
  if (!url) {
    const why = agent.url
      ? `${agent.url} is not on the control plane's host, so it was sent no token`
      : "AgentOps gave no URL";
    return {
      ...result,
      warnings: [...result.warnings, `The agent was not tested: ${why}. Test it with: almanac deploy smoke --url URL`],
    };
  }
  const token = settings.settings.jwtIssuer === undefined ? settings.settings.token : await plane.token();
  const { status, turns } = await smokeTest({ urls: [url], token }, context);
  const smoke = { status, turns: turns.map((turn) => ({ ...turn, detail: plane.scrub(turn.detail) })) };
  if (status !== "failed") return { ...result, smoke };
  const log = await logOf(plane, done.agent, USUAL_LOG_LINES).catch(() => []);
  return { ...result, smoke, findings: diagnose([...log, ...smoke.turns.map(({ detail }) => detail)].join("\n")) };
}

async function packageFor(
  { launcher }: DeployInput,
  { settings, podStore }: AgentSettings,
  context: DeployContext,
): Promise<{ zip: Uint8Array<ArrayBuffer>; warnings: string[] }> {
  const folder = await newScratchFolder("deploy");
  try {
    const { invoke, signal } = context;
    const { out, warnings } = await writePackage(
      { target: "agentops", includeStore: false, launcher },
      { settings: { ...settings, store: podStore }, paths: new PathScope(folder, undefined), invoke, signal },
    );
    // Preflight has spoken of the driver.
    return {
      zip: new Uint8Array(await readFile(out)),
      warnings: warnings.filter((text) => !text.includes("TERADATA_DRIVER")),
    };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The writes of a first deployment. What only the platform or the token can tell is in angle brackets. */
function rehearse(plane: ControlPlane, input: DeployInput, settings: AgentSettings): Deployed["requests"] {
  const release = `${input.name}-<you>-<random>`;
  const lengths = Object.entries(settings.secret).map(([name, { length }]) => [
    name,
    `<${plural(length, "character")}>`,
  ]);
  return [
    definitionRequest(release),
    ...(hasSecrets(settings) ? [secretRequest(release, Object.fromEntries(lengths))] : []),
    agentRequest(input, settings, release, "<the definition's id>"),
  ].map((request) => ({ route: request.route, ...plane.addressOf(request), body: request.body }));
}
