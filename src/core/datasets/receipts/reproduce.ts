import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import type { PathScope } from "../../../kernel/paths.ts";
import { show } from "../../../kernel/presentation.ts";
import { newScratchFolder } from "../../../kernel/scratch.ts";
import { plural } from "../../../kernel/text.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import { splitName } from "../../catalog/names.ts";
import { STEPS, stepTime } from "../../catalog/steps.ts";
import type { TableName } from "../../engines/dialect.ts";
import type { RowSource, Session } from "../../engines/engine.ts";
import type { FileWriting } from "../../files/formats.ts";
import type { PipelineUsed } from "../../prep/fitted-on.ts";
import { usedPipeline } from "../../prep/pipeline.ts";
import { applying, type PipelineInUse } from "../../prep/time/applied.ts";
import type { Key } from "../../processes/process.ts";
import { domainInput, sqlText } from "../../schemas.ts";
import { sql } from "../../sql/fragment.ts";
import { countRows } from "../../sql/rows.ts";
import type { StoreContext } from "../../store-access.ts";
import { DATASET } from "../dataset.ts";
import { destinationInput, effectOfDestination } from "../destination.ts";
import { keyMapping } from "../key-mapping.ts";
import { featuresKnown } from "../requested.ts";
import { keysOf } from "../selection.ts";
import { readSpine, type Spine, type SpineRequest, spineContents, spineFiles } from "../spine.ts";
import { looksLikeFile } from "../spine-text.ts";
import { buildTrainingSet, showTrainingSet, TrainingSet } from "../training-set.ts";
import { sameContents } from "./checksum.ts";
import { checkFile, checkTable, describeCopy, KeptCopy } from "./kept-copy.ts";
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

/** The training set itself, where the caller named it or its receipt's file. */
interface Named {
  readonly name: string;
  /** Missing for a file, whose path is its name. */
  readonly table?: TableName;
}

/** The receipt, the copies of its spine that are kept with it, and the training set, unless this call replaces that. */
async function locate(input: ReproduceInput, { store, paths }: StoreContext): Promise<[Receipt, Candidate[], Named?]> {
  if (input.receipt.trimStart().startsWith("{")) return [parseReceipt(input.receipt, "The receipt"), []];
  if (!looksLikeFile(input.receipt)) {
    return store.read(input, async (_db, definitions) => {
      const dataset = definitions.find(DATASET, input.receipt);
      const { receipt, type, table } = dataset.spec;
      const replaced =
        input.into !== undefined && definitions.named(splitName(input.into, definitions.domain)) === dataset;
      if (receipt)
        return [
          receipt,
          [{ spine: input.receipt, files: [], options: {} }],
          replaced ? undefined : { name: input.receipt, table },
        ];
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
  const name = beside.trainingSet;
  const replaced = input.out !== undefined && paths.resolve(input.out) === name;
  return [
    receipt,
    copies.map((copy) => ({ ...copy, files: [paths.resolve(copy.spine)] })),
    replaced || !/\.(csv|parquet)$/i.test(name) ? undefined : { name: paths.resolve(name) },
  ];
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
  const mapping = keyMapping(request.keys, keys);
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
      const found = await spineContents(db, { ...spine, anyOrder: wanted.anyOrder });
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

async function pipelineOf(db: Session, definitions: Definitions, used: PipelineUsed): Promise<PipelineInUse> {
  const pipeline = usedPipeline(definitions, used);
  if (pipeline) return applying(db, definitions, pipeline);
  throw new AlmanacError(
    "NOT_REPRODUCED",
    `The rows went through version ${used.version} of the pipeline "${used.name}" (hash ${used.hash}), which this store no longer has. If you kept its JSON, bring it back with: almanac prep import`,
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

async function reproduce(
  input: ReproduceInput,
  context: StoreContext,
  scratch: string,
): Promise<TrainingSet & { reproduced: boolean; kept?: KeptCopy | undefined }> {
  const [receipt, copies, named] = await locate(input, context);
  const { knowledge, request } = receipt;
  const candidates = await candidatesOf(input, receipt, copies, context.paths);
  const format = /\.csv$/i.test(named?.name ?? "") ? "csv" : "parquet";
  const control: FileWriting = { path: join(scratch, `control.${format}`), format };
  const checked = named && !named.table && existsSync(named.name) ? [named.name, control.path] : [];
  const files = [...candidates.flatMap((candidate) => candidate.files), ...checked];
  let reproduced = false;
  let kept: KeptCopy | undefined;
  const built = await buildTrainingSet(input, context, { files, keepSpine: true }, async (db, current) => {
    await refuseOtherStore(db, receipt);
    const definitions = current.seenFrom(request.domain);
    const refs = await featuresKnown(db, definitions, request.features, knowledge.step);
    const spine = await findSpine(db, definitions, receipt, keysOf(refs), candidates);
    const cause = await likelyCause(db, receipt);
    const check = async ({ result }: Receipt, rows: RowSource): Promise<void> => {
      reproduced = sameContents(result, receipt.result);
      if (!reproduced && !input.allowDifferent) {
        throw new AlmanacError(
          "NOT_REPRODUCED",
          `The rows come out different from the receipt's. ${cause} Nothing was written. Set allowDifferent to take them as they are now.`,
        );
      }
      if (!named) return;
      const rebuilt = { ...rows, reproduced };
      const verdict = await (named.table
        ? checkTable(db, named.table, receipt.result, rebuilt)
        : checkFile(db, named.name, control, receipt.result, rebuilt));
      kept = { name: named.name, ...verdict };
    };
    return {
      knowledge,
      request,
      refs,
      spine,
      spineReceipt: receipt.spine,
      prep: receipt.prep && (await pipelineOf(db, definitions, receipt.prep)),
      mixedVersions: true,
      knows: "earlier",
      check,
    };
  });
  // What the first build warned of was seen then, and mending it would change nothing here.
  return { ...built, warnings: [], reproduced, kept };
}

export const datasetReproduce = defineOperation({
  name: "dataset.reproduce",
  summary: "Build a training set again from its receipt, as it was before any later correction",
  description:
    "Reads the store as it was known then, and fails unless the rows have the receipt's checksum. " +
    'With neither "out" nor "into", it only checks that they would. ' +
    "Apart from that, it says whether the named file or table still holds those rows.",
  effect: "write",
  effectOf: effectOfDestination,
  job: true,
  positional: ["receipt"],
  input: ReproduceInput,
  output: TrainingSet.extend({
    reproduced: z.boolean().describe("Whether the store still gives the receipt's rows"),
    kept: KeptCopy.optional().describe("Whether the named file or table still holds them"),
  }),
  examples: [{ receipt: "train.parquet" }, { receipt: "train.parquet.receipt.json", out: "again.parquet" }],
  async run(input, context: StoreContext) {
    const scratch = await newScratchFolder("reproduce");
    try {
      return await reproduce(input, context, scratch);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  },
  present: ({ reproduced, kept, ...built }) => [
    ...(built.rows?.length === 0 ? [] : showTrainingSet(built)),
    ...(reproduced
      ? [show.text(`Reproduced from the store: ${plural(built.rowCount, "row")}, with the receipt's checksum.`)]
      : show.warnings(["The rows built from the store differ from the receipt's."])),
    ...(kept?.state === "intact" ? [show.text(describeCopy(kept))] : show.warnings(kept ? [describeCopy(kept)] : [])),
  ],
});
