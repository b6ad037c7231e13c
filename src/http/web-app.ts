import { readdir, readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { builtFolder } from "../kernel/built-folder.ts";
import type { Exchange } from "./exchange.ts";

export const ASSETS_PATH = "/assets/";

const PAGE = "/index.html";
const TYPES = new Map([
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".svg", "image/svg+xml"],
  [".woff2", "font/woff2"],
]);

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
};

/** All at once, so that an upgrade under a running server neither mixes two builds nor takes a file away. */
async function readFiles(): Promise<Map<string, Buffer>> {
  const folder = join(builtFolder, "web");
  const assets = (await readdir(join(folder, ASSETS_PATH))).map((name) => `${ASSETS_PATH}${name}`);
  const read = async (path: string): Promise<[string, Buffer]> => [path, await readFile(join(folder, path))];
  return new Map(await Promise.all([PAGE, ...assets].map(read)));
}

/** Serves the built web app. Its files hold nothing of the store, so they need no token. */
export class WebApp {
  #files: Map<string, Buffer> | undefined;

  /** The one page, for any of the app's paths. Its base is relative, so that it works under a proxy's prefix. */
  async page(exchange: Exchange): Promise<void> {
    const { path, prefix, request } = exchange;
    exchange.route = "/";
    const atBarePrefix = prefix !== "" && !request.url?.startsWith(`${prefix}/`);
    if (atBarePrefix) return exchange.send(308, "text/plain", "", { location: `${prefix}/` });
    const base = "../".repeat(path.split("/").length - 2) || "./";
    const html = String((this.#files ??= await readFiles()).get(PAGE));
    exchange.send(200, "text/html; charset=utf-8", html.replace('href="./"', `href="${base}"`), CONFINEMENT);
  }

  /** @returns Whether there is such a file. Each has its content's hash in its name, so it never changes. */
  async asset(exchange: Exchange): Promise<boolean> {
    const { path, request } = exchange;
    exchange.route = ASSETS_PATH;
    const files = (this.#files ??= await readFiles());
    const packed = request.headers["accept-encoding"]?.includes("gzip") ? files.get(`${path}.gz`) : undefined;
    const [body, type] = [packed ?? files.get(path), TYPES.get(extname(path))];
    if (!body || !type) return false;
    exchange.send(200, type, body, {
      ...CONFINEMENT,
      ...(packed && { "content-encoding": "gzip" }),
      vary: "accept-encoding",
      "cache-control": "public, max-age=31536000, immutable",
    });
    return true;
  }
}
