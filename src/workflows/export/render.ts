import { safeJson } from "../../kernel/safe-text.ts";
import { toCsv } from "./csv.ts";
import { toHtml } from "./html.ts";
import type { Item } from "./item.ts";
import { toMarkdown } from "./markdown.ts";

/** None of them holds the time of the export, so an unchanged catalog gives the same bytes. */
export const renderers = {
  markdown: toMarkdown,
  json: (items: readonly Item[]): string => `${safeJson({ format: 1, items }, 2)}\n`,
  csv: toCsv,
  html: toHtml,
};
