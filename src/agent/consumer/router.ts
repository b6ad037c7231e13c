import type { Skill } from "../../skills/skill-file.ts";
import type { Hit, SearchKind } from "../../vector/hits.ts";
import { contentWordsOf, isNumber } from "../../vector/words.ts";
import { referentsOf } from "./follow-up.ts";
import { isDeliberate, type Mention, mentionsIn } from "./mentions.ts";
import { matchCues, type Phrasing, phrasingsOf, TELLING } from "./phrasings.ts";
import type { Focus, Intent, Subject } from "./reply.ts";
import { isContent, spell, type Token } from "./tokens.ts";

/** A question, with what the catalog and the thread know of its words. */
export interface Question {
  readonly tokens: readonly Token[];
  readonly hits: readonly Hit[];
  readonly focus: Focus;
}

/** A question as one phrasing reads it. */
export interface Route {
  readonly intent: Intent;
  /** The words that are left once the phrasing's own are taken out. */
  readonly topic: readonly Token[];
  /** The kind that the question asks for, or says that its subject is. */
  readonly kind: SearchKind | undefined;
  readonly mentions: readonly Mention[];
  /** What the thread gives for "it" or "the second one". */
  readonly referents: readonly Subject[];
  /** Whether the phrasing has words of its own, so that the topic is all name and no verb. */
  readonly isPhrased: boolean;
}

export type Router = (question: Question) => Route;

const NO_ROUTE: Route = { intent: "none", topic: [], kind: undefined, mentions: [], referents: [], isPhrased: false };

/** What a phrasing gains when the rest of the question is what its slot asks for. */
const FIT = { wholeName: 1, partName: 0.6, topic: 0.5, unknownName: 0.3 };
const MOST_STRAY_WORDS = 2;

/** Whether one hit fits at least half of the words. */
function isInCatalog(topic: readonly Token[], hits: readonly Hit[]): boolean {
  const words = contentWordsOf(spell(topic)).filter((word) => !isNumber(word));
  const fitted = (hit: Hit): number => words.filter((word) => hit.matched.includes(word)).length;
  return words.length > 0 && hits.some((hit) => fitted(hit) * 2 >= words.length);
}

function nameFit(route: Route, { tokens, hits }: Question): number {
  const { topic, mentions, referents } = route;
  const strays = (mention: Mention): number => topic.filter((token) => !mention.tokens.includes(token)).length;
  if (referents.length > 0 || mentions.some((mention) => strays(mention) === 0)) return FIT.wholeName;
  // In "who owns spend" the stray word is the verb; in "churn score" it is part of what is wanted.
  const isSentence = tokens[0]?.isFiller === true;
  const names = (mention: Mention): boolean =>
    isDeliberate(mention) || (isSentence && strays(mention) <= MOST_STRAY_WORDS);
  if (mentions.some(names) || topic.some(({ isIdentifier }) => isIdentifier)) return FIT.partName;
  return isInCatalog(topic, hits) || (route.kind !== undefined && topic.length > 0) ? FIT.unknownName : 0;
}

function slotFit({ slot }: Phrasing, route: Route, question: Question): number {
  if (slot === "name") return nameFit(route, question);
  const isTopic = isInCatalog(route.topic, question.hits) || route.mentions.some(isDeliberate);
  return slot === "topic" && isTopic ? FIT.topic : 0;
}

function read(phrasing: Phrasing, cues: readonly Token[], question: Question, all: readonly Mention[]): Route {
  const rest = question.tokens.filter((token) => !cues.includes(token));
  const mentions = all.filter(({ nameTokens }) => nameTokens.every((token) => rest.includes(token)));
  const inNames = new Set(mentions.filter(isDeliberate).flatMap(({ nameTokens }) => nameTokens));
  const topic = rest.filter((token) => isContent(token) || inNames.has(token));
  // In "which datasets use x", the kind is not that of x.
  const kind = (phrasing.slot === "name" ? rest : question.tokens).find((t) => t.kind && !inNames.has(t))?.kind;
  const referents = phrasing.slot === "name" ? referentsOf({ ...question, rest, topic, kind, mentions }) : [];
  return { intent: phrasing.intent, topic, kind, mentions, referents, isPhrased: cues.length > 0 };
}

/**
 * Routes by the phrasing that explains the most of a question; of equals, by the later skill's. One that has only
 * common words, as "what is {name}" has, counts only when the catalog or the thread bears it out.
 */
export function routerOf(skills: readonly Skill[]): Router {
  const phrasings = skills.toReversed().flatMap(phrasingsOf);
  return (question) => {
    const mentions = mentionsIn(question.tokens, question.hits);
    // The "list" of "list price" is no request for a list.
    const inNames = new Set(mentions.filter(isDeliberate).flatMap(({ nameTokens }) => nameTokens));
    const free = question.tokens.filter((token) => !token.isIdentifier && (token.isFiller || !inNames.has(token)));
    let best = { route: NO_ROUTE, score: 0 };
    for (const phrasing of phrasings) {
      const cues = matchCues(phrasing, free);
      if (!cues) continue;
      const route = read(phrasing, cues, question, mentions);
      const fit = slotFit(phrasing, route, question);
      const weights = phrasing.cues.map(({ weight }) => weight);
      const isTelling = phrasing.slot === undefined || weights.length > 2 || weights.some((w) => w >= TELLING);
      const score = weights.reduce((sum, weight) => sum + weight, fit);
      if ((fit > 0 || isTelling) && score > best.score) best = { route, score };
    }
    return best.route;
  };
}
