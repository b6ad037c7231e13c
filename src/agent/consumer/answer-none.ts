import { EVERYTHING } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import type { Catalog } from "./catalog.ts";
import type { Question } from "./question.ts";
import { Draft, type Reply } from "./reply.ts";

const ABILITIES =
  "I can find things in the catalog by topic; say what one means, how it is computed, where it comes from, what uses it and whether it is up to date; give an overview; and propose a dataset. I read no values and run nothing: almanac feature get and almanac sql query read values, and almanac --help has the rest.";

export async function sayWhatCanBeAsked(draft: Draft, catalog: Catalog): Promise<void> {
  const { total } = await catalog(search, { query: EVERYTHING, limit: 1 });
  draft.say(
    ABILITIES,
    total === 0
      ? "The catalog is empty so far. Bring in data with: almanac source load"
      : 'To start, ask "Which features are there?"',
  );
}

export async function answerNone(_question: Question, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  draft.say("I do not know: I answer only from this store's catalog, and found nothing there for that.");
  await sayWhatCanBeAsked(draft, catalog);
  return draft.finish();
}
