import { CatalogView } from "../core/browse/view.ts";
import { checkFormat } from "../core/catalog/format.ts";
import { catalogRevision } from "../core/catalog/steps.ts";
import type { StoreContext } from "../core/store-access.ts";
import { documentsOf } from "./documents.ts";
import { KeywordIndex } from "./keyword-index.ts";

const MOST_DOMAINS = 8;

interface Built {
  readonly revision: string;
  readonly index: KeywordIndex;
}

/** For each open store, by the domain that was asked for; the one used longest ago comes first. */
const built = new WeakMap<object, Map<string | undefined, Built>>();

/** The index of the catalog as it stands. While the revision is unchanged, this costs no more than reading it. */
export async function currentIndex(domain: string | undefined, context: StoreContext): Promise<KeywordIndex> {
  const { store } = context;
  const indexes = built.get(store.engine) ?? new Map<string | undefined, Built>();
  built.set(store.engine, indexes);

  const known = indexes.get(domain);
  const current = known && known.revision === (await revisionOf(context)) ? known : await build(domain, context);
  indexes.delete(domain);
  indexes.set(domain, current);
  for (const oldest of [...indexes.keys()].slice(0, -MOST_DOMAINS)) indexes.delete(oldest);
  return current.index;
}

/** A bare session, since `store.read` would load every definition. */
function revisionOf({ store }: StoreContext): Promise<string> {
  return store.session({ mode: "read" }, async (db) => {
    await checkFormat(db, store.engine.location);
    return catalogRevision(db);
  });
}

async function build(domain: string | undefined, context: StoreContext): Promise<Built> {
  const { revision, view } = await CatalogView.read({ domain }, context, async (read) => ({
    revision: await catalogRevision(read.db),
    view: read,
  }));
  // Built after the session, so that no writer waits for it.
  const index = new KeywordIndex(documentsOf(view));
  context.log("Built the search index.");
  return { revision, index };
}
