import { AlmanacError } from "../../../kernel/errors.ts";
import { readJsonObject } from "../../../kernel/settings.ts";
import { didYouMean, quoteList } from "../../../kernel/text.ts";

/**
 * UNVERIFIED: every method and path of the control plane, below `agentopsUrl`. Teradata's guides show the calls of its
 * SDK, but not what they send. The setting `agentopsRoutes` replaces any of these.
 */
const unverifiedRoutes = {
  listDefinitions: "GET /agent_definitions?include_failed=true&limit=100&offset={offset}",
  createDefinition: "POST /agent_definitions",
  getDefinition: "GET /agent_definitions/{id}",
  archiveDefinition: "DELETE /agent_definitions/{id}",
  listSecrets: "GET /secrets?limit=100&offset={offset}",
  createSecret: "POST /secrets",
  deleteSecret: "DELETE /secrets/{id}",
  listAgents: "GET /agents?limit=100&offset={offset}",
  createAgent: "POST /agents",
  getAgent: "GET /agents/{id}",
  updateAgent: "PUT /agents/{id}",
  deleteAgent: "DELETE /agents/{id}",
  agentLogs: "GET /agents/{id}/logs?tail_lines={lines}",
  /** The names of the two parts of createDefinition's form. */
  definitionPart: "request",
  zipPart: "file",
} as const;

export type Routes = Readonly<Record<keyof typeof unverifiedRoutes, string>>;
export type RouteName = Exclude<keyof Routes, `${string}Part`>;
export type RouteValues = Readonly<Partial<Record<"id" | "offset" | "lines", string | number>>>;

const placeholdersOf = (route: string): string[] => route.match(/\{[^}]*\}/g) ?? [];

/** @throws {AlmanacError} `INVALID_SETTING` for a file with an unknown name or a malformed route. */
export function loadRoutes(file: string | undefined): Routes {
  if (file === undefined) return unverifiedRoutes;
  const given = readJsonObject(file, `{ "listAgents": "GET /api/v1/agents" }`);
  const names = Object.keys(unverifiedRoutes);
  for (const [name, route] of Object.entries(given)) {
    if (!names.includes(name)) {
      const hint = didYouMean(name, names) || ` The names are ${quoteList(names, "and", names.length)}.`;
      throw new AlmanacError("INVALID_SETTING", `Unknown route "${name}" in ${file}.${hint}`);
    }
    const ours = unverifiedRoutes[name as keyof Routes];
    const form = name.endsWith("Part") ? /^[\w-]+$/ : /^(GET|POST|PUT|PATCH|DELETE) \/[^\s#]*$/;
    const fits =
      typeof route === "string" &&
      form.test(route) &&
      route.includes("{id}") === ours.includes("{id}") &&
      placeholdersOf(route).every((placeholder) => ours.includes(placeholder));
    if (!fits) throw new AlmanacError("INVALID_SETTING", `"${name}" in ${file} must have the form of "${ours}".`);
  }
  return { ...unverifiedRoutes, ...given };
}

/** A path starts with a slash and is appended as text, so no route or value can lead to another origin. */
export function addressOf(base: URL, route: string, values: RouteValues = {}): { method: string; url: string } {
  const [method = "", path = ""] = route.split(" ");
  const filled = path.replaceAll(/\{(id|offset|lines)\}/g, (_, name: keyof RouteValues) =>
    encodeURIComponent(values[name] ?? ""),
  );
  return { method, url: `${base.origin}${base.pathname.replace(/\/+$/, "")}${filled}` };
}
