import { fold } from "../../../../kernel/text.ts";
import type { Dialect } from "../../../engines/dialect.ts";
import type { Column } from "../../../engines/engine.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, isWithin, type Place } from "../../../sql/phrases/edit.ts";
import { everyPhrase, type Phrase, partOf, phrasesOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import type { Query } from "../query.ts";

/** One change to a query, at the first place where it fits. No edits where it fits nowhere. */
export type Step = (draft: Draft) => Edit[] | Promise<Edit[]>;

/** A query between two steps of a rewrite. */
export class Draft {
  readonly text: string;
  readonly blocks: Query;
  readonly dialect: Dialect;
  readonly #given: string[] = [];

  constructor(query: Query) {
    this.text = query.text;
    this.blocks = query;
    this.dialect = query.dialect;
  }

  write(place: Place, edits?: readonly Edit[]): string {
    return this.blocks.textOf(place, edits);
  }

  /** A name that nothing in the query has, so it can neither hide a name nor make one ambiguous. */
  fresh(stem: string): string {
    const name = this.blocks.freshName(stem, this.#given);
    this.#given.push(name);
    return name;
  }

  /** The FROM items outside the phrases that their columns come from. `undefined` if some column cannot be placed. */
  sourcesIn(...phrases: (Phrase | undefined)[]): Source[] | undefined {
    const found = new Set<Source>();
    for (const phrase of phrases) {
      for (const column of phrase ? everyPhrase(phrase, "column") : []) {
        const source = this.blocks.sourceOf(column);
        if (!source && !this.isAlias(column)) return undefined;
        if (source && phrase && !isWithin(source.phrase, phrase)) found.add(source);
      }
    }
    return [...found];
  }

  /** Whether it is a whole key of GROUP BY or ORDER BY that names an item of the select list. */
  isAlias(column: Phrase): boolean {
    const [block] = this.blocks.around(column);
    const clause = this.blocks.parentOf(column);
    const name = fold(this.write(column).replaceAll('"', ""));
    return (
      (clause === block?.order || clause === block?.groups) && Boolean(block?.items.some((item) => item.name === name))
    );
  }

  /** The columns in a phrase, subqueries included, that come from these FROM items. */
  columnsFrom(sources: readonly Source[], ...phrases: (Phrase | undefined)[]): Phrase[] {
    return phrases
      .flatMap((phrase) => (phrase ? everyPhrase(phrase, "column") : []))
      .filter((column) => sources.some((source) => source === this.blocks.sourceOf(column)));
  }

  /** What qualifies a FROM item's columns, as written. */
  nameOf({ phrase }: Source): string {
    return lastWord(partOf(phrase, "alias") ?? partOf(phrase, "path"));
  }

  /** The result's columns if the block selected this. */
  describe(list: string, { select, from }: Block): Promise<readonly Column[]> {
    const clauses = this.blocks.ancestorsOf(select).flatMap((above) => phrasesOf(above, "with"));
    const probe = clauses.reduce(
      (inner, clause) => `${this.write(clause)} select * from (${inner}) as probe`,
      `select ${list} ${from ? this.write(from) : ""}`,
    );
    return this.blocks.describe(probe);
  }

  async typeOf(value: string, block: Block): Promise<string> {
    return (await this.describe(`${value} as probed`, block))[0]?.type ?? "";
  }
}

/** The last name in a column, a path or an alias, with its quotes. */
export function lastWord(phrase: Phrase | undefined): string {
  return tokensOf(phrase).at(-1)?.text ?? "";
}

/** The edits for the first of `places` that `edit` has any for. */
export async function atFirst<T>(
  places: Iterable<T>,
  edit: (place: T) => Edit[] | undefined | Promise<Edit[] | undefined>,
): Promise<Edit[]> {
  for (const place of places) {
    const edits = await edit(place);
    if (edits && edits.length > 0) return edits;
  }
  return [];
}

interface Clauses {
  readonly select: readonly string[];
  readonly from: string;
  readonly where?: readonly string[];
  readonly groups?: readonly string[];
  readonly having?: string | undefined;
}

/** A SELECT on lines of its own, to stand in parentheses. */
export function selectText({ select, from, where = [], groups = [], having }: Clauses): string {
  const lines = [
    `select ${select.join(select.join().length > 90 ? ",\n  " : ", ")}`,
    `from ${from}`,
    where.length > 0 && `where ${where.join(" and ")}`,
    groups.length > 0 && `group by ${groups.join(", ")}`,
    having,
  ];
  return `\n${lines.filter(Boolean).join("\n")}`.replaceAll(/--.*|\/\*[\s\S]*?\*\/|'[^']*'|"[^"]*"|\n/g, (found) =>
    found === "\n" ? "\n  " : found,
  );
}
