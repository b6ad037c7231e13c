import { quoteList } from "../../kernel/text.ts";
import { filesOf } from "../../skills/files.ts";
import { findSkill, loadSkills } from "../../skills/load.ts";
import { invalidSkill, type Skill } from "../../skills/skill-file.ts";
import { GOALS, type Goal } from "./goals.ts";

const STEPS = ["explain", "rules", "model"] as const;
type Step = (typeof STEPS)[number];

/** What the skills say of one goal. */
export interface Playbook {
  readonly steps: ReadonlySet<Step>;
  /** For the chat model. */
  instructions(engine: string): Promise<string>;
}

function oneOf<Word extends string>(words: readonly Word[], written: string, field: string, { file }: Skill): Word {
  const word = words.find((known) => known === written);
  if (word) return word;
  throw invalidSkill(file, `"metadata.${field}" takes ${quoteList(words, "or")}, and has "${written}"`);
}

/** @throws {AlmanacError} `INVALID_SKILL` for a goal that the optimizer does not have. */
export function goalServedBy(skill: Skill): Goal | undefined {
  const written = skill.metadata?.goal;
  if (written !== undefined) return oneOf(GOALS, written, "goal", skill);
  return GOALS.find((goal) => skill.name === `qo-skill-${goal}`);
}

/** The steps, and each prompt file, come from the last skill for the goal that has them, or else from the built-in one. */
export async function playbookOf(goal: Goal, folders: readonly string[] | undefined): Promise<Playbook> {
  const builtIn = findSkill(await loadSkills(), `qo-skill-${goal}`);
  const users = folders ? (await loadSkills(folders)).filter((skill) => goalServedBy(skill) === goal) : [];
  const skills = [builtIn, ...users.filter(({ file }) => file !== builtIn.file)];
  const planner = skills.findLast(({ metadata }) => metadata?.steps !== undefined) ?? builtIn;
  const steps = planner.metadata?.steps?.match(/[^\s,]+/g) ?? [];
  return {
    steps: new Set(steps.map((step) => oneOf(STEPS, step, "steps", planner))),
    async instructions(engine) {
      const files = (await Promise.all(skills.map(filesOf))).flat();
      return ["candidate", "strategy", engine]
        .flatMap((name) => files.findLast(({ path }) => path === `prompts/${name}.md`)?.content.toString() ?? [])
        .join("\n");
    },
  };
}
