import { DuckDBConnection } from "@duckdb/node-api";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { errandsOn, forgottenAmong, runErrand } from "../../bench/operations/errands.mjs";
import { fillShop } from "../../bench/operations/shop.mjs";
import { operations } from "../../src/app.ts";
import { byEngine, newStore } from "../support/store.ts";

const FEW = { processes: 1, days: 1, entities: 10, others: 1 };
const MORE = { processes: 4, days: 3, entities: 300, others: 3 };
// Each added process has a source of its own.
const [PROCESSES, OTHERS] = [MORE.processes - FEW.processes, MORE.others - FEW.others];

const COMPILE = 1;
/** Its table is found, and a count of its rows tells of changes from outside. */
const SOURCE = 2;
/** Its table is found and measured, its rows are counted, and its periods are checked in two ways. */
const HISTORY = 5;
const PLAN = PROCESSES * (COMPILE + SOURCE);

/** The calls whose job is to examine each object of some kind, with the statements that the added ones may take. */
const ALLOWED = {
  "process.plan": PLAN,
  "refresh with nothing to do": PLAN,
  // All of them are behind, and the cause is sought for the first ten.
  "ask for freshness": PROCESSES * 24,
  "apply with nothing to do": PROCESSES * (COMPILE + 1),
  "lineage.rebuild": PROCESSES + OTHERS,
  "dataset.check": OTHERS * 13,
  "storage.check": PROCESSES * (HISTORY + 4) + OTHERS * 20,
  // A pipeline's fitted values can be large, so they are read singly.
  "lineage.show": OTHERS,
  "lineage.show the whole store": OTHERS,
  "lineage.impact": OTHERS,
  "docs.export": OTHERS * 2,
  "entity.erase": OTHERS * 5,
};

/** These copy tables to or from a file, compute every process, or try a query at several instants and times. */
const UNCOUNTED = [
  "process.backfill of every process",
  "backup",
  "migrate one process",
  "process.rewrite",
  "sql.optimize",
  "sql.simplify",
  "sql.compare",
  "sql.try",
];

/** Transactions, settings, upkeep of indexes, and the status of a job, which is saved as time passes. */
const ASIDE = /^\s*(begin|commit|rollback|set |do '|select set_config|insert into \S+working_state)/;

/** By call, how many statements the driver was given. */
async function statementsOn(size) {
  const { store, folder } = await newStore();
  await fillShop(store, folder, size);
  const spy = vi.spyOn(pg.Client.prototype, "query");
  onTestFinished(() => vi.restoreAllMocks());
  const counts = {};
  for (const errand of errandsOn(size)) {
    const end = errand.findIndex(([label]) => UNCOUNTED.includes(label));
    await runErrand(end < 0 ? errand : errand.slice(0, end), size, async (name, input, label) => {
      spy.mockClear();
      const output = await store.invoke(name, input, { cwd: folder });
      const isPoll = ([statement, values]) => (statement.values ?? values)?.[0] === "stops";
      counts[label] = spy.mock.calls.filter((call) => !isPoll(call) && !ASIDE.test(call[0].text ?? call[0])).length;
      return output;
    });
  }
  return counts;
}

test("the benchmark calls every operation, or says why it does not", () => {
  expect(forgottenAmong(operations.map(({ name }) => name))).toEqual([]);
});

// Counted where each statement is a trip to a server.
test.runIf(byEngine({ postgres: true }))("no call takes more statements on a larger store", async () => {
  const [few, more] = [await statementsOn(FEW), await statementsOn(MORE)];
  expect(Object.values(few).filter((count) => count > 0).length).toBeGreaterThan(100);
  // One statement is let pass: whether a call needs it can depend on the data.
  const grown = Object.keys(few).filter((label) => more[label] - few[label] > (ALLOWED[label] ?? 0) + 1);
  expect(grown.map((label) => `${label}: from ${few[label]} to ${more[label]}`)).toEqual([]);
});

test.runIf(byEngine({ duckdb: true }))(
  "DuckDB lists its tables and prepares its parser no more often for more processes",
  async () => {
    const { store, write } = await newStore();
    await store.source.load({ name: "sales", files: [write("sales.csv", "k,ts\n1,2024-01-01\n")], time: "ts" });
    const names = ["a", "b", "c", "d"];
    for (const name of names)
      await store.process.define({ name, entity: ["k"], sql: `select k, 1 as ${name} from sales` });
    const spy = vi.spyOn(DuckDBConnection.prototype, "prepare");
    onTestFinished(() => vi.restoreAllMocks());
    const countIn = async (chosen) => {
      spy.mockClear();
      await store.process.run({ names: chosen, at: "2024-01-02" });
      return ["duckdb_tables", "json_serialize_sql"].map(
        (part) => spy.mock.calls.filter(([text]) => text.includes(part)).length,
      );
    };
    const forOne = await countIn(names.slice(0, 1));
    expect(forOne).not.toContain(0);
    expect(await countIn(names.slice(1))).toEqual(forOne);
  },
);

test("pages of the run log and of the log add up to the whole, and freshness counts beyond those that it shows", async () => {
  const { store } = await newStore();
  const names = Array.from({ length: 13 }, (_, index) => `p${index + 10}`);
  for (const name of names) await store.process.define({ name, entity: ["k"], sql: `select 1 as k, 1 as of_${name}` });
  await store.process.run({ names: ["p10", "p11"], at: "2024-01-01" });
  await store.process.run({ names: ["p11"], at: "2024-01-02" });

  for (const [name, input, items, total] of [
    ["run.list", {}, "runs", 3],
    ["run.list", { status: "succeeded", process: "p11" }, "runs", 2],
    ["log", { runs: true }, "changes", 16],
    ["log", { runs: true, name: "p11" }, "changes", 3],
  ]) {
    const whole = (await store.invoke(name, input))[items];
    expect(whole).toHaveLength(total);
    for (const offset of [0, 1, total - 2, total]) {
      expect(await store.invoke(name, { ...input, offset, limit: 2 })).toEqual({
        [items]: whole.slice(offset, offset + 2),
        total,
        nextOffset: offset + 2 < total ? offset + 2 : undefined,
      });
    }
  }

  const { answer } = await store.ask({ question: "Is everything up to date?" });
  expect(answer).toContain("Not current, of 13 processes:");
  expect(answer).toContain("- `p21` has never run, so it has no values.\n- and 1 more");
  expect(answer).toContain("Nothing is due or out of date for `p10` and `p11`.");
});
