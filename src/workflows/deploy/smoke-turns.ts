import { randomBytes } from "node:crypto";
import { z } from "zod";
import { type AgentAnswer, type AgentClient, AgentFault } from "./agent-client.ts";

export const SmokeTurn = z.object({
  check: z.enum(["answers", "remembers", "isolates"]),
  status: z.enum(["passed", "failed", "skipped"]),
  url: z.string(),
  detail: z.string(),
});
export type SmokeTurn = z.infer<typeof SmokeTurn>;

const ORDINALS = ["first", "second", "third", "fourth", "fifth"];
const Listed = z.object({ total: z.number() });

/** There is nothing to ask about, which is no fault of the agent's. */
class EmptyStore extends Error {}

/** A chat model may look a feature up by itself, so only the catalog's own citations show memory. */
const citesUnaided = ({ citations, model }: AgentAnswer, feature: string): boolean =>
  model === undefined && citations.some(({ name }) => name === feature);

/**
 * Three turns, each of which builds on the one before. The second asks for a dataset under a name that nobody could
 * guess, so that even an agent with a chat model can know it only by remembering. A dataset is only ever proposed.
 */
class Script {
  readonly #marker = `smoke_${randomBytes(6).toString("hex")}`;
  #conversation = "";
  #feature = "";
  #pointer = "";
  #proposed = false;

  async answers(agent: AgentClient): Promise<string> {
    const { answer, citations, session_id } = await agent.invoke({ input: { message: "Which features are there?" } });
    // A platform may pass on only the agent's own routes.
    const total = Listed.safeParse((await agent.send("/api/feature.list", { limit: 1 })).body).data?.total;
    const at = citations.slice(0, ORDINALS.length).findIndex(({ kind }) => kind === "feature");
    const name = citations[at]?.name;
    if (name === undefined) {
      if (total === undefined ? answer.startsWith("I found no features") : total === 0) throw new EmptyStore();
      throw new AgentFault("Asked which features there are, it named none. Check its store, and its chat model.");
    }
    if (total !== undefined && (await agent.send("/api/feature.show", { name })).status !== 200) {
      throw new AgentFault(`It named the feature "${name}", which its store does not have.`);
    }
    [this.#conversation, this.#feature, this.#pointer] = [session_id, name, `the ${ORDINALS[at]} one`];
    return `It named "${name}", which ${total === undefined ? "it cites from its catalog" : "its store has"}.`;
  }

  async remembers(agent: AgentClient): Promise<string> {
    const content = `Build a dataset called ${this.#marker} with ${this.#pointer}`;
    const answer = await agent.invoke({
      input: { messages: [{ role: "user", content }] },
      config: { configurable: { thread_id: this.#conversation } },
    });
    this.#proposed = answer.proposal !== undefined;
    const recalled = citesUnaided(answer, this.#feature) || answer.proposal?.input.features.includes(this.#feature);
    if (recalled) return `It took "${this.#pointer}" to mean "${this.#feature}".`;
    throw new AgentFault(
      `It forgot that "${this.#pointer}" was "${this.#feature}". Replicas need one store on PostgreSQL or Teradata, and the right to write its working state.`,
    );
  }

  async isolates(agent: AgentClient): Promise<string> {
    const answer = await agent.invoke({ input: { message: `Add ${this.#pointer} to the dataset` } });
    const leaked =
      answer.session_id === this.#conversation ||
      JSON.stringify(answer).includes(this.#marker) ||
      // No dataset is proposed of an attached store's feature, so the marker was not kept.
      (!this.#proposed && citesUnaided(answer, this.#feature));
    if (!leaked) return "A fresh conversation knew nothing of the first.";
    throw new AgentFault("A fresh conversation knew what was said in the first. Let nobody use this agent.");
  }
}

/** The agents take the turns in rotation. After one that does not pass, the rest are skipped. */
export async function takeTurns(
  agents: readonly AgentClient[],
  onTurn: (done: number, check: string) => void,
): Promise<SmokeTurn[]> {
  const script = new Script();
  const turns: SmokeTurn[] = [];
  for (const [at, check] of SmokeTurn.shape.check.options.entries()) {
    const agent = agents[at % agents.length] as AgentClient;
    const note = (status: SmokeTurn["status"], detail: string): void =>
      void turns.push({ check, status, url: agent.url, detail });
    if (turns.some(({ status }) => status !== "passed")) {
      note("skipped", "It needs the turn before.");
      continue;
    }
    onTurn(at, check);
    try {
      note("passed", await script[check](agent));
    } catch (error) {
      if (error instanceof AgentFault) note("failed", error.message);
      else if (error instanceof EmptyStore) note("skipped", "The agent answers, but its store has no feature yet.");
      else throw error;
    }
  }
  return turns;
}
