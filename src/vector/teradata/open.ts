import type { Engine } from "../../core/engines/engine.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import type { Settings } from "../../kernel/settings-table.ts";
import { VectorStoreApi } from "./api.ts";
import { TeradataCollections } from "./collections.ts";

/** For each open store. */
const opened = new WeakMap<object, TeradataCollections>();

/** @throws {AlmanacError} `INDEX_UNAVAILABLE`. */
export function collectionsOf({
  settings,
  store: { engine },
}: {
  readonly settings: Settings;
  readonly store: { readonly engine: Pick<Engine, "textTables"> };
}): TeradataCollections {
  const { vectorStoreUrl: url, vectorStoreModel: model } = settings;
  if (!engine.textTables || url === undefined || model === undefined) {
    const lacking = engine.textTables ? "the settings vectorStoreUrl and vectorStoreModel" : "a teradata:// store";
    throw new AlmanacError("INDEX_UNAVAILABLE", `Teradata Vector Store needs ${lacking}. Or set vectorIndex to store.`);
  }
  const collections =
    opened.get(engine) ?? new TeradataCollections(new VectorStoreApi(url, settings), engine.textTables, model);
  opened.set(engine, collections);
  return collections;
}
