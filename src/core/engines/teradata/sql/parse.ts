import { loadPolyglot } from "../../../../kernel/polyglot.ts";
import { fold } from "../../../../kernel/text.ts";
import { tablesIn, toStatement } from "../../../lineage/trace/foreign-outline.ts";
import { likener } from "../../../sql/likeness.ts";
import { EVERY_COLUMN } from "../../../sql/outline.ts";
import { everyPhrase, lastNameOf, unnamedIn } from "../../../sql/phrases/phrase.ts";
import { toShape } from "../../../sql/phrases/shape.ts";
import { type ShapeNode, shaper } from "../../../sql/shape.ts";
import type { ParsedQuery, Session } from "../../engine.ts";
import { notAllowed } from "../../refusals.ts";
import { clocksIn } from "./clocks.ts";
import { fit } from "./fit.ts";
import { type Reading, readSelect } from "./read.ts";
import { nameGivenTo, toStandard } from "./standard.ts";

/** It asks the server nothing: no function of Teradata's, and none that a user writes in SQL, can hold a query. */
export async function parseQuery(_session: Session | undefined, original: string): Promise<ParsedQuery> {
  const reading = readSelect(original);
  const { root, text, tables, qualifiers, parameters } = reading;
  const tree = await secondReading(reading);
  let shapeOf: ParsedQuery["shapeOf"] | undefined;
  let likenessOf: ParsedQuery["likenessOf"] | undefined;
  const shape = (): ShapeNode => toShape(fit(reading, "alone").root);
  return {
    text,
    tables,
    qualifiers,
    parameters,
    clocks: clocksIn(root),
    unnamedColumns: unnamedIn(root, nameGivenTo),
    fitted: (place) => fit(reading, place),
    shapeOf: (columns) => (shapeOf ??= shaper(shape(), []))(columns),
    likenessOf: (column, keys) => (likenessOf ??= likener(shape(), []))(column, keys),
    outline: () =>
      toStatement(tree, "teradata")?.outline ?? {
        items: [EVERY_COLUMN],
        from: { unknown: "the query has a form that is not traced" },
      },
  };
}

/** The tree that lineage is traced from, if its parser can read the query. It must find no table that we missed. */
async function secondReading(reading: Reading): Promise<unknown> {
  const { parse, Dialect } = await loadPolyglot();
  const tree: unknown = parse(toStandard(reading).text, Dialect.Teradata).ast?.[0];
  const known = new Set(everyPhrase(reading.root, "table").map(lastNameOf));
  for (const table of tablesIn(tree).filter((name) => !known.has(fold(name)))) {
    throw notAllowed(
      `It is not clear whether the SQL reads "${table}" as a table. Quote the name, or name it in FROM.`,
    );
  }
  return tree;
}
