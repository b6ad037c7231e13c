import { z } from "zod";
import { deployPackage } from "../package/operation.ts";
import { AGENT_PORT, type AgentSettings, agentInput } from "./agent-settings.ts";
import type { Request } from "./control-plane.ts";

/** The fields are those of Teradata's AgentOps guide, and so are the defaults. */
export const placementInput = {
  namespace: z.string().min(1).default("agentruntime").describe("The Kubernetes namespace"),
  environment: z.string().min(1).default("dev").describe("The platform's name for the stage"),
  replicas: z.number().int().min(1).max(100).default(1).describe("How many pods"),
  memory: z
    .string()
    .regex(/^\d+(\.\d+)?[MG]i?$/, "must be like 2Gi")
    .default("2Gi")
    .describe("Each pod's memory"),
  cpu: z
    .string()
    .regex(/^\d+(\.\d+|m)?$/, "must be like 1000m")
    .default("1000m")
    .describe("Each pod's CPU"),
  nodeType: z.string().min(1).default("default-wl").describe("The kind of node that the pods run on"),
  launcher: deployPackage.input.shape.launcher,
};
export type DeployInput = z.output<z.ZodObject<typeof agentInput & typeof placementInput>>;

/** In `runtime_config`, which the platform repeats: it shows whether an update took the new settings. */
export const RELEASE_VARIABLE = "AGENT_RELEASE";

export function definitionRequest(release: string): Request {
  const body = {
    name: release,
    description: "Answers questions from an Almanac feature store",
    framework: "langgraph",
    framework_template: "passthrough",
    artifacts: { storage_type: "zip" },
    tags: ["almanac"],
  };
  return { route: "createDefinition", body };
}

export function secretRequest(release: string, data: Readonly<Record<string, string>>): Request {
  const body = {
    name: release,
    description: "The secrets of an Almanac agent",
    secret_data: { secret_type: "opaque", opaque_data: { data } },
  };
  return { route: "createSecret", body };
}

export const hasSecrets = ({ secret }: AgentSettings): boolean => Object.keys(secret).length > 0;

export function agentRequest(input: DeployInput, agent: AgentSettings, release: string, definitionId: string): Request {
  const { name, namespace, environment, image, replicas, nodeType, memory, cpu } = input;
  const body = {
    agent_definition_id: definitionId,
    version_identifier: "1",
    deployment_name: name,
    namespace,
    environment,
    engine_type: "DOCKER_RESTFUL",
    // Conversations are kept in the store's own database, and Almanac sends no traces.
    enable_memory: false,
    in_house_observability: false,
    runtime_config: { ...agent.open, ENFORCE_AUTHORIZATION: "true", [RELEASE_VARIABLE]: release },
    runtime_secrets_config: hasSecrets(agent) ? [{ secret_name: release, mount_type: "env" }] : [],
    engine_type_config: {
      docker_image: image,
      replicas,
      node_type: nodeType,
      resources: { memory, cpu },
      service: { type: "ClusterIP", port: AGENT_PORT, target_port: AGENT_PORT },
    },
  };
  return { route: "createAgent", body };
}
