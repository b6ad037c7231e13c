import { parseDocument } from "yaml";
import { z } from "zod";
import { AlmanacError } from "../kernel/errors.ts";
import { quoteList } from "../kernel/text.ts";

const text = z.string({ error: ({ input }) => (input === undefined ? "is required" : "must be text") });
const textUpTo = (most: number): z.ZodString =>
  text.trim().min(1, "must not be empty").max(most, `must have at most ${most} characters`);

const frontMatterFields = {
  name: textUpTo(64).regex(
    /^[a-z0-9]+(-[a-z0-9]+)*$/,
    "must be lowercase letters and digits, with single hyphens between",
  ),
  description: textUpTo(1024),
  license: text.optional(),
  compatibility: textUpTo(500).optional(),
  metadata: z
    .record(z.string(), z.string("must be text: quote numbers, and use no list or nesting"), "must be a map")
    .optional(),
  "allowed-tools": text.optional(),
};

const FrontMatter = z.strictObject(frontMatterFields, {
  error: (issue) =>
    issue.code === "unrecognized_keys"
      ? `has ${quoteList(issue.keys)}, but only ${quoteList(Object.keys(frontMatterFields))} are allowed; fields of your own go under "metadata"`
      : "must be a map with a name and a description",
});

export interface Skill extends z.infer<typeof FrontMatter> {
  /** Its SKILL.md. */
  readonly file: string;
  /** The instructions, in Markdown. */
  readonly body: string;
}

export function invalidSkill(file: string, fault: string): AlmanacError {
  return new AlmanacError("INVALID_SKILL", `${file} is not a valid skill: ${fault}. Mend it, or take it out.`, {
    file,
  });
}

function readYaml(file: string, source: string): unknown {
  try {
    const document = parseDocument(source, { logLevel: "error" });
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw problem;
    return document.toJS();
  } catch (error) {
    const [reason] = (error as Error).message.split(/:?\n/);
    throw invalidSkill(file, `its front matter is not YAML (${reason})`);
  }
}

/**
 * Checks the text of a SKILL.md against the Agent Skills specification.
 *
 * @param folderName - The name of the folder that holds it, which the skill must share.
 */
export function parseSkill(file: string, folderName: string, content: string): Skill {
  const [header] = /^---[ \t]*\r?\n(?:[^\n]*\n)*?(?=---[ \t]*(?:\r?\n|$))/.exec(content) ?? [];
  if (header === undefined) throw invalidSkill(file, "it must start with front matter between two lines of ---");
  const result = FrontMatter.safeParse(readYaml(file, header));
  if (!result.success) {
    const faults = result.error.issues.map(
      ({ path, message }) => `${path.length > 0 ? `"${path.join(".")}"` : "its front matter"} ${message}`,
    );
    throw invalidSkill(file, faults.join("; "));
  }
  if (result.data.name !== folderName) {
    throw invalidSkill(file, `its name "${result.data.name}" must be that of its folder, "${folderName}"`);
  }
  return { ...result.data, file, body: content.slice(header.length + "---".length).trim() };
}
