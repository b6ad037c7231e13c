import SearchableMap from "minisearch/SearchableMap";
import { isAbbreviationOf, isNumber, isTypoOf, MOST_TYPOS, stemOf } from "./words.ts";

const WEIGHTS = { same: 1, typo: 0.7, prefix: 0.5, abbreviation: 0.5 };
const SHORTEST_PREFIX = 3;
const MOST_COMPLETIONS = 20;

/** The words of an index. Prefixes and typos are judged on whole words, since a stem hides both. */
export class Vocabulary {
  readonly #stemByWord = new Map<string, string>();
  readonly #tree = new SearchableMap<string>();
  readonly #stems = new Set<string>();
  readonly #inNames = new Set<string>();

  /** Records a word, and gives the term to index it under. */
  add(word: string): string {
    const known = this.#stemByWord.get(word);
    if (known !== undefined) return known;
    const stem = stemOf(word);
    this.#stemByWord.set(word, stem);
    this.#tree.set(word, stem);
    this.#stems.add(stem);
    return stem;
  }

  /** Only the words of names are taken for abbreviations. */
  addFromName(word: string): string {
    this.#inNames.add(word);
    return this.add(word);
  }

  isInNames(word: string): boolean {
    return this.#inNames.has(word);
  }

  has(word: string): boolean {
    return this.#stems.has(stemOf(word));
  }

  /** The terms that a word of a query may mean, each with a weight up to 1. A known word is never taken for a typo. */
  readingsOf(word: string): Map<string, number> {
    const readings = new Map<string, number>();
    if (word.length >= SHORTEST_PREFIX && !isNumber(word)) {
      const completions = [...this.#tree.atPrefix(word)].toSorted(([a], [b]) => a.length - b.length);
      for (const [, stem] of completions.slice(0, MOST_COMPLETIONS)) readings.set(stem, WEIGHTS.prefix);
    }
    const isKnown = this.has(word);
    for (const [other, stem] of this.#tree.atPrefix(word.charAt(0))) {
      const shortens = this.#inNames.has(other) && isAbbreviationOf(other, word);
      if (shortens || (!isKnown && isAbbreviationOf(word, other))) readings.set(stem, WEIGHTS.abbreviation);
    }
    if (isKnown) return readings.set(stemOf(word), WEIGHTS.same);
    for (const [near, [stem]] of this.#tree.fuzzyGet(word, MOST_TYPOS + 1)) {
      const forms = [near, `${near}s`, near.replace(/s$/, "")];
      if (forms.some((form) => isTypoOf(word, form))) readings.set(stem, WEIGHTS.typo);
    }
    return readings;
  }
}
