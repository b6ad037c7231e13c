import { expect, test } from "vitest";
import { cosine } from "../../src/models/embedding.ts";
import { cachedFolderOf } from "../../src/models/embedding-files.ts";
import { realModel, withModel } from "../support/embedding.ts";
import { shopStore } from "./stores.ts";

test("the local model puts like meanings close, whatever else is in the batch", async (context) => {
  const embedder = await realModel(context);
  const [revenue, income, weather] = await embedder.embed(["sales revenue", "income from selling", "rainy weather"]);
  expect(revenue).toHaveLength(384);
  expect(cosine(revenue, revenue)).toBeCloseTo(1);
  expect(cosine(revenue, income)).toBeGreaterThan(cosine(revenue, weather) + 0.3);
  expect((await embedder.embed(["long ".repeat(5000), "sales revenue"]))[1]).toEqual(revenue);
});

test("hybrid search finds synonyms, still puts names first, and owns up to nonsense", async (context) => {
  await realModel(context);
  const { store } = await shopStore({ embeddingModel: cachedFolderOf(withModel.embeddingModel) });
  const cases = [
    ["earnings", "feature", "spend.spend_30d"],
    ["how often goods are refunded", "feature", "refunds.return_rate"],
    ["registration day", "column", "customers.signup_date"],
    ["cost per item", "column", "sales.UnitPrice"],
    ["reveneu", undefined, "spend.spend_30d"],
    ["spend", undefined, "spend"],
    ["refunds.score", undefined, "refunds.score"],
  ];
  for (const [query, kind, name] of cases) {
    const { hits, mode } = await store.search({ query, kind });
    expect.soft({ query, mode, first: hits[0]?.name }).toEqual({ query, mode: "hybrid", first: name });
  }
  for (const query of ["zebra", "asdf qwerty", "what is the", "?!", "photosynthesis in ferns", "xkcd 927"]) {
    const { hits, warnings } = await store.search({ query });
    expect.soft(hits.length === 0 || /weak/.test(warnings[0]), query).toBe(true);
  }
});
