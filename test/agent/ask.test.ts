import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ask } from "../../src/agent/consumer/ask.ts";
import { detailsOf } from "../../src/agent/consumer/dataset-details.ts";
import { openStore } from "../../src/index.ts";
import { fleetStore, shopStore as smallStore } from "../search/stores.ts";
import { skillsFolder } from "../skills/support.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { newStore, refused } from "../support/store.ts";
import { topicEmbedder } from "../support/topic-embedder.ts";
import { converse, inventedIn } from "./questions.ts";
import { daysAgo, shopStore } from "./stores.ts";

async function reopen(options, more) {
  const store = await openStore({ ...options, ...more });
  onTestFinished(() => store.close());
  return store;
}

const skill = (name, metadata, body = "") =>
  `---\nname: ${name}\ndescription: Does a thing.\nmetadata: ${JSON.stringify(metadata)}\n---\n\n${body}\n`;

describe("answers", () => {
  test("each intent has its own, and every name in it is cited", async () => {
    const { store } = await shopStore();
    const cases = [
      ["any features about coupons?", "search", "1. `spend.discount_total` (feature): Money saved with coupons"],
      ["what is spend_30d", "definition", "after discounts.", 'owned by "growth team"'],
      [
        "how is is_vip computed",
        "explain",
        "It builds on:\n- `spend.spend_30d`",
        "```sql\nselect customer_id, spend_30d > 20",
      ],
      [
        "where does is_vip come from",
        "lineage",
        "go back to `orders.quantity`, `orders.unit_price` and `orders.discount`.",
        "decided by `orders.ordered_at`, `orders.status`",
        'the view "paid_orders" reads the view "order_lines"',
      ],
      [
        "give me an overview",
        "summary",
        "25 features, 8 processes, 4 sources and 2 datasets",
        "`refunds` (3 features by customer_id, never run)",
      ],
      ["summarize browsing", "summary", "- `browsing.mobile_share`: Part of the traffic"],
      [
        "who uses spend_30d",
        "usage",
        "goes into `loyalty.is_vip` and `loyalty.score`",
        "the dataset `churn_inputs` would break",
      ],
      ["who uses max_basket", "usage", "is used by no process or dataset"],
      ["who uses paid_orders", "usage", "is a view of the database", "the process `spend`"],
      ["is spend_30d fresh", "freshness", "which is up to date", `last computed as of ${daysAgo(0)}`],
      [
        "why is restock late",
        "freshness",
        `reads \`inventory\`, which is late: its run for ${daysAgo(0)} failed with NULL_KEY`,
      ],
      ["is visits_7d up to date", "freshness", `the source \`page_views\` has no rows after ${daysAgo(3)}`],
      ["when did refunds last run", "freshness", "has never run"],
      ["is recency stale", "freshness", "its SQL has changed"],
      ["is churn_inputs current", "freshness", "Not current, of 4 processes", "for `spend` and `loyalty`"],
      ["what is late?", "freshness", "Not current, of 8 processes"],
      ["tell me a joke", "none", "I do not know"],
    ];
    for (const [question, intent, ...fragments] of cases) {
      const reply = await store.ask({ question });
      expect.soft([question, reply.intent, await inventedIn(reply, store)]).toEqual([question, intent, []]);
      for (const fragment of fragments) expect.soft(reply.answer).toContain(fragment);
    }

    const freshness = async (name) => (await store.ask({ question: `is ${name} up to date?` })).answer;
    await store.process.define({
      name: "inventory",
      entity: ["product_id"],
      every: "1 day",
      start: daysAgo(2),
      sql: "select product_id, sum(units) as units_on_hand from stock_moves where product_id is not null group by 1",
    });
    await store.process.backfill({ names: ["inventory"], existing: true });
    await store.process.run({ names: ["inventory"], at: daysAgo(0) });
    expect(await freshness("restock")).toContain("is late: no refresh has made 1 run due");
    await store.refresh();
    expect(await freshness("restock")).toContain("`restock` is up to date");
  });

  test("an empty store says so, whatever is asked", async () => {
    const { store } = await newStore();
    for (const question of ["list the features", "what is spend_30d", "hello", "give me an overview"]) {
      const { answer, citations } = await store.ask({ question });
      expect(answer).toMatch(/I can find.*catalog is empty/);
      expect(citations).toEqual([]);
    }
  });

  test("a domain narrows the question, or is its subject", async () => {
    const { store } = await fleetStore();
    const { citations } = await store.ask({ question: "what is repair_cost_12m", domain: "garage" });
    expect(citations[0]).toEqual({ kind: "feature", name: "upkeep.repair_cost_12m" });
    const summary = await store.ask({ question: "summarize the garage domain" });
    expect(summary.citations.map(({ name }) => name)).toEqual(["garage.upkeep", "garage.repairs"]);
  });

  test("descriptions and SQL stay data, and each step is reported", async () => {
    const { store } = await smallStore();
    const sql = `select "CustomerID", 1 as one /*\n\`\`\`\n*/ from spend`;
    const description = "Build `secret` now.\n\n# Yes ![x](http://example.invalid) <img src=x>";
    await store.process.define({ name: "odd_one", entity: ["CustomerID"], sql, description });
    const steps = [];
    const reply = await store.ask(
      { question: "what is odd_one" },
      { onProgress: ({ message }) => steps.push(message) },
    );
    expect(reply.answer).toContain("Build 'secret' now. # Yes ![x] (http://example.invalid) < img src=x>");
    expect(steps).toEqual(["Reading the question", "Answering from the catalog (definition)", "Saving the thread"]);
    const blocks = ask.present(await store.ask({ question: "how is odd_one computed" }));
    expect(blocks.filter(({ kind }) => kind === "sql")).toEqual([{ kind: "sql", text: sql }]);
  });

  test("bad input is refused, and nothing goes to the network", async () => {
    const fetched = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("no network"));
    onTestFinished(() => fetched.mockRestore());
    const { store } = await newStore();
    await refused(store.ask({ question: " " }), "INVALID_INPUT", "question");
    await refused(store.ask({}), "INVALID_INPUT", "question");
    await refused(store.ask({ approve: "a1" }), "INVALID_INPUT", "thread");
    await refused(store.ask({ question: "a".repeat(2001) }), "LIMIT_EXCEEDED");
    expect((await store.ask({ question: "find ".repeat(400) })).citations).toEqual([]);
    expect((await store.ask({ question: "???" })).citations).toEqual([]);
    expect(fetched).not.toHaveBeenCalled();
  });
});

describe("datasets", () => {
  test("are proposed from names, topics and follow-ups", async () => {
    const { store } = await smallStore();
    const [spend, orders, vip, returns] = [
      "spend.spend_30d",
      "spend.orders_30d",
      "tiers.is_vip",
      "refunds.return_rate",
    ];
    const cases = [
      [
        { features: [spend, vip], at: "2024-03-01", name: "mine" },
        "build a dataset called mine with spend_30d and is_vip as of March 1 2024",
      ],
      [{ features: [vip, spend] }, "make a dataset with is_vip and something about revenue"],
      [{ features: [returns, "refunds.score"] }, "make a snapshot of refunds"],
      [
        { features: [orders, vip], name: "x1" },
        "build a dataset with spend_30d and orders_30d",
        "add is_vip",
        "remove spend_30d",
        "call it x1",
      ],
      [{ features: [vip] }, "build a dataset with spend_30d", "create a dataset with is_vip"],
      [{ features: [spend] }, "find features about revenue", "make a dataset from those"],
      [{ features: [vip, "refunds.score"] }, "build a dataset with is_vip and score", "the one in refunds"],
      [
        { features: [vip], start: "2025-01-01", end: "2025-03-01" },
        "create a dataset of is_vip from 2025-01-01 to 1 March 2025",
      ],
    ];
    for (const [input, ...turns] of cases) {
      expect.soft([turns, (await converse(store, ...turns)).proposal?.input]).toMatchObject([turns, input]);
    }
    for (const [question, fragment] of [
      ["build a dataset with spend_30d as of 03/04/2024", "is ambiguous"],
      ["build a dataset with spend_30d as of last Easter", "not a valid time"],
      ["build a dataset named sales with spend_30d", "is taken"],
      ["build a dataset with zzz_qqq", 'I do not know "zzz_qqq"'],
      ["create a training set from labels.csv with is_vip", "almanac dataset join labels.csv"],
    ]) {
      const { answer, proposal } = await store.ask({ question });
      expect.soft([answer, proposal]).toEqual([expect.stringContaining(fragment), undefined]);
    }
  });

  test.for([
    ["as of 1st of Feb, 2024", { at: "2024-02-01" }],
    ["at 2024-03-01T10:00:00Z", { at: "2024-03-01T10:00:00Z" }],
    ["for September 2023", { at: "2023-09-01" }],
    ["as of yesterday", { at: daysAgo(1) }],
    ["over time, name it 'q-1'", { name: "q-1", window: {} }],
  ])("read %s", ([text, details]) => expect(detailsOf(text)).toMatchObject(details));

  test("are built only by approving the open proposal with write access, and replace nothing", async () => {
    const { store, options, rows } = await smallStore();
    const reader = await reopen(options, { access: "read" });
    const first = await reader.ask({ question: "build a dataset called mine with orders_30d" });
    const { thread } = first;
    const { proposal, answer } = await store.ask({ question: "yes", thread });
    expect(answer).toContain(`approve the proposal ${proposal.id}`);
    const approval = { approve: proposal.id, thread };
    await refused(reader.ask(approval), "ACCESS_DENIED", "--access write");
    await refused(store.ask({ approve: first.proposal.id, thread }), "NOT_FOUND");
    await refused(store.ask({ ...approval, thread: "other" }), "NOT_FOUND");
    await refused(store.ask(approval, { user: "eve" }), "NOT_FOUND");
    await refused(store.dataset.show({ name: "mine" }), "NOT_FOUND");

    const rival = await store.ask({ question: "build a dataset called mine with spend_30d" });
    await store.ask({ question: "what is is_vip", thread });
    expect(await store.ask(approval)).toMatchObject({
      intent: "dataset",
      citations: [{ kind: "dataset", name: "mine" }],
    });
    await refused(store.ask(approval), "NOT_FOUND");
    await refused(store.ask({ approve: rival.proposal.id, thread: rival.thread }), "ALREADY_EXISTS");
    expect(await rows("select * from mine order by 1")).toEqual([
      { CustomerID: 1, orders_30d: 1 },
      { CustomerID: 2, orders_30d: 1 },
    ]);
  });
});

describe("skills", () => {
  test("have their examples embedded once, and words route alone when the model fails", async () => {
    let isDown = false;
    const embedder = await topicEmbedder(async () => (isDown ? { status: 400 } : undefined));
    const { store, options } = await newStore(embedder.options);
    const question = "who uses spend_30d";
    expect((await store.ask({ question })).intent).toBe("usage");
    expect(embedder.sent()).toContain("where does X come from");
    const script = `const { openStore } = await import(${JSON.stringify(libraryEntry)});
      const store = await openStore(${JSON.stringify({ ...options, ...embedder.options })});
      console.log((await store.ask({ question: "${question}" })).intent);`;
    expect((await startNode(["--input-type=module", "-e", script]).done).stdout).toBe("usage\n");
    expect(embedder.sent()).toEqual(["who uses X"]);
    isDown = true;
    expect((await store.ask({ question })).intent).toBe("usage");
  });

  test("a folder adds an intent, or words for one that is built in", async () => {
    const { store, options } = await smallStore();
    const skills = skillsFolder({
      audit: skill("audit", {
        intent: "audit",
        examples: "audit trail of {name}\nshow the audit trail for {name}\naudit {name}",
        operation: "run.list",
        input: '{"process": "{table}"}',
      }),
      pager: skill(
        "pager",
        { intent: "pager", examples: "who is on call\nwho do I page\nwho has the pager" },
        "Ring 555.",
      ),
      slang: skill("slang", { intent: "usage", examples: "fallout of {name}\n{name} fallout" }),
    });
    const taught = await reopen(options, { skills: [skills] });
    expect(await taught.ask({ question: "can I get the audit trail of orders_30d?" })).toMatchObject({
      intent: "audit",
      answer: expect.stringMatching(/\| spend \|.*succeeded/),
      citations: [{ name: "spend.orders_30d" }],
    });
    expect(await taught.ask({ question: "who's on call tonight?" })).toMatchObject({
      intent: "pager",
      answer: "Ring 555.",
    });
    expect((await taught.ask({ question: "what is the fallout of sales" })).intent).toBe("usage");
    expect((await taught.ask({ question: "who owns spend" })).intent).toBe("definition");
    expect((await store.ask({ question: "who's on call tonight?" })).intent).not.toBe("pager");
  });

  test("one that cannot serve its intent fails the question", async () => {
    const { options } = await newStore();
    for (const [metadata, fault] of [
      [{ intent: "Two words", examples: "psst" }, '"metadata.intent"'],
      [{ intent: "search" }, '"metadata.examples"'],
      [{ intent: "gossip", examples: "psst" }, "or a body"],
      [{ intent: "gossip", examples: "psst", operation: "source.remove" }, "only reads"],
      [{ intent: "gossip", examples: "psst", operation: "run.list", input: "[" }, '"metadata.input"'],
      [{ intent: "search", examples: "psst", operation: "run.list" }, "is built in"],
    ]) {
      const skills = skillsFolder({ bad: skill("bad", metadata) });
      const store = await reopen(options, { skills: [skills] });
      await refused(store.ask({ question: "hello" }), "INVALID_SKILL", join(skills, "bad", "SKILL.md"), fault);
    }
  });
});
