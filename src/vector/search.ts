import { z } from "zod";
import { listFields } from "../core/browse/view.ts";
import { defineOperation } from "../kernel/operation.ts";
import { show } from "../kernel/presentation.ts";
import { plural } from "../kernel/text.ts";
import { excerpt } from "./excerpt.ts";
import { MOST_HITS, SearchResult, searchKinds, searchModes } from "./hits.ts";
import type { SearchContext } from "./meaning.ts";

export const search = defineOperation({
  name: "search",
  summary: "Find features, processes, sources, columns, datasets, calendars, segments and entities by words or meaning",
  description:
    "Use it to get exact names. It reads names, descriptions, tags, owners and SQL, and copes with abbreviations, typos and synonyms. A hit with no matched words is only near in meaning.",
  effect: "read",
  positional: ["query"],
  input: z.strictObject({
    query: z.string().trim().min(1).max(2000).describe("A few words, a question or a name; * for everything"),
    kind: z.enum(searchKinds).optional().describe("Only this kind"),
    domain: listFields.domain,
    entity: z.string().min(1).max(2048).optional().describe("Only what describes this entity"),
    tag: z.string().min(1).max(256).optional().describe("Only processes with this tag, and their features"),
    mode: z.enum(searchModes).default("hybrid").describe("By keywords, by meaning (vector), or both"),
    limit: z.number().int().min(1).max(MOST_HITS).default(10).describe("The most hits to return"),
  }),
  output: SearchResult,
  examples: [{ query: "recent revenue", kind: "feature" }, { query: "customer id" }],
  async run(request, context: SearchContext) {
    return (await import("./find.ts")).find(request, context);
  },
  present: ({ hits, total, warnings }) => [
    show.table(
      hits.map((hit) => ({
        ...hit,
        description: hit.description && `${hit.stale ? "(stale) " : ""}${excerpt(hit.description)}`,
      })),
      ["name", "kind", "type", "description"],
      "Nothing fits. Try other words, or see everything with: almanac search '*'",
    ),
    ...(total > hits.length ? [show.text(`${plural(total, "hit")} in all. For more, raise --limit.`)] : []),
    ...show.warnings(warnings),
  ],
});
