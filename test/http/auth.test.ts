import { generateKeyPair, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { AUDIENCE, bearer, startIssuer } from "../support/issuer.ts";
import { refused } from "../support/store.ts";
import { eventsOf, expectFailure, serve, smallStore } from "./support.ts";

const TOKEN = "0123456789abcdef".repeat(2);
const DESCRIBE = { target: "p", description: "x" };

test("another address needs credentials that are worth the name", async () => {
  const context = await smallStore();
  for (const [settings, fragment] of [
    [{ host: "0.0.0.0" }, "ALMANAC_TOKEN"],
    [{ host: "::" }, "ALMANAC_TOKEN"],
    [{ token: "short" }, "32 characters"],
    [{ jwtIssuer: "https://login.example" }, "--jwt-audience"],
    [{ jwtIssuer: "http://login.example", jwtAudience: "a" }, "https"],
  ]) {
    await refused(serve(context, settings), "INVALID_SETTING", fragment);
  }

  const { call, get } = await serve(context, { host: "0.0.0.0", token: TOKEN });
  for (const path of ["/mcp", "/metrics", "/openapi.json", "/api/feature.list", "/api/nothing"]) {
    const { headers } = await expectFailure(get(path), 401, "UNAUTHENTICATED");
    expect(headers["www-authenticate"]).toBe('Bearer realm="almanac"');
  }
  for (const wrong of [TOKEN.slice(1), `${TOKEN}0`, TOKEN.toUpperCase()]) {
    const { headers } = await expectFailure(call("feature.list", {}, bearer(wrong)), 401, "UNAUTHENTICATED");
    expect(headers["www-authenticate"]).toContain('error="invalid_token"');
  }
  expect((await call("feature.list", {}, { ...bearer(TOKEN), host: "features.example" })).status).toBe(200);
  await expectFailure(
    call("feature.list", {}, { ...bearer(TOKEN), origin: "https://a.example" }),
    403,
    "ORIGIN_DENIED",
  );
  await expectFailure(call("docs.set", DESCRIBE, bearer(TOKEN)), 403, "ACCESS_DENIED");
  expect((await get("/health")).status).toBe(200);
  await expectFailure(get("/.well-known/oauth-protected-resource"), 404, "NOT_FOUND");
});

test("a JWT must be the issuer's, for this server, and in date", async () => {
  const { settings, sign, claims, jwk } = await startIssuer();
  const { call } = await serve(await smallStore(), settings);
  expect((await call("feature.list", {}, await sign())).status).toBe(200);
  for (const [token, why] of [
    [sign({ exp: Date.now() / 1000 - 60 }), "expired"],
    [sign({ exp: undefined }), '"exp"'],
    [sign({ nbf: Date.now() / 1000 + 300 }), '"nbf"'],
    [sign({ aud: "another" }), '"aud"'],
    [sign({ iss: "https://another.example" }), '"iss"'],
    [sign({ sub: undefined }), "no subject"],
    [sign({ sub: "almanac:token" }), "reserved"],
    [sign({}, (await generateKeyPair("ES256")).privateKey), "signed"],
    [sign({}, Buffer.from(JSON.stringify(jwk)), "HS256"), "signed"],
    [bearer(new UnsecuredJWT(claims).encode()), "signed"],
    [bearer("nonsense"), "signed"],
  ]) {
    await expectFailure(call("feature.list", {}, await token), 401, "UNAUTHENTICATED", why);
  }
});

test("scopes give the access level, never above the server's", async () => {
  const { settings, sign } = await startIssuer("/.well-known/oauth-authorization-server/realm");
  const { call, get, audited } = await serve(await smallStore(), { ...settings, access: "write", publicUrl: AUDIENCE });
  const challenged = async (answer) => (await expectFailure(answer, 403, "ACCESS_DENIED")).headers["www-authenticate"];
  expect(await challenged(call("feature.list", {}, await sign({ scope: "openid" })))).toContain('scope="almanac:read"');
  expect(await challenged(call("docs.set", DESCRIBE, await sign()))).toContain(
    'error="insufficient_scope", scope="almanac:write"',
  );
  const writer = await sign({ sub: "bo", scope: undefined, scp: ["almanac:write"] });
  expect((await call("docs.set", DESCRIBE, writer)).status).toBe(200);
  expect(audited().at(-1)).toMatchObject({ user: "bo", outcome: "succeeded" });
  const purge = { name: "p", purge: true, confirm: true };
  expect(await challenged(call("process.remove", purge, await sign({ scope: "a almanac:admin" })))).toBeUndefined();

  const metadata = "/.well-known/oauth-protected-resource/mcp";
  expect((await get("/mcp")).headers["www-authenticate"]).toContain(`resource_metadata="${AUDIENCE}${metadata}"`);
  expect((await get(metadata)).body).toMatchObject({
    resource: `${AUDIENCE}/mcp`,
    authorization_servers: [settings.jwtIssuer],
    scopes_supported: ["almanac:read", "almanac:write"],
  });
});

test("keys come from a URL too, and an issuer without them is not the caller's fault", async () => {
  const { settings, sign, origin } = await startIssuer("/elsewhere");
  const context = await smallStore();
  const direct = await serve(context, { ...settings, jwksUrl: `${origin}/keys`, token: TOKEN, rateLimit: 1 });
  for (const token of [await sign(), await sign({ sub: "bo" }), bearer(TOKEN)]) {
    expect((await direct.get("/metrics", token)).status).toBe(200);
  }
  const lost = await serve(context, settings);
  await expectFailure(lost.call("feature.list", {}, await sign()), 503, "ISSUER_UNAVAILABLE", "--jwks-url");
});

test("ask streams its steps, keeps subjects' threads apart, and logs what it builds", async () => {
  const { settings, sign } = await startIssuer();
  const { call, audited } = await serve(await smallStore(), { ...settings, access: "write" });
  const [ada, bo] = await Promise.all(["ada", "bo"].map((sub) => sign({ sub, scope: "almanac:write" })));
  const question = { question: "build a dataset called mine with p.v", thread: "t" };
  const events = eventsOf((await call("ask", question, { ...ada, accept: "text/event-stream" })).body);
  expect(events.map(([event]) => event).join(" ")).toMatch(/^(progress )+result$/);
  expect(audited()).toEqual([]);

  const approval = { approve: events.at(-1)[1].proposal.id, thread: "t" };
  await expectFailure(call("ask", approval, bo), 404, "NOT_FOUND");
  await expectFailure(call("ask", approval, await sign()), 403, "ACCESS_DENIED", "almanac:write");
  expect((await call("ask", approval, ada)).status).toBe(200);
  expect(audited().filter(({ outcome }) => outcome === "succeeded")).toMatchObject([
    { user: "ada", operation: "dataset.snapshot", target: { name: "mine" } },
    { user: "ada", operation: "ask" },
  ]);
});
