import { existsSync } from "node:fs";
import { z } from "zod";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import type { PathScope } from "../../../kernel/paths.ts";
import { show } from "../../../kernel/presentation.ts";
import { plural } from "../../../kernel/text.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import { STEPS, stepTime } from "../../catalog/steps.ts";
import type { Session } from "../../engines/engine.ts";
import { byColumn } from "../../processes/compile.ts";
import type { Key } from "../../processes/process.ts";
import { domainInput, sqlText } from "../../schemas.ts";
import { sql } from "../../sql/fragment.ts";
import { countRows } from "../../sql/rows.ts";
import type { StoreContext } from "../../store-access.ts";
import { DATASET } from "../dataset.ts";
import { destinationInput, effectOfDestination } from "../destination.ts";
import { featuresKnown } from "../requested.ts";
import { keysOf } from "../selection.ts";
import { looksLikeFile, readSpine, type Spine, type SpineRequest, spineContents, spineFiles } from "../spine.ts";
import { buildTrainingSet, showTrainingSet, TrainingSet } from "../training-set.ts";
import { sameContents } from "./checksum.ts";
import type { Receipt } from "./receipt.ts";
import { companionsOf, parseReceipt, RECEIPT_BYTES, readReceipt } from "./receipt-file.ts";

const ReproduceInput = z.strictObject({
  receipt: z
    .preprocess(
      (value: string | Receipt) => (typeof value === "object" ? JSON.stringify(value) : value),
      z.string().min(1).max(RECEIPT_BYTES),
    )
    .describe("A training set's file or table, its .receipt.json file, or the receipt itself"),
  spine: sqlText.min(1).optional().describe("Where the spine's rows are now, if they have moved"),
  allowDifferent: z.boolean().default(false).describe("Keep the rows even if they differ, as they do after an erasure"),
  ...destinationInput,
  limit: destinationInput.limit.default(0),
  ...domainInput,
});
type ReproduceInput = z.output<typeof ReproduceInput>;

/** A place that may hold the spine's rows. */
type Candidate = Pick<SpineRequest, "spine" | "files" | "options">;

/** The receipt, and the copies of its spine that are kept with it. */
async function locate(input: ReproduceInput, { store, paths }: StoreContext): Promise<[Receipt, Candidate[]]> {
  if (input.receipt.trimStart().startsWith("{")) return [parseReceipt(input.receipt, "The receipt"), []];
  if (!looksLikeFile(input.receipt)) {
    return store.read(input, async (_db, definitions) => {
      const { receipt, type } = definitions.find(DATASET, input.receipt).spec;
      if (receipt) return [receipt, [{ spine: input.receipt, files: [], options: {} }]];
      throw new AlmanacError(
        "INVALID_INPUT",
        `"${input.receipt}" is a ${type}, and only what dataset.join wrote has a receipt. Name one of those.`,
      );
    });
  }
  const path = paths.resolve(input.receipt);
  const beside = companionsOf(path);
  const receipt = await readReceipt(paths.resolve(/\.json$/i.test(path) ? path : beside.receipt));
  const copies = [
    { spine: beside.spine, options: { format: "parquet" as const } },
    { spine: beside.trainingSet, options: {} },
  ].filter(({ spine }) => existsSync(spine) && !/\.json$/i.test(spine));
  return [receipt, copies.map((copy) => ({ ...copy, files: [paths.resolve(copy.spine)] }))];
}

async function candidateOf(spine: string, options: Candidate["options"], paths: PathScope): Promise<Candidate> {
  return { spine, options, files: await spineFiles(spine, options, paths) };
}

async function candidatesOf(
  input: ReproduceInput,
  { spine }: Receipt,
  copies: Candidate[],
  paths: PathScope,
): Promise<Candidate[]> {
  const options = spine.options ?? {};
  if (input.spine !== undefined)
    return [await candidateOf(input.spine, looksLikeFile(input.spine) ? options : {}, paths)];
  const original = await candidateOf(spine.from, options, paths).catch((error: unknown) => {
    if (hasCode(error, "FILE_NOT_FOUND") || hasCode(error, "PATH_DENIED")) return [];
    throw error;
  });
  const out = input.out === undefined ? undefined : paths.resolve(input.out);
  const others = copies.filter(({ spine: place }) => place !== out);
  // A query may be slow, and has most likely moved on.
  return (spine.options ? [original, others] : [others, original]).flat();
}

/** The first candidate that holds the receipt's spine. */
async function findSpine(
  db: Session,
  definitions: Definitions,
  { request, knowledge, spine: wanted }: Receipt,
  keys: readonly Key[],
  candidates: readonly Candidate[],
): Promise<Spine> {
  const mapping = byColumn(request.keys, keys, "the features' keys");
  const misses: string[] = [];
  for (const candidate of candidates) {
    const place =
      candidate.spine.length > 200 || /\s(from|as)\s/i.test(candidate.spine) ? "Its query" : candidate.spine;
    try {
      const spine = await readSpine(db, definitions, {
        ...candidate,
        time: request.time,
        keys,
        mapping,
        shape: wanted.columns,
      });
      const found = await spineContents(db, spine);
      if (sameContents(found, wanted)) return spine;
      misses.push(`${place} gives ${plural(found.rowCount, "row")}, with another checksum.`);
    } catch (error) {
      if (!(error instanceof AlmanacError) || !["input", "missing"].includes(error.kind)) throw error;
      misses.push(`${place} cannot be read: ${error.message}`);
    }
  }
  throw new AlmanacError(
    "SPINE_CHANGED",
    `The ${plural(wanted.rowCount, "row")} of the spine cannot be found. ${misses.join(" ") || `${wanted.from} is gone or out of reach.`} Nothing was written. Give "spine" a copy of the spine, or of the training set; or join other rows with knownAt ${knowledge.at}.`,
  );
}

async function refuseOtherStore(db: Session, { knowledge }: Receipt): Promise<void> {
  if ((await stepTime(db, knowledge.step)) === knowledge.at) return;
  throw new AlmanacError(
    "NOT_REPRODUCED",
    `The receipt rests on a change made at ${knowledge.at}, which this store does not have. Open the store that it came from.`,
  );
}

async function likelyCause(db: Session, { knowledge }: Receipt): Promise<string> {
  if ((await countRows(db, sql`${STEPS} where action = 'erase' and step > ${knowledge.step}`)) > 0) {
    return "An entity has been erased since (almanac log --action erase).";
  }
  return knowledge.bySpine
    ? 'Under knownAt "spine", rows whose time had not yet come have learned of later runs.'
    : "The receipt or the stored values were edited outside Almanac (almanac storage check).";
}

export const datasetReproduce = defineOperation({
  name: "dataset.reproduce",
  summary: "Build a training set again from its receipt, as it was before any later correction",
  description:
    "Reads the store as it was known then, and fails unless the rows have the receipt's checksum. " +
    'With neither "out" nor "into", it only checks that they would.',
  effect: "write",
  effectOf: effectOfDestination,
  job: true,
  positional: ["receipt"],
  input: ReproduceInput,
  output: TrainingSet.extend({ reproduced: z.boolean() }),
  examples: [{ receipt: "train.parquet" }, { receipt: "train.parquet.receipt.json", out: "again.parquet" }],
  async run(input, context: StoreContext) {
    const [receipt, copies] = await locate(input, context);
    const { knowledge, request } = receipt;
    const candidates = await candidatesOf(input, receipt, copies, context.paths);
    const files = candidates.flatMap((candidate) => candidate.files);
    let reproduced = false;
    const built = await buildTrainingSet(input, context, { files, keepSpine: true }, async (db, current) => {
      await refuseOtherStore(db, receipt);
      const definitions = current.seenFrom(request.domain);
      const refs = featuresKnown(definitions, request.features, knowledge.step);
      const spine = await findSpine(db, definitions, receipt, keysOf(refs), candidates);
      const cause = await likelyCause(db, receipt);
      const check = ({ result }: Receipt): void => {
        reproduced = sameContents(result, receipt.result);
        if (reproduced || input.allowDifferent) return;
        throw new AlmanacError(
          "NOT_REPRODUCED",
          `The rows come out different from the receipt's. ${cause} Nothing was written. Set allowDifferent to take them as they are now.`,
        );
      };
      return { knowledge, request, refs, spine, spineReceipt: receipt.spine, mixedVersions: true, check };
    });
    // What the first build warned of was seen then, and mending it would change nothing here.
    return { ...built, warnings: [], reproduced };
  },
  present: ({ reproduced, ...built }) => [
    ...(built.rows?.length === 0 ? [] : showTrainingSet(built)),
    ...(reproduced
      ? [show.text(`Reproduced: all ${plural(built.rowCount, "row")} have the receipt's checksum.`)]
      : show.warnings(["The rows differ from the receipt's."])),
  ],
});
