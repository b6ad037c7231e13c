import { readFile, stat } from "node:fs/promises";
import { z } from "zod";
import { decodeBytes } from "../../../kernel/decode.ts";
import { AlmanacError } from "../../../kernel/errors.ts";
import { validate } from "../../../kernel/validate.ts";
import { columnName, descriptionText, objectName } from "../../schemas.ts";
import { FittedOn } from "../fitted-on.ts";
import type { FittedPipeline, Pipeline } from "../pipeline.ts";

const FORMAT = 1;
const MOST_MEBIBYTES = 16;
const MOST_COLUMNS = 10_000;
const MOST_NODES = 50_000;
export const SUBJECT = "Invalid pipeline";

const name = columnName.regex(/^[^\0]*$/, "A name cannot hold a NUL");
const kind = z.enum(["integer", "decimal", "float", "text", "boolean", "date", "timestamp", "other"]);
const columns = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> => z.array(item).max(MOST_COLUMNS);
const Column = z.strictObject({ name, kind });
const Node = z.strictObject({
  kind: z.string().max(100),
  options: z.looseObject({}),
  fitted: z.unknown(),
  inputs: columns(name).min(1),
  outputs: columns(Column.extend({ from: columns(name) })),
  step: z.int().min(0),
  level: z.int().min(0).max(1000),
});

const Header = z.looseObject({ almanac: z.literal("pipeline"), format: z.int().min(1) });
const Document = z.strictObject({
  ...Header.shape,
  name: objectName,
  hash: z.string().max(100),
  description: descriptionText.optional(),
  // Types are in one engine's spelling and would be written into SQL as they are, so none is given out or taken in.
  fittedOn: FittedOn.omit({ engine: true, types: true }).optional(),
  steps: z.array(z.unknown()).min(1).max(1000),
  inputs: columns(Column).min(1),
  nodes: z.array(Node).min(1).max(MOST_NODES),
  outputs: columns(Column),
});
export type Document = z.output<typeof Document>;

/** It has no author, version or time, so equal pipelines give equal files. */
export function documentOf(
  pipeline: Pipeline,
  fitted: FittedPipeline,
  description: string | undefined,
): Record<string, unknown> {
  const { hash, fittedOn } = pipeline.spec;
  return {
    almanac: "pipeline",
    format: FORMAT,
    name: pipeline.name,
    hash,
    ...(description !== undefined && { description }),
    ...(fittedOn && { fittedOn: Document.shape.fittedOn.parse(fittedOn) }),
    ...fitted,
  };
}

function refuseLarge(bytes: number, what: string): void {
  if (bytes <= MOST_MEBIBYTES * 2 ** 20) return;
  throw new AlmanacError(
    "LIMIT_EXCEEDED",
    `${what} is over ${MOST_MEBIBYTES} MiB, the most that an import takes. Move the pipeline with: almanac migrate`,
  );
}

export async function readDocument(path: string): Promise<unknown> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new AlmanacError("FILE_NOT_FOUND", `There is no file ${path}. Check the path.`);
  refuseLarge(found.size, path);
  const text = decodeBytes(await readFile(path), path);
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message can quote the file, which its caller may not be allowed to read.
    const position = /position (\d+)/.exec((error as Error).message)?.[1];
    const where = position === undefined ? "" : ` at line ${text.slice(0, Number(position)).split("\n").length}`;
    throw new AlmanacError("INVALID_FILE", `${path} is not valid JSON${where}. Export the pipeline again.`);
  }
}

function sizeOf(given: unknown): number {
  try {
    return JSON.stringify(given).length;
  } catch {
    throw new AlmanacError("INVALID_INPUT", `${SUBJECT}: It is nested too deeply, or is not plain JSON.`);
  }
}

/** Checks its outline alone. `checkFitted` sees to what the outline holds. */
export function parseDocument(given: unknown): Document {
  refuseLarge(sizeOf(given), "The pipeline");
  const format = Header.safeParse(given).data?.format;
  if (format === undefined) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `This is not an exported pipeline, which has "almanac": "pipeline" and a "format". Make one with: almanac prep export`,
    );
  }
  if (format > FORMAT) {
    throw new AlmanacError(
      "FORMAT_TOO_NEW",
      `The pipeline has format ${format}, and this Almanac reads formats up to ${FORMAT}. Upgrade almanac-store to import it.`,
    );
  }
  return validate(Document, given, SUBJECT);
}
