import { execFileSync } from "node:child_process";
import { beforeAll, expect, inject, test } from "vitest";
import { expectAccessible, expectText, newSite, PHONE, untilLoaded, visit } from "./support.ts";

const SALES = "customer_id,amount,sold_at\n1,10,2024-01-01 10:00\n2,20,2024-01-02 10:00\n2,5,2024-01-03 10:00\n";
const MARKUP = '<img src=x onerror="alert(1)"> revenue';
const TOKEN = "t".repeat(32);
let site;
let url;

beforeAll(async () => {
  site = await newSite();
  const { store } = site;
  await store.source.load({ name: "sales", files: [site.write("sales.csv", SALES)], time: "sold_at" });
  const define = (name, sql) => store.process.define({ name, entity: ["customer_id"], sql });
  await define("spend", "select customer_id, sum(amount) as total from sales group by 1");
  await define("doubled", "select customer_id, amount from sales");
  await define("unused", "select customer_id, count(*) as orders from sales group by 1");
  await store.docs.set({ target: "spend.total", description: MARKUP });
  await store.process.backfill({ names: ["spend"], from: "2024-01-02", to: "2024-01-04", every: "1 day" });
  await store.process.run({ names: ["doubled"], at: "2024-01-04" }).catch(() => undefined);
  // A newer failure, which is mended.
  await define("doubled", "select customer_id, amount from sales union all select customer_id, amount + 1 from sales");
  await store.process.run({ names: ["doubled"], at: "2024-01-02" }).catch(() => undefined);
  await define("doubled", "select customer_id, amount from sales");
  await store.process.run({ names: ["doubled"], at: "2024-01-02" });
  const late = site.write("late.csv", "customer_id,amount,sold_at\n3,7,2024-01-02 12:00\n");
  await store.source.load({ name: "sales", files: [late], ifExists: "append" });
  url = await site.serve();
});

test("home says what is failing or stale, and why", async () => {
  const page = await visit(url, { ...PHONE, colorScheme: "dark" });
  const items = page.getByRole("region", { name: "Needs attention" }).getByRole("listitem");
  await expectText(items.nth(0), "doubled", "failing", "The run at 2024-01-04 failed", "customer_id");
  await expectText(items.nth(1), "spend", "out of date", "under 2 runs, from 2024-01-03");
  await expectText(items.nth(2), "unused", "never run");
  await expectText(page.getByRole("table", { name: "Recent runs" }), /doubled\s+2024-01-04\s+failed/);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Menu" }).click();
  await page.getByRole("link", { name: "Doctor" }).click();
  await page.waitForURL("**/doctor");
});

test("search follows the keys, keeps markup as text, and has a URL", async () => {
  const page = await visit(url);
  await page.getByRole("combobox").pressSequentially("revenue");
  await expectText(page.getByRole("option").first(), "spend.total", MARKUP);
  await expectAccessible(page);
  await page.reload();
  await expectText(page.getByRole("option").first(), "spend.total");

  await page.keyboard.press("Control+k");
  // Enter comes before the hits do.
  await page.keyboard.type("doubled.amount\n");
  await page.waitForURL("**/features/doubled.amount");
});

test("the first page needs under 300 KB of compressed script", async () => {
  const page = await visit(url);
  await untilLoaded(page);
  const scripts = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .filter(({ name }) => name.endsWith(".js"))
      .map(({ encodedBodySize }) => encodedBodySize),
  );
  const bytes = scripts.reduce((sum, size) => sum + size, 0);
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThan(300_000);
});

test("the policy allows only the app's own files, and no other file is served", async () => {
  const { headers } = await fetch(url);
  expect(headers.get("content-security-policy")).toContain("default-src 'none'");
  expect(headers.get("content-security-policy")).not.toMatch(/unsafe|\*|data:|https?:/);
  expect((await fetch(`${url}/assets/..%2f..%2fcli.js`)).status).toBe(404);
});

test("a server with a token asks for it, under a path prefix too", async () => {
  const guarded = await site.serve({ token: TOKEN, pathPrefix: "/team/almanac", access: "read" });
  const page = await visit(new URL("/team/almanac/no/such/page", guarded).href, { refusals: [401] });
  const signIn = async (token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await signIn("wrong");
  await expectText(page.getByRole("alert"), "not accepted");
  await expectAccessible(page);
  await signIn(TOKEN);
  await page.getByRole("link", { name: "home page" }).click();
  await expectText(page.getByRole("banner"), "read-only");
  await expectText(page.getByRole("main"), "Needs attention");
  expect(new URL(page.url()).pathname).toBe("/team/almanac/");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
});

test("an empty store shows commands that fill it", async () => {
  const empty = await newSite();
  empty.write("sales.csv", SALES);
  const page = await visit(await empty.serve());
  await expectAccessible(page);
  const script = [`almanac() { "$NODE" "$DIST/cli.js" "$@"; }`, ...(await page.locator("pre").allInnerTexts())];
  const env = { ...process.env, NODE: process.execPath, DIST: inject("dist"), ALMANAC_STORE: empty.path };
  execFileSync("sh", ["-ec", script.join("\n")], { cwd: empty.folder, env, stdio: "pipe" });
  await page.reload();
  await expectText(page.getByRole("main"), "Nothing is failing or stale");
});

test("a server that has gone gives an error with a way on, and the chosen theme lasts", async () => {
  const page = await visit(url, { refusals: ["ERR_FAILED"] });
  await page.getByRole("button", { name: "Theme: system" }).click();
  await page.getByRole("button", { name: "Theme: light" }).click();
  await page.route("**/api/*", (route) => route.abort());
  await page.reload();
  await expectText(page.getByRole("alert"), "The server does not answer");
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(17, 18, 22)");
  await page.unrouteAll();
  await page.getByRole("button", { name: "Try again" }).click();
  await expectText(page.getByRole("main"), "Needs attention");
});
