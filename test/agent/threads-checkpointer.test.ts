import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as vitest from "vitest";
import { MOST_CHECKPOINTS, StateCheckpointer } from "../../src/agent/consumer/checkpointer.ts";
import { MOST_THREADS, ThreadRecords } from "../../src/agent/consumer/threads.ts";
import { shopStore } from "../search/stores.ts";
import { converse } from "./questions.ts";

const { expect, test } = vitest;

function memoryState() {
  const records = new Map();
  return {
    get: async (_collection, key) => records.has(key) && JSON.parse(records.get(key)),
    put: async (_collection, key, value) => void records.set(key, JSON.stringify(value)),
    remove: async (_collection, key) => void records.delete(key),
    keys: async () => [...records.keys()].toSorted((a, b) => (a < b ? -1 : 1)),
  };
}

// LangGraph's suite expects the test functions as globals.
for (const [name, value] of Object.entries(vitest)) vitest.vi.stubGlobal(name, value);
const { validate } = await import("@langchain/langgraph-checkpoint-validation");
validate({
  checkpointerName: "StateCheckpointer",
  createCheckpointer: () => new StateCheckpointer(new ThreadRecords(memoryState())),
});

test("threads are bounded in number, and the recent ones are kept", async () => {
  const records = new ThreadRecords(memoryState());
  const clock = vitest.vi.spyOn(Date, "now");
  vitest.onTestFinished(() => clock.mockRestore());
  for (let id = 0; id <= MOST_THREADS; id += 1) {
    clock.mockReturnValue(id + 1);
    await records.update(String(id), async () => undefined);
  }
  const kept = (await records.all()).map(({ thread }) => thread);
  expect(kept.length).toBeLessThanOrEqual(MOST_THREADS);
  expect([kept.includes("0"), kept.includes(String(MOST_THREADS))]).toEqual([false, true]);
});

test("a thread keeps its last exchanges, starts anew when damaged, and stays in memory where it cannot be written", async () => {
  const { store, path } = await shopStore();
  const folder = join(`${path}.state`, "threads");
  const questions = Array.from({ length: 7 }, (_, at) => `find thing${at}`);
  const { thread } = await converse(store, ...questions);
  const file = join(folder, readdirSync(folder)[0]);
  const { checkpoints, writes } = JSON.parse(readFileSync(file, "utf8"));
  expect([checkpoints.length, writes.length]).toEqual([MOST_CHECKPOINTS, 0]);
  const { exchanges } = JSON.parse(checkpoints[0].values.memory[1]);
  expect(exchanges.map(({ question }) => question)).toEqual(questions.slice(-4));

  writeFileSync(file, "{}");
  expect((await store.ask({ question: "who uses it", thread })).answer).toContain("which thing you mean");
  rmSync(folder, { recursive: true });
  writeFileSync(folder, "");
  expect((await converse(store, "what is tiers", "who uses it")).citations[0].name).toBe("tiers");
});
