import { createPrivateKey } from "node:crypto";
import { readFile } from "node:fs/promises";
import { parse } from "node:path";
import { z } from "zod";
import { type Settings, variableOf } from "../../kernel/settings-table.ts";
import { isInTheClear } from "../../kernel/sign-in/destinations.ts";
import { signedInToken } from "../../kernel/sign-in/token.ts";
import { quoteList } from "../../kernel/text.ts";
import { fetchFor } from "../../kernel/tls.ts";

export const SECRETS = [
  "vectorStorePassword",
  "vectorStoreToken",
  "vectorStorePat",
  "vectorStoreClientSecret",
] as const;
const SIGNED_SECONDS = 600;
/** A token is not used this close to its end. */
const MARGIN_SECONDS = 60;

const Grant = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.coerce.number().default(300) });

/** The Authorization header for Vector Store, from the one kind of credential that is set, or else the sign-in. Failures are plain errors. */
export class Credentials {
  readonly #settings: Settings;
  readonly #secrets: Set<string>;
  #held: { readonly header: string; readonly until: number } | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#secrets = new Set(SECRETS.flatMap((name) => settings[name] ?? []));
  }

  async header(signal: AbortSignal): Promise<string> {
    if (this.#held && Date.now() < this.#held.until) return this.#held.header;
    const [scheme, value, seconds] = await this.#obtain(signal);
    this.#secrets.add(value);
    this.#held = { header: `${scheme} ${value}`, until: Date.now() + (seconds - MARGIN_SECONDS) * 1000 };
    return this.#held.header;
  }

  forget(): void {
    this.#held = undefined;
  }

  /** A server may quote what it was sent. */
  hide(text: string): string {
    const forms = [...this.#secrets].flatMap((one) => [one, JSON.stringify(one).slice(1, -1), formEncoded(one)]);
    return forms.toSorted((a, b) => b.length - a.length).reduce((shown, form) => shown.replaceAll(form, "***"), text);
  }

  async #obtain(signal: AbortSignal): Promise<[scheme: string, value: string, seconds: number]> {
    const [kind, ...others] = SECRETS.filter((name) => this.#settings[name] !== undefined);
    const { vectorStoreUrl } = this.#settings;
    const signedIn = !kind && vectorStoreUrl && (await signedInToken(this.#settings, vectorStoreUrl, signal));
    if (signedIn) return ["Bearer", signedIn, 0];
    if (kind === undefined || others.length > 0) {
      throw new Error(`exactly one of ${quoteList(SECRETS.map(variableOf), "or")} must be set`);
    }
    const secret = this.#needed(kind, kind);
    if (kind === "vectorStoreToken") return ["Bearer", secret, Infinity];
    const user = this.#needed("vectorStoreUser", kind);
    if (kind === "vectorStorePassword") return ["Basic", Buffer.from(`${user}:${secret}`).toString("base64"), Infinity];
    if (kind === "vectorStorePat") return ["Bearer", await this.#signed(user, secret), SIGNED_SECONDS];

    const response = await fetchFor(this.#settings)(safeForSecrets(this.#needed("vectorStoreTokenUrl", kind)), {
      method: "POST",
      body: new URLSearchParams({ grant_type: "client_credentials", client_id: user, client_secret: secret }),
      redirect: "error",
      signal,
    });
    const { data } = Grant.safeParse(await response.json().catch(() => undefined));
    if (!response.ok || !data) throw new Error(`vectorStoreTokenUrl answered ${response.status}, with no token`);
    return ["Bearer", data.access_token, data.expires_in];
  }

  /** A personal access token travels inside a JWT, signed with the key that the console knows by the file's name. */
  async #signed(user: string, pat: string): Promise<string> {
    const file = this.#needed("vectorStoreKeyFile", "vectorStorePat");
    const [host] = new URL(this.#needed("vectorStoreUrl", "vectorStorePat")).hostname.split(".");
    const { SignJWT } = await import("jose");
    try {
      return await new SignJWT({ pat, org_id: this.#settings.vectorStoreOrganization ?? host, "multi-use": true })
        .setProtectedHeader({ alg: "RS256", typ: "JWT", kid: parse(file).name })
        .setAudience(["td:service:authentication"])
        .setIssuer("almanac")
        .setSubject(user)
        .setIssuedAt()
        .setExpirationTime(`${SIGNED_SECONDS}s`)
        .sign(createPrivateKey(await readFile(file)));
    } catch {
      // Its path is not quoted: the key itself may have been given in its place.
      throw new Error("vectorStoreKeyFile is not a readable file with an RSA private key in PEM");
    }
  }

  #needed(name: keyof Settings & `vectorStore${string}`, by: (typeof SECRETS)[number]): string {
    const value = this.#settings[name];
    if (value === undefined) throw new Error(`${variableOf(by)} needs the setting ${name}`);
    return value;
  }
}

export function safeForSecrets(url: string): string {
  if (!isInTheClear(url)) return url;
  throw new Error(`${new URL(url).origin} would be sent a credential in the clear, so it must use https://`);
}

function formEncoded(text: string): string {
  return new URLSearchParams({ _: text }).toString().slice(2);
}
