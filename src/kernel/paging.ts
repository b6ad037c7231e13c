import { z } from "zod";
import { type Block, show } from "./presentation.ts";

export const pageInput = {
  limit: z.number().int().min(1).max(100_000).default(1000).describe("The most items to return"),
  offset: z.number().int().min(0).default(0).describe("Items to skip"),
};

export const pageOutput = {
  total: z.number(),
  /** The `offset` of the next page, when there is one. */
  nextOffset: z.number().optional(),
  /** Why the list may be incomplete. */
  warnings: z.array(z.string()).optional(),
};

interface Page {
  readonly total: number;
  readonly nextOffset?: number | undefined;
  readonly warnings?: string[] | undefined;
}

interface Paging {
  readonly limit: number;
  readonly offset: number;
}

/** @param total - Where `all` are only the first of a list, its length. */
export function paginate<T>(all: readonly T[], { limit, offset }: Paging, total = all.length): [T[], Page] {
  const end = offset + limit;
  return [all.slice(offset, end), { total, ...(end < total && { nextOffset: end }) }];
}

/** A page of a list that is too long to read whole. It is counted only if it may go on. */
export async function readPage<T>(
  paging: Paging,
  first: (count: number) => Promise<T[]>,
  count: () => Promise<number>,
): Promise<[T[], Page]> {
  const end = paging.offset + paging.limit;
  const items = await first(end);
  return paginate(items, paging, items.length < end ? items.length : await count());
}

export function showPage({ total, nextOffset, warnings = [] }: Page): Block[] {
  const more = `${total} in all. For the next ones, add --offset ${nextOffset}.`;
  return [...(nextOffset === undefined ? [] : [show.text(more)]), ...show.warnings(warnings)];
}
