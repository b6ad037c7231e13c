import { z } from "zod";
import { findEntry } from "../../core/browse/docs-operation.ts";
import { CatalogView } from "../../core/browse/view.ts";
import type { Definition } from "../../core/catalog/definitions.ts";
import { splitName } from "../../core/catalog/names.ts";
import { domainInput, objectName } from "../../core/schemas.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural, quoteList } from "../../kernel/text.ts";
import { openChat } from "../../models/open-chat.ts";

const misses = z.array(z.object({ name: z.string(), reason: z.string() }));

export const Documented = z.object({
  written: z.number(),
  unchanged: z.number(),
  byPeople: z.number().describe("Texts that a person wrote, which are never touched"),
  due: z.array(z.string()).optional().describe("In a dry run, the texts that would be written"),
  rejected: misses.describe("Texts that were not kept, since they named what is not there"),
  failed: misses.describe("Objects whose SQL could not be read, or for which the endpoint gave no answer"),
  modelCalls: z.number(),
});

function chosenIn(view: CatalogView, names: readonly string[] | undefined, cascade: boolean): Definition[] {
  const { definitions } = view;
  if (!names) return view.listed(definitions.everything());
  const named = names.flatMap(
    (name) =>
      definitions.named(splitName(name, definitions.domain)) ??
      findEntry(definitions, name, undefined).definition ??
      [],
  );
  const reached = cascade ? definitions.graph.withDependents(named) : named;
  return [...new Set([...named.flatMap((definition) => definitions.graph.upstream(definition)), ...reached])];
}

export const docsGenerate = defineOperation({
  name: "docs.generate",
  summary: "Have a chat model describe sources, columns, processes, features and datasets",
  description:
    "It works up the lineage, writes only what is missing or has changed, and never touches a person's text. " +
    "A text that names a table, column or window that is not there is rejected.",
  effect: "write",
  effectOf: ({ dryRun }) => (dryRun ? "read" : "write"),
  job: true,
  positional: ["names"],
  input: z.strictObject({
    names: z
      .array(objectName)
      .min(1)
      .max(10_000)
      .optional()
      .describe("Only these and what they read; everything when left out"),
    cascade: z
      .boolean()
      .default(false)
      .describe("Also write again what is downstream of a description that has changed"),
    plans: z.boolean().default(true).describe("Also write a reading of each process's query plan"),
    force: z.boolean().default(false).describe("Write a model's texts again even if nothing has changed"),
    dryRun: z.boolean().default(false).describe("Only list what is due. This needs no model"),
    ...domainInput,
  }),
  output: Documented,
  examples: [{}, { names: ["spend"], cascade: true }, { dryRun: true }],
  async run({ names, dryRun, domain, ...scope }, context: StoreContext) {
    const { settings, signal } = context;
    const chat = dryRun ? undefined : await openChat(settings);
    const { Desk } = await import("./desk.ts");
    const desk = await CatalogView.read(
      { domain },
      context,
      (view) =>
        new Desk(
          view.definitions,
          chosenIn(view, names, scope.cascade),
          { ...scope, model: settings.model ?? "" },
          context,
        ),
    );
    if (!chat) {
      await desk.survey();
      return { ...desk.tally, modelCalls: 0 };
    }
    const { documentAll } = await import("./graph.ts");
    const failure = desk.waves > 0 && (await documentAll(desk, chat, settings.modelConcurrency, signal));
    const { due: _due, ...tally } = desk.tally;
    if (!failure) return { ...tally, modelCalls: chat.calls };
    throw new AlmanacError(
      "MODEL_UNAVAILABLE",
      `${failure.message} ${plural(tally.written, "text was", "texts were")} kept; repeat the call to do the rest.`,
      failure.details,
    );
  },
  present: ({ written, unchanged, byPeople, due, rejected, failed, modelCalls }) => [
    show.text(
      due
        ? `${plural(due.length, "text is", "texts are")} due${due.length > 0 ? `: ${quoteList(due)}` : ""}.`
        : `Wrote ${plural(written, "text")} in ${plural(modelCalls, "call")} to the model.`,
    ),
    show.text(`${unchanged} up to date, and ${byPeople} by people.`),
    ...show.warnings([...rejected, ...failed].map(({ name, reason }) => `No text for ${name}: ${reason}`)),
  ],
});
