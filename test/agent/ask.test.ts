import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ask } from "../../src/agent/consumer/ask.ts";
import { loadFocus, MOST_THREADS, saveFocus } from "../../src/agent/consumer/threads.ts";
import { openStore } from "../../src/index.ts";
import { folderState } from "../../src/kernel/working-state.ts";
import { fleetStore, shopStore } from "../search/stores.ts";
import { routingSkill, skillsFolder } from "../skills/support.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { newStore, refused, scratchFolder } from "../support/store.ts";

async function reopen(path, options) {
  const store = await openStore({ path, ...options });
  onTestFinished(() => store.close());
  return store;
}

/** Asks each question in one new thread, and gives the last reply. */
async function converse(store, ...questions) {
  let reply;
  for (const question of questions) reply = await store.ask({ question, thread: reply?.thread });
  return reply;
}

describe("answers", () => {
  test("a feature's definition has its meaning, inputs, readers, runs and SQL", async () => {
    const { store } = await shopStore();
    const reply = await store.ask({ question: "What is spend_30d?" });
    const { sql } = await store.process.show({ name: "spend" });
    expect(reply.citations).toEqual([
      { kind: "feature", name: "spend.spend_30d" },
      { kind: "entity", name: "CustomerID" },
      { kind: "process", name: "spend" },
      { kind: "source", name: "sales" },
      { kind: "dataset", name: "churn_inputs" },
      { kind: "process", name: "tiers" },
    ]);
    expect(ask.present(reply)).toEqual([
      { kind: "text", text: expect.stringMatching(/in pounds\.[\s\S]*last computed as of 2025-02-01\.$/) },
      { kind: "sql", text: sql },
      { kind: "text", text: `To follow up, add --thread ${reply.thread}` },
    ]);
  });

  test("an empty store says so, whatever is asked", async () => {
    const { store } = await newStore();
    for (const question of ["what features are there", "what is spend_30d", "hello"]) {
      const { answer, citations } = await store.ask({ question });
      expect(answer).toMatch(/I can find.*catalog is empty/);
      expect(citations).toEqual([]);
    }
  });

  test("a domain narrows the question", async () => {
    const { store } = await fleetStore();
    const { citations } = await store.ask({ question: "what is repair_cost_12m", domain: "garage" });
    expect(citations[0]).toEqual({ kind: "feature", name: "upkeep.repair_cost_12m" });
  });

  test("bad input is refused, and nothing goes to the network", async () => {
    const fetched = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("no network"));
    onTestFinished(() => fetched.mockRestore());
    const { store } = await newStore();
    await refused(store.ask({ question: " " }), "INVALID_INPUT", "question");
    await refused(store.ask({ question: "a".repeat(2001) }), "LIMIT_EXCEEDED");
    expect((await store.ask({ question: "find ".repeat(400) })).intent).toBe("search");
    expect(fetched).not.toHaveBeenCalled();
  });
});

describe("routing", () => {
  test("follows the phrasings in the skills", async () => {
    const { store, path } = await shopStore();
    const intents = (some) =>
      Promise.all(
        ["unearth penguins", "find penguins", "trace the ancestry of sales", "delete sales"].map(
          async (question) => (await some.ask({ question })).intent,
        ),
      );
    const skills = skillsFolder({
      "ca-search": routingSkill("ca-search", "search", "unearth {topic}"),
      "ca-lineage": routingSkill("ca-lineage", "lineage", "trace ancestry {name}"),
      refusals: routingSkill("refusals", "none", "delete {name}"),
    });
    expect(await intents(store)).toEqual(["none", "search", "none", "search"]);
    expect(await intents(await reopen(path, { skills: [skills] }))).toEqual(["search", "none", "definition", "none"]);
  });

  test.for([
    [routingSkill("bad", "gossip", "psst {name}"), '"metadata.intent" must be'],
    [routingSkill("bad", "search"), '"metadata.phrasings"'],
    [routingSkill("bad", "search", "seek {thing}"), "seek {thing}"],
  ])("bad routing data fails the question (%#)", async ([content, fault]) => {
    const skills = skillsFolder({ bad: content });
    const { store } = await newStore({ skills: [skills] });
    await refused(store.ask({ question: "hello" }), "INVALID_SKILL", join(skills, "bad", "SKILL.md"), fault);
  });
});

describe("threads", () => {
  test("a follow-up refers to the last subject, or picks from the last list", async () => {
    const { store } = await shopStore();
    const conversations = [
      ["spend.orders_30d", "what is orders_30d", "and how is it computed?"],
      ["spend.orders_30d", "what is orders_30d", "thanks", "and the sql?"],
      ["spend.orders_30d", "what is orders_30d", "does it count refunds"],
      ["tiers.is_vip", "what is orders_30d", "what about is_vip", "who uses that"],
      ["refunds", "what is orders_30d", "what is refunds and who uses it"],
      ["sales.UnitPrice", "what is UnitPrice", "what type is it"],
      ["spend.spend_30d", "find revenue", "how is it calculated"],
      ["spend", "list the processes", "tell me about the second one"],
      ["tiers", "list the processes", "the first", "and the last one?"],
      ["spend.score", "what is score", "the one in spend"],
      ["sales.Country", "what is country", "sales"],
    ];
    for (const [name, ...questions] of conversations) {
      const { intent, citations } = await converse(store, ...questions);
      expect.soft([questions, intent, citations[0]?.name]).toEqual([questions, "definition", name]);
    }
    expect((await converse(store, "what is score", "how is it computed")).answer).toContain("Which do you mean");
    expect((await converse(store, "what is spend", "what is zzz_qqq", "who uses it")).citations).toEqual([]);
  });

  test("go on in another program that may only read, and never cross", async () => {
    const { store, path } = await shopStore();
    const { thread } = await store.ask({ question: "what is orders_30d" });
    await store.ask({ question: "what is is_vip", thread: "../other" });
    const script = `const { openStore } = await import(${JSON.stringify(libraryEntry)});
      const store = await openStore({ path: ${JSON.stringify(path)}, access: "read" });
      for (const thread of ["${thread}", "../other", "new", undefined]) {
        console.log((await store.ask({ question: "and how is it computed?", thread })).citations[0]?.name);
      }`;
    const { stdout } = await startNode(["--input-type=module", "-e", script], { env: { NO_COLOR: "1" } }).done;
    expect(stdout).toBe("spend.orders_30d\ntiers.is_vip\nundefined\nundefined\n");
  });

  test("stay in memory where they cannot be written", async () => {
    const { store, path } = await shopStore();
    await store.ask({ question: "hello" });
    rmSync(join(`${path}.state`, "threads"), { recursive: true });
    writeFileSync(join(`${path}.state`, "threads"), "");
    expect((await converse(store, "what is tiers", "who uses it")).citations[0].name).toBe("tiers");
  });

  test("say when their subject is gone", async () => {
    const { store } = await shopStore();
    const { thread } = await store.ask({ question: "what is is_vip" });
    await store.process.define({
      name: "tiers",
      entity: ["CustomerID"],
      sql: `select "CustomerID", 1 as t from spend`,
    });
    expect(await store.ask({ question: "who uses it", thread })).toMatchObject({
      answer: "That feature is no longer in the catalog.",
      citations: [],
    });
  });

  test("are bounded in number, and the recent ones are kept", async () => {
    const folder = scratchFolder();
    const state = folderState(folder, folder);
    const focus = { subjects: [{ kind: "source", name: "sales" }], offered: [] };
    const thread = (id) => ({ id: String(id), domain: "default" });
    for (let id = 0; id <= MOST_THREADS; id += 1) await saveFocus(state, thread(id), focus);
    expect(readdirSync(join(folder, "threads")).length).toBeLessThanOrEqual(MOST_THREADS);
    expect(await loadFocus(state, thread(MOST_THREADS))).toEqual(focus);
    expect((await loadFocus(state, thread(0))).subjects).toEqual([]);
  });
});
