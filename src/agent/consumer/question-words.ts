import type { Hit } from "../../vector/hits.ts";
import { contentWordsOf, isNumber, stemOf } from "../../vector/words.ts";
import { Closeness, isDeliberate, isQualified, type Mention, mentionsIn } from "./mentions.ts";
import type { Router } from "./router.ts";
import { isPlural, isTimeUnit, type Token, tokensOf } from "./tokens.ts";
import { isName, type Piece } from "./wording.ts";

/** A word of a name in the catalog asks something only when this many examples have it. */
const COMMON = 7;

/** The words of one question, told apart by what the examples and the catalog know of them. */
export class Words {
  readonly tokens: readonly Token[];
  readonly mentions: readonly Mention[];
  /** Whether it is about one entity's values, as with "customer 42". */
  readonly hasKey: boolean;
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
    const keyStems = stemsOf(hits.filter(({ kind }) => kind === "entity").map(({ name }) => name));
    this.hasKey = this.tokens.some(
      ({ text, at }) =>
        isNumber(text) &&
        keyStems.has(stemOf(this.tokens[at - 1]?.words.at(-1) ?? "")) &&
        !isTimeUnit(this.tokens[at + 1]?.text),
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
      if (this.isInCatalog(token) || this.#isInWindow(token)) return { text, role: "topic" };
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
    if (token.isIdentifier || isNumber(token.text) || this.#isInWindow(token)) return false;
    if (token.isFiller || token.kind !== undefined) return true;
    const uses = this.#router.usesOf(token.text).filter((intent) => intent !== "none").length;
    return uses >= (token.words.some((word) => this.#nameStems.has(stemOf(word))) ? COMMON : 1);
  }

  /** The "90 day" of "90 day spend" describes a thing, where "for 3 days" does not. */
  #isInWindow({ at }: Token): boolean {
    return [at, at + 1].some((place) => {
      const [count, unit] = [this.tokens[place - 1], this.tokens[place]];
      return count && unit && isNumber(count.text) && isTimeUnit(unit.text) && !isPlural(unit);
    });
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
