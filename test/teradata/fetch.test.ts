import { expect, test } from "vitest";
import { newPool } from "../support/teradata/pool.ts";

test("a million rows are fetched in flat memory", async () => {
  const connection = await (await newPool()).lease();
  await connection.run("create multiset table t (n integer) primary index (n)");
  await connection.run("insert into t values (?)", { rows: Array.from({ length: 1000 }, (_, n) => [String(n)]) });
  const select = `select a.n * 1000 + b.n as n, '${"x".repeat(300)}' as filler from t as a cross join t as b`;
  let [count, start, peak] = [0, 0, 0];
  for await (const { rows } of connection.batches(select)) {
    count += rows.length;
    // By then the threads' heaps have reached their working size.
    if (count === 200_000) start = process.memoryUsage.rss();
    peak = Math.max(peak, process.memoryUsage.rss());
  }
  expect(count).toBe(1_000_000);
  // The text of the other rows alone is 240 MB.
  expect(peak - start).toBeLessThan(120_000_000);
});
