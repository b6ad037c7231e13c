import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { domainInput, objectName } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { Lineage } from "./graph.ts";
import type { Node } from "./node.ts";
import { recordLineage } from "./record.ts";
import { findSpot, gapsOutput, gapWarnings, spellGaps } from "./spot.ts";
import { type Gap, upstream } from "./walk.ts";

export const lineageRebuild = defineOperation({
  name: "lineage.rebuild",
  summary: "Trace objects again, and record what other tools have changed",
  description:
    "Lineage is always shown as it is now, and each definition records its own. This adds to its history the views " +
    "that were made, edited or dropped outside Almanac, also those that nothing reads.",
  effect: "write",
  positional: ["names"],
  input: z.strictObject({
    names: z.array(objectName).min(1).max(10_000).optional().describe("Objects or views; all of them when left out"),
    ...domainInput,
  }),
  output: z.object({
    traced: z.number(),
    changes: z.array(z.object({ kind: z.string(), name: z.string(), change: z.string() })),
    unknown: gapsOutput,
  }),
  examples: [{}, { names: ["spend", "paid_orders"] }],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const lineage = await Lineage.open(db, definitions, { afresh: true });
      const nodes = new Set<Node>(input.names ? [] : await lineage.everything());
      for (const name of input.names ?? []) nodes.add((await findSpot(lineage, name)).node);
      const gaps: Gap[] = [];
      for (const node of nodes) gaps.push(...(await upstream(lineage, { node }, { depth: 1 })).gaps);
      const changes = await recordLineage(db, lineage, [...nodes], input.names ? "rebuild" : "full rebuild");
      return { traced: nodes.size, changes, unknown: spellGaps(gaps) };
    }),
  present: ({ traced, changes, unknown }) => [
    show.text(`Traced ${plural(traced, "object")}.`),
    show.table(changes, ["kind", "name", "change"], "Nothing had changed."),
    ...show.warnings(gapWarnings(unknown)),
  ],
});
