import { beforeAll, expect, test } from "vitest";
import { expectAccessible, expectText, newSite, noChromium, PHONE, visit } from "./support.ts";

let site;
let url;

const jan = (day) => `2024-01-${String(day).padStart(2, "0")}`;
const spendSql = (amount) => `select customer,\n  sum(${amount}) as spend\nfrom sales\ngroup by customer`;
const button = (within, name) => within.getByRole("button", { name, exact: true });
const countsOf = async (name) => (await site.store.process.calendar({ name })).counts;

beforeAll(async () => {
  if (noChromium) return;
  site = await newSite();
  const { store } = site;
  const sales = Array.from(
    { length: 12 },
    (_, day) => `c${day % 2},${day % 2 ? "north" : "south"},10,${jan(day + 1)} 12:00`,
  );
  const files = [site.write("sales.csv", ["customer,region,amount,ts", ...sales].join("\n"))];
  await store.source.load({ name: "sales", files, time: "ts" });
  const define = (name, sql, more) => store.process.define({ name, entity: ["customer"], sql, ...more });
  const backfill = (name, from, to, every) => store.process.backfill({ names: [name], from, to, every });
  await define("spend", spendSql("amount"), { lookback: "3 days" });
  await backfill("spend", jan(2), jan(3));
  await define("spend", spendSql("amount * 2"), { lookback: "3 days", description: "<b>Recent</b> spend" });
  await backfill("spend", jan(6), jan(10));
  // No sale is that recent, so it fails.
  await store.process.run({ names: ["spend"], at: jan(20) }).catch(() => undefined);
  await store.segments.define({ name: "regions", sql: "select distinct region from sales" });
  await define("regional", "select customer, count(*) as n from sales join regions using (region) group by customer");
  await backfill("regional", "2023-09-01", "2024-02-01", "1 month");
  await define("heavy", "select 'c0' as customer, max(hash(i, $at)) as h from range(3000000) as t(i)");
  await define(
    "nested",
    "select * from (select * from (select customer, max(amount) as top from sales group by customer) as a) as b",
  );
  url = await site.serve();
});

test("the list leads to a calendar, where a gap is filled and a run is undone", async () => {
  const page = await visit(`${url}/processes?state=failing`);
  await expectText(page.getByRole("table"), "failing", "<b>Recent</b> spend");
  expect(await page.getByRole("row").count()).toBe(2);
  await page.getByRole("link", { name: "spend" }).click();
  const totals = page.getByRole("list", { name: "Totals" });
  await expectText(totals, "5 succeeded", "2 out of date", "1 failed", "11 missing");
  await expectAccessible(page);

  await button(page, `Fill ${jan(4)} to ${jan(5)}`).click();
  await page.getByText("2 runs computed.").waitFor();
  await expectText(totals, "7 succeeded", "9 missing");

  await button(page, `${jan(9)}: 1 succeeded`).focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  expect(page.url()).toContain(`day=${jan(10)}`);
  await page
    .getByRole("region", { name: jan(10) })
    .getByRole("link", { name: "00:00" })
    .click();
  await page.getByRole("heading", { name: `spend at ${jan(10)}` }).waitFor();
  await button(page, "Undo…").click();
  await expectText(page.getByRole("dialog"), "1 run to take back", /customer c0\s+spend 40\s+spend 20/);
  await expectAccessible(page);
  expect(await countsOf("spend")).toMatchObject({ undone: 0 });
  await button(page, "Undo 1 run").click();
  await page.getByText("Took back 1 run.").waitFor();
  expect(await countsOf("spend")).toMatchObject({ undone: 1 });

  await page.goto(`${url}/processes/spend`);
  await button(page, "Bring up to date…").click();
  await button(page, "Compute 2 runs").click();
  await expectText(totals, "0 out of date");
  await page.getByRole("link", { name: "Versions" }).click();
  expect(await page.getByRole("group", { name: "Changes" }).locator("ins mark").innerText()).toBe(" * 2");
});

test("a run of one segment is previewed, and a changed form takes the preview back", async () => {
  const page = await visit(`${url}/processes/regional`, { ...PHONE, refusals: [400] });
  await button(page, "2024-01: 2 succeeded").waitFor();
  await expectAccessible(page);
  await button(page, "Run…").first().click();
  const dialog = page.getByRole("dialog");
  const preview = async (at) => {
    await dialog.getByLabel("Instant").fill(at);
    await button(dialog, "Preview").click();
  };
  await preview("03/04/2024");
  await expectText(dialog.getByRole("alert"), "03/04/2024");
  await preview(jan(5));
  await expectText(dialog, "2 runs to compute");
  await dialog.getByLabel("Segment").selectOption("region north");
  expect(await button(dialog, "Run").count()).toBe(0);
  await preview(jan(5));
  await button(dialog, "Run").click();
  await button(page, "2024-01: 1 missing, 3 succeeded").waitFor();
  const { runs } = await site.store.run.list({ process: "regional", limit: 1 });
  expect(runs).toMatchObject([{ at: `${jan(5)}T00:00:00Z`, segment: { region: "north" } }]);
});

test("a backfill still shows after a reload, and can be stopped", async () => {
  const page = await visit(`${url}/processes/heavy`);
  await button(page, "Backfill…").click();
  await page.getByLabel("From", { exact: true }).fill("2000-01-01");
  await page.getByLabel("To", { exact: true }).fill("2019-12-31");
  await button(page, "Preview").click();
  await button(page, "Compute 7,305 runs").click();
  await button(page, "Stop").waitFor();
  await page.reload();
  await page.getByText("of 7,305").waitFor();
  await button(page, "Stop").click();
  await page.getByText("Stopped. What was finished is kept").waitFor();
  expect((await site.store.job.list({ limit: 1 })).jobs).toMatchObject([{ status: "cancelled" }]);
  await expectText(page.getByRole("list", { name: "Totals" }), `${(await countsOf("heavy")).succeeded} succeeded`);
});

test("a rewrite is found, accepted and reverted", async () => {
  const page = await visit(`${url}/processes/nested?tab=optimizer`);
  const show = () => site.store.process.show({ name: "nested" });
  const { sql } = await show();
  await button(page, "Look for a simpler one").click();
  await expectText(page.getByRole("region", { name: "Recommended rewrite" }), "generated databases");
  await expectAccessible(page);
  await button(page, "Accept…").click();
  await button(page, "Make version 2").click();
  await page.getByText("accepted as version 2").waitFor();
  expect((await show()).sql).not.toContain("select *");
  await button(page, "Revert…").click();
  await button(page, "Go back").click();
  await page.getByText("Went back, as version 3.").waitFor();
  expect(await show()).toMatchObject({ version: 3, sql });
});
