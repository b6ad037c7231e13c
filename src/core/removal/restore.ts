import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation, type Operation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { type Definition, type Definitions, type Kind, saveDefinition } from "../catalog/definitions.ts";
import { STEPS } from "../catalog/steps.ts";
import { DATASET } from "../datasets/dataset.ts";
import { type DescriptionEdit, loadDescriptions, readDocKey, saveDescriptions } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { PIPELINE } from "../prep/pipeline.ts";
import { domainInput, objectName } from "../schemas.ts";
import { restoreAsideTables } from "../sources/set-aside/tables.ts";
import { SOURCE } from "../sources/source.ts";
import { sql, table } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { keptName, ownRelationOf } from "../storage/holdings.ts";
import type { StoreContext } from "../store-access.ts";

const RestoreInput = z.strictObject({ name: objectName.describe("The name that it had"), ...domainInput });
const RestoreOutput = z.object({ name: z.string(), version: z.number(), rowCount: z.number() });

async function descriptionsBeforeRemoval(db: Session, { id }: Definition): Promise<DescriptionEdit[]> {
  const select = sql`select max(step) as step from ${STEPS} where object_id = ${id} and action = 'remove'`;
  const { step } = await selectRow<{ step: number }>(db, select);
  const { notes } = await loadDescriptions(db, step - 1);
  return [...notes].flatMap(([key, note]) => (readDocKey(key).owner === id ? [[key, note.text, note] as const] : []));
}

async function restore(
  db: Session,
  definitions: Definitions,
  kind: Kind<unknown>,
  written: string,
): Promise<z.output<typeof RestoreOutput>> {
  const { name, current } = definitions.claim(kind, written);
  const removed = definitions.removedNamed(kind, name);
  const place = removed && ownRelationOf(db.dialect, removed)?.name;
  if (current || (place && (await db.relation(place)))) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `"${written}" is the name of ${current ? `a ${kind.name}` : "a table or view"}, which was left as it is. Only a free name can be restored.`,
    );
  }
  const kept = removed && keptName(db.dialect, removed);
  if (!kept || !place || !(await db.relation(kept))) {
    throw new AlmanacError(
      "NOT_FOUND",
      `No rows are set aside for a removed ${kind.name} "${written}". See what is kept with: almanac storage check`,
    );
  }
  const next = definitions.draft(kind, removed, removed.spec, removed.needs);
  const descriptions = await descriptionsBeforeRemoval(db, removed);
  return db.transaction(async () => {
    const rowCount = await db.replaceTable(place, sql`select * from ${table(kept)}`);
    await db.execute(db.dialect.dropTable(kept));
    await restoreAsideTables(db, next.id);
    await saveDefinition(db, next);
    await saveDescriptions(db, descriptions);
    return { name: definitions.label(next), version: next.version, rowCount };
  });
}

function defineRestore<const Name extends string>(
  kind: Kind<unknown>,
  about: { name: Name; summary: string; examples: z.input<typeof RestoreInput>[] },
): Operation<Name, typeof RestoreInput, typeof RestoreOutput, StoreContext> {
  return defineOperation({
    ...about,
    effect: "write",
    positional: ["name"],
    input: RestoreInput,
    output: RestoreOutput,
    run: (input, { store }: StoreContext) =>
      store.write(input, (db, definitions) => restore(db, definitions, kind, input.name)),
    present: ({ name, rowCount }) => [show.text(`Restored the ${kind.name} ${name}, with ${plural(rowCount, "row")}.`)],
  });
}

export const sourceRestore = defineRestore(SOURCE, {
  name: "source.restore",
  summary: "Bring back a removed source with the rows that were loaded into it",
  examples: [{ name: "sales" }],
});

export const datasetRestore = defineRestore(DATASET, {
  name: "dataset.restore",
  summary: "Bring back a removed training set with its rows",
  examples: [{ name: "train" }],
});

export const prepRestore = defineOperation({
  name: "prep.restore",
  summary: "Bring back a removed pipeline with all its versions",
  effect: "write",
  positional: ["name"],
  input: RestoreInput,
  output: RestoreOutput.omit({ rowCount: true }),
  examples: [{ name: "scaled" }],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const { name, current } = definitions.claim(PIPELINE, input.name);
      if (current)
        throw new AlmanacError("ALREADY_EXISTS", `The pipeline "${input.name}" is not removed, and was left as it is.`);
      const removed = definitions.removedNamed(PIPELINE, name);
      if (!removed) {
        throw new AlmanacError(
          "NOT_FOUND",
          `No removed pipeline "${input.name}" is kept. See what was removed with: almanac log --kind pipeline`,
        );
      }
      const next = definitions.draft(PIPELINE, removed, removed.spec, removed.needs);
      const descriptions = await descriptionsBeforeRemoval(db, removed);
      await db.transaction(async () => {
        await saveDefinition(db, next);
        await saveDescriptions(db, descriptions);
      });
      return { name: definitions.label(next), version: next.version };
    }),
  present: ({ name, version }) => [show.text(`Restored the pipeline ${name}, as version ${version}.`)],
});
