import { AlmanacError, required, toAlmanacError } from "../../../kernel/errors.ts";
import type { CallContext } from "../../../kernel/operation.ts";
import { millisecondsOf } from "../../../kernel/settings.ts";
import { spellList } from "../../../kernel/text.ts";
import type { AgentSettings } from "./agent-settings.ts";
import { type Agent, type Resource, readAgent, readResource } from "./answers.ts";
import type { ControlPlane, Request } from "./control-plane.ts";
import { diagnose, spellFinding } from "./diagnosis.ts";
import type { Identity } from "./identity.ts";
import { logOf, USUAL_LOG_LINES } from "./inspect.ts";
import {
  agentToReplace,
  isGone,
  listAgents,
  newRelease,
  type Part,
  removeAgent,
  removePart,
  userOf,
} from "./inventory.ts";
import {
  agentRequest,
  type DeployInput,
  definitionRequest,
  hasSecrets,
  RELEASE_VARIABLE,
  secretRequest,
} from "./requests.ts";

const STAGES = ["upload", "creating", "pending", "building", "pushing", "deploying", "health_check", "active"];

const hasEnded = (seen: Resource): boolean => isGone(seen) || /^(failed|stopped)$/.test(seen.status);

export interface RolledOut {
  readonly agent: Agent;
  readonly updated: boolean;
  readonly warnings: string[];
}

/** One deployment: a new definition and a new secret, then the agent pointed at them. Older ones go once it is active. */
export class Rollout {
  readonly #plane: ControlPlane;
  readonly #input: DeployInput & { timeout: string };
  readonly #progress: CallContext["progress"];
  readonly #deadline: number;
  /** What a failure would leave on the platform. */
  readonly #left: string[] = [];
  /** A write that has had no answer. */
  #unsure: string | undefined;

  constructor(plane: ControlPlane, input: DeployInput & { timeout: string }, progress: CallContext["progress"]) {
    this.#plane = plane;
    this.#input = input;
    this.#progress = progress;
    this.#deadline = Date.now() + millisecondsOf(input.timeout);
  }

  async run(settings: AgentSettings, zip: Uint8Array<ArrayBuffer>, user: Identity): Promise<RolledOut> {
    const { name } = this.#input;
    const { agent: earlier, parts } = await agentToReplace(this.#plane, name, user);
    const release = newRelease(name, user.mark ?? "");
    let touched = false;
    try {
      const definition = await this.#define(release, zip);
      if (hasSecrets(settings)) await this.#write(`the secret ${release}`, secretRequest(release, settings.secret));
      // The platform takes a failed agent no further.
      if (earlier?.status === "failed") {
        touched = true;
        await removeAgent(this.#plane, earlier, this.#deadline);
      }
      const id = touched ? undefined : earlier?.id;
      const request = agentRequest(this.#input, settings, release, definition.id);
      const answer = await this.#write(
        `the agent ${name}`,
        id === undefined ? request : { ...request, route: "updateAgent", id },
      );
      touched = true;
      const agent = await this.#awaitActive(id ?? readAgent(answer).id, release);
      return { agent, updated: earlier !== undefined, warnings: await this.#retire(parts) };
    } catch (error) {
      throw this.#withWhatIsLeft(toAlmanacError(error), earlier !== undefined && !touched);
    }
  }

  async #write(what: string, request: Request): Promise<unknown> {
    const answer = await this.#plane.send(request).catch((error: unknown) => {
      const { status } = toAlmanacError(error).details;
      if (typeof status !== "number" || status >= 500) this.#unsure = what;
      throw error;
    });
    this.#left.push(what);
    return answer;
  }

  #report(stage: string, message: string): void {
    this.#progress({
      done: Math.max(STAGES.indexOf(stage), 0),
      total: STAGES.length - 1,
      message: this.#plane.scrub(message),
    });
  }

  /** Follows a resource until it is in the state `goal`, has failed, or the time is up. */
  async #follow<Seen extends Resource>(look: () => Promise<Seen>, goal: (seen: Seen) => boolean): Promise<Seen> {
    let last: Seen | undefined;
    await this.#plane.poll(this.#deadline, async () => {
      last = await look();
      this.#report(last.status, last.step ?? `${last.name} is ${last.status}`);
      return goal(last) || hasEnded(last) || undefined;
    });
    return required(last, "The state");
  }

  async #define(release: string, zip: Uint8Array<ArrayBuffer>): Promise<Resource> {
    this.#report("upload", `Uploading ${Math.ceil(zip.length / 1e6)} MB`);
    const { id } = readResource(await this.#write(`the definition ${release}`, { ...definitionRequest(release), zip }));
    const look = async (): Promise<Resource> => readResource(await this.#plane.send({ route: "getDefinition", id }));
    const definition = await this.#follow(look, ({ status }) => status === "published");
    if (definition.status === "published") return definition;
    throw this.#failure("definition", definition, "");
  }

  async #awaitActive(id: string, release: string): Promise<Agent> {
    const look = async (): Promise<Agent> => readAgent(await this.#plane.send({ route: "getAgent", id }));
    const agent = await this.#follow(look, ({ status }) => status === "active");
    if (agent.status !== "active") {
      // A pod that never started has no log.
      const log = await logOf(this.#plane, agent, USUAL_LOG_LINES).catch(() => []);
      throw this.#failure("agent", agent, log.join("\n"));
    }
    if (agent.config === undefined || agent.config[RELEASE_VARIABLE] === release) return agent;
    throw new AlmanacError(
      "PLATFORM_FAILED",
      "AgentOps kept the agent's earlier settings, and so its earlier store and secrets. Remove the agent, then deploy it anew.",
    );
  }

  #failure(kind: "definition" | "agent", seen: Resource, log: string): AlmanacError {
    const { name, timeout } = this.#input;
    const said = this.#plane.scrub(seen.error ?? seen.step ?? "").replace(/\.$/, "");
    const findings = diagnose(`${log}\n${said}`);
    const ended = hasEnded(seen);
    const state = ended
      ? `The ${kind}'s status is "${seen.status}"`
      : `After ${timeout}, the ${kind} is still at "${seen.status}"`;
    const more = kind === "agent" ? [`Its log: almanac deploy logs ${name}.`] : [];
    const sentences = [`${state}${said && `: ${said}`}.`, ...findings.map(spellFinding), ...more];
    return new AlmanacError(ended ? "PLATFORM_FAILED" : "TIMEOUT", sentences.join(" "), { findings });
  }

  #withWhatIsLeft({ code, message, details }: AlmanacError, earlierStands: boolean): AlmanacError {
    const left = [...this.#left, ...(this.#unsure ? [`perhaps ${this.#unsure}`] : [])];
    const removal = `almanac deploy remove ${this.#input.name} --confirm`;
    const next = earlierStands
      ? `Your earlier agent stands. The next deployment that succeeds clears the rest; to remove all, run: ${removal}`
      : `Deploy again, or remove all with: ${removal}`;
    const state = left.length === 0 ? "Nothing was left on AgentOps." : `Left on AgentOps: ${spellList(left)}. ${next}`;
    return new AlmanacError(code, `${code === "CANCELLED" ? "Cancelled." : message}\n${state}`, { ...details, left });
  }

  /** The agent is up, so a failure here is only a warning. */
  async #retire(parts: readonly Part[]): Promise<string[]> {
    try {
      const agents = parts.length > 0 ? await listAgents(this.#plane) : [];
      for (const part of parts) if (!userOf(part, parts, agents)) await removePart(this.#plane, part);
      return [];
    } catch (error) {
      return [
        `An earlier definition or secret is left, for the next deployment or removal to clear. ${toAlmanacError(error).message}`,
      ];
    }
  }
}
