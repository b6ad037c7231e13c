import { fold } from "../../kernel/text.ts";
import { nameWordsOf } from "../../vector/words.ts";
import { AGAIN } from "./intents.ts";
import { Closeness, isDeliberate, isPlain } from "./mentions.ts";
import type { Question } from "./question.ts";
import type { Subject } from "./reply.ts";
import { isFormOf, isPlural, isPronoun, spell, type Token } from "./tokens.ts";

type Words = Omit<Question, "referents">;
type TokenTest = (token: Token) => boolean;

const ORDINALS = ["first|1st", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th"];
const ASKS_OF_ALL =
  /\b(store|catalog|everything|anything|all|any|overall|here|which)\b|^what (is|has|needs) (?!the|wrong|going)/i;

function pickByPosition({ intent, focus: { offered, subjects }, tokens, mentions }: Words): readonly Subject[] {
  if (mentions.some(isDeliberate)) return [];
  const text = fold(spell(tokens));
  // "The last run" picks nothing.
  const has = (words: string): boolean =>
    new RegExp(`\\b(${words})( (one|feature|result|hit)\\b${intent === AGAIN ? "|$" : ""})|\\bthe (${words})$`).test(
      text,
    );
  if (has("other")) return offered.filter(({ name }) => name !== subjects[0]?.name).slice(0, 1);
  if (has("last")) return offered.slice(-1);
  const at = ORDINALS.findIndex((words, index) => has(words) || new RegExp(`(^|number )${index + 1}$`).test(text));
  return at < 0 ? [] : offered.slice(at, at + 1);
}

/** The reply to "which one?": "the one in refunds", or "the column". */
function pickByWords({ intent, focus, tokens, topic, kind }: Words): readonly Subject[] {
  const isChoosing = (intent === AGAIN && focus.subjects.length > 1) || tokens.some(({ text }) => fold(text) === "one");
  if (!isChoosing || (topic.length === 0 && kind === undefined)) return [];
  const written = topic.flatMap(({ words }) => words);
  const fitting = focus.offered.filter(
    (subject) =>
      subject.kind === (kind ?? subject.kind) &&
      written.every((word) => nameWordsOf(subject.name).some((own) => isFormOf(word, own))),
  );
  return fitting.length === 1 ? fitting : [];
}

function pointsBack({ intent, tokens, topic, mentions }: Words, isInCatalog: TokenTest): boolean {
  const pronoun = tokens.find(({ text, at }) => {
    const next = tokens[at + 1];
    const isBare =
      !next ||
      !(topic.includes(next) || /^(store|catalog)$/i.test(next.text) || /^store$/i.test(tokens[at + 2]?.text ?? ""));
    return isPronoun(text, isBare && !tokens[at - 1]?.kind && !topic.some((token) => token.at === at - 1));
  });
  if (pronoun) {
    // "Is it safe to drop X" has its own subject, and "does it use X" has not.
    const isDummy = /^it (is )?(safe|ok|okay|fine|possible|true|mean)\b/i.test(spell(tokens.slice(pronoun.at)));
    const isOwn = (token: Token): boolean => isDummy || token.at < pronoun.at;
    const named = mentions.flatMap(({ nameTokens }) => nameTokens);
    return !topic.some((token) => isOwn(token) && (token.isIdentifier || named.includes(token) || isInCatalog(token)));
  }
  if (mentions.length > 0 || topic.some((token) => token.isIdentifier || isInCatalog(token))) return false;
  const goesOn = /^(and|so|ok|but|also)$/i.test(tokens[0]?.text ?? "");
  if (intent === "summary") return goesOn;
  if (intent === "freshness" && (ASKS_OF_ALL.test(spell(tokens)) || tokens.some((one) => one.kind && isPlural(one))))
    return false;
  return topic.length === 0 || (goesOn && intent !== AGAIN);
}

/** "That dataset" is the one of its kind that the thread spoke of last. */
function pickByKind({ intent, focus, tokens, mentions }: Words): readonly Subject[] {
  const pointer = tokens.find(({ kind, at }) => kind && /^(that|this)$/i.test(tokens[at - 1]?.text ?? ""));
  if (!pointer || intent === "dataset" || intent === "search" || mentions.some(isPlain)) return [];
  const parents = focus.subjects.flatMap(({ kind, parent }): Subject[] =>
    parent === undefined ? [] : [{ kind: kind === "feature" ? "process" : "source", name: parent }],
  );
  const lists = [focus.subjects, parents, focus.offered].map((some) =>
    some.filter(({ kind }) => kind === pointer.kind),
  );
  return lists.find(({ length }) => length === 1) ?? [];
}

/** What earlier turns of the thread give as the subject; nothing when the question brings its own. */
export function referentsOf(words: Words, isInCatalog: TokenTest): readonly Subject[] {
  const picked = [...pickByPosition(words), ...pickByWords(words), ...pickByKind(words)].slice(0, 1);
  if (picked.length > 0 || words.intent === "dataset" || !pointsBack(words, isInCatalog)) return picked;
  const { subjects } = words.focus;
  // "That process", after a feature, is the one that computes it.
  const parent = subjects.length === 1 && (words.kind === "process" || words.kind === "source") && subjects[0]?.parent;
  return parent ? [{ kind: subjects[0]?.kind === "feature" ? "process" : "source", name: parent }] : subjects;
}

/** The intent of a question that has none of its own, such as a bare name or "what about X?". */
export function intentAgain({ focus, tokens, topic, mentions, referents }: Question, isInCatalog: TokenTest): string {
  const isNamed =
    referents.length > 0 ||
    topic.some(({ isIdentifier }) => isIdentifier) ||
    mentions.some((one) => one.closeness !== Closeness.inWords && topic.every((token) => one.tokens.includes(token))) ||
    mentions.some(isDeliberate);
  const goesOn = /\b(and|about|same|for)\b/i.test(spell(tokens));
  const { intent: before = "none" } = focus;
  if (before === "search" && goesOn && referents.length === 0 && topic.length > 0) return before;
  if (before !== "none" && before !== "search" && (isNamed || goesOn || topic.length === 0)) return before;
  if (isNamed) return "definition";
  return topic.some(isInCatalog) ? "search" : "none";
}
