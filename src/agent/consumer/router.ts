import { fold } from "../../kernel/text.ts";
import { isTypoOf } from "../../vector/words.ts";
import { type Classifier, type Features, fit, regress, type Sample } from "./classifier.ts";
import type { Lesson } from "./intents.ts";
import { cueOf, maskedText, type Piece, piecesOf, withTopicAsName, wordFeaturesOf } from "./wording.ts";

/** A skill of few examples counts each as up to this many, so that it is not drowned. */
const MOST_WEIGHT = 12;

/** Vectors for texts; `undefined` when they cannot be had. Those of a named set are worth keeping. */
export interface Vectors {
  readonly model: string;
  of(text: string): Promise<Float32Array | undefined>;
  ofSets(sets: ReadonlyMap<string, readonly string[]>): Promise<Float32Array[] | undefined>;
  /** The weights that were kept for these examples, or else those of `fit`, which are then kept. */
  weights(examples: unknown, length: number, fit: () => Float32Array): Promise<Float32Array>;
}

interface Example {
  readonly lesson: Lesson;
  readonly pieces: readonly Piece[];
}

/** Two classifiers fitted to the skills' examples, one on words and one on embeddings, whose scores are added. */
export class Router {
  readonly #intents: readonly string[];
  readonly #examples: readonly Example[];
  /** By stem, the intent of each use of the word outside braces. */
  readonly #cues = new Map<string, string[]>();
  readonly #spellings = new Set<string>();
  readonly #columns = new Map<string, { readonly index: number; uses: number }>();
  readonly #byWords: Classifier;
  readonly #byMeaning = new Map<string, Classifier>();

  constructor(lessons: readonly Lesson[]) {
    this.#intents = [...new Set(lessons.map(({ intent }) => intent))];
    this.#examples = lessons.flatMap((lesson) =>
      lesson.examples.map((example, at) => ({ lesson, pieces: piecesOf(example, at) })),
    );
    for (const { lesson, pieces } of this.#examples) {
      for (const { text } of pieces.filter(({ role }) => role === "cue")) {
        const uses = this.#cues.get(cueOf(text)) ?? [];
        uses.push(lesson.intent);
        this.#cues.set(cueOf(text), uses);
        if (lesson.intent !== "none") this.#spellings.add(fold(text));
      }
    }
    const features = this.#examples.map(({ pieces }) => wordFeaturesOf(pieces));
    for (const feature of features.flat()) {
      const column = this.#columns.get(feature) ?? { index: this.#columns.size, uses: 0 };
      column.uses += 1;
      this.#columns.set(feature, column);
    }
    const samples = this.#samples(features.map((some) => this.#sparse(some)));
    this.#byWords = fit(samples, this.#intents.length, this.#columns.size);
  }

  /** For each use of the word in the examples, its intent. */
  usesOf(word: string): readonly string[] {
    return this.#cues.get(cueOf(word)) ?? [];
  }

  /** The word of the examples that this one is a slip for, or else itself. */
  respell(word: string): string {
    if (this.usesOf(word).length > 0) return word;
    return [...this.#spellings].find((spelling) => isTypoOf(fold(word), spelling)) ?? word;
  }

  /** The score of each intent, as a logarithm: only their differences matter. */
  async score(pieces: readonly Piece[], vectors: Vectors | undefined): Promise<Map<string, number>> {
    const byWords = this.#byWords(this.#sparse(wordFeaturesOf(pieces)));
    // A topic can mislead, as "recent orders" suggests freshness, so the question is also read with that masked.
    const byMeaning: Float64Array[] = [];
    for (const text of new Set([maskedText(pieces), maskedText(withTopicAsName(pieces))])) {
      const vector = await vectors?.of(text);
      const classifier = vectors && vector && (await this.#meaningClassifier(vectors, vector.length));
      if (!classifier) break;
      byMeaning.push(classifier({ indexes: indexesUpTo(vector.length), values: vector }));
    }
    const scoreAt = (at: number): number =>
      byMeaning.reduce((sum, scores) => sum + (scores[at] ?? 0) / byMeaning.length, byWords[at] ?? 0);
    return new Map(this.#intents.map((intent, at) => [intent, scoreAt(at)]));
  }

  async #meaningClassifier(vectors: Vectors, width: number): Promise<Classifier | undefined> {
    const key = `${vectors.model} ${width}`;
    if (!this.#byMeaning.has(key)) {
      const sets = new Map<string, string[]>();
      for (const { lesson, pieces } of this.#examples) {
        sets.set(lesson.name, [...(sets.get(lesson.name) ?? []), maskedText(pieces)]);
      }
      const found = await vectors.ofSets(sets);
      if (!found) return undefined;
      const indexes = indexesUpTo(width);
      const [samples, classes] = [this.#samples(found.map((values) => ({ indexes, values }))), this.#intents.length];
      const examples = [[...sets], samples.map(({ label }) => label)];
      const weights = await vectors.weights(examples, classes * width, () => regress(samples, classes, width));
      this.#byMeaning.set(key, fit(samples, classes, width, weights));
    }
    return this.#byMeaning.get(key);
  }

  #samples(features: readonly Features[]): Sample[] {
    const usual = this.#examples.length / this.#intents.length;
    return this.#examples.flatMap(({ lesson }, at): Sample[] => {
      const times = Math.min(MOST_WEIGHT, Math.max(1, Math.floor(usual / lesson.examples.length)));
      const sample = { features: features[at] as Features, label: this.#intents.indexOf(lesson.intent) };
      return Array.from({ length: times }, () => sample);
    });
  }

  #sparse(features: readonly string[]): Features {
    const known = features.flatMap((feature) => this.#columns.get(feature) ?? []);
    // A rare word tells more than a common one.
    const weights = known.map(({ uses }) => Math.sqrt(Math.log(1 + this.#examples.length / uses)));
    const length = Math.hypot(...weights);
    return {
      indexes: Int32Array.from(known, ({ index }) => index),
      values: Float32Array.from(weights, (weight) => weight / length),
    };
  }
}

const indexesUpTo = (width: number): Int32Array => new Int32Array(width).map((_, at) => at);

let latest: { readonly key: string; readonly router: Router } | undefined;

/** Fits again only when the examples have changed. */
export function routerOf(lessons: readonly Lesson[]): Router {
  const key = JSON.stringify(lessons.map(({ name, intent, examples }) => [name, intent, examples]));
  if (latest?.key !== key) latest = { key, router: new Router(lessons) };
  return latest.router;
}
