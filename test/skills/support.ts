import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../support/store.ts";

/** A folder of skills, from the text of each SKILL.md by the name of its folder. */
export function skillsFolder(skills) {
  const root = scratchFolder();
  for (const [name, content] of Object.entries(skills)) {
    mkdirSync(join(root, name));
    writeFileSync(join(root, name, "SKILL.md"), content);
  }
  return root;
}

export const skillText = (name, more = "") => `---\nname: ${name}\ndescription: Does a thing.\n${more}---\n\n# Steps\n`;
