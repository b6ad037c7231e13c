import { uniqueBy } from "../../../../kernel/collections.ts";
import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { replace } from "../../../sql/phrases/edit.ts";
import { everyPhrase, type Phrase, partOf, phrasesOf, spanOf } from "../../../sql/phrases/phrase.ts";
import { bare, columnName, fingerprint } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { type Draft, lastWord } from "./draft.ts";
import { type Measure, measureText, stemOf } from "./measures.ts";

export interface Condition {
  readonly text: string;
  /** Equal for the same condition on the same rows, whatever the aliases. */
  readonly key: string;
}

/** The rows that a FROM clause gives, and expressions over them in a form that fits every scan with the same `key`. */
export class Scan {
  readonly key: string;
  /** What follows FROM. */
  readonly from: string;
  readonly #draft: Draft;
  readonly #sources: readonly Source[];
  /** Whether its columns can do without their qualifier. */
  readonly #isLone: boolean;

  /** @param source - Only this item of the block's FROM, for expressions without subqueries. */
  constructor(draft: Draft, block: Block, source?: Source) {
    this.#draft = draft;
    this.#sources = source ? [source] : block.sources;
    const phrases = source ? [source.phrase] : phrasesOf(block.from ?? block.select);
    this.from = draft.write([spanOf(phrases[0])[0], spanOf(phrases.at(-1))[1]]);
    const isSeenBelow = (column: Phrase): boolean => draft.blocks.around(column)[0] !== block;
    this.#isLone =
      source !== undefined ||
      (block.sources.length === 1 && !draft.columnsFrom(block.sources, block.select).some(isSeenBelow));
    const parts = this.#isLone ? phrases.flatMap((phrase) => phrasesOf(phrase)) : phrases;
    this.key = parts
      .flatMap((part) => (part.kind === "alias" ? (partOf(part, "names") ?? []) : part))
      .map((part) => this.keyOf(part))
      .concat(phrases.map((phrase) => this.#definitionsIn(phrase)))
      .join();
  }

  write = (phrase: Phrase): string => {
    const columns = this.#isLone ? this.#draft.columnsFrom(this.#sources, phrase) : [];
    return this.#draft.write(
      phrase,
      columns.map((column) => replace(column, lastWord(column))),
    );
  };

  keyOf(phrase: Phrase): string {
    const resolved = (column: Phrase): string | undefined => {
      const source = this.#sources.find((one) => one === this.#draft.blocks.sourceOf(column));
      return source && `${this.#isLone ? "" : source.name}.${columnName(column)}`;
    };
    return fingerprint(bare(phrase), resolved) + this.#definitionsIn(phrase);
  }

  condition(phrase: Phrase): Condition {
    return { text: asConjunct(phrase, this.write(phrase)), key: this.keyOf(phrase) };
  }

  /** One name can mean a table here and a WITH query there. */
  #definitionsIn(phrase: Phrase): string {
    return everyPhrase(phrase, "table")
      .map((table) => `@${spanOf(this.#draft.blocks.definitionOf(table))[0]}`)
      .join("");
  }
}

/** How one scan serves several filters. */
export interface SharedFilter {
  readonly where: string[];
  /** What a filter asks beyond `where`. Empty for nothing. */
  readonly beyond: (filter: readonly Condition[]) => string;
}

/** @param wanted - For rows that must all be kept: only those of these conditions that every filter has go in `where`. */
export function sharedFilter(filters: readonly (readonly Condition[])[], wanted?: readonly Condition[]): SharedFilter {
  const common = (wanted ?? filters[0] ?? []).filter(({ key }) =>
    filters.every((other) => other.some((one) => one.key === key)),
  );
  const beyond = (filter: readonly Condition[]): string =>
    filter
      .filter(({ key }) => !common.some((one) => one.key === key))
      .map(({ text }) => text)
      .join(" and ");
  const rests = uniqueBy(filters.map(beyond), String);
  const any = wanted || rests.includes("") ? [] : [`(${rests.join(" or ")})`];
  return { where: [...common.map(({ text }) => text), ...any], beyond };
}

/** The select list of a new subquery, in which each expression stands once under a fresh name. */
export class Outputs {
  readonly #draft: Draft;
  readonly #names = new Map<string, string>();

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  add(value: string, stem: string): string {
    const name = this.#names.get(value) ?? this.#draft.fresh(stem);
    this.#names.set(value, name);
    return name;
  }

  measure(measure: Measure): string {
    return this.add(measureText(measure), stemOf(measure));
  }

  get values(): string[] {
    return [...this.#names.keys()];
  }

  get names(): string[] {
    return [...this.#names.values()];
  }

  get items(): string[] {
    return [...this.#names].map(([value, name]) => `${value} as ${name}`);
  }
}

/** What a column that holds this key is named after. */
export function keyStem(value: Phrase): string {
  return value.kind === "column" && /^[a-z]\w{0,24}$/.test(columnName(value))
    ? `${columnName(value).replace(/_key(_\d+)?$/, "")}_key`
    : "join_key";
}
