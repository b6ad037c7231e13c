import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { createLocalJWKSet, exportJWK, generateKeyPair, jwtVerify, SignJWT } from "jose";
import { onTestFinished } from "vitest";

const STEPS = ["pending", "deploying", "active"];

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A stand-in for Teradata AgentOps. Its fields, states and error bodies are those of the public guides; its paths and
 * list shapes are guesses, as Almanac's are. It is its own issuer of tokens, and a gateway to the agents.
 *
 * @param start - Given an agent's variables, gives the URL of its pod.
 */
export async function agentOps({ prefix = "", start } = {}) {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = { keys: [{ ...(await exportJWK(publicKey)), alg: "ES256" }] };
  const platform = {
    definitions: [],
    secrets: [],
    agents: [],
    /** Each request to the control plane, as `METHOD path`. */
    requests: [],
    /** Every body that it answered with. */
    answers: [],
    /** `definition` and `agent`: the error to fail with. `stuck`, `keepsSettings`, `agentUrl`, `log`. */
    faults: {},
    /** Given `METHOD path` and the body, it may give `[status, body, headers]` to answer with. */
    intercept: () => undefined,
    tokenOf: (user, { life = "2h", ...claims } = {}) =>
      new SignJWT({ preferred_username: user, sub: `id-of-${user}`, ...claims })
        .setProtectedHeader({ alg: "ES256" })
        .setIssuer(platform.issuer)
        .setAudience("one-td")
        .setExpirationTime(life)
        .sign(privateKey),
    standing: () => ({
      definitions: platform.definitions.filter(({ status }) => status !== "archived").length,
      secrets: platform.secrets.length,
      agents: platform.agents.filter(({ status }) => status !== "deleted").length,
    }),
  };
  const { definitions, secrets, agents, faults } = platform;
  const pods = new Map();
  const refuse = (status, message) => {
    throw new Refusal(status, message);
  };
  const find = (list, id) => list.find((item) => (item.id ?? item.agent_id) === id) ?? refuse(404, "Not found");
  const page = (name, list, query) => {
    const skip = Number(query.get("offset"));
    return { [name]: list.slice(skip, skip + 2), total: list.length, skip, limit: 2 };
  };
  const mounts = (agent) => (agent.runtime_secrets_config ?? []).map(({ secret_name: name }) => name);
  const live = () => agents.filter(({ status }) => status !== "deleted");
  const withoutData = ({ data, ...secret }) => ({ ...secret, keys: Object.keys(data) });

  function checkDeployable(body) {
    if (find(definitions, body.agent_definition_id).status !== "published") refuse(409, "Definition is not published");
    for (const name of mounts(body)) if (!secrets.some((secret) => secret.name === name)) refuse(422, "No such secret");
  }

  async function advance(agent) {
    const next = STEPS[STEPS.indexOf(agent.status) + 1];
    if (!STEPS.includes(agent.status) || next === undefined) return agent;
    if (next !== "active") return Object.assign(agent, { status: next, current_step: "Creating Kubernetes resources" });
    if (faults.stuck) return agent;
    if (faults.agent) return Object.assign(agent, { status: "failed", error_message: faults.agent });
    const mounted = secrets.filter(({ name }) => mounts(agent).includes(name)).map(({ data }) => data);
    pods.set(agent.deployment_name, await start?.(Object.assign({}, agent.runtime_config, ...mounted)));
    const url = faults.agentUrl ?? `${platform.url}/agents/${agent.deployment_name}`;
    return Object.assign(agent, { status: next, current_step: "Deployment active and healthy", agent_url: url });
  }

  const routes = {
    "GET /agent_definitions": ({ query }) =>
      page(
        "agent_definitions",
        definitions.filter(({ status }) => status !== "archived"),
        query,
      ),
    async "POST /agent_definitions"({ bytes, headers }) {
      const form = await new Response(bytes, { headers: { "content-type": headers["content-type"] } }).formData();
      const made = { ...JSON.parse(form.get("request")), id: randomUUID(), status: "creating", created_by: "system" };
      if (definitions.some(({ name }) => name === made.name)) refuse(409, "Name is taken");
      platform.zip = Buffer.from(await form.get("file").arrayBuffer());
      definitions.push(made);
      return made;
    },
    "GET /agent_definitions/ID"({ id }) {
      const status = faults.definition ? "failed" : "published";
      return Object.assign(find(definitions, id), {
        status,
        latest_version: { version_number: 1, status, error_message: faults.definition ?? null },
      });
    },
    "DELETE /agent_definitions/ID"({ id }) {
      if (live().some((agent) => agent.agent_definition_id === id)) refuse(409, "Definition has active deployments");
      find(definitions, id).status = "archived";
      return { id, message: "archived" };
    },
    "GET /secrets": ({ query }) => page("secrets", secrets.map(withoutData), query),
    "POST /secrets"({ body: { name, secret_data: given }, user }) {
      secrets.push({ id: randomUUID(), name, status: "active", created_by: user, data: given.opaque_data.data });
      return withoutData(secrets.at(-1));
    },
    "DELETE /secrets/ID"({ id }) {
      const secret = find(secrets, id);
      if (live().some((agent) => mounts(agent).includes(secret.name))) refuse(409, "Secret is in use");
      secrets.splice(secrets.indexOf(secret), 1);
      return "";
    },
    "GET /agents": ({ query }) => page("agents", agents, query),
    "POST /agents"({ body, user }) {
      checkDeployable(body);
      agents.push({
        ...body,
        agent_id: randomUUID(),
        status: "pending",
        agent_url: null,
        error_message: null,
        created_by: user,
      });
      return agents.at(-1);
    },
    "GET /agents/ID": ({ id }) => advance(find(agents, id)),
    "PUT /agents/ID"({ id, body }) {
      checkDeployable(body);
      if (find(agents, id).status === "failed") refuse(409, "A failed deployment cannot be updated");
      const taken = faults.keepsSettings ? { agent_definition_id: body.agent_definition_id } : body;
      return Object.assign(find(agents, id), taken, { status: "pending" });
    },
    // It lets anyone delete, so that only Almanac's own refusal protects another user's agent.
    "DELETE /agents/ID": ({ id }) => ({
      deployment_id: id,
      status: Object.assign(find(agents, id), { status: "deleted" }).status,
    }),
    "GET /agents/ID/logs": ({ id }) => ({ deployment_id: find(agents, id).agent_id, logs: faults.log ?? "" }),
  };

  async function answer(request, { pathname, searchParams: query }) {
    if (pathname === "/keys") return [200, keys];
    const { headers, method } = request;
    const bytes = Buffer.concat(await request.toArray());
    const line = `${method} ${pathname.replace("/one-td", "")}`;
    platform.requests.push(line);
    const intercepted = platform.intercept(line, bytes.toString());
    if (intercepted) return intercepted;
    const { payload } = await jwtVerify(headers.authorization?.slice(7), createLocalJWKSet(keys)).catch(() =>
      refuse(401, "Invalid token"),
    );
    const [id] = /[\da-f-]{36}/.exec(pathname) ?? [];
    const route = line.startsWith(`${method} ${prefix}/`) && routes[line.replace(prefix, "").replace(id, "ID")];
    const body = headers["content-type"] === "application/json" ? JSON.parse(bytes) : undefined;
    return [
      200,
      await (route || refuse(404, "Not Found"))({ id, query, body, bytes, headers, user: payload.preferred_username }),
    ];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    const [, name, rest] = /^\/one-td\/agents\/([\w-]+)(\/(?:health|info|invoke))$/.exec(url.pathname) ?? [];
    if (name) {
      if (!pods.get(name)) return void response.writeHead(502).end("Bad Gateway");
      const onward = forward(
        pods.get(name) + rest,
        { method: request.method, headers: request.headers, agent: false },
        (pod) => pod.pipe(response.writeHead(pod.statusCode, pod.headers)),
      );
      return void request.pipe(onward.on("error", () => response.destroy()));
    }
    const [status, body, headers] = await answer(request, url).catch(({ status = 500, message }) => [
      status,
      { error_code: `HTTP_${status}`, message, timestamp: new Date().toISOString(), request_id: "r-1" },
    ]);
    platform.answers.push(typeof body === "string" ? body : JSON.stringify(body));
    response.writeHead(status, headers).end(platform.answers.at(-1));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(platform, {
    url: `${origin}/one-td`,
    issuer: "https://sso.example.com/realm",
    jwksUrl: `${origin}/keys`,
  });
}
