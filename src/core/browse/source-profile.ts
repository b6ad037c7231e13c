import { win32 } from "node:path";
import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import type { Session } from "../engines/engine.ts";
import { columnsOutput, domainInput, objectName, rowsOutput } from "../schemas.ts";
import { SOURCE_FILES } from "../sources/loaded-files.ts";
import { asideTablesOf, placeOf } from "../sources/set-aside/tables.ts";
import { SOURCE, type Source, type SourceTime } from "../sources/source.ts";
import { cast, id, type Sql, sql, table } from "../sql/fragment.ts";
import { tableLabel } from "../sql/resolve.ts";
import { countRows, selectRows, toObjects } from "../sql/rows.ts";
import { readWithinTimeout, type StoreContext } from "../store-access.ts";
import { everyRowOf } from "./sources.ts";

const MOST_DAYS = 10_000;
const MOST_FILES = 1000;

const Day = z.object({ day: z.string(), rowCount: z.number() });
const File = z.object({ path: z.string(), rowCount: z.number() });
const AsideRow = z.object({
  file: z.string().nullable(),
  line: z.number().nullable(),
  column: z.string().nullable(),
  value: z.string().nullable(),
  cause: z.string(),
});
const SetAside = z.object({
  role: z.enum(["error", "warning"]),
  table: z.string(),
  rowCount: z.number(),
  rows: z.array(AsideRow).describe("The newest load's first"),
});

async function daysOf(db: Session, rows: Sql, { column }: SourceTime): Promise<z.infer<typeof Day>[]> {
  const days = sql`select ${cast(id(column), db.dialect.types.date)} as "day" from (${rows}) as t where ${id(column)} is not null`;
  const counts = sql`select "day", count(*) as "rowCount" from (${days}) as d group by "day" order by "day" desc`;
  return (await selectRows<z.infer<typeof Day>>(db, db.dialect.firstRows(counts, MOST_DAYS))).toReversed();
}

async function filesOf(db: Session, source: Source): Promise<{ files: z.infer<typeof File>[]; fileCount: number }> {
  const loaded = sql`${SOURCE_FILES} where source_id = ${source.id} and path is not null`;
  const select = sql`select path, row_count as "rowCount" from ${loaded} order by file_id desc`;
  const files = await selectRows<z.infer<typeof File>>(db, db.dialect.firstRows(select, MOST_FILES));
  return { files, fileCount: await countRows(db, loaded) };
}

async function setAsideOf(db: Session, source: Source, limit: number): Promise<z.infer<typeof SetAside>[]> {
  const found = [];
  for (const aside of await asideTablesOf(db, source.id)) {
    const place = placeOf(db, aside);
    const select = sql`select "file", "line", column_name as "column", "value", "cause" from ${table(place)}
      order by loaded_at desc, "file", "line"`;
    const rows = await selectRows<z.infer<typeof AsideRow>>(db, db.dialect.firstRows(select, limit));
    found.push({ role: aside.role, table: tableLabel(db, place), rowCount: await countRows(db, table(place)), rows });
  }
  return found.filter(({ rowCount }) => rowCount > 0);
}

export const sourceProfile = defineOperation({
  name: "source.profile",
  summary: "Show some of a source's rows, its rows by day, its files and the rows that loads set aside",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    name: objectName.describe("Its name"),
    limit: z.number().int().min(1).max(1000).default(10).describe("The most rows to show, of each kind"),
    ...domainInput,
  }),
  output: z.object({
    columns: columnsOutput,
    rows: rowsOutput.describe("Whichever the engine finds first"),
    days: z.array(Day).optional().describe("With a time column: the last 10,000 days that have rows, oldest first"),
    files: z.array(File).describe("The last 1,000 that were loaded, newest first; at access read, without folders"),
    fileCount: z.number(),
    setAside: z.array(SetAside).describe("Its error and warning tables, where they have rows"),
  }),
  examples: [{ name: "sales" }],
  run: ({ name, limit, domain }, context: StoreContext) =>
    readWithinTimeout(context, domain, async (db, definitions) => {
      const source = definitions.find(SOURCE, name);
      const { time } = source.spec;
      const rows = await everyRowOf(db, definitions, source);
      const sample = await db.guarded(() => db.query(db.dialect.firstRows(sql`select * from (${rows}) as t`, limit)));
      const { files, fileCount } = await filesOf(db, source);
      const setAside = await setAsideOf(db, source, limit);
      // The Windows rule splits at both kinds of slash, so it fits a file that was loaded from any system.
      const shown = (path: string): string => (context.access === "read" ? win32.basename(path) : path);
      return {
        columns: sample.columns,
        rows: toObjects(sample),
        days: time && (await db.guarded(() => daysOf(db, rows, time))),
        files: files.map((file) => ({ ...file, path: shown(file.path) })),
        fileCount,
        setAside: setAside.map((aside) => ({
          ...aside,
          rows: aside.rows.map((row) => ({ ...row, file: row.file && shown(row.file) })),
        })),
      };
    }),
  present: ({ columns, rows, days = [], files, fileCount, setAside }) => [
    show.table(
      rows,
      columns.map(({ name }) => name),
    ),
    show.fields({
      "days with rows": days.length || undefined,
      "last day": days.slice(-1).map(({ day, rowCount }) => `${day} (${plural(rowCount, "row")})`)[0],
      files: fileCount || undefined,
      "last file": files[0]?.path,
    }),
    ...setAside.flatMap((aside) => [
      show.text(`${aside.table} has ${plural(aside.rowCount, "row")}.`),
      show.table(aside.rows, ["file", "line", "column", "value", "cause"]),
    ]),
  ],
});
