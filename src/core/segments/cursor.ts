import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { byName } from "../../kernel/record.ts";
import { CloneInput, moveFields, planClone, planMove } from "../lists/cursor.ts";
import { checkOneWay } from "../lists/origin.ts";
import { presentCursor, presentSaved } from "../lists/present.ts";
import { columnName, type Scalar, scalar } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { SavedSegments, saveSegments } from "./define.ts";
import { SEGMENTS_LIST, spellValues } from "./kind.ts";
import { matchSegments } from "./match.ts";
import type { Segment, Segments } from "./segments.ts";

function positionOf(set: Segments, all: readonly Segment[], wanted: Readonly<Record<string, Scalar>>): number {
  const [match, ...others] = matchSegments(set, all, wanted);
  if (match && others.length === 0) return all.indexOf(match) + 1;
  throw new AlmanacError(
    "AMBIGUOUS_NAME",
    `${others.length + 1} segments of "${set.name}" have ${JSON.stringify(wanted)}, so the cursor did not move. Give more of their columns, or "position".`,
  );
}

export const segmentsMove = defineOperation({
  name: "segments.move",
  summary: "Move the cursor of a set of segments",
  description: "Its view shows the new segment at once. Runs do not depend on the cursor, so none goes out of date.",
  effect: "write",
  positional: ["name", "to"],
  input: z.strictObject({
    ...moveFields,
    to: z.enum(["first", "last"]).optional().describe("An end of the list"),
    segment: byName(columnName, scalar).optional().describe("The segment with these values"),
  }),
  output: SavedSegments,
  examples: [
    { name: "countries", segment: { country: "France" } },
    { name: "countries", by: 1 },
  ],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const { segment, to, position, by } = input;
      checkOneWay("cursor's new place", { segment, to, position, by });
      const change = await planMove(db, definitions, SEGMENTS_LIST, {
        ...input,
        to: segment ? (set, all) => positionOf(set, all, segment) : to,
      });
      return saveSegments(db, definitions, change);
    }),
  present: (saved) => presentCursor(saved, spellValues(saved.values)),
});

export const segmentsClone = defineOperation({
  name: "segments.clone",
  summary: "Copy a set of segments, with a cursor and a view of its own",
  description: "Later changes to either do not reach the other.",
  effect: "write",
  positional: ["name", "as"],
  input: CloneInput,
  output: SavedSegments,
  examples: [{ name: "countries", as: "report_country" }],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) =>
      saveSegments(db, definitions, await planClone(db, definitions, SEGMENTS_LIST, input)),
    ),
  present: (saved) => presentSaved(SEGMENTS_LIST, saved, spellValues(saved.values)),
});
