import { uniqueBy } from "../../../kernel/collections.ts";
import { isA } from "../../catalog/definitions.ts";
import type { TableName } from "../../engines/dialect.ts";
import type { Session, TableMeasure } from "../../engines/engine.ts";
import { namesIn } from "../../engines/plans/condition.ts";
import { valuesTable } from "../../history/values-table.ts";
import { SOURCE } from "../../sources/source.ts";
import { id, type Sql, sql, table } from "../../sql/fragment.ts";
import { factsOf, type TableFacts } from "../facts.ts";
import type { Subject } from "../subject.ts";

/** Where a name in the user's SQL gets its rows from. */
export interface Origin extends TableFacts {
  /** The user's tables under it. */
  readonly tables: readonly StoredTable[];
  /** The processes under it, each with the table of its history. */
  readonly histories: readonly { readonly process: string; readonly name: string }[];
  /** All that a plan may call those. */
  readonly names: readonly string[];
  /** Whether SQL of its own stands behind it. */
  readonly isView: boolean;
}

interface StoredTable {
  /** As a plan names it. */
  readonly name: string;
  /** As a statement does. */
  readonly spelled: string;
  readonly statistics: TableMeasure["statistics"];
  /** The statements that take them. */
  readonly analysis: readonly string[];
}

/** Any plan of a smaller table is quick. */
const MATTERS_FROM_BYTES = 250_000;

const nameOf = (db: Session, target: Sql): string => namesIn(target.render(db.dialect)).at(-1) ?? "";

async function storedTable(db: Session, name: TableName): Promise<StoredTable> {
  const target = table(name);
  const known = { name: nameOf(db, target), spelled: target.render(db.dialect) };
  if (db.dialect.name === "duckdb") return { ...known, statistics: "automatic", analysis: [] };
  // Planners scale their statistics by a table's present size, which spares counting its rows.
  const { steps } = await db.guarded(() => db.plan(sql`select * from ${target}`));
  const { statistics, bytes, analysis } = await db.measure(target, steps[0]?.rows ?? 0);
  const isSmall = db.dialect.name === "postgres" && (bytes ?? 0) < MATTERS_FROM_BYTES;
  const statements = (analysis ?? [db.dialect.analyze(target)]).map((one) => `${one.render(db.dialect)};`);
  return { ...known, statistics: isSmall ? "current" : statistics, analysis: statements };
}

export async function originsOf(subject: Subject): Promise<Origin[]> {
  const { db, definitions } = subject;
  const origins: Origin[] = [];
  for (const facts of await factsOf(subject)) {
    const { definition, relation, path } = facts;
    const { reads } = await subject.bind(sql`select * from ${id(...path)}`.render(db.dialect));
    const places = [
      ...[...reads.sources].flatMap(({ spec }) => spec.table ?? []),
      ...reads.undeclared.map((one) => one.table),
    ];
    const tables: StoredTable[] = [];
    for (const place of uniqueBy(places, ({ schema, name }) => `${schema}.${name}`)) {
      if ((await db.relation(place))?.definition === undefined) tables.push(await storedTable(db, place));
    }
    const histories = [...reads.processes].map((process) => ({
      process: definitions.label(process),
      name: nameOf(db, valuesTable(process)),
    }));
    const names = [...tables, ...histories, ...reads.sources].map(({ name }) => name);
    const isQuery = definition !== undefined && isA(SOURCE, definition) && definition.spec.sql !== undefined;
    origins.push({ ...facts, tables, histories, names, isView: isQuery || relation?.definition !== undefined });
  }
  return origins;
}
