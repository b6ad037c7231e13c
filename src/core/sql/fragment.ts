import type { Instant } from "../../kernel/time.ts";
import type { Dialect, TableName, Typed } from "../engines/dialect.ts";
import type { Column } from "../engines/engine.ts";

/** A piece of SQL as data. It becomes text only when a dialect renders it. */
export class Sql {
  readonly render: (dialect: Dialect) => string;

  constructor(render: (dialect: Dialect) => string) {
    this.render = render;
  }
}

/** Anything but `Sql` becomes a literal, so users' text stays text. A list is joined with commas. */
export type SqlPart = Sql | string | number | bigint | boolean | null | readonly SqlPart[];

function renderPart(part: SqlPart, dialect: Dialect): string {
  if (part instanceof Sql) return part.render(dialect);
  if (typeof part === "string") return dialect.text(part);
  if (typeof part === "object" && part !== null) return part.map((item) => renderPart(item, dialect)).join(", ");
  return String(part);
}

export function sql(strings: TemplateStringsArray, ...parts: SqlPart[]): Sql {
  return new Sql((dialect) =>
    parts.reduce<string>(
      (text, part, index) => text + renderPart(part, dialect) + strings[index + 1],
      strings[0] ?? "",
    ),
  );
}

/** Text that is SQL already: a type from the engine, or a query that has been parsed and checked. */
export function raw(text: string): Sql {
  return new Sql(() => text);
}

export const nothing: Sql = raw("");

/** A quoted name; several make a dotted path. */
export function id(...names: string[]): Sql {
  return new Sql((dialect) => names.map((name) => dialect.quote(name)).join("."));
}

/** The columns of the table known as `alias`. */
export function typedColumns(alias: string, columns: readonly Column[]): Typed[] {
  return columns.map(({ name, type }) => ({ value: id(alias, name), type }));
}

export function table(name: TableName): Sql {
  return new Sql((dialect) => dialect.table(name));
}

export function instant(at: Instant): Sql {
  return new Sql((dialect) => dialect.instant(at));
}

export function typeName(type: string): Sql {
  return new Sql((dialect) => dialect.spellType(type));
}

export function cast(value: SqlPart, type: string): Sql {
  return sql`cast(${value} as ${typeName(type)})`;
}

/** A cast of a value that may be the user's own text, in any character set. */
export function recast(value: Sql, from: string, to: string): Sql {
  return new Sql((dialect) => cast(dialect.inUnicode?.(value, from) ?? value, to).render(dialect));
}

/** For the first branch of a UNION or a staged column, where a bare literal may get a type only as wide as itself. */
export function integer(value: number): Sql {
  return cast(value, "INTEGER");
}

/** See `Dialect.fromNowhere`. */
export const fromNowhere: Sql = new Sql((dialect) => dialect.fromNowhere.render(dialect));

/** A condition as 1 or 0, since not every engine has booleans. */
export function flagOf(condition: Sql): Sql {
  return sql`case when ${condition} then 1 else 0 end`;
}

export function join(parts: readonly Sql[], separator: string): Sql {
  return new Sql((dialect) => parts.map((part) => part.render(dialect)).join(separator));
}

export function allOf(conditions: readonly Sql[]): Sql {
  return conditions.length === 0 ? sql`1 = 1` : sql`(${join(conditions, " and ")})`;
}

export function anyOf(conditions: readonly Sql[]): Sql {
  return conditions.length === 0 ? sql`1 = 0` : sql`(${join(conditions, " or ")})`;
}

/** For a float, on an engine that `hasNaN`. On Trino alone, NaN neither equals itself nor lies above infinity. */
export function isNotANumber(float: Sql): Sql {
  return new Sql((dialect) =>
    (dialect.name === "trino" ? sql`is_nan(${float})` : sql`${float} = ${cast("NaN", dialect.types.float)}`).render(
      dialect,
    ),
  );
}

/** In characters. */
export function lengthOf(text: Sql): Sql {
  return new Sql((dialect) => `${dialect.name === "trino" ? "length" : "character_length"}(${text.render(dialect)})`);
}

export function endsInBlank(text: Sql): Sql {
  return sql`${text} like '% '`;
}

export function countWhere(condition: Sql): Sql {
  return sql`count(case when ${condition} then 1 end)`;
}
