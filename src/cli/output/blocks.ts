import type { Block } from "../../kernel/presentation.ts";
import { safeLine, safeText } from "./safe-text.ts";
import type { Screen } from "./screen.ts";
import { renderTable, textOf } from "./table.ts";
import { widthOf } from "./width.ts";

/** All but the warnings. Prose is not wrapped: it can hold commands and JSON that people copy. */
export function renderResult(blocks: readonly Block[], screen: Screen): string {
  const shown = blocks.flatMap((block) => {
    const text = block.kind === "warning" ? "" : renderBlock(block, screen);
    return text === "" ? [] : [`${text}\n${block.kind === "heading" ? "" : "\n"}`];
  });
  return shown.join("").replace(/\n\n$/, "\n");
}

export function renderWarnings(blocks: readonly Block[], { paint }: Screen): string {
  return blocks
    .map((block) => (block.kind === "warning" ? `${paint("yellow", "warning:")} ${safeText(block.text)}\n` : ""))
    .join("");
}

function renderBlock(block: Block, screen: Screen): string {
  if (block.kind === "table") return renderTable(block.columns, block.rows, screen);
  if (block.kind === "fields") return renderFields(block.fields, screen);
  if (block.kind === "heading") return screen.paint("bold", safeLine(block.text));
  const text = safeText(block.text).trimEnd();
  return block.kind === "sql" ? screen.paint("cyan", text) : text;
}

function renderFields(fields: Readonly<Record<string, unknown>>, { paint }: Screen): string {
  const entries = Object.entries(fields).map(([label, value]) => [safeLine(label), safeText(textOf(value))] as const);
  const indent = entries.reduce((most, [label]) => Math.max(most, widthOf(label)), 0) + 2;
  return entries
    .map(([label, text]) => {
      const value = text.trimEnd().replaceAll("\n", `\n${" ".repeat(indent)}`);
      return `${paint("dim", label)}${" ".repeat(indent - widthOf(label))}${value}`;
    })
    .join("\n");
}
