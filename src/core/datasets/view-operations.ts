import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { CALENDAR } from "../calendars/calendar.ts";
import { type Change, statusOf } from "../catalog/change.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { changeOutput, columnsOutput, domainInput, objectName } from "../schemas.ts";
import { sql, table } from "../sql/fragment.ts";
import type { StoreContext } from "../store-access.ts";
import { DATASET, type DatasetSpec, isView } from "./dataset.ts";
import {
  HistoryInput,
  joinField,
  momentFields,
  planHistory,
  planSnapshot,
  planView,
  SnapshotInput,
  windowFields,
  windowOf,
} from "./plan-view.ts";
import { selectedIn } from "./views.ts";

const ViewOutput = z.object({ name: z.string(), version: z.number(), status: changeOutput, columns: columnsOutput });
type ViewOutput = z.infer<typeof ViewOutput>;

function saveView<Input extends { readonly domain?: string | undefined }>(
  plan: (db: Session, definitions: Definitions, input: Input) => Promise<Change<DatasetSpec>>,
): (input: Input, context: StoreContext) => Promise<ViewOutput> {
  return (input, { store }) =>
    store.write({ domain: input.domain }, async (db, definitions) => {
      const change = await plan(db, definitions, input);
      const { definition: dataset } = change;
      await db.transaction(() => change.save(db, definitions.with(dataset)));
      const columns = await db.describe(sql`select * from ${table(dataset.spec.table)}`);
      return { name: definitions.label(dataset), version: dataset.version, status: statusOf(change), columns };
    });
}

function presentView({ name, status, columns }: ViewOutput): Block[] {
  return [
    show.text(
      status === "unchanged"
        ? `The dataset ${name} is unchanged.`
        : `Defined the dataset ${name}, a view with these columns.`,
    ),
    show.table(columns, ["name", "type"]),
  ];
}

export const datasetSnapshot = defineOperation({
  name: "dataset.snapshot",
  summary: "Define a view of features side by side at one instant",
  description:
    'It has one row per entity or, with "onto", per row of a table. The view lives in the database, where sql.query and ' +
    "any other tool can read it. New runs show in it at once.",
  effect: "write",
  positional: ["name"],
  input: SnapshotInput,
  output: ViewOutput,
  examples: [
    { name: "customers_now", features: ["spend_30d", "spend_30d_LAG_1MO as spend_before"] },
    { name: "customers_february", features: ["spend"], at: "2011-02-01" },
  ],
  run: saveView(planSnapshot),
  present: presentView,
});

export const datasetHistory = defineOperation({
  name: "dataset.history",
  summary: "Define a view of features through time, one row per entity and period",
  description: "Each row holds from valid_from, included, to valid_to, excluded. Equal neighbours are merged.",
  effect: "write",
  positional: ["name"],
  input: HistoryInput,
  output: ViewOutput,
  examples: [
    { name: "spend_q1", features: ["spend"], start: "2011-01-01", duration: "3 months" },
    { name: "spend_last_year", features: ["spend_30d"], duration: "12 months", delay: "1 day" },
  ],
  run: saveView(planHistory),
  present: presentView,
});

const RebuildInput = z.strictObject({
  name: objectName.describe("A snapshot or a history"),
  as: objectName.optional().describe("A name for the result; without one, the dataset itself changes"),
  ...momentFields,
  history: z.boolean().default(false).describe("Make it a history, of all time unless a window is given"),
  ...windowFields,
  join: joinField.optional(),
  ...domainInput,
});

function planRebuild(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof RebuildInput>,
): Promise<Change<DatasetSpec>> {
  const original = definitions.find(DATASET, input.name);
  const { spec } = original;
  const { at, calendar, history, start, end, duration, delay, processVersions } = input;
  const [moment, windowed] = [
    (at ?? calendar) !== undefined,
    history || (start ?? end ?? duration ?? delay ?? processVersions) !== undefined,
  ];
  if (spec.prep && !spec.receipt)
    throw new AlmanacError(
      "INVALID_INPUT",
      `"${input.name}" is made by a pipeline. Make it again with: almanac prep transform`,
    );
  if (!isView(original))
    throw new AlmanacError("INVALID_INPUT", `"${input.name}" is a table that was written once. Join its spine again.`);
  if (windowed && (moment || spec.onto !== undefined)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `A history has a window, and neither an instant nor "onto". Give the one or the other.`,
    );
  }
  if (input.as !== undefined && definitions.claim(DATASET, input.as).current) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The dataset "${input.as}" exists. Choose another name, or rebuild that one.`,
    );
  }
  const followed =
    spec.calendar === undefined ? undefined : definitions.label(definitions.byId(CALENDAR, spec.calendar));
  const kept = { at: spec.at, calendar: followed, window: spec.window };
  const time = windowed ? { window: windowOf(input) } : moment ? { at, calendar } : kept;
  const refs = selectedIn(definitions, original).map((ref) => ({ ...ref, alias: ref.column }));
  const { onto, keys, join = "outer" } = spec;
  return planView(
    db,
    definitions,
    { name: input.as ?? input.name, onto, keys, join: input.join ?? join, ...time },
    refs,
  );
}

export const datasetRebuild = defineOperation({
  name: "dataset.rebuild",
  summary: "Show a dataset's own features and columns at another time",
  description: 'An instant ("now" too) or a calendar makes it a snapshot, and a window a history.',
  effect: "write",
  positional: ["name"],
  input: RebuildInput,
  output: ViewOutput,
  examples: [{ name: "customers_now", as: "customers_march", at: "2011-03-01" }],
  run: saveView(planRebuild),
  present: presentView,
});
