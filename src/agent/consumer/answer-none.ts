import { EVERYTHING } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import type { Catalog } from "./catalog.ts";
import { Draft, type Reply } from "./reply.ts";
import type { Route } from "./router.ts";

const ABILITIES =
  "I can find features, processes, sources, columns, datasets, calendars, segments and entities by topic, and say what one means, how it is computed, who uses it and when it last ran. I change nothing and read no values; the commands that do are in almanac --help.";

export async function sayWhatCanBeAsked(draft: Draft, catalog: Catalog): Promise<void> {
  const { total } = await catalog(search, { query: EVERYTHING, limit: 1 });
  draft.say(
    ABILITIES,
    total === 0
      ? "The catalog is empty so far. Bring in data with: almanac source load"
      : 'To start, ask "Which features are there?"',
  );
}

export async function answerNone(_route: Route, catalog: Catalog): Promise<Reply> {
  const draft = new Draft();
  draft.say("I do not know: I answer only from this store's catalog, and found nothing there for that.");
  await sayWhatCanBeAsked(draft, catalog);
  return draft.finish();
}
