import type { Block } from "../presentation.ts";

/** As `charts.ts` draws it. Only HTML shows it, so a table beside it must hold its figures. */
export interface Chart {
  readonly kind: "chart";
  readonly caption: string;
  readonly svg: string;
  /** Two of half the width stand side by side where there is room. */
  readonly layout: "wide" | "half";
}

export interface Section {
  readonly title: string;
  readonly blocks: readonly (Block | Chart)[];
  /** HTML shows only its title until the reader opens it. */
  readonly folded?: boolean;
}

/** A result as a page to keep or pass on. Every text in it stays text, in each format. */
export interface Document extends Section {
  /** The one thing to take away. */
  readonly lead?: { readonly text: string; readonly isGood: boolean } | undefined;
  readonly sections?: readonly Section[];
}

export const cellText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
