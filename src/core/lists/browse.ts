import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { pageInput, pageOutput } from "../../kernel/paging.ts";
import { type Described, describedOutput } from "../browse/described.ts";
import { type CatalogView, ShowInput } from "../browse/view.ts";
import type { Definition } from "../catalog/definitions.ts";
import { type Kind } from "../catalog/definitions.ts";
import { docKey } from "../docs/descriptions.ts";
import { definitionOutput, relativesOutput } from "../schemas.ts";
import { tableLabel } from "../sql/resolve.ts";
import type { ListKind } from "./list.ts";
import type { ListSpec } from "./spec.ts";

export const ShowListInput = ShowInput.extend(pageInput);

export const summaryOutput = { ...definitionOutput, count: z.number(), cursor: z.number() };
export const detailOutput = { ...describedOutput, view: z.string(), readers: relativesOutput, ...pageOutput };

export function listSummary(
  view: CatalogView,
  list: Definition<ListSpec>,
): z.output<z.ZodObject<typeof summaryOutput>> {
  return { ...view.summary(list), count: list.spec.count, cursor: list.spec.cursor };
}

export function listDetails(
  view: CatalogView,
  list: Definition<ListSpec>,
): Described & { view: string; readers: z.output<typeof relativesOutput> } {
  return { ...view.described(docKey(list)), view: tableLabel(view.db, list.spec.table), readers: view.readers(list) };
}

/** `undefined` where `knownAt` asks for items that have since been replaced: only the present ones are kept. */
async function keptItems<Spec extends ListSpec, Item>(
  view: CatalogView,
  kind: ListKind<Spec, Item>,
  list: Definition<Spec>,
): Promise<Item[] | undefined> {
  return isKept(view, kind, list) ? kind.itemsOf(view.db, list) : undefined;
}

export function isKept<Spec extends ListSpec>(
  { today }: CatalogView,
  kind: Kind<Spec>,
  list: Definition<Spec>,
): boolean {
  return !today.isPurged(list) && today.byId(kind, list.id).spec.digest === list.spec.digest;
}

export async function findWithItems<Spec extends ListSpec, Item>(
  view: CatalogView,
  kind: ListKind<Spec, Item>,
  name: string,
): Promise<[Definition<Spec>, Item[]]> {
  const list = view.definitions.find(kind, name);
  const items = await keptItems(view, kind, list);
  if (items) return [list, items];
  throw new AlmanacError(
    "NOT_FOUND",
    `The ${kind.noun}s of "${name}" have changed since then, and earlier ones are not kept. Leave "knownAt" out, or see what was run with: almanac run list`,
  );
}

/** The cell that points out the row at the cursor. */
export function cursorMark(position: number, cursor: number): string | undefined {
  return position === cursor ? "here" : undefined;
}
