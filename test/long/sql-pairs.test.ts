import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedData } from "../support/shared.ts";
import { newStore } from "../support/store.ts";
import { newReferee } from "./compare/referee.ts";

/** Published as equivalent, but their rows differ. */
const DIFFER_AS_PRINTED = [
  "testDistinctCountMultiple",
  "testDistinctCountMultipleNoGroup",
  "testDistinctCountGroupingSets1",
  "testSemiJoinRule",
  "testSemiJoinRuleExists",
  "testPushSemiJoinPastJoinRuleRight",
  "testPushAggregateSumNoGroup",
];

const withQuotedNames = (sql) => sql.replaceAll(/(?<!\w)\$\w+/g, '"$&"');

function pairsIn(folder) {
  const lines = readFileSync(join(folder, "calcite.jsonl"), "utf8").trim().split("\n");
  return lines
    .map((line) => JSON.parse(line))
    .map(({ name, a, b }) => ({ name, a: withQuotedNames(a), b: withQuotedNames(b) }));
}

test("finds the Calcite pairs that differ, and every counterexample reproduces", async (context) => {
  const folder = sharedData("sql_pairs", context);
  const schema = readFileSync(join(folder, "schema.sql"), "utf8");
  const { store, outside } = await newStore();
  await outside(schema);
  const referee = await newReferee(schema);

  const outcomes = [];
  for (const { name, a, b } of pairsIn(folder)) {
    const headings = [await referee.headingOf(a), await referee.headingOf(b)];
    // Most of the pairs leave columns unnamed, which would settle them before any row is looked at.
    const { verdict, reason, counterexample } = await store.sql
      .compare({ a, b, ignore: ["names", "types"] })
      .catch((error) => ({ verdict: "could not run", reason: `${error.code}: ${error.message}` }));
    const runs = headings.every(Boolean);
    const byRows = counterexample !== undefined && (await referee.differOn(counterexample, { a, b }));
    const byWidth = runs && headings[0].names.length !== headings[1].names.length;
    outcomes.push({
      name,
      runs,
      verdict,
      reason,
      byRows,
      reproduces: counterexample !== undefined && (byRows || byWidth),
    });
  }

  const namesWhere = (holds) => outcomes.filter(holds).map(({ name }) => name);
  const counts = {};
  for (const { verdict } of outcomes) counts[verdict] = (counts[verdict] ?? 0) + 1;
  console.table({
    pairs: outcomes.length,
    ...counts,
    "DuckDB itself cannot run": namesWhere(({ runs }) => !runs).length,
  });
  for (const { name, runs, verdict, reason } of outcomes) {
    if (runs && verdict !== "no_difference_found") console.log(`${name}: ${verdict}. ${reason}`);
  }

  expect.soft(namesWhere(({ verdict, reproduces }) => verdict === "different" && !reproduces)).toEqual([]);
  expect.soft(namesWhere(({ verdict, runs }) => verdict === "no_difference_found" && !runs)).toEqual([]);
  expect
    .soft(namesWhere(({ verdict, byRows }) => verdict === "different" && byRows))
    .toEqual(expect.arrayContaining(DIFFER_AS_PRINTED));
});
