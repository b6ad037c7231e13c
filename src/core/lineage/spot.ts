import { z } from "zod";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import { didYouMean, quoteList, sameName } from "../../kernel/text.ts";
import { findColumn } from "../catalog/names.ts";
import { allFeatures, featureLabel, matchFeatures } from "../processes/features.ts";
import { attempt, Untraceable } from "./database.ts";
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

const QUOTED_OR_BARE = /(?:^|\.)(?:"((?:[^"]|"")+)"(?=\.|$)|`([^`]+)`(?=\.|$)|\[([^\]]+)\](?=\.|$)|([^.]*))/g;

/** The parts of a name as SQL writes it, with their quotes taken off. */
function unquoted(written: string): string[] {
  return [...written.matchAll(QUOTED_OR_BARE)].map(
    ([, double, back, square, bare = ""]) => double?.replaceAll('""', '"') ?? back ?? square ?? bare,
  );
}

async function nodeNamed(lineage: Lineage, path: readonly string[]): Promise<Node | undefined> {
  const { definitions } = lineage;
  const [name = "", domain = definitions.domain] = path.toReversed();
  const definition = definitions.named({ domain, name });
  if (definition) return lineage.nodeOf(definition);
  // With its schema, a name finds a table or view even where a definition hides it from SQL.
  const found = await lineage.resolve(path, {
    domain: definitions.domain,
    viewSchema: path.length === 2 ? path[0] : undefined,
  });
  return found instanceof Untraceable ? undefined : found;
}

/** The table or view of that name in a schema that SQL would not look in. */
async function nodeElsewhere(lineage: Lineage, name: string): Promise<Node | undefined> {
  const found = (await lineage.withOrigins()).filter(({ relation }) => relation && sameName(relation.name, name));
  if (found.length <= 1) return found[0];
  const names = found.map((node) => node.name);
  throw new AlmanacError("AMBIGUOUS_NAME", `"${name}" can mean ${quoteList(names, "or")}. Write one of those.`);
}

async function spotIn(lineage: Lineage, node: Node, rest: readonly string[]): Promise<Spot> {
  if (rest.length === 0) return { node };
  const { columns } = await lineage.trace(node);
  return { node, column: findColumn(columns, rest.join("."), `the ${node.kind} "${node.name}"`).name };
}

/** A node, else a node's column, else a feature. Columns can hold dots, so each split is tried. */
async function spotAt(lineage: Lineage, parts: readonly string[]): Promise<Spot | undefined> {
  for (const length of [2, 1].filter((count) => count <= parts.length)) {
    const node = await nodeNamed(lineage, parts.slice(0, length));
    if (node) return spotIn(lineage, node, parts.slice(length));
  }
  const [ref] = matchFeatures(lineage.definitions, parts.join("."));
  return ref && { node: await lineage.nodeOf(ref.process), column: ref.feature.name };
}

/** By the name that a graph shows, which for a file or a removed object is none that SQL has. */
async function spotShownAs(lineage: Lineage, written: string): Promise<Spot | undefined> {
  for (const node of await lineage.withOrigins()) {
    if (node.name === written) return { node };
    if (!written.startsWith(`${node.name}.`)) continue;
    const column = written.slice(node.name.length + 1);
    if ((await lineage.columnsOf(node))?.includes(column)) return { node, column };
  }
  return undefined;
}

/**
 * What a name means, written bare, quoted as in SQL, or as a graph shows it.
 *
 * @throws {AlmanacError} `NOT_FOUND`, `UNKNOWN_COLUMN` or `AMBIGUOUS_NAME`.
 */
export async function findSpot(lineage: Lineage, written: string, isPast = false): Promise<Spot> {
  try {
    return await spotNamed(lineage, written, isPast);
  } catch (error) {
    const shown = hasCode(error, "NOT_FOUND", "UNKNOWN_COLUMN") && (await spotShownAs(lineage, written));
    if (!shown) throw error;
    return shown;
  }
}

async function spotNamed(lineage: Lineage, written: string, isPast: boolean): Promise<Spot> {
  const { definitions } = lineage;
  const parts = unquoted(written);
  // A name can itself hold what looks like quotes.
  const isQuoted = parts.join(".") !== written;
  const asWritten = isQuoted ? await attempt(() => spotAt(lineage, written.split("."))) : undefined;
  const spot = (asWritten instanceof Untraceable ? undefined : asWritten) ?? (await spotAt(lineage, parts));
  if (spot) return spot;
  const [name = "", ...rest] = parts;
  const node = await nodeElsewhere(lineage, name);
  if (node) return spotIn(lineage, node, rest);
  const known = [
    ...(await lineage.everything()).map(({ name }) => name),
    ...allFeatures(definitions).map((feature) => featureLabel(definitions, feature)),
  ];
  const nextStep = isPast
    ? "Only what was recorded by knownAt counts. See the changes with: almanac log"
    : "Write a column as NAME.COLUMN, or look for it with: almanac search";
  throw new AlmanacError(
    "NOT_FOUND",
    `There is no object, column or feature "${written}".${didYouMean(written, known)} ${nextStep}`,
  );
}
