import { z } from "zod";
import { uniqueBy } from "../../kernel/collections.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { spellList } from "../../kernel/text.ts";
import { Hit } from "../../vector/hits.ts";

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

export const Citation = Hit.pick({ kind: true, name: true });
export type Citation = z.infer<typeof Citation>;

/** Enough of a catalog object to look it up again. */
export const Subject = Hit.pick({ kind: true, name: true, parent: true });
export type Subject = z.infer<typeof Subject>;

/** What a follow-up can refer to. */
export const Focus = z.object({
  /** What "it" means. More than one when the question was ambiguous. */
  subjects: z.array(Subject),
  /** The last list that was offered, in order: what "the second one" picks from. */
  offered: z.array(Subject),
});
export type Focus = z.infer<typeof Focus>;

export interface Reply {
  readonly answer: string;
  readonly citations: Citation[];
  /** What it changes in the thread. */
  readonly focus?: Partial<Focus> | undefined;
}

/** The most names in one list. */
export const MOST_OFFERED = 10;
const SQL_FENCE = /^```sql\n([\s\S]*?)\n```$/m;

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

  quoteSql(sql: string): void {
    this.say(`\`\`\`sql\n${sql.trim()}\n\`\`\``);
  }

  finish(focus?: Partial<Focus>): Reply {
    return {
      answer: this.#paragraphs.join("\n\n"),
      citations: uniqueBy(this.#citations, ({ kind, name }) => `${kind} ${name}`),
      focus,
    };
  }
}

/** Splits an answer into its prose and its SQL. */
export function blocksOf(answer: string): Block[] {
  return answer
    .split(SQL_FENCE)
    .flatMap((part, at) => (part.trim() === "" ? [] : [at % 2 === 1 ? show.sql(part) : show.text(part.trim())]));
}
