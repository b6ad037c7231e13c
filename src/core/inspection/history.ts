import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageInput, pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { now } from "../../kernel/time.ts";
import { typeKinds } from "../engines/dialect.ts";
import { valueOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import {
  featureField,
  keyField,
  knowledgeFields,
  openSubject,
  PeriodOutput,
  periodOutput,
  readingOutput,
  spellValue,
} from "./subject.ts";

export const featureHistory = defineOperation({
  name: "feature.history",
  summary: "List one entity's values of a feature through time, newest first",
  description: "The periods cover all time. Where no value is stored, the status says why.",
  effect: "read",
  positional: ["feature"],
  input: z.strictObject({ feature: featureField, key: keyField, ...pageInput, ...knowledgeFields }),
  output: z.object({
    feature: z.string(),
    type: z.string(),
    kind: z.enum(typeKinds),
    key: z.record(z.string(), valueOutput),
    periods: z.array(PeriodOutput.extend(readingOutput)),
    ...pageOutput,
  }),
  examples: [{ feature: "spend_30d", key: { customer_id: 17850 } }],
  run: (input, { store }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      if (input.knownAt === "spine") {
        throw new AlmanacError("INVALID_INPUT", `There is no spine here. Give knownAt a time or a run's id.`);
      }
      const { history, about } = await openSubject(db, definitions, input, now());
      const [periods, page] = paginate((await history.periods()).toReversed(), input);
      return {
        ...about,
        kind: db.dialect.kindOf(about.type),
        periods: periods.map((period) => ({ ...periodOutput(period), value: period.value, status: period.status })),
        ...page,
      };
    }),
  present: ({ periods, ...page }) => [
    show.table(
      periods.map((period) => ({ from: period.from ?? "", to: period.to ?? "", value: spellValue(period) })),
      ["from", "to", "value"],
    ),
    ...showPage(page),
  ],
});
