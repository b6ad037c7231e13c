import { z } from "zod";
import { type EntryKind, entryKinds } from "../core/browse/entries.ts";

export type SearchKind = Exclude<EntryKind, "domain">;
export const searchKinds: SearchKind[] = entryKinds.filter((kind) => kind !== "domain");

/** The query that every entry fits. */
export const EVERYTHING = "*";

export const MOST_HITS = 1000;

export const Hit = z.object({
  kind: z.enum(searchKinds),
  name: z.string(),
  score: z.number().describe("Higher is better; comparable only within one search"),
  domain: z.string(),
  parent: z.string().optional().describe("The process of a feature, or the source of a column"),
  type: z.string().optional(),
  description: z.string().optional(),
  matched: z.array(z.string()).describe("The words of the query that it fits"),
});
export type Hit = z.infer<typeof Hit>;

/** What a hit says of an entry, whatever the query. */
export type Listing = Omit<Hit, "score" | "matched">;
