import { expect, test } from "vitest";
import { newStore } from "../support/store.ts";
import { mutantsOf } from "./compare/mutate.ts";
import { newReferee } from "./compare/referee.ts";
import { DATABASES, newSearch } from "./compare/search.ts";
import { AT, EQUIVALENT, QUERIES, SCHEMA, TIMED } from "./compare/shop.ts";

const SEED = Number(process.env.ALMANAC_TEST_SEED ?? 1);
const PER_KIND = 56;

/** The tables stay empty, so that only generated databases can tell two queries apart. */
async function emptyShop() {
  const { store, outside } = await newStore();
  await outside(SCHEMA);
  for (const [name, time] of Object.entries(TIMED)) await store.source.define({ name, time });
  return ({ a, b }) => store.sql.compare({ a, b, at: AT });
}

/** Only mutants that run and keep their query's names and types: those would give the others away. */
async function runnableMutants(referee) {
  const chosen = [];
  const heading = async (sql) => JSON.stringify(await referee.headingOf(sql, AT));
  for (const { kind, mutants } of mutantsOf(QUERIES, SEED)) {
    const full = chosen.length + PER_KIND;
    for (const { a, b } of mutants) {
      if (chosen.length < full && (await heading(a)) === (await heading(b))) chosen.push({ kind, a, b });
    }
  }
  return chosen;
}

function figuresOf(outcomes) {
  const count = (holds) => outcomes.filter(holds).length;
  return {
    mutants: outcomes.length,
    "differ in the search": count(({ differs }) => differs),
    "of those, caught": count(({ differs, caught }) => differs && caught),
    "caught beyond the search": count(({ differs, caught }) => !differs && caught),
  };
}

test("catches 99% of the wrong rewrites that a far larger search finds, with counterexamples that reproduce", async () => {
  const compare = await emptyShop();
  const referee = await newReferee(SCHEMA, TIMED);
  const search = await newSearch(referee);
  const outcomes = [];
  for (const mutant of await runnableMutants(referee)) {
    const result = await compare(mutant);
    const caught = result.verdict === "different";
    const reproduces = caught && (await referee.differOn(result.counterexample, mutant));
    outcomes.push({ ...mutant, result, caught, reproduces, differs: await search(mutant) });
  }

  const kinds = [...new Set(outcomes.map(({ kind }) => kind))];
  const byKind = kinds.map((kind) => [kind, figuresOf(outcomes.filter((outcome) => outcome.kind === kind))]);
  console.table({ ...Object.fromEntries(byKind), all: figuresOf(outcomes) });
  const most = Math.max(...outcomes.map(({ result }) => result.evidence.databases));
  console.log(`The search tries ${DATABASES} databases, ${Math.floor(DATABASES / most)} times sql.compare's ${most}.`);
  const wrong = outcomes.filter(({ differs }) => differs);
  const missed = wrong.filter(({ caught }) => !caught);
  for (const { a, b, result } of missed) console.log(`Missed, as ${result.verdict}:\n  ${a}\n  ${b}`);

  expect(wrong.length).toBeGreaterThanOrEqual(300);
  expect.soft(outcomes.filter(({ caught, reproduces }) => caught && !reproduces)).toEqual([]);
  expect.soft(1 - missed.length / wrong.length).toBeGreaterThanOrEqual(0.99);
});

test("calls no equivalent pair different", async () => {
  const compare = await emptyShop();
  const results = [];
  for (const [a, b] of EQUIVALENT) results.push({ a, b, ...(await compare({ a, b })) });
  const unsure = results.filter(({ verdict }) => verdict === "inconclusive");
  console.log(`${results.length} equivalent pairs, ${unsure.length} of them inconclusive.`);
  expect(results.filter(({ verdict }) => verdict === "different")).toEqual([]);
});
