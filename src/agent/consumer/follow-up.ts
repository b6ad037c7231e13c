import { fold } from "../../kernel/text.ts";
import type { SearchKind } from "../../vector/hits.ts";
import { nameWordsOf } from "../../vector/words.ts";
import { isDeliberate, type Mention } from "./mentions.ts";
import type { Focus, Subject } from "./reply.ts";
import { isContent, isFormOf, type Token } from "./tokens.ts";

const PRONOUNS = /^(it|its|they|them|their)$/i;
const DEMONSTRATIVES = /^(this|that|these|those)$/i;
const ORDINALS = [
  ["first", "1st", "1"],
  ["second", "2nd", "2"],
  ["third", "3rd", "3"],
  ["fourth", "4th", "4"],
  ["fifth", "5th", "5"],
];

interface Words {
  readonly focus: Focus;
  readonly tokens: readonly Token[];
  /** The tokens that are not the phrasing's. */
  readonly rest: readonly Token[];
  readonly topic: readonly Token[];
  readonly kind: SearchKind | undefined;
  readonly mentions: readonly Mention[];
}

function pickByPosition({ focus: { offered }, topic }: Words): Subject[] {
  const word = fold(topic.length === 1 ? (topic[0]?.text ?? "") : "");
  const at = word === "last" ? offered.length - 1 : ORDINALS.findIndex((forms) => forms.includes(word));
  return at < 0 ? [] : offered.slice(at, at + 1);
}

/** The reply to "which one?": "the one in refunds", or "the column". */
function pickByWords({ focus: { subjects }, topic, kind }: Words): Subject[] {
  if (subjects.length < 2 || (topic.length === 0 && kind === undefined)) return [];
  const written = topic.flatMap(({ words }) => words);
  const fitting = subjects.filter(
    (subject) =>
      subject.kind === (kind ?? subject.kind) &&
      written.every((word) => nameWordsOf(subject.name).some((own) => isFormOf(word, own))),
  );
  return fitting.length === 1 ? fitting : [];
}

function pointsBack({ tokens, rest, topic, mentions }: Words): boolean {
  if (mentions.some(isDeliberate) || topic.some(({ isIdentifier }) => isIdentifier)) return false;
  const pronoun = rest.find(
    ({ text, at }) => PRONOUNS.test(text) || (DEMONSTRATIVES.test(text) && !topic.some((token) => token.at === at + 1)),
  );
  // With no pronoun, "and the SQL?" has a phrasing's words and nothing else.
  if (!pronoun) return topic.length === 0 && tokens.some((token) => isContent(token) && !rest.includes(token));
  return !mentions.some(({ nameTokens }) => nameTokens.some(({ at }) => at < pronoun.at));
}

/** What earlier turns of the thread give as the subject; nothing when the question brings its own. */
export function referentsOf(words: Words): Subject[] {
  const picked = [...pickByPosition(words), ...pickByWords(words)].slice(0, 1);
  return picked.length === 0 && pointsBack(words) ? words.focus.subjects : picked;
}
