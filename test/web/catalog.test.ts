import { afterAll, beforeAll, expect, test } from "vitest";
import { startPagedServer } from "../support/rest-server.ts";
import { expectAccessible, expectText, newSite, PHONE, visit } from "./support.ts";

let site, store, url, api;

beforeAll(async () => {
  site = await newSite();
  ({ store } = site);
  api = await startPagedServer({ tables: { slow: [{ id: 1 }], good: [{ id: 1 }, { id: 2 }] }, pageSize: 2 });
  site.write("sales.csv", "shop,amount,at\n1,10,2011-01-04 09:00\n1,ten,2011-01-05 09:00\n2,7,2011-01-06 09:00\n");
  const sales = { target: "sales", files: "sales.csv", time: "at", types: { amount: "INTEGER" }, badRows: "setAside" };
  await store.ingestion.define({ name: "exports", from: site.folder, tables: [sales] });
  const tables = [{ target: "slow" }, { target: "lost" }, { target: "good" }];
  await store.ingestion.define({ name: "sync", from: { api: api.url, attempts: 1 }, tables, workers: 1 });
  url = await site.serve({ ingestHosts: [new URL(api.url).host] });
});
afterAll(() => api?.close());

const card = (page, name) => page.getByRole("region", { name, exact: true });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const row = (page, text) => page.getByRole("row").filter({ hasText: text });

test("a job is run, and leads to its source's rejected rows, files and sample", async () => {
  const page = await visit(`${url}/ingestion`);
  await page.getByLabel("Filter ingestion jobs").fill("exp");
  await expectText(page.getByRole("main"), "1 of 2", "never run");
  await page.getByRole("link", { name: "exports" }).click();
  await button(page, "Run").click();
  await expectText(page.getByRole("log"), "Loaded 2 rows");
  await expectText(row(page, "sales"), "succeeded");
  await expectAccessible(page);

  await row(page, "sales").getByRole("link", { name: "1", exact: true }).click();
  await expectText(card(page, "Bad rows"), /3\s+amount\s+ten/);
  await page.getByRole("link", { name: "Sample rows" }).click();
  await expectText(card(page, "Sample rows"), /2\s+7\s+2011-01-06 09:00/);
  await page.getByRole("link", { name: "Overview" }).click();
  await expectText(card(page, "Rows by day"), "2011-01-05");
  await button(page, "Describe amount").click();
  await page.getByRole("textbox", { name: "Description" }).fill("In pounds");
  await button(page, "Save").click();
  await expectText(row(page, "amount"), "In pounds");
  await expectAccessible(page);
});

test("another program's run is followed, its log paused and filtered, and one table stopped", async () => {
  const page = await visit(`${url}/ingestion/sync`);
  await expectText(card(page, "Tables"), "No run is on record");
  api.faults.push("hang");
  const elsewhere = store.ingestion.run({ name: "sync" }).catch(({ code }) => code);
  const log = page.getByRole("log");
  await expectText(log, "slow");
  await expectText(row(page, "good"), "waiting");

  await button(page, "Pause").click();
  await button(page, "Stop slow").click();
  expect(await elsewhere).toBe("ORIGIN_RESPONSE");
  await expectText(card(page, "Log"), /Paused, with [1-9]\d* new lines/);
  expect(await log.innerText()).not.toContain("Loaded");
  await button(page, "Resume").click();
  await expectText(log, "Stopped on request", "Loaded 2 rows");
  await page.getByLabel("Filter the log").fill("stopped");
  await expect.poll(() => log.innerText()).not.toContain("Loaded");
  await expectText(page.getByRole("alert"), "lost: ");

  api.faults.push("hang");
  await button(page, "Run").click();
  await expectText(row(page, "slow"), "reading");
  await button(page, "Stop").click();
  await expectText(row(page, "good"), "stopped");
});

test("a description is edited in place, stays text, and is confirmed once it is outdated", async () => {
  await store.source.define({ name: "big", sql: "select 1 as shop" });
  const page = await visit(`${url}/sources/big`);
  const docs = card(page, "Documentation");
  await button(page, "Edit").click();
  await page.keyboard.type("**Large** <b>shops</b>");
  await page.keyboard.press("Control+Enter");
  await expectText(docs, "Large <b>shops</b>", "Written by", "about version 1");

  await store.source.define({ name: "big", sql: "select 2 as shop" });
  await page.reload();
  await expectText(docs, "may be outdated");
  await button(page, "Still true").click();
  await expectText(docs, "about version 2");
  expect((await store.source.show({ name: "big" })).provenance.stale).toBe(false);
});

test("entities, calendars and segments have pages, at phone width too", async () => {
  await store.process.define({ name: "stock", entity: ["shop", "item"], sql: "select 1 as shop, 2 as item, 3 as n" });
  await store.calendar.define({ name: "months", from: "2011-01-01", to: "2011-03-01", every: "1 month" });
  await store.segments.define({ name: "regions", sql: "select 'north' as region" });
  const page = await visit(`${url}/entities`, PHONE);
  await page.getByRole("link", { name: /shop/ }).last().click();
  await expectText(card(page, "Features"), "stock.n");
  await page.goto(`${url}/segments/regions`);
  await expectText(card(page, "Details"), "region = north");
  await page.goto(`${url}/calendars/months`);
  await button(row(page, "2011-02-01"), "Move here").click();
  await expectText(card(page, "Details"), /Cursor\s+2011-02-01/);
  await expectAccessible(page);
});

test("doctor gives fixes to an admin, and tells others what it hides", async () => {
  // The API is no chat model, so that check fails.
  const broken = { model: "m", modelUrl: api.url };
  const page = await visit(`${await site.serve({ ...broken, access: "read" })}/doctor`);
  await expectText(page.getByRole("main"), "1 check failed", "hidden at read access", "The details need admin access");
  expect(await page.getByRole("main").innerText()).not.toContain(site.path);

  const admin = await visit(`${await site.serve({ ...broken, access: "admin" })}/doctor`);
  await expectText(card(admin, "Store"), site.path);
  await expectText(card(admin, "Models and tools"), "failed", "Fix:");
  await expectAccessible(admin);
  await admin.getByLabel("No network calls").check();
  await expectText(admin.getByRole("main"), "No check found a fault");
});
