import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import { formatInstant, type Instant, now, parseInstant } from "../../kernel/time.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { PipelineUsed } from "../prep/fitted-on.ts";
import { type PrepFields, prepFields } from "../prep/time/applied.ts";
import {
  columnName,
  columnsOutput,
  domainInput,
  featureNames,
  instantText,
  knownAtText,
  rowsOutput,
  scalar,
  warningsOutput,
} from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import type { ServingCache } from "./cache.ts";
import { answerInSql, openLookUp } from "./look-up.ts";
import { getPrepared } from "./prepared.ts";
import { revisionsOf, STORE_REVISION } from "./revisions.ts";

const KEY_LIMIT = 1_000_000;

export interface ServingContext extends StoreContext {
  readonly cache: ServingCache;
}

/** Whether a call names features and no pipeline. */
function isPlain<Input extends PrepFields & { features?: string[] | undefined }>(
  input: Input,
): input is Input & { features: string[] } {
  return input.features !== undefined && input.prep === undefined && input.prepVersion === undefined;
}

let lastSpelled = { at: 0n, text: formatInstant(0n) };

/** Spelling an instant is a tenth of a look-up in memory, and many of those share a millisecond. */
function spelled(at: Instant): string {
  if (at !== lastSpelled.at) lastSpelled = { at, text: formatInstant(at) };
  return lastSpelled.text;
}

export const featureGet = defineOperation({
  name: "feature.get",
  summary: "Read feature values for given keys, now or at a past instant",
  description: "Gives one row per key, in order, with the values that a training set would have for the same instant.",
  effect: "read",
  positional: ["features"],
  input: z.strictObject({
    features: featureNames.optional(),
    keys: z.array(byName(columnName, scalar)).max(KEY_LIMIT).describe("The entities, each as key column to value"),
    asOf: instantText.optional().describe("The instant; now when left out"),
    knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
    ...prepFields,
    ...domainInput,
  }),
  output: z.object({
    columns: columnsOutput,
    rows: rowsOutput,
    asOf: z.string(),
    knownAt: z.string(),
    prep: PipelineUsed.omit({ fittedOn: true }).optional(),
    warnings: warningsOutput,
  }),
  examples: [{ features: ["spend_30d"], keys: [{ customer_id: 17850 }], asOf: "2011-02-01" }],
  async run(input, { store, cache }: ServingContext) {
    const asOf = input.asOf === undefined ? undefined : parseInstant(input.asOf);
    const knownAt = input.knownAt ?? "now";
    if (!isPlain(input)) {
      return store.read(input, async (db, definitions) => {
        const at = asOf ?? now();
        return { ...(await getPrepared(db, definitions, input, at)), asOf: formatInstant(at), knownAt };
      });
    }
    const cached = input.knownAt === undefined && cache.mayServe(asOf);
    // The marker is taken before anything is read, so a write in between can only outdate it.
    const marker = cached && cache.inUse ? await store.engine.marker(STORE_REVISION) : undefined;
    let at = asOf ?? now();
    const { columns, rows, warnings } =
      cache.answer(input, marker, at) ??
      (await store.read(input, async (db, definitions) => {
        at = asOf ?? now();
        const revisions = cached ? await revisionsOf(db, definitions) : undefined;
        const lookUp = await openLookUp(db, definitions, input.features, await knowledgeOf(db, input.knownAt));
        const answer = await answerInSql(db, lookUp, input.keys, at);
        if (revisions)
          await cache.learn(db, { request: input, lookUp, answer, at, marker, revisions, current: asOf === undefined });
        return answer;
      }));
    return { columns, rows, asOf: spelled(at), knownAt, warnings };
  },
  present: ({ columns, rows, asOf, warnings }) => [
    show.table(
      rows,
      columns.map(({ name }) => name),
    ),
    show.text(`As of ${asOf}.`),
    ...show.warnings(warnings),
  ],
});
