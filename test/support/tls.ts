import { KeyObject, webcrypto } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import * as x509 from "@peculiar/x509";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const newKeys = () => webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
const inDays = (days: number) => new Date(Date.now() + days * 86_400_000);

export interface Identity {
  key: string;
  cert: string;
}

/** A private certificate authority. `bundle` is its root, as a file in `folder`, for the setting `caBundle`. */
export async function certificateAuthority(folder: string, name = "test-root") {
  const keys = await newKeys();
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=${name}`,
    keys,
    signingAlgorithm: algorithm,
    notBefore: inDays(-400),
    notAfter: inDays(4000),
    extensions: [new x509.BasicConstraintsExtension(true, undefined, true)],
  });
  const bundle = join(folder, `${name}.pem`);
  writeFileSync(bundle, root.toString("pem"));

  /** A server's certificate. With `days` below zero it has expired; with another `host` it is the wrong one. */
  async function issue({ host = "127.0.0.1", days = 90 } = {}): Promise<Identity> {
    const own = await newKeys();
    const cert = await x509.X509CertificateGenerator.create({
      subject: `CN=${host}`,
      issuer: root.subject,
      publicKey: own.publicKey,
      signingKey: keys.privateKey,
      signingAlgorithm: algorithm,
      notBefore: inDays(-365),
      notAfter: inDays(days),
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: /^[\d.]+$/.test(host) ? "ip" : "dns", value: host }]),
      ],
    });
    const key = KeyObject.from(own.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
    return { key, cert: cert.toString("pem") };
  }
  return { bundle, issue };
}

/** An HTTPS server on 127.0.0.1. */
export async function serveTls(identity: Identity, listener: RequestListener = (_, response) => response.end("{}")) {
  const server = createServer(identity, listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => {
      server.closeAllConnections();
      server.close();
    },
  };
}
