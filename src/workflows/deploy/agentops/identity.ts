import { createHash } from "node:crypto";
import { AlmanacError } from "../../../kernel/errors.ts";

const NAME_CLAIMS = ["preferred_username", "username", "upn", "email", "sub"];

/** Who a token says that its holder is. The platform verifies it; we read it only to keep to the holder's own agents. */
export interface Identity {
  /** Which of these the platform records as `created_by` is not published. None, for a token that is no JWT. */
  readonly names: readonly string[];
  /** Short and stable, to mark what has no owner of its own: the platform records definitions as made by "system". */
  readonly mark: string | undefined;
  readonly issuer: string | undefined;
  readonly audiences: readonly string[];
  readonly expiresAt: Date | undefined;
}

const texts = (values: readonly unknown[]): string[] =>
  values.filter((value): value is string => typeof value === "string" && value !== "");

export async function identityOf(token: string): Promise<Identity> {
  const { decodeJwt } = await import("jose");
  let claims: Record<string, unknown> = {};
  try {
    claims = decodeJwt(token);
  } catch {
    // Such a token names nobody.
  }
  const names = texts(NAME_CLAIMS.map((claim) => claims[claim]));
  const steadiest = names.at(-1);
  return {
    names,
    mark: steadiest && createHash("sha256").update(steadiest).digest("hex").slice(0, 8),
    issuer: texts([claims.iss])[0],
    audiences: texts([claims.aud].flat()),
    expiresAt: typeof claims.exp === "number" ? new Date(claims.exp * 1000) : undefined,
  };
}

export function owns({ names }: Identity, { owner }: { owner?: string | undefined }): boolean {
  return owner !== undefined && names.includes(owner);
}

/** @throws {AlmanacError} `ACCESS_DENIED` for another user's agent, and for one whose owner cannot be told. */
export function requireOwner(user: Identity, agent: { name: string; owner?: string | undefined }, next: string): void {
  if (owns(user, agent)) return;
  const untold = `Whose agent "${agent.name}" is cannot be told`;
  const why =
    agent.owner === undefined
      ? `${untold}: AgentOps does not say who made it`
      : user.names.length === 0
        ? `${untold}: your token names no user`
        : `The agent "${agent.name}" belongs to ${agent.owner}, and you are ${user.names[0]}`;
  throw new AlmanacError("ACCESS_DENIED", `${why}. Nothing was changed. ${next}`);
}
