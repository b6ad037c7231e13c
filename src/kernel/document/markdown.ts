import type { Block } from "../presentation.ts";
import { safeText } from "../safe-text.ts";
import { type Chart, cellText, type Document } from "./document.ts";

/** Text on one line, in which nothing is markup. An underscore inside a word is none, and is common in names. */
export function escaped(text: string): string {
  return safeText(text)
    .replaceAll(/\s+/g, " ")
    .trim()
    .replaceAll(
      /[\\`*[\]<>&|~#$@]|(?<![\p{L}\d])_|_(?![\p{L}\d])|^[-+=]|(?<=^\d+)[.)]|:(?=\/\/)|(?<=www)\./giu,
      "\\$&",
    );
}

export function fenced(code: string, language = "sql"): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${safeText(code)}\n${fence}`;
}

function markdownOf(block: Block | Chart, heading: string): string {
  if (block.kind === "chart") return "";
  const line = (cells: readonly unknown[]): string => `| ${cells.map((cell) => escaped(cellText(cell))).join(" | ")} |`;
  if (block.kind === "table")
    return [line(block.columns), `|${" --- |".repeat(block.columns.length)}`, ...block.rows.map(line)].join("\n");
  if (block.kind === "fields")
    return Object.entries(block.fields)
      .map(([name, value]) => `- ${escaped(name)}: ${escaped(cellText(value))}`)
      .join("\n");
  if (block.kind === "sql") return fenced(block.text, block.language);
  return { heading, warning: "> **Warning:** ", text: "" }[block.kind] + escaped(block.text);
}

export function toMarkdown({ title, lead, blocks, sections = [] }: Document): string {
  const parts = [
    `# ${escaped(title)}`,
    lead ? `**${escaped(lead.text)}**` : "",
    ...blocks.map((block) => markdownOf(block, "## ")),
    ...sections.flatMap((section) => [
      `## ${escaped(section.title)}`,
      ...section.blocks.map((block) => markdownOf(block, "### ")),
    ]),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
