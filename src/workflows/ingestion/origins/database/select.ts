import type { Column, Relation, Session } from "../../../../core/engines/engine.ts";
import { raw, type Sql, sql, table } from "../../../../core/sql/fragment.ts";
import { AlmanacError } from "../../../../kernel/errors.ts";
import { didYouMean, quoteList, sameName } from "../../../../kernel/text.ts";
import type { Selection } from "../origin.ts";

export interface Selected {
  /** Fit to follow FROM. */
  readonly from: Sql;
  readonly columns: readonly Column[];
  /** Whether it reads the clock, and so may give other rows each time that it runs. */
  readonly drifts: boolean;
}

/** A query passes the engine's guard, and may name only the database's own tables and views. */
export async function selectFrom(db: Session, { table: name = "", query }: Selection): Promise<Selected> {
  const described = async (from: Sql, drifts: boolean): Promise<Selected> => ({
    from,
    drifts,
    columns: await db.describe(sql`select * from ${from}`),
  });
  if (query === undefined) return described(sql`${table(await findTable(db, name.split(".")))} as origin`, false);
  const parsed = await db.parse(query);
  const { text, tables, parameters } = parsed.fitted?.("nested") ?? parsed;
  for (const { name: parameter } of parameters) {
    throw new AlmanacError(
      "INVALID_SQL",
      `The query of an origin takes no parameter such as $${parameter}. Leave it out: the cursor's filter is added for you.`,
    );
  }
  for (const { path } of tables) await findTable(db, path);
  return described(sql`(${raw(text)}\n) as origin`, parsed.clocks.length > 0);
}

async function findTable(db: Session, path: readonly string[]): Promise<Relation> {
  const { defaultSchema, catalogSchema } = db.dialect;
  const [name = "", schema = defaultSchema, ...rest] = (db.dialect.shortPath?.(path) ?? path).toReversed();
  const found = rest.length > 0 || sameName(schema, catalogSchema) ? undefined : await db.relation({ schema, name });
  if (found) return found;
  const known = (await db.relations()).map((other) =>
    other.schema === defaultSchema ? other.name : `${other.schema}.${other.name}`,
  );
  const written = path.join(".");
  const hint = didYouMean(written, known) || (known.length > 0 ? ` It has ${quoteList(known)}.` : "");
  throw new AlmanacError("NOT_FOUND", `The origin has no table or view "${written}".${hint}`, { name: written });
}

export function findColumn({ columns }: Selected, name: string): Column {
  const found = columns.find((column) => column.name === name) ?? columns.find((column) => sameName(column.name, name));
  if (found) return found;
  const names = columns.map((column) => column.name);
  throw new AlmanacError(
    "UNKNOWN_COLUMN",
    `The origin has no column "${name}".${didYouMean(name, names) || ` It has ${quoteList(names)}.`}`,
  );
}
