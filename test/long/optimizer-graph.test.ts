import { expect, test } from "vitest";
import { BROKEN, offer, RIGHT, SLOW, slowStore, taskOf, WRONG, withoutRules } from "../agent/optimizing.ts";
import { call, lastResults, modelOf, say } from "../agent/scripted.ts";
import { newStore, refused } from "../support/store.ts";

/** The rules drop its inner sort. */
const SORTED = "select k, max(note) as note from (select k, note from events order by note) as e group by k";

test("a broken candidate is repaired from feedback, and only a confirmation applies what was previewed", async () => {
  const mend = (request) => offer(JSON.stringify(taskOf(request).tried[1].outcome).includes("noet") ? RIGHT : "");
  const replies = [offer(WRONG), offer(BROKEN), mend, { status: 400 }];
  const { store, requests } = await modelOf(await slowStore(), replies, { ...withoutRules(), modelOutput: "text" });
  const current = () => store.process.show({ name: "pairs" });

  const preview = await store.sql.optimize({ process: "pairs", apply: true });
  expect(preview).toMatchObject({ verdict: "recommended", recommended: { sql: RIGHT }, rewrite: { applied: false } });
  expect(preview.recommended.diff).toContain("\n+join events as b on a.k = b.k\n group by");
  expect(preview.rejected.map(({ sql }) => sql)).toEqual([WRONG, BROKEN]);
  expect(preview.warnings).toEqual([expect.stringContaining("Request 4")]);
  expect([preview.before, preview.after].map(({ plan }) => /hash.join/i.test(plan.join()))).toEqual([false, true]);
  expect(await current()).toMatchObject({ sql: SLOW, version: 1 });

  const confirmed = { process: "pairs", apply: true, confirm: true };
  await refused(store.sql.optimize(confirmed, { access: "read" }), "ACCESS_DENIED");
  expect(await store.sql.optimize(confirmed)).toMatchObject({ id: preview.id, rewrite: { applied: true } });
  expect(requests).toHaveLength(4);
  expect(await current()).toMatchObject({ sql: RIGHT, version: 2 });
  await refused(store.sql.report({ id: preview.id, apply: true, confirm: true }), "VERSION_CHANGED");
});

test("the simplest candidate wins, and a longer one is not even tried", async () => {
  const made = await slowStore(40);
  const [sql, flat] = ["select * from (select k from (select * from events) as e) as f", "select k from events"];
  const replies = [`${sql} where 1 = 1`, "select k from (select * from events) as e", flat, "select 1 as k"];
  const { store } = await modelOf(
    made,
    replies.map((text) => offer(text)),
    withoutRules(),
  );
  const { recommended, rejected, complexity } = await store.sql.simplify({ sql });
  expect([complexity, recommended.complexity, recommended.sql]).toEqual([48, 14, flat]);
  expect(rejected.map(({ trial }) => trial?.verdict === "recommended")).toEqual([false, true, false]);
  expect(rejected[0].trial).toBeUndefined();
});

test("a model that is down does not lose the rules' result, and one that hangs can be cancelled", async () => {
  const stop = new AbortController();
  const hang = () => {
    stop.abort();
    return { hang: true };
  };
  const { store } = await modelOf(await slowStore(40), [{ status: 401 }, hang]);
  const report = await store.sql.simplify({ sql: SORTED });
  expect(report).toMatchObject({ recommended: { from: "rules" }, warnings: [expect.stringContaining("Request 1")] });
  await refused(store.sql.simplify({ sql: SORTED }, { signal: stop.signal }), "CANCELLED");
  expect((await store.sql.reports()).reports.map(({ id }) => id)).toEqual([report.id]);
});

test("questions reach the optimizer with no model, and others that sound alike do not", async () => {
  const { store } = await slowStore(40);
  const cases = [
    ["why is pairs slow?", /Its plan shows[\s\S]*```text/],
    ["make it faster", /sql report/],
    ["can you speed up pairs.n", /sql report/],
    [`simplify this: ${SORTED}`, /recommended[\s\S]*```diff/],
    [`why does \`${SLOW}\` take so long?`, /Its plan shows[\s\S]*```text/],
    [`explain this:\n${SLOW}`, /Its plan shows[\s\S]*```text/],
    ["optimize events", /neither/],
  ];
  for (const [question, expected] of cases) {
    const { answer, intent } = await store.ask({ question, thread: "t" }, { access: "read" });
    expect.soft([question, intent, answer]).toEqual([question, "explain", expect.stringMatching(expected)]);
  }
  for (const question of [
    "my laptop is slow",
    "any features about slow payers?",
    "how is pairs computed, does it select all from events?",
    "explain pairs in simple words",
  ]) {
    expect
      .soft([question, (await store.ask({ question })).answer])
      .toEqual([question, expect.not.stringMatching(/sql report|Its plan|neither/)]);
  }
});

test("with a model, a question runs the graph, the planner has it as a tool, and neither applies anything", async () => {
  const calls = call(
    ["sql_optimize", { process: "pairs", apply: true, confirm: true }],
    ["sql_optimize", { process: "pairs" }],
  );
  const replies = [offer(RIGHT), calls, offer(RIGHT), say("`pairs` can be faster.")];
  const { store, requests } = await modelOf(await slowStore(), replies, { ...withoutRules(), maxCandidates: 1 });
  expect((await store.ask({ question: "make pairs faster" })).answer).toMatch(/sql report \w+ --apply --confirm/);
  expect(await store.ask({ question: "what is pairs, and where does it come from?" })).toMatchObject({ model: "m" });
  expect(lastResults(requests[3])).toMatchObject([{ error: "INVALID_INPUT" }, { verdict: "recommended" }]);
  expect(await store.process.show({ name: "pairs" })).toMatchObject({ version: 1 });
});

test("the optimize step recommends, and runs only when it is named", async () => {
  const { store, requests } = await modelOf(await slowStore(), [offer(RIGHT), offer("")], withoutRules());
  const defined = await store.process.define({ name: "again", entity: ["k"], sql: SLOW, steps: ["optimize"] });
  expect(defined.optimized).toMatchObject([{ verdict: "recommended", process: { name: "again" } }]);
  expect(await store.process.show({ name: "again" })).toMatchObject({ sql: SLOW, version: 1 });
  expect(requests).toHaveLength(2);
  const all = await store.process.define({ name: "third", entity: ["k"], sql: SLOW, steps: ["all"] });
  expect(all.optimized).toBeUndefined();
});

test("a generated counterexample that borrows real values is kept from the model", async () => {
  const made = await newStore();
  // No made-up text is a date, so only a sample of the real rows gets through the cast.
  await made.outside("create table cards (code varchar(20))");
  await made.outside("insert into cards values ('1987-06-05')");
  const sql = "select cast(code as date) as code from cards";
  const { store, requests } = await modelOf(
    made,
    [offer(sql.replace("as date)", "as date) + 1")), offer("")],
    withoutRules(),
  );
  const { rejected } = await store.sql.optimize({ sql });
  const { counterexample } = rejected[0].trial.comparison;
  expect(counterexample).toMatchObject({ origin: "generated", borrows: true });
  expect(JSON.stringify(counterexample)).toContain("1987-06-05");
  expect(taskOf(requests[1]).tried).toMatchObject([{ outcome: { verdict: "other results" } }]);
  expect(JSON.stringify(requests)).not.toContain("1987-06-05");
});
