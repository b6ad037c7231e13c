import { EVERYTHING, type Hit, type SearchKind } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import { isNumber } from "../../vector/words.ts";
import { goalOf, intentOf } from "../optimizer/goals.ts";
import type { Catalog } from "./catalog.ts";
import { type Details, detailsOf } from "./dataset-details.ts";
import { intentAgain, referentsOf } from "./follow-up.ts";
import { AGAIN } from "./intents.ts";
import { isPlain, type Mention } from "./mentions.ts";
import { Words } from "./question-words.ts";
import { quotedQueryIn } from "./quoted-query.ts";
import { type Focus, isBuiltIn, type Subject } from "./reply.ts";
import type { Router, Vectors } from "./router.ts";
import { resolveSubject } from "./subject.ts";
import { isPlural, type Token } from "./tokens.ts";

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
  /** The SELECT that it brings, for the optimizer. */
  readonly sql?: string;
}

interface Helpers {
  readonly catalog: Catalog;
  readonly router: Router;
  readonly vectors: Vectors | undefined;
}

/** How many entries are checked for being named. Of a larger catalog, those that fit the question's words best. */
const CANDIDATES = 300;
/** What the catalog's knowledge of a question's words adds to the score of an intent. */
const EVIDENCE = { offTopic: 4, ofStore: -1.5, unlikely: -2.5 };
const OF_DATASET = /^(training|snapshot|history|export|join|combine|together|labels|view|spine)/i;
const OF_STORE = /^(store|catalog|data|anything|everything|here|we|jobs?|pipelines?)$/i;

async function candidatesFor(text: string, catalog: Catalog): Promise<Hit[]> {
  const { hits, total } = await catalog(search, { query: EVERYTHING, limit: CANDIDATES });
  if (total <= CANDIDATES) return hits;
  return (await catalog(search, { query: text, mode: "keyword", limit: CANDIDATES })).hits;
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
  if (!isBuiltIn(intent) && intent !== AGAIN && !goalOf(intent)) return 0;
  const isOfStore = tokens.some(({ isIdentifier, kind, text }) => isIdentifier || kind || OF_STORE.test(text));
  if (isOfStore || mentions.some(isPlain)) return tokens.some(({ text }) => isNumber(text)) ? 0 : EVIDENCE.ofStore;
  if (topic.length === 0 || question.referents.length > 0) return 0;
  return (await resolveSubject(question, catalog)).outcome === "unknown" ? EVIDENCE.offTopic : 0;
}

/** A dataset that nothing asks for in so many words, or an overview of one feature. */
async function isUnlikely(question: Question, catalog: Catalog): Promise<boolean> {
  const { intent, tokens, mentions, focus } = question;
  if (intent === "dataset") {
    const isSaid = tokens.some(({ kind, text }) => kind === "dataset" || kind === "source" || OF_DATASET.test(text));
    return !isSaid && !focus.wish && !mentions.some(isPlain);
  }
  if (intent !== "summary" || tokens.some(({ kind, text }) => kind || OF_STORE.test(text))) return false;
  const resolution = await resolveSubject(question, catalog);
  return resolution.outcome === "found" && resolution.subjects.every(({ parent }) => parent !== undefined);
}

/** Finds the names in a question, routes it, and links it to what the thread has in focus. */
async function route(text: string, focus: Focus, { catalog, router, vectors }: Helpers): Promise<Question> {
  const hits = await candidatesFor(text, catalog);
  const whole = new Words(text, hits, router);
  const scores = await router.score(whole.pieces(), vectors);
  const ranked = [...scores].filter(([intent]) => intent !== "none").toSorted((a, b) => b[1] - a[1]);
  const [top, next] = ranked as [[string, number], [string, number]?];

  const read = (intent: string, words: Words, details: Details = {}): Question => {
    const { tokens, mentions } = words;
    const topic = words.topic(intent);
    const question = { intent, tokens, mentions, topic, focus, details, kind: kindOf(intent, tokens, topic) };
    return { ...question, referents: referentsOf(question, (token) => words.isInCatalog(token)) };
  };
  const lead = top[1] + ((await isUnlikely(read(top[0], whole), catalog)) ? EVIDENCE.unlikely : 0);
  const [best, score] = next && next[1] > lead ? next : [top[0], lead];
  const first = read(best, whole);
  if (
    (scores.get("none") ?? 0) + (whole.hasKey && isBuiltIn(best) ? EVIDENCE.offTopic : await doubtOf(first, catalog)) >
    score
  )
    return { ...first, intent: "none" };
  const intent = best === AGAIN ? intentAgain(first, (token) => whole.isInCatalog(token)) : best;
  if (intent !== "dataset") return { ...first, intent };
  const { rest, ...details } = detailsOf(text);
  return read(intent, new Words(rest, hits, router), details);
}

export async function understand(text: string, focus: Focus, helpers: Helpers): Promise<Question> {
  const quoted = quotedQueryIn(text);
  if (quoted) {
    const question = await route(quoted.rest, focus, helpers);
    // Of a name, "explain" asks for its computation. Of SQL, it can only ask for the plan.
    const explains = question.intent === "explain" || /\bexplain this query\b/i.test(quoted.rest);
    const intent = explains && quoted.isSetApart ? intentOf("explain") : question.intent;
    const isOfQuery = quoted.isSetApart || !question.mentions.some(isPlain);
    if (goalOf(intent) && isOfQuery) return { ...question, intent, sql: quoted.sql };
  }
  return route(text, focus, helpers);
}
