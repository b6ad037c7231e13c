import { z } from "zod";
import { type EntryKind, entryKinds } from "../../kernel/entry-kinds.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { didYouMean, sameName } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { descriptionEdits, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import { provenanceOf } from "../docs/provenance.ts";
import { descriptionText, domainInput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { type Entry, entriesOf } from "./entries.ts";

/** A full name wins over a bare feature name, and that over a bare column name. */
export function findEntry(definitions: Definitions, target: string, kind: EntryKind | undefined): Entry {
  const entries = entriesOf(definitions).filter((entry) => entry.kind === (kind ?? entry.kind));
  const local = (entry: Entry): boolean => sameName(entry.domain, definitions.domain);
  const tests = [
    (entry: Entry): boolean =>
      sameName(entry.name, target) || (local(entry) && sameName(`${entry.domain}.${entry.name}`, target)),
    (entry: Entry): boolean => entry.kind === "feature" && local(entry) && sameName(entry.ownName, target),
    (entry: Entry): boolean => local(entry) && sameName(entry.ownName, target),
  ];
  const [match, ...others] = tests.map((test) => entries.filter(test)).find((matches) => matches.length > 0) ?? [];
  if (!match) {
    const hint = didYouMean(
      target,
      entries.map(({ name }) => name),
    );
    throw new AlmanacError(
      "NOT_FOUND",
      `There is no ${kind ?? "thing"} named "${target}".${hint} Look for it with: almanac search`,
    );
  }
  if (others.length === 0) return match;
  const candidates = [match, ...others].slice(0, 12).map((entry) => `the ${entry.kind} "${entry.name}"`);
  throw new AlmanacError(
    "AMBIGUOUS_NAME",
    `"${target}" could be ${candidates.join(" or ")}. Give the full name, or "kind".`,
  );
}

export const docsSet = defineOperation({
  name: "docs.set",
  summary: "Write the description of a feature, a process, a column or anything else that has a name",
  description:
    "Search and answers use it at once. No model ever overwrites it. Empty text clears it, and the same text confirms one that is stale.",
  effect: "write",
  positional: ["target", "description"],
  input: z.strictObject({
    target: z.string().min(1).max(2048).describe("Its name, such as spend.spend_30d"),
    description: descriptionText.describe("What it means, in the words that people would search for"),
    kind: z.enum(entryKinds).optional().describe("Needed only when things of two kinds share the name"),
    author: z.string().min(1).max(256).optional().describe("Who wrote it; the system's user when left out"),
    ...domainInput,
  }),
  output: z.object({ kind: z.enum(entryKinds), name: z.string(), description: z.string() }),
  examples: [{ target: "spend.spend_30d", description: "Revenue from the customer in the last 30 days, in pounds" }],
  run: ({ target, description, kind, author, domain }, { store }: StoreContext) =>
    store.write({ domain }, async (db, definitions) => {
      const entry = findEntry(definitions, target, kind);
      const descriptions = await loadDescriptions(db);
      const changes = descriptionEdits(descriptions, [[entry.docKey, description]]).length > 0;
      if (changes || provenanceOf(definitions, descriptions, entry.docKey)?.stale) {
        await db.transaction(() =>
          saveDescriptions(db, [[entry.docKey, description.trim(), author ? { author } : {}]]),
        );
      }
      return { kind: entry.kind, name: entry.name, description: description.trim() };
    }),
  present: ({ kind, name, description }) => [
    show.text(`${description === "" ? "Cleared" : "Saved"} the description of the ${kind} ${name}.`),
  ],
});
