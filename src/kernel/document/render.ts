import type { Document } from "./document.ts";
import { toHtml } from "./html.ts";
import { toMarkdown } from "./markdown.ts";

/** In the format that the file's name asks for. */
export function renderDocument(document: Document, path: string): string {
  return /\.md$/i.test(path) ? toMarkdown(document) : toHtml(document);
}
