import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { retailModel } from "../examples/retail-model.ts";
import { sharedData } from "../support/shared.ts";
import { expectAccessible, expectText, newSite, visit } from "./support.ts";

const CUSTOMER = 15311;
const DAYS = ["2011-01-05", "2011-01-20"];

test("on the retail store: search, feature, lineage, entity, training set and chat", async (context) => {
  const data = sharedData("retail", context);
  const site = await newSite();
  const { store } = site;
  const types = { InvoiceNo: "VARCHAR", UnitPrice: "DECIMAL(12,3)" };
  await store.source.load({ name: "sales", files: [data], time: "InvoiceDate", types });
  await store.apply({ dir: "examples/retail/definitions", confirm: true });
  await store.process.backfill({ from: "2011-01-01", to: DAYS[1], every: "1 day" });
  const model = retailModel(data);
  const spendOn = (day) => model.featuresAt(CUSTOMER, Date.parse(day)).spend_30d;

  const page = await visit(await site.serve({ access: "read" }));
  const link = (name) => page.getByRole("main").getByRole("link", { name, exact: true }).first();
  await page.getByRole("combobox").pressSequentially("revenue");
  await page.getByRole("option", { name: /^spend\.spend_30d/ }).waitFor();
  await expectAccessible(page);
  await page.getByRole("option", { name: /^spend\.spend_30d/ }).click();
  await expectText(page.getByRole("main"), "Revenue from the customer in the last 30 days", "net_spend_30d");
  await expectAccessible(page);

  await link("Lineage").click();
  await page.getByRole("heading", { name: "Lineage", level: 1 }).waitFor();
  const node = (name) => page.getByRole("application").getByTitle(name, { exact: true });
  await expectText(node("sales"), "Quantity", "UnitPrice");
  await expectText(node("customer_lines"), "amount");
  await expectText(node("net"), "net_spend_30d");
  await expectAccessible(page);

  await page.goBack();
  await link("Look up").click();
  await page.getByLabel("customer_id", { exact: true }).fill(String(CUSTOMER));
  await page.keyboard.press("Enter");
  await page.waitForURL(new RegExp(`customer_id=${CUSTOMER}`));
  await page.getByRole("slider", { name: "Period" }).press("End");
  await expectText(page.getByRole("region", { name: "Why this value" }), spendOn(DAYS[1]), "customer_lines");
  await expectAccessible(page);

  await link("Use in a dataset").click();
  const labels = ["customer_id,ts", ...DAYS.map((day) => `${CUSTOMER},${day}`), `1,${DAYS[0]}`].join("\n");
  await page.getByLabel("Spine file").setInputFiles(site.write("labels.csv", labels));
  await expectText(page.getByRole("table", { name: "First rows" }), spendOn(DAYS[0]));
  await expectAccessible(page);
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  await (await download).saveAs(join(site.folder, "train.csv"));
  const rows = readFileSync(join(site.folder, "train.csv"), "utf8").trim().split("\n");
  expect(rows.map((row) => row.split(",").at(-1))).toEqual(["spend_30d", ...DAYS.map(spendOn), "0.000"]);

  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Chat" }).click();
  const ask = async (question, ...expected) => {
    await page.getByRole("textbox", { name: "Question" }).fill(question);
    await page.keyboard.press("Enter");
    await expectText(page.locator("article:last-of-type:not([aria-busy])"), question, ...expected);
  };
  await ask("How is refunded_30d computed?", "refunds.refunded_30d");
  await ask("Where does it come from?", "refunds.refunded_30d", "customer_lines");
  await expectAccessible(page);
  await page.getByRole("article").last().getByRole("link", { name: "sales", exact: true }).first().click();
  await page.getByRole("heading", { name: "sales", level: 1 }).waitFor();
});
