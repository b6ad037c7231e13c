import { AlmanacError } from "../../kernel/errors.ts";
import { plural, quoteList, sameName } from "../../kernel/text.ts";
import type { Column, Session, Value } from "../engines/engine.ts";
import { typedLiteral } from "../history/read.ts";
import { keyNames, slotName } from "../history/values-table.ts";
import type { Bindings } from "../sql/binder.ts";
import { anyOf, cast, id, type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import type { CompiledProcess } from "./compile.ts";

const STAGED = "almanac_stage";
const DISTINCT = "almanac_stage_distinct";
const EXAMPLES = 3;

export interface Staged {
  /** One row for each entity, its columns named as in the table of values. */
  readonly table: Sql;
  readonly rows: number;
}

/**
 * Computes a process into a table of this session's own, and checks its keys. Exact repeats count once.
 *
 * @throws {AlmanacError} `NULL_KEY` or `DUPLICATE_KEY`, with counts and examples.
 */
export async function stageRun(db: Session, compiled: CompiledProcess, bindings: Bindings): Promise<Staged> {
  const keys = keyNames(compiled.process).map((key) => id(key));
  const rows = await db.stage(STAGED, storedColumns(db, compiled, bindings));
  const hasNull = anyOf(keys.map((key) => sql`${key} is null`));
  const { entities } = await selectRow<{ entities: number }>(
    db,
    sql`select count(*) as entities from (select ${keys} from ${id(STAGED)} where not ${hasNull} group by ${keys}) as e`,
  );
  if (entities === rows) return { table: id(STAGED), rows };
  await refuseNullKeys(db, compiled, hasNull);
  if ((await db.stage(DISTINCT, sql`select distinct * from ${id(STAGED)}`)) > entities)
    await refuseDuplicates(db, compiled);
  return { table: id(DISTINCT), rows: entities };
}

function storedColumns({ dialect }: Session, { process, query, columns }: CompiledProcess, bindings: Bindings): Sql {
  const aliases = columns.map((_, index) => id(`c${index}`));
  const positions = new Map(columns.map(({ name }, index) => [name, index]));
  const valueOf = ({ name }: Column): Sql => id("q", `c${positions.get(name)}`);
  const keys = process.spec.keys.map((key, index) => {
    const given = columns.find(({ name }) => sameName(name, key.name)) ?? key;
    const value = dialect.convert(
      cast(valueOf(given), dialect.storedType(given.type)),
      dialect.storedType(given.type),
      key.type,
    );
    const substitute = key.substitute === undefined ? undefined : typedLiteral(dialect, key.substitute, key.type);
    const filled = substitute ? sql`case when ${valueOf(given)} is null then ${substitute} else ${value} end` : value;
    return sql`${filled} as ${id(`k${index + 1}`)}`;
  });
  const features = process.spec.features.map(
    (feature) => sql`${cast(valueOf(feature), feature.type)} as ${id(slotName(feature))}`,
  );
  return sql`select ${keys}, ${features} from (${query.render(bindings)}) as q (${aliases})`;
}

function spellRow(columns: readonly Column[], row: readonly Value[]): string {
  const shown = columns.slice(0, 6).map(({ name }, index) => `${name} = ${JSON.stringify(row[index]).slice(0, 60)}`);
  return `(${shown.join(", ")})`;
}

async function refuseNullKeys(db: Session, { process, columns }: CompiledProcess, hasNull: Sql): Promise<void> {
  const { keys, features } = process.spec;
  const from = sql`from ${id(STAGED)} where ${hasNull}`;
  const { count } = await selectRow<{ count: number }>(db, sql`select count(*) as "count" ${from}`);
  if (count === 0) return;
  const { rows } = await db.query(sql`select * ${from}`, EXAMPLES);
  const examples = rows.map((row) => spellRow([...keys, ...features], row));
  const nullable = keys.filter((_, index) => rows.some((row) => row[index] === null));
  const converted = nullable.find((key) => columns.some(({ name, type }) => name === key.name && type !== key.type));
  throw new AlmanacError(
    "NULL_KEY",
    `The SQL gave ${plural(count, "row")} with a NULL in the key ${quoteList(
      nullable.map(({ name }) => name),
      "or",
    )}` +
      `${converted ? `, or with a key that does not fit ${converted.type}` : ""}, such as ${examples.join(" and ")}. ` +
      `Filter those rows out with "is not null", or give the key a substitute in "nullKeys".`,
    { count, examples },
  );
}

async function refuseDuplicates(db: Session, { process }: CompiledProcess): Promise<never> {
  const keys = keyNames(process).map((key) => id(key));
  const repeated = sql`select ${keys}, count(*) as n from ${id(DISTINCT)} group by ${keys} having count(*) > 1`;
  const { count } = await selectRow<{ count: number }>(db, sql`select count(*) as "count" from (${repeated}) as r`);
  const { rows } = await db.query(sql`${repeated} order by ${keys}`, EXAMPLES);
  const examples = rows.map((row) => `${JSON.stringify(row.at(-1))} rows for ${spellRow(process.spec.keys, row)}`);
  throw new AlmanacError(
    "DUPLICATE_KEY",
    `The SQL gave different rows for ${plural(count, "key")}, such as ${examples.join(" and ")}; a process needs one row per key. ` +
      `Group by ${quoteList(process.spec.keys.map(({ name }) => name))}, or add the missing column to "entity".`,
    { count, examples },
  );
}
