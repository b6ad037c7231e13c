import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation, type Operation } from "../../kernel/operation.ts";
import { confirmInput, type PlannedStep, PlanResult, presentPlan } from "../../kernel/plan.ts";
import { sameName } from "../../kernel/text.ts";
import { findDomain } from "../browse/domains.ts";
import { entitiesOf } from "../browse/entities.ts";
import { findEntity } from "../browse/entity-operations.ts";
import { CALENDAR } from "../calendars/calendar.ts";
import { type Definition, type Definitions, isA, type Kind } from "../catalog/definitions.ts";
import { splitName } from "../catalog/names.ts";
import { DATASET } from "../datasets/dataset.ts";
import type { Session } from "../engines/engine.ts";
import { PIPELINE } from "../prep/pipeline.ts";
import { PROCESS } from "../processes/process.ts";
import { domainInput } from "../schemas.ts";
import { SEGMENTS } from "../segments/segments.ts";
import { INGESTION } from "../sources/ingested.ts";
import { SOURCE } from "../sources/source.ts";
import type { StoreContext } from "../store-access.ts";
import { adminOnConfirm, confirmWhole, sessionFor } from "./confirmed.ts";
import { planKeptPurge, planRemoval, subjectOf } from "./remove.ts";
import { planFeatureRemoval } from "./remove-feature.ts";

const RemoveInput = z.strictObject({
  name: z.string().min(1).max(2048).describe("Its name"),
  purge: z.boolean().default(false).describe("Also delete what it stored, for good; it may be removed already"),
  cascade: z.boolean().default(false).describe("Also remove what depends on it"),
  ...confirmInput,
  ...domainInput,
});
type RemoveInput = z.output<typeof RemoveInput>;

const RemoveTableInput = RemoveInput.extend({
  keptOnly: z.boolean().default(false).describe("With purge, delete only the rows that earlier removals set aside"),
});

type Planner<Input> = (db: Session, definitions: Definitions, input: Input) => Promise<PlannedStep[]>;

function defineRemoval<const Name extends string, Schema extends typeof RemoveInput | typeof RemoveTableInput>(
  about: { name: Name; summary: string; description: string; input: Schema; examples: z.input<Schema>[] },
  plan: Planner<z.output<Schema>>,
): Operation<Name, Schema, typeof PlanResult, StoreContext> {
  return defineOperation({
    ...about,
    ...adminOnConfirm,
    description: `${about.description} It only shows its plan until confirmed, and is refused while something depends on it.`,
    positional: ["name"],
    output: PlanResult,
    run: (input, context: StoreContext) =>
      sessionFor(input.confirm, context)(input, async (db, definitions) =>
        confirmWhole(db, await plan(db, definitions, input), input.confirm, context),
      ),
    present: presentPlan,
  });
}

/** What has the name, or else what had it and is not yet purged. */
function findTarget(definitions: Definitions, kind: Kind<unknown>, written: string): Definition {
  return definitions.removedNamed(kind, splitName(written, definitions.domain)) ?? definitions.find(kind, written);
}

/** Plans the removal of the definitions that `find` gives for a name, with how that name is best written. */
function planGroup(
  kind: string,
  find: (definitions: Definitions, written: string) => { name: string; targets: readonly Definition[] },
): Planner<RemoveInput> {
  return async (db, definitions, input) => {
    const { name, targets } = find(definitions, input.name);
    return (await planRemoval(db, definitions, { ...input, subject: subjectOf(kind, name), targets })).steps;
  };
}

function planOne(kind: Kind<unknown>): Planner<RemoveInput> {
  return planGroup(kind.name, (definitions, written) => {
    const target = findTarget(definitions, kind, written);
    return { name: definitions.label(target), targets: [target] };
  });
}

function planWithTable(kind: Kind<unknown>): Planner<z.output<typeof RemoveTableInput>> {
  return (db, definitions, input) => {
    if (!input.keptOnly) return planOne(kind)(db, definitions, input);
    if (input.purge) return planKeptPurge(db, definitions, findTarget(definitions, kind, input.name));
    throw new AlmanacError("INVALID_INPUT", `"keptOnly" narrows a purge. Set "purge" too, or leave it out.`);
  };
}

export const featureRemove = defineRemoval(
  {
    name: "feature.remove",
    summary: "Remove one feature from its process",
    description: "The process gets a new version that excludes the column. Its values stay for knownAt, unless purged.",
    input: RemoveInput,
    examples: [{ name: "spend.orders_30d" }, { name: "orders_30d", purge: true, confirm: true }],
  },
  (db, definitions, input) => planFeatureRemoval(db, definitions, input.name, input),
);

export const processRemove = defineRemoval(
  {
    name: "process.remove",
    summary: "Remove a process",
    description: "Unless purged, its history stays for knownAt, and defining the name again continues it.",
    input: RemoveInput,
    examples: [{ name: "spend" }, { name: "spend", cascade: true, purge: true, confirm: true }],
  },
  planOne(PROCESS),
);

export const entityRemove = defineRemoval(
  {
    name: "entity.remove",
    summary: "Remove all the processes of an entity",
    description: "To delete the history of one key, use entity.erase.",
    input: RemoveInput,
    examples: [{ name: "customer_id" }],
  },
  planGroup("entity", (definitions, written) => {
    const processes = definitions.unpurged().filter((definition) => isA(PROCESS, definition));
    const entity = findEntity(definitions, written, entitiesOf(definitions, processes));
    return { name: definitions.label(entity), targets: entity.processes };
  }),
);

export const datasetRemove = defineRemoval(
  {
    name: "dataset.remove",
    summary: "Remove a snapshot, or a training set kept as a table",
    description:
      "A snapshot's view is dropped. A training set's rows are set aside for dataset.restore, unless purged.",
    input: RemoveTableInput,
    examples: [{ name: "customers_now" }, { name: "train", purge: true, confirm: true }],
  },
  planWithTable(DATASET),
);

export const sourceRemove = defineRemoval(
  {
    name: "source.remove",
    summary: "Remove a source",
    description:
      "Loaded rows are set aside for source.restore, unless purged. A table that Almanac did not make is never touched.",
    input: RemoveTableInput,
    examples: [{ name: "sales" }, { name: "sales", cascade: true, confirm: true }],
  },
  planWithTable(SOURCE),
);

export const calendarRemove = defineRemoval(
  {
    name: "calendar.remove",
    summary: "Remove a calendar",
    description: "Its view is dropped. Runs made at its instants stay.",
    input: RemoveInput,
    examples: [{ name: "month_ends" }],
  },
  planOne(CALENDAR),
);

export const segmentsRemove = defineRemoval(
  {
    name: "segments.remove",
    summary: "Remove a set of segments",
    description: "Its view is dropped.",
    input: RemoveInput,
    examples: [{ name: "countries" }],
  },
  planOne(SEGMENTS),
);

export const ingestionRemove = defineRemoval(
  {
    name: "ingestion.remove",
    summary: "Remove an ingestion job",
    description: "The sources that it filled stay, with their rows and cursors.",
    input: RemoveInput,
    examples: [{ name: "nightly" }],
  },
  planOne(INGESTION),
);

export const prepRemove = defineRemoval(
  {
    name: "prep.remove",
    summary: "Remove a preprocessing pipeline",
    description: "Its versions are kept for prep.restore, unless purged. Views that were made with it go on working.",
    input: RemoveInput,
    examples: [{ name: "scaled" }, { name: "scaled", purge: true, confirm: true }],
  },
  planOne(PIPELINE),
);

export const domainRemove = defineRemoval(
  {
    name: "domain.remove",
    summary: "Remove everything in a domain",
    description: "Each thing goes as it would alone, those that read others first.",
    input: RemoveInput,
    examples: [{ name: "sandbox" }, { name: "sandbox", purge: true, confirm: true }],
  },
  planGroup("domain", (definitions, written) => {
    const all = definitions.unpurged();
    const name = findDomain(
      all.map(({ domain }) => domain),
      written,
    );
    return { name, targets: all.filter(({ domain }) => sameName(domain, name)) };
  }),
);
