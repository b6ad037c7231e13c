import { isUtf8 } from "node:buffer";
import { dirname } from "node:path";
import { z } from "zod";
import { AlmanacError } from "../kernel/errors.ts";
import { defineOperation } from "../kernel/operation.ts";
import { show } from "../kernel/presentation.ts";
import { quoteList } from "../kernel/text.ts";
import type { Skill } from "./skill-file.ts";

const Summary = z.object({
  name: z.string(),
  description: z.string(),
  builtIn: z.boolean().describe("False for one from the skills setting"),
  folder: z.string(),
});

function summaryOf({ name, description, file }: Skill, builtInFolder: string): z.infer<typeof Summary> {
  const folder = dirname(file);
  return { name, description, builtIn: dirname(folder) === builtInFolder, folder };
}

export const skillList = defineOperation({
  name: "skill.list",
  summary: "List the skills: instructions for a model, one for each kind of task",
  description: "It needs no store.",
  effect: "read",
  input: z.strictObject({}),
  output: z.object({ skills: z.array(Summary) }),
  examples: [{}],
  async run(_input, { settings }) {
    const { builtInFolder, loadSkills } = await import("./load.ts");
    const skills = (await loadSkills(settings.skills)).map((skill) => summaryOf(skill, builtInFolder));
    return { skills: skills.toSorted((a, b) => (a.name < b.name ? -1 : 1)) };
  },
  present: ({ skills }) => [
    show.table(
      skills.map((skill) => ({ ...skill, from: skill.builtIn ? "built in" : dirname(skill.folder) })),
      ["name", "from", "description"],
    ),
  ],
});

export const skillShow = defineOperation({
  name: "skill.show",
  summary: "Show a skill's instructions, or another of its files",
  description: "It needs no store.",
  effect: "read",
  positional: ["name", "file"],
  input: z.strictObject({
    name: z.string().min(1).max(64).describe("The skill's name, from skill.list"),
    file: z.string().min(1).max(4096).default("SKILL.md").describe("A path from the skill's folder"),
  }),
  output: Summary.extend({ files: z.array(z.string()), text: z.string() }),
  examples: [{ name: "fs-dataset" }],
  async run({ name, file }, { settings }) {
    const [{ builtInFolder, findSkill, loadSkills }, { filesOf }] = await Promise.all([
      import("./load.ts"),
      import("./files.ts"),
    ]);
    const skill = findSkill(await loadSkills(settings.skills), name);
    const all = await filesOf(skill);
    const files = all.map(({ path }) => path);
    const content = all.find(({ path }) => path === file)?.content;
    if (!content) {
      throw new AlmanacError("FILE_NOT_FOUND", `The skill ${name} has no file "${file}". It has ${quoteList(files)}.`);
    }
    if (!isUtf8(content)) {
      throw new AlmanacError("INVALID_FILE", `"${file}" is not text. Get it with: almanac skill export DIR ${name}`);
    }
    return { ...summaryOf(skill, builtInFolder), files, text: content.toString() };
  },
  // Shown as SQL is, so that no line is wrapped.
  present: ({ text }) => [show.sql(text.trimEnd())],
});
