import { z } from "zod";
import { AlmanacError, toAlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { confirmInput, type PlannedStep, PlanResult, planAndConfirm, presentPlan } from "../../../kernel/plan.ts";
import { millisecondsOf } from "../../../kernel/settings.ts";
import { ControlPlane } from "./control-plane.ts";
import { identityOf, owns, requireOwner } from "./identity.ts";
import { agentName, timeoutInput } from "./inputs.ts";
import { findAgent, listAgents, noSuchAgent, partsOf, removeAgent, removePart, userOf } from "./inventory.ts";

export const deployRemove = defineOperation({
  name: "deploy.remove",
  terminalOnly: true,
  writesElsewhere: () => true,
  summary: "Remove your agent from Teradata AgentOps, with its secret and its definition",
  description:
    "It also removes what a failed deployment left. It refuses another user's agent, and one whose owner cannot be told. The store is not touched.",
  effect: "admin",
  effectOf: ({ confirm }) => (confirm ? "admin" : "read"),
  positional: ["name"],
  input: z.strictObject({ name: agentName, timeout: timeoutInput("5 minutes"), ...confirmInput }),
  output: PlanResult,
  examples: [{ name: "shop" }, { name: "shop", confirm: true }],
  async run({ name, timeout, confirm }, context) {
    const deadline = Date.now() + millisecondsOf(timeout);
    const plane = new ControlPlane(context);
    const user = await identityOf(await plane.token());
    const agents = await listAgents(plane);
    const found = findAgent(agents, name, user);
    const parts = await partsOf(plane, found?.name ?? name, user);
    // What a failed deployment left can go, even where somebody else has the name since.
    if (found && parts.length === 0)
      requireOwner(user, found, "Its owner or an administrator can remove it on the platform.");
    if (found && !owns(user, found) && parts.some((part) => userOf(part, parts, [found]))) {
      requireOwner(
        user,
        found,
        "If it is yours, remove it on the platform, then repeat this for its definition and secret.",
      );
    }
    if (!found && parts.length === 0) noSuchAgent(agents, name);

    const agent = found && owns(user, found) ? found : undefined;
    const staying = agents.filter((other) => other !== agent);
    const steps = parts.map((part): PlannedStep => {
      const needing = userOf(part, parts, staying);
      const step = { kind: part.kind, name: part.name };
      return needing
        ? { ...step, action: "none", detail: `the agent "${needing.name}" uses it` }
        : { ...step, action: "remove", perform: () => removePart(plane, part) };
    });
    if (agent) {
      const perform = (): Promise<void> => removeAgent(plane, agent, deadline);
      steps.unshift({
        action: "remove",
        kind: "agent",
        name: agent.name,
        detail: `${agent.id}, ${agent.status}`,
        perform,
      });
    }
    return planAndConfirm(steps, confirm, context).catch((error: unknown) => {
      const { code, message, details } = toAlmanacError(error);
      throw new AlmanacError(
        code,
        `${message} To see what is left, run: almanac deploy remove ${agent?.name ?? name}`,
        details,
      );
    });
  },
  present: presentPlan,
});
