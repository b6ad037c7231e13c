import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { serveTls } from "./tls.ts";

const SCOPE = "openid offline_access";

/** A real OpenID provider on 127.0.0.1, with a public client `almanac`. It rotates refresh tokens, and ends a grant when one is reused. */
export async function startIssuer(identity?) {
  const state = {
    /** The grant type of each token request. */
    grants: [] as string[],
    /** Answers, as [status, error], that the next token requests get in place of the provider's. */
    planted: [] as [number, string][],
  };
  const listener = (request, response) => {
    const [status, error] = (request.url === "/token" && state.planted.shift()) || [];
    if (!status) return void handle(request, response);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error }));
  };
  const { url, close } = identity ? await serveTls(identity, listener) : await servePlain(listener);
  const provider = new Provider(url, {
    clients: [
      {
        client_id: "almanac",
        token_endpoint_auth_method: "none",
        id_token_signed_response_alg: "ES256",
        grant_types: ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"],
        response_types: [],
        redirect_uris: [],
      },
    ],
    jwks: { keys: [generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["test"] },
    features: { deviceFlow: { enabled: true }, revocation: { enabled: true }, devInteractions: { enabled: false } },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: { AccessToken: 3600, DeviceCode: 600, Grant: 86_400, IdToken: 3600, RefreshToken: 86_400 },
    rotateRefreshToken: true,
  });
  provider.on("grant.success", (context) => state.grants.push(String(context.oidc.params?.grant_type)));
  provider.use(async (context, next) => {
    await next();
    // The provider names no interval, which means five seconds.
    if (context.path === "/device/auth" && context.status === 200) context.body.interval = 0.05;
  });
  const handle = provider.callback();

  async function decide(userCode: string, outcome: (code) => object | Promise<object>) {
    const code = await provider.DeviceCode.findByUserCode(userCode.replace("-", ""));
    await Object.assign(code, await outcome(code)).save();
  }
  return {
    url,
    close,
    state,
    takes: async (token) => (await provider.AccessToken.find(token)) !== undefined,
    /** What the user does in the browser. */
    approve: (userCode) =>
      decide(userCode, async ({ params }) => {
        const grant = new provider.Grant({ accountId: "ann", clientId: "almanac" });
        grant.addOIDCScope(SCOPE);
        return { accountId: "ann", grantId: await grant.save(), scope: params.scope };
      }),
    deny: (userCode) => decide(userCode, () => ({ error: "access_denied" })),
  };
}

async function servePlain(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
