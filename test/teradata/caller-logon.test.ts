import { expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/app.ts";
import { eventually, expectFailure, JSON_BODY, serve } from "../http/support.ts";
import { startIssuer } from "../support/issuer.ts";
import { scratchFolder } from "../support/store.ts";
import { newSystem, onStandIn, PASSWORD } from "../support/teradata/system.ts";

const logdataOf = ({ authorization }) => authorization.replace("Bearer ", "token=");
const MCP = { ...JSON_BODY, accept: "application/json, text/event-stream" };

/** The server is given the store's own credentials too, and must never use them. */
async function callersStore() {
  const system = await newSystem();
  const store = await openStore({ url: system.url, create: true });
  await system.query("create multiset table facts (k integer, v integer) primary index (k)");
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, v from facts" });
  await store.close();
  const { settings, sign } = await startIssuer();
  const tokens = [];
  const before = system.requests().length;
  const own = { databaseLogon: "caller", teradataPassword: PASSWORD, teradataLogdata: PASSWORD };
  return {
    system,
    sign,
    start: (more) => serve({ path: system.url, folder: scratchFolder() }, { ...settings, ...own, ...more }),
    /** A token that the database takes too. */
    known: async (claims) => {
      const headers = await sign(claims);
      tokens.push(logdataOf(headers).replace("token=", ""));
      system.configure({ tokens });
      return headers;
    },
    sent: () => system.requests().slice(before),
    open: () => [...new Set(system.sessions().map(({ parameters }) => parameters.logdata))],
  };
}

test.runIf(onStandIn)("on every route, each caller's statements run under that caller's own logon", async () => {
  const { system, known, sign, start, sent, open } = await callersStore();
  const stateSecret = "s".repeat(32);
  const [one, two] = [await start({ stateSecret }), await start({ stateSecret })];
  expect((await one.get("/health")).status).toBe(200);
  expect(sent()).toEqual([]);

  const [ada, bob] = [await known({ sub: "ada" }), await known({ sub: "bob" })];
  const search = { name: "search", arguments: { query: "p" } };
  const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: search });
  for (const route of [
    (caller) => one.call("feature.list", {}, caller),
    (caller) => one.send("/mcp", call, { headers: { ...MCP, ...caller } }),
    (caller) => one.invoke({ input: { message: "What is p.v?" } }, caller),
  ]) {
    for (const caller of [ada, bob]) {
      const from = sent().length;
      expect((await route(caller)).bytes.toString()).toContain("p.v");
      const logons = sent().map(({ logdata }) => logdata);
      expect(new Set(logons.slice(from))).toEqual(new Set([logdataOf(caller)]));
    }
    // The issuer vouches for her, and the database does not. Nothing that the others have read reaches her.
    const eve = await sign({ sub: "eve" });
    const answer = (await route(eve)).bytes.toString();
    expect(answer).toContain("refused the logon");
    expect(answer).not.toMatch(/p\.v|eyJ/);
  }

  await one.invoke({ input: { message: "What is p.v?", session_id: "s" } }, ada);
  const next = { input: { message: "Who uses it?", session_id: "s" } };
  const [hers, his] = await Promise.all([two.invoke(next, ada), two.invoke(next, bob)]);
  expect(hers.body.output.citations[0].name).toBe("p.v");
  expect(his.body.output.citations).toEqual([]);
  expect(new Set(sent().map(({ logdata }) => logdata))).toEqual(new Set([ada, bob].map(logdataOf)));

  // What a caller's own SQL would see, and could do.
  const table = "almanac_working_state";
  const kept = async () => JSON.stringify(await system.query(`select * from ${table} where state_group <> 'vectors'`));
  expect(await kept()).toContain("sealed");
  expect(await kept()).not.toMatch(/threads|checkpoint|"ada|p\.v/);
  await system.query(`update ${table} set state_value = '"forged"'`);
  expect((await two.invoke(next, ada)).body.output.citations).toEqual([]);

  const [before, secretless] = [await kept(), await start()];
  await secretless.invoke({ input: { message: "What is p.v?", session_id: "s" } }, ada);
  expect((await secretless.invoke(next, ada)).body.output.citations[0].name).toBe("p.v");
  expect(await kept()).toBe(before);
  await expect(start({ stateSecret: "short" })).rejects.toThrow("32 characters");
  await Promise.all([one.close(), two.close(), secretless.close()]);
  await eventually(() => open().length === 0);
});

test.runIf(onStandIn)("logons are bounded, and end when idle or when their token does", async () => {
  const { system, known, start, open } = await callersStore();
  const { call, close } = await start({ logonLimit: 1 });
  const [ada, bob] = [await known({ sub: "ada" }), await known({ sub: "bob" })];
  for (const caller of [ada, bob]) expect((await call("feature.list", {}, caller)).status).toBe(200);
  await eventually(() => open().join() === logdataOf(bob));

  system.plant({ on: /slow_one/, delay: 100, times: 9 });
  const brief = await known({ sub: "cy", exp: Date.now() / 1000 + 100 });
  const slow = call("sql.query", { sql: "select k as slow_one from facts" }, brief);
  await eventually(() => open().includes(logdataOf(brief)));
  await expectFailure(call("feature.list", {}, ada), 429, "OVERLOADED", "--logon-limit");
  const realNow = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => realNow() + 101_000);
  onTestFinished(() => clock.mockRestore());
  await expectFailure(slow, 401, "UNAUTHENTICATED", "expired");
  await expectFailure(call("feature.list", {}, brief), 401, "UNAUTHENTICATED", "expired");
  await eventually(() => open().length === 0);
  await close();

  const idling = await start({ logonIdle: "300 milliseconds" });
  expect((await idling.call("feature.list", {}, ada)).status).toBe(200);
  await eventually(() => open().length === 0);
});
