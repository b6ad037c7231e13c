import { z } from "zod";
import { sameName } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { DATASET } from "../datasets/dataset.ts";
import type { ViewStates } from "../lineage/view-history.ts";
import { PROCESS } from "../processes/process.ts";
import { SOURCE } from "../sources/source.ts";
import { type Descriptions, readDocKey } from "./descriptions.ts";

export const Provenance = z.object({
  writer: z.enum(["person", "assistant", "model"]),
  author: z.string().optional().describe("The person's or the model's name"),
  at: z.string(),
  version: z.number().optional().describe("The version of the definition that it was written about"),
  stale: z
    .boolean()
    .describe("Whether what it describes has been defined differently since, or a view under it edited"),
});
export type Provenance = z.infer<typeof Provenance>;

/** What a description is about. Layout, cadence, owners and a sibling column are no part of it. */
export function substanceOf(definition: Definition, column: string | undefined): unknown {
  const isMeant = ({ name }: { readonly name: string }): boolean => sameName(name, column ?? name);
  if (isA(PROCESS, definition)) return definition.spec.features.filter(isMeant).map(({ name, shape }) => [name, shape]);
  if (isA(DATASET, definition)) return { ...definition.spec, receipt: undefined };
  if (!isA(SOURCE, definition)) return definition.spec;
  const { sql, table, columns } = definition.spec;
  return [sql?.split(/\s+/), table, columns.filter(isMeant).map(({ name }) => name)];
}

/** Who wrote the description under a key, and whether it still fits. `undefined` when there is none. */
export function provenanceOf(
  definitions: Definitions,
  descriptions: Descriptions,
  key: string,
): Provenance | undefined {
  const note = descriptions.notes.get(key);
  if (!note) return undefined;
  const { owner, name } = readDocKey(key);
  const current = owner === undefined ? undefined : definitions.latest(owner);
  const then = current && definitions.versions(current).find(({ version }) => version === note.version);
  const spell = (definition: Definition): string => JSON.stringify(substanceOf(definition, name));
  const isRedefined = current && then && then !== current && spell(then) !== spell(current);
  const isEdited =
    current && descriptions.views.editedSince(current, note.step, JSON.parse(note.unrecorded) as ViewStates);
  return {
    writer: note.writer,
    ...(note.author !== null && { author: note.author }),
    at: note.at,
    ...(note.version !== null && { version: note.version }),
    stale: Boolean(isRedefined || isEdited),
  };
}

/** Such as "the model m, about version 2; stale". */
export function spellProvenance({ writer, author, version, stale }: Provenance): string {
  const person = author ?? "a person";
  const who = { person, assistant: `an assistant of ${person}`, model: `the model ${author}` }[writer];
  return `${who}${version === undefined ? "" : `, about version ${version}`}${stale ? "; stale" : ""}`;
}
