import { join } from "node:path";
import { expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { expectServedAsTrained } from "../support/prep-equality.ts";
import { newStore, refused } from "../support/store.ts";

const at = (day) => `${mar(day)}T00:00:00Z`;
const scale = (...columns) => [{ columns, apply: [{ kind: "scale", method: "minmax" }] }];
const byTarget = [{ columns: ["shop"], apply: [{ kind: "target", target: "later", folds: 1, task: "continuous" }] }];

/** On each day d, key k buys for 10d + k. Runs are on the 2nd to the 8th, and the test split starts on the 6th. */
async function shop() {
  const made = await newStore();
  const { store, load } = made;
  const sales = Array.from({ length: 11 }, (_, d) =>
    [1, 2].map((k) => [k, 10 * (d + 1) + k, `${mar(d + 1)} 12:00:00`]),
  );
  await load("sales", csv("k,amount,sold", sales.flat()), { time: "sold" });
  const sql = "select k, max(amount) as most, min(k) as shop from sales group by k";
  await store.process.define({ name: "spend", entity: ["k"], sql });
  await store.process.backfill({ from: mar(2), to: mar(8) });
  await store.dataset.spine({
    population: "spend",
    label: "select k, max(amount) as later from sales group by k",
    horizon: "2 days",
    from: mar(2),
    to: mar(8),
    splits: { train: mar(2), test: mar(6) },
    into: "labels",
  });
  const joined = (fields) => store.dataset.join({ spine: "labels", time: "ts", ...fields });
  await joined({ features: ["spend"], into: "plain" });
  const fit = async (fields) =>
    (await store.prep.fit({ name: "p", from: "plain", steps: scale("most"), ...fields })).fittedOn;
  return { ...made, joined, fit };
}

test("a fit keeps to its split or instant, labels included, and records how far it reaches", async () => {
  const { store, fit, joined, folder, load } = await shop();
  await refused(fit({}), "TIME_LEAK", '"test" and "train"');
  await refused(fit({ split: "Train" }), "INVALID_INPUT", '"test" or "train"');
  expect(await fit({ split: "train" })).toMatchObject({ rows: 6, split: "train", latest: at(4), knownFrom: at(4) });
  expect(await fit({ until: mar(4) })).toMatchObject({ rows: 4, until: at(4), latest: at(3) });

  // The labels of the 3rd end on the 5th.
  const labelled = { rows: 2, latest: at(2), knownFrom: at(4), horizon: "2 days" };
  expect(await fit({ until: mar(4), steps: byTarget })).toMatchObject(labelled);
  expect(await fit({ until: mar(4), steps: scale("later") })).toMatchObject(labelled);
  const out = join(folder, "plain.parquet");
  const { receipt } = await joined({ features: ["spend", "most_LEAD_3D"], out });
  expect(await fit({ from: out, until: mar(6), steps: scale("most_LEAD_3D") })).toMatchObject({
    rows: 4,
    knownFrom: at(6),
    receipt: { checksum: receipt.result.checksum },
  });

  expect(await fit({ from: "spend", until: `${mar(3)} 06:00:00` })).toMatchObject({ rows: 2, knownFrom: at(3) });
  expect(await fit({ from: "sales", until: mar(3), steps: scale("k") })).toMatchObject({
    rows: 4,
    latest: `${mar(2)}T12:00:00Z`,
  });
  await load(
    "other",
    csv(
      "shop,later,seen",
      [1, 2, 3].map((day) => [day, day, mar(day)]),
    ),
  );
  const other = { from: "other", until: mar(3), steps: byTarget };
  await refused(fit(other), "INVALID_INPUT", '"time"');
  await refused(fit({ ...other, time: "seen" }), "TIME_LEAK", '"horizon"');
  expect(await fit({ ...other, time: "seen", horizon: "2 days" })).toMatchObject({ rows: 1, knownFrom: at(3) });
  await refused(store.feature.get({ keys: [] }), "INVALID_INPUT", '"features"');
});

test("a training set refuses a pipeline that saw its test period, and is reproduced with the version that made it", async () => {
  const { store, fit, joined, rows } = await shop();
  await fit({ split: "train" });
  const { receipt, warnings } = await joined({ prep: "p", into: "ready" });
  expect(warnings).toEqual([]);
  expect(receipt.prep).toMatchObject({ name: "p", version: 1, hash: expect.any(String), fittedOn: { split: "train" } });
  const scaled = (await rows("select most from ready where k = 1 order by ts")).map(({ most }) => most);
  [0, 10, 20, 40, 50, 60].forEach((above, index) => expect(scaled[index]).toBeCloseTo(above / 21, 12));

  await fit({ split: "*" });
  await refused(joined({ prep: "p" }), "TIME_LEAK", `"test" starts at ${mar(6)}`, 'split "train"');
  expect((await joined({ prep: "p", allowLeak: true })).warnings.join()).toContain("too good");
  expect((await joined({ prep: "p", spine: "select k, ts from labels" })).warnings.join()).toContain("10 rows");
  expect((await joined({ prep: "p", prepVersion: 1 })).receipt.result).toEqual(receipt.result);
  expect(await store.dataset.reproduce({ receipt: "ready" })).toMatchObject({
    reproduced: true,
    kept: { state: "intact" },
  });
  await fit({ from: "spend", until: mar(6) });
  expect((await joined({ prep: "p" })).warnings).toEqual([]);

  const { columns } = await store.lineage.show({ name: "ready.most", direction: "upstream", depth: 1 });
  const values = columns.filter(({ role }) => role === "value").map(({ from }) => `${from.name}.${from.column}`);
  expect(values.toSorted()).toEqual(["p.most", "spend.most"]);
});

test("a process from a pipeline keeps its version, and does not run before the fitting data ends", async () => {
  const { store, fit } = await shop();
  await fit({ split: "train" });
  await store.prep.transform({ name: "p", from: "spend", process: "scaled" });
  const backfill = (from) => store.process.backfill({ names: ["scaled"], from: mar(from), to: mar(8) });
  await refused(backfill(3), "TIME_LEAK", "notBefore");
  await fit({ split: "*" });
  await backfill(4);
  const get = async (fields) => (await store.feature.get({ keys: [{ k: 2 }], asOf: mar(7), ...fields })).rows;
  expect(await get({ features: ["scaled"] })).toEqual(await get({ prep: "p", prepVersion: 1 }));

  await store.prep.transform({ name: "p", from: "spend", process: "scaled" });
  expect((await store.refresh({ names: ["scaled"] })).runs.map((run) => run.at)).toEqual([at(8)]);
  await store.prep.transform({ name: "p", from: "spend", process: "scaled", allowLeak: true });
  await backfill(2);
  expect(await get({ features: ["scaled"] })).toEqual(await get({ prep: "p" }));
  await refused(store.prep.transform({ name: "p", from: "sales", process: "other" }), "INVALID_INPUT", '"entity"');
});

test("look-ups equal the training set to the bit", () => expectServedAsTrained("VARCHAR"));
