import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { RequestHandler } from "sirv";
import { builtFolder } from "../kernel/built-folder.ts";
import type { Exchange } from "./exchange.ts";

export const ASSETS_PATH = "/assets/";

const A_YEAR = 365 * 24 * 60 * 60;

/** Only the app's own files may load or run, and it can talk only to this server. */
const CONFINEMENT = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'self'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

/** Serves the built web app. Its files hold nothing of the store, so they need no token. */
export class WebApp {
  readonly #folder = join(builtFolder, "web");
  #html: Promise<string> | undefined;
  #files: Promise<RequestHandler> | undefined;

  /** The one page, for any of the app's paths. Its base is relative, so that it works under a proxy's prefix. */
  async page(exchange: Exchange): Promise<void> {
    const { path, prefix, request } = exchange;
    exchange.route = "/";
    const atBarePrefix = prefix !== "" && !request.url?.startsWith(`${prefix}/`);
    if (atBarePrefix) return exchange.send(308, "text/plain", "", { location: `${prefix}/` });
    const base = "../".repeat(path.split("/").length - 2) || "./";
    const html = await (this.#html ??= readFile(join(this.#folder, "index.html"), "utf8"));
    exchange.send(200, "text/html; charset=utf-8", html.replace('href="./"', `href="${base}"`), CONFINEMENT);
  }

  /** @returns Whether there is such a file. Each has its content's hash in its name, so it never changes. */
  async asset(exchange: Exchange): Promise<boolean> {
    const { request, response } = exchange;
    exchange.route = ASSETS_PATH;
    const files = await (this.#files ??= import("sirv").then(({ default: sirv }) =>
      sirv(this.#folder, {
        gzip: true,
        immutable: true,
        maxAge: A_YEAR,
        extensions: [],
        setHeaders: (answer) => answer.setHeaders(new Map(Object.entries(CONFINEMENT))),
      }),
    ));
    let found = true;
    request.url = exchange.path;
    files(request, response, () => void (found = false));
    return found;
  }
}
