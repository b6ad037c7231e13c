import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { newStore, refused, scratchFolder } from "../support/store.ts";
import { actions, file, processFile, SPEND, shop } from "./support.ts";

// By path, each of these comes before what it reads.
const CHAIN = {
  "a_now.sql": file("kind: dataset\nfeatures: [total, doubled]"),
  "b_twice.sql": processFile("select customer_id, total * 2 as doubled from c_spend"),
  "c_spend.sql": processFile(SPEND.replace("sales", "d_large"), "description: What each has spent"),
  "sources/d_large.sql": file("kind: source\ntime: sold_at", "select * from e_paid where amount > 5"),
  "sources/deep/e_paid.SQL": file("kind: source\ntime: sold_at", "select * from sales where amount > 0"),
};
const CHAIN_ORDER = ["source e_paid", "source d_large", "process c_spend", "process b_twice", "dataset a_now"];
const all = (action) => CHAIN_ORDER.map((step) => `${action} ${step}`);

describe("the plan", () => {
  test("is in dependency order, needs only read access and changes nothing", async () => {
    const { store, folder, plan, steps } = await shop();
    const before = await steps();
    const shown = await plan(CHAIN);
    expect(actions(shown)).toEqual(all("create"));
    expect(shown.applied).toBe(false);
    const reader = { cwd: folder, access: "read" };
    expect(await store.apply({ dir: "defs" }, reader)).toEqual(shown);
    await refused(store.apply({ dir: "defs", confirm: true }, reader), "ACCESS_DENIED");
    expect(await steps()).toEqual(before);
  });

  test("is carried out on confirm, and a second time changes nothing", async () => {
    const { store, rows, apply, steps } = await shop();
    expect(actions(await apply(CHAIN))).toEqual(all("create"));
    const before = await steps();
    expect(actions(await apply())).toEqual(all("none"));
    expect(await steps()).toEqual(before);
    await store.process.run({ at: "2024-02-01" });
    expect(await rows("select * from a_now order by 1")).toEqual([
      { customer_id: 1, total: 10, doubled: 20 },
      { customer_id: 2, total: 7, doubled: 14 },
    ]);
  });

  test("agrees with process.define, and leaves alone what has no file", async () => {
    const { store, apply } = await shop();
    await store.process.define({ name: "spend", entity: ["customer_id"], sql: SPEND, defaults: { total: 0 } });
    await store.process.define({ name: "other", entity: ["customer_id"], sql: SPEND });
    expect(actions(await apply({ "spend.sql": processFile(SPEND, "defaults: { total: 0 }") }))).toEqual([
      "none process spend",
    ]);
    expect((await store.info()).processes).toBe(2);
  });

  test("takes a new description without making a version", async () => {
    const { store, apply } = await shop();
    await apply({ "spend.sql": processFile(SPEND) });
    const { plan } = await apply({ "spend.sql": processFile(SPEND, "description: Money") });
    expect(plan).toEqual([{ action: "update", kind: "process", name: "spend", detail: "descriptions change" }]);
    expect(await store.process.show({ name: "spend" })).toMatchObject({ version: 1, description: "Money" });
  });

  test("reads each file in its own domain", async () => {
    const { store, rows, apply } = await shop();
    const files = {
      "spend.sql": processFile(SPEND),
      "eu/a.sql": processFile("select customer_id, total + 1 as more from spend", "domain: eu"),
      "eu/now.sql": file("kind: dataset\ndomain: eu\nfeatures: total, more"),
      "eu/spend.sql": processFile("select customer_id, -total as total from main.spend", "domain: eu"),
    };
    const order = ["process spend", "process eu.spend", "process eu.a", "dataset eu.now"];
    expect(actions(await apply(files))).toEqual(order.map((step) => `create ${step}`));
    expect(actions(await apply())).toEqual(order.map((step) => `none ${step}`));
    await store.process.run({ names: ["spend", "eu.spend", "eu.a"], at: "2024-02-01" });
    expect(await rows("select * from eu.now where customer_id = 2")).toEqual([{ customer_id: 2, total: -7, more: -6 }]);
  });

  test("puts a source before those that reach its table by name or through views", async () => {
    const { outside, apply } = await shop();
    await outside(`create schema erp; create table erp.raw as select * from sales;
      create view erp.inner_view as select * from raw; create view erp.outer_view as select * from erp.inner_view`);
    const files = {
      "a.sql": file("kind: source\ntime: sold_at", "select * from erp.outer_view"),
      "b.sql": file("kind: source\ntime: sold_at\ntable: erp.outer_view"),
      "c.sql": file("kind: source\ntime: sold_at\ntable: erp.raw", "-- The rows stay where they are."),
    };
    expect(actions(await apply(files))).toEqual(["create source c", "create source b", "create source a"]);
    expect(actions(await apply())).toEqual(["none source c", "none source b", "none source a"]);
  });
});

describe("changes that belong together", () => {
  test("a process renames a feature with its reader and its snapshot", async () => {
    const { store, rows, apply } = await shop();
    await apply(CHAIN);
    const renamed = (name) => ({ [name]: CHAIN[name].replace("total", "spent") });
    await refused(apply(renamed("c_spend.sql")), "UNKNOWN_COLUMN", "b_twice.sql:4:", '"total"');
    await apply({ ...renamed("b_twice.sql"), ...renamed("a_now.sql") });
    await store.process.run({ at: "2024-02-01" });
    expect(await rows("select * from a_now where customer_id = 2")).toEqual([
      { customer_id: 2, spent: 7, doubled: 14 },
    ]);
  });

  test("two processes change their types under a snapshot that has no file", async () => {
    const { store, rows, apply } = await shop();
    const typed = (type) => ({
      "a.sql": processFile(`select customer_id, count(*)::${type} as a from sales group by 1`),
      "b.sql": processFile(`select customer_id, max(amount)::${type} as b from sales group by 1`),
    });
    await apply(typed("integer"));
    await store.dataset.snapshot({ name: "both_now", features: ["a", "b"] });
    await store.process.run({ at: "2024-02-01" });
    await apply(typed("varchar"));
    await store.process.run({ at: "2024-02-01" });
    expect(await rows("select * from both_now where customer_id = 1")).toEqual([{ customer_id: 1, a: "2", b: "10" }]);
  });

  test("two processes swap which of them reads the other", async () => {
    const { apply } = await shop();
    const reading = (other) => processFile(`select customer_id, total from ${other}`);
    await apply({ "a.sql": processFile(SPEND), "b.sql": reading("a") });
    expect(actions(await apply({ "a.sql": reading("b"), "b.sql": processFile(SPEND) }))).toEqual([
      "update process b",
      "update process a",
    ]);
  });

  test("a file reads another's new column through a source that has no file", async () => {
    const { store, apply } = await shop();
    await apply({ "z.sql": file("kind: source", "select customer_id from sales") });
    await store.source.define({ name: "middle", sql: "select * from z" });
    const files = {
      "a.sql": file("kind: source", "select amount from middle"),
      "z.sql": file("kind: source", "select customer_id, amount from sales"),
    };
    expect(actions(await apply(files))).toEqual(["update source z", "create source a"]);
  });
});

describe("a refusal leaves the store as it was", () => {
  test.each([
    [
      "two files of one name",
      { "x/twin.sql": processFile(SPEND), "y.sql": file("kind: source\nname: default.TWIN", "from sales") },
      ["ALREADY_EXISTS", "twin.sql", "y.sql"],
    ],
    [
      "a circle of files",
      { "x.sql": processFile("from y"), "y.sql": processFile("from x") },
      ["DEPENDENCY_CYCLE", `x (${join("defs", "x.sql")}) -> y`],
    ],
    ["a circle through the store", { "spend.sql": processFile("from kept") }, ["DEPENDENCY_CYCLE", "-> kept ->"]],
    ["a process that reads itself", { "x.sql": processFile("from x") }, ["DEPENDENCY_CYCLE", "x.sql:4:"]],
    [
      "breaking a reader that has no file",
      { "spend.sql": processFile(SPEND.replace("total", "spent")) },
      ["IN_USE", 'the process "kept"'],
    ],
    ["a name of another kind", { "sales.sql": processFile(SPEND) }, ["ALREADY_EXISTS", "sales.sql", "a source"]],
    ["an unknown feature", { "x.sql": file("kind: dataset\nfeatures: totl") }, ["NOT_FOUND", "x.sql:3:", "total"]],
    ["SQL that writes", { "x.sql": processFile("delete from sales") }, ["SQL_NOT_ALLOWED", "x.sql"]],
  ])("%s", async (_name, files, expected) => {
    const { store, apply, steps } = await shop();
    await apply({ "spend.sql": processFile(SPEND) });
    await store.process.define({ name: "kept", entity: ["customer_id"], sql: "select customer_id, total from spend" });
    const before = await steps();
    await refused(apply({ "a_sound_one.sql": processFile(SPEND), ...files }), ...expected);
    expect(await steps()).toEqual(before);
  });

  test("cancelling once some steps are saved", async () => {
    const { store, folder, plan, apply, steps } = await shop();
    await plan(CHAIN);
    const before = await steps();
    const stop = new AbortController();
    const options = { cwd: folder, signal: stop.signal, onProgress: ({ done }) => done === 4 && stop.abort() };
    const error = await refused(store.apply({ dir: "defs", confirm: true }, options), "CANCELLED");
    expect(error.message).toContain("Nothing was changed");
    expect(await steps()).toEqual(before);
    expect(actions(await apply())).toEqual(all("create"));
  });
});

test("a folder must exist, hold SQL files and be allowed, as must what it links to", async () => {
  const allowed = scratchFolder();
  const { store, folder, write } = await newStore({ folders: [allowed] });
  await refused(store.apply({ dir: join(allowed, "nowhere") }), "FILE_NOT_FOUND", "nowhere");
  await refused(store.apply({ dir: allowed }), "FILE_NOT_FOUND");
  symlinkSync(write("spend.sql", processFile(SPEND)), join(allowed, "spend.sql"));
  await refused(store.apply({ dir: folder }), "PATH_DENIED");
  await refused(store.apply({ dir: allowed }), "PATH_DENIED");
});
