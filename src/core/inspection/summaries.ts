import { groupBy } from "../../kernel/collections.ts";
import { type Dialect, isNumeric, type TypeKind } from "../engines/dialect.ts";
import type { Session, Value } from "../engines/engine.ts";
import { cast, countWhere, id, isNotANumber, join, type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";

/** In percent. */
const RANKS = [1, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 99];
/** Large values are summed apart, divided by this, so that no sum overflows. */
const SCALE = 2 ** 64;

/** A feature's column in a staged table. */
export interface ProfiledColumn {
  readonly name: string;
  readonly type: string;
  readonly kind: TypeKind;
}

/** A value with the engine's own text for it, which casts back exactly. */
interface Spelled {
  readonly value: Value;
  readonly text: string;
}

export interface Summary {
  readonly rows: number;
  readonly nulls: number;
  readonly nans: number;
  readonly infinities: number;
  readonly distinct: number;
  readonly min: Value;
  readonly max: Value;
  /** Of the finite values, as are the quantiles. */
  readonly mean: number | null;
  /** By rank in percent. Empty where the type has no order, or no value is finite. */
  readonly quantiles: ReadonlyMap<number, Spelled>;
  readonly top: readonly (Spelled & { readonly count: number })[];
}

export function isOrdered({ kind }: ProfiledColumn): boolean {
  return isNumeric(kind) || kind === "date" || kind === "timestamp";
}

/** PostgreSQL's decimals can be NaN or infinite too. */
export function mayBeNaN({ kind }: ProfiledColumn): boolean {
  return kind === "float" || kind === "decimal";
}

/** Whether `percentile_disc` is there, and takes an array. */
const hasPercentiles = ({ name }: Dialect): boolean => name === "duckdb" || name === "postgres";

/** Summarizes columns of a table with one statement, and one more for each of their types. */
export async function summarize(
  db: Session,
  table: Sql,
  columns: readonly ProfiledColumn[],
  top: number,
): Promise<Summary[]> {
  const { dialect } = db;
  const items = columns.flatMap((column) =>
    Object.entries(aggregatesOf(dialect, column)).map(
      ([name, value]) => sql`${value} as ${id(`${column.name}_${name}`)}`,
    ),
  );
  const texts = columns
    .filter((column) => hasPercentiles(dialect) && isOrdered(column))
    .map(({ name }) => sql`${cast(id(`${name}_quantiles`), `${dialect.types.text}[]`)} as ${id(`${name}_texts`)}`);
  const row = await selectRow<Record<string, Value>>(
    db,
    sql`select ${[sql`a.*`, ...texts]} from (select count(*) as total, ${items} from ${table}) as a`,
  );
  const frequent = await frequentValues(db, table, columns, top);
  const ranked = new Map<string, Spelled[]>();
  for (const column of hasPercentiles(dialect) ? [] : columns.filter(isOrdered)) {
    ranked.set(column.name, await quantilesByRank(db, table, column));
  }
  return columns.map(({ name }) => {
    const field = (own: string): Value => row[`${name}_${own}`] ?? null;
    const count = (own: string): number => Number(field(own) ?? 0);
    const [rows, finite] = [Number(row.total), count("present") - count("nans") - count("infinities")];
    const quantiles =
      ranked.get(name) ??
      ((field("quantiles") ?? []) as Value[]).map((value, index) => ({
        value,
        text: (field("texts") as string[])[index] ?? "",
      }));
    const hasSum = field("small") !== null || field("large") !== null;
    return {
      rows,
      nulls: rows - count("present"),
      nans: count("nans"),
      infinities: count("infinities"),
      distinct: frequent.get(name)?.[0]?.distinct ?? 0,
      min: field("min"),
      max: field("max"),
      mean: hasSum ? count("small") / finite + (count("large") / finite) * SCALE : null,
      quantiles: new Map(quantiles.map((quantile, index) => [RANKS[index] ?? 0, quantile])),
      top: frequent.get(name) ?? [],
    };
  });
}

/** The same as `percentile_disc`, where that takes neither an array nor every type. */
async function quantilesByRank(db: Session, table: Sql, column: ProfiledColumn): Promise<Spelled[]> {
  const [{ dialect }, { name, type }] = [db, column];
  const [value, place] = [id(name), cast(sql`nth`, dialect.types.integer)];
  const float = (of: Sql | string): Sql => cast(of, dialect.types.float);
  const counts =
    dialect.hasNaN && mayBeNaN(column) ? sql`abs(${float(value)}) < ${float("Infinity")}` : sql`${value} is not null`;
  const picks = RANKS.map((rank) => sql`min(case when ${place} * 100 >= total * ${rank} then v end)`);
  const { rows } = await db.query(sql`select ${picks.map((pick) => [pick, dialect.asText(pick, type)])}
    from (select ${value} as v, row_number() over (order by ${value}) as nth, count(*) over () as total
      from ${table} where ${counts}) as ranked`);
  return RANKS.flatMap((_, index) => {
    const [found = null, text] = rows[0]?.slice(2 * index) ?? [];
    return found === null ? [] : [spell(dialect, type, found, text as string)];
  });
}

/** Not every engine writes all the digits of a float. */
function spell({ types }: Dialect, type: string, value: Value, text: string): Spelled {
  return { value, text: typeof value === "number" && type === types.float ? String(value) : text };
}

function aggregatesOf(dialect: Dialect, column: ProfiledColumn): Record<string, Sql> {
  const { types } = dialect;
  const { type, kind } = column;
  const value = id(column.name);
  const present = sql`count(${value})`;
  if (!isOrdered(column)) return { present };
  const testsNaN = dialect.hasNaN && mayBeNaN(column);
  const float = (of: Sql | string | number): Sql => cast(of, types.float);
  const [size, infinity] = [sql`abs(${float(value)})`, float("Infinity")];
  // NaN passes neither test.
  const where = (test: Sql): Sql => (testsNaN ? sql`case when ${test} then ${value} end` : value);
  const [number, finite] = [where(sql`${size} <= ${infinity}`), where(sql`${size} < ${infinity}`)];
  // A hair below each rank, so that 7% of 100 rows is not rounded up to the eighth.
  const ranks = RANKS.map((rank) => float(rank / 100 - 1e-13));
  const quantiles = cast(sql`percentile_disc(array[${ranks}]) within group (order by ${finite})`, `${type}[]`);
  const ordered = {
    present,
    min: cast(sql`min(${number})`, type),
    max: cast(sql`max(${number})`, type),
    ...(hasPercentiles(dialect) && { quantiles }),
  };
  if (!isNumeric(kind)) return ordered;
  // Integers and decimals are summed exactly, while 128 bits can hold ten billion of them.
  const limit = float(`1e${kind === "float" ? 290 : 28 - Number(/, ?(\d+)\)$/.exec(type)?.[1] ?? 0)}`);
  return {
    ...ordered,
    small: float(
      sql`sum(case when ${size} < ${limit} then ${kind === "float" ? float(value) : dialect.summable(value, type)} end)`,
    ),
    large: sql`sum(case when ${size} >= ${limit} then ${float(finite)} / ${float(String(SCALE))} end)`,
    ...(testsNaN && {
      nans: countWhere(isNotANumber(size)),
      infinities: countWhere(sql`${size} = ${infinity}`),
    }),
  };
}

type Frequent = Spelled & { readonly count: number; readonly distinct: number };

/** By column. Ties go to the smaller value, and text is compared by its bytes, as no two collations agree. */
async function frequentValues(
  db: Session,
  table: Sql,
  columns: readonly ProfiledColumn[],
  top: number,
): Promise<Map<string, Frequent[]>> {
  const { dialect } = db;
  const found: (Frequent & { column: string })[] = [];
  for (const [type, own] of groupBy(columns, (column) => column.type)) {
    const order = sql`copies desc, ${own[0]?.kind === "text" ? dialect.inByteOrder(sql`v`) : sql`v`}`;
    const branches = own.map(({ name }) => {
      const counted = sql`select ${id(name)} as v, count(*) as copies from ${table} where ${id(name)} is not null group by 1`;
      const first = dialect.firstRows(
        sql`select c.*, count(*) over () as kinds from (${counted}) as c order by ${order}`,
        top,
      );
      return sql`select ${cast(name, dialect.types.text)} as name, f.* from (${first}) as f`;
    });
    const { rows } = await db.query(
      sql`select name, v, ${dialect.asText(sql`v`, type)} as spelled, copies, kinds
        from (${join(branches, " union all ")}) as t order by ${order}`,
    );
    for (const [column, value = null, text, count, distinct] of rows) {
      found.push({
        column: column as string,
        ...spell(dialect, type, value, text as string),
        count: Number(count),
        distinct: Number(distinct),
      });
    }
  }
  return groupBy(found, ({ column }) => column);
}
