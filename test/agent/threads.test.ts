import { expect, test } from "vitest";
import { shopStore } from "../search/stores.ts";
import { libraryEntry, startNode } from "../support/cli.ts";
import { converse } from "./questions.ts";

test("a follow-up refers to the last subject, picks from the last list, or asks the same again", async () => {
  const { store } = await shopStore();
  const conversations = [
    ["explain", "spend.orders_30d", "what is orders_30d", "and how is it computed?"],
    ["explain", "spend.orders_30d", "what is orders_30d", "thanks", "and the sql?"],
    ["explain", "spend.orders_30d", "what is orders_30d", "does it count refunds"],
    ["usage", "tiers.is_vip", "what is orders_30d", "what about is_vip", "who uses that"],
    ["usage", "tiers.is_vip", "who uses orders_30d", "and is_vip?"],
    ["definition", "sales.UnitPrice", "what is UnitPrice", "what type is it"],
    ["explain", "spend.spend_30d", "find revenue", "how is it calculated"],
    ["freshness", "spend", "list the processes", "is the second one up to date"],
    ["definition", "tiers", "list the processes", "the first", "and the last one?"],
    ["lineage", "spend.score", "where does score come from", "the one in spend"],
    ["definition", "sales.Country", "what is country", "sales"],
  ];
  for (const [intent, name, ...questions] of conversations) {
    const reply = await converse(store, ...questions);
    expect.soft([questions, reply.intent, reply.citations[0]?.name]).toEqual([questions, intent, name]);
  }
  expect((await converse(store, "what is score", "how is it computed")).answer).toContain("Which do you mean");
  expect((await converse(store, "what is spend", "what is zzz_qqq", "who uses it")).citations).toEqual([]);

  const { thread } = await store.ask({ question: "what is is_vip" });
  await store.process.define({ name: "tiers", entity: ["CustomerID"], sql: `select "CustomerID", 1 as t from spend` });
  expect(await store.ask({ question: "who uses it", thread })).toMatchObject({
    answer: "That feature is no longer in the catalog.",
    citations: [],
  });
});

test("threads go on in another program that may only read, and never cross threads or users", async () => {
  const { store, options } = await shopStore();
  const { thread } = await store.ask({ question: "what is orders_30d" });
  await store.ask({ question: "what is is_vip", thread: "../other" });
  await store.ask({ question: "what is return_rate", thread }, { user: "ada" });
  const calls = [[thread], ["../other"], [thread, "ada"], [thread, "eve"], ["new"]];
  const script = `const { openStore } = await import(${JSON.stringify(libraryEntry)});
    const store = await openStore({ ...${JSON.stringify(options)}, access: "read" });
    for (const [thread, user] of ${JSON.stringify(calls)}) {
      console.log((await store.ask({ question: "and how is it computed?", thread }, { user })).citations[0]?.name);
    }
    await store.close();`;
  const { stdout } = await startNode(["--input-type=module", "-e", script], { env: { NO_COLOR: "1" } }).done;
  expect(stdout).toBe("spend.orders_30d\ntiers.is_vip\nrefunds.return_rate\nundefined\nundefined\n");
});
