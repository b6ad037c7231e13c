import { groupBy } from "../kernel/collections.ts";
import { fold, sameName } from "../kernel/text.ts";
import type { DocumentText, SearchDocument } from "./documents.ts";
import { type FieldRule, Postings } from "./postings.ts";
import { Vocabulary } from "./vocabulary.ts";
import {
  contentWordsOf,
  initialsOf,
  isNumber,
  isStopWord,
  nameWordsOf,
  periodsOf,
  squash,
  stemOf,
  wordsOf,
} from "./words.ts";

type Field = keyof DocumentText | "initials" | "periods";

const FIELDS: Record<Field, FieldRule> = {
  name: { weight: 4, dilution: 0.6 },
  initials: { weight: 1, dilution: 0 },
  periods: { weight: 2, dilution: 0 },
  description: { weight: 1.25, dilution: 0.5 },
  labels: { weight: 1.25, dilution: 0.3 },
  place: { weight: 1, dilution: 0.5 },
  sql: { weight: 0.8, dilution: 0.5 },
  entity: { weight: 0.4, dilution: 0.3 },
  context: { weight: 0.25, dilution: 0.5 },
};

/** How much more an entry scores when the query holds every word of its name. */
const WHOLE_NAME_GAIN = 1.75;
const ACRONYM_WEIGHT = 0.7;
const LONGEST_COMPOUND = 40;

/** Arrays are by document. */
export interface KeywordMatch {
  /** For each word of the query, what it adds. */
  readonly byWord: ReadonlyMap<string, Float32Array>;
  /** 0 for those that do not fit. */
  readonly scores: Float32Array;
}

export class KeywordIndex {
  readonly #documents: readonly SearchDocument[];
  readonly #vocabulary = new Vocabulary();
  readonly #nameTerms: readonly (readonly string[])[];
  readonly #bySquashedName: ReadonlyMap<string, readonly { id: number }[]>;
  readonly #postings: Postings<Field>;

  constructor(documents: readonly SearchDocument[]) {
    this.#documents = documents;
    // The parts of one definition share most of their texts.
    const known = new Map<string, string[]>();
    const termsOf = (text: string): string[] => {
      const terms = known.get(text) ?? contentWordsOf(text).map((word) => this.#vocabulary.add(word));
      known.set(text, terms);
      return terms;
    };
    const terms = documents.map(({ text }) => ({
      name: nameWordsOf(text.name).map((word) => this.#vocabulary.addFromName(word)),
      initials: initialsOf(wordsOf(text.name)),
      periods: [...new Set([text.name, text.description].flatMap(periodsOf))].map((word) => this.#vocabulary.add(word)),
      description: termsOf(text.description),
      labels: termsOf(text.labels),
      place: termsOf(text.place),
      sql: termsOf(text.sql),
      entity: termsOf(text.entity),
      context: termsOf(text.context),
    }));
    this.#nameTerms = terms.map(({ name }) => name);
    this.#postings = new Postings(terms, FIELDS);
    const spellings = documents.flatMap((document, id) =>
      spellingsOf(document).map((spelling) => ({ id, key: squash(spelling) })),
    );
    this.#bySquashedName = groupBy(spellings, ({ key }) => key);
  }

  /** @param among - The documents to look at. */
  match(query: string, among: readonly number[]): KeywordMatch {
    const isAmong = new Uint8Array(this.#documents.length);
    for (const id of among) isAmong[id] = 1;
    const readings = this.#read(query);
    const byWord = new Map([...readings].map(([word, terms]) => [word, this.#scoresOf(terms, isAmong)]));
    const meant = new Set(
      [...readings.values()].flatMap((terms) => [...terms].filter(([, weight]) => weight > 0.5).map(([term]) => term)),
    );
    const words = [...byWord].map(([word, scores]) => ({ scores, isWord: !isNumber(word) }));
    const hasWords = words.some(({ isWord }) => isWord);
    const scores = Float32Array.from(this.#nameTerms, (name, id) => {
      let [sum, count, fitsWord] = [0, 0, false];
      for (const word of words) {
        const score = word.scores[id] as number;
        if (score === 0) continue;
        sum += score;
        count += 1;
        fitsWord ||= word.isWord;
      }
      // A number qualifies a word, and alone is a coincidence.
      if (count === 0 || (hasWords && !fitsWord)) return 0;
      return sum * (count / words.length) ** 0.25 * (name.every((term) => meant.has(term)) ? WHOLE_NAME_GAIN : 1);
    });
    return { byWord, scores };
  }

  /**
   * What the query names, as a whole or by an identifier among its words; each with how surely, from 1 to 6.
   *
   * @param home - The domain whose names need no prefix.
   */
  named(query: string, home: string): Map<number, { closeness: number; written: string }> {
    const named = new Map<number, { closeness: number; written: string }>();
    const identifiers = query.match(/[\p{L}\p{N}]+(?:[._]+[\p{L}\p{N}]+)+/gu) ?? [];
    for (const written of new Set([...identifiers, query])) {
      for (const { id } of this.#bySquashedName.get(squash(written)) ?? []) {
        const spelt = closenessOf(written, this.#documents[id] as SearchDocument, home);
        const closeness = spelt + (written === query ? 3 : 0);
        if (spelt > 0 && closeness > (named.get(id)?.closeness ?? 0)) named.set(id, { closeness, written });
      }
    }
    return named;
  }

  /** For each word of the query, the terms that it may mean. Words run together, or split apart, are read both ways. */
  #read(query: string): Map<string, Map<string, number>> {
    const all = wordsOf(query);
    const words = all.filter((word) => !isStopWord(word)).flatMap((word) => this.#split(word));
    const readings = new Map(words.map((word) => [word, this.#vocabulary.readingsOf(word)]));
    for (const [word, terms] of readings) if (this.#postings.has(word) && !terms.has(word)) terms.set(word, 1);
    for (const [at, word] of all.entries()) {
      const pair = [all[at - 1] ?? "", word];
      if (at > 0 && !pair.some(isNumber) && this.#vocabulary.has(pair.join(""))) {
        for (const part of pair) readings.get(part)?.set(stemOf(pair.join("")), 1);
      }
      for (const phrase of [all.slice(at, at + 3), all.slice(at, at + 4)]) {
        for (const acronym of initialsOf(phrase).filter((initials) => this.#vocabulary.isInNames(initials))) {
          for (const part of phrase) readings.get(part)?.set(stemOf(acronym), ACRONYM_WEIGHT);
        }
      }
    }
    return readings;
  }

  #split(word: string): string[] {
    if (isNumber(word) || word.length > LONGEST_COMPOUND || this.#vocabulary.readingsOf(word).size > 0) return [word];
    for (let at = word.length - 2; at >= 3; at -= 1) {
      const [head, tail] = [word.slice(0, at), word.slice(at)];
      if (!this.#vocabulary.has(head)) continue;
      if (this.#vocabulary.has(tail) || (tail.length > 4 && this.#vocabulary.readingsOf(tail).size > 0))
        return [head, tail];
    }
    return [word];
  }

  /** A word counts once for a document, however many of its readings are there. A guess is never rarer than the word. */
  #scoresOf(terms: ReadonlyMap<string, number>, isAmong: Uint8Array): Float32Array {
    const scores = new Float32Array(this.#documents.length);
    const sure = [...terms].filter(([, weight]) => weight === 1).map(([term]) => this.#postings.rarityOf(term));
    const rarest = sure.length > 0 ? Math.max(...sure) : Infinity;
    for (const [term, weight] of terms) {
      const worth = weight * Math.min(rarest, this.#postings.rarityOf(term));
      this.#postings.visit(term, (id, strength) => {
        if (isAmong[id]) scores[id] = Math.max(scores[id] as number, worth * strength);
      });
    }
    return scores;
  }
}

function spellingsOf({ listing, text }: SearchDocument): string[] {
  return [text.name, listing.name, `${listing.domain}.${listing.name}`];
}

/** 3 for a full name, 2 for a bare one, 1 for the same letters and digits written another way. */
function closenessOf(written: string, document: SearchDocument, home: string): number {
  const spelling = spellingsOf(document).map(fold).lastIndexOf(fold(written));
  if (spelling < 0) return squash(written) === "" ? 0 : 1;
  return spelling === 2 || (spelling === 1 && sameName(document.listing.domain, home)) ? 3 : 2;
}
