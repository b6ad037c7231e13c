import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { show } from "../../../kernel/presentation.ts";
import { safeJson } from "../../../kernel/safe-text.ts";
import { statusOf } from "../../catalog/change.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../../docs/descriptions.ts";
import { changeOutput, domainInput, objectName, warningsOutput } from "../../schemas.ts";
import type { StoreContext } from "../../store-access.ts";
import { findPipeline, loadFitted } from "../pipeline.ts";
import { hashOf, pipelineChange } from "../save.ts";
import { checkFitted } from "./check.ts";
import { documentOf, parseDocument, readDocument } from "./document.ts";
import { effectOfOut, versionInput, writerFor } from "./text-output.ts";

const anyObject = z.record(z.string(), z.unknown());
const identity = { name: z.string(), version: z.number(), hash: z.string() };

export const prepExport = defineOperation({
  name: "prep.export",
  summary: "Export a fitted pipeline as JSON, which any store on any engine can import",
  description: 'It goes to the file "out", or is returned. It holds the fitted values, categories among them.',
  effect: "write",
  effectOf: effectOfOut,
  positional: ["name", "out"],
  input: z.strictObject({
    ...versionInput,
    out: z.string().min(1).max(4096).optional().describe("A .json file to write"),
  }),
  output: z.object({ ...identity, path: z.string().optional(), pipeline: anyObject.optional() }),
  examples: [{ name: "scaled", out: "scaled.json" }],
  async run(input, context: StoreContext) {
    const write = writerFor(input.out, ".json", context);
    const { pipeline, ...about } = await context.store.read(input, async (db, definitions) => {
      const found = findPipeline(definitions, input.name, input.version);
      const description = (await loadDescriptions(db)).get(docKey(found));
      const document = documentOf(found, await loadFitted(db, found), description);
      return { name: definitions.label(found), version: found.version, hash: found.spec.hash, pipeline: document };
    });
    return { ...about, ...(write ? { path: await write(`${safeJson(pipeline, 2)}\n`) } : { pipeline }) };
  },
  present: ({ name, version, path, pipeline }) => [
    pipeline ? show.lines([safeJson(pipeline, 2)]) : show.text(`Wrote version ${version} of ${name} to ${path}.`),
  ],
});

export const prepImport = defineOperation({
  name: "prep.import",
  summary: "Add an exported pipeline, with its fitted values",
  description: "It is checked in full first. Under a name that is taken, it becomes that pipeline's next version.",
  effect: "write",
  positional: ["file"],
  input: z.strictObject({
    file: z.string().min(1).max(4096).optional().describe("A .json file that prep.export wrote"),
    pipeline: anyObject.optional().describe("In place of a file, what prep.export returned as pipeline"),
    name: objectName.optional().describe("The name that it had, when left out"),
    allowSql: z.boolean().default(false).describe("Accept steps that hold SQL of their own. Read it first"),
    ...domainInput,
  }),
  output: z.object({ ...identity, status: changeOutput, warnings: warningsOutput }),
  examples: [{ file: "scaled.json" }, { file: "scaled.json", name: "scaled_prod" }],
  async run(input, { store, paths }: StoreContext) {
    if ((input.file === undefined) === (input.pipeline === undefined))
      throw new AlmanacError("INVALID_INPUT", `Give either "file" or "pipeline".`);
    const given = input.file === undefined ? input.pipeline : await readDocument(paths.resolve(input.file));
    const document = parseDocument(given);
    return store.write(input, async (db, definitions) => {
      const fitted = await checkFitted(db, document, input.allowSql);
      const { name = document.name } = input;
      const change = pipelineChange(db, definitions, { name, fitted, fittedOn: document.fittedOn, imported: true });
      const { definition } = change;
      const [descriptions, key] = [await loadDescriptions(db), docKey(definition)];
      const edits = descriptions.get(key) ? [] : descriptionEdits(descriptions, [[key, document.description]]);
      await db.transaction(async () => {
        await change.save(db, definitions.with(definition));
        await saveDescriptions(db, edits);
      });
      const isEdited = document.hash !== hashOf(fitted);
      return {
        name: definitions.label(definition),
        version: definition.version,
        hash: definition.spec.hash,
        status: statusOf(change),
        warnings: isEdited ? [`It was edited after its export: its hash was ${document.hash}.`] : [],
      };
    });
  },
  present: ({ name, version, status, warnings }) => [
    show.text(
      `${status === "unchanged" ? "The store has it already, as" : "Imported it as"} version ${version} of ${name}.`,
    ),
    ...show.warnings(warnings),
  ],
});
