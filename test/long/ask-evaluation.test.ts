import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { evaluate, readQuestions, report, share } from "../agent/questions.ts";
import { stores } from "../agent/stores.ts";
import { realModel, withModel } from "../support/embedding.ts";

const files = ["test/agent/questions.jsonl", "test/agent/held-out.jsonl"].filter((file) => existsSync(file));

test.for(files)("the model-labelled questions of %s get the right intent and object", async (file, context) => {
  await realModel(context);
  const [byWords, byMeaning] = [{}, {}];
  for (const [name, build] of Object.entries(stores)) {
    const { store, options } = await build();
    const second = await openStore({ ...options, ...withModel, access: "read", searchWait: "5 minutes" });
    onTestFinished(() => second.close());
    [byWords[name], byMeaning[name]] = [store, second];
  }
  const questions = readQuestions(file);
  const [score, fallback] = [await evaluate(questions, byMeaning), await evaluate(questions, byWords)];
  console.log(`${report(`${file}, with embeddings`, score)}\n${report("By words alone", fallback)}`);

  expect.soft(share(score.intent)).toBeGreaterThanOrEqual(0.95);
  expect.soft(share(score.cited)).toBeGreaterThanOrEqual(0.9);
  expect([...score.invented, ...fallback.invented]).toEqual([]);
});
