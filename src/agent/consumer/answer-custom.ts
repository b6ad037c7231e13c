import type { Block } from "../../kernel/presentation.ts";
import { type Answerer, aboutSubject } from "./answer-subject.ts";
import type { CustomAnswer } from "./intents.ts";
import { asData, Draft } from "./reply.ts";
import { spell } from "./tokens.ts";

const MOST_ROWS = 20;
const MOST_TEXT = 1000;

const cell = (value: unknown): string =>
  asData(typeof value === "string" ? value : (JSON.stringify(value) ?? ""), 200).replaceAll("|", String.raw`\|`);
const row = (cells: readonly unknown[]): string => `| ${cells.map(cell).join(" | ")} |`;

export function writeBlock(draft: Draft, block: Block): void {
  if (block.kind === "sql") return draft.quoteSql(block.text, block.language);
  if (block.kind === "fields") {
    return draft.say(
      Object.entries(block.fields)
        .map(([label, value]) => `- ${label}: ${cell(value)}`)
        .join("\n"),
    );
  }
  if (block.kind !== "table") return draft.say(asData(block.text, MOST_TEXT));
  const { columns, rows } = block;
  draft.say([columns, columns.map(() => "---"), ...rows.slice(0, MOST_ROWS)].map(row).join("\n"));
  return draft.say(rows.length > MOST_ROWS && `The first ${MOST_ROWS} of ${rows.length} rows.`);
}

/** Only a whole value is filled in, so words from a question never become part of a query. */
function filled(value: unknown, slots: ReadonlyMap<unknown, string>): unknown {
  if (Array.isArray(value)) return value.map((item) => filled(item, slots));
  if (typeof value !== "object" || value === null) return slots.get(value) ?? value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, filled(item, slots)]));
}

/** Answers an intent of a user's own: with the skill's body, or with what its operation shows. */
export function customAnswerer(custom: CustomAnswer): Answerer {
  if ("text" in custom) return () => Promise.resolve({ answer: custom.text, citations: [] });
  const { operation, input } = custom;
  return async (question, catalog) => {
    const topic = spell(question.topic) || spell(question.tokens);
    const call = async (draft: Draft, slots: Record<string, string> = {}): Promise<void> => {
      const given = filled(input, new Map(Object.entries({ "{topic}": topic, ...slots }))) as typeof input;
      for (const block of operation.present(await catalog(operation, given))) writeBlock(draft, block);
    };
    if (/"\{(name|table)\}"/.test(JSON.stringify(input))) {
      const answer = aboutSubject((subject, draft) => {
        draft.say(`For ${draft.citeWithKind(subject)}:`);
        return call(draft, { "{name}": subject.name, "{table}": subject.parent ?? subject.name });
      });
      return answer(question, catalog);
    }
    const draft = new Draft();
    await call(draft);
    return draft.finish();
  };
}
