import { expect, onTestFinished, test, vi } from "vitest";
import { DuckDBSession } from "../../src/core/engines/duckdb/session.ts";
import { PostgresSession } from "../../src/core/engines/postgres/session.ts";
import { TeradataSession } from "../../src/core/engines/teradata/session.ts";
import { TrinoSession } from "../../src/core/engines/trino/session.ts";
import { factStore, mar } from "../support/facts.ts";
import { byEngine } from "../support/store.ts";

const { prototype } = byEngine({
  duckdb: DuckDBSession,
  postgres: PostgresSession,
  teradata: TeradataSession,
  trino: TrinoSession,
});

/** Makes the engine one with no transactions, whose program dies after so many statements that write. */
function dieAfter(writes) {
  let left = writes;
  const { execute } = Object.getOwnPropertyDescriptors(prototype);
  vi.spyOn(prototype, "transaction").mockImplementation((work) => work());
  vi.spyOn(prototype, "execute").mockImplementation(async function (...statements) {
    let written = 0;
    for (const statement of statements) {
      if (/^\s*(insert|update|delete|merge)/.test(statement.render(this.dialect)) && left-- <= 0)
        throw new Error("died");
      written = await execute.value.call(this, statement);
    }
    return written;
  });
}

const first = [
  ["a", 1, mar(1)],
  ["b", 1, mar(1)],
  ["c", 1, mar(1)],
  ["a", 1, mar(5)],
  ["b", 2, mar(5)],
  ["c", 1, mar(5)],
];
const grid = [2, 4, 6, 8].flatMap((day) => ["a", "b", "c", "d"].map((key) => [key, mar(day)]));

// Each run closes an open period, splits one or merges with a neighbour, and adds and drops an entity.
test.for([
  ["late", 3, {}, [1, 1, 1, null, 7, 2, null, 9, 1, 2, 1, null, 1, 2, 1, null]],
  ["appended", 7, {}, [1, 1, 1, null, 1, 1, 1, null, 1, 2, 1, null, 7, 2, null, 9]],
  ["late and keeps the absent", 3, { absent: "keep" }, [1, 1, 1, null, 7, 2, 1, 9, 1, 2, 1, 9, 1, 2, 1, 9]],
])(
  "without transactions, a run that is %s and dies at any write is invisible, and the next writer clears it",
  async ([, day, define, expected]) => {
    onTestFinished(() => vi.restoreAllMocks());
    const { store, state, runAt, joined, rows } = await factStore(first, { define });
    await store.dataset.snapshot({ name: "after", features: ["v"], at: mar(day + 1) });
    await state(
      [
        ["a", 7, mar(day)],
        ["b", 2, mar(day)],
        ["d", 9, mar(day)],
      ],
      "append",
    );
    const everything = async () => [await joined(grid), await rows("select k, v from after order by k")];
    const before = await everything();
    const survives = async (writes, at) => {
      dieAfter(writes);
      const run = await runAt(at).catch(() => undefined);
      vi.restoreAllMocks();
      return run !== undefined;
    };

    let deaths = 0;
    for (; !(await survives(deaths, mar(day))); deaths++) {
      expect(await everything()).toEqual(before);
      // The next writer dies too, part of the way through clearing. A check finishes that.
      await survives(deaths % 4, mar(day));
      expect(await everything()).toEqual(before);
      await store.storage.check({ fix: true });
    }
    expect(deaths).toBeGreaterThanOrEqual(4);
    expect(await joined(grid)).toEqual(expected);
    expect(await joined(grid, { knownAt: 2 })).toEqual(before[0]);
  },
);
