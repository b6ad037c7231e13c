import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createApp } from "../../src/app.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { newStore, refused } from "../support/store.ts";

const SECRET = "planted-5f2c9d/1e7a40b3";
const skill = (body) => `---\nname: ours\ndescription: Our own words. Use always.\n---\n\n${body}\n`;

/** Packages in `folder`, with no look at whether the store is there. */
async function packager(folder, given) {
  const { invoke, close } = await createApp(loadSettings({ given }));
  onTestFinished(close);
  return (input = {}) => invoke("deploy.package", input, { cwd: folder });
}

test("a package takes what suits a container, names the secrets, and replaces only itself", async () => {
  const { folder, write } = await newStore();
  write("skills/ours/SKILL.md", skill("Say revenue."));
  write("skills/ours/.env", `KEY=${SECRET}`);
  for (const file of ["model.onnx", "tokenizer.json", "notes.txt"]) write(`model/${file}`, file);
  const pack = await packager(folder, {
    store: `postgres://shop:${encodeURIComponent(SECRET)}@db.example.com/shop`,
    model: "large",
    modelUrl: "http://localhost:11434/v1",
    modelKey: "postgres",
    chromaUrl: "https://chroma.example.com/?key=unknown",
    embeddingModel: join(folder, "model"),
    skills: [join(folder, "skills")],
    folders: [folder],
    threads: 3,
    access: "admin",
  });
  const made = await pack();
  const read = (path) => readFileSync(join(made.out, path), "utf8");
  expect(JSON.parse(read("config/almanac.json"))).toEqual({
    store: "postgres://shop@db.example.com/shop",
    model: "large",
    modelUrl: "http://localhost:11434/v1",
    embeddingModel: "./model",
    skills: ["skills"],
  });
  expect(readdirSync(join(made.out, "config/model"))).toEqual(["model.onnx", "tokenizer.json"]);
  expect(readdirSync(join(made.out, "config/skills/ours"))).toEqual(["SKILL.md"]);
  expect(made.variables).toEqual(["ALMANAC_TOKEN", "PGPASSWORD", "ALMANAC_CHROMA_URL", "ALMANAC_MODEL_KEY"]);
  for (const name of made.variables) expect(read(".env.example")).toContain(`\n${name}=\n`);
  expect(made.warnings).toEqual([
    expect.stringContaining("modelUrl names this machine"),
    expect.stringContaining("ALMANAC_MODEL_KEY is ordinary text"),
  ]);
  expect(read("almanac/package-lock.json")).not.toMatch(/teradatasql|"resolved"/);

  write("almanac-agent/.env", "MINE=1");
  await pack();
  expect(read(".env")).toBe("MINE=1");
  appendFileSync(join(made.out, "Dockerfile"), "# mine");
  await refused(pack(), "ALREADY_EXISTS", "Dockerfile");
  await refused(pack({ out: "skills" }), "ALREADY_EXISTS", "no package");
  await refused(pack({ out: write("other.zip", "text") }), "ALREADY_EXISTS", "no package");
  await refused(pack({ out: "." }), "INVALID_INPUT", "working folder");
  await refused(pack({ out: "new", includeStore: true }), "INVALID_INPUT", "almanac backup");
});

test("a secret in a skill stops the package, and nothing is left", async () => {
  const { folder, write, path } = await newStore();
  write("skills/ours/SKILL.md", skill(`Call https://example.com/?key=${encodeURIComponent(SECRET)}`));
  const pack = await packager(folder, { store: path, modelKey: SECRET, skills: [join(folder, "skills")] });
  const error = await refused(pack({ out: "out/agent.zip" }), "SECRET_FOUND", "ALMANAC_MODEL_KEY", "ours/SKILL.md");
  expect(error.message).not.toContain("5f2c9d");
  expect(existsSync(join(folder, "out")) ? readdirSync(join(folder, "out")) : []).toEqual([]);
});
