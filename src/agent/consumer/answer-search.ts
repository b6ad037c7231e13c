import { excerpt } from "../../vector/excerpt.ts";
import { EVERYTHING, type Hit, type SearchKind } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import { sayWhatCanBeAsked } from "./answer-none.ts";
import type { Catalog } from "./catalog.ts";
import { Draft, MOST_OFFERED, type Reply } from "./reply.ts";
import type { Route } from "./router.ts";
import { spell } from "./tokens.ts";

/** A hit below this share of the best score would only distract. */
const WORTH_SHOWING = 0.25;

const PLURALS: Readonly<Record<SearchKind, string>> = {
  feature: "features",
  process: "processes",
  source: "sources",
  column: "columns",
  dataset: "datasets",
  calendar: "calendars",
  segments: "segments",
  entity: "entities",
};

function line(draft: Draft, hit: Hit, at: number): string {
  return `${at + 1}. ${draft.cite(hit)} (${hit.kind})${hit.description === undefined ? "" : `: ${excerpt(hit.description)}`}`;
}

export async function answerSearch({ topic, kind }: Route, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  const words = spell(topic);
  const query = { query: words || EVERYTHING, limit: MOST_OFFERED };
  const wanted = await catalog(search, { ...query, kind });
  const fallsBack = wanted.total === 0 && kind !== undefined && words !== "";
  const { hits, total } = fallsBack ? await catalog(search, query) : wanted;
  const things = kind === undefined ? "entries" : PLURALS[kind];
  const nothing = `I found no ${things}${words && ` for "${words}"`} in the catalog.`;

  if (total === 0) {
    draft.say(nothing, words !== "" && "I match words, not meanings, so other words may find more.");
    await sayWhatCanBeAsked(draft, catalog);
    return draft.finish({ subjects: [], offered: [] });
  }
  const shown = hits.filter(({ score }) => score >= WORTH_SHOWING * (hits[0]?.score ?? 0));
  const found = words === "" ? `The catalog has these ${things}:` : `These ${things} fit "${words}" best:`;
  draft.say(
    [fallsBack ? `${nothing} These other entries fit:` : found, ...shown.map((hit, at) => line(draft, hit, at))].join(
      "\n",
    ),
  );
  if (total > hits.length && shown.length === hits.length) {
    draft.say(
      `There are ${total.toLocaleString("en-US")} in all. Narrow the question, or see them with: almanac search`,
    );
  }
  return draft.finish({ subjects: shown.slice(0, 1), offered: shown });
}
