import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApp } from "../../src/app.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { almanac } from "../support/cli.ts";
import { refused, scratchFolder } from "../support/store.ts";
import { skillsFolder, skillText } from "./support.ts";

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  return { ...real, rename: vi.fn<typeof real.rename>(real.rename) };
});

const builtIn = readdirSync("skills").toSorted();
const read = (...path) => readFileSync(join(...path), "utf8");
const actions = ({ skills }) => Object.fromEntries(skills.map(({ name, action }) => [name, action]));

function put(folder, path, content, options = {}) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content, options);
}

/** A project with no store, and two skills of the user's own. Changing those stands for a new release. */
async function project(settings = {}) {
  const cwd = scratchFolder();
  const source = skillsFolder({ ours: skillText("ours"), other: skillText("other") });
  put(source, "ours/references/terms.md", "first");
  put(source, "ours/scripts/check.sh", "#!/bin/sh\n", { mode: 0o755 });
  const app = await createApp(
    loadSettings({ given: { store: join(cwd, "no.duckdb"), skills: [source], ...settings } }),
  );
  onTestFinished(() => app.close());
  const call = (verb, input = {}) => app.invoke(`skill.${verb}`, input, { cwd }) as Promise<any>;
  const install = (input = {}) => call("install", { names: ["ours", "other"], ...input });
  return { cwd, source, call, install, target: join(cwd, ".claude", "skills") };
}

test("list and show give the built-in skills and the user's, with no store", async () => {
  const { call, cwd, source } = await project({ access: "read" });
  const { skills } = await call("list");
  expect(skills.filter((skill) => skill.builtIn).map(({ name }) => name)).toEqual(builtIn);
  expect(await call("show", { name: "ours" })).toEqual({
    name: "ours",
    description: "Does a thing.",
    builtIn: false,
    folder: join(source, "ours"),
    files: ["SKILL.md", "references/terms.md", "scripts/check.sh"],
    text: skillText("ours"),
  });
  expect((await call("show", { name: "ours", file: "references/terms.md" })).text).toBe("first");
  await refused(call("show", { name: "uors" }), "NOT_FOUND", 'Did you mean "ours"');
  await refused(call("show", { name: "ours", file: "../other/SKILL.md" }), "FILE_NOT_FOUND", "references/terms.md");
  put(source, "ours/logo.png", Buffer.from([0x89, 0xff]));
  await refused(call("show", { name: "ours", file: "logo.png" }), "INVALID_FILE", "not text");
  expect(readdirSync(cwd)).toEqual([]);
});

test("install copies whole folders, once", async () => {
  const { install, target } = await project();
  expect(await install({ names: ["ours", "ours"] })).toMatchObject({ dir: target, skills: [{ action: "created" }] });
  expect(readdirSync(target)).toEqual(["ours"]);
  expect(read(target, "ours/references/terms.md")).toBe("first");
  expect(statSync(join(target, "ours/scripts/check.sh")).mode & 0o100).toBe(0o100);
  const { ino } = statSync(join(target, "ours"));
  expect(actions(await install())).toEqual({ ours: "unchanged", other: "created" });
  expect(statSync(join(target, "ours")).ino).toBe(ino);
});

test("an unedited copy is upgraded: dropped files go, and the user's own stay", async () => {
  const { install, source, target } = await project();
  await install();
  put(target, "ours/references/mine.md", "mine");
  put(source, "ours/references/terms.md", "second");
  rmSync(join(source, "ours/scripts"), { recursive: true });
  expect(actions(await install())).toEqual({ ours: "upgraded", other: "unchanged" });
  expect(read(target, "ours/references/terms.md")).toBe("second");
  expect(read(target, "ours/references/mine.md")).toBe("mine");
  expect(existsSync(join(target, "ours/scripts/check.sh"))).toBe(false);
});

test("one edited file keeps its whole skill as it is, until overwrite", async () => {
  const { install, source, target } = await project();
  await install();
  put(target, "ours/SKILL.md", "edited");
  put(source, "ours/references/terms.md", "second");
  const { skills, warnings } = await install();
  expect(skills[0]).toEqual({ name: "ours", action: "kept", edited: ["SKILL.md"] });
  expect(warnings).toEqual([expect.stringMatching(/"SKILL.md".*--overwrite/)]);
  expect([read(target, "ours/SKILL.md"), read(target, "ours/references/terms.md")]).toEqual(["edited", "first"]);
  expect(actions(await install({ overwrite: true }))).toEqual({ ours: "overwritten", other: "unchanged" });
  expect(read(target, "ours/SKILL.md")).toBe(skillText("ours"));
});

test("without a sound record, whatever differs counts as edited", async () => {
  const { install, source, target } = await project();
  await install({ names: ["ours"] });
  put(target, "ours/.almanac-install.json", "{");
  put(source, "ours/references/terms.md", "second");
  put(target, "other/SKILL.md", "someone else's skill");
  expect(actions(await install())).toEqual({ ours: "kept", other: "kept" });
});

test("a skill that is loaded from the target is never recorded as unedited", async () => {
  const { install, source } = await project();
  expect(actions(await install({ dir: source }))).toEqual({ ours: "unchanged", other: "unchanged" });
  expect(readdirSync(join(source, "other"))).toEqual(["SKILL.md"]);
});

test("export makes plain copies and never upgrades them; an install adopts an equal one", async () => {
  const { call, install, cwd, source } = await project();
  const input = { dir: "mine", names: ["other"] };
  await call("export", input);
  expect(readdirSync(join(cwd, "mine/other"))).toEqual(["SKILL.md"]);
  put(source, "other/SKILL.md", skillText("other", "license: MIT\n"));
  expect(actions(await call("export", input))).toEqual({ other: "kept" });
  expect(actions(await call("export", { ...input, overwrite: true }))).toEqual({ other: "overwritten" });
  expect(actions(await install(input))).toEqual({ other: "unchanged" });
  put(source, "other/SKILL.md", skillText("other"));
  expect(actions(await install(input))).toEqual({ other: "upgraded" });
});

test.for(["ours", "ours/references", "ours/SKILL.md"])("a link at %s is not followed", async (path) => {
  const { install, target } = await project();
  const outside = scratchFolder();
  put(outside, "terms.md", "outside");
  await install();
  rmSync(join(target, path), { recursive: true });
  symlinkSync(path.endsWith(".md") ? join(outside, "terms.md") : outside, join(target, path));
  expect(actions(await install()).ours).toBe("kept");
  expect(actions(await install({ overwrite: true })).ours).toBe("overwritten");
  expect(lstatSync(join(target, path)).isSymbolicLink()).toBe(false);
  expect([readdirSync(outside), read(outside, "terms.md")]).toEqual([["terms.md"], "outside"]);
});

test("links out of the project, or out of a skill, are refused", async () => {
  const { install, cwd, source } = await project();
  const outside = scratchFolder();
  symlinkSync(outside, join(cwd, ".claude"));
  await refused(install(), "PATH_DENIED", "--dir");
  symlinkSync(join(source, "other/SKILL.md"), join(source, "ours/borrowed.md"));
  await refused(install({ dir: outside }), "INVALID_SKILL", "borrowed.md");
  expect(readdirSync(outside)).toEqual([]);
});

test("a failure half-way leaves every skill as it was", async () => {
  const { install, source, target } = await project();
  await install({ names: ["ours"] });
  put(source, "ours/references/terms.md", "second");
  const real = vi.mocked(rename).getMockImplementation();
  const full = Object.assign(new Error("ENOSPC"), { syscall: "rename" });
  vi.mocked(rename).mockImplementationOnce(real).mockImplementationOnce(real).mockRejectedValueOnce(full);
  await refused(install(), "IO_ERROR", "ENOSPC");
  expect([readdirSync(target), read(target, "ours/references/terms.md")]).toEqual([["ours"], "first"]);
});

test("previews and refusals write nothing", async () => {
  const { install, cwd, source } = await project();
  expect(actions(await install({ dryRun: true }))).toEqual({ ours: "created", other: "created" });
  await refused(install({ names: ["ours", "nope"] }), "NOT_FOUND", '"nope"');
  await refused(install({ global: true, dir: "x" }), "INVALID_INPUT", "not both");
  await refused(install({ dir: join(source, "ours/SKILL.md") }), "INVALID_INPUT", "is a file");
  put(source, "ours/large.bin", Buffer.alloc(16 * 2 ** 20));
  await refused(install(), "INVALID_SKILL", "16 MiB");
  expect(readdirSync(cwd)).toEqual([]);
  await refused((await project({ access: "read" })).install(), "ACCESS_DENIED");
  await refused((await project({ folders: [cwd] })).install(), "PATH_DENIED");
});

test("the binary installs every built-in skill in the home folder, from anywhere", async () => {
  const [cwd, home] = [scratchFolder(), scratchFolder()];
  const result = await almanac(["skill", "install", "--global"], { cwd, env: { HOME: home, USERPROFILE: home } });
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect(readdirSync(join(home, ".claude/skills")).toSorted()).toEqual(builtIn);
  expect(read(home, ".claude/skills/ca-search/SKILL.md")).toBe(read("skills/ca-search/SKILL.md"));
  expect(readdirSync(cwd)).toEqual([]);
});
