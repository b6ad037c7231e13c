import { connect } from "node:net";
import { expect, test } from "vitest";
import { startServer } from "../../src/http/server.ts";
import { countingStore, day } from "../support/backfill.ts";
import { startAlmanac } from "../support/cli.ts";
import { refused } from "../support/store.ts";
import { begin, ENDLESS, eventually, expectFailure, JSON_BODY, serve, smallStore } from "./support.ts";

test("web pages are kept out, unless their origin is allowed", async () => {
  const context = await smallStore();
  const { call, get, send, port } = await serve(context);
  for (const host of ["rebound.example", `localhost.example:${port}`, "127.0.0.1.example", "a@localhost"]) {
    for (const path of ["/health", "/mcp", "/api/feature.list"]) {
      await expectFailure(get(path, { host }), 403, "ORIGIN_DENIED");
    }
  }
  for (const origin of ["https://app.example", "null", "http://127.0.0.1:1"]) {
    const { headers } = await expectFailure(call("feature.list", {}, { origin }), 403, "ORIGIN_DENIED");
    expect(headers).not.toHaveProperty("access-control-allow-origin");
  }
  for (const type of ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", undefined]) {
    for (const path of ["/api/feature.list", "/mcp"]) {
      await expectFailure(send(path, "{}", { headers: type && { "content-type": type } }), 415, "INVALID_INPUT");
    }
  }
  for (const host of [`localhost:${port}`, `[::1]:${port}`]) {
    expect((await call("feature.list", {}, { host, origin: `http://${host}` })).status).toBe(200);
  }

  const origin = "https://app.example";
  const proxied = await serve(context, { allowedHosts: "a.example, B.example", allowedOrigins: `${origin}/` });
  const allowed = await proxied.call("feature.list", {}, { host: "b.example:443", origin });
  expect(allowed).toMatchObject({ status: 200, headers: { "access-control-allow-origin": origin } });
  const headers = { origin, "access-control-request-headers": "authorization" };
  expect(await proxied.send("/mcp", undefined, { method: "OPTIONS", headers })).toMatchObject({
    status: 204,
    headers: { "access-control-allow-headers": "authorization" },
  });
  await expectFailure(proxied.get("/", { host: "c.example" }), 403, "ORIGIN_DENIED");
  await refused(serve(context, { allowedOrigins: "*" }), "INVALID_SETTING", "wildcard");
});

test("a body past a limit is refused before it has all come", async () => {
  const { port, call, send } = await serve(await smallStore(), { bodyLimit: "1KB" });
  for (const path of ["/api/feature.list", "/mcp"]) {
    const declared = begin(port, path, { headers: { ...JSON_BODY, "content-length": 1001, expect: "100-continue" } });
    declared.sent.on("continue", () => declared.sent.destroy(new Error("The server asked for the body")));
    await expectFailure(declared.answer, 413, "LIMIT_EXCEEDED", "ALMANAC_BODY_LIMIT");
    const chunked = begin(port, path, { headers: JSON_BODY });
    chunked.sent.write(" ".repeat(1001));
    await expectFailure(chunked.answer, 413, "LIMIT_EXCEEDED");
    await expectFailure(send(path, "[".repeat(65), { headers: JSON_BODY }), 413, "LIMIT_EXCEEDED", "64 levels");
  }
  const k = `\\"${"[".repeat(100)}`;
  expect((await call("feature.get", { features: ["v"], keys: [{ k }] })).body.rows).toEqual([{ k, v: null }]);

  const polite = begin(port, "/api/feature.list", { headers: { ...JSON_BODY, expect: "100-continue" } });
  polite.sent.on("continue", () => polite.sent.end("{}"));
  expect((await polite.answer).status).toBe(200);
});

test("a client that sends all before it reads still gets its refusal", async () => {
  const { port, send } = await serve(await smallStore());
  const body = `[${"0,".repeat(10_000_000)}0]`;
  await expectFailure(send("/api/feature.list", body, { headers: JSON_BODY }), 413, "LIMIT_EXCEEDED", "values");
  const socket = connect(port, "127.0.0.1");
  const head = `POST /api/nothing HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: ${body.length}`;
  await new Promise((sent, failed) => socket.on("error", failed).write(`${head}\r\n\r\n${body}`, sent));
  expect((await socket.toArray()).join("")).toMatch(/^HTTP.1.1 404 .*UNKNOWN_OPERATION/s);
});

test("a caller past the rate is told when to come back", async () => {
  const { get } = await serve(await smallStore(), { rateLimit: 2 });
  const answers = await Promise.all(Array.from({ length: 20 }, () => get("/metrics")));
  const { headers } = await expectFailure(
    answers.find(({ status }) => status !== 200),
    429,
    "RATE_LIMITED",
  );
  expect(headers["retry-after"]).toBe("1");
  expect((await get("/health")).status).toBe(200);
  await eventually(async () => (await get("/metrics")).status === 200);
});

test("the time limit stops a query, and a body that never ends", async () => {
  const { call, port } = await serve(await smallStore(), { requestTimeout: "300 milliseconds" });
  const stalled = begin(port, "/api/feature.list", { headers: JSON_BODY });
  stalled.sent.write("{");
  await expectFailure(call("sql.query", ENDLESS), 504, "TIMEOUT", "--request-timeout");
  await expectFailure(stalled.answer, 408, "TIMEOUT");
});

test("a client that leaves cancels its reads, and not its write", async () => {
  const { call, metric, untilBusyWith, audited, port } = await serve(await countingStore(), { access: "write" });
  const body = JSON.stringify(ENDLESS);
  const socket = connect(port, "127.0.0.1");
  const head = `POST /api/sql.query HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  socket.write(`${head}\r\n\r\n${body}`.repeat(2));
  await untilBusyWith(2);
  socket.destroy();
  await untilBusyWith(0);
  expect(await metric('almanac_calls_total{surface="api",operation="sql.query",code="CANCELLED"}')).toBe(2);

  // The read holds the store, so the write is still waiting when its client leaves.
  const read = call("sql.query", ENDLESS);
  await untilBusyWith(1);
  const write = call("process.backfill", { from: day(0), to: day(2) });
  await eventually(() => audited().length > 0);
  write.leave();
  read.leave();
  await untilBusyWith(0);
  expect(audited().at(-1)).toMatchObject({ operation: "process.backfill", outcome: "succeeded" });
});

test("stopping lets requests finish, and stops those that outlast the wait", async () => {
  const { call, port, close, untilBusyWith, get } = await serve(await smallStore(), { shutdownTimeout: "1 second" });
  const slow = begin(port, "/api/feature.get", { headers: JSON_BODY });
  slow.sent.write('{"features":["v"],');
  const endless = call("sql.query", ENDLESS);
  await untilBusyWith(2);
  const closed = close();
  slow.sent.end('"keys":[{"k":"a"}]}');
  expect(await get("/health")).toMatchObject({ status: 503, body: { status: "stopping" } });
  await expectFailure(call("feature.list"), 503, "STORE_CLOSED", "stopping");
  expect((await slow.answer).body.rows).toEqual([{ k: "a", v: 2 }]);
  await expectFailure(endless, 503, "STORE_CLOSED", "stopping");
  await closed;
  await expect(get("/health")).rejects.toThrow(/ECONNREFUSED/);
});

test("the command prints its real port, refuses one in use, and ends on SIGTERM", async () => {
  const { path, folder } = await smallStore();
  const { child, output, done } = startAlmanac(["serve", "--port", "0", "--store", path]);
  const [, port] = await eventually(() => /http:\/\/127\.0\.0\.1:(\d+) .* read\./.exec(output.stdout));
  const { sent, answer } = begin(port, "/api/feature.list", { headers: JSON_BODY });
  sent.end();
  expect((await answer).body.total).toBe(1);
  await refused(startServer({ given: { store: path, port } }), "ADDRESS_UNAVAILABLE", `${port}`, "in use", "--port");
  await refused(startServer({ given: { store: path, port: 70_000 } }), "INVALID_SETTING", "65535");
  await refused(startServer({ given: { store: `${folder}/none.duckdb`, port: 0 } }), "STORE_NOT_FOUND");
  child.kill("SIGTERM");
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});

test("large bodies share their room, which small ones do not need and an ended request gives back", async () => {
  const { port, call, send, untilBusyWith } = await serve(await smallStore(), { bodyLimit: "100KB" });
  const padding = " ".repeat(99_000);
  const large = () => send("/api/feature.list", `${padding}{}`, { headers: JSON_BODY });
  const slow = ["/api/feature.list", "/mcp", "/api/info"].map((path) => begin(port, path, { headers: JSON_BODY }));
  for (const { sent } of slow) sent.write(padding);
  await eventually(async () => (await large()).status === 429);
  const { headers } = await expectFailure(large(), 429, "OVERLOADED");
  expect(headers["retry-after"]).toBe("1");
  expect((await call("feature.list")).status).toBe(200);

  for (const { sent } of slow) sent.destroy();
  await untilBusyWith(0);
  for (let round = 0; round < 3; round++) expect((await large()).status).toBe(200);
});
