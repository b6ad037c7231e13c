import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { sameName } from "../../kernel/text.ts";
import { docKey, planKey } from "../docs/descriptions.ts";
import { ObjectDefinition } from "../docs/reading/schema.ts";
import { Health, healthOf } from "../processes/health.ts";
import { PROCESS, settingFields, settingsOf } from "../processes/process.ts";
import { MadeBy, spellMadeBy } from "../processes/rewrites.ts";
import { definitionOutput, relativesOutput, type Scalar, valueOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { describedFields, describedOutput, withMarks } from "./described.ts";
import { CatalogView, listFields, ShowInput, spellRelatives } from "./view.ts";

export const runSpanOutput = {
  instants: z.number().describe("How many instants have a run"),
  firstRunAt: z.string().optional(),
  lastRunAt: z.string().optional(),
};

/** Times and values are stored as text and JSON, so they come back plainer than they may be given. */
const settingsOutput = {
  ...settingFields,
  start: z.string().optional(),
  metadata: z.record(z.string(), valueOutput as z.ZodType<Scalar>).optional(),
};

export function spellSpan({ instants, firstRunAt, lastRunAt }: z.infer<z.ZodObject<typeof runSpanOutput>>): string {
  if (instants === 0) return "not yet";
  return instants === 1 ? `at ${lastRunAt}` : `at ${instants} instants, from ${firstRunAt} to ${lastRunAt}`;
}

export const processList = defineOperation({
  name: "process.list",
  summary: "List the processes",
  effect: "read",
  input: z.strictObject({
    tag: z.string().optional().describe("Only those with this tag"),
    owner: z.string().optional().describe("Only this owner's"),
    health: z.boolean().default(false).describe("Add whether each is failing, out of date or behind. Not with knownAt"),
    ...listFields,
  }),
  output: z.object({
    processes: z.array(
      z.object({
        ...definitionOutput,
        entity: z.array(z.string()),
        features: z.number(),
        every: z.string().optional(),
        ...runSpanOutput,
        ...Health.partial().shape,
      }),
    ),
    ...pageOutput,
  }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const has = (labels: readonly string[] = [], wanted?: string): boolean =>
        wanted === undefined || labels.some((label) => sameName(label, wanted));
      const matching = view.definitions
        .all(PROCESS)
        .filter(({ spec }) => has(spec.tags, input.tag) && has(spec.owners, input.owner));
      const [listed, page] = paginate(view.listed(matching), input);
      const spanOf = await view.runSpans(listed);
      const isJudged = input.health && view.upTo === undefined;
      const health = isJudged ? await healthOf(view.db, view.definitions, listed, context.startedAt) : undefined;
      const processes = listed.map((process) => ({
        ...view.summary(process),
        entity: process.spec.keys.map(({ name }) => name),
        features: process.spec.features.length,
        every: process.spec.every,
        ...spanOf(process.id),
        ...health?.get(process.id),
      }));
      return { processes, ...page };
    }),
  present: ({ processes, ...page }) => [
    show.table(
      processes.map((process) => ({ ...process, entity: process.entity.join(", ") })),
      [
        "name",
        "entity",
        "features",
        "version",
        "lastRunAt",
        ...(processes[0]?.health ? (["health"] as const) : []),
        "description",
      ],
      "No processes yet. Add one with: almanac process define",
    ),
    ...showPage(page),
  ],
});

export const processShow = defineOperation({
  name: "process.show",
  summary: "Show a process's SQL, features, inputs, versions and runs",
  effect: "read",
  positional: ["name"],
  input: ShowInput,
  output: z.object({
    ...definitionOutput,
    ...describedOutput,
    definition: ObjectDefinition,
    plan: z.object(describedOutput).optional().describe("A model's reading of its query plan"),
    sql: z.string(),
    ...settingsOutput,
    entity: z.array(z.object({ name: z.string(), type: z.string(), substitute: valueOutput.optional() })),
    features: z.array(
      z.object({
        name: z.string(),
        type: z.string(),
        default: valueOutput.optional(),
        ...describedOutput,
      }),
    ),
    inputs: relativesOutput,
    usedBy: relativesOutput,
    versions: z.array(
      z.object({ version: z.number(), definedAt: z.string(), sql: z.string(), madeBy: MadeBy.optional() }),
    ),
    ...runSpanOutput,
  }),
  examples: [{ name: "spend" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const process = view.definitions.find(PROCESS, input.name);
      const { sql, keys, features, undeclared } = process.spec;
      return {
        ...view.summary(process),
        ...view.described(docKey(process)),
        definition: await (await view.reader()).process(process),
        plan: view.descriptions.get(planKey(process)) === undefined ? undefined : view.described(planKey(process)),
        sql,
        ...settingsOf(process),
        entity: [...keys],
        features: features.map(({ name, type, default: fallback }) => ({
          name,
          type,
          default: fallback,
          ...view.described(docKey(process, name)),
        })),
        inputs: [...view.inputs(process), ...undeclared.map((name) => ({ kind: "table", name }))],
        usedBy: view.readers(process),
        versions: view.definitions
          .versions(process)
          .map((v) => ({ version: v.version, definedAt: v.committedAt, sql: v.spec.sql, madeBy: v.spec.madeBy })),
        ...(await view.runSpans([process]))(process.id),
      };
    }),
  present: (process) => [
    show.fields({
      process: process.name,
      ...describedFields(process),
      definition: process.definition.text,
      plan: process.plan && withMarks(process.plan).description,
      version: `${process.version}, defined ${process.definedAt}`,
      "made by": process.versions.slice(-1).flatMap(({ madeBy }) => (madeBy ? spellMadeBy(madeBy) : []))[0],
      entity: process.entity.map(({ name, type }) => `${name} ${type}`),
      reads: spellRelatives(process.inputs),
      ...settingsOf({ spec: { ...process, setup: undefined } }),
      "used by": spellRelatives(process.usedBy),
      computed: spellSpan(process),
    }),
    show.table(process.features.map(withMarks), ["name", "type", "default", "description"]),
    ...[...(process.setup ?? []), process.sql].map(show.sql),
  ],
});
