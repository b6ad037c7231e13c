import { z } from "zod";
import { pageInput, pageOutput } from "../../kernel/paging.ts";
import { type CatalogView, ShowInput } from "../browse/view.ts";
import type { Definition } from "../catalog/definitions.ts";
import { definitionOutput, relativesOutput } from "../schemas.ts";
import { tableLabel } from "../sql/resolve.ts";
import type { ListSpec } from "./spec.ts";

export const ShowListInput = ShowInput.extend(pageInput);

export const summaryOutput = { ...definitionOutput, count: z.number(), cursor: z.number() };
export const detailOutput = { view: z.string(), readers: relativesOutput, ...pageOutput };

export function listSummary(
  view: CatalogView,
  list: Definition<ListSpec>,
): z.output<z.ZodObject<typeof summaryOutput>> {
  return { ...view.summary(list), count: list.spec.count, cursor: list.spec.cursor };
}

export function listDetails(
  view: CatalogView,
  list: Definition<ListSpec>,
): { view: string; readers: z.output<typeof relativesOutput> } {
  return { view: tableLabel(view.db, list.spec.table), readers: view.readers(list) };
}

/** The cell that points out the row at the cursor. */
export function cursorMark(position: number, cursor: number): string | undefined {
  return position === cursor ? "here" : undefined;
}
