import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { operations } from "../../src/app.ts";
import { loadSkills } from "../../src/skills/load.ts";
import { refused, scratchFolder } from "../support/store.ts";
import { skillsFolder, skillText } from "./support.ts";

test("the built-in skills are valid and short, and name only tools that exist", async () => {
  const skills = await loadSkills();
  expect(skills.map(({ name }) => name)).toEqual(expect.arrayContaining(["ca-definition", "ca-search"]));
  const tools = operations.map(({ name }) => name.replace(".", "_"));
  for (const { body, description } of skills) {
    expect(body.split("\n").length).toBeLessThan(500);
    expect(description).not.toMatch(/[<>]/);
    expect(tools).toEqual(expect.arrayContaining(body.match(/(?<=`)[a-z]+_(show|list)(?=`)/g) ?? []));
  }
});

test("every field of the specification is read, with a byte order mark and Windows line ends too", async () => {
  const fields = 'license: MIT\ncompatibility: Node 22\nallowed-tools: Read\nmetadata:\n  version: "1.0"\n';
  const root = skillsFolder({ full: `\uFEFF${skillText("full", fields)}\n---\nMore\n`.replaceAll("\n", "\r\n") });
  writeFileSync(join(root, "README.md"), "Not a skill");
  mkdirSync(join(root, ".git"));
  expect((await loadSkills([root])).at(-1)).toEqual({
    name: "full",
    description: "Does a thing.",
    license: "MIT",
    compatibility: "Node 22",
    "allowed-tools": "Read",
    metadata: { version: "1.0" },
    file: join(root, "full", "SKILL.md"),
    body: "# Steps\r\n\r\n---\r\nMore",
  });
});

test("the later folder wins a name clash, and a folder may be one skill", async () => {
  const first = skillsFolder({ "ca-search": skillText("ca-search"), mine: skillText("mine") });
  const second = join(skillsFolder({ mine: skillText("mine") }), "mine");
  const files = (await loadSkills([first, second])).filter(({ name }) => /^(ca-search|mine)$/.test(name));
  expect(files.map(({ file }) => file)).toEqual([join(first, "ca-search", "SKILL.md"), join(second, "SKILL.md")]);
});

test.for([
  ["# No front matter", "must start with front matter"],
  ["---\nname: bad\ndescription: Never closed\n", "must start with front matter"],
  ["---\n---\n", "must be a map"],
  ["---\nname: [bad\n---\n", "is not YAML"],
  [skillText("bad", "name: bad\n"), "is not YAML"],
  ["---\nname: bad\n---\n", '"description" is required'],
  ["---\nname: bad\ndescription: ' '\n---\n", '"description" must not be empty'],
  [`---\nname: bad\ndescription: ${"x".repeat(1025)}\n---\n`, "at most 1024"],
  [skillText("Bad"), "lowercase"],
  [skillText("b--ad"), "single hyphens"],
  [skillText("b".repeat(65)), "at most 64"],
  [skillText("other"), 'that of its folder, "bad"'],
  [skillText("bad", "intent: search\n"), 'has "intent"'],
  [skillText("bad", `compatibility: ${"x".repeat(501)}\n`), "at most 500"],
  [skillText("bad", "metadata:\n  version: 1\n"), '"metadata.version" must be text'],
  [skillText("bad", "metadata:\n  tags: [a]\n"), '"metadata.tags" must be text'],
  [skillText("bad") + "x".repeat(300_000), "larger than 256 KiB"],
])("a bad skill is refused, naming its file and fault (%#)", async ([content, fault]) => {
  const root = skillsFolder({ bad: content });
  await refused(loadSkills([root]), "INVALID_SKILL", join(root, "bad", "SKILL.md"), fault);
});

test("a folder with no SKILL.md, and a missing folder of skills, are refused", async () => {
  const root = scratchFolder();
  await refused(loadSkills([join(root, "none")]), "FILE_NOT_FOUND", '"skills" setting');
  mkdirSync(join(root, "empty"));
  await refused(loadSkills([root]), "INVALID_SKILL", "no such file");
});

test("no link may lead out of the folder of skills, which may itself be a link", async () => {
  const outside = skillsFolder({ linked: skillText("linked") });
  const [byFolder, byFile, byRoot] = [scratchFolder(), scratchFolder(), join(scratchFolder(), "skills")];
  symlinkSync(join(outside, "linked"), join(byFolder, "linked"));
  mkdirSync(join(byFile, "linked"));
  symlinkSync(join(outside, "linked", "SKILL.md"), join(byFile, "linked", "SKILL.md"));
  symlinkSync(outside, byRoot);
  await refused(loadSkills([byFolder]), "INVALID_SKILL", "a link leads out");
  await refused(loadSkills([byFile]), "INVALID_SKILL", "a link leads out");
  expect((await loadSkills([byRoot])).at(-1).name).toBe("linked");
});
