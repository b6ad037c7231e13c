import { randomBytes } from "node:crypto";
import { AlmanacError } from "../../../kernel/errors.ts";
import { didYouMean, quoteList, sameName } from "../../../kernel/text.ts";
import { type Agent, type Resource, readAgent, readResource } from "./answers.ts";
import type { ControlPlane } from "./control-plane.ts";
import { type Identity, owns, requireOwner } from "./identity.ts";

const SHORTEST_ID = 7;

export const isGone = ({ status }: Resource): boolean => /^(deleted|terminated|archived)$/.test(status);

/** Names one deployment's definition and secret, so that they can be found again with nothing kept on this machine. */
export function newRelease(name: string, mark: string): string {
  return `${name}-${mark}-${randomBytes(3).toString("hex")}`;
}

export async function listAgents(plane: ControlPlane): Promise<Agent[]> {
  return (await plane.list("listAgents", readAgent)).filter((agent) => !isGone(agent));
}

/**
 * By name, by id, or by the start of an id. Where users share a name, it means one's own.
 *
 * @throws {AlmanacError} `AMBIGUOUS_NAME`.
 */
export function findAgent(agents: readonly Agent[], wanted: string, user: Identity): Agent | undefined {
  const named = agents.filter(({ name }) => sameName(name, wanted));
  const byId = agents.filter(({ id }) => id === wanted || (wanted.length >= SHORTEST_ID && id.startsWith(wanted)));
  const [first, ...others] =
    [named.filter((agent) => owns(user, agent)), named, byId].find((list) => list.length > 0) ?? [];
  if (!first || others.length === 0) return first;
  const ids = quoteList([first, ...others].map(({ id }) => id));
  throw new AlmanacError("AMBIGUOUS_NAME", `"${wanted}" fits the agents ${ids}. Give one of these ids.`);
}

export function noSuchAgent(agents: readonly Agent[], wanted: string): never {
  const hint =
    didYouMean(
      wanted,
      agents.map(({ name }) => name),
    ) || " To list them, run: almanac deploy status";
  throw new AlmanacError("NOT_FOUND", `AgentOps has no agent "${wanted}".${hint}`);
}

/** A definition or a secret that a deployment made. */
export interface Part extends Resource {
  readonly kind: "definition" | "secret";
}

/** What this user's deployments under a name have made, failed ones too. */
export async function partsOf(plane: ControlPlane, name: string, user: Identity): Promise<Part[]> {
  const start = `${name}-${user.mark}-`;
  const isOurs = (part: Part): boolean =>
    part.name.startsWith(start) && /^[\da-f]{6}$/.test(part.name.slice(start.length)) && !isGone(part);
  const definitions = await plane.list("listDefinitions", readResource);
  const secrets = await plane.list("listSecrets", readResource);
  return [
    ...secrets.map((secret): Part => ({ ...secret, kind: "secret" })),
    ...definitions.map((definition): Part => ({ ...definition, kind: "definition" })),
  ].filter(isOurs);
}

/** The agent that runs on a part, or on the definition that was released with it. */
export function userOf(part: Part, parts: readonly Part[], agents: readonly Agent[]): Agent | undefined {
  const definition = parts.find(({ kind, name }) => kind === "definition" && name === part.name);
  return definition && agents.find(({ definitionId }) => definitionId === definition.id);
}

/**
 * What deploying under a name would replace.
 *
 * @throws {AlmanacError} Where the name is that of an agent that is not this user's, or not Almanac's.
 */
export async function agentToReplace(
  plane: ControlPlane,
  name: string,
  user: Identity,
): Promise<{ agent: Agent | undefined; parts: Part[] }> {
  const named = (await listAgents(plane)).filter((agent) => sameName(agent.name, name));
  const agent = findAgent(named, name, user);
  if (agent) requireOwner(user, agent, "Choose another name.");
  const parts = await partsOf(plane, name, user);
  if (agent && !parts.some(({ id }) => id === agent.definitionId)) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `Your agent "${name}" was not deployed by Almanac, and is left as it is. Choose another name, or remove it.`,
    );
  }
  return { agent, parts };
}

export function removePart(plane: ControlPlane, { kind, id }: Part): Promise<unknown> {
  return plane.send({ route: kind === "secret" ? "deleteSecret" : "archiveDefinition", id });
}

/** Its secret cannot go while it still stands, so this waits. */
export async function removeAgent(plane: ControlPlane, { id, name }: Agent, deadline: number): Promise<void> {
  await plane.send({ route: "deleteAgent", id });
  const gone = await plane.poll(
    deadline,
    async () => (await listAgents(plane)).every((agent) => agent.id !== id) || undefined,
  );
  if (!gone) throw new AlmanacError("TIMEOUT", `AgentOps was told to delete "${name}", and still lists it.`);
}
