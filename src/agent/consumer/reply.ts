import { z } from "zod";
import { uniqueBy } from "../../kernel/collections.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { spellList } from "../../kernel/text.ts";
import { excerpt } from "../../vector/excerpt.ts";
import { Hit, type SearchKind } from "../../vector/hits.ts";
import type { Details } from "./dataset-details.ts";
import type { Proposal } from "./proposal.ts";

export const intents = [
  "search",
  "definition",
  "explain",
  "lineage",
  "summary",
  "usage",
  "freshness",
  "dataset",
  "none",
] as const;
export type Intent = (typeof intents)[number];

export const isBuiltIn = (intent: string): intent is Intent => intents.some((known) => known === intent);

export const Citation = Hit.pick({ kind: true, name: true });
export type Citation = z.infer<typeof Citation>;

export const eachOnce = (citations: readonly Citation[]): Citation[] =>
  uniqueBy(citations, ({ kind, name }) => `${kind} ${name}`);

/** Enough of a catalog object to look it up again. */
export const Subject = Hit.pick({ kind: true, name: true, parent: true });
export type Subject = z.infer<typeof Subject>;

/** What a follow-up can refer to. */
export interface Focus {
  /** What "it" means. More than one when the question was ambiguous. */
  readonly subjects: readonly Subject[];
  /** The last list that was offered, in order: what "the second one" and "those" pick from. */
  readonly offered: readonly Subject[];
  /** What "and spend_30d?" asks again. */
  readonly intent?: string | undefined;
  /** The dataset that is being put together. */
  readonly wish?: Wish | undefined;
}

export interface Wish extends Details {
  readonly features: readonly Subject[];
}

export interface Reply {
  readonly answer: string;
  readonly citations: Citation[];
  /** What it changes in the thread. */
  readonly focus?: Partial<Focus> | undefined;
  /** Takes the place of the thread's earlier proposal. */
  readonly proposal?: Proposal | undefined;
  readonly byModel?: boolean;
  readonly warnings?: readonly string[];
}

/** The most names in one list. */
export const MOST_OFFERED = 10;
const SQL_FENCE = /^(`{3,})(sql|diff|text)\n([\s\S]*?)\n\1$/m;

export const named = (kind: SearchKind, names: readonly string[]): Citation[] => names.map((name) => ({ kind, name }));

/** Tables and views that are no sources are left out: the catalog does not hold them. */
export const inCatalog = (relatives: readonly { kind: string; name: string }[]): Citation[] =>
  relatives.flatMap((item) => Citation.safeParse(item).data ?? []);

export const when = (instant: string | undefined): string | undefined => instant?.replace(/T00:00:00(\.0+)?Z$/, "");

/** Text that users wrote, on one line, where it cannot pass for a cited name, a link or markup. */
export function asData(text: string, most?: number): string {
  return excerpt(text, most)
    .replaceAll("`", "'")
    .replaceAll(/\](?=[(:[])|<(?=[\p{L}/!])/gu, "$& ");
}

/** An answer being written. A name gets into it only through `cite`, so none goes uncited. */
export class Draft {
  readonly #paragraphs: string[] = [];
  readonly #citations: Citation[] = [];

  cite({ kind, name }: Citation): string {
    this.#citations.push({ kind, name });
    return `\`${name}\``;
  }

  citeWithKind(citation: Citation): string {
    return `the ${citation.kind} ${this.cite(citation)}`;
  }

  /** A long list is cut, and says how much is left out. */
  list(citations: readonly Citation[], { kinds = false, conjunction = "and" } = {}): string {
    const shown = citations.slice(0, MOST_OFFERED).map((item) => (kinds ? this.citeWithKind(item) : this.cite(item)));
    const more = citations.length - shown.length;
    return spellList(more > 0 ? [...shown, `${more} more`] : shown, conjunction);
  }

  /** Adds a paragraph of the sentences that are there. */
  say(...sentences: readonly (string | false | undefined)[]): void {
    const paragraph = sentences.filter(Boolean).join(" ");
    if (paragraph !== "") this.#paragraphs.push(paragraph);
  }

  quoteSql(sql: string, language = "sql"): void {
    const longest = Math.max(2, ...(sql.match(/`+/g) ?? []).map(({ length }) => length));
    const fence = "`".repeat(longest + 1);
    this.say(`${fence}${language}\n${language === "sql" ? sql.trim() : sql}\n${fence}`);
  }

  /** Adds a list under its heading, unless it is empty. Only the items that are shown get written, and so cited. */
  bullets<Item>(heading: string, items: readonly Item[], write: (item: Item) => string, total = items.length): void {
    const lines = items.slice(0, MOST_OFFERED).map((item) => `- ${write(item)}`);
    if (total > lines.length) lines.push(`- and ${total - lines.length} more`);
    if (lines.length > 0) this.say([heading, ...lines].join("\n"));
  }

  finish(focus?: Partial<Focus>): Reply {
    return {
      answer: this.#paragraphs.join("\n\n"),
      citations: eachOnce(this.#citations),
      focus,
    };
  }
}

/** Splits an answer into its prose and its SQL. */
export function blocksOf(answer: string): Block[] {
  return answer.split(SQL_FENCE).flatMap((part, at, parts) => {
    if (at % 4 === 3) return { diff: show.diff(part), text: show.lines([part]) }[parts[at - 1] ?? ""] ?? show.sql(part);
    return at % 4 === 0 && part.trim() !== "" ? show.text(part.trim()) : [];
  });
}
