import { z } from "zod";
import { listFields } from "../core/browse/view.ts";
import type { StoreContext } from "../core/store-access.ts";
import { defineOperation } from "../kernel/operation.ts";
import { show } from "../kernel/presentation.ts";
import { plural } from "../kernel/text.ts";
import { excerpt } from "./excerpt.ts";
import { Hit, MOST_HITS, searchKinds } from "./hits.ts";

export const search = defineOperation({
  name: "search",
  summary: "Find features, processes, sources, columns, datasets, calendars, segments and entities by keywords",
  description:
    "Use it to get exact names. It reads names, descriptions, tags, owners and SQL, and copes with word forms, prefixes and typos, but not with synonyms. No hits means that nothing fits those words.",
  effect: "read",
  positional: ["query"],
  input: z.strictObject({
    query: z.string().trim().min(1).max(2000).describe("A few words or a name; * for everything"),
    kind: z.enum(searchKinds).optional().describe("Only this kind"),
    domain: listFields.domain,
    limit: z.number().int().min(1).max(MOST_HITS).default(10).describe("The most hits to return"),
  }),
  output: z.object({ hits: z.array(Hit), total: z.number().describe("How many fit, past the limit too") }),
  examples: [{ query: "recent revenue", kind: "feature" }, { query: "customer id" }],
  async run({ domain, ...query }, context: StoreContext) {
    const { currentIndex } = await import("./current-index.ts");
    return (await currentIndex(domain, context)).search(query);
  },
  present: ({ hits, total }) => [
    show.table(
      hits.map((hit) => ({ ...hit, description: hit.description && excerpt(hit.description) })),
      ["name", "kind", "type", "description"],
      "Nothing fits. Try other words, or see everything with: almanac search '*'",
    ),
    ...(total > hits.length ? [show.text(`${plural(total, "hit")} in all. For more, raise --limit.`)] : []),
  ],
});
