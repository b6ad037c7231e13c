import { checkFormat } from "../core/catalog/format.ts";
import { catalogRevision } from "../core/catalog/steps.ts";
import { loadDescriptions } from "../core/docs/descriptions.ts";
import type { StoreContext } from "../core/store-access.ts";
import { documentsOf, type SearchDocument } from "./documents.ts";
import { KeywordIndex } from "./keyword-index.ts";
import { Structure } from "./structure.ts";
import type { Texts } from "./vector-index.ts";

/** One revision of the catalog, in every domain. It never changes once built. */
export interface CatalogIndex {
  readonly revision: string;
  readonly documents: readonly SearchDocument[];
  readonly keywords: KeywordIndex;
  readonly structure: Structure;
  readonly texts: Texts;
}

/** For each open store. */
const built = new WeakMap<object, CatalogIndex>();

/** The index of the catalog as it stands. While the revision is unchanged, this costs no more than reading it. */
export async function currentIndex(context: StoreContext): Promise<CatalogIndex> {
  const { store } = context;
  const known = built.get(store.engine);
  if (known && known.revision === (await revisionOf(context))) return known;
  const { revision, definitions, descriptions } = await store.read({}, async (db, read) => ({
    revision: await catalogRevision(db),
    definitions: read,
    descriptions: await loadDescriptions(db),
  }));
  const meanwhile = built.get(store.engine);
  if (meanwhile?.revision === revision) return meanwhile;
  // Built after the session, so that no writer waits for it.
  const documents = documentsOf(definitions, descriptions);
  const index = {
    revision,
    documents,
    keywords: new KeywordIndex(documents),
    structure: new Structure(documents),
    texts: new Map(documents.map(({ meaning }) => [meaning.key, meaning.text])),
  };
  built.set(store.engine, index);
  context.log("Built the search index.");
  return index;
}

/** A bare session, since `store.read` would load every definition. */
function revisionOf({ store }: StoreContext): Promise<string> {
  return store.session({ mode: "read" }, async (db) => {
    await checkFormat(db, store.engine.location);
    return catalogRevision(db);
  });
}
