import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { realPath } from "../../kernel/paths.ts";
import { confirmInput } from "../../kernel/plan.ts";
import { plural, quoteList, sameName, shellWord, spellList } from "../../kernel/text.ts";
import { type Definitions, isA, saveDefinition } from "../catalog/definitions.ts";
import { checkDistinctNames } from "../catalog/names.ts";
import { recordStep } from "../catalog/steps.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { type BulkReading, bulkOptionsInput, inOnePassIfClean } from "../files/bulk.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { outdatedSpans } from "../processes/outdated.ts";
import { PROCESS } from "../processes/process.ts";
import { brokenReaders } from "../processes/readers.ts";
import { columnName, columnsOutput, warningsOutput } from "../schemas.ts";
import { table } from "../sql/fragment.ts";
import { countRows } from "../sql/rows.ts";
import { type Append, prepareAppend } from "./append.ts";
import { ChangedFile, describeChanges } from "./changed-files.ts";
import { sourceFields } from "./define.ts";
import { rowsInput } from "./given-rows.ts";
import { type Reader, readIncoming } from "./incoming.ts";
import { filesOf, identifyFile, type LoadedFile, type RecordedFile, sheetPath } from "./loaded-files.ts";
import { checkMergeInput, mergeKeys } from "./merge.ts";
import { findMoves, recordMoves } from "./moved-files.ts";
import { indexOf, retypingWarnings, stillInForce, toRemember } from "./remembered.ts";
import { NONE_SET_ASIDE, setAsideInput, setAsideOutput } from "./set-aside/fields.ts";
import { Sieve } from "./set-aside/sieve.ts";
import { SOURCE, type Source, sourceTime } from "./source.ts";
import { writeAppend, writeTable } from "./write.ts";

export const LoadInput = z.strictObject({
  ...sourceFields,
  files: z
    .array(z.string().min(1))
    .min(1)
    .max(100_000)
    .optional()
    .describe("CSV, Parquet or JSON Lines files, folders or globs"),
  rows: rowsInput
    .optional()
    .describe(
      "Rows as objects, in place of files. The library also takes an iterable or a stream, and the command line - for standard input",
    ),
  ifExists: z
    .enum(["fail", "append", "replace", "merge"])
    .default("fail")
    .describe("What to do when the source exists"),
  keys: z
    .array(columnName)
    .min(1)
    .max(32)
    .optional()
    .describe("For a merge: the columns that say which row a new one replaces"),
  duplicates: z
    .enum(["keep", "drop"])
    .default("keep")
    .describe("Whether to drop a row that equals an earlier one, or one that the source has"),
  ...setAsideInput,
  confirm: confirmInput.confirm.describe("Let an append replace the rows of files that have changed since their load"),
  ...fileOptionsInput,
  ...bulkOptionsInput,
});
export type LoadInput = z.output<typeof LoadInput>;

export const LoadOutput = z.object({
  name: z.string(),
  files: z.number(),
  filesSkipped: z.number().describe("Files that an append left out, since the source has their rows already"),
  changed: z.array(ChangedFile).describe("Files of an append that were loaded before with other contents"),
  applied: z.boolean().describe("False for a preview: files have changed, and nothing is loaded without confirm"),
  rowsRead: z.number().describe("Always rowsLoaded plus rowsSetAside"),
  rowsLoaded: z.number(),
  rowsSetAside: z.number().describe("Always rowsBad plus rowsDuplicate"),
  ...setAsideOutput,
  rowsRemoved: z.number().describe("The earlier rows of the changed files, or those that a merge replaced"),
  rowCount: z.number(),
  time: z.string().optional(),
  columns: columnsOutput,
  warnings: warningsOutput,
});
export type LoadOutput = z.output<typeof LoadOutput>;

/** A file to read. One that only holds given rows has no path or hash to be known by. */
export type GivenFile = Partial<LoadedFile> & { readonly written: string };

/** Where a caller other than `source.load` takes part in a load. */
export interface LoadHooks {
  /** Gives the rows of the files, in place of `readIncoming`. */
  readonly read?: Reader;
  /** Chooses among the rows of an append or a merge, which have the table's types by then. */
  readonly narrow?: (append: Append) => Promise<Append>;
  /** Runs in the transaction that writes the rows, so what it writes lands with them or not at all. */
  readonly alongside?: (source: Source) => Promise<void>;
  /** Whether earlier loads read some of these rows, so that a bad one may be in the error table already. */
  readonly rereads?: boolean;
  readonly onProgress?: BulkReading["onProgress"];
}

/** @param store - Where the store is. Reading its own file would drop this program's lock on it. */
export async function identifyFiles(files: readonly string[], store: string): Promise<GivenFile[]> {
  if (files.some((file) => realPath(file) === realPath(store))) {
    throw new AlmanacError("INVALID_FILE", `${store} is the store itself. Name only data files.`);
  }
  const given: GivenFile[] = [];
  for (const written of files) given.push({ ...(await identifyFile(written)), written });
  return given;
}

async function checkMayLoad(
  db: Session,
  input: LoadInput,
  current: Source | undefined,
  place: TableName,
): Promise<void> {
  if (current ? current.spec.origin !== "loaded" : await db.relation(place)) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `"${input.name}" is a table, view or query that Almanac did not load, so it was left as it is. Load under another name, or use it where it is with: almanac source define`,
    );
  }
  if (current && input.ifExists === "fail") {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The source "${input.name}" exists. Set ifExists to "append" to add these rows, to "merge" to replace those with the same keys, or to "replace" to keep only these.`,
    );
  }
  const time = current?.spec.time?.column;
  if (current && input.ifExists !== "replace" && input.time !== undefined && !sameName(input.time, time ?? "")) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"${input.name}" has ${time === undefined ? "no time column" : `the time column "${time}"`}, and an append cannot change that. Leave "time" out, or change it with: almanac source define`,
    );
  }
}

async function outdatedWarnings(db: Session, definitions: Definitions, source: Source): Promise<string[]> {
  const readers = definitions.graph.withDependents([source]).filter((reader) => isA(PROCESS, reader));
  const outdated = await outdatedSpans(db, definitions, readers);
  const counts = readers.toReversed().flatMap((process) => {
    const runs = outdated.get(process.id)?.length ?? 0;
    return runs === 0 ? [] : `${plural(runs, "run")} of "${definitions.label(process)}"`;
  });
  return counts.length === 0
    ? []
    : [`Now out of date: ${spellList(counts)}. Reads give the old values until you run: almanac refresh`];
}

/** The one way in which rows get into a source. The session must have been opened with the files. */
export function loadSource(
  db: Session,
  definitions: Definitions,
  input: LoadInput,
  given: readonly GivenFile[],
  hooks: LoadHooks = {},
): Promise<LoadOutput> {
  return inOnePassIfClean((unproven) => attemptLoad(db, definitions, input, given, hooks, unproven));
}

async function attemptLoad(
  db: Session,
  definitions: Definitions,
  input: LoadInput,
  given: readonly GivenFile[],
  { read: ownReader, narrow, alongside, rereads = false, onProgress }: LoadHooks,
  unproven: boolean,
): Promise<LoadOutput> {
  const { dialect } = db;
  const { name, current } = definitions.claim(SOURCE, input.name);
  const place = { schema: dialect.schemaOf(name.domain), name: name.name };
  checkMergeInput(input);
  await checkMayLoad(db, input, current, place);
  const appending = current && input.ifExists !== "replace" ? current : undefined;
  // A merge goes by keys, not by files: one that comes again states its rows again.
  const earlier = appending && !input.keys ? await filesOf(db, appending.id) : undefined;
  const loadsOf = ({ path }: GivenFile): RecordedFile[] => (path === undefined ? [] : (earlier?.get(path) ?? []));
  const sheets = given.map((file) => ({ ...file, path: file.path && sheetPath(file.path, input.sheet, earlier) }));
  const moves = findMoves(sheets, earlier);
  if (appending) await recordMoves(db, appending.id, moves);
  const files = sheets.filter(
    (file) => !moves.moved.has(file.path ?? "") && !loadsOf(file).some(({ sha256 }) => sha256 === file.sha256),
  );
  const counts = { files: input.rows ? 0 : files.length, filesSkipped: given.length - files.length };
  const untouched = async (source: Source): Promise<LoadOutput> => ({
    name: definitions.label(source),
    ...counts,
    changed: [],
    applied: true,
    rowsRead: 0,
    rowsLoaded: 0,
    rowsSetAside: 0,
    ...NONE_SET_ASIDE,
    rowsRemoved: 0,
    rowCount: await countRows(db, table(place)),
    time: source.spec.time?.column,
    columns: [...source.spec.columns],
    warnings: [],
  });
  if (appending && files.length === 0) return untouched(appending);
  if (files.length === 0) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"rows" is empty, so it has no columns to make a table of. Nothing was loaded. Give at least one row.`,
    );
  }
  const paths = files.map(({ written }) => written);
  // A load that does not mention the time column keeps it: dropping it would let processes see the future.
  const column = input.time ?? current?.spec.time?.column;
  const inclusive = input.inclusive ?? current?.spec.time?.inclusive;
  const remembered = current && stillInForce(current.spec, input);
  const { batchSize, connections } = input;
  const read = ownReader ?? readIncoming;
  const asRead = !appending && !ownReader && !input.keys && input.duplicates === "keep";
  const reading = {
    bulk: { batchSize, connections, onProgress, ...(asRead && { becomes: place, unproven }) },
    paths,
    options: input,
    remembered,
    time: column === undefined ? undefined : { column, required: true },
  };
  const readsFilesAsTheyAre = !ownReader && !narrow;
  const tracesDuplicates = input.duplicates === "drop" && readsFilesAsTheyAre;
  const sieve = new Sieve(db, definitions, input, {
    name,
    current,
    files,
    readsFilesAsTheyAre,
    tracesDuplicates,
    rereads,
  });
  const offered = appending && (await sieve.read(reading, (how) => prepareAppend(db, place, how, read)));
  const append = offered && narrow ? await narrow(offered) : offered;
  const rows = append ?? (await sieve.read(reading, (how) => read(db, how)));
  checkDistinctNames(rows.columns, "the files");
  const time = sourceTime(dialect, rows.columns, { time: column, inclusive });
  const readWith = toRemember(remembered, input, rows.columns, appending?.spec);
  const primaryIndex = indexOf(rows.columns, input.primaryIndex, current?.spec);
  const source = definitions.draft(
    SOURCE,
    name,
    { origin: "loaded", table: place, columns: rows.columns, time, readWith, primaryIndex },
    [],
  );
  const edits = descriptionEdits(await loadDescriptions(db), [[docKey(source), input.description]]);

  const replaced = files.map(loadsOf);
  const keys = input.keys && (await mergeKeys(db, rows, input.keys));
  const target = {
    sourceId: source.id,
    isNew: !current && source.version === 1,
    place,
    time,
    files,
    primaryIndex,
    keys,
    duplicates: keys ? "drop" : input.duplicates,
    noteDuplicates: sieve.noteDuplicates,
  };
  const changed = append ? await describeChanges(db, target, append, replaced) : [];
  if (appending && changed.length > 0 && !input.confirm) {
    const names = quoteList(
      changed.map(({ path }) => path),
      "and",
      3,
    );
    const warning = `Nothing was loaded, because ${names} had other contents when last loaded. To replace those rows, repeat this with --confirm.`;
    return { ...(await untouched(appending)), changed, applied: false, warnings: [warning] };
  }

  const { rowsRead, rowsLoaded, rowsRemoved, aside } = await db.transaction(async () => {
    const written = await (append ? writeAppend(db, target, append, replaced.flat()) : writeTable(db, target, rows));
    await saveDefinition(db, source);
    await saveDescriptions(db, edits);
    await recordStep(db, { action: "load", objectId: source.id });
    await alongside?.(source);
    return { ...written, aside: await sieve.write(source, append && replaced.flat()) };
  });

  const after = definitions.with(source);
  const broken = source === current ? [] : await brokenReaders(db, after, [source]);
  const timeLike = rows.columns
    .filter(({ type }) => ["date", "timestamp"].includes(dialect.kindOf(type)))
    .map((c) => c.name);
  const warnings = broken.map(
    ({ reader, problem }) => `The ${reader.kind} "${after.label(reader)}" no longer compiles: ${problem}`,
  );
  warnings.push(...(rows.warnings ?? []), ...moves.warnings);
  if (current && !append) warnings.push(...retypingWarnings(current.spec.columns, rows.columns));
  if (current) warnings.push(...(await outdatedWarnings(db, after, source)));
  if (!time && !current && timeLike.length > 0) {
    warnings.push(
      `No time column was named, so every run will see all of these rows. If ${quoteList(timeLike, "or")} says when a row came to be, name it with: almanac source define ${shellWord(after.label(source))} --time ${shellWord(timeLike[0] ?? "")}`,
    );
  }
  const rowCount = append ? await countRows(db, table(place)) : rowsLoaded;
  return {
    name: after.label(source),
    ...counts,
    changed,
    applied: true,
    rowsRead: rowsRead + aside.rowsBad,
    rowsLoaded,
    rowsSetAside: rowsRead - rowsLoaded + aside.rowsBad,
    rowsDuplicate: rowsRead - rowsLoaded,
    ...aside,
    rowsRemoved,
    rowCount,
    time: time?.column,
    columns: [...rows.columns],
    warnings,
  };
}
