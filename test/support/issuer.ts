import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { onTestFinished } from "vitest";

export const AUDIENCE = "https://features.example";
export const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** An issuer of JWTs on loopback, for one test. `sign` gives a request's headers. */
export async function startIssuer(metadataPath = "/realm/.well-known/openid-configuration") {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const jwk = { ...(await exportJWK(publicKey)), kid: "one" };
  const pages = new Map([["/keys", { keys: [jwk] }]]);
  const server = createServer(({ url }, response) => {
    response.writeHead(pages.has(url) ? 200 : 404).end(JSON.stringify(pages.get(url)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const jwtIssuer = `${origin}/realm`;
  pages.set(metadataPath, { issuer: jwtIssuer, jwks_uri: `${origin}/keys` });
  const claims = { iss: jwtIssuer, aud: AUDIENCE, sub: "ada", exp: Date.now() / 1000 + 600, scope: "almanac:read" };
  const sign = async (changes, key = privateKey, alg = "ES256") =>
    bearer(await new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg, kid: "one" }).sign(key));
  return { settings: { jwtIssuer, jwtAudience: AUDIENCE }, origin, claims, jwk, sign };
}
