import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { loadSettings } from "../../src/kernel/settings.ts";
import { trustedRoots } from "../../src/kernel/tls.ts";
import { endpointEmbedder } from "../../src/models/embedding-endpoint.ts";
import { openChat } from "../../src/models/open-chat.ts";
import { certificateAuthority, type Identity, serveTls } from "../support/tls.ts";

const folder = mkdtempSync(join(tmpdir(), "almanac-tls-"));
afterAll(() => rmSync(folder, { recursive: true }));
const { bundle, issue } = await certificateAuthority(folder);

async function modelsAt(identity: Identity, caBundle?: string) {
  const { url, close } = await serveTls(identity, (_, response) => {
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({
        choices: [{ message: { role: "assistant", content: "hello" } }],
        data: [{ embedding: [1, 2] }],
      }),
    );
  });
  onTestFinished(close);
  const settings = loadSettings({ given: { model: "m", modelUrl: url, caBundle } });
  return {
    chat: async () => (await openChat(settings)).reply([], {}),
    embed: () => endpointEmbedder({ model: "m", url, key: undefined }, settings).embed(["a"]),
  };
}

test("caBundle is trusted for chat and embeddings, beside the usual roots", async () => {
  const { chat, embed } = await modelsAt(await issue(), bundle);
  expect((await chat()).content).toBe("hello");
  expect(await embed()).toEqual([Float32Array.of(1, 2)]);
  expect((await trustedRoots(bundle)).length).toBeGreaterThan(rootCertificates.length);
});

const garbled = join(folder, "garbled.pem");
writeFileSync(garbled, "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----");

test.each([
  ["an unknown issuer", {}, undefined, /issuer that is not trusted\. Set caBundle/],
  ["the wrong host", { host: "models.example" }, bundle, /is for models\.example, not for 127\.0\.0\.1\. Put a name/],
  ["expiry", { days: -1 }, bundle, /has expired\. Have the server's owner renew/],
  ["a missing bundle", {}, join(folder, "none.pem"), /none\.pem cannot be read/],
  ["a garbled bundle", {}, garbled, /does not hold certificates/],
])("%s is named with its fix", async (_, certificate, caBundle, message) => {
  const { chat, embed } = await modelsAt(await issue(certificate), caBundle);
  await expect(chat()).rejects.toThrow(message);
  await expect(embed()).rejects.toThrow(message);
});
