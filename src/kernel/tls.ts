import { readFileSync } from "node:fs";
import { AlmanacError } from "./errors.ts";
import type { Settings } from "./settings-table.ts";

export type Fetch = typeof fetch;
type Dispatcher = NonNullable<RequestInit["dispatcher"]>;

export interface TlsFault {
  readonly kind: "wrong_host" | "unknown_issuer" | "expired" | "not_yet_valid" | "not_tls";
  /** A clause about the server, such as "its certificate has expired". */
  readonly problem: string;
  /** One or two sentences. */
  readonly fix: string;
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const UNKNOWN_ISSUER = /^(UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|(DEPTH_ZERO_)?SELF_SIGNED_CERT|CERT_UNTRUSTED)/;

/** Connections are pooled for as long as their settings live. */
const dispatchers = new WeakMap<object, Promise<Dispatcher>>();

/** A `fetch` that also trusts `caBundle`. Nothing here turns verification off. */
export function fetchFor(settings: Pick<Settings, "caBundle">): Fetch {
  const { caBundle } = settings;
  if (caBundle === undefined) return (url, init) => fetch(url, init);
  return async (url, init) => {
    const dispatcher = dispatchers.get(settings) ?? dispatcherFor(caBundle);
    dispatchers.set(settings, dispatcher);
    dispatcher.catch(() => dispatchers.delete(settings));
    return fetch(url, { ...init, dispatcher: await dispatcher });
  };
}

async function dispatcherFor(caBundle: string): Promise<Dispatcher> {
  // Once bundled, a CommonJS package has only a default export.
  const [{ default: undici }, { createSecureContext }] = await Promise.all([import("undici"), import("node:tls")]);
  const secureContext = createSecureContext({ ca: await trustedRoots(caBundle) });
  // Node's types describe its own copy of undici, whose `fetch` takes this one's agents too.
  return new undici.Agent({ connect: { secureContext } }) as unknown as Dispatcher;
}

/**
 * What Node trusts anyway, and the bundle. Node's `ca` option replaces its roots, so they are listed again.
 *
 * @throws {AlmanacError} `INVALID_SETTING`, for a file that is missing or holds no sound certificate.
 */
export async function trustedRoots(caBundle: string | undefined): Promise<string[]> {
  const tls: typeof import("node:tls") & { getCACertificates?: () => string[] } = await import("node:tls");
  const usual = tls.getCACertificates?.() ?? [
    ...tls.rootCertificates,
    ...(certificatesIn(process.env.NODE_EXTRA_CA_CERTS) ?? []),
  ];
  if (caBundle === undefined) return usual;
  const { X509Certificate } = await import("node:crypto");
  const own = certificatesIn(caBundle);
  try {
    if (own?.length) return [...usual, ...own.map((pem) => new X509Certificate(pem).toString())];
  } catch {
    // Refused below, as a file with no certificate is.
  }
  throw new AlmanacError(
    "INVALID_SETTING",
    `The caBundle ${caBundle} ${own ? "does not hold certificates in PEM" : "cannot be read"}. Name a file whose blocks start with -----BEGIN CERTIFICATE-----.`,
  );
}

function certificatesIn(file: string | undefined): string[] | undefined {
  try {
    return file ? (readFileSync(file, "latin1").match(PEM_CERTIFICATE) ?? []) : undefined;
  } catch {
    return undefined;
  }
}

/** An error and what led to it, outermost first. */
function causesOf(error: unknown, depth = 8): Error[] {
  return error instanceof Error && depth > 0 ? [error, ...causesOf(error.cause, depth - 1)] : [];
}

/** Tells why a handshake failed, however deep a client has wrapped the error. */
export function tlsFaultOf(error: unknown): TlsFault | undefined {
  for (const cause of causesOf(error)) {
    const { code, host, cert } = cause as { code?: unknown; host?: string; cert?: { subjectaltname?: string } };
    if (typeof code !== "string") continue;
    if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
      const names = cert?.subjectaltname?.replaceAll(/(DNS|IP Address):/g, "").slice(0, 200) ?? "another host";
      return {
        kind: "wrong_host",
        problem: `its certificate is for ${names}, not for ${host}`,
        fix: "Put a name from the certificate in the URL, or have it issued for this one. A CA bundle does not help.",
      };
    }
    if (UNKNOWN_ISSUER.test(code)) {
      return {
        kind: "unknown_issuer",
        problem: "its certificate comes from an issuer that is not trusted",
        fix: "Set caBundle to a PEM file with the issuer's root certificate, and any intermediate that the server leaves out.",
      };
    }
    if (code === "CERT_HAS_EXPIRED") {
      return {
        kind: "expired",
        problem: "its certificate has expired",
        fix: "Have the server's owner renew it, and check this machine's clock.",
      };
    }
    if (code === "CERT_NOT_YET_VALID") {
      return { kind: "not_yet_valid", problem: "its certificate is not valid yet", fix: "Check this machine's clock." };
    }
    if (/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/.test(code)) {
      return {
        kind: "not_tls",
        problem: "it does not speak TLS on that port",
        fix: "Check the URL's scheme and port.",
      };
    }
  }
  return undefined;
}

/** The refusal of a bad `caBundle`, out of the error that a client wrapped it in. */
export function bundleErrorOf(error: unknown): AlmanacError | undefined {
  return causesOf(error).find(
    (cause): cause is AlmanacError => cause instanceof AlmanacError && cause.code === "INVALID_SETTING",
  );
}
