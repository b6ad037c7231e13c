import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { docKey } from "../docs/descriptions.ts";
import { ObjectDefinition } from "../docs/reading/schema.ts";
import type { Session } from "../engines/engine.ts";
import { definitionOutput, relativesOutput } from "../schemas.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { id, type Sql, sql } from "../sql/fragment.ts";
import { tableLabel } from "../sql/resolve.ts";
import { selectRow } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { describedFields, describedOutput, withMarks } from "./described.ts";
import { CatalogView, ListInput, ShowInput, spellRelatives } from "./view.ts";

const SourceSummary = z.object({
  ...definitionOutput,
  origin: z.enum(["loaded", "existing", "query", "folder"]),
  time: z.string().optional(),
});

function summaryOf(view: CatalogView, source: Source): z.infer<typeof SourceSummary> {
  return { ...view.summary(source), origin: source.spec.origin, time: source.spec.time?.column };
}

export const sourceList = defineOperation({
  name: "source.list",
  summary: "List the sources",
  effect: "read",
  input: ListInput,
  output: z.object({ sources: z.array(SourceSummary), ...pageOutput }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, (view) => {
      const [sources, page] = paginate(view.listed(view.definitions.all(SOURCE)), input);
      return { sources: sources.map((source) => summaryOf(view, source)), ...page };
    }),
  present: ({ sources, ...page }) => [
    show.table(sources, ["name", "origin", "time", "description"], "No sources yet. Add one with: almanac source load"),
    ...showPage(page),
  ],
});

export function everyRowOf(db: Session, definitions: Definitions, { domain, name }: Source): Promise<Sql> {
  return prepareQuery(db, definitions, sql`select * from ${id(domain, name)}`.render(db.dialect));
}

/** Rows have no history, so under `knownAt` too they are today's. Those of a source removed since are not counted. */
async function extentOf(
  { db, today: definitions }: CatalogView,
  known: Source,
): Promise<{ rowCount: number; removedSince?: boolean; from?: string; to?: string }> {
  if (definitions.isRemoved(known)) return { rowCount: 0, removedSince: true };
  const source = definitions.byId(SOURCE, known.id);
  const rows = await everyRowOf(db, definitions, source);
  const time = source.spec.time ? id(source.spec.time.column) : sql`null`;
  const select = sql`select count(*) as n, min(${time}) as earliest, max(${time}) as latest from (${rows}) as t`;
  const { n, earliest, latest } = await db.guarded(() =>
    selectRow<{ n: number; earliest: string | null; latest: string | null }>(db, select),
  );
  return { rowCount: n, from: earliest ?? undefined, to: latest ?? undefined };
}

export const sourceShow = defineOperation({
  name: "source.show",
  summary: "Show a source's columns, rows, time span and readers",
  effect: "read",
  positional: ["name"],
  input: ShowInput,
  output: SourceSummary.extend({
    ...describedOutput,
    definition: ObjectDefinition,
    table: z.string().optional(),
    sql: z.string().optional(),
    folder: z.string().optional(),
    partitions: z.array(z.string()).optional(),
    inclusive: z.boolean(),
    rowCount: z.number().describe("Today's, also under knownAt"),
    removedSince: z.boolean().optional().describe("Under knownAt, set when it is gone today, and so has no rows"),
    from: z.string().optional(),
    to: z.string().optional(),
    columns: z.array(z.object({ name: z.string(), type: z.string(), ...describedOutput })),
    usedBy: relativesOutput,
  }),
  examples: [{ name: "sales" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const source = view.definitions.find(SOURCE, input.name);
      const { table, folder, columns, time } = source.spec;
      return {
        ...summaryOf(view, source),
        ...view.described(docKey(source)),
        definition: await (await view.reader()).source(source),
        table: table && tableLabel(view.db, table),
        sql: source.spec.sql,
        folder: folder?.path,
        partitions: folder && [...folder.partitions],
        inclusive: time?.inclusive ?? false,
        ...(await extentOf(view, source)),
        columns: columns.map((column) => ({
          ...column,
          ...view.described(docKey(source, column.name)),
        })),
        usedBy: view.readers(source),
      };
    }),
  present: (source) => [
    show.fields({
      source: source.name,
      ...describedFields(source),
      definition: source.definition.text,
      origin: source.origin,
      table: source.table,
      folder: source.folder,
      partitions: source.partitions?.join("/"),
      time: source.time && `${source.time}${source.inclusive ? " (inclusive)" : ""}`,
      rows: source.removedSince ? "none: it has been removed since" : source.rowCount,
      span: source.from && `${source.from} to ${source.to}`,
      "used by": spellRelatives(source.usedBy),
    }),
    show.table(source.columns.map(withMarks), ["name", "type", "description"]),
    ...(source.sql === undefined ? [] : [show.sql(source.sql)]),
  ],
});
