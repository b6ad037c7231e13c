import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageInput, pageOutput, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { parseInstant } from "../../kernel/time.ts";
import { confirmations } from "../history/confirmations.ts";
import { isKnown, knownEnd } from "../history/holds.ts";
import { TODAY } from "../history/knowledge.ts";
import { HistoryReader } from "../history/read.ts";
import { Layout } from "../history/values-table.ts";
import { domainInput, instantText, objectName, valueOutput } from "../schemas.ts";
import { id, instant, type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { PROCESS } from "./process.ts";

const INSTANTS_SHOWN = 50;

/** For each entity that ever had values by `at`: its keys and `confirmed_at`. */
function lastConfirmed(layout: Layout, reader: HistoryReader, at: Sql): Sql {
  const { keys, select } = confirmations(reader.process, reader.lives);
  const byThen = sql`(select * from (${select}) as c where confirmed_at <= ${at})`;
  if (keys.length > 0)
    return sql`select ${layout.keys()}, max(confirmed_at) as confirmed_at from ${byThen} as c group by ${layout.keys()}`;
  // Each run confirms every entity that it leaves with values, so the last one before an entity's end did.
  const head = sql`${reader.timeline.head}`;
  const ends = sql`(select ${layout.keys()}, max(${knownEnd("v", head)}) as ends from ${layout.values} as v
    where ${isKnown("v", head)} and valid_from <= ${at} group by ${layout.keys()})`;
  return sql`select ${layout.keys("e")}, l.confirmed_at from ${ends} as e join (
      select d.ends, max(c.confirmed_at) as confirmed_at
      from (select distinct ends from ${ends} as e) as d join ${byThen} as c on c.confirmed_at < d.ends group by d.ends
    ) as l on l.ends = e.ends`;
}

export const processConfirmed = defineOperation({
  name: "process.confirmed",
  summary: "Show when each entity was last returned by a process, changed or not",
  description: "The entities that have gone longest without it come first.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    name: objectName.describe("The process"),
    asOf: instantText.optional().describe("The instant to look back from; now when left out"),
    before: instantText.optional().describe("Only entities last confirmed before this"),
    ...pageInput,
    ...domainInput,
  }),
  output: z.object({
    instants: z
      .array(z.object({ confirmedAt: z.string(), entities: z.number() }))
      .describe("The latest, with how many entities each was the last for"),
    entities: z.array(z.object({ key: z.record(z.string(), valueOutput), confirmedAt: z.string() })),
    ...pageOutput,
  }),
  examples: [{ name: "spend", before: "2011-03-01", limit: 20 }],
  run: (input, { store, startedAt }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const process = definitions.find(PROCESS, input.name);
      const reader = required(
        (await HistoryReader.open(db, definitions, [process], TODAY)).get(process.id),
        "a reader",
      );
      const layout = new Layout(db.dialect, definitions, process);
      const all = lastConfirmed(
        layout,
        reader,
        instant(input.asOf === undefined ? startedAt : parseInstant(input.asOf)),
      );
      const only = input.before === undefined ? sql`1 = 1` : sql`confirmed_at < ${instant(parseInstant(input.before))}`;
      const total = await db.stage("almanac_confirmed", sql`select * from (${all}) as a where ${only}`);
      const counts = sql`select confirmed_at as "confirmedAt", count(*) as entities from ${id("almanac_confirmed")} group by confirmed_at order by 1 desc`;
      const instants = await selectRows<{ confirmedAt: string; entities: number }>(
        db,
        db.dialect.firstRows(counts, INSTANTS_SHOWN),
      );
      const end = input.offset + input.limit;
      const { rows } = await db.query(
        db.dialect.firstRows(
          sql`select confirmed_at, ${layout.keys()} from ${id("almanac_confirmed")} order by confirmed_at, ${layout.keys()}`,
          end,
        ),
      );
      const entities = rows.slice(input.offset).map(([confirmedAt, ...key]) => ({
        key: Object.fromEntries(process.spec.keys.map(({ name }, index) => [name, key[index] ?? null])),
        confirmedAt: confirmedAt as string,
      }));
      return { instants, entities, total, ...(end < total && { nextOffset: end }) };
    }),
  present: ({ instants, entities, ...page }) => [
    show.table(instants, ["confirmedAt", "entities"], "No entity has been confirmed."),
    ...(entities.length === 0 ? [] : [show.table(entities, ["key", "confirmedAt"])]),
    ...showPage(page),
  ],
});
