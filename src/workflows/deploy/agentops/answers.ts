import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { type Fields, fieldsOf, isObject } from "../../../kernel/json.ts";

// Only a few answers of the control plane are published, so these take what they know and pass over the rest.

const unwrapped = (value: unknown): Fields => fieldsOf(isObject(fieldsOf(value).data) ? fieldsOf(value).data : value);

function textIn(fields: Fields, ...names: string[]): string | undefined {
  const found = names
    .map((name) => fields[name])
    .find((value) => /^(string|number)$/.test(typeof value) && value !== "");
  return found === undefined ? undefined : String(found as string | number);
}

function unreadable(what: string): never {
  throw new AlmanacError(
    "PLATFORM_FAILED",
    `AgentOps answered without ${what}. Check that agentopsUrl is the control plane's, and correct its routes with agentopsRoutes.`,
  );
}

/** A definition, a secret or an agent. */
export interface Resource {
  readonly id: string;
  readonly name: string;
  readonly status: string;
  readonly owner?: string | undefined;
  readonly step?: string | undefined;
  readonly error?: string | undefined;
}

export const AgentSummary = z.object({
  name: z.string(),
  id: z.string(),
  status: z.string(),
  owner: z.string().optional(),
  step: z.string().optional(),
  error: z.string().optional(),
  url: z.string().optional(),
});

export interface Agent extends z.infer<typeof AgentSummary> {
  readonly definitionId: string | undefined;
  /** Its `runtime_config`, which can hold the secrets of those who did not know better. Never show it. */
  readonly config: Fields | undefined;
}

export function readResource(answer: unknown): Resource {
  const fields = unwrapped(answer);
  return {
    id: textIn(fields, "id", "agent_id", "deployment_id") ?? unreadable("an id"),
    name: textIn(fields, "deployment_name", "name") ?? "",
    status: textIn(fields, "status", "state")?.toLowerCase() ?? "unknown",
    owner: textIn(fields, "created_by"),
    step: textIn(fields, "current_step"),
    error: textIn(fields, "error_message") ?? textIn(fieldsOf(fields.latest_version), "error_message"),
  };
}

export function readAgent(answer: unknown): Agent {
  const fields = unwrapped(answer);
  return {
    ...readResource({ ...fields, id: fields.agent_id ?? fields.id }),
    url: textIn(fields, "agent_url"),
    definitionId: textIn(fields, "agent_definition_id"),
    config: isObject(fields.runtime_config) ? fields.runtime_config : undefined,
  };
}

/** A bare list, or the one list in an object. Anything else must not pass for an empty one. */
export function readPage(answer: unknown): { items: unknown[]; total: number | undefined } {
  if (Array.isArray(answer)) return { items: answer, total: undefined };
  const fields = unwrapped(answer);
  const lists = Object.values(fields).filter((value): value is unknown[] => Array.isArray(value));
  const items = lists.find((list) => list.some(isObject)) ?? lists[0] ?? unreadable("a list");
  return { items, total: typeof fields.total === "number" ? fields.total : undefined };
}

/** Text, a list of lines, or either for each pod. */
export function readLog(answer: unknown): string {
  if (typeof answer === "string") return answer;
  if (Array.isArray(answer)) return answer.map(readLog).join("\n");
  const fields = unwrapped(answer);
  const inner = fields.logs ?? fields.lines ?? fields.log ?? fields.pods ?? fields.content;
  if (inner === undefined) return answer === undefined ? "" : JSON.stringify(answer);
  return readLog(isObject(inner) ? Object.values(inner) : inner);
}

/** What an error's body says. A list of invalid fields also repeats their values, which are left out. */
export function readComplaint(answer: unknown): string {
  if (typeof answer === "string") return answer;
  if (Array.isArray(answer)) return answer.map(readComplaint).join("; ");
  const fields = fieldsOf(answer);
  const place = Array.isArray(fields.loc) ? `${fields.loc.join(".")}: ` : "";
  const inner = fields.detail ?? fields.error;
  const request = textIn(fields, "request_id");
  const said = textIn(fields, "message", "msg") ?? (inner === undefined ? "" : readComplaint(inner));
  return `${place}${said}${request === undefined ? "" : ` (request ${request})`}`;
}
