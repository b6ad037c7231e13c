import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { isKnown } from "../history/holds.ts";
import { TODAY } from "../history/knowledge.ts";
import { keyNames, valuesTable } from "../history/values-table.ts";
import { columnsOutput, domainInput, valueOutput } from "../schemas.ts";
import { openLookUp } from "../serving/look-up.ts";
import { id, sql } from "../sql/fragment.ts";
import { readWithinTimeout, type StoreContext } from "../store-access.ts";
import { featureField, onlyFeature } from "./subject.ts";

export const featureExamples = defineOperation({
  name: "feature.examples",
  summary: "Give keys to try: the entities that have had the most values of a feature",
  effect: "read",
  positional: ["feature"],
  input: z.strictObject({
    feature: featureField,
    limit: z.number().int().min(1).max(100).default(5).describe("How many entities to give"),
    ...domainInput,
  }),
  output: z.object({
    keys: columnsOutput,
    entities: z.array(
      z.object({
        key: z.record(z.string(), valueOutput),
        values: z.number().describe("How many different values it has had, NULL aside"),
      }),
    ),
  }),
  examples: [{ feature: "spend_30d" }],
  run: (input, context: StoreContext) =>
    readWithinTimeout(context, input.domain, async (db, definitions) => {
      const { selection } = await openLookUp(db, definitions, [input.feature], TODAY);
      const { process, feature } = onlyFeature(definitions, input.feature, selection.features);
      const { reader } = required(selection.participants[0], "a participant");
      const names = keyNames(process).map((name) => id(name));
      const counted = sql`select ${names}, count(distinct ${reader.stored(feature, "v").value}) as kinds, count(*) as periods
        from ${valuesTable(process)} as v where ${isKnown("v", sql`${reader.timeline.head}`)} group by ${names}`;
      const { rows } = await db.query(
        db.dialect.firstRows(
          sql`select kinds, ${names} from (${counted}) as c order by kinds desc, periods desc, ${names}`,
          input.limit,
        ),
      );
      const keys = process.spec.keys.map(({ name, type }) => ({ name, type }));
      const entities = rows.map(([values, ...key]) => ({
        key: Object.fromEntries(keys.map(({ name }, index) => [name, key[index] ?? null])),
        values: Number(values),
      }));
      return { keys, entities };
    }),
  present: ({ entities }) => [show.table(entities, ["key", "values"], "No entity has a value yet.")],
});
