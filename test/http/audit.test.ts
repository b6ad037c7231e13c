import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { mar } from "../support/facts.ts";
import { refused } from "../support/store.ts";
import { expectFailure, serve, smallStore } from "./support.ts";

const token = "0123456789abcdef".repeat(2);
const authorized = { authorization: `Bearer ${token}` };
const ends = (entries) => entries.filter(({ outcome }) => outcome !== "requested");
const brief = ({ operation, outcome, code }) => [operation, outcome, code].join(" ").trim();

test("writes and refusals are logged, without data, and reads are not", async () => {
  const context = await smallStore();
  const server = await serve(context, { access: "write", token });
  const call = (name, input) => server.call(name, input, authorized);
  await call("feature.list");
  await call("process.remove", { name: "p" });
  expect(server.audited()).toEqual([]);

  await call("docs.set", { target: "p", description: "private prose" });
  await call("process.define", { name: "q", entity: ["k"], sql: "select private from nowhere" });
  await call("entity.erase", { entity: "k", key: { k: "private" }, confirm: true });
  await call("docs.set", { target: ["private"] });
  await server.call("docs.set", {}, { authorization: "Bearer private" });
  expect(ends(server.audited()).map(brief)).toEqual([
    "docs.set succeeded",
    expect.stringMatching(/^process.define failed \w+/),
    "entity.erase refused ACCESS_DENIED",
    "docs.set refused INVALID_INPUT",
    "docs.set refused UNAUTHENTICATED",
  ]);
  const [started, ended] = server.audited();
  expect(started).toMatchObject({ outcome: "requested", call: ended.call });
  expect(ended).toMatchObject({ surface: "api", user: "almanac:token", address: "127.0.0.1", target: { target: "p" } });
  expect(readFileSync(server.auditLog, "utf8")).not.toMatch(new RegExp(`private|${token}`));
  expect(statSync(server.auditLog).mode & 0o077).toBe(0);

  const before = server.audited();
  await server.close();
  await (await serve(context)).call("docs.set", { target: "p", description: "x" });
  expect(server.audited().slice(0, -2)).toEqual(before);
});

test("a write that another operation makes is logged under the same user", async () => {
  const { call, audited } = await serve(await smallStore(), { access: "write", token });
  await call("process.run", { names: ["p"], at: mar(20), segment: { no: 1 } }, authorized);
  const [{ id }] = (await call("job.list", {}, authorized)).body.jobs;
  await call("job.resume", { id }, authorized);
  expect(audited().slice(2)).toMatchObject(
    ["job.resume", "process.run", "process.run", "job.resume"].map((operation) => ({
      operation,
      user: "almanac:token",
    })),
  );
});

test("no write starts that cannot be logged", async () => {
  const context = await smallStore();
  const { call, auditLog } = await serve(context, { access: "write" });
  rmSync(auditLog);
  mkdirSync(auditLog);
  await expectFailure(call("docs.set", { target: "p", description: "unlogged" }), 503, "IO_ERROR", "--audit-log");
  expect(JSON.stringify(await context.store.process.show({ name: "p" }))).not.toContain("unlogged");
  await refused(serve(context, { access: "write" }), "IO_ERROR", "audit log");
});

test("MCP calls pass the same token check and the same log", async () => {
  const context = await smallStore();
  const connect = async ({ url }, headers) => {
    const client = new Client({ name: "almanac-tests", version: "1.0.0" });
    onTestFinished(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } }));
    return client;
  };
  const write = { name: "process_run", arguments: { names: ["p"], at: mar(1) } };
  const server = await serve(context, { access: "write", token });
  await expect(connect(server, {})).rejects.toThrow(/401|UNAUTHENTICATED/);
  expect((await (await connect(server, authorized)).callTool(write)).isError).toBeFalsy();
  expect(server.audited().at(-1)).toMatchObject({
    surface: "mcp",
    user: "almanac:token",
    address: "127.0.0.1",
    outcome: "succeeded",
  });

  const reader = await serve(context);
  expect((await (await connect(reader, {})).callTool(write)).isError).toBe(true);
  expect(reader.audited().at(-1)).toMatchObject({ surface: "mcp", operation: "process.run", outcome: "refused" });
});
