import { AlmanacError, required } from "../../kernel/errors.ts";
import { plural, quoteList, sameName } from "../../kernel/text.ts";
import type { Column, Session, Value } from "../engines/engine.ts";
import { type Layout, slotName } from "../history/values-table.ts";
import { readFolders } from "../sources/folders/reader.ts";
import type { Bindings, BoundQuery } from "../sql/binder.ts";
import { anyOf, cast, endsInBlank, id, integer, join, nothing, recast, type Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";
import { countRows, selectRows } from "../sql/rows.ts";
import type { CompiledProcess } from "./compile.ts";

const EXAMPLES = 3;

const [STAGED, DISTINCT] = ["almanac_stage", "almanac_stage_distinct"] as const;

export interface Staged {
  /**
   * One row for each run and entity, or entity and `stated_at`. The run's position is `n`, and the other columns are
   * named as in the table of values.
   */
  readonly table: Sql;
  /** How many each run has. */
  readonly rows: readonly number[];
}

/** The part of a `Staged` table that one run gave. */
export function rowsOfRun(staged: Sql, position: number): Sql {
  return sql`(select * from ${staged} where n = ${position})`;
}

export async function runSetup(db: Session, { setup }: BoundQuery, bindings: Bindings): Promise<void> {
  for (const { stagedAs, render, call } of setup) {
    if (call) await required(db.calls, "an engine with calls").stage(stagedAs, call);
    else await db.stage(stagedAs, render(bindings));
  }
}

/** Runs the set-up statements, and gives the query with its columns named and typed as in the table of values. */
export async function computedRows(
  db: Session,
  compiled: CompiledProcess,
  layout: Layout,
  given: Bindings,
): Promise<Sql> {
  const { dialect } = db;
  const { process, query, columns } = compiled;
  const bindings = { ...(given.folderRows ? {} : await readFolders(db, query.reads, [given])), ...given, setUp: true };
  await runSetup(db, query, bindings);

  const positions = new Map(columns.map(({ name }, index) => [name, index]));
  const valueOf = (name: string): Sql => id("q", `c${positions.get(name)}`);
  const keys = process.spec.keys.map((key, index) => {
    const { name, type } = columns.find((column) => sameName(column.name, key.name)) ?? key;
    const value = dialect.convert(dialect.asStored(valueOf(name), type), dialect.storedType(type), key.type);
    const substitute = key.substitute === undefined ? undefined : typedLiteral(dialect, key.substitute, key.type);
    const filled = substitute ? sql`case when ${valueOf(name)} is null then ${substitute} else ${value} end` : value;
    return sql`${filled} as ${id(`k${index + 1}`)}`;
  });
  const { validTime, features } = process.spec;
  const time = validTime === undefined ? [] : [sql`${cast(valueOf(validTime), dialect.types.timestamp)} as stated_at`];
  const names = new Map(features.map(({ slot, name }) => [slot, name]));
  const values = layout.mapFeatures((_, { slot, type }) => {
    const column = columns.find(({ name }) => name === names.get(slot));
    if (!column) return cast(null, type);
    return dialect.storedType(column.type) === type
      ? dialect.asStored(valueOf(column.name), column.type)
      : recast(valueOf(column.name), column.type, type);
  });
  const aliases = columns.map((_, index) => id(`c${index}`));
  return sql`select ${[...keys, ...time, ...values]} from (${query.render(bindings)}) as q (${aliases})`;
}

/**
 * Computes runs of a process into a table of this session's own, and checks their keys. Exact repeats count once.
 * They share one statement, so that the engine can use all its cores on small ones; with set-up, there must be one.
 *
 * @throws {AlmanacError} `NULL_KEY`, `NULL_TIME` or `DUPLICATE_KEY`, with counts and examples.
 */
export async function stageRuns(
  db: Session,
  compiled: CompiledProcess,
  layout: Layout,
  runs: readonly Bindings[],
): Promise<Staged> {
  const selects: Sql[] = [];
  const { keys: own, validTime } = compiled.process.spec;
  const folders = await readFolders(db, compiled.query.reads, runs);
  for (const [n, bindings] of runs.entries()) {
    const { previous, at } = bindings;
    // A row without a time stays, to be refused below.
    const clip =
      previous && validTime !== undefined
        ? sql` where stated_at is null or (stated_at >= ${previous} and stated_at < ${at})`
        : nothing;
    const rows = await computedRows(db, compiled, layout, { ...bindings, ...folders });
    selects.push(sql`select ${integer(n)} as n, r.* from (${rows}) as r${clip}`);
  }
  const given = await db.stage(STAGED, join(selects, " union all "));
  const identity: Identity[] = own.map((key, index) => ({ ...key, value: id(`k${index + 1}`) }));
  await refuseTrailingBlanks(db, identity, id(STAGED));
  if (validTime !== undefined) identity.push({ name: validTime, type: "", value: id("stated_at") });
  const keys = identity.map(({ value }) => value);
  const hasNull = anyOf(keys.map((key) => sql`${key} is null`));
  const counted = await selectRows<{ n: number; entities: number }>(
    db,
    sql`select n, count(*) as entities from (select n, ${keys} from ${id(STAGED)} where not ${hasNull} group by n, ${keys}) as e group by n`,
  );
  const rows = runs.map((_, index) => counted.find(({ n }) => n === index)?.entities ?? 0);
  const entities = rows.reduce((total, count) => total + count, 0);
  if (entities === given) return { table: id(STAGED), rows };
  await refuseNulls(db, compiled, identity, sql`${id(STAGED)} where ${hasNull}`);
  if ((await db.stage(DISTINCT, sql`select distinct * from ${id(STAGED)}`)) > entities)
    await refuseDuplicates(db, identity, id(DISTINCT));
  return { table: id(DISTINCT), rows };
}

/** A column that tells rows apart. */
interface Identity extends Column {
  readonly value: Sql;
}

export function spellRow(columns: readonly Pick<Column, "name">[], row: readonly Value[]): string {
  const shown = columns.slice(0, 6).map(({ name }, index) => `${name} = ${JSON.stringify(row[index]).slice(0, 60)}`);
  return `(${shown.join(", ")})`;
}

/** Where `'a' = 'a '`, such a key would share its history with another. */
async function refuseTrailingBlanks(db: Session, keys: readonly Identity[], from: Sql): Promise<void> {
  const { dialect } = db;
  const texts = keys.filter(({ type }) => dialect.ignoresTrailingBlanks && dialect.kindOf(type) === "text");
  if (texts.length === 0) return;
  const values = texts.map(({ value }) => value);
  const { rows } = await db.query(sql`select ${values} from ${from} where ${anyOf(values.map(endsInBlank))}`, EXAMPLES);
  if (rows.length === 0) return;
  const examples = rows.map((row) => spellRow(texts, row));
  throw new AlmanacError(
    "INVALID_VALUE",
    `The SQL gave keys that end in a blank, such as ${examples.join(" and ")}. This database cannot tell them from the same keys without it. Trim them in the SQL, or replace the blanks.`,
    { examples },
  );
}

async function refuseNulls(
  db: Session,
  { process, columns }: CompiledProcess,
  identity: readonly Identity[],
  from: Sql,
): Promise<void> {
  const count = await countRows(db, from);
  if (count === 0) return;
  const { features, validTime } = process.spec;
  const shown = [...identity.map(({ value }) => value), ...features.map((feature) => id(slotName(feature)))];
  const { rows } = await db.query(sql`select ${shown} from ${from}`, EXAMPLES);
  const examples = rows.map((row) => spellRow([...identity, ...features], row));
  const nullable = identity.filter((_, index) => rows.some((row) => row[index] === null));
  const found = `${plural(count, "row")} with a NULL in ${quoteList(
    nullable.map(({ name }) => name),
    "or",
  )}`;
  if (nullable.every(({ name }) => name === validTime)) {
    const message = `The SQL gave ${found}, such as ${examples.join(" and ")}. Give each row a time, or filter those rows out.`;
    throw new AlmanacError("NULL_TIME", message, { count, examples });
  }
  const converted = nullable.find(
    (key) => key.name !== validTime && columns.some(({ name, type }) => name === key.name && type !== key.type),
  );
  throw new AlmanacError(
    "NULL_KEY",
    `The SQL gave ${found}${converted ? `, or with a key that does not fit ${converted.type}` : ""}, such as ${examples.join(" and ")}. ` +
      `Filter those rows out with "is not null", or give the key a substitute in "nullKeys".`,
    { count, examples },
  );
}

async function refuseDuplicates(db: Session, identity: readonly Identity[], from: Sql): Promise<never> {
  const keys = identity.map(({ value }) => value);
  const repeated = sql`select ${keys}, count(*) as copies from ${from} group by n, ${keys} having count(*) > 1`;
  const count = await countRows(db, sql`(${repeated}) as r`);
  const { rows } = await db.query(sql`${repeated} order by ${keys}`, EXAMPLES);
  const examples = rows.map((row) => `${JSON.stringify(row.at(-1))} rows for ${spellRow(identity, row)}`);
  throw new AlmanacError(
    "DUPLICATE_KEY",
    `The SQL gave different rows for ${plural(count, "key")}, such as ${examples.join(" and ")}; a process needs one row per key. ` +
      `Group by ${quoteList(identity.map(({ name }) => name))}, or add the missing column to "entity".`,
    { count, examples },
  );
}
