import { beforeAll, expect, test } from "vitest";
import { call, say } from "../agent/scripted.ts";
import { scriptedServer } from "../support/openai-server.ts";
import { expectAccessible, expectText, newSite, noChromium, PHONE, visit } from "./support.ts";

const HOSTILE = [
  '<img src="/planted.png" onerror="document.title=1"><script>document.title=1</script>',
  "![pixel](https://planted.example/p.png) [run](javascript:document.title=1) [`spend`](https://planted.example/in)",
].join(" ");

let site;
let plain;
beforeAll(async () => {
  if (noChromium) return;
  site = await newSite();
  const { store } = site;
  const files = [site.write("sales.csv", "customer,amount,ts\n1,5,2025-03-01\n2,7,2025-03-02\n")];
  await store.source.load({ name: "sales", files, time: "ts" });
  const sql = "select customer, sum(amount) as total_spend, count(*) as orders from sales group by customer";
  await store.process.define({ name: "spend", entity: ["customer"], sql });
  await store.process.run({ names: ["spend"], at: "2025-03-05" });
  await store.docs.set({ target: "spend.orders", description: HOSTILE });
  plain = await site.serve();
});

const button = (page, name) => page.getByRole("button", { name, exact: true });
const box = (page) => page.getByRole("textbox", { name: "Question" });
const latest = (page) => page.getByRole("article").last();
const announced = (page) => page.getByRole("status", { name: "Latest answer" });
const linksIn = (part) => part.locator("a").evaluateAll((links) => links.map((link) => link.getAttribute("href")));

async function send(page, question) {
  await box(page).fill(question);
  await box(page).press("Enter");
}

async function ask(page, question) {
  await send(page, question);
  await page.locator("article:last-of-type:not([aria-busy])", { hasText: question }).waitFor();
}

test("the catalog answers a starter and a follow-up with links, and the thread survives a reload", async () => {
  const page = await visit(`${plain}/chat`, { refusals: [404] });
  await expectText(page.getByRole("main"), "The catalog alone answers");
  await expectAccessible(page);
  await button(page, "How is spend.total_spend computed?").click();
  await expectText(announced(page), /^Answer: .*spend\.total_spend/);
  await expectText(latest(page), "sum(amount)");
  await page.waitForURL(/thread=/);
  await page.reload();
  await ask(page, "where does it come from?");
  expect(await linksIn(latest(page))).toEqual(
    expect.arrayContaining(["/features/spend.total_spend", "/sources/sales"]),
  );
  await latest(page).getByText("From the catalog, in 3 steps").click();
  await expectText(latest(page), "Answering from the catalog (lineage)");

  await ask(page, "what is spend.orders?");
  await expectText(latest(page), "planted.png");
  expect(await latest(page).locator("img, script").count()).toBe(0);
  await expectAccessible(page);

  await button(page, "New chat").click();
  await button(page, "What is stale?").waitFor();
  await page.getByRole("link", { name: "How is spend.total_spend computed?" }).click();
  await expect.poll(() => page.getByRole("article").count()).toBe(3);
  await page.goto("/chat?thread=unknown&q=what+is+sales");
  await expectText(page.getByRole("main"), "no longer kept");
  expect(await box(page).inputValue()).toBe("what is sales");
});

test("a proposal cannot be approved at read, can be declined, and is built on approval", async () => {
  const built = async () => (await site.store.dataset.list()).datasets.map(({ name }) => name);
  const page = await visit(`${await site.serve({ access: "read" })}/chat`, PHONE);
  await ask(page, "Build a dataset called march with total_spend as of 2025-03-06");
  const card = page.getByRole("region", { name: "Proposed dataset" }).last();
  await expectText(card, /Name\s+march/, /As of\s+2025-03-06/, "spend.total_spend", "cannot approve it with read-only");
  expect(await button(page, "Approve").isDisabled()).toBe(true);
  await expectAccessible(page);
  await button(page, "Decline").click();
  await expectText(card, "Declined");
  await ask(page, "Build a dataset called april with orders");
  expect(await built()).toEqual([]);

  const writer = await visit(`${plain}/chat`, PHONE);
  await button(writer, "Earlier chats").click();
  await writer.getByRole("link", { name: "called march" }).click();
  await button(writer, "Approve").click();
  await expectText(latest(writer), "I built");
  expect([await built(), await linksIn(latest(writer))]).toEqual([["april"], ["/datasets/april"]]);
  expect(await button(writer, "Approve").count()).toBe(0);
});

test("a model's answer shows as it is written, can be stopped and retried, and its markup stays text", async () => {
  const first = "`total_spend` is **revenue**. It";
  let goOn;
  const allowed = new Promise((resolve) => (goOn = resolve));
  const replies = [
    { pieces: [first, () => new Promise(() => undefined)] },
    call(["feature_show", { name: "spend.orders" }]),
    { pieces: [first, () => allowed, " is like ghost_spend. Yes."] },
    say(`\`total_spend\` sums sales.amount.\n\nSee ${HOSTILE}`),
  ];
  const model = await scriptedServer((_body, index) => replies[index] ?? { status: 400, message: "Out of order" });
  const page = await visit(`${await site.serve({ model: "scripted", modelUrl: model.url })}/chat`, { refusals: [502] });
  await expectText(page.getByRole("main"), "Answers are written by scripted");

  await send(page, "what is total_spend?");
  await expectText(latest(page), "Asking scripted", "total_spend is revenue.");
  await button(page, "Stop").click();
  await expectText(latest(page), "You stopped this answer");
  expect(await latest(page).innerText()).not.toContain("revenue");
  await expect.poll(() => model.load.now, { timeout: 45_000 }).toBe(0);

  await button(page, "Try again").click();
  await expectText(latest(page), "Calling feature_show", "total_spend is revenue.");
  expect(await announced(page).innerText()).toBe("Working on it.");
  goOn();
  await expectText(latest(page), "Written by scripted", "<script>", "spend (https://planted.example/in)");
  expect(await latest(page).innerText()).not.toMatch(/revenue|ghost/);
  expect(await latest(page).locator("img, script").count()).toBe(0);
  expect(await linksIn(latest(page))).toEqual([
    "/features/spend.total_spend",
    "/processes/spend",
    "https://planted.example/in",
    "/sources/sales",
  ]);
  await expectAccessible(page);

  await page.route("**/api/ask", (route) => route.fulfill({ status: 502, body: "Bad gateway" }), { times: 1 });
  await send(page, "who uses it?");
  await expectText(page.getByRole("alert"), "The server answered 502");
  await button(page, "Try again").click();
  await expectText(latest(page), "From the catalog", "from the catalog alone", "Out of order");
});
