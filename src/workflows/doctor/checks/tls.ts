import { once } from "node:events";
import { isIP } from "node:net";
import { connect } from "node:tls";
import { clusterAddressOf } from "../../../core/engines/trino/driver/address.ts";
import { throwIfCancelled } from "../../../kernel/errors.ts";
import { isLoopback } from "../../../kernel/loopback.ts";
import { isServerUrl, isTeradataUrl, isTrinoUrl, type Settings } from "../../../kernel/settings-table.ts";
import { plural } from "../../../kernel/text.ts";
import { tlsFaultOf, trustedRoots } from "../../../kernel/tls.ts";
import { type Bench, type Check, type Finding, failed, ok, type Probe, skipped, warning } from "../check.ts";
import { outsideServersOf } from "./mcp.ts";

const DAY_MS = 86_400_000;
const SOON_DAYS = 14;
const NEEDS_NONE = "It is on this machine, and the URL asks for no TLS.";
const UNREACHED = "No handshake took place. The server's own check says why.";

export const tls: Check = {
  uses: /^(caBundle|store|trinoPostgres)$/,
  plan(settings) {
    const probes = endpointsOf(settings).flatMap(([subject, url]): Probe[] => {
      if (url.protocol === "https:") return [{ subject, remote: true, run: (bench) => greet(url, bench) }];
      const plain = warning(`What goes to ${url.host} is not encrypted.`, "Use an https:// URL.");
      return isLoopback(url.hostname) ? [] : [{ subject, run: () => plain }];
    });
    if (isTeradataUrl(settings.store))
      probes.push({ subject: "store", run: () => skipped("Teradata's driver verifies TLS in the store check.") });
    else if (isTrinoUrl(settings.store)) {
      probes.push({ subject: "store", remote: true, run: greetTrino });
      if (settings.trinoPostgres !== undefined) probes.push(postgresProbe("trinoPostgres", "ALMANAC_TRINO_POSTGRES"));
    } else if (isServerUrl(settings.store)) probes.push(postgresProbe("store", "the store's URL"));
    return probes.length > 0 ? probes : "No server on another machine, or with TLS, is set.";
  },
};

function endpointsOf(settings: Settings): (readonly [subject: string, url: URL])[] {
  const names = [
    "modelUrl",
    ...(settings.embeddingModel === "none"
      ? []
      : ({ store: ["embeddingUrl"], chroma: ["embeddingUrl", "chromaUrl"], teradata: ["vectorStoreUrl"] } as const)[
          settings.vectorIndex
        ]),
  ] as const;
  const own = names.flatMap((name) => (settings[name] === undefined ? [] : [[name, new URL(settings[name])] as const]));
  return [...own, ...outsideServersOf(settings).map(({ name, url }) => [`mcp ${name}`, url] as const)];
}

/** Sends no request, and so no credential. */
async function greet({ hostname, port }: URL, { settings, signal }: Bench): Promise<Finding> {
  const host = hostname.replace(/^\[|\]$/g, "");
  const ca = await trustedRoots(settings.caBundle);
  const socket = connect({ host, port: Number(port || 443), ca, ...(isIP(host) === 0 && { servername: host }) });
  try {
    await once(socket, "secureConnect", { signal });
    return judge(host, socket.getPeerCertificate().valid_to, socket.authorized, "Unset NODE_TLS_REJECT_UNAUTHORIZED.");
  } catch (error) {
    throwIfCancelled(signal);
    const fault = tlsFaultOf(error);
    return fault ? failed(`${host} is refused: ${fault.problem}.`, fault.fix) : skipped(UNREACHED);
  } finally {
    socket.destroy();
  }
}

async function greetTrino(bench: Bench): Promise<Finding> {
  const url = new URL(clusterAddressOf(bench.settings).origin);
  if (url.protocol === "https:") return greet(url, bench);
  if (isLoopback(url.hostname)) return skipped(NEEDS_NONE);
  return warning(`What goes to ${url.host} is not encrypted.`, "Remove ssl=false from the store's URL.");
}

function postgresProbe(subject: string, url: string): Probe {
  return { subject, remote: true, run: (bench) => greetPostgres(bench, url) };
}

/** @param url - What to call the place that names the server. */
async function greetPostgres({ engine, signal }: Bench, url: string): Promise<Finding> {
  const verify = `Add sslmode=verify-full to ${url}.`;
  try {
    const { host = "", certificate } = (await (await engine()).handshake?.(signal)) ?? {};
    if (certificate) return judge(host, certificate.validTo, certificate.verified, verify);
    if (isLoopback(host) || host.startsWith("/")) return skipped(NEEDS_NONE);
    return warning(`What goes to ${host} is not encrypted.`, verify);
  } catch (error) {
    throwIfCancelled(signal);
    if (error instanceof Error && error.message.includes("does not support SSL"))
      return failed(
        "The URL asks for TLS, and PostgreSQL has none.",
        "Set ssl = on in the server, with a certificate.",
      );
    const fault = tlsFaultOf(error);
    if (!fault) return skipped(UNREACHED);
    const ownRoot = `Name the issuer's root certificate in ${url}, with sslrootcert=FILE.`;
    return failed(`PostgreSQL is refused: ${fault.problem}.`, fault.kind === "unknown_issuer" ? ownRoot : fault.fix);
  }
}

function judge(host: string, validTo: string, verified: boolean, howToVerify: string): Finding {
  if (!verified) return warning(`The certificate of ${host} is accepted without being verified.`, howToVerify);
  const days = Math.floor((Date.parse(validTo) - Date.now()) / DAY_MS);
  const message = `The certificate of ${host} is trusted, and expires in ${plural(days, "day")}.`;
  return days < SOON_DAYS ? warning(message, "Have the server's owner renew it.") : ok(message);
}
