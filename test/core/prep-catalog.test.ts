import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pipeline } from "../../src/index.ts";
import { newStore, refused } from "../support/store.ts";

const LOANS = "id,age,income,city\n1,20,100,Paris\n2,,300,T'ang\n3,40,200,Paris\n";
const { steps } = pipeline()
  .step(["age"], [{ kind: "impute" }, { kind: "scale", method: "minmax" }], { suffix: "_z" })
  .step("city", { kind: "impute", strategy: "mode" });

async function fittedStore() {
  const made = await newStore();
  await made.load("loans", LOANS);
  await made.store.prep.fit({ name: "p", from: "loans", steps });
  return made;
}

test("a pipeline has versions, words, lineage and a diagram, and can be removed and restored", async () => {
  const { store } = await fittedStore();
  await store.prep.fit({ name: "p", from: "loans", steps });
  await store.prep.fit({ name: "p", from: "select * from loans where id < 3", steps });
  await store.docs.set({ target: "p", description: "Ready for the default model" });

  const first = await store.prep.show({ name: "p", version: 1, column: "age" });
  expect(first.versions.map(({ version }) => version)).toEqual([1, 2]);
  expect(first.outputs).toEqual([
    {
      name: "age_z",
      kind: "float",
      from: ["age"],
      text: 'From "age": a missing value becomes the mean 30, then it is scaled by min-max (centre 20, spread 20).',
    },
  ]);
  expect(first.fitted.map(({ values }) => values)).toEqual([{ value: 30 }, { center: 20, spread: 20 }]);
  await refused(store.prep.show({ name: "p", version: 3 }), "NOT_FOUND", "latest is 2");

  const impact = await store.lineage.impact({ name: "loans.age" });
  expect(impact.affected).toMatchObject([{ name: "p", kind: "pipeline", effect: "kept", columns: ["age_z"] }]);
  expect((await store.lineage.impact({ name: "loans.income" })).affected).toEqual([]);
  expect((await store.search({ query: "default model" })).hits[0]).toMatchObject({ kind: "pipeline", name: "p" });
  expect((await store.docs.export({})).text).toContain("a missing value becomes the mean 20");
  expect((await store.prep.diagram({ name: "p" })).svg).toMatch(/>age<.*>impute<.*>scale<.*>age_z</s);

  await store.prep.remove({ name: "p", confirm: true });
  await refused(store.prep.show({ name: "p" }), "NOT_FOUND", "It was removed", "almanac prep list");
  await store.prep.restore({ name: "p" });
  expect((await store.prep.list({})).pipelines).toMatchObject([
    { name: "p", version: 3, hash: first.versions[1].hash, description: "Ready for the default model" },
  ]);
  await store.prep.remove({ name: "p", purge: true, confirm: true });
  await refused(store.prep.restore({ name: "p" }), "NOT_FOUND");
  await refused(store.prep.show({ name: "p", knownAt: first.definedAt }), "NOT_FOUND", "purged");
  const { changes } = await store.log({ kind: "pipeline" });
  expect(changes.map(({ action }) => action).join(" ")).toBe("purge define remove define define");
});

test("an export imports to the same SQL, and an edited one cannot carry any", async () => {
  const { store, folder, write, rows } = await fittedStore();
  const file = join(folder, "p.json");
  const { hash } = await store.prep.export({ name: "p", out: file });
  expect(await store.prep.import({ file, name: "q" })).toMatchObject({ hash, status: "created", warnings: [] });
  const sqlOf = async (name) => (await store.prep.sql({ name, from: "loans" })).sql;
  expect(await sqlOf("q")).toBe(await sqlOf("p"));

  const text = JSON.stringify(JSON.parse(readFileSync(file, "utf8")));
  const edited = (from, to) => {
    expect(text).toContain(from);
    return store.prep.import({ file: write("edited.json", text.replaceAll(from, to)), name: "r" });
  };
  await refused(edited('"center":20', '"center":"0) from loans --"'), "INVALID_INPUT", "center");
  await refused(edited('"kind":"float"', '"kind":"float) --"'), "INVALID_INPUT");
  await refused(edited('"kind":"float"', '"kind":"text"'), "INVALID_INPUT");
  await refused(edited('"inputs":["city"]', '"inputs":["town"]'), "INVALID_INPUT", "town");
  await refused(edited('"format":1', '"format":2'), "FORMAT_TOO_NEW");
  await refused(edited("}", ""), "INVALID_FILE", "JSON");
  await refused(store.prep.show({ name: "r" }), "NOT_FOUND");

  expect((await edited('"Paris"', `"x') --"`)).warnings).toHaveLength(1);
  const { sql } = await store.prep.sql({ name: "r", from: "select age, nullif(city, city) as city from loans" });
  expect((await rows(sql))[0].city).toBe("x') --");
});

test("apply fits a file after what it reads, and again only when the file changes", async () => {
  const { store, load, write, folder } = await newStore();
  await load("loans", LOANS);
  const declare = (value) =>
    write(
      "defs/a.prep.yaml",
      `from: rich\ndescription: Filled\nsteps:\n  - columns: age\n    apply: [{ kind: impute, value: ${value} }]\n`,
    );
  write("defs/rich.sql", "---\nkind: source\n---\nselect * from loans where income > 100");
  write("defs/compose.yaml", "not: ours");
  const apply = async () => (await store.apply({ dir: join(folder, "defs"), confirm: true })).plan.at(-1).action;
  declare("1.50");
  expect(await apply()).toBe("create");
  await load("loans", "id,age,income,city\n4,60,500,Rome\n", { ifExists: "append" });
  expect(await apply()).toBe("none");
  expect(await store.prep.show({ name: "a" })).toMatchObject({
    description: "Filled",
    fitted: [{ values: { value: 40 } }],
  });
  declare("2");
  expect(await apply()).toBe("update");
  expect((await store.prep.show({ name: "a" })).fitted[0].values).toEqual({ value: 50 });
});
