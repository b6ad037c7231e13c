import { expect, onTestFinished, test, vi } from "vitest";
import { startIssuer } from "../support/issuer.ts";
import { refused } from "../support/store.ts";
import { eventsOf, expectFailure, serve, smallStore } from "./support.ts";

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
