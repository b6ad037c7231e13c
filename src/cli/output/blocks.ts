import type { Block } from "../../kernel/presentation.ts";
import { safeLine, safeText } from "../../kernel/safe-text.ts";
import type { Screen } from "./screen.ts";
import { renderTable, textOf } from "./table.ts";
import { widthOf, wrap } from "./width.ts";

/** A line that people copy, which a line break would spoil: indented, or with a command, a flag or JSON in it. */
const TO_COPY = /^\s|\balmanac |\s--?[a-z]|[{}]/;

/** All but the warnings. */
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
  if (block.language === "diff")
    return text.replace(/^[-+].*/gm, (line) => screen.paint(line.startsWith("+") ? "green" : "red", line));
  if (block.kind === "sql") return block.language ? text : screen.paint("cyan", text);
  const { width } = screen;
  return width === undefined ? text : text.replace(/.+/g, (line) => (TO_COPY.test(line) ? line : wrap(line, width)));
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
