import { AlmanacError } from "../../kernel/errors.ts";
import { shellWord } from "../../kernel/text.ts";
import { type Instant, now } from "../../kernel/time.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import type { Place, Session } from "../engines/engine.ts";
import { readFolders } from "../sources/folders/reader.ts";
import { bindQuery, refusePrevious } from "./binder.ts";
import { Surroundings, withWholeSources } from "./bindings.ts";
import type { Sql } from "./fragment.ts";

/**
 * Makes a user's ad hoc query fit to run. Without `at`, sources are whole, processes are read as of now, and
 * calendars stand at their cursors. Segments always do.
 */
export async function prepareQuery(
  db: Session,
  definitions: Definitions,
  text: string,
  at?: Instant,
  place?: Place,
): Promise<Sql> {
  const { reads, render } = await bindQuery(db, definitions, text, undefined, [], place);
  if (reads.usesPrevious) refusePrevious();
  if (reads.usesAt && at === undefined) {
    throw new AlmanacError(
      "INVALID_SQL",
      `The SQL uses $at, but no instant was given. Give "at", or write a time out.`,
    );
  }
  for (const dataset of at === undefined ? [] : reads.datasets) {
    throw new AlmanacError(
      "TIME_LEAK",
      `The dataset "${definitions.label(dataset)}" does not follow "at". Read the processes behind it by name, or leave "at" out.`,
    );
  }
  for (const dataset of reads.datasets) {
    if (isDraft(dataset) || (await db.relation(dataset.spec.table))) continue;
    const name = definitions.label(dataset);
    throw new AlmanacError(
      "NOT_FOUND",
      `The dataset "${name}" is listed, but another tool has dropped or renamed it. See how to repair that with: almanac dataset check ${shellWord(name)}`,
    );
  }
  const bindings = (await Surroundings.load(db, definitions, reads)).bindings({ at: at ?? now() });
  const seen = at === undefined ? withWholeSources(bindings) : bindings;
  return render({ ...seen, ...(await readFolders(db, reads, [seen])) });
}
