import { beforeAll, expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { expectAccessible, expectText, newSite, noChromium, PHONE, visit } from "./support.ts";

const MARKUP = "<img src=x onerror=alert(1)>";
let url;

beforeAll(async () => {
  if (noChromium) return;
  const site = await newSite();
  const { store } = site;
  const load = (name, header, rows, fields) =>
    store.source.load({
      name,
      files: [site.write(`${name}.csv`, csv(header, rows))],
      time: "ts",
      inclusive: true,
      ...fields,
    });
  // Ann has a value, a NULL, a gap and an open period. The others' amounts rise by 100 on the last day.
  const others = [1, 2, 3, 4].flatMap((day) =>
    Array.from({ length: 20 }, (_, index) => ["north", `c${index}`, index + (day === 4 ? 101 : 1), "card", mar(day)]),
  );
  const ann = [
    ["south", "ann", 5, "cash", mar(1)],
    ["south", "ann", null, MARKUP, mar(2)],
    ["south", "ann", 7, "cash", mar(4)],
  ];
  await load("sales", "shop,who,amount,paid,ts", [...ann, ...others]);
  const entity = ["shop", "who"];
  await store.process.define({
    name: "spend",
    entity,
    lookback: "12 hours",
    defaults: { total: 0 },
    sql: "select shop, who, sum(amount) as total, max(paid) as method, max(paid) = 'card' as by_card from sales where ts = $at group by 1, 2",
  });
  await store.process.backfill({ from: mar(1), to: mar(4) });
  const columns = Array.from({ length: 300 }, (_, index) => `total * ${index} as times_${index}`);
  await store.process.define({ name: "wide", entity, sql: `select shop, who, ${columns.join()} from spend` });

  await load(
    "readings",
    "n,ts",
    Array.from({ length: 500 }, (_, index) => [index, mar(index - 500)]),
  );
  await store.process.define({
    name: "meter",
    entity: ["id"],
    validTime: "ts",
    sql: "select '' as id, n as reading, ts from readings",
  });
  await store.process.run({ names: ["meter"], at: mar(1) });
  url = await site.serve();
});

const region = (page, name) => page.getByRole("region", { name });

test("the list draws only what is in view, and keeps its filters and order in the URL", async () => {
  const page = await visit(`${url}/features`);
  const [filters, links] = [page.getByRole("search", { name: "Filters" }), page.getByRole("table").getByRole("link")];
  await expectText(filters, "304 features");
  expect(await links.count()).toBeLessThan(60);
  await page.getByLabel("Filter by name or description").pressSequentially("WIDE s_29");
  await page.getByRole("button", { name: "Feature", exact: true }).dblclick();
  await page.waitForURL(
    ({ searchParams }) => searchParams.get("q") === "WIDE s_29" && searchParams.get("sort") === "-Feature",
  );
  await page.reload();
  await expectText(filters, "11 of 304 features");
  expect(await links.first().innerText()).toBe("times_299");
  await expectAccessible(page);

  await page.getByRole("combobox", { name: "Type" }).selectOption("boolean");
  await page.getByRole("button", { name: "Clear the filters" }).click();
  await expectText(filters.getByRole("status"), /^304 features/);
  await page.getByRole("link", { name: "times_299" }).click();
  await expectText(page.getByRole("main"), "No values yet", "almanac process run wide");
});

test("a feature shows its meaning, users, distribution and drift", async () => {
  const page = await visit(`${url}/features/total`);
  await expectText(region(page, "Documentation"), "sum of amount");
  await expectText(region(page, "Freshness"), "4 up to date", mar(4));
  await expectText(region(page, "Used by"), /wide\s+Would break/);
  await expectText(region(page, "Distribution"), /Entities\s+21/, /Median\s+110/, /Max\s+120/);
  await expectText(region(page, "Drift"), "Major shift", "Of the 20 entities in both, 100% changed");
  await page.getByLabel("Compare with").selectOption({ label: mar(2) });
  await expectText(region(page, "Distribution"), /NULL\s+0%\s+vs 4.8%/, /Max\s+120\s+vs 20/);
  await expectAccessible(page);
  await page.getByLabel("As of").selectOption({ label: mar(3) });
  await expectText(region(page, "Drift"), `against ${mar(3)}`, "20 entities in both, 0% changed");
  expect(await page.getByRole("link", { name: "Use in a dataset" }).getAttribute("href")).toBe(
    "/build?feature=spend.total",
  );

  await page.goto(`${url}/features/method?asOf=${mar(2)}`);
  await expectText(region(page, "Distribution"), /card\s+95.2%/, MARKUP);
});

test("an entity's periods are chosen by keyboard, mouse and URL, and each is explained", async () => {
  const page = await visit(`${url}/features/spend.total?tab=look-up`);
  const [why, slider] = [region(page, "Why this value"), page.getByRole("slider", { name: "Period" })];
  await page.getByRole("link", { name: "south · ann" }).click();
  await expectText(why, /Value\s+7/, `from ${mar(4)} on`, "Run 4", "1 row where shop is south and who is ann");
  await expectText(page.getByRole("list", { name: "Legend" }), "Still holds", "NULL", "No value", "Default");
  await slider.press("ArrowLeft");
  await expectText(why, "No value, so the default 0", /Dropped by\s+Run 3/, "0 rows where");
  await slider.press("ArrowLeft");
  await expectText(why, /Value\s+NULL/, /Written by\s+Run 2/);
  await page.reload();
  await expectText(why, /Value\s+NULL/);

  await slider.click({ position: { x: 100, y: 50 } });
  await why.getByText("The SQL that ran: version 1").click();
  await expectText(why, /Value\s+5/, "sum(amount)");
  await expectText(why.getByRole("table", { name: "Rows of sales" }), new RegExp(`${mar(1)}\\s+5`));
  await expectAccessible(page);
  await page.getByRole("button", { name: "The beginning" }).click();
  await expectText(why, `starts at ${mar(1)}`);

  await page.getByLabel("who", { exact: true }).fill("nobody");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("main"), "shop south, who nobody has never had a value");
  await page.goBack();
  await expect.poll(() => page.getByLabel("who", { exact: true }).inputValue()).toBe("ann");
});

test("hundreds of periods under an empty key work on a phone", async () => {
  const page = await visit(`${url}/features/reading?tab=look-up`, { ...PHONE, colorScheme: "dark" });
  const slider = page.getByRole("slider", { name: "Period" });
  for (const key of ["Home", "PageUp", "PageUp", "ArrowRight", "+"]) await slider.press(key);
  await expectText(region(page, "Why this value"), /Value\s+20\s/);
  expect(await slider.getAttribute("aria-valuetext")).toBe(`20, from ${mar(-480)} until ${mar(-479)}`);
  await expectText(page.getByRole("button", { pressed: true }), mar(-480));
  expect(Object.fromEntries(new URL(page.url()).searchParams)).toMatchObject({ "key.id": '""', zoom: "2" });
  await expectAccessible(page);
});
