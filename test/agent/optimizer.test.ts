import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { refused } from "../support/store.ts";
import { BROKEN, offer, RIGHT, SLOW, slowStore, taskOf, WRONG, withoutRules } from "./optimizing.ts";
import { modelOf, say } from "./scripted.ts";

test("a wrong but faster candidate is rejected, the model sees why but no real row, and the report keeps text as text", async () => {
  const made = await slowStore(40);
  const hostile = "<script>alert(1)</script> [x](http://a.example) ```";
  const [differs, fails] = [
    RIGHT.replace("max(", "min("),
    RIGHT.replace("count(*)", "sum(cast(b.note as integer))::bigint"),
  ];
  const replies = [offer(`${WRONG} -- ${hostile}`, hostile), offer(BROKEN), offer(differs), offer(fails), offer("")];
  const { store, requests } = await modelOf(made, replies, withoutRules());
  const out = join(made.folder, "report.html");
  const report = await store.sql.optimize({ process: "pairs", maxCandidates: 9, out, apply: true });

  expect(report).toMatchObject({ verdict: "left_alone", model: { requests: 5 }, warnings: [] });
  expect([report.recommended, report.rewrite, report.rejected.length]).toEqual([undefined, undefined, 4]);
  const [wrong, broken] = taskOf(requests[4]).tried.map(({ outcome }) => outcome);
  expect(wrong.counterexample).toBeDefined();
  expect(JSON.stringify(broken)).toContain("noet");
  expect(JSON.stringify(requests)).not.toMatch(/secret\d/);

  const html = readFileSync(out, "utf8");
  expect(html).toContain("&#60;script&#62;alert(1)");
  expect(html).not.toContain("<script");
  const { path } = await store.sql.report({ id: report.id, out: join(made.folder, "report.md") });
  const prose = readFileSync(path, "utf8").replaceAll(/^(`{3,})\w+\n[\s\S]*?\n\1$/gm, "");
  expect(prose).toMatch(/^# Optimizing pairs\n\n\*\*The query is left alone/);
  expect(prose).toContain(String.raw`\<script\>alert(1)\</script\> \[x\]`);
  expect(prose).not.toMatch(/(?<!\\)</);

  await refused(store.sql.optimize({ process: "pairs", apply: true, confirm: true }), "NOT_FOUND", "recommends no");
  await store.entity.erase({ entity: "k", key: { k: 1 }, confirm: true });
  await refused(store.sql.report({ id: report.id }), "NOT_FOUND", "sql reports");
});

test("the limit counts every request, repeats are not tried, and a skill's prompt replaces the built-in one", async () => {
  const made = await slowStore(4);
  const settings = { ...withoutRules(), maxCandidates: 4, modelOutput: "text" };
  mkdirSync(join(settings.skills, "fast/prompts"));
  writeFileSync(join(settings.skills, "fast/prompts/strategy.md"), "Our own strategy.");
  const again = offer(`/* again */ ${BROKEN.replace("select", "SELECT  ")}`);
  const { store, requests } = await modelOf(
    made,
    [offer(SLOW), say("Sure!"), offer(BROKEN), again, offer(RIGHT)],
    settings,
  );
  const done = [];
  const report = await store.sql.optimize({ sql: SLOW }, { onProgress: (progress) => done.push(progress.done) });

  expect([requests.length, report.rejected.length, report.warnings.length]).toEqual([4, 1, 1]);
  expect(taskOf(requests[1])).toMatchObject({ sql: SLOW, tried: [], note: expect.stringContaining("repeated") });
  expect(requests[0].messages[0].content).toMatch(/^# Task[\s\S]*Our own strategy\.\n# DuckDB/);
  expect(done).toEqual(done.toSorted((a, b) => a - b));
  await store.sql.optimize({ sql: SLOW, maxCandidates: 0 });
  expect(requests).toHaveLength(4);

  await refused(store.sql.report({ id: report.id }, { user: "another" }), "NOT_FOUND");
  await refused(store.sql.optimize({ sql: SLOW, apply: true }), "INVALID_INPUT", "Only a process");
  await refused(store.sql.optimize({ process: "pairs", confirm: true }), "INVALID_INPUT", '"apply"');
  await refused(store.sql.optimize({ process: "pairs", apply: true, confirm: true }), "NOT_FOUND", "previewed");
  await refused(store.sql.optimize({ process: "pairs", out: "shop.duckdb" }), "INVALID_INPUT", ".md or .html");
});
