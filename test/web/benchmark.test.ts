import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectAccessible, expectText, newSite, PHONE, visit } from "./support.ts";

test("a reader stops a dataset's benchmark, runs it again and downloads the report", async () => {
  const site = await newSite();
  const { store } = site;
  await store.process.define({
    name: "spend",
    entity: ["customer"],
    sql: "select range as customer, 1 as total from range(40)",
  });
  await store.process.run({ names: ["spend"], at: "2025-01-01" });
  await store.dataset.snapshot({ name: "today", features: ["spend"] });
  const url = new URL("datasets/today?tab=benchmark&budget=120", await site.serve({ access: "read" }));
  const page = await visit(url.href, PHONE);
  const press = (name) => page.getByRole("button", { name }).click();

  await press("Run benchmark");
  await page.getByText(/^(Cold look-ups|Warm look-ups|Planning): /).waitFor();
  await press("Stop");
  await expectText(page.getByRole("alert"), "Stopped.");

  await page.goto(url.href.replace("budget=120", "budget=5"));
  await press("Run benchmark");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download report")]);
  await expectText(page.getByRole("table", { name: "Cold look-ups" }), /First look-up\s+SQL\s+[\d.]+ m?s/);
  await expectAccessible(page);
  expect(download.suggestedFilename()).toBe("today-benchmark.html");
  expect(readFileSync(await download.path(), "utf8")).toMatch(
    /Benchmark of today[^]*40 sampled of 40 entities[^]*<svg/,
  );
});
