import { operations } from "../app.ts";
import { AlmanacError } from "../kernel/errors.ts";
import { isLoopback } from "../kernel/loopback.ts";
import type { Operation } from "../kernel/operation.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { mcpEndpoint } from "../mcp/http.ts";
import { Admission } from "./admission.ts";
import { agentInfo, invokeRoute } from "./agent.ts";
import { BodyAllowance } from "./allowance.ts";
import { API_PATH, apiRoute } from "./api.ts";
import type { AuditLog } from "./audit.ts";
import { type Authenticator, METADATA_PATH } from "./auth.ts";
import { Calls } from "./calls.ts";
import { type Exchange, JSON_TYPE } from "./exchange.ts";
import { shuttingDown } from "./failure.ts";
import { healthCheck, STOPPING } from "./health.ts";
import type { ServedStore } from "./logons.ts";
import type { Metrics } from "./metrics.ts";
import { openApiDocument } from "./openapi.ts";
import type { OriginCheck } from "./origins.ts";
import { ASSETS_PATH, WebApp } from "./web-app.ts";
import { answerWith } from "./web-bridge.ts";

type Route = (exchange: Exchange) => Promise<void> | void;

export interface RouterParts {
  readonly store: ServedStore;
  readonly settings: Settings;
  readonly cwd: string;
  readonly origins: OriginCheck;
  readonly auth: Authenticator;
  readonly audit: AuditLog;
  readonly metrics: Metrics;
}

export interface Router {
  readonly answer: Route;
  /** From now on every request gets 503. */
  readonly stop: () => void;
  readonly close: () => Promise<void>;
}

function notFound(): never {
  throw new AlmanacError(
    "NOT_FOUND",
    "Nothing is served at that path. The API is under /api/, and /openapi.json describes it.",
  );
}

function turnAway(exchange: Exchange): void {
  exchange.response.setHeader("connection", "close");
  if (exchange.path !== "/health") throw shuttingDown();
  exchange.sendJson(STOPPING, 503);
}

export function createRouter({ store, settings, cwd, origins, auth, audit, metrics }: RouterParts): Router {
  const served = (operations as readonly Operation[]).filter(({ terminalOnly }) => !terminalOnly);
  const calls = new Calls(served, store.invoke, audit, metrics);
  const admission = new Admission(settings, auth, audit);
  const bodyLimit = new BodyAllowance(settings, "bodyLimit");
  const limits = { bodyLimit, uploadLimit: new BodyAllowance(settings, "uploadLimit") };
  const parts = { limits, cwd, calls, auth, admission };
  const api = apiRoute(parts);
  const mcp = mcpEndpoint({
    operations,
    settings,
    cwd,
    invoke: (name, input, options, { address, credential }) =>
      calls.invoke(name, input, options, { surface: "mcp", address, credential }),
  });
  const closing = new AbortController();
  const health = healthCheck(store, closing.signal);
  let openApi: string | undefined;

  const open =
    (route: Route): Route =>
    (exchange) => {
      exchange.requireMethod("GET");
      return route(exchange);
    };
  const guarded = (route: Route): Route =>
    open(async (exchange) => {
      await admission.admit(exchange);
      return route(exchange);
    });
  const metadata = open((exchange) => exchange.sendJson(auth.metadata(exchange) ?? notFound()));
  const web = new WebApp();
  const page = open((exchange) => web.page(exchange));
  const asset = open(async (exchange) => {
    if (!(await web.asset(exchange))) notFound();
  });
  const routeUnder = (exchange: Exchange): Route => {
    if (exchange.path.startsWith(API_PATH)) return api;
    if (exchange.path.startsWith(ASSETS_PATH)) return asset;
    // The app reads its own paths, which only a browser asks for.
    return exchange.accepts("text/html") ? page : notFound;
  };

  const routes = new Map<string, Route>(
    Object.entries({
      "/": page,
      "/health": open(async (exchange) => {
        const found = await health();
        exchange.sendJson(found, found.status === "ok" ? 200 : 503);
      }),
      [METADATA_PATH]: metadata,
      [`${METADATA_PATH}/mcp`]: metadata,
      "/info": guarded((exchange) => exchange.sendJson(agentInfo(settings))),
      "/invoke": invokeRoute(parts),
      "/metrics": guarded(async (exchange) => exchange.send(200, metrics.contentType, await metrics.text())),
      "/openapi.json": guarded((exchange) =>
        exchange.send(200, JSON_TYPE, (openApi ??= JSON.stringify(openApiDocument(served, settings)))),
      ),
      "/mcp": async (exchange: Exchange) => {
        const caller = await admission.admit(exchange, { surface: "mcp" });
        exchange.standing = exchange.request.headers["mcp-method"] === "subscriptions/listen";
        await answerWith(exchange, bodyLimit, (request) =>
          mcp.fetch(request, { ...caller, address: exchange.address }),
        );
      },
    }),
  );

  let stopping = false;
  const exposed = !isLoopback(settings.host);
  return {
    answer(exchange) {
      const { path } = exchange;
      const route = routes.get(path);
      if (route) exchange.route = path;
      if (stopping) return turnAway(exchange);
      // A load balancer probes by address, not by name.
      if (!(exposed && path === "/health")) origins.checkHost(exchange);
      if (origins.checkOrigin(exchange)) return;
      return (route ?? routeUnder(exchange))(exchange);
    },
    stop() {
      stopping = true;
    },
    close() {
      closing.abort();
      return mcp.close();
    },
  };
}
