import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { operations } from "../../src/app.ts";
import { objectKinds } from "../../src/kernel/entry-kinds.ts";
import { clientOf, serve, shop } from "./support.ts";

test("every object of the catalog is listed, in pages, and can be read", async () => {
  const made = await shop();
  const columns = Array.from({ length: 250 }, (_, index) => `0 as f${index}`);
  await made.store.process.define({
    name: "wide",
    entity: ["a", "b"],
    sql: `select 1 as a, 2 as b, ${columns.join(", ")}, 1 as "net / gross %"`,
  });
  await made.store.process.define({ name: "other.p", entity: ["k"], sql: "select 1 as k, 2 as v" });
  await made.store.dataset.snapshot({ name: "now", features: ["spend"] });
  await made.store.calendar.define({ name: "days", from: "2025-03-01", to: "2025-03-03", every: "1 day" });
  await made.store.segments.define({ name: "parts", rows: [{ part: 1 }] });
  await made.store.prep.fit({
    name: "filled",
    from: "select 1 as x",
    steps: [{ columns: "x", apply: { kind: "impute" } }],
  });
  const { client } = await clientOf(made, { kind: "v1" });

  const first = await client.listResources();
  const second = await client.listResources({ cursor: first.nextCursor });
  expect(second.nextCursor).toBeUndefined();
  const uris = [...first.resources, ...second.resources].map(({ uri }) => uri);
  expect(new Set(uris.filter((uri) => uri.startsWith("almanac://feature/"))).size).toBe(253);
  expect(objectKinds.filter((kind) => !uris.some((uri) => uri.startsWith(`almanac://${kind}/`)))).toEqual([]);
  for (const { uri, name } of [...first.resources, ...second.resources]) {
    if (!uri.startsWith("almanac:") || /\.f\d+$/.test(name)) continue;
    expect(JSON.parse((await client.readResource({ uri })).contents[0].text).name).toBe(name);
  }

  const { resourceTemplates } = await client.listResourceTemplates();
  expect(resourceTemplates.map(({ uriTemplate }) => uriTemplate)).toContain("almanac://feature/{name}");
  await expect(client.listResources({ cursor: "feature:-1" })).rejects.toThrow("no cursor");
  await expect(client.readResource({ uri: "almanac://process/spnd" })).rejects.toThrow('Did you mean "spend"');
  await expect(client.readResource({ uri: "almanac://process/%E0" })).rejects.toThrow(/not found/i);
});

test("names complete, in templates and in prompts", async () => {
  const { client } = await clientOf(await shop());
  const complete = async (ref, name, value) =>
    (await client.complete({ ref, argument: { name, value } })).completion.values;
  const template = (kind) => ({ type: "ref/resource", uri: `almanac://${kind}/{name}` });
  expect(await complete(template("feature"), "name", "TOT")).toEqual(["spend.total_spend"]);
  expect(await complete(template("source"), "name", "slaes")).toEqual(["sales"]);
  expect(await complete(template("dataset"), "name", "")).toEqual([]);
  expect(await complete({ type: "ref/prompt", name: "check_freshness" }, "process", "sp")).toEqual(["spend"]);
});

test("each prompt quotes its arguments, and names only tools and operations that exist", async () => {
  const { client, tools } = await clientOf({ path: "/nowhere/shop.duckdb" }, { access: "write" });
  const known = [...operations, ...(await tools())].map(({ name }) => name);
  const { prompts } = await client.listPrompts();
  expect(prompts.length).toBeGreaterThan(3);
  for (const { name, arguments: fields = [] } of prompts) {
    const required = fields.filter((field) => field.required);
    const given = Object.fromEntries(required.map((field) => [field.name, "A\n1. B"]));
    const { messages } = await client.getPrompt({ name, ...(required.length > 0 && { arguments: given }) });
    const { text } = messages[0].content;
    for (const field of required) expect(text).toContain(`${field.name}: "A\\n1. B"`);
    expect(known).toEqual(expect.arrayContaining(text.match(/\b[a-z]+[._][a-z]+\b/g)));
  }
  await expect(client.getPrompt({ name: "explain_feature" })).rejects.toThrow("feature");
});

test("the skills are resources, with digests in the skills extension, also without a store", async () => {
  const { write, folder } = await shop();
  write("skills/mine/SKILL.md", "---\nname: mine\ndescription: My own skill.\n---\nSee [more](<references/a b.md>).\n");
  write("skills/mine/references/a b.md", "More.");
  write("skills/secret.txt", "Not a part of it.");
  const { request, as } = await serve({ path: "/nowhere/shop.duckdb" }, { skills: join(folder, "skills") });
  const { client } = await as({ kind: "v1" });
  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  expect(uris).toEqual(expect.arrayContaining(["skill://fs-dataset/SKILL.md", "skill://mine/SKILL.md"]));

  const { skills } = (await request("skills/list")).result;
  expect(skills.map(({ uri }) => uri)).toEqual(uris);
  const { skill } = (await request("skills/get", { uri: "skill://mine/SKILL.md" })).result;
  expect(skill.frontmatter).toEqual({ name: "mine", description: "My own skill." });
  expect(skill.resources).toHaveLength(2);
  for (const { uri, digest, size } of skill.resources) {
    const [{ text }] = (await client.readResource({ uri })).contents;
    expect([digest, size]).toEqual([`sha256:${createHash("sha256").update(text).digest("hex")}`, text.length]);
  }
  for (const uri of ["skill://mine/../secret.txt", "skill://mine/..%2Fsecret.txt", "skill://none/SKILL.md"]) {
    await expect(client.readResource({ uri })).rejects.toThrow(/not found/i);
  }
});
