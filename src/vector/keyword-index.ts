import MiniSearch from "minisearch";
import { groupBy } from "../kernel/collections.ts";
import { required } from "../kernel/errors.ts";
import { fold } from "../kernel/text.ts";
import type { DocumentText, SearchDocument } from "./documents.ts";
import { EVERYTHING, type Hit, type SearchKind, searchKinds } from "./hits.ts";
import { Vocabulary } from "./vocabulary.ts";
import { contentWordsOf, isNumber, isStopWord, nameWordsOf, squash, stemOf, wordsOf } from "./words.ts";

const FIELD_WEIGHTS: Record<keyof DocumentText, number> = {
  name: 3,
  description: 2,
  labels: 1.5,
  place: 1,
  sql: 0.8,
  entity: 0.6,
  context: 0.4,
};

/** How much more an entry scores when the query holds every word of its name. */
const WHOLE_NAME_GAIN = 1.5;

const LONGEST_COMPOUND = 40;

interface Match {
  score: number;
  readonly words: string[];
  /** The terms of its name that the query has. */
  readonly nameTerms: Set<string>;
}

export interface KeywordQuery {
  readonly query: string;
  readonly kind?: SearchKind | undefined;
  readonly limit: number;
}

/** BM25 over the documents of one revision of the catalog. It never changes once built. */
export class KeywordIndex {
  readonly #documents: readonly SearchDocument[];
  readonly #vocabulary = new Vocabulary();
  readonly #nameTerms: readonly (readonly string[])[];
  readonly #bySquashedName: ReadonlyMap<string, readonly { id: number }[]>;
  readonly #index: MiniSearch<DocumentText & { id: number }>;

  constructor(documents: readonly SearchDocument[]) {
    this.#documents = documents;
    this.#nameTerms = documents.map(({ text }) => nameWordsOf(text.name).map((word) => this.#vocabulary.add(word)));
    const spellings = documents.flatMap(({ listing, text }, id) =>
      spellingsOf({ listing, text }).map((spelling) => ({ id, key: squash(spelling) })),
    );
    this.#bySquashedName = groupBy(spellings, ({ key }) => key);
    this.#index = new MiniSearch({
      fields: Object.keys(FIELD_WEIGHTS),
      tokenize: (text, field) => (field === "name" ? nameWordsOf(text) : contentWordsOf(text)),
      processTerm: (word) => this.#vocabulary.add(word),
      searchOptions: { boost: FIELD_WEIGHTS, tokenize: (term) => [term], processTerm: (term) => term },
    });
    this.#index.addAll(documents.map(({ text }, id) => ({ ...text, id })));
  }

  /** Best first. `total` counts those past the limit too. */
  search({ query, kind, limit }: KeywordQuery): { hits: Hit[]; total: number } {
    const matches = query === EVERYTHING ? this.#everything() : this.#match(query);
    const ranked = [...matches]
      .map(([id, { score, words }]) => ({ id, score, words, listing: this.#document(id).listing }))
      .filter(({ listing }) => listing.kind === (kind ?? listing.kind))
      .toSorted(
        (a, b) =>
          b.score - a.score || searchKinds.indexOf(a.listing.kind) - searchKinds.indexOf(b.listing.kind) || a.id - b.id,
      );
    const hits = ranked.slice(0, limit).map(({ listing: { kind: found, name, ...rest }, score, words }) => ({
      kind: found,
      name,
      score: Number(score.toPrecision(4)),
      ...rest,
      matched: words,
    }));
    return { hits, total: ranked.length };
  }

  #document(id: number): SearchDocument {
    return required(this.#documents[id], `document ${id}`);
  }

  #everything(): Map<number, Match> {
    return new Map(this.#documents.map((_, id) => [id, { ...noMatch(), score: 1 }]));
  }

  #match(query: string): Map<number, Match> {
    const matches = new Map<number, Match>();
    const readings = this.#read(query);
    for (const [word, terms] of readings) {
      for (const [id, { score, inName }] of this.#bestReadings(terms)) {
        const match = matches.get(id) ?? noMatch();
        matches.set(id, match);
        match.score += score;
        match.words.push(word);
        if (inName !== undefined) match.nameTerms.add(inName);
      }
    }
    const hasWords = [...readings.keys()].some((word) => !isNumber(word));
    for (const [id, match] of matches) {
      // A number qualifies a word, and alone is a coincidence.
      if (hasWords && match.words.every(isNumber)) matches.delete(id);
      const wholeName = this.#nameTerms[id]?.every((term) => match.nameTerms.has(term));
      match.score *= Math.sqrt(match.words.length / readings.size) * (wholeName ? WHOLE_NAME_GAIN : 1);
    }
    this.#liftNamed(query, matches);
    return matches;
  }

  /** For each word of the query, the terms that it may mean. Words run together, or split apart, are read both ways. */
  #read(query: string): Map<string, Map<string, number>> {
    const all = wordsOf(query);
    const words = all.filter((word) => !isStopWord(word)).flatMap((word) => this.#split(word));
    const readings = new Map(words.map((word) => [word, this.#vocabulary.readingsOf(word)]));
    for (const [at, word] of all.entries()) {
      const pair = [all[at - 1] ?? "", word];
      if (at === 0 || pair.some(isNumber) || !this.#vocabulary.has(pair.join(""))) continue;
      for (const part of pair) readings.get(part)?.set(stemOf(pair.join("")), 1);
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

  /** A word counts once for a document, however many of its readings are there. */
  #bestReadings(terms: ReadonlyMap<string, number>): Map<number, { score: number; inName: string | undefined }> {
    const best = new Map<number, { score: number; inName: string | undefined }>();
    for (const [term, weight] of terms) {
      for (const result of this.#index.search(term)) {
        const [id, score] = [result.id as number, result.score * weight];
        const inName = this.#nameTerms[id]?.includes(term) ? term : undefined;
        if (score > (best.get(id)?.score ?? 0)) best.set(id, { score, inName });
      }
    }
    return best;
  }

  /** Puts first what the query names: as a whole, or by an identifier among its words. */
  #liftNamed(query: string, matches: Map<number, Match>): void {
    const top = [...matches.values()].reduce((most, { score }) => Math.max(most, score), 1);
    const identifiers = query.match(/[\p{L}\p{N}]+(?:[._]+[\p{L}\p{N}]+)+/gu) ?? [];
    for (const written of new Set([...identifiers, query])) {
      for (const { id } of this.#bySquashedName.get(squash(written)) ?? []) {
        const closeness = closenessOf(written, this.#document(id));
        if (closeness === 0) continue;
        const match = matches.get(id) ?? { ...noMatch(), words: nameWordsOf(written) };
        const steps = closeness + (written === query ? 3 : 0);
        matches.set(id, { ...match, score: Math.max(match.score, top * (1 + steps / 4)) });
      }
    }
  }
}

const noMatch = (): Match => ({ score: 0, words: [], nameTerms: new Set() });

function spellingsOf({ listing, text }: SearchDocument): string[] {
  return [text.name, listing.name, `${listing.domain}.${listing.name}`];
}

/** 3 for a full name, 2 for a bare one, 1 for the same letters and digits written another way. */
function closenessOf(written: string, document: SearchDocument): number {
  const spelling = spellingsOf(document).map(fold).lastIndexOf(fold(written));
  if (spelling >= 0) return spelling > 0 ? 3 : 2;
  return squash(written) === "" ? 0 : 1;
}
