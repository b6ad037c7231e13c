import { z } from "zod";
import type { Operation } from "../../kernel/operation.ts";
import { didYouMean } from "../../kernel/text.ts";
import { invalidSkill, type Skill } from "../../skills/skill-file.ts";
import { intentOf } from "../optimizer/goals.ts";
import { goalServedBy } from "../optimizer/playbook.ts";
import { SAME_AGAIN, UNANSWERABLE } from "./own-examples.ts";
import { isBuiltIn } from "./reply.ts";

/** The class of "and spend_30d?", which takes the intent of the question before it. No skill can have this name. */
export const AGAIN = "(again)";
const MOST_EXAMPLES = 500;

/** What one skill teaches the router. */
export interface Lesson {
  readonly name: string;
  readonly intent: string;
  readonly examples: readonly string[];
  /** How an intent of a user's own is answered. */
  readonly answer?: CustomAnswer | undefined;
}

export type CustomAnswer =
  { readonly text: string } | { readonly operation: Operation; readonly input: Readonly<Record<string, unknown>> };

const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || []);

function inputOf({ file, metadata }: Skill): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(metadata?.input ?? "{}"));
  } catch {
    throw invalidSkill(file, `"metadata.input" must be a JSON object in quotes, such as '{"name": "{name}"}'`);
  }
}

function answerOf(skill: Skill, operations: readonly Operation[]): CustomAnswer {
  const name = skill.metadata?.operation;
  if (name === undefined) {
    if (skill.body === "")
      throw invalidSkill(skill.file, `a new intent needs "metadata.operation", or a body to answer with`);
    return { text: skill.body };
  }
  const reads = operations.filter((one) => one.effect === "read");
  const operation = reads.find((one) => one.name === name);
  if (operation) return { operation, input: inputOf(skill) };
  const hint = didYouMean(
    name,
    reads.map((one) => one.name),
  );
  throw invalidSkill(
    skill.file,
    `"metadata.operation" must name an operation that only reads${hint && ` (${hint.trim()})`}`,
  );
}

function examplesOf({ file, metadata }: Skill): string[] {
  const examples = linesOf(metadata?.examples ?? "");
  if (examples.length > 0 && examples.length <= MOST_EXAMPLES) return examples;
  throw invalidSkill(file, `"metadata.examples" must hold 1 to ${MOST_EXAMPLES} questions, one a line`);
}

function lessonOf(skill: Skill, operations: readonly Operation[]): Lesson[] {
  const { intent, examples: text, operation } = skill.metadata ?? {};
  const goal = goalServedBy(skill);
  if (goal)
    return text === undefined ? [] : [{ name: skill.name, intent: intentOf(goal), examples: examplesOf(skill) }];
  if (intent === undefined) return [];
  if (!/^[a-z][a-z0-9_-]{0,63}$/.test(intent)) {
    throw invalidSkill(skill.file, `"metadata.intent" must be one word in lower case, such as owners`);
  }
  const examples = examplesOf(skill);
  if (isBuiltIn(intent) && operation !== undefined) {
    throw invalidSkill(skill.file, `"metadata.operation" is for a new intent, and "${intent}" is built in`);
  }
  return [{ name: skill.name, intent, examples, answer: isBuiltIn(intent) ? undefined : answerOf(skill, operations) }];
}

/** @throws {AlmanacError} `INVALID_SKILL` for a skill that has an intent and cannot serve it. */
export function lessonsOf(skills: readonly Skill[], operations: readonly Operation[]): Lesson[] {
  return [
    { name: "(none)", intent: "none", examples: linesOf(UNANSWERABLE) },
    { name: AGAIN, intent: AGAIN, examples: linesOf(SAME_AGAIN) },
    ...skills.flatMap((skill) => lessonOf(skill, operations)),
  ];
}
