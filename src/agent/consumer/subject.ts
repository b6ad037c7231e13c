import { closestNames, sameName } from "../../kernel/text.ts";
import { EVERYTHING, type Hit, MOST_HITS } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import { contentWordsOf } from "../../vector/words.ts";
import type { Catalog } from "./catalog.ts";
import { Closeness, isDeliberate, type Mention, ownNameOf } from "./mentions.ts";
import type { Subject } from "./reply.ts";
import type { Route } from "./router.ts";
import { spell, type Token } from "./tokens.ts";

/** What a question is about. */
export type Resolution =
  | {
      readonly outcome: "found";
      readonly subjects: readonly Subject[];
      /** Other things of the same name, which lost on kind or domain. */
      readonly namesakes: readonly Subject[];
      /** Words that were taken for a subject, though they are not its name. */
      readonly guesses: readonly { readonly written: string; readonly subject: Subject }[];
    }
  | { readonly outcome: "ambiguous"; readonly subjects: readonly Subject[] }
  | { readonly outcome: "unknown"; readonly written: string; readonly closest: readonly Subject[] }
  | { readonly outcome: "unnamed" };

const MOST_SUBJECTS = 3;
const MOST_SUGGESTIONS = 3;
/** A hit stands for a description of it only when it scores this many times the next. */
const CLEAR_LEAD = 1.3;

/** Keeps the items that score highest by each measure in turn. */
function best<T>(items: readonly T[], ...measures: readonly ((item: T) => number | boolean)[]): readonly T[] {
  return measures.reduce((left, measure) => {
    const top = Math.max(...left.map((item) => Number(measure(item))));
    return left.filter((item) => Number(measure(item)) === top);
  }, items);
}

/** A bare name means what it means elsewhere in Almanac: this domain's before another's, a feature before a column. */
function choose(mentions: readonly Mention[], { kind, topic }: Route): readonly Mention[] {
  return best(
    mentions,
    ({ tokens }) => tokens.filter((token) => topic.includes(token)).length,
    ({ hit }) => hit.kind === kind,
    ({ nameTokens }) => nameTokens.length,
    ({ closeness }) => closeness,
    ({ hit }) => !hit.name.startsWith(`${hit.domain}.`),
    ({ hit }) => hit.kind !== "column",
  );
}

const share = (a: readonly Token[], b: readonly Token[]): boolean => a.some((token) => b.includes(token));
const startOf = ({ nameTokens }: Mention): number => nameTokens[0]?.at ?? 0;

/** For each thing that the question names, the best readings of its name. Only the first may be a plain word. */
function readingsOf(mentions: readonly Mention[], route: Route): (readonly Mention[])[] {
  const chosen = choose(mentions, route);
  const [first] = chosen.toSorted((a, b) => startOf(a) - startOf(b));
  if (!first) return [];
  const others = mentions.filter((other) => isDeliberate(other) && !share(other.nameTokens, first.tokens));
  return [chosen.filter(({ nameTokens }) => share(nameTokens, first.nameTokens)), ...readingsOf(others, route)];
}

function namesakesOf(mention: Mention, { mentions, kind }: Route): Hit[] {
  if (kind !== undefined || mention.tokens.length > mention.nameTokens.length) return [];
  const others = mentions.filter((other) => other !== mention && share(other.nameTokens, mention.nameTokens));
  return others.map(({ hit }) => hit).filter((hit) => sameName(ownNameOf(hit), ownNameOf(mention.hit)));
}

function fromMentions(mentions: readonly Mention[], route: Route, most: number): Resolution {
  const readings = readingsOf(mentions, route).slice(0, most);
  const unclear = readings.find(({ length }) => length > 1);
  if (unclear) return { outcome: "ambiguous", subjects: unclear.map(({ hit }) => hit) };
  const found = readings.flat().toSorted((a, b) => startOf(a) - startOf(b));
  return {
    outcome: "found",
    subjects: found.map(({ hit }) => hit),
    namesakes: found.slice(0, 1).flatMap((mention) => namesakesOf(mention, route)),
    guesses: found
      .filter(({ closeness }) => closeness === Closeness.misspelt)
      .map(({ nameTokens, hit }) => ({ written: spell(nameTokens), subject: hit })),
  };
}

/** Whether more words seem to belong to the name, as "churn" does in "what is churn score". */
function isPartOfLongerName(mention: Mention, { topic, isPhrased }: Route): boolean {
  const strays = topic.filter((token) => !mention.tokens.includes(token));
  const touches = (stray: Token): boolean => mention.nameTokens.some(({ at }) => Math.abs(at - stray.at) === 1);
  if (isDeliberate(mention)) return false;
  return (
    strays.some(({ isIdentifier, text }) => isIdentifier || /\d/.test(text)) || (isPhrased && strays.some(touches))
  );
}

/** For a thing that is described and not named. An identifier that names nothing is never replaced by a guess. */
async function fromDescription({ topic, kind }: Route, catalog: Catalog): Promise<Resolution> {
  const identifiers = topic.filter(({ isIdentifier }) => isIdentifier);
  const written = spell(identifiers.length > 0 ? identifiers : topic);
  const { hits } = await catalog(search, { query: written, kind });
  const fitsAll = ({ matched }: Hit): boolean => contentWordsOf(written).every((word) => matched.includes(word));
  const [first, second] = hits.filter(fitsAll);
  if (first && identifiers.length === 0 && first.score >= CLEAR_LEAD * (second?.score ?? 0)) {
    return { outcome: "found", subjects: [first], namesakes: [], guesses: [{ written, subject: first }] };
  }
  const close = hits.filter(({ score }) => score * 2 >= (hits[0]?.score ?? 0));
  const closest = close.length > 0 || identifiers.length === 0 ? close : await speltAlike(written, catalog);
  return { outcome: "unknown", written, closest: closest.slice(0, MOST_SUGGESTIONS) };
}

/** Finds slips in words too short for search to mend. */
async function speltAlike(written: string, catalog: Catalog): Promise<Hit[]> {
  const { hits } = await catalog(search, { query: EVERYTHING, limit: MOST_HITS });
  const names = closestNames(
    written,
    hits.map(({ name }) => name),
  );
  return hits.filter(({ name }) => names.includes(name));
}

export async function resolveSubject(route: Route, catalog: Catalog, most = MOST_SUBJECTS): Promise<Resolution> {
  const { referents } = route;
  if (referents.length > 1) return { outcome: "ambiguous", subjects: referents };
  if (referents.length === 1) return { outcome: "found", subjects: referents, namesakes: [], guesses: [] };
  const whole = route.mentions.filter((mention) => !isPartOfLongerName(mention, route));
  if (whole.length > 0) return fromMentions(whole, route, most);
  return route.topic.length === 0 ? { outcome: "unnamed" } : fromDescription(route, catalog);
}
