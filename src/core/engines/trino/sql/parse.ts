import { likener } from "../../../sql/likeness.ts";
import type { Path } from "../../../sql/outline.ts";
import { spell, unnamedIn } from "../../../sql/phrases/phrase.ts";
import { findReferences } from "../../../sql/phrases/references.ts";
import { toShape } from "../../../sql/phrases/shape.ts";
import { shaper } from "../../../sql/shape.ts";
import type { ParsedQuery } from "../../engine.ts";
import { withinStack } from "../../refusals.ts";
import { type Places, shortPath } from "../names.ts";
import { checkQuery, clocksIn } from "./guard.ts";
import { Outliner } from "./outline.ts";
import { readTrino } from "./read.ts";

/**
 * Asks the cluster nothing, since no function of Trino's can hold a query. Comments are blanked, so that the cluster
 * sees only what was checked here.
 */
export function parseQuery(original: string, places: Places): ParsedQuery {
  const root = readTrino(original);
  const { tables, qualifiers, parameters } = withinStack(() => findReferences(root, "later"));
  const placed = <T extends { path: Path }>(one: T): T => ({ ...one, path: shortPath(places, one.path) });
  checkQuery(root, tables.map(placed));
  let shapeOf: ParsedQuery["shapeOf"] | undefined;
  let likenessOf: ParsedQuery["likenessOf"] | undefined;
  return {
    text: spell(root),
    tables: tables.map(placed),
    qualifiers: qualifiers.map(placed),
    parameters,
    clocks: clocksIn(root),
    unnamedColumns: unnamedIn(root),
    shapeOf: (columns) => withinStack(() => (shapeOf ??= shaper(toShape(root), []))(columns)),
    likenessOf: (column, keys) => withinStack(() => (likenessOf ??= likener(toShape(root), []))(column, keys)),
    outline: () => withinStack(() => new Outliner((path) => shortPath(places, path)).query(root)),
  };
}
