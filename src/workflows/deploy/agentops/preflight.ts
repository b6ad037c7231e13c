import { throwIfCancelled } from "../../../kernel/errors.ts";
import { isLoopback } from "../../../kernel/loopback.ts";
import type { CallContext } from "../../../kernel/operation.ts";
import {
  isTeradataUrl,
  isTrinoUrl,
  type Settings,
  settingNames,
  settingsTable,
  variableOf,
} from "../../../kernel/settings-table.ts";
import { logonVariablesOf } from "../../../kernel/store-url.ts";
import { didYouMean, plural } from "../../../kernel/text.ts";
import { type Diagnose, type Finding, failed, failureOf, ok, skipped, warning } from "../../doctor/check.ts";
import type { CheckName, CheckResult } from "../../doctor/result.ts";
import { type AgentInput, type AgentSettings, PACKAGED } from "./agent-settings.ts";
import { type ControlPlane, NEW_TOKEN } from "./control-plane.ts";
import { type Identity, identityOf } from "./identity.ts";
import { agentToReplace } from "./inventory.ts";

export interface DeployContext extends CallContext {
  readonly diagnose: Diagnose;
}

export interface Flight {
  readonly input: AgentInput;
  readonly agent: AgentSettings;
  readonly plane: ControlPlane;
  /** What may be called: AgentOps, and the agent's own database and models. */
  readonly reach: { readonly platform: boolean; readonly services: boolean };
}

/** The others are about this machine, or about writing, which the agent does not. */
const DOCTORS_CHECKS: readonly CheckName[] = ["tls", "store", "model", "model-output", "vectors", "mcp"];
/** With the 16 characters of a release, it stays within Kubernetes' 63. */
const NAME = /^[a-z]([a-z\d-]{0,38}[a-z\d])?$/;
const SHORT_LIFE_MINUTES = 30;
const VARIABLES = settingNames.map(variableOf);
const SHORTEST_TOKEN = 32;

const isThisMachine = (url: string): boolean => {
  const { hostname } = new URL(url);
  return hostname === "" || /^(%2f|0\.0\.0\.0$)/i.test(hostname) || isLoopback(hostname);
};

function checkStore({ settings, podStore, secret, open }: AgentSettings): Finding[] {
  if (!URL.canParse(podStore)) {
    return [
      failed(
        "It is not on a server, and a pod has none of this machine's files.",
        "Move it with almanac migrate --to, and give the postgres://, teradata:// or trino:// URL.",
      ),
    ];
  }
  if (isThisMachine(podStore)) {
    return [
      failed(
        `${podStore} is on this machine, which in a pod is the pod itself.`,
        "Give the host that the cluster reaches it at in --database-host.",
      ),
    ];
  }
  const findings = [ok(`The pod will connect to ${podStore}.`)];
  const teradata = isTeradataUrl(podStore);
  const logons = logonVariablesOf(podStore);
  const { trinoPostgres = "" } = settings;
  if (isTrinoUrl(podStore) && (!URL.canParse(trinoPostgres) || isThisMachine(trinoPostgres))) {
    findings.push(
      failed(
        "The agent has no database for its catalog that a pod can reach.",
        "Set ALMANAC_TRINO_POSTGRES in the --env file.",
      ),
    );
  }
  if (settings.databaseLogon === "service" && ![...logons, "ALMANAC_STORE"].some((variable) => variable in secret)) {
    findings.push(
      warning(
        "The agent has no password of its own, and is not given this machine's.",
        `Set ${logons[0]} in the --env file, unless its logon needs none.`,
      ),
    );
  }
  if (settings.databaseLogon === "caller" && settings.stateSecret === undefined) {
    findings.push(
      warning(
        "A caller's conversations will stay in one pod's memory, and end with the logon.",
        "To keep them, set ALMANAC_STATE_SECRET in the --env file.",
      ),
    );
  }
  if (teradata && !("TERADATA_DRIVER" in open || "ALMANAC_TERADATA_DRIVER" in secret)) {
    findings.push(
      failed(
        "The package cannot include Teradata's driver.",
        "Set TERADATA_DRIVER in the --env file to a version of teradatasql, or ALMANAC_TERADATA_DRIVER to its folder in the image.",
      ),
    );
  }
  if (/[?&](ssl(root)?(cert|key|ca|capath|crl)|\w+_file|jws_private_key)=/i.test(podStore)) {
    findings.push(warning("Its URL names a file.", "Make sure that the image has it at that path."));
  }
  return findings;
}

function checkSettings({ settings, faults, open, secret }: AgentSettings): Finding[] {
  const stated = settingNames.filter((name) => variableOf(name) in open && !PACKAGED.includes(name));
  const ofType = (type: RegExp): typeof stated => stated.filter((name) => type.test(settingsTable[name].type));
  const findings = [
    ...faults.map((fault) => failed(fault, "Correct it in --store or in the --env file.")),
    ...ofType(/^url$/)
      .filter((name) => settings[name] !== undefined && isThisMachine(String(settings[name])))
      .map((name) =>
        failed(
          `${variableOf(name)} names this machine, which in a pod is the pod itself.`,
          "Give an address that the cluster reaches.",
        ),
      ),
    ...Object.keys(secret)
      .filter((variable) => /^ALMANAC_(?!MCP_|TERADATA_DRIVER$)/.test(variable) && !VARIABLES.includes(variable))
      .map((variable) =>
        warning(
          `${variable} is no setting.${didYouMean(variable, VARIABLES)}`,
          "Check its spelling in the --env file.",
        ),
      ),
    ...ofType(/^paths?$/).map((name) =>
      warning(`${variableOf(name)} names a path, which is not packaged.`, "Make sure that it holds in the image."),
    ),
  ];
  return findings.length > 0 ? findings : [ok("All are valid in a pod.")];
}

function checkModel({ settings: { model, modelUrl }, open }: AgentSettings): Finding {
  const name = model ?? open.OPENAI_MODEL_NAME;
  const url = modelUrl ?? open.TD_AI_STUDIO_AI_MODELHUB;
  if (name !== undefined && url !== undefined) return ok(`The agent will use ${name}.`);
  return warning(
    "The agent has no chat model, and is not given this machine's. It will answer from the catalog alone.",
    "For one, set ALMANAC_MODEL, ALMANAC_MODEL_URL and ALMANAC_MODEL_KEY in the --env file.",
  );
}

function checkCallers(
  { token, jwtIssuer, jwtAudience = [], jwtAccess }: Settings,
  user: Identity | undefined,
): Finding {
  const like =
    user?.issuer === undefined
      ? ""
      : ` Yours has the issuer ${user.issuer} and the audience ${user.audiences.join(",") || "(none)"}.`;
  const useJwts = `Set ALMANAC_JWT_ISSUER and ALMANAC_JWT_AUDIENCE in the --env file to those of the platform's tokens.${like}`;
  if (token !== undefined && token.length < SHORTEST_TOKEN) {
    return failed(`ALMANAC_TOKEN has fewer than ${SHORTEST_TOKEN} characters.`, "Make one with: openssl rand -hex 32");
  }
  if (token !== undefined && jwtIssuer === undefined && jwtAudience.length === 0) {
    return warning(
      "They must send ALMANAC_TOKEN, which a gateway that wants the platform's own token would stop.",
      useJwts,
    );
  }
  if (jwtIssuer === undefined || jwtAudience.length === 0) {
    return failed("The agent could not verify them, and would not start.", useJwts);
  }
  const takesUser =
    !user || (user.issuer === jwtIssuer && user.audiences.some((audience) => jwtAudience.includes(audience)));
  if (!takesUser) return warning("The agent would refuse your own token.", useJwts);
  return jwtAccess === "none"
    ? warning(
        "Their JWTs must have the scope almanac:read, which the platform's own are unlikely to.",
        "To let in all whom the issuer knows, set ALMANAC_JWT_ACCESS=read in the --env file.",
      )
    : ok(`They must send a JWT from ${jwtIssuer}.`);
}

function checkToken({ names: [name], expiresAt }: Identity, isRenewed: boolean): Finding {
  if (name === undefined)
    return failed("It is no JWT that names a user, so your agents could not be told from others'.", NEW_TOKEN);
  if (isRenewed || expiresAt === undefined) return ok(`You are ${name}.`);
  const minutes = Math.ceil((expiresAt.getTime() - Date.now()) / 60_000);
  if (minutes <= 0) return failed(`It expired at ${expiresAt.toISOString()}.`, NEW_TOKEN);
  const life = `You are ${name} for ${plural(minutes, "more minute")}`;
  return minutes < SHORT_LIFE_MINUTES
    ? warning(`${life}, and a deployment can take longer.`, NEW_TOKEN)
    : ok(`${life}.`);
}

async function checkPlatform({ plane, input: { name } }: Flight, user: Identity): Promise<Finding> {
  const { agent } = await agentToReplace(plane, name, user);
  return ok(agent ? `Your agent "${name}" is ${agent.status}, and would be updated.` : `The name "${name}" is free.`);
}

/** What only matters on the platform, then doctor's checks of the agent's own settings. */
export async function preflight(flight: Flight, { diagnose, settings, signal }: DeployContext): Promise<CheckResult[]> {
  const { input, agent, plane, reach } = flight;
  const notAsked = skipped("It needs the network.");
  let user: Identity | undefined;
  let token = notAsked;
  // A sign-in may have to be renewed, which is a request.
  if (reach.platform || settings.agentopsToken !== undefined) {
    try {
      user = await identityOf(await plane.token());
      token = checkToken(user, settings.agentopsToken === undefined);
    } catch (error) {
      token = failureOf(error);
    }
  }
  const name = NAME.test(input.name)
    ? ok(`"${input.name}" is valid.`)
    : failed(
        "It cannot name a Kubernetes service.",
        "Use up to 40 small letters, digits and hyphens, from a letter to a letter or digit.",
      );
  let platform = reach.platform ? skipped("The token check failed.") : notAsked;
  if (reach.platform && user && token.status !== "failed")
    platform = await checkPlatform(flight, user).catch(failureOf);
  throwIfCancelled(signal);

  const own: Record<string, Finding | Finding[]> = {
    name,
    token,
    platform,
    image: input.image
      ? ok(input.image)
      : warning("None is named, and the platform may have no default.", "Give its Python base image in --image."),
    "pod-store": checkStore(agent),
    "pod-settings": checkSettings(agent),
    "pod-model": checkModel(agent),
    callers: checkCallers(agent.settings, user),
  };
  const results = Object.entries(own).flatMap(([check, found]) =>
    [found].flat().map((finding) => ({ check, ...finding })),
  );
  const usable = agent.faults.length === 0 && URL.canParse(agent.podStore);
  const doctors = usable
    ? await diagnose({ settings: agent.settings }, { only: DOCTORS_CHECKS, offline: !reach.services, signal })
    : [];
  return [...results, ...doctors].map((result: CheckResult) => ({ ...result, message: plane.scrub(result.message) }));
}
