import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, beforeEach, expect, onTestFinished } from "vitest";
import { findChromium } from "../../scripts/chromium.mjs";
import { startServer } from "../../src/http/server.ts";
import { openStore } from "../../src/index.ts";

const executablePath = findChromium();
export const noChromium = executablePath === "" && !process.env.CI;
export const PHONE = { viewport: { width: 390, height: 844 } };

const cleanUps = [];
let browser;

beforeEach(({ skip }) => skip(noChromium, "Install Chromium, or name it in ALMANAC_TEST_CHROMIUM."));
afterAll(async () => {
  await (await browser)?.close();
  for (const cleanUp of cleanUps.toReversed()) await cleanUp();
});

/** A new store that lasts for the whole file. `serve` gives the address of a server on it, with write access. */
export async function newSite() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "almanac-web-")));
  const path = join(folder, "shop.duckdb");
  const store = await openStore({ path, create: true });
  cleanUps.push(() => rmSync(folder, { recursive: true, force: true }), store.close);
  return {
    folder,
    path,
    store,
    write(name, content) {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    },
    async serve(settings = {}) {
      const server = await startServer({ given: { store: path, port: 0, access: "write", ...settings } });
      cleanUps.push(server.close);
      return server.url;
    },
  };
}

/**
 * Opens a page for one test, which fails on any console error or request to another server.
 * `refusals` lists the HTTP statuses that the test brings about, since the browser logs those.
 */
export async function visit(url, { refusals = [], ...options } = {}) {
  browser ??= chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const context = await (await browser).newContext({
    baseURL: url,
    viewport: { width: 1360, height: 900 },
    reducedMotion: "reduce",
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(45_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    const text = message.text();
    const expected = refusals.some((status) => text.startsWith("Failed to load resource") && text.includes(status));
    if (message.type() === "error" && !expected) faults.push(text);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`Asked for ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export async function untilLoaded(page) {
  await page.locator("h1").waitFor();
  await page.waitForFunction(() => !document.querySelector('[aria-busy="true"]'));
}

/** No serious finding by axe, and nothing that makes the page scroll sideways. */
export async function expectAccessible(page) {
  await untilLoaded(page);
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

/** Waits until the element's text holds each of these. */
export async function expectText(locator, ...fragments) {
  for (const fragment of fragments) await expect.poll(() => locator.innerText(), { timeout: 45_000 }).toMatch(fragment);
}
