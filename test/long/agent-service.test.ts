import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { privateState } from "../../src/kernel/private-state.ts";
import { memoryState, SEALED } from "../../src/kernel/working-state.ts";
import { eventsOf, eventually, expectFailure, JSON_BODY, serve, smallStore } from "../http/support.ts";
import { startIssuer } from "../support/issuer.ts";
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

const user = (content) => ({ role: "user", content });
const cited = ({ body }) => body.output.citations[0]?.name;

test("both shapes converse, behind a prefix, apart for each caller, and the log holds no word of it", async () => {
  const { settings, sign } = await startIssuer();
  const [ada, bob] = [await sign({ scope: undefined }), await sign({ sub: "bob" })];
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const more = { jwtAccess: "read", pathPrefix: "/one-td/agents/shop", logFormat: "json" };
  const { invoke, get, close } = await serve(await smallStore(), { ...settings, ...more });

  expect((await get("/one-td/agents/shop/health")).body.status).toBe("ok");
  await expectFailure(get("/one-td/agents/shopping/health"), 404, "NOT_FOUND");
  await expectFailure(get("/info"), 401, "UNAUTHENTICATED");
  expect((await get("/one-td/agents/shop/info", ada)).body).toMatchObject({ name: "almanac", model: null });
  await expectFailure(invoke({ input: { message: "hello" } }), 401, "UNAUTHENTICATED");

  const first = await invoke(
    { input: { message: "What is p.v?" }, streaming: false },
    { ...ada, "x-request-id": "r-1" },
  );
  const { session_id, answer, messages } = first.body.output;
  expect(messages).toEqual([{ role: "assistant", content: answer }]);
  const next = {
    input: { messages: [user("How is it computed?")] },
    config: { configurable: { thread_id: session_id } },
  };
  expect(cited(await invoke(next, bob))).toBeUndefined();
  const events = eventsOf((await invoke({ ...next, streaming: true }, ada)).body);
  expect(events[0][0]).toBe("progress");
  expect(events.at(-1)).toMatchObject(["result", { output: { session_id, intent: "explain" } }]);
  expect(cited({ body: events.at(-1)[1] })).toBe(cited(first));

  const history = [
    user("What is p.v?"),
    { role: "assistant", content: "No." },
    user([{ text: "How is it computed?" }]),
  ];
  const replayed = await invoke({ input: { messages: history }, config: {} }, bob);
  expect(cited(replayed)).toBe("p.v");
  expect(replayed.body.output.session_id).not.toBe(session_id);

  for (const [body, fragment] of [
    [{ message: "hello" }, '"input" is required'],
    [{ input: {} }, "input.message"],
    [{ input: { messages: history.slice(0, 2) } }, 'role "user"'],
    [{ ...next, session_id: "other" }, "different conversations"],
  ]) {
    await expectFailure(invoke(body, ada), 400, "INVALID_INPUT", fragment);
  }
  await expectFailure(invoke({ input: { approve: "1", session_id } }, ada), 403, "ACCESS_DENIED");

  await close();
  const lines = stderr.mock.calls.map(([line]) => JSON.parse(line));
  expect(lines.find(({ requestId }) => requestId === "r-1")).toMatchObject({
    time: expect.stringMatching(/Z$/),
    level: "info",
    route: "/invoke",
    status: 200,
    durationMs: expect.any(Number),
    user: "ada",
  });
  expect(JSON.stringify(lines)).not.toMatch(/eyJ|computed|p\.v/);
});

test("a caller's logon is refused where the server's own credentials could stand in for it", async () => {
  const { folder } = await smallStore();
  const path = "teradata://db.test/shop";
  const sound = { databaseLogon: "caller", jwtIssuer: "http://127.0.0.1:1", jwtAudience: "a" };
  for (const [settings, fragment] of [
    [{ store: "postgres://127.0.0.1:1/shop" }, "teradata://"],
    [{ store: `${path}?sslmode=prefer` }, "TLS"],
    [{ jwtIssuer: undefined, jwtAudience: undefined }, "--jwt-issuer"],
    [{ token: "x".repeat(32) }, "ALMANAC_TOKEN"],
    [{ vectorIndex: "chroma" }, "vectorIndex"],
    [{ ingestHosts: "db.test" }, "ingestHosts"],
  ]) {
    await refused(serve({ path, folder }, { ...sound, ...settings }), "INVALID_SETTING", fragment);
  }
});

test("a sealed record opens only for its owner, under its own key and with the same secret", async () => {
  const shared = memoryState();
  const [ada, bob] = [privateState(shared, "ada", TOKEN), privateState(shared, "bob", TOKEN)];
  expect([await ada.add("jobs", "one", "hers"), await ada.add("jobs", "one", "again")]).toEqual([true, false]);
  const [row] = await shared.keys(SEALED);
  await ada.put("jobs", "two", "hers too");
  expect(await bob.add("jobs", "one", "his")).toBe(true);
  expect([await ada.keys("jobs"), await bob.keys("jobs")]).toEqual([["one", "two"], ["one"]]);
  expect(await privateState(shared, "ada", `${TOKEN}!`).keys("jobs")).toEqual([]);

  for (const other of await shared.keys(SEALED)) await shared.put(SEALED, other, await shared.get(SEALED, row));
  const found = await Promise.all([ada.get("jobs", "one"), ada.get("jobs", "two"), bob.get("jobs", "one")]);
  expect(found).toEqual(["hers", undefined, undefined]);
});
