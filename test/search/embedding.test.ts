import { expect, test } from "vitest";
import { cosine } from "../../src/models/embedding.ts";
import { realModel } from "../support/embedding.ts";

test("the local model puts like meanings close, whatever else is in the batch", async (context) => {
  const embedder = await realModel(context);
  const [revenue, income, weather] = await embedder.embed(["sales revenue", "income from selling", "rainy weather"]);
  expect(revenue).toHaveLength(384);
  expect(cosine(revenue, revenue)).toBeCloseTo(1);
  expect(cosine(revenue, income)).toBeGreaterThan(cosine(revenue, weather) + 0.3);
  expect((await embedder.embed(["long ".repeat(5000), "sales revenue"]))[1]).toEqual(revenue);
});
