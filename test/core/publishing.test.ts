import { expect, onTestFinished, test, vi } from "vitest";
import { DuckDBSession } from "../../src/core/engines/duckdb/session.ts";
import { PostgresSession } from "../../src/core/engines/postgres/session.ts";
import { factStore, mar } from "../support/facts.ts";
import { byEngine } from "../support/store.ts";

const { prototype } = byEngine({ duckdb: DuckDBSession, postgres: PostgresSession });

/** Makes the engine one with no transactions, whose program dies after so many statements that write. */
function dieAfter(writes) {
  let left = writes;
  const { execute } = Object.getOwnPropertyDescriptors(prototype);
  vi.spyOn(prototype, "transaction").mockImplementation((work) => work());
  vi.spyOn(prototype, "execute").mockImplementation(async function (...statements) {
    let written = 0;
    for (const statement of statements) {
      if (/^\s*(insert|update|delete)/.test(statement.render(this.dialect)) && left-- <= 0) throw new Error("died");
      written = await execute.value.call(this, statement);
    }
    return written;
  });
}

test("without transactions, a run that dies at any write is invisible, and the next writer clears it", async () => {
  onTestFinished(() => vi.restoreAllMocks());
  const first = [
    ["a", 1, mar(1)],
    ["b", 1, mar(1)],
    ["c", 1, mar(1)],
    ["a", 1, mar(5)],
    ["b", 2, mar(5)],
    ["c", 1, mar(5)],
  ];
  const { store, state, runAt, joined, rows } = await factStore(first);
  await store.dataset.snapshot({ name: "fourth", features: ["v"], at: mar(4) });
  // A late run that closes an open period, splits one, merges with a neighbour, and adds and drops an entity.
  await state(
    [
      ["a", 7, mar(3)],
      ["b", 2, mar(3)],
      ["d", 9, mar(3)],
    ],
    "append",
  );
  const grid = [2, 4, 6].flatMap((day) => ["a", "b", "c", "d"].map((key) => [key, mar(day)]));
  const everything = async () => [await joined(grid), await rows("select k, v from fourth order by k")];
  const before = await everything();

  let deaths = 0;
  for (; ; deaths++) {
    // Each attempt has to clear what the last one left, so some die while clearing.
    dieAfter(deaths);
    const run = await runAt(mar(3)).catch(() => undefined);
    vi.restoreAllMocks();
    if (run) break;
    expect(await everything()).toEqual(before);
  }
  expect(deaths).toBeGreaterThan(8);
  expect(await everything()).toEqual([
    [1, 1, 1, null, 7, 2, null, 9, 1, 2, 1, null],
    [
      { k: "a", v: 7 },
      { k: "b", v: 2 },
      { k: "d", v: 9 },
    ],
  ]);
  expect(await joined(grid, { knownAt: 2 })).toEqual(before[0]);
});
