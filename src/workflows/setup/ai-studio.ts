import { decodeJwt } from "jose";
import type { Machine } from "../../kernel/machine.ts";
import type { Settings } from "../../kernel/settings-table.ts";

/** What a notebook on Teradata AI Studio can tell from its variables. The session's token is short-lived, and is not kept. */
export interface AiStudio {
  readonly site: string | undefined;
  /** The database user. */
  readonly user: string | undefined;
  readonly modelUrl: string | undefined;
  readonly agentopsUrl: string | undefined;
  readonly oauthClient: string | undefined;
}

/** `OAUTH_ACCESS_TOKEN` alone is too common a name to tell the platform by. */
export function aiStudioIn({ JH_FQDN, TD_LITELLM_BASE_URL, OAUTH_ACCESS_TOKEN }: Machine["env"]): AiStudio | undefined {
  const host = /^[a-z\d][a-z\d.-]*(:\d+)?$/i.test(JH_FQDN ?? "") ? JH_FQDN : undefined;
  if (!host && !TD_LITELLM_BASE_URL) return undefined;
  const site = host?.split(/[.:]/)[0]?.toUpperCase();
  const gateway = host && `https://${host}/one-td`;
  return {
    site,
    user: userOf(OAUTH_ACCESS_TOKEN),
    // The platform's own address for its models is plain HTTP, which would show the key to the cluster.
    modelUrl: gateway ? `${gateway}/litellm` : TD_LITELLM_BASE_URL,
    agentopsUrl: gateway,
    oauthClient: site && `onetd-${site}`,
  };
}

/** Fills what is not set. An address or a client is of use only beside its model or its issuer. */
export function withAiStudio(settings: Settings, studio: AiStudio | undefined): Settings {
  return {
    ...settings,
    agentopsUrl: settings.agentopsUrl ?? studio?.agentopsUrl,
    modelUrl: settings.modelUrl ?? (settings.model && studio?.modelUrl),
    oauthClient: settings.oauthClient ?? (settings.oauthIssuer && studio?.oauthClient),
  };
}

function userOf(token = ""): string | undefined {
  try {
    const { preferred_username: name, sub } = decodeJwt(token);
    return typeof name === "string" ? name : sub;
  } catch {
    return undefined;
  }
}
