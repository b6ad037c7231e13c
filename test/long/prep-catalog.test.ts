import { join } from "node:path";
import { expect, test } from "vitest";
import { openStore } from "../../src/app.ts";
import { preprocessors } from "../../src/core/prep/preprocessors/all.ts";
import { newStore, refused } from "../support/store.ts";

const HOSTILE = `</text><script>&"`;

async function shop() {
  const made = await newStore();
  await made.load("sales", `customer,amount,"${HOSTILE.replace('"', '""')}"\nann,1,1\nbob,3,\n`);
  const steps = [
    { columns: ["customer"], apply: [{ kind: "one_hot" }] },
    { columns: ["amount", HOSTILE], apply: [{ kind: "impute" }, { kind: "scale" }] },
  ];
  await made.store.prep.fit({ name: "p", from: "sales", steps });
  return made;
}

test("a backup, an attached store and an import give the pipeline that was fitted", async () => {
  const { store, folder } = await shop();
  await store.prep.fit({ name: "p", from: "sales", steps: [{ columns: ["amount"], apply: [{ kind: "scale" }] }] });
  const path = join(folder, "copy.duckdb");
  await store.backup({ out: path });
  const copy = await openStore({ path });
  const call = { name: "p", version: 1, from: "sales" };
  expect((await copy.prep.export({ name: "p", version: 1 })).pipeline).toEqual(
    (await store.prep.export({ name: "p", version: 1 })).pipeline,
  );
  expect((await copy.prep.transform(call)).rows).toEqual((await store.prep.transform(call)).rows);
  await copy.close();

  await store.federation.attach({ name: "old", database: path });
  expect((await store.prep.list({})).pipelines.map(({ name }) => name)).toEqual(["p", "old:p"]);
  const { pipeline } = await store.prep.export({ name: "old:p", version: 1 });
  await store.prep.import({ pipeline, name: "q" });
  expect((await store.prep.sql({ name: "q", from: "sales" })).sql).toBe((await store.prep.sql(call)).sql);
});

test("an erasure names the pipeline that holds the key", async () => {
  const { store } = await shop();
  await store.process.define({ name: "spend", entity: ["customer"], sql: "select customer, amount from sales" });
  const notes = async (customer) => (await store.entity.erase({ entity: "customer", key: { customer } })).notReached;
  expect((await notes("ann")).join()).toContain('incomplete: the pipeline "p" keeps the key');
  expect((await notes("cy")).join()).not.toContain("pipeline");
});

test("ask says what a pipeline is, and its diagram keeps names as text", async () => {
  const { store } = await shop();
  const { answer, citations } = await store.ask({ question: "What is p?" });
  expect(answer).toMatch(/preprocessing pipeline.*ann/s);
  expect(citations).toContainEqual({ kind: "pipeline", name: "p" });
  for (const detail of ["columns", "steps"]) {
    const { svg } = await store.prep.diagram({ name: "p", detail });
    expect(svg).toContain("&#60;script&#62;&#38;");
    expect(svg).not.toMatch(/<script|NaN/);
    expect(svg.includes("scale × 2")).toBe(detail === "steps");
  }
});

test("lineage reaches the column through a pipeline, and through a view made with it", async () => {
  const { store } = await shop();
  await store.prep.transform({ name: "p", from: "sales", view: "ready" });
  for (const name of ["p", "ready"]) {
    const { columns } = await store.lineage.show({ name: `${name}.customer__OHE_1_ann`, direction: "upstream" });
    const values = columns.filter(({ role, to }) => role === "value" && to.name === name);
    expect(values.map(({ from }) => `${from.name}.${from.column}`).toSorted()).toEqual([
      ...(name === "p" ? [] : ["p.customer__OHE_1_ann"]),
      "sales.customer",
    ]);
  }
});

test("every kind survives the round trip and has its words, and SQL is imported only when allowed", async () => {
  const { store, load } = await newStore();
  const rows = Array.from({ length: 40 }, (_, i) => `${i + 1},${((i * 7) % 11) + 1},${"abc"[i % 3]},${i % 2}`);
  await load("t", `a,b,c,y\n${rows.join("\n")}\n`);
  const needs = {
    clip: { lower: 2 },
    cast: { to: "float" },
    try_cast: { to: "float" },
    sql: { sql: "$column + 1" },
    target: { target: "y", folds: 1 },
  };
  for (const { kind, takes, combines } of preprocessors) {
    const columns = combines ? ["a", "b"] : takes.includes("float") && kind !== "target" ? "b" : "c";
    await store.prep.fit({ name: "p", from: "t", steps: [{ columns, apply: { kind, ...needs[kind] } }] });
    const { pipeline, hash } = await store.prep.export({ name: "p" });
    if (kind === "sql") await refused(store.prep.import({ pipeline, name: "q" }), "SQL_NOT_ALLOWED", "$column + 1");
    const imported = await store.prep.import({ pipeline, name: "q", allowSql: kind === "sql" });
    expect([kind, imported.hash, imported.warnings]).toEqual([kind, hash, []]);
    expect((await store.prep.show({ name: "q" })).outputs[0].text).not.toContain("goes through");
    if (kind !== "sql") continue;
    const reading = JSON.parse(JSON.stringify(pipeline).replaceAll("$column + 1", "(select max(a) from t)"));
    await refused(store.prep.import({ pipeline: reading, allowSql: true }), "SQL_NOT_ALLOWED", "subquery");
  }
});
