import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventsOf, eventually, JSON_BODY, serve, smallStore } from "../http/support.ts";
import { scriptedServer } from "../support/openai-server.ts";
import { newStore, refused } from "../support/store.ts";

const TOKEN = "0123456789abcdef".repeat(2);
const statuses = ({ status, turns }) => [status, ...turns.map((turn) => turn.status)].join(" ");

/** Stands before a real agent, and spoils it. */
async function spoiled(url, { request: change = (body) => body, answer = (text) => text, only = "/" }) {
  const proxy = createServer(async (request, response) => {
    if (!request.url.startsWith(only)) return response.writeHead(404).end();
    const given = await json(request);
    const body = JSON.stringify(request.url === "/invoke" ? change(given) : given);
    const reply = await fetch(`${url}${request.url}`, { method: "POST", headers: JSON_BODY, body });
    return response.writeHead(reply.status).end(answer(await reply.text()));
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return [`http://127.0.0.1:${proxy.address().port}`];
}

const forgets = { request: ({ input }) => ({ input }) };
/** One memory for all, under ids that look fresh. */
const leaks = (name) => ({
  request: ({ input }) => ({ input, session_id: name }),
  answer: (text) => text.replace(`"${name}"`, `"${Math.random()}"`),
});
/** It names a feature whatever it is asked, as a model that looks one up by itself does. */
const chatModel = async (before = () => Promise.resolve()) => {
  const { url } = await scriptedServer(async () => (await before(), { content: "There is `p.v`." }));
  return { model: "scripted", modelUrl: url };
};

test("two replicas pass in alternate turns, behind a prefix and a token", async () => {
  const context = await smallStore();
  const settings = { token: TOKEN, pathPrefix: "/agents/shop" };
  const url = [await serve(context, settings), await serve(context, settings)].map((one) => `${one.url}/agents/shop`);
  const { smoke } = context.store.deploy;
  vi.stubEnv("SMOKE_TOKEN", TOKEN);
  onTestFinished(() => vi.unstubAllEnvs());
  const report = await smoke({ url, tokenEnv: "SMOKE_TOKEN" });
  expect(statuses(report)).toBe("passed passed passed passed");
  expect(report.turns.map((turn) => turn.url)).toEqual([url[0], url[1], url[0]]);
  expect((await context.store.dataset.list()).total).toBe(0);
  expect((await smoke({ url })).turns[0]).toMatchObject({ status: "failed", detail: expect.stringContaining("401") });
  await refused(smoke({ url, tokenEnv: "SMOKE_UNSET" }), "INVALID_INPUT", "not set");
  await refused(smoke({ url: ["http://a:b@127.0.0.1"] }), "INVALID_INPUT", "no password");
});

test("it fails an agent that forgets, leaks, invents or is gone", async () => {
  const context = await smallStore();
  const { url, close } = await serve(context);
  const through = async (fault) => statuses(await context.store.deploy.smoke({ url: await spoiled(url, fault) }));
  expect(await through({ only: "/invoke" })).toBe("passed passed passed passed");
  expect(await through(forgets)).toBe("failed passed failed skipped");
  expect(await through(leaks("all"))).toBe("failed passed passed failed");
  expect(await through({ answer: (text) => text.replaceAll("p.v", "p.w") })).toBe("failed failed skipped skipped");
  await close();
  expect((await context.store.deploy.smoke({ url: [url] })).turns[0].detail).toContain("cannot be reached");
});

test("a chat model's guesses count neither as a leak nor as memory", async () => {
  const context = await smallStore();
  const { url } = await serve(context, await chatModel());
  const through = async (fault) => statuses(await context.store.deploy.smoke({ url: await spoiled(url, fault) }));
  expect(await through({})).toBe("passed passed passed passed");
  expect(await through(forgets)).toBe("failed passed failed skipped");
  expect(await through(leaks("all"))).toBe("failed passed passed failed");
});

test("an empty store is said to be so, and one feature is enough, in any domain and never run", async () => {
  const context = await newStore();
  const { smoke } = context.store.deploy;
  const { url } = await serve(context);
  for (const urls of [[url], await spoiled(url, { only: "/invoke" })]) {
    expect(statuses(await smoke({ url: urls }))).toBe("empty skipped skipped skipped");
  }
  await context.store.process.define({ name: "risk.first", entity: ["k"], sql: "select 1 as k, 2 as one" });
  expect(statuses(await smoke({ url: [url] }))).toBe("passed passed passed passed");
});

test("an answer that is streaming when the server stops is finished", async () => {
  let release;
  const model = await chatModel(() => new Promise((resolve) => (release = resolve)));
  const { invoke, get, close } = await serve(await smallStore(), model);
  const streaming = invoke({ input: { message: "What is p.v?" }, streaming: true });
  await eventually(() => release);
  const closed = close();
  expect((await get("/health")).status).toBe(503);
  release();
  expect(eventsOf((await streaming).body).at(-1)).toMatchObject(["result", { output: { model: "scripted" } }]);
  await closed;
});
