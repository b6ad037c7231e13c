import { datasetShow } from "../../core/browse/datasets.ts";
import { featureList } from "../../core/browse/features.ts";
import { groupBy } from "../../kernel/collections.ts";
import { search } from "../../vector/search.ts";
import { type Catalog, ifKnown } from "./catalog.ts";
import { isPlain, type Mention } from "./mentions.ts";
import type { Question } from "./question.ts";
import { named, type Subject, type Wish } from "./reply.ts";
import { FAIR_FIT, fitOf, readingsOf } from "./subject.ts";
import { spell, type Token } from "./tokens.ts";

const STARTS_ANEW =
  /\b(?:a|an|new|another) (?:\w+ )?(?:dataset|table|snapshot|view|set)\b|^(?:build|create|make|dataset|snapshot)\b(?! (?:it|that)\b)/i;
const EDITS = /\b(?:add|also|too|plus|same|include|well)\b/i;
const POINTS_AT_LIST = /\b(?:those|these|them|both)\b/i;
const POINTS_AT_ONE = /\b(?:with|of|from|add|put|turn|make) (?:it|that|this)\b/i;
const TAKES_OUT = /^(?:remove|drop|without|exclude|except|minus|replace|swap|out|not)$/i;
const PUTS_IN = /^(?:add|with|include|plus|for)$/i;
/** A hit joins a topic's best one when it fits nearly as well. */
const NEARLY = 0.8;
const MOST_FOR_TOPIC = 5;

async function featuresOf(subject: Subject, catalog: Catalog): Promise<Subject[]> {
  const { kind, name } = subject;
  if (kind === "feature") return [{ kind, name }];
  if (kind === "dataset") {
    const dataset = await ifKnown(catalog(datasetShow, { name }));
    return named("feature", dataset?.columns.flatMap(({ feature }) => feature ?? []) ?? []);
  }
  if (kind !== "process") return [];
  const listed = await ifKnown(catalog(featureList, { process: name }));
  return named("feature", listed?.features.map((feature) => feature.name) ?? []);
}

async function featuresAbout(written: string, catalog: Catalog): Promise<Subject[]> {
  const { hits } = await catalog(search, { query: written, kind: "feature", limit: MOST_FOR_TOPIC });
  const least = Math.max(FAIR_FIT, NEARLY * Math.max(...hits.map((hit) => fitOf(hit, written))));
  return named(
    "feature",
    hits.filter((hit) => fitOf(hit, written) >= least).map(({ name }) => name),
  );
}

/** The words that no name took, as the phrases between "and", "with" and the names. */
function phrasesOf({ tokens, topic }: Question, taken: ReadonlySet<Token>): Token[][] {
  const breaks = tokens.filter(
    (token) => taken.has(token) || token.isIdentifier || /^(?:and|with|plus|for|without)$/i.test(token.text),
  );
  const left = topic.filter((token) => !taken.has(token));
  return [
    ...groupBy(left, (token) =>
      token.isIdentifier ? -1 - token.at : breaks.filter(({ at }) => at < token.at).length,
    ).values(),
  ];
}

interface Reading {
  readonly wish: Wish;
  /** What was asked for and fits no feature, so that it is not left out in silence. */
  readonly unknown: readonly string[];
  readonly ambiguous: readonly Subject[] | undefined;
}

/** The dataset that a question asks for: a new one, or the thread's with features put in or taken out. */
export async function wishOf(question: Question, catalog: Catalog): Promise<Reading> {
  const { tokens, topic, focus, details, referents } = question;
  const text = spell(tokens);
  const before = STARTS_ANEW.test(text) && !EDITS.test(text) ? undefined : focus.wish;
  const isOut = ({ at }: Token): boolean =>
    TAKES_OUT.test(
      tokens.slice(0, at).findLast((one) => TAKES_OUT.test(one.text) || PUTS_IN.test(one.text))?.text ?? "",
    );
  const [added, removed, unknown]: [Subject[], Subject[], string[]] = [[], [], []];
  let ambiguous: Subject[] | undefined;

  const isAlone = (mention: Mention): boolean =>
    !topic.some(
      (token) =>
        !mention.tokens.includes(token) &&
        !token.isIdentifier &&
        mention.nameTokens.some(({ at }) => Math.abs(at - token.at) === 1) &&
        !question.mentions.some(({ nameTokens }) => nameTokens.includes(token)),
    );
  const usable = question.mentions.filter(
    (one) => ["feature", "process", "dataset"].includes(one.hit.kind) && (isPlain(one) || isAlone(one)),
  );
  // A process that stands beside a feature's name only qualifies it; elsewhere it means all of its features.
  const near = usable.map((one) => ({
    ...one,
    tokens: one.tokens.filter((token) => one.nameTokens.some(({ at }) => Math.abs(at - token.at) <= 3)),
  }));
  const readings = referents.length > 0 ? [] : readingsOf(near, question, true);
  for (const [mention, ...rivals] of readings as [Mention, ...Mention[]][]) {
    const out = isOut(mention.nameTokens[0] as Token);
    if (rivals.length > 0 && !out) ambiguous ??= [mention, ...rivals].map(({ hit }) => hit);
    else for (const { hit } of [mention, ...rivals]) (out ? removed : added).push(...(await featuresOf(hit, catalog)));
  }

  const last = focus.intent === "search" && !/\bit\b/i.test(text) ? focus.offered : focus.subjects;
  const isWished = focus.intent === "dataset" && before !== undefined;
  const pointedAt = POINTS_AT_LIST.test(text) ? focus.offered : POINTS_AT_ONE.test(text) && !isWished ? last : [];
  const isOutright = tokens.some((token) => TAKES_OUT.test(token.text));
  for (const subject of referents) (isOutright ? removed : added).push(...(await featuresOf(subject, catalog)));
  for (const subject of referents.length > 0 ? [] : pointedAt) added.push(...(await featuresOf(subject, catalog)));

  const hasNames = added.length > 0 || ambiguous !== undefined;
  const taken = new Set(referents.length > 0 ? tokens : readings.flat().flatMap((one) => one.tokens));
  for (const phrase of phrasesOf(question, taken)) {
    const [first] = phrase as [Token];
    // Beside names, "for my churn model" gives the purpose and asks for nothing more.
    const lead = tokens
      .slice(0, first.at)
      .findLast((one) => /^(?:and|with|plus|of|about|add|for|per|each|to|by)$/i.test(one.text));
    if (hasNames && !first.isIdentifier && !isOut(first) && !/^(?:and|with|plus|of|about|add)$/i.test(lead?.text ?? ""))
      continue;
    if (question.mentions.some(({ hit, nameTokens }) => hit.kind === "entity" && nameTokens.includes(first))) continue;
    const found = first.isIdentifier ? [] : await featuresAbout(spell(phrase), catalog);
    (isOut(first) ? removed : added).push(...(isOut(first) ? found.slice(0, 1) : found));
    if (found.length === 0) unknown.push(spell(phrase));
  }

  const features = [...(before?.features ?? []), ...added].filter(
    ({ name }) => !removed.some((one) => one.name === name),
  );
  const time = details.at !== undefined || details.window ? details : before;
  const wish = {
    features,
    name: details.name ?? before?.name,
    at: time?.at,
    window: time?.window,
    spine: details.spine ?? before?.spine,
  };
  return { wish, unknown, ambiguous };
}
