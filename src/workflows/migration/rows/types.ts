import type { Dialect } from "../../../core/engines/dialect.ts";
import type { Column, Session } from "../../../core/engines/engine.ts";
import { cast, id, lengthOf, type Sql, sql } from "../../../core/sql/fragment.ts";
import { countRows, selectRow } from "../../../core/sql/rows.ts";
import { required } from "../../../kernel/errors.ts";
import { refusal } from "../plan/refusal.ts";

/** A column with its type in the target, and in the origin. */
export interface Passage extends Column {
  readonly from: string;
}

const DECIMAL_DIGITS = 38;
/** What every engine's plain text holds. */
const SHORT_TEXT = 1000;
/** For a decimal that states no digits, where there are no values to measure. */
const USUAL_SCALE = 12;
/** Parquet would round these, and they cannot go as text that another engine reads. */
const ROUNDED = /INTERVAL.|^TIME(\(\d\))? WITH|_NS|NUMERIC\[|\(.*HUGEINT/s;

/** Parquet has no exact form for the widest numbers or for intervals. Within one engine, text keeps all that is unusual. */
export function travelsAsText(dialect: Dialect, type: string, sameEngine: boolean): boolean {
  const kind = dialect.kindOf(type);
  if (kind === "decimal" || type === dialect.types.wideInteger || /^UHUGEINT$|^INTERVAL(\(\d\))?$/.test(type))
    return true;
  return sameEngine && (kind === "other" || (kind === "timestamp" && type !== dialect.types.timestamp));
}

/** Finds the target's type for each of the origin's, by asking both engines. It knows of no engine in particular. */
export class TypeMap {
  readonly #origin: Session;
  readonly #target: Session;
  readonly #probe: string;
  readonly #known = new Map<string, string>();

  /** @param probe - A Parquet file that both sessions may use. */
  constructor(origin: Session, target: Session, probe: string) {
    [this.#origin, this.#target, this.#probe] = [origin, target, probe];
  }

  /** The answer of an earlier `learn`. A type that is only a record of the past stays as it was spelled. */
  of(type: string): string {
    return this.#known.get(type) ?? type;
  }

  /** @throws {AlmanacError} `NOT_MIGRATABLE` for a type that the target has no like of. */
  async learn(columns: readonly Column[]): Promise<void> {
    if (this.#origin.dialect.name === this.#target.dialect.name) return;
    for (const column of columns)
      if (!this.#known.has(column.type)) this.#known.set(column.type, await this.#find(column));
  }

  /** @throws {AlmanacError} `NOT_MIGRATABLE` for a column whose values would not arrive as they are. */
  async passagesOf(select: Sql): Promise<Passage[]> {
    const columns = await this.#origin.describe(select);
    await this.learn(columns);
    const passages = [];
    for (const column of columns) {
      const type = this.#known.has(column.type) ? await this.#fitted(column, select) : column.type;
      passages.push({ name: column.name, from: column.type, type });
    }
    return passages;
  }

  async #find(column: Column): Promise<string> {
    const [from, to] = [this.#origin.dialect, this.#target.dialect];
    const { type } = column;
    const own = (Object.keys(from.types) as (keyof Dialect["types"])[]).find((name) => from.types[name] === type);
    if (own) return to.types[own];
    const kind = from.kindOf(type);
    if (kind === "text") return to.types.text;
    if (kind === "decimal") return this.#decimal(...(statedDigits(type) ?? [DECIMAL_DIGITS, USUAL_SCALE]));
    if (kind === "other" && ROUNDED.test(type)) throw this.#noLike(column);

    const select = sql`select ${cast(null, type)} as c ${from.fromNowhere}`;
    await this.#origin.writeFile({ columns: [{ name: "c", type }], select }, { path: this.#probe, format: "parquet" });
    const { columns } = await this.#target.readFiles({ paths: [this.#probe], options: { format: "parquet" } });
    const found = required(columns[0], "the probe's column").type;
    if (kind === "other" && /JSON/.test(found) && !/JSON/.test(type)) throw this.#noLike(column);
    return kind === "integer" && travelsAsText(from, type, false) ? to.types.wideInteger : found;
  }

  async #fitted(column: Column, select: Sql): Promise<string> {
    const { dialect } = this.#origin;
    const [value, kind] = [id(column.name), dialect.kindOf(column.type)];
    if (kind === "timestamp" && column.type !== dialect.types.timestamp) {
      const rounded = cast(dialect.asInstant(value, column.type), column.type);
      if ((await countRows(this.#origin, sql`(${select}) as t where ${value} <> ${rounded}`)) > 0)
        throw this.#noLike(column);
    }
    const { text, longText } = this.#target.dialect.types;
    if (kind === "text" && text !== longText) {
      const long = await countRows(this.#origin, sql`(${select}) as t where ${lengthOf(value)} > ${SHORT_TEXT}`);
      return long > 0 ? longText : text;
    }
    if (kind !== "decimal" || statedDigits(column.type)) return this.of(column.type);
    const point = sql`position('.' in digits || '.')`;
    const { whole, scale } = await selectRow<{ whole: number; scale: number }>(
      this.#origin,
      sql`select coalesce(max(${point} - 1), 0) as whole, coalesce(max(${lengthOf(sql`digits`)} - ${point}), 0) as "scale"
        from (select ${dialect.asText(sql`abs(${value})`, column.type)} as digits from (${select}) as t) as d`,
    );
    if (scale <= 0) return this.#target.dialect.types.wideInteger;
    if (whole + scale <= DECIMAL_DIGITS) return this.#decimal(DECIMAL_DIGITS, scale);
    throw refusal(
      `The values of the column "${column.name}" need ${whole + scale} digits, and a decimal can take ${DECIMAL_DIGITS} along. Round them, or recompute the history.`,
    );
  }

  async #decimal(precision: number, scale: number): Promise<string> {
    const [column] = await this.#target.describe(sql`select ${cast(null, `DECIMAL(${precision},${scale})`)} as c`);
    return required(column, "a column").type;
  }

  #noLike({ name, type }: Column): Error {
    return refusal(
      `The column "${name}" is ${type}, which the target cannot hold exactly. Cast it to a plainer type in the origin.`,
    );
  }
}

/** `undefined` unless it states digits that every engine's decimals have. */
function statedDigits(type: string): [precision: number, scale: number] | undefined {
  const [precision = Infinity, scale = 0] = /\((\d+), ?(\d+)\)$/.exec(type)?.slice(1).map(Number) ?? [];
  return precision <= DECIMAL_DIGITS && scale <= precision ? [precision, scale] : undefined;
}
