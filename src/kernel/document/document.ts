import type { Block } from "../presentation.ts";

export interface Section {
  readonly title: string;
  readonly blocks: readonly Block[];
}

/** A result as a page to keep or pass on. Every text in it stays text, in each format. */
export interface Document extends Section {
  /** The one thing to take away. */
  readonly lead?: { readonly text: string; readonly isGood: boolean } | undefined;
  readonly sections?: readonly Section[];
}

export const cellText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
