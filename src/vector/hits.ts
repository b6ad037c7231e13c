import { z } from "zod";
import { storeOutput, warningsOutput } from "../core/schemas.ts";
import { type EntryKind, entryKinds } from "../kernel/entry-kinds.ts";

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
  ...storeOutput,
  parent: z.string().optional().describe("The process of a feature, or the source of a column"),
  type: z.string().optional(),
  description: z.string().optional(),
  stale: z.literal(true).optional().describe("The description is about an earlier definition"),
  matched: z.array(z.string()).describe("The words of the query that it fits"),
  similarity: z.number().optional().describe("How near it is in meaning, up to 1"),
});
export type Hit = z.infer<typeof Hit>;

/** What a hit says of an entry, whatever the query. */
export type Listing = Omit<Hit, "score" | "matched" | "similarity">;

export const searchModes = ["hybrid", "keyword", "vector"] as const;
export type SearchMode = (typeof searchModes)[number];

export const SearchResult = z.object({
  hits: z.array(Hit),
  total: z.number().describe("How many fit, past the limit too"),
  mode: z.enum(searchModes).describe("What answered, which is keyword when vectors cannot"),
  warnings: warningsOutput,
});
export type SearchResult = z.infer<typeof SearchResult>;
