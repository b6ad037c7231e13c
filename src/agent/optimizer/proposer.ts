import { HumanMessage } from "@langchain/core/messages";
import { z } from "zod";
import { sqlText } from "../../core/schemas.ts";
import { shrink } from "../../kernel/shrink.ts";
import type { Chat } from "../../models/chat.ts";
import { feedbackOn } from "./outcome.ts";
import type { Candidate, Report } from "./report.ts";

const MOST_BYTES = { tables: 12_000, plan: 12_000, feedback: 6000 };
const LONGEST_WHY = 400;

const Asked = z.object({ why: z.string(), sql: z.string() });
const Answer = z.object({ why: z.string().default(""), sql: z.union([z.literal(""), sqlText]) });

export interface Task extends Pick<Report, "sql" | "before"> {
  readonly engine: string;
  readonly tables: unknown;
  readonly tried: readonly Candidate[];
  /** What was wrong with the last answer, if it gave no new candidate. */
  readonly note: string | undefined;
}

/**
 * Asks for one more rewrite. All that users wrote goes as JSON, so that none of it can pass for an instruction.
 *
 * @returns `undefined` when the model has no more ideas.
 * @throws {AlmanacError} `MODEL_OUTPUT` or `MODEL_UNAVAILABLE`.
 */
export async function propose(
  chat: Chat,
  instructions: string,
  { engine, sql, tables, before, tried, note }: Task,
  signal: AbortSignal,
): Promise<Pick<Candidate, "sql" | "why"> | undefined> {
  const task = {
    engine,
    sql,
    tables: shrink(tables, MOST_BYTES.tables).value,
    plan: before && shrink({ findings: before.findings, steps: before.plan }, MOST_BYTES.plan).value,
    tried: tried.map((one) => ({ sql: one.sql, outcome: shrink(feedbackOn(one), MOST_BYTES.feedback).value })),
    note,
  };
  const messages = [new HumanMessage(JSON.stringify(task))];
  const answer = await chat.structured({ shape: Answer, asked: Asked, instructions, messages, signal });
  const text = answer.sql
    .trim()
    .replace(/^```\w*\n([\s\S]*)```$/, "$1")
    .trim();
  return text === "" ? undefined : { sql: text, why: answer.why.slice(0, LONGEST_WHY) };
}
