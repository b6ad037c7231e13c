import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import type { PathScope } from "../../kernel/paths.ts";
import { doubleQuoted, sameName } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { checkDistinctNames, findColumn } from "../catalog/names.ts";
import { type Dialect, isNumeric } from "../engines/dialect.ts";
import type { Column, RowSource, Session } from "../engines/engine.ts";
import { DATA_FILES, type FileOptions } from "../files/formats.ts";
import type { Key } from "../processes/process.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { selectAllFrom } from "../sql/binder.ts";
import { id, recast, type Sql, sql } from "../sql/fragment.ts";
import { rowNumber } from "../sql/order.ts";
import { contentsOf } from "./receipts/checksum.ts";
import type { Contents } from "./receipts/receipt.ts";
import type { Anchor } from "./selection.ts";
import { isQuery, looksLikeFile, QUERY } from "./spine-text.ts";

const SPINE = "almanac_spine";

/** Rows of keys and times, staged so that they are read once and keep their positions. */
export interface Spine extends Anchor {
  readonly columns: readonly Column[];
  readonly rowCount: number;
  /** The staged table, with its alias. */
  readonly from: Sql;
  readonly position: Sql;
  /** Set where its rows came in no order, and their positions must count for nothing. */
  readonly anyOrder?: true | undefined;
  /** The spine's own columns, under their own names. */
  readonly values: readonly Sql[];
  /** The staged table as an item of a WITH clause, for showing a query over it. */
  readonly definition: Sql;
  /** About how its files were read. */
  readonly warnings?: readonly string[] | undefined;
}

/** The files that a spine names; none when it is a query or a table. */
export async function spineFiles(spine: string, { format }: FileOptions, paths: PathScope): Promise<string[]> {
  if (!looksLikeFile(spine) && (format === undefined || isQuery(spine))) return [];
  return paths.expand([spine], DATA_FILES).catch((error: unknown) => {
    if (!hasCode(error, "FILE_NOT_FOUND") || spine.includes(".")) throw error;
    const asQuery = `If it names a table, give: select * from ${doubleQuoted(spine)}`;
    throw new AlmanacError(error.code, `${error.message} ${asQuery}`, error.details);
  });
}

export interface SpineRequest {
  readonly spine: string;
  readonly files: readonly string[];
  readonly options: FileOptions;
  readonly time: string;
  readonly keys: readonly Key[];
  /** By key, the spine's column for it, where the names differ. */
  readonly mapping: ReadonlyMap<string, string>;
  /** Takes only these columns, in these types: a copy of a spine may have gained columns, or lost types in a file. */
  readonly shape?: readonly Column[];
  /** Whether the result goes to a table, so that rows in no order need not be given one. */
  readonly forTable?: boolean;
}

/** Receipts can be edited, so a type from one is written into SQL only if it is no more than a name and sizes. */
export const PLAIN_TYPE = /^[\w ]+(\([\d, ]+\))?[\w ]*(\[\d*\])*$/;

function reshape(dialect: Dialect, { columns, select, numbered }: RowSource, shape: readonly Column[]): RowSource {
  const kept = shape.map(({ name, type }) => {
    const found = findColumn(columns, name, "the spine", "");
    const [cell, wanted] = [id(`c${columns.indexOf(found)}`), PLAIN_TYPE.test(type) ? type : found.type];
    // Not every engine can cast a time to fewer digits.
    const isTime = [found.type, wanted].every((some) => dialect.kindOf(some) === "timestamp");
    return {
      name,
      type: wanted,
      value: recast(isTime ? dialect.convert(cell, found.type, wanted) : cell, found.type, wanted),
    };
  });
  const values = kept.map(({ name, value }) => sql`${value} as ${id(name)}`);
  const cells = columns.map((_, index) => id(`c${index}`));
  return {
    columns: kept.map(({ name, type }) => ({ name, type })),
    select: sql`select ${values} from (${select}) as q (${cells})`,
    numbered: numbered && sql`select q.nth, ${values} from (${numbered}) as q (nth, ${cells})`,
  };
}

export function spineContents(db: Session, spine: Spine): Promise<Contents> {
  return contentsOf(db, spine, sql`select ${spine.position}, ${spine.values} from ${spine.from}`);
}

/** The rows of a spine that is a table or a SELECT. */
export async function storedRows(db: Session, definitions: Definitions, spine: string): Promise<RowSource> {
  const select = await prepareQuery(db, definitions, QUERY.test(spine) ? spine : selectAllFrom(db, spine));
  return { select, columns: await db.describe(select) };
}

export async function readSpine(db: Session, definitions: Definitions, request: SpineRequest): Promise<Spine> {
  const { spine, files, options, time, keys, mapping, shape } = request;
  const columnFor = (key: Key): string => [...mapping].find(([name]) => sameName(name, key.name))?.[1] ?? key.name;
  let rows: RowSource;
  if (files.length > 0) {
    // Guessing would read the text key 0042 as the number 42.
    const isText = ({ type }: Column): boolean => db.dialect.kindOf(type) === "text";
    const textKeys = keys.filter(isText);
    const texts = [...textKeys.map(columnFor), ...(shape ?? []).filter(isText).map(({ name }) => name)];
    const declared = Object.fromEntries(texts.map((name) => [name, db.dialect.types.text]));
    rows = await db.readFiles({ paths: files, options, declared, time: { column: time, required: false } });
  } else {
    rows = await storedRows(db, definitions, spine);
  }
  checkDistinctNames(rows.columns, "the spine");
  if (shape) rows = reshape(db.dialect, rows, shape);
  const timeColumn = findColumn(rows.columns, time, "the spine", `Name its column of times with "time".`);
  const keyColumn = (key: Key): Column =>
    findColumn(
      rows.columns,
      columnFor(key),
      "the spine",
      `Map the key to its column with "keys", as in ${key.name}=column.`,
    );
  const anyOrder = (db.dialect.sortsOnOneNode && !rows.numbered) || undefined;
  if (anyOrder && request.forTable)
    rows = { ...rows, numbered: sql`select row_number() over (), * from (${rows.select}\n) as q` };
  const staged = await stageSpine(db, rows, keys, keyColumn, "the spine");
  return { ...staged, anyOrder, time: await timeOf(db, staged, timeColumn), warnings: rows.warnings };
}

type Staged = Omit<Spine, "time"> & { readonly title: string; valueOf(column: Column): Sql };

/**
 * Also checks that its keys can be read as the processes' keys.
 *
 * @param title - What messages call the rows.
 */
export async function stageSpine(
  db: Session,
  { select, columns, numbered: inOrder }: RowSource,
  keys: readonly Key[],
  keyColumn: (key: Key) => Column,
  title = "the keys",
): Promise<Staged> {
  const { dialect } = db;
  const pairs = keys.map((key) => [key, keyColumn(key)] as const);
  const aliases = columns.map((_, index) => id(`c${index}`));
  const stored = columns.map(
    ({ type }, index) => sql`${dialect.asStored(id("q", `c${index}`), type)} as ${id(`c${index}`)}`,
  );
  const sortable = columns.flatMap(({ type }, index) => (dialect.kindOf(type) === "other" ? [] : id("q", `c${index}`)));
  const [position, from] = inOrder
    ? [sql`q.nth`, sql`(${inOrder}) as q (nth, ${aliases})`]
    : [rowNumber(dialect, sortable), sql`(${select}) as q (${aliases})`];
  const numbered = sql`select ${stored}, ${position} as "position" from ${from}`;
  const valueOf = (column: Column): Sql => id("s", `c${columns.indexOf(column)}`);
  const primaryIndex = [...new Set(pairs.map(([, column]) => `c${columns.indexOf(column)}`))];
  const staged: Staged = {
    columns: columns.map(({ name, type }) => ({ name, type: dialect.storedType(type) })),
    rowCount: await db.stage(SPINE, numbered, { primaryIndex }),
    definition: sql`${id(SPINE)} as (${numbered})`,
    from: sql`${id(SPINE)} as s`,
    position: id("s", "position"),
    values: columns.map((column) => sql`${valueOf(column)} as ${id(column.name)}`),
    key: (key) => ({ value: valueOf(keyColumn(key)), type: dialect.storedType(keyColumn(key).type) }),
    title,
    valueOf,
  };
  for (const [key, column] of pairs) {
    const [given, wanted] = [dialect.kindOf(column.type), dialect.kindOf(key.type)];
    // A number that no key equals is only absent. Text that is no number at all is a mistake.
    if (given === wanted || wanted === "text" || (isNumeric(given) && isNumeric(wanted))) continue;
    await refuseMisfits(
      db,
      staged,
      column,
      isNumeric(wanted) ? dialect.types.float : key.type,
      `the key "${key.name}" is ${key.type}. Correct that value.`,
    );
  }
  return staged;
}

async function timeOf(db: Session, spine: Staged, column: Column): Promise<Sql> {
  const { dialect } = db;
  const kind = dialect.kindOf(column.type);
  if (kind === "date" || kind === "timestamp") return dialect.asInstant(spine.valueOf(column), column.type);
  const asText = { ...column, type: dialect.types.text };
  const text = { ...spine, valueOf: () => dialect.asText(spine.valueOf(column), column.type) };
  const need = isNumeric(kind)
    ? `a time is needed, and that column is ${column.type}. Name another with "time", or convert it in a SELECT, as to_timestamp does for Unix seconds.`
    : "a time is needed, such as 2024-04-03 09:30:00. Correct that value.";
  await refuseMisfits(db, text, asText, dialect.types.timestamp, need);
  return dialect.convert(text.valueOf(), asText.type, dialect.types.timestamp);
}

async function refuseMisfits(db: Session, spine: Staged, column: Column, type: string, need: string): Promise<void> {
  const value = spine.valueOf(column);
  const misfit = sql`${value} is not null and ${db.dialect.convert(value, db.dialect.storedType(column.type), type)} is null`;
  const { rows } = await db.query(
    sql`select ${spine.position}, ${value} from ${spine.from} where ${misfit} order by 1`,
    1,
  );
  for (const [position, found] of rows) {
    throw new AlmanacError(
      "INVALID_VALUE",
      `Row ${JSON.stringify(position)} of ${spine.title} has ${JSON.stringify(found).slice(0, 80)} for "${column.name}", but ${need}`,
    );
  }
}
