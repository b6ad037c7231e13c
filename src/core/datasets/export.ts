import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { formatBriefly, type Instant, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { domainInput, featureNames, instantText, knownAtText, objectName, warningsOutput } from "../schemas.ts";
import { anyOf, countWhere, id, instant, sql, table } from "../sql/fragment.ts";
import { Ordered } from "../sql/order.ts";
import { countRows } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { firstOf, neverRunWarning } from "./coverage.ts";
import { DATASET } from "./dataset.ts";
import {
  destinationInput,
  destinationOutput,
  effectOfDestination,
  handOut,
  type Product,
  showDelivery,
} from "./destination.ts";
import { historySelect } from "./history-view.ts";
import { checkOneEntity, fixed, joinField, windowFields, windowOf } from "./plan-view.ts";
import { featuresKnown, nameColumns } from "./requested.ts";
import { keysOf, type Participant, Selection } from "./selection.ts";
import { snapshotSelect } from "./views.ts";

const selectionFields = {
  features: featureNames.optional(),
  at: instantText.optional().describe("The instant of a snapshot; now unless given"),
  history: z.boolean().optional().describe("Give a history, of all time unless a window is given"),
  ...windowFields,
  join: joinField.optional(),
  knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
};

const ExportInput = z.strictObject({
  name: objectName.optional().describe('A dataset. Without one, "features" says what to read'),
  ...selectionFields,
  out: destinationInput.out,
  ifExists: destinationInput.ifExists.describe("On a server, what to do when the file exists"),
  limit: destinationInput.limit.describe('Without "out", the most rows to return'),
  ...domainInput,
});
type ExportInput = z.output<typeof ExportInput>;

const ExportOutput = z
  .object({
    ...destinationOutput,
    processes: z
      .array(z.object({ process: z.string(), offset: z.string().optional(), withValues: z.number() }))
      .describe('With "features": the rows in which any feature of each process is not NULL'),
    warnings: warningsOutput,
  })
  .omit({ into: true });
type Rows = Omit<Product<z.output<typeof ExportOutput>>, "listing">;

async function datasetRows(db: Session, definitions: Definitions, name: string): Promise<Rows> {
  const from = table(definitions.find(DATASET, name).spec.table);
  const select = sql`select * from ${from}`;
  const columns = await db.describe(select);
  return {
    select,
    columns,
    summary: async (written) => {
      const rowCount = written?.rows ?? (await countRows(db, from));
      return { rowCount, columns, processes: [], warnings: [] };
    },
  };
}

/** @param at - The instant of a snapshot, where that is fixed. */
function warningOf({ reader, offset }: Participant, process: string, withValues: number, at?: Instant): string[] {
  const [first, last] = [firstOf(reader), reader.timeline.spans.at(-1)?.run.at];
  if (first === undefined) return [neverRunWarning(process)];
  const runs = `Its values begin at ${formatBriefly(first)}, and its last run is at ${formatBriefly(last ?? first)}.`;
  if (withValues === 0) return [`No row has a value of "${process}"${offset ? ` at ${offset.label}` : ""}. ${runs}`];
  return at !== undefined && last !== undefined && at > last && !offset
    ? [`The values of "${process}" are those of its last run, at ${formatBriefly(last)}.`]
    : [];
}

async function featureRows(db: Session, definitions: Definitions, names: string[], input: ExportInput): Promise<Rows> {
  const { start, end, duration, delay, processVersions } = input;
  const windowed = input.history === true || (start ?? end ?? duration ?? delay ?? processVersions) !== undefined;
  if (windowed && input.at !== undefined) {
    throw new AlmanacError("INVALID_INPUT", `A history has a window, and no instant. Give the one or the other.`);
  }
  const knowledge = await knowledgeOf(db, input.knownAt);
  if (knowledge === "spine") {
    throw new AlmanacError("INVALID_INPUT", `Only dataset.join has a spine. Give knownAt a run or a time.`);
  }
  const refs = await featuresKnown(db, definitions, names, knowledge);
  checkOneEntity(db, definitions, refs);
  const [keys, inner] = [keysOf(refs), input.join === "inner"];
  const order = [...keys.map(({ name }) => name), ...(windowed ? ["valid_from", "valid_to"] : [])];
  const selection = await Selection.open(db, definitions, nameColumns(definitions, refs, order), knowledge);
  const given = fixed(input.at);
  const at = given === undefined ? undefined : parseInstant(given);
  const rows = windowed
    ? historySelect(db.dialect, selection, keys, windowOf(input), inner)
    : snapshotSelect(selection, keys, at === undefined ? db.dialect.currentInstant : instant(at), inner);
  const select = new Ordered(
    sql`select * from (${rows}) as r`,
    order.map((name) => id(name)),
  );
  const columns = await db.describe(select.rows);
  const { participants } = selection;
  const counts = participants.map((participant) =>
    countWhere(anyOf(selection.featuresOf(participant).map(({ column }) => sql`${id(column)} is not null`))),
  );
  const summary: Rows["summary"] = async () => {
    const counted = await db.query(sql`select count(*), ${counts} from (${rows}) as r`);
    const [rowCount = 0, ...filled] = (counted.rows[0] ?? []).map(Number);
    const warnings: string[] = [];
    const processes = participants.map((participant, index) => {
      const [process, withValues] = [definitions.label(participant.reader.process), filled[index] ?? 0];
      warnings.push(...warningOf(participant, process, withValues, at));
      return { process, offset: participant.offset?.label, withValues };
    });
    return { rowCount, columns, processes, warnings: [...new Set(warnings)] };
  };
  return { select, columns, summary };
}

export const datasetExport = defineOperation({
  name: "dataset.export",
  summary: "Write the rows of a dataset to a file, or those of a snapshot or a history without defining it",
  description: 'Without "out", the first rows are returned. Nothing in the store changes.',
  effect: "write",
  effectOf: effectOfDestination,
  job: true,
  positional: ["name"],
  input: ExportInput,
  output: ExportOutput,
  examples: [
    { name: "customers_now", out: "customers.csv" },
    { features: ["spend"], at: "2011-02-01", out: "february.parquet" },
    { features: ["spend_30d"], history: true, limit: 5 },
  ],
  run: (input, context: StoreContext) =>
    handOut(input, context, [], (db, definitions) => {
      const { name, features } = input;
      const selects = Object.entries(input).some(([field, value]) => field in selectionFields && value !== undefined);
      if (name !== undefined && !selects) return datasetRows(db, definitions, name);
      if (name === undefined && features) return featureRows(db, definitions, features, input);
      throw new AlmanacError(
        "INVALID_INPUT",
        `Give a dataset's "name" alone, or "features" with their time. To move a dataset in time: almanac dataset rebuild`,
      );
    }),
  present: ({ processes, warnings, ...delivered }) => [
    ...showDelivery(delivered, "--out"),
    ...(processes.length > 0 ? [show.table(processes, ["process", "offset", "withValues"])] : []),
    ...show.warnings(warnings),
  ],
});
