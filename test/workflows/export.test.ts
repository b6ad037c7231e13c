import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { newStore, refused } from "../support/store.ts";

const ODD = '=1+1, "quoted"\n\n# Title </script><img src=x> [link](y) | *bold*';
const SQL = "select customer_id, sum(amount) as total -- ``` </script>\nfrom sales group by 1";

test("each format holds the whole catalog, and users' text stays text", async () => {
  const { store, load, folder } = await newStore();
  await load("sales", "customer_id,amount,country,ts\n1,2.5,FR,2025-01-01 10:00:00\n", { time: "ts" });
  await store.process.define({ name: "spend", entity: ["customer_id"], sql: SQL.replace("sum", "max") });
  await store.docs.set({ target: "total", description: ODD, author: "Ada" });
  await store.process.define({
    name: "spend",
    entity: ["customer_id"],
    sql: SQL,
    tags: ["money"],
  });
  await store.dataset.snapshot({ name: "today", features: ["total"] });
  await store.calendar.define({ name: "days", from: "2025-01-01", to: "2025-01-03", every: "1 day" });
  await store.segments.define({ name: "countries", sql: "select distinct country from sales" });
  const exported = async (name) =>
    readFileSync((await store.docs.export({ out: join(folder, "out", name) })).path, "utf8");

  const { items } = JSON.parse(await exported("catalog.json"));
  expect([...new Set(items.map(({ kind }) => kind))].join(" ")).toBe(
    "domain source column entity process feature dataset calendar segments",
  );
  const item = (wanted) => items.find(({ name }) => name === wanted);
  expect(item("spend")).toMatchObject({
    sql: SQL,
    version: 2,
    settings: { tags: ["money"] },
    reads: [{ name: "sales" }],
  });
  expect(item("sales.amount").usedBy).toEqual([{ kind: "feature", name: "spend.total" }]);
  expect(item("spend.total")).toMatchObject({
    description: ODD,
    provenance: { author: "Ada", version: 1, stale: true },
    definition: { aggregates: ["sum"] },
    usedBy: [{ kind: "dataset", name: "today" }],
  });

  const rows = parse(await exported("catalog.csv"), { columns: true });
  expect(rows.map(({ name }) => name)).toEqual(items.map(({ name }) => name));
  expect(rows.find(({ kind }) => kind === "feature")).toMatchObject({ description: `'${ODD}`, stale: "true" });

  const markdown = await exported("catalog.md");
  expect((await store.docs.export({})).text).toBe(markdown);
  expect(markdown).toContain(String.raw`\# Title \</script\>\<img src=x\> \[link\](y) \| \*bold\*`);
  expect(markdown).toContain(`\`\`\`\`sql\n${SQL}\n\`\`\`\``);
  expect(markdown).toContain("Written by Ada, about version 1; stale");
  const targets = [...markdown.matchAll(/\]\(#([^)]+-[^)]+)\)/g)].map(([, id]) => id);
  expect(targets).toContain("feature-spend-total");
  for (const id of targets) expect(markdown).toContain(`<a id="${id}">`);

  const html = await exported("catalog.HTML");
  const [data, script, ...others] = [...html.matchAll(/<script[^>]*>(.*?)<\/script>/gs)].map(([, body]) => body);
  expect(others).toEqual([]);
  expect(data).not.toContain("<");
  expect(JSON.parse(data).items.map(({ description }) => description)).toContain(ODD);
  expect(() => new Script(script)).not.toThrow();
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  expect(html).toContain(
    `default-src 'none'; script-src ${hash(script)}; style-src ${hash(/<style>(.*)<\/style>/s.exec(html)[1])};`,
  );
  expect(html).not.toMatch(/https?:/);
  expect(readdirSync(join(folder, "out"))).toHaveLength(4);
});

test("a wrong destination writes nothing, and a reader gets only text", async () => {
  const { store, options, folder } = await newStore();
  expect((await store.docs.export({})).text).toBe("# Catalog\n\nThe store is empty.\n");
  await refused(store.docs.export({ out: join(folder, "shop.duckdb"), format: "html" }), "INVALID_INPUT", ".html");
  await refused(store.docs.export({ out: join(folder, "a.csv"), format: "html" }), "INVALID_INPUT", "csv");
  await refused(store.docs.export({ domain: "nowhere" }), "NOT_FOUND", "nowhere");
  await refused(store.docs.export({ out: join(folder, "a.csv") }, { access: "read" }), "ACCESS_DENIED");
  expect((await store.docs.export({ format: "csv" }, { access: "read" })).text).toMatch(/^kind,name,/);
  const fenced = await openStore({ ...options, folders: [join(folder, "allowed")] });
  await refused(fenced.docs.export({ out: join(folder, "a.csv") }), "PATH_DENIED");
  await fenced.close();
  expect(readdirSync(folder).filter((name) => name.startsWith("a."))).toEqual([]);
});
