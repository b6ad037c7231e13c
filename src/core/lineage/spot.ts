import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean } from "../../kernel/text.ts";
import { findColumn, splitName } from "../catalog/names.ts";
import { allFeatures, featureLabel, matchFeatures } from "../processes/features.ts";
import { Untraceable } from "./database.ts";
import type { Lineage } from "./graph.ts";
import type { Node } from "./node.ts";
import type { Gap, Spot } from "./walk.ts";

export const spotName = z
  .string()
  .min(1)
  .max(2048)
  .describe("A table, view, source, process, dataset, calendar or segments; one of its columns; or a feature");

export const gapsOutput = z
  .array(z.object({ name: z.string(), column: z.string().optional(), reason: z.string() }))
  .describe("Where lineage is incomplete, and why");

export function spellGaps(gaps: readonly Gap[]): z.output<typeof gapsOutput> {
  return gaps.map(({ node, column, reason }) => ({ name: node.name, column, reason }));
}

export function gapWarnings(gaps: z.output<typeof gapsOutput>): string[] {
  return gaps.map(({ name, column, reason }) => `What "${dotted(name, column)}" reads is unknown: ${reason}`);
}

export function dotted(name: string, column: string | undefined): string {
  return column === undefined ? name : `${name}.${column}`;
}

/** Tells of each table or view that another tool has changed since it was recorded. */
export function changeWarnings(lineage: Lineage, nodes: Iterable<Node>): string[] {
  return [...nodes].flatMap((node) => {
    const change = lineage.changeOf(node);
    return change
      ? `The ${node.kind} "${node.name}" ${change}, and is shown as it is now. Record that with: almanac lineage rebuild`
      : [];
  });
}

async function nodeNamed(lineage: Lineage, written: string): Promise<Node | undefined> {
  const { definitions } = lineage;
  const definition = definitions.named(splitName(written, definitions.domain));
  if (definition) return lineage.nodeOf(definition);
  // With its schema, a name finds a table or view even where a definition hides it from SQL.
  const path = written.split(".");
  const found = await lineage.resolve(path, {
    domain: definitions.domain,
    viewSchema: path.length === 2 ? path[0] : undefined,
  });
  return found instanceof Untraceable ? undefined : found;
}

/**
 * What a name means: a node, else a node's column, else a feature. Columns can hold dots, so each split is tried.
 *
 * @throws {AlmanacError} `NOT_FOUND`, `UNKNOWN_COLUMN` or `AMBIGUOUS_NAME`.
 */
export async function findSpot(lineage: Lineage, written: string): Promise<Spot> {
  const { definitions } = lineage;
  const whole = await nodeNamed(lineage, written);
  if (whole) return { node: whole };
  const parts = written.split(".");
  for (const length of [2, 1].filter((count) => count < parts.length)) {
    const node = await nodeNamed(lineage, parts.slice(0, length).join("."));
    if (!node) continue;
    const { columns } = await lineage.trace(node);
    return { node, column: findColumn(columns, parts.slice(length).join("."), `the ${node.kind} "${node.name}"`).name };
  }
  const [ref] = matchFeatures(definitions, written);
  if (ref) return { node: await lineage.nodeOf(ref.process), column: ref.feature.name };
  const known = [
    ...(await lineage.everything()).map(({ name }) => name),
    ...allFeatures(definitions).map((feature) => featureLabel(definitions, feature)),
  ];
  throw new AlmanacError(
    "NOT_FOUND",
    `There is no object, column or feature "${written}".${didYouMean(written, known)} Write a column as NAME.COLUMN, or look for it with: almanac search`,
  );
}
