import { isUtf8 } from "node:buffer";
import { unescape as decode } from "node:querystring";
import type { Resource } from "@modelcontextprotocol/server";
import { type Skill as Entry, type SkillSource, skillEntry } from "@modelcontextprotocol/server/ext/skills";
import type { SkillFile } from "../skills/files.ts";
import type { Skill } from "../skills/skill-file.ts";

const MARKDOWN = "text/markdown";

/** The built-in skills and those of `folders`, read afresh for each request so that digests always fit the files. */
export function skillSource(folders: readonly string[] | undefined): SkillSource {
  const at = async (uri: string): Promise<Skill | undefined> =>
    (await load(folders)).find(({ name }) => uri.startsWith(`skill://${name}/`));
  return {
    list: async () => ({ skills: await Promise.all((await load(folders)).map(entryOf)) }),
    async get(uri) {
      const skill = await at(uri);
      return skill && uri === uriOf(skill, "SKILL.md") ? entryOf(skill) : undefined;
    },
    async read(uri) {
      const skill = await at(uri);
      const file = skill && (await filesOf(skill)).find(({ path }) => samePath(uri, uriOf(skill, ""), path));
      if (!file) return undefined;
      if (!isUtf8(file.content)) return { bytes: file.content, mimeType: "application/octet-stream" };
      return { text: file.content.toString(), mimeType: file.path.endsWith(".md") ? MARKDOWN : "text/plain" };
    },
  };
}

export async function listSkills(folders: readonly string[] | undefined): Promise<Resource[]> {
  return (await load(folders)).map((skill) => ({
    uri: uriOf(skill, "SKILL.md"),
    name: skill.name,
    description: skill.description,
    mimeType: MARKDOWN,
  }));
}

async function load(folders: readonly string[] | undefined): Promise<Skill[]> {
  return (await import("../skills/load.ts")).loadSkills(folders);
}

async function filesOf(skill: Skill): Promise<SkillFile[]> {
  return (await import("../skills/files.ts")).filesOf(skill);
}

function uriOf({ name }: Skill, path: string): string {
  return `skill://${name}/${path}`;
}

/** However the client has escaped it. */
function samePath(uri: string, base: string, path: string): boolean {
  return decode(uri.slice(base.length)) === path;
}

async function entryOf(skill: Skill): Promise<Entry> {
  const files = await filesOf(skill);
  return skillEntry(skill.name, Object.fromEntries(files.map(({ path, content }) => [path, content])));
}
