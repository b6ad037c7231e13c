import { EVERYTHING, type Hit, type SearchKind } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import { sayWhatCanBeAsked } from "./answer-none.ts";
import type { Catalog } from "./catalog.ts";
import type { Question } from "./question.ts";
import { asData, Draft, MOST_OFFERED, type Reply } from "./reply.ts";
import { FAINT_FIT, FAIR_FIT, fitOf } from "./subject.ts";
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
  pipeline: "pipelines",
  entity: "entities",
};

function line(draft: Draft, hit: Hit, at: number): string {
  return `${at + 1}. ${draft.cite(hit)} (${hit.kind})${hit.description === undefined ? "" : `: ${asData(hit.description)}`}`;
}

export async function answerSearch(question: Question, catalog: Catalog): Promise<Reply> {
  const { topic, kind, tokens, referents } = question;
  const draft = new Draft();
  // "Others like it" searches for its name.
  const like = tokens.some(({ text }) => /^(it|that|this)$/i.test(text)) ? referents[0]?.name : undefined;
  const words = spell(topic) || (like ?? "");
  const fitting = async (only: SearchKind | undefined): Promise<{ hits: Hit[]; total: number; mode: string }> => {
    const found = await catalog(search, { query: words || EVERYTHING, kind: only, limit: MOST_OFFERED });
    const isWorthShowing = (hit: Hit): boolean =>
      hit.score >= WORTH_SHOWING * (found.hits[0]?.score ?? 0) &&
      (hit.matched.length > 0 || fitOf(hit, words) >= FAINT_FIT);
    return words === "" ? found : { ...found, hits: found.hits.filter(isWorthShowing) };
  };
  const isSure = (hits: readonly Hit[]): boolean => words === "" || hits.some((hit) => fitOf(hit, words) >= FAIR_FIT);
  const wanted = await fitting(kind);
  const others =
    kind === undefined || isSure(wanted.hits) ? [] : (await fitting(undefined)).hits.filter((hit) => hit.kind !== kind);
  const shown = [...wanted.hits.slice(0, others.length > 0 ? MOST_OFFERED / 2 : undefined), ...others].slice(
    0,
    MOST_OFFERED,
  );
  const things = kind === undefined ? "entries" : PLURALS[kind];
  const about = `"${asData(words)}"`;

  if (shown.length === 0) {
    draft.say(
      `I found no ${things}${words && ` for ${about}`} in the catalog.`,
      words !== "" && wanted.mode === "keyword" && "I matched words, not meanings, so other words may find more.",
    );
    await sayWhatCanBeAsked(draft, catalog);
    return draft.finish({ subjects: [], offered: [] });
  }
  const found = isSure(wanted.hits)
    ? `These ${things} fit ${about} best:`
    : `I found no ${things} that fit ${about} well. These come closest:`;
  draft.say(
    [words === "" ? `The catalog has these ${things}:` : found, ...shown.map((hit, at) => line(draft, hit, at))].join(
      "\n",
    ),
  );
  if (words === "" && wanted.total > shown.length) {
    draft.say(
      `There are ${wanted.total.toLocaleString("en-US")} in all. Narrow the question, or see them with: almanac search '*'`,
    );
  }
  return draft.finish({ subjects: shown.slice(0, 1), offered: shown });
}
