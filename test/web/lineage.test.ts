import { beforeAll, expect, test } from "vitest";
import { WIDTH } from "../../web/src/pages/lineage/box.ts";
import { layOut } from "../../web/src/pages/lineage/layout.ts";
import { expectAccessible, expectText, newSite, noChromium, PHONE, untilLoaded, visit } from "./support.ts";

const ODD = "<img src=x>.kind";
const SENSORS = Array.from({ length: 2000 }, (_, index) => `s${index}`);
let url;

/** sales > spend > doubled > board > ready; sales > broken; and wide, which nothing reads. */
beforeAll(async () => {
  if (noChromium) return;
  const site = await newSite();
  const { store } = site;
  const sales = `customer,amount,status,${ODD},sold_at\n1,10,paid,a,2024-01-01\n1,5,open,b,2024-01-02\n2,30,paid,a,2024-01-02\n`;
  await store.source.load({ name: "sales", files: [site.write("sales.csv", sales)], time: "sold_at" });
  await store.source.define({ name: "wide", sql: `select ${SENSORS.map((name) => `1 as ${name}`).join()}` });
  const define = (name, sql) => store.process.define({ name, entity: ["customer"], sql });
  await define("spend", "select customer, sum(amount) as spent from sales where status = 'paid' group by 1");
  await define("doubled", "select customer, spent * 2 as twice from spend");
  await define("broken", "select customer, amount from sales");
  await store.process.run({ names: ["spend", "doubled"], at: "2024-02-01" });
  await store.process.run({ names: ["broken"], at: "2024-02-01" }).catch(() => "it has two rows for one customer");
  await store.dataset.snapshot({ name: "board", features: ["twice"] });
  const fit = (from, steps) => store.prep.fit({ name: "ready", from, steps });
  await fit("sales", [{ columns: [ODD], apply: { kind: "one_hot" } }]);
  await fit("board", [{ columns: ["twice"], apply: { kind: "scale", method: "minmax" }, rename: { suffix: "_01" } }]);
  url = await site.serve();
});

const nodeOf = (page, name) => page.getByRole("application").getByTitle(name, { exact: true });
const namesOf = async (nodes) => (await nodes.locator("strong").allTextContents()).toSorted();
const expectNodes = (page, names, which = "") =>
  expect.poll(() => namesOf(page.locator(`.react-flow__node ${which}`)), { timeout: 45_000 }).toEqual(names);
const paramsOf = (page) => Object.fromEntries(new URL(page.url()).searchParams);

test("a selection lights its path, and a focus narrows the graph down to one column", async () => {
  const page = await visit(`${url}/lineage`, { viewport: { width: 1700, height: 800 } });
  await expectNodes(page, ["board", "broken", "doubled", "ready", "sales", "spend", "wide"]);
  await expectText(nodeOf(page, "broken"), "failing");
  await nodeOf(page, "doubled").click();
  await expectNodes(page, ["board", "doubled", "ready", "sales", "spend"], '[data-on-path="true"]');
  await expectText(page.getByRole("region", { name: "Selected node" }), "2 upstream, 2 downstream");
  expect(await page.getByRole("link", { name: "Open process" }).getAttribute("href")).toBe("/processes/doubled");
  await expectAccessible(page);

  await page.getByRole("button", { name: "Focus" }).click();
  await page.getByLabel("Depth").selectOption("1");
  await expectNodes(page, ["board", "doubled", "spend"]);
  await page.getByLabel("Depth").selectOption("");
  await page.getByLabel("Direction").selectOption("upstream");
  await expectNodes(page, ["doubled", "sales", "spend"]);
  await page.getByRole("button", { name: "Columns of doubled" }).click();
  await page.getByTitle("Follow twice").click();
  await expectText(nodeOf(page, "sales"), "amount", "status");
  await page.getByRole("button", { name: "Values only" }).click();
  await expect.poll(() => nodeOf(page, "sales").locator("[data-followed]").allInnerTexts()).toEqual(["amount"]);
  expect(paramsOf(page)).toEqual({ focus: "doubled", column: "twice", direction: "upstream", values: "only" });
  await page.goBack();
  await expectText(nodeOf(page, "doubled"), "customer");
});

test("the keyboard walks the graph, and finds one of 2,000 columns", async () => {
  const page = await visit(`${url}/lineage?focus=spend`);
  await nodeOf(page, "spend").waitFor();
  await page.getByRole("application").focus();
  for (const [key, name] of Object.entries({ ArrowDown: "spend", ArrowRight: "doubled", ArrowLeft: "spend" })) {
    await page.keyboard.press(key);
    await page.getByRole("heading", { name }).waitFor();
  }
  await page.keyboard.press("Enter");
  await expectText(nodeOf(page, "spend"), "spent");

  await page.getByRole("combobox", { name: "Find a node or a column" }).fill("wide");
  await page.getByRole("option", { name: "wide source" }).waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Columns of wide" }).click();
  await page.getByText("and 1,989 more").click();
  await page.getByLabel("Filter: Columns").fill("s1999");
  await page.getByRole("button", { name: "s1999" }).click();
  await expectText(nodeOf(page, "wide"), "s1999");
});

test("on a phone the list leads from node to node, and an unknown focus says so", async () => {
  const page = await visit(`${url}/lineage?view=list`, { ...PHONE, refusals: [404] });
  await page.getByRole("button", { name: "doubled" }).press("Enter");
  await page.getByRole("list", { name: "Reads" }).getByRole("button", { name: "spend" }).press("Enter");
  await expectText(page.locator("h2:focus"), "spend");
  await page.getByRole("list", { name: "Reads" }).getByRole("button", { name: "sales" }).press("Enter");
  await expectText(page.getByRole("list", { name: "Read by" }), /broken\s+failing/, "spend");
  await expectText(page.getByRole("list", { name: "Columns" }), ODD);
  await expectAccessible(page);
  await page.goto(`${url}/lineage?focus=spnd`);
  await expectText(page.getByRole("alert"), 'Did you mean "spend"');
});

test("a feature's page has a small graph of its values, which leads to the full one", async () => {
  const page = await visit(`${url}/features/doubled.twice`);
  await page.getByRole("region", { name: "Lineage" }).scrollIntoViewIfNeeded();
  await expectNodes(page, ["board", "doubled", "ready", "sales", "spend"]);
  await nodeOf(page, "amount").click();
  await expectText(page.getByRole("region", { name: "Selected node" }), "sales.amount gives its value to spend.spent");
  expect(paramsOf(page)).toEqual({ focus: "doubled.twice", selected: "sales" });
});

test("a pipeline shows its diagram, steps, fitted values, SQL and earlier versions", async () => {
  const page = await visit(`${url}/pipelines`);
  await expectText(page.getByRole("table"), "board, 2 rows");
  await page.getByRole("link", { name: "ready" }).click();
  const labels = () => page.getByRole("group", { name: "Sankey diagram" }).locator("text").allTextContents();
  await expect.poll(labels, { timeout: 45_000 }).toEqual(["twice", "scale", "twice_01"]);
  await expectText(page.getByRole("list", { name: "Steps" }), "method: minmax", "suffix: _01");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Fitted values" }).click();
  await expectText(page.getByRole("main"), "center: 20 · spread: 40");
  await page.getByRole("link", { name: "SQL" }).click();
  await expectText(page.locator("pre"), "twice_01", "board");
  await page.getByRole("link", { name: "Versions" }).click();
  await page.getByRole("link", { name: "Version 1" }).click();
  await page.getByText("This is an earlier version.").waitFor();
  await untilLoaded(page);
  expect(await labels()).toEqual(expect.arrayContaining([ODD, "one_hot"]));
});

test.each([30, 1000])("%i nodes take the shape of a screen, and no node or edge runs over a node", (count) => {
  const tier = count / 5;
  const heights = Array.from({ length: count }, (_, index) => (index % 29 === 0 ? 332 : 44));
  const links = heights.slice(tier).map((_, index) => [index - (index % 3), index + tier]);
  const rootOf = (index) => (index < tier ? index : rootOf(links[index - tier][0]));
  links.push([rootOf(count - 1), count - 1]);
  const { boxes, lanes } = layOut({ heights, links });
  const under = (left, right, top, bottom) =>
    boxes.filter(({ x, y, height }) => x < right && left < x + WIDTH && y < bottom && top < y + height);
  expect(boxes.filter(({ x, y, height }) => under(x, x + WIDTH, y, y + height).length !== 1)).toEqual([]);
  expect(lanes.at(-1).length).toBeGreaterThan(2);
  expect(lanes.flat().flatMap(([left, right, y]) => under(left, right, y, y))).toEqual([]);
  expect(links.filter(([from, to]) => boxes[from].x + WIDTH >= boxes[to].x)).toEqual([]);
  const span = (side) => Math.max(...boxes.map((box) => box[side])) - Math.min(...boxes.map((box) => box[side]));
  expect(span("x") / span("y")).toSatisfy((shape) => shape > 1 && shape < 3);
});
