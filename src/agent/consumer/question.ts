import { EVERYTHING, type Hit, type SearchKind } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import { contentWordsOf, isNumber, stemOf } from "../../vector/words.ts";
import type { Catalog } from "./catalog.ts";
import { type Details, detailsOf } from "./dataset-details.ts";
import { intentAgain, referentsOf } from "./follow-up.ts";
import { AGAIN } from "./intents.ts";
import { Closeness, isDeliberate, isPlain, isQualified, type Mention, mentionsIn } from "./mentions.ts";
import { type Focus, isBuiltIn, type Subject } from "./reply.ts";
import type { Router, Vectors } from "./router.ts";
import { resolveSubject } from "./subject.ts";
import { isPlural, type Token, tokensOf } from "./tokens.ts";
import { isName, type Piece } from "./wording.ts";

/** A question, once it is understood. */
export interface Question {
  readonly intent: string;
  readonly tokens: readonly Token[];
  /** The words that tell what it is asked of. */
  readonly topic: readonly Token[];
  /** The kind that it searches for, or says that its subject is. */
  readonly kind: SearchKind | undefined;
  readonly mentions: readonly Mention[];
  /** What the thread gives for "it" or "the second one". */
  readonly referents: readonly Subject[];
  readonly focus: Focus;
  /** Of a dataset that it asks for. */
  readonly details: Details;
}

interface Helpers {
  readonly catalog: Catalog;
  readonly router: Router;
  readonly vectors: Vectors | undefined;
}

/** How many entries are checked for being named. Of a larger catalog, those that fit the question's words best. */
const CANDIDATES = 300;
/** A word of a name in the catalog asks something only when this many examples have it. */
const COMMON = 4;
/** What the catalog's knowledge of a question's words adds to the score of `none`. */
const DOUBT = { offTopic: 4, ofStore: -1.5 };
const OF_STORE = /^(store|catalog|data|anything|everything|here|we|jobs?|pipelines?)$/i;

async function candidatesFor(text: string, catalog: Catalog): Promise<Hit[]> {
  const { hits, total } = await catalog(search, { query: EVERYTHING, limit: CANDIDATES });
  if (total <= CANDIDATES) return hits;
  return (await catalog(search, { query: text, mode: "keyword", limit: CANDIDATES })).hits;
}

/** The words of one question, told apart by what the examples and the catalog know of them. */
class Words {
  readonly tokens: readonly Token[];
  readonly mentions: readonly Mention[];
  readonly #router: Router;
  readonly #catalogStems: ReadonlySet<string>;
  readonly #nameStems: ReadonlySet<string>;

  constructor(text: string, hits: readonly Hit[], router: Router) {
    this.#router = router;
    const stemsOf = (texts: readonly string[]): Set<string> => new Set(texts.flatMap(contentWordsOf).map(stemOf));
    this.#nameStems = stemsOf(hits.map(({ name }) => name));
    this.#catalogStems = stemsOf(hits.flatMap(({ name, description = "" }) => [name, description]));
    this.tokens = tokensOf(text).map((token) =>
      token.isIdentifier || token.isFiller || this.isInCatalog(token)
        ? token
        : { ...token, text: router.respell(token.text) },
    );
    // "Store" is no slip for `score`, and "the status of X" does not name a column `status`.
    const all = mentionsIn(this.tokens, hits);
    const sure = all.filter((one) => isQualified(one) || !one.nameTokens.every((token) => this.#asks(token)));
    const hasTopic = this.tokens.some((token) => !this.#asks(token));
    this.mentions = hasTopic ? sure : all.filter((one) => one.closeness >= Closeness.bareName || isDeliberate(one));
  }

  isInCatalog({ words }: Token): boolean {
    return words.some((word) => this.#catalogStems.has(stemOf(word)));
  }

  pieces(): Piece[] {
    const names = this.mentions
      .filter((mention) => this.#isName(mention))
      .toSorted((a, b) => b.nameTokens.length - a.nameTokens.length || b.closeness - a.closeness);
    const pieces = this.tokens.map((token): Piece => {
      const { text } = token;
      const kind = (
        names.find((one) => isQualified(one) && one.tokens.includes(token)) ??
        names.find((one) => one.nameTokens.includes(token))
      )?.hit.kind;
      if (kind) return { text, role: kind === "feature" || kind === "column" ? "part" : "whole" };
      if (token.isIdentifier) return { text, role: "part" };
      if (this.#asks(token)) return { text, role: "cue" };
      if (this.isInCatalog(token)) return { text, role: "topic" };
      return { text, role: this.#router.usesOf(text).length > 0 ? "cue" : "strange" };
    });
    return pieces.filter((piece, at) => !isName(piece) || pieces[at - 1]?.role !== piece.role);
  }

  /** What is left without the words that ask. A word that asks for something else stays, if the catalog has it. */
  topic(intent: string): Token[] {
    const inNames = new Set(this.mentions.flatMap(({ nameTokens }) => nameTokens));
    const isOwn = (token: Token): boolean => !token.isFiller && token.kind === undefined;
    const isOpenEnded = intent === "search" || intent === "dataset";
    const isTopic = (token: Token): boolean => {
      if (inNames.has(token) || !this.#asks(token)) return true;
      const uses = this.#router.usesOf(token.text).filter((one) => one === intent).length;
      if (!isOwn(token)) return false;
      return this.isInCatalog(token) ? uses < (isOpenEnded ? COMMON : 1) : intent === "search" && uses === 0;
    };
    const topic = new Set(this.tokens.filter(isTopic));
    // Words that ask can be part of a description too, as in "the average order value".
    const isDescribed = !this.mentions.some((mention) => this.#isName(mention));
    for (const token of isDescribed ? [...this.tokens, ...this.tokens.toReversed()] : []) {
      const touches = [...topic].some(({ at }) => Math.abs(at - token.at) === 1);
      if (touches && isOwn(token) && this.isInCatalog(token)) topic.add(token);
    }
    return this.tokens.filter((token) => topic.has(token));
  }

  #asks(token: Token): boolean {
    if (token.isIdentifier || isNumber(token.text)) return false;
    if (token.isFiller || token.kind !== undefined) return true;
    const uses = this.#router.usesOf(token.text).filter((intent) => intent !== "none").length;
    return uses >= (token.words.some((word) => this.#nameStems.has(stemOf(word))) ? COMMON : 1);
  }

  /** A plain word is taken for a name only as it is spelt, and when it is not part of a longer phrase. */
  #isName(mention: Mention): boolean {
    if (isDeliberate(mention) || isQualified(mention)) return true;
    const isInPhrase = this.tokens.some(
      (token) =>
        !this.#asks(token) &&
        !mention.tokens.includes(token) &&
        mention.nameTokens.some(({ at }) => Math.abs(at - token.at) === 1),
    );
    return mention.closeness !== Closeness.inWords && mention.hit.kind !== "column" && !isInPhrase;
  }
}

/** In "which datasets use X", the kind is not that of X. */
function kindOf(intent: string, tokens: readonly Token[], topic: readonly Token[]): SearchKind | undefined {
  const kinds = tokens.filter((token) => token.kind !== undefined && !topic.includes(token));
  if (intent === "search") return kinds[0]?.kind;
  const isOfSubject = (token: Token): boolean =>
    !isPlural(token) &&
    (/^(the|that|this)$/i.test(tokens[token.at - 1]?.text ?? "") || topic.some(({ at }) => at === token.at - 1));
  return kinds.find((token) => isOfSubject(token) && !/^(of|for)$/i.test(tokens[token.at + 1]?.text ?? ""))?.kind;
}

/** "How do planes fly?" is worded as a question about a feature is. Only the catalog tells them apart. */
async function doubtOf(question: Question, catalog: Catalog): Promise<number> {
  const { intent, tokens, topic, mentions } = question;
  if (!isBuiltIn(intent) && intent !== AGAIN) return 0;
  const isOfStore = tokens.some(({ isIdentifier, kind, text }) => isIdentifier || kind || OF_STORE.test(text));
  if (isOfStore || mentions.some(isPlain)) return tokens.some(({ text }) => isNumber(text)) ? 0 : DOUBT.ofStore;
  if (topic.length === 0 || question.referents.length > 0) return 0;
  return (await resolveSubject(question, catalog)).outcome === "unknown" ? DOUBT.offTopic : 0;
}

/** Finds the names in a question, routes it, and links it to what the thread has in focus. */
export async function understand(text: string, focus: Focus, { catalog, router, vectors }: Helpers): Promise<Question> {
  const hits = await candidatesFor(text, catalog);
  const whole = new Words(text, hits, router);
  const scores = await router.score(whole.pieces(), vectors);
  const [best, score] = [...scores].filter(([intent]) => intent !== "none").toSorted((a, b) => b[1] - a[1])[0] ?? [
    AGAIN,
    0,
  ];

  const read = (intent: string, words: Words, details: Details = {}): Question => {
    const { tokens, mentions } = words;
    const topic = words.topic(intent);
    const question = { intent, tokens, mentions, topic, focus, details, kind: kindOf(intent, tokens, topic) };
    return { ...question, referents: referentsOf(question, (token) => words.isInCatalog(token)) };
  };
  const first = read(best, whole);
  if ((scores.get("none") ?? 0) + (await doubtOf(first, catalog)) > score) return { ...first, intent: "none" };
  const intent = best === AGAIN ? intentAgain(first, (token) => whole.isInCatalog(token)) : best;
  if (intent !== "dataset") return { ...first, intent };
  const { rest, ...details } = detailsOf(text);
  return read(intent, new Words(rest, hits, router), details);
}
