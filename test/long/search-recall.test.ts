import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { realModel, withModel } from "../support/embedding.ts";
import { sharedData } from "../support/shared.ts";
import { newStore } from "../support/store.ts";

const readLines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const nameOf = ({ db, table, column }) => `${db}.${table}.${column}`;
const descriptionOf = ({ name, description, values }) => [name, description, values].filter(Boolean).join(". ");

/** Okapi BM25 (k1 = 1.2, b = 0.75) on lower-case runs of letters and digits, over the same texts that the store gets. */
function plainBm25(columns) {
  const tokensOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const documents = columns.map((column) => tokensOf(`${nameOf(column)} ${descriptionOf(column)}`));
  const usual = documents.flat().length / documents.length;
  return (query) => {
    const scores = columns.map(() => 0);
    for (const token of tokensOf(query)) {
      const counts = documents.map((tokens) => tokens.filter((other) => other === token).length);
      const found = counts.filter(Boolean).length;
      const rarity = Math.log(1 + (documents.length - found + 0.5) / (found + 0.5));
      for (const [id, count] of counts.entries()) {
        scores[id] += (rarity * count * 2.2) / (count + 1.2 * (0.25 + (0.75 * documents[id].length) / usual));
      }
    }
    const best = [...scores.keys()].sort((a, b) => scores[b] - scores[a]);
    return best.slice(0, 10).map((id) => nameOf(columns[id]));
  };
}

/** Each database is a domain, and each of its tables a source. */
async function storeOf(columns) {
  const { store, load } = await newStore(withModel);
  for (const table of new Set(columns.map(({ db, table: name }) => `${db}.${name}`))) {
    const own = columns.filter(({ db, table: name }) => `${db}.${name}` === table);
    await load(table, `${own.map(({ column }) => `"${column}"`).join()}\n${own.map(() => 1).join()}\n`);
    for (const column of own) {
      await store.docs.set({ target: nameOf(column), kind: "column", description: descriptionOf(column) });
    }
  }
  await store.index.update();
  return store;
}

test("hybrid search finds the columns of a question at least 10 points more often than plain BM25", async (context) => {
  const folder = sharedData("search", context);
  await realModel(context);
  const [columns, questions] = ["columns", "questions"].map((name) => readLines(join(folder, `${name}.jsonl`)));
  const store = await storeOf(columns);
  const inMode = (mode) => async (query) => {
    const result = await store.search({ query, mode, kind: "column" });
    expect(result.mode).toBe(mode);
    return result.hits.map(({ name }) => name);
  };
  const methods = {
    bm25: plainBm25(columns),
    keyword: inMode("keyword"),
    vector: inMode("vector"),
    hybrid: inMode("hybrid"),
  };

  const table = {};
  for (const [method, topTen] of Object.entries(methods)) {
    const recalls = [];
    for (const { id, db, question, gold } of questions) {
      const found = await topTen(question);
      recalls.push({ id, recall: gold.filter((column) => found.includes(`${db}.${column}`)).length / gold.length });
    }
    const mean = (some) => Number(((100 * some.reduce((sum, { recall }) => sum + recall, 0)) / some.length).toFixed(1));
    // The weights were chosen on the even ids alone.
    const half = (parity) => mean(recalls.filter(({ id }) => id % 2 === parity));
    table[method] = { tuned: half(0), heldOut: half(1), all: mean(recalls) };
  }
  console.table(table);
  expect(table.hybrid.heldOut).toBeGreaterThanOrEqual(table.bm25.heldOut + 10);
  expect(table.hybrid.all).toBeGreaterThanOrEqual(table.bm25.all + 10);
  expect(table.hybrid.all).toBeGreaterThan(Math.max(table.keyword.all, table.vector.all));
});
