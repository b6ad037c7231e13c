import { required } from "../../kernel/errors.ts";
import type { Instant } from "../../kernel/time.ts";
import type { Session, Value } from "../engines/engine.ts";
import { type PackedColumn, selectColumns, valueAt } from "../engines/packed.ts";
import type { HistoryReader } from "../history/read.ts";
import type { Feature } from "../processes/process.ts";
import { fromNowhere, id, instant, type Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";

/** The first two rows: what an entity without values gets, and what a NULL key gets. */
const [ABSENT, UNNAMED, FIRST_ENTITY] = [0, 1, 2];

/** Gives one feature's value in a row. */
export type FeatureColumn = (row: number) => Value;

const entryOf = (key: readonly Value[]): Value | undefined => (key.length === 1 ? key[0] : JSON.stringify(key));

/** All of one process's values at one instant, in memory, just as SQL gave them. */
export class HeldValues {
  readonly #rowByKey = new Map<Value | undefined, number>();
  readonly #columns = new Map<number, FeatureColumn>();
  /** For each key column, what stands in for NULL; `undefined` where nothing does. */
  readonly #substitutes: readonly (Value | undefined)[];

  static async load(db: Session, reader: HistoryReader, at: Instant): Promise<HeldValues> {
    const { dialect } = db;
    const { keys, features } = reader.process.spec;
    const time = instant(at);
    const values = (named: Sql): Sql[] => features.map((feature) => reader.value(feature, "v", time, named));
    const substitutes = keys.map(({ substitute = null, type }) => typedLiteral(dialect, substitute, type));
    const unmatched = await db.query(
      sql`select ${substitutes}, ${values(sql`n.is_named = 1`)} from (select 1 as is_named ${fromNowhere} union all select 0 ${fromNowhere}) as n
        left join ${reader.rows} as v on 1 = 0 order by n.is_named desc`,
    );
    // A driver drops a byte order mark that opens a text, which would make two keys one.
    const isText = keys.map(({ type }) => type === dialect.types.text);
    const stored = isText.map((text, index) =>
      text ? sql`'.' || ${id("v", `k${index + 1}`)}` : id("v", `k${index + 1}`),
    );
    const current = await selectColumns(
      db,
      sql`select ${stored}, ${values(sql`1 = 1`)} from ${reader.rows} as v where ${reader.holds("v", time)}`,
    );
    const held = new HeldValues(
      keys.map(({ substitute }, index) => (substitute === undefined ? undefined : unmatched.rows[ABSENT]?.[index])),
    );
    const keyColumns = current.slice(0, keys.length);
    const entities = keyColumns[0]?.length ?? 0;
    for (let row = 0; row < entities; row++) {
      const key = keyColumns.map((column, index) =>
        isText[index] ? (column[row] as string).slice(1) : valueAt(column, row),
      );
      held.#rowByKey.set(entryOf(key), FIRST_ENTITY + row);
    }
    const columns = columnsOf(
      current.slice(keys.length).map((rest, index) => ({
        first: unmatched.rows.map((row) => row[keys.length + index] ?? null),
        rest,
      })),
      FIRST_ENTITY + entities,
    );
    features.forEach((feature, index) => held.#columns.set(feature.id, required(columns[index], "a column")));
    return held;
  }

  private constructor(substitutes: readonly (Value | undefined)[]) {
    this.#substitutes = substitutes;
  }

  /** @param key - In the order of the process's keys, each encoded as in results. */
  rowOf(key: readonly Value[]): number {
    if (!key.includes(null)) return this.#rowByKey.get(entryOf(key)) ?? ABSENT;
    const filled = key.map((value, index) => value ?? this.#substitutes[index]);
    return filled.every((value) => value !== undefined) ? (this.#rowByKey.get(entryOf(filled)) ?? ABSENT) : UNNAMED;
  }

  column(feature: Feature): FeatureColumn {
    return required(this.#columns.get(feature.id), "a held feature");
  }
}

/** One feature's values: in the first two rows, and for the entities. */
interface Loaded {
  readonly first: readonly Value[];
  readonly rest: PackedColumn;
}

/** Numbers lie row by row in one block, so that a look-up touches little memory. */
function columnsOf(features: readonly Loaded[], rows: number): FeatureColumn[] {
  const isNumeric = ({ first, rest }: Loaded): boolean =>
    rest instanceof Float64Array && first.every((value) => value === null || typeof value === "number");
  const width = features.filter(isNumeric).length;
  const numbers = new Float64Array(rows * width);
  let placed = 0;
  return features.map((feature) => {
    const { first, rest } = feature;
    if (!isNumeric(feature)) return valueColumn([...first, ...Array.from(rest, (_, row) => valueAt(rest, row))]);
    const offset = placed++;
    first.forEach((value, row) => (numbers[row * width + offset] = (value as number | null) ?? Number.NaN));
    for (let row = FIRST_ENTITY; row < rows; row++) numbers[row * width + offset] = rest[row - FIRST_ENTITY] as number;
    return numberColumn(numbers, width, offset);
  });
}

function numberColumn(numbers: Float64Array, width: number, offset: number): FeatureColumn {
  return (row) => {
    const value = numbers[row * width + offset] ?? Number.NaN;
    return Number.isNaN(value) ? null : value;
  };
}

function valueColumn(values: readonly Value[]): FeatureColumn {
  return (row) => {
    const value = values[row] ?? null;
    // A caller may change a list or a struct that it was given.
    return typeof value === "object" && value !== null ? structuredClone(value) : value;
  };
}
