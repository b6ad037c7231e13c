import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { plural, shellWord } from "../../kernel/text.ts";
import type { Definition, Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { descriptionText, domainInput, objectName } from "../schemas.ts";
import { type ListChange, type ListKind, planList, type Traits } from "./list.ts";
import type { ListSpec } from "./spec.ts";

export const moveFields = {
  name: objectName.describe("Its name"),
  position: z.number().int().optional().describe("A position, counted from 1"),
  by: z.number().int().optional().describe("A number of steps; negative for backwards"),
  ...domainInput,
};

export interface Move<Spec, Item> {
  readonly name: string;
  readonly position?: number | undefined;
  readonly by?: number | undefined;
  /** An end of the list, or a way to find an item's position. */
  readonly to?: "first" | "last" | ((list: Definition<Spec>, items: readonly Item[]) => number) | undefined;
}

/** Exactly one of `position`, `by` and `to` must be given. */
export async function planMove<Spec extends ListSpec, Item>(
  db: Session,
  definitions: Definitions,
  kind: ListKind<Spec, Item>,
  { name, position, by = 0, to }: Move<Spec, Item>,
): Promise<ListChange<Spec, Item>> {
  const current = definitions.find(kind, name);
  const { spec } = current;
  const items = await kind.itemsOf(db, current);
  const found = typeof to === "function" ? to(current, items) : to && { first: 1, last: spec.count }[to];
  const cursor = found ?? position ?? spec.cursor + by;
  checkPosition(definitions, kind, current, cursor);
  return planList(db, definitions, kind, { name: current, current }, { traits: spec, items, cursor });
}

export function checkPosition<Spec extends ListSpec, Item>(
  definitions: Definitions,
  kind: ListKind<Spec, Item>,
  list: Definition<Spec>,
  position: number,
): void {
  const { count, cursor } = list.spec;
  if (position >= 1 && position <= count) return;
  const name = definitions.label(list);
  throw new AlmanacError(
    "INVALID_INPUT",
    `"${name}" has ${plural(count, kind.noun)}, so there is no position ${position}. The cursor stays at ${cursor}. See them with: almanac ${kind.name} show ${shellWord(name)}`,
  );
}

export const CloneInput = z.strictObject({
  name: objectName.describe("What to copy"),
  as: objectName.describe("The copy's name"),
  description: descriptionText.optional().describe("What the copy is for"),
  ...domainInput,
});

/** The copy's cursor starts where the original's is. */
export async function planClone<Spec extends ListSpec, Item>(
  db: Session,
  definitions: Definitions,
  kind: ListKind<Spec, Item>,
  { name, as, description }: z.output<typeof CloneInput>,
  overrides: Partial<Traits<Spec>> = {},
): Promise<ListChange<Spec, Item>> {
  const original = definitions.find(kind, name);
  const claim = definitions.claim(kind, as);
  if (claim.current) {
    throw new AlmanacError("ALREADY_EXISTS", `"${as}" exists, and was left as it is. Give the copy another name.`);
  }
  const items = await kind.itemsOf(db, original);
  const { spec } = original;
  return planList(db, definitions, kind, claim, {
    traits: { ...spec, ...overrides },
    items,
    cursor: spec.cursor,
    description,
  });
}
