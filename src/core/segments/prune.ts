import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { confirmInput, type PlannedStep, PlanResult, planAndConfirm, presentPlan } from "../../kernel/plan.ts";
import { byName } from "../../kernel/record.ts";
import { plural, shellWord } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { checkPosition } from "../lists/cursor.ts";
import { planList, saveList } from "../lists/list.ts";
import { checkOneWay } from "../lists/origin.ts";
import { PROCESS } from "../processes/process.ts";
import { writeOnConfirm } from "../removal/confirmed.ts";
import { columnName, domainInput, objectName, scalar } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { SEGMENTS_LIST } from "./kind.ts";
import { matchSegments } from "./match.ts";
import { SEGMENTS, segmentsOf } from "./segments.ts";

const EXAMPLES = 5;

const PruneInput = z.strictObject({
  name: objectName.describe("The name of the segments"),
  before: z.number().int().optional().describe("Drop those before this position; before the cursor when left out"),
  segment: byName(columnName, scalar).optional().describe("In place of a position, drop those with these values"),
  ...confirmInput,
  ...domainInput,
});

async function planPrune(
  db: Session,
  definitions: Definitions,
  { name: written, before, segment }: z.output<typeof PruneInput>,
): Promise<PlannedStep[]> {
  const current = definitions.find(SEGMENTS, written);
  const { spec, kind } = current;
  const name = definitions.label(current);
  if (segment) checkOneWay("segments to drop", { before, segment });
  const position = before ?? spec.cursor;
  checkPosition(definitions, SEGMENTS_LIST, current, position);
  const all = await segmentsOf(db, current);
  const dropped = new Set(segment ? matchSegments(current, all, segment) : all.slice(0, position - 1));
  if (dropped.size === 0) return [{ action: "none", kind, name, detail: "no segment comes before position 1" }];
  const items = all.filter((item) => !dropped.has(item));
  if (items.length === 0) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `That would drop every segment of "${name}", and at least one must stay. Nothing was changed. Drop fewer, or define them anew.`,
    );
  }

  const change = await planList(db, definitions, SEGMENTS_LIST, { name: current, current }, { traits: spec, items });
  const examples = [...dropped].slice(0, EXAMPLES).map((item) => `(${SEGMENTS_LIST.spell(spec, item)})`);
  const more = dropped.size > EXAMPLES ? [`and ${plural(dropped.size - EXAMPLES, "other")}`] : [];
  const [drops, ...rest] = change.notes;
  const detail = [`${drops}: ${[...examples, ...more].join(", ")}`, ...rest].join("; ");
  const readers = definitions.all(PROCESS).filter((process) => process.spec.segments === current.id);
  return [
    { action: "update", kind, name, detail, perform: () => saveList(db, definitions, change) },
    ...readers.map((process): PlannedStep => {
      const reader = definitions.label(process);
      return {
        action: "none",
        kind: process.kind,
        name: reader,
        detail: `entities of the dropped segments keep their last values until their runs are taken back with: almanac run undo --process ${shellWord(reader)} --segment COLUMN=VALUE`,
      };
    }),
  ];
}

export const segmentsPrune = defineOperation({
  name: "segments.prune",
  summary: "Drop segments from a set: those before a position, or those with given values",
  description:
    "The plan is shown first, and carried out with confirm. A dropped segment is run no more, " +
    "so its entities keep their last values until its runs are undone.",
  ...writeOnConfirm,
  positional: ["name"],
  input: PruneInput,
  output: PlanResult,
  examples: [{ name: "countries" }, { name: "countries", segment: { country: "France" }, confirm: true }],
  run: (input, context: StoreContext) =>
    context.store[input.confirm ? "write" : "read"](input, async (db, definitions) =>
      planAndConfirm(await planPrune(db, definitions, input), input.confirm, context),
    ),
  present: presentPlan,
});
