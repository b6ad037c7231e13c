import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { didYouMean, plural, shellWord } from "../../kernel/text.ts";
import { type Change, statusOf } from "../catalog/change.ts";
import { type Definitions, isDraft, saveDefinition } from "../catalog/definitions.ts";
import { checkDistinctNames, type QualifiedName } from "../catalog/names.ts";
import { temporaryWarnings } from "../dba/temporary.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { RowSource, Session } from "../engines/engine.ts";
import { publishedRuns } from "../history/runs.ts";
import { compileProcess, fieldsOf } from "../processes/compile.ts";
import { saveProcess } from "../processes/define.ts";
import { computationOf, PROCESS, type Process } from "../processes/process.ts";
import { checkReaders } from "../processes/readers.ts";
import {
  changeOutput,
  columnName,
  columnsOutput,
  descriptionText,
  domainInput,
  objectName,
  sqlText,
  warningsOutput,
} from "../schemas.ts";
import { bindQuery } from "../sql/binder.ts";
import { compileBindings } from "../sql/bindings.ts";
import { id, type Sql, sql, table } from "../sql/fragment.ts";
import { sameTable, tableLabel } from "../sql/resolve.ts";
import { countRows } from "../sql/rows.ts";
import { sqlOn, variantsField } from "../sql/variants.ts";
import type { StoreContext } from "../store-access.ts";
import { recordDigests } from "./digests.ts";
import { folderFields, refuseFolderFields, surveyFolder } from "./folders/define.ts";
import { readFolders } from "./folders/reader.ts";
import { SOURCE, type Source, type SourceSpec, type SourceTime, sourceTime } from "./source.ts";

export const sourceFields = {
  name: objectName.describe("The source's name in SQL"),
  time: columnName.optional().describe("The column that says when each row came to be"),
  inclusive: z.boolean().optional().describe("Show rows from their own instant, not after it: for tables of snapshots"),
  description: descriptionText.optional().describe("What the rows are"),
  ...domainInput,
};

export const SourceInput = z.strictObject({
  ...sourceFields,
  table: objectName
    .optional()
    .describe(
      "The table or view, as name, schema.name or on Trino catalog.schema.name; the source's own name when left out",
    ),
  sql: sqlText.optional().describe("A SELECT to use in place of a table"),
  ...variantsField,
  ...folderFields,
});
type SourceInput = z.output<typeof SourceInput>;

export async function findTable(db: Session, written: string, { domain }: QualifiedName): Promise<TableName> {
  const path = written.split(".");
  const [name = "", schema] = (db.dialect.shortPath?.(path) ?? path).toReversed();
  for (const candidate of schema === undefined ? [db.dialect.schemaOf(domain), db.dialect.defaultSchema] : [schema]) {
    const relation = await db.relation({ schema: candidate, name });
    if (relation) return { schema: relation.schema, name: relation.name };
  }
  const labels = (await db.relations()).map((relation) => tableLabel(db, relation));
  throw new AlmanacError(
    "NOT_FOUND",
    `There is no table or view "${written}" in the database.${didYouMean(written, labels)} To bring in files, use: almanac source load`,
  );
}

/** Where the rows are. Left unsaid, that stays as it is, so the time column of any source can be set by name. */
async function originOf(
  db: Session,
  name: QualifiedName,
  current: Source | undefined,
  given: SourceInput,
): Promise<Pick<SourceSpec, "origin" | "table" | "sql" | "sqlFor">> {
  const input = { ...given, ...sqlOn(db.dialect, given) };
  const ways = [input.sql, input.table, input.folder].filter((way) => way !== undefined);
  if (ways.length > 1) {
    throw new AlmanacError("INVALID_INPUT", `A source has either "table" or "sql" or "folder". Give only one of them.`);
  }
  if (current && ways.length === 0)
    return {
      origin: current.spec.origin,
      table: current.spec.table,
      sql: current.spec.sql,
      sqlFor: current.spec.sqlFor,
    };
  const place =
    input.sql === undefined && input.folder === undefined
      ? await findTable(db, input.table ?? name.name, name)
      : undefined;
  const namesake = await db.relation({ schema: db.dialect.schemaOf(name.domain), name: name.name });
  if (namesake && !sameTable(place, namesake)) {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `"${input.name}" is the name of another table or view, and SQL could not tell the two apart. Give the source another name.`,
    );
  }
  if (input.folder !== undefined) return { origin: "folder" };
  if (!place) return { origin: "query", sql: input.sql, sqlFor: input.sqlFor };
  return { origin: current?.spec.origin === "loaded" ? "loaded" : "existing", table: place };
}

async function refuseNullTimes(db: Session, rows: Sql, { column }: SourceTime): Promise<void> {
  const count = await db.guarded(() => countRows(db, sql`(${rows}) as t where ${id(column)} is null`));
  if (count === 0) return;
  throw new AlmanacError(
    "NULL_TIME",
    `${plural(count, "row has", "rows have")} no "${column}", so no run could ever see them. Fill those times in, or define the source with SQL that leaves those rows out.`,
  );
}

/** What a source's rows are made of. */
interface Contents extends Pick<SourceSpec, "columns" | "folder" | "undeclared">, Pick<RowSource, "warnings"> {
  readonly needs?: readonly Source[];
  /** Where their times are still to be checked. */
  readonly rows?: () => Promise<Sql>;
}

export async function queryContents(
  db: Session,
  definitions: Definitions,
  name: QualifiedName,
  origin: Pick<SourceSpec, "table" | "sql">,
): Promise<Contents> {
  const text = origin.table
    ? sql`select * from ${id(origin.table.schema, origin.table.name)}`.render(db.dialect)
    : (origin.sql ?? "");
  const { reads, render } = await bindQuery(db, definitions, text, { ...name, declares: origin.table });
  if (reads.usesAt || [reads.processes, reads.datasets, reads.calendars, reads.segments].some(({ size }) => size > 0)) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      "A source holds raw rows: it cannot use $at, or read a process, dataset, calendar or segments. Define a process for that.",
    );
  }
  const whole = { ...compileBindings(db.dialect), window: () => undefined };
  const undeclared = reads.undeclared.map((entry) => entry.table).filter((other) => !sameTable(origin.table, other));
  return {
    columns: await db.describe(render(whole)),
    warnings: temporaryWarnings(name.name, reads),
    undeclared: undeclared.length > 0 ? undeclared : undefined,
    // Another source over the same table is a peer, not an input.
    needs: [...reads.sources].filter((other) => !(origin.table && sameTable(other.spec.table, origin.table))),
    rows: async () => render({ ...whole, ...(await readFolders(db, reads, [whole])) }),
  };
}

export function withFolderResolved(input: SourceInput, { paths }: Pick<StoreContext, "paths">): SourceInput {
  return input.folder === undefined ? input : { ...input, folder: paths.resolveFolder(input.folder) };
}

/** @param input - As `withFolderResolved` gives it. */
export async function planSource(
  db: Session,
  definitions: Definitions,
  input: SourceInput,
): Promise<Change<SourceSpec>> {
  const { name, current } = definitions.claim(SOURCE, input.name);
  const origin = await originOf(db, name, current, input);
  const inherited = input.time === undefined ? current?.spec.time : undefined;
  const timing = { time: input.time ?? inherited?.column, inclusive: input.inclusive ?? inherited?.inclusive };
  if (origin.origin !== "folder") refuseFolderFields(input);
  const contents: Contents = await (origin.origin === "folder"
    ? surveyFolder(db, input, current?.spec.folder, timing.time)
    : queryContents(db, definitions, name, origin));
  const { columns, folder, undeclared, needs = [], rows, warnings } = contents;
  checkDistinctNames(columns, "the source");
  const time = sourceTime(db.dialect, columns, timing);
  const { readWith, primaryIndex } = (origin.origin === "loaded" && current?.spec) || {};
  const spec = { ...origin, columns, time, readWith, primaryIndex, undeclared, folder };
  const source = definitions.draft(
    SOURCE,
    name,
    spec,
    needs.map((other) => other.id),
  );
  if (time && rows && isDraft(source)) await refuseNullTimes(db, await rows(), time);
  const edits = descriptionEdits(await loadDescriptions(db), [[docKey(source), input.description]]);
  return {
    definition: source,
    warnings: warnings ?? [],
    notes: [
      ...(isDraft(source)
        ? [`${plural(columns.length, "column")}, ${time ? `timed by "${time.column}"` : "no time column"}`]
        : []),
      ...(current && edits.length > 0 ? ["description changes"] : []),
    ],
    async save(session) {
      if (isDraft(source) && origin.origin === "loaded" && origin.table) {
        await recordDigests(session, source.id, { rows: table(origin.table), time });
      }
      await saveDefinition(session, source);
      await saveDescriptions(session, edits);
    },
  };
}

/** New versions of the processes whose features the source now changes, so that reads know their runs to be stale. */
async function redefinedBy(db: Session, after: Definitions, source: Source): Promise<Process[]> {
  const dependents = new Set(after.graph.withDependents([source]));
  const redefined: Process[] = [];
  for (const current of after
    .all(PROCESS)
    .filter((process) => dependents.has(process) || process.spec.undeclared.length > 0)) {
    // One that no longer compiles says so when it is next run.
    const compiled = await compileProcess(db, after, fieldsOf(current)).catch(() => undefined);
    if (compiled && computationOf(compiled.process) !== computationOf(current)) redefined.push(compiled.process);
  }
  return redefined;
}

export const sourceDefine = defineOperation({
  name: "source.define",
  summary: "Declare a table, view, query or folder of files as a source, or set a source's time column",
  description:
    "The rows stay where they are. In a process, a source with a time column holds only the rows from before $at.",
  effect: "write",
  positional: ["name"],
  input: SourceInput,
  output: z.object({
    name: z.string(),
    version: z.number(),
    status: changeOutput,
    time: z.string().optional(),
    columns: columnsOutput,
    warnings: warningsOutput,
  }),
  examples: [
    { name: "orders", table: "erp.orders", time: "ordered_at" },
    { name: "returns", sql: "select * from sales where quantity < 0", time: "sold_at" },
    { name: "clicks", folder: "lake/clicks", time: "clicked_at" },
  ],
  run: (input, { store, paths }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const change = await planSource(db, definitions, withFolderResolved(input, { paths }));
      const { definition: source } = change;
      const after = definitions.with(source);
      await checkReaders(db, after, [source]);
      const redefined = isDraft(source) ? await redefinedBy(db, after, source) : [];
      await db.transaction(async () => {
        await change.save(db, after);
        let latest = after;
        for (const process of redefined) await saveProcess(db, (latest = latest.with(process)), process);
      });
      const { time, columns } = source.spec;
      const runs = await publishedRuns(
        db,
        redefined.map((process) => process.id),
      );
      const outdated = redefined.filter((process) => runs.some(({ processId }) => processId === process.id));
      return {
        name: after.label(source),
        version: source.version,
        status: statusOf(change),
        time: time?.column,
        columns: [...columns],
        warnings: [
          ...(change.warnings ?? []),
          ...outdated.map(
            (process) =>
              `"${after.label(process)}" now sees other rows, so its runs so far are out of date. Compute them again with: almanac process backfill ${shellWord(after.label(process))} --existing`,
          ),
        ],
      };
    }),
  present: ({ name, status, time, columns, warnings }) => [
    show.text(
      `${status === "unchanged" ? "No change to" : "Defined"} the source ${name}, ${time === undefined ? "with no time column" : `timed by ${time}`}.`,
    ),
    show.table(columns, ["name", "type"]),
    ...show.warnings(warnings),
  ],
});
