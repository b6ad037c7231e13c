import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

type PagingStyle = "page" | "offset" | "token" | "next" | "link";

/** A status, a connection dropped before or during the body, no answer at all, or an answer of the test's own. */
type Fault =
  number | "drop" | "cut" | "hang" | { status?: number; headers?: Record<string, string>; body?: string | Buffer };

type Row = Record<string, unknown>;

export interface PagedServerOptions {
  /** By path, such as `orders`. Read at each request, so a test may change them. */
  tables: Record<string, Row[]>;
  /** Served in the way that the same `paging` reads with no details. `link` unless given. */
  style?: PagingStyle;
  /** The most rows in a page, whatever `limit` asks for. */
  pageSize?: number;
  /** `?since=` keeps the rows with this column at or after it. */
  cursorColumn?: string;
  /** Asked for a bearer token. */
  token?: string;
  /** Decides for each request, counted from 1, that the `faults` list does not. */
  fault?: (request: number) => Fault | undefined;
}

export interface PagedServer {
  url: string;
  /** Change these at any time. */
  options: PagedServerOptions;
  /** What the next requests meet, in turn. `undefined` lets one through. */
  faults: (Fault | undefined)[];
  requests: { url: URL; headers: IncomingHttpHeaders; at: number }[];
  close(): Promise<void>;
}

function fail(response: ServerResponse, fault: Fault): void {
  if (fault === "hang") return;
  if (fault === "drop") response.destroy();
  else if (fault === "cut") response.writeHead(200, { "content-length": 999 }).write("[{", () => response.destroy());
  else if (typeof fault === "number") response.writeHead(fault).end();
  else response.writeHead(fault.status ?? 200, fault.headers).end(fault.body);
}

function servePage(response: ServerResponse, url: URL, all: Row[], options: PagedServerOptions): void {
  const { style = "link", pageSize = 100, cursorColumn = "" } = options;
  const query = url.searchParams;
  const since = query.get("since");
  const isNew = ({ [cursorColumn]: value }: Row): boolean =>
    since === null ||
    (typeof value === "number" ? value >= Number(since) : Date.parse(String(value)) >= Date.parse(since));
  const rows = all.filter(isNew);
  const size = Math.min(Number(query.get("limit") ?? pageSize), pageSize);
  const starts: Partial<Record<PagingStyle, number>> = {
    page: (Number(query.get("page") ?? 1) - 1) * size,
    token: Number(query.get("cursor")?.replace("after+", "") ?? 0),
  };
  const start = starts[style] ?? Number(query.get("offset") ?? 0);
  const data = rows.slice(start, start + size);
  const more = start + size < rows.length;
  const next = new URL(url);
  next.searchParams.set("offset", String(start + size));
  if (style === "link" && more) response.setHeader("link", `<${url.href}>; rel="self", <${next.href}>; rel="next"`);
  const bodies = {
    link: data,
    page: { data, has_more: more },
    offset: { data, has_more: more },
    token: { data, next_cursor: more ? `after+${start + size}` : null },
    next: { data, next: more ? next.href : null },
  };
  response.setHeader("content-type", "application/json").end(JSON.stringify(bodies[style]));
}

/** A REST API on loopback. */
export async function startPagedServer(options: PagedServerOptions): Promise<PagedServer> {
  const faults: PagedServer["faults"] = [];
  const requests: PagedServer["requests"] = [];
  const server = createServer(({ url: path = "", headers }, response) => {
    const url = new URL(path, `http://${headers.host}`);
    requests.push({ url, headers, at: Date.now() });
    const fault = faults.length > 0 ? faults.shift() : options.fault?.(requests.length);
    const rows = options.tables[url.pathname.slice(1)];
    if (fault !== undefined) fail(response, fault);
    else if (options.token !== undefined && headers.authorization !== `Bearer ${options.token}`) fail(response, 401);
    else if (rows) servePage(response, url, rows, options);
    else fail(response, 404);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    options,
    faults,
    requests,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
