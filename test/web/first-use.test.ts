import { once } from "node:events";
import { createServer } from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { searchKinds } from "../../src/vector/hits.ts";
import { pathOf } from "../../web/src/app/paths.ts";
import { almanac, startAlmanac } from "../support/cli.ts";
import { expectText, newSite, noChromium, untilLoaded, visit } from "./support.ts";

const ODD = `a/b #? "é" <i> 5%`;
let site, url;

beforeAll(async () => {
  if (noChromium) return;
  site = await newSite();
  const { store } = site;
  const file = site.write("facts.csv", "k,v,ts\na,1,2024-03-01\nb,7,2024-03-01\nc,x,2024-03-01\n");
  await store.source.load({ name: "facts", files: [file], time: "ts", types: { v: "INTEGER" }, badRows: "setAside" });
  const define = (name) => store.process.define({ name, entity: ["k"], sql: "select k, v from facts" });
  for (const name of ["spend", ODD, "a%2Fb"]) await define(name);
  await store.process.run({ at: "2024-03-05" });
  const steps = [{ columns: ["v"], apply: { kind: "scale", method: "minmax" } }];
  await store.prep.fit({ name: "ready", from: site.write("train.csv", "v\n1\n3\n"), steps });
  url = await site.serve({ access: "admin" });
});

test("ui leaves a default port that is taken, but not one that was asked for", async ({ skip }) => {
  const holder = createServer().listen(4680, "127.0.0.1");
  await once(holder, "listening").catch(() => skip("Another program has port 4680."));
  onTestFinished(() => void holder.close());
  const ui = ["ui", "--store", site.path, "--no-open"];
  const { output } = startAlmanac(ui);
  await expect.poll(() => output.stdout, { timeout: 45_000 }).toMatch(/is at http:\/\/127.0.0.1:(?!4680\b)\d+/);
  expect((await almanac([...ui, "--port", "4680"])).stderr).toContain("Port 4680 of 127.0.0.1 is in use");
});

test("openStore refuses the setting's name, and opens no other store in its place", async () => {
  await expect(openStore({ store: site.path })).rejects.toMatchObject({ code: "INVALID_SETTING" });
});

test("every kind of search hit has a page, whatever its name", async () => {
  expect(searchKinds.filter((kind) => pathOf(kind, "a") === undefined)).toEqual([]);
  const page = await visit(`${url}/processes`);
  for (const name of [ODD, "a%2Fb"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await page.getByRole("heading", { name, level: 1 }).waitFor();
    await page.reload();
    await page.getByRole("button", { name: "Run…" }).waitFor();
    await page.goBack();
  }
});

test("a pipeline that was fitted on a file asks for a table to write its SQL over", async () => {
  const page = await visit(`${url}/pipelines/ready?tab=sql`);
  await expectText(page.getByRole("main"), "name a table");
  await page.getByLabel("Table, dataset or SELECT").fill("facts");
  await page.keyboard.press("Enter");
  await expectText(page.locator("pre"), "facts");
});

test("the builder's code names the server's domain", async () => {
  await site.store.process.define({ name: "own", domain: "shop", entity: ["k"], sql: "select 'a' as k, 1 as w" });
  await site.store.process.run({ names: ["own"], domain: "shop", at: "2024-03-05" });
  const page = await visit(`${await site.serve({ domain: "shop" })}/build?feature=w&kind=snapshot&tab=code`);
  await expectText(page.getByRole("region", { name: "Command line" }), "--domain shop");
  await expectText(page.getByRole("region", { name: "TypeScript" }), 'domain: "shop"');
});

test("a reader sees the names of loaded files, and not their folders", async () => {
  const reader = await openStore({ path: site.path, access: "read" });
  onTestFinished(reader.close);
  const profile = await reader.source.profile({ name: "facts" });
  expect(profile).toMatchObject({ files: [{ path: "facts.csv" }], setAside: [{ rows: [{ file: "facts.csv" }] }] });
  expect(JSON.stringify([profile, await reader.doctor()])).not.toContain(site.folder);
});

test("no link writes, or asks the chat, by being opened", async () => {
  const page = await visit(url);
  const sent = [];
  page.on("request", (request) => sent.push(`${new URL(request.url()).pathname} ${request.postData()}`));
  for (const link of [
    "/chat?q=Build+a+dataset+called+x+with+spend.v&approve=true",
    "/build?feature=spend.v&spine=facts&into=x&out=x.csv&name=x",
    "/processes/spend?action=undo&confirm=true",
  ]) {
    await page.goto(link);
    await untilLoaded(page);
  }
  expect(sent.join()).toContain("/api/process.show");
  expect(sent.filter((one) => /^\/api\/(ask|run\.undo|process\.run) |"(into|out|confirm)"/.test(one))).toEqual([]);
  expect((await site.store.dataset.list()).datasets).toEqual([]);
});
