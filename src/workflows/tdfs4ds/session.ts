import type { Dialect, TableName } from "../../core/engines/dialect.ts";
import type { RowSource, Session } from "../../core/engines/engine.ts";
import { relationKey } from "../../core/lineage/records.ts";
import { cast, Sql } from "../../core/sql/fragment.ts";
import type { Presented } from "./presented.ts";

const PREFIX = "almanac_fs_";
const STAGED_NAMES = new RegExp(`"${PREFIX}(\\w+)"`, "g");

/** A session like `db`, with some members in place of its own. */
export function overriding(db: Session, own: Partial<Session>): Session {
  return new Proxy(db, {
    get(target, key: keyof Session) {
      const member: unknown = Reflect.get(key in own ? own : target, key);
      return typeof member === "function" ? (member.bind(target) as unknown) : member;
    },
  });
}

/** On PostgreSQL, reading some types from text takes a function in our catalog's schema, which this database lacks. */
export function withoutOurFunctions(db: Session): Session {
  const { dialect } = db;
  if (dialect.name !== "postgres") return db;
  const convert: Dialect["convert"] = (value, from, to) =>
    dialect.kindOf(from) === "text" && !["text", "integer", "decimal"].includes(dialect.kindOf(to))
      ? cast(value, to)
      : dialect.convert(value, from, to);
  return overriding(db, { dialect: { ...dialect, convert } });
}

/**
 * A session in which our catalog's tables exist. Each is staged when a statement first names it, so nothing is
 * written to the database, and a call pays only for the processes whose values it reads.
 *
 * @param views - By `relationKey`, the view that stands in for one that we would have made.
 */
export function presenting(
  db: Session,
  tables: ReadonlyMap<string, Presented>,
  views: ReadonlyMap<string, TableName>,
): Session {
  const isOurs = ({ schema }: TableName): boolean => schema === db.dialect.catalogSchema;
  const over = (dialect: Dialect): Dialect => ({
    ...dialect,
    table: (name) =>
      isOurs(name) ? dialect.quote(PREFIX + name.name) : dialect.table(views.get(relationKey(name)) ?? name),
  });
  const dialect = over(db.dialect);
  let staged = new Set<string>();

  /** Stages what a statement names, and gives it as the real session must see it. */
  async function ready(statement: Sql): Promise<Sql> {
    for (const [, name = ""] of statement.render(dialect).matchAll(STAGED_NAMES)) {
      const presented = tables.get(name);
      if (!presented || staged.has(name)) continue;
      await db.stage(PREFIX + name, await ready(await presented.select(db)), presented);
      staged.add(name);
    }
    return new Sql((real) => statement.render(over(real)));
  }

  /** What a failed transaction staged may be gone. */
  const within =
    (begin: Session["guarded"]): Session["guarded"] =>
    async (work) => {
      const before = new Set(staged);
      try {
        return await begin(work);
      } catch (error) {
        staged = before;
        throw error;
      }
    };

  return overriding(db, {
    dialect,
    async execute(...statements) {
      const all: Sql[] = [];
      for (const statement of statements) all.push(await ready(statement));
      return db.execute(...all);
    },
    query: async (select, limit) => db.query(await ready(select), limit),
    queryColumns: undefined,
    describe: async (select) => db.describe(await ready(select)),
    plan: async (select, options) => db.plan(await ready(select), options),
    stage: async (name, select, layout) => db.stage(name, await ready(select), layout),
    measure: async () => ({ statistics: "automatic" }),
    constraints: (name) => db.constraints(views.get(relationKey(name)) ?? name),
    viewDefinition: async (select) => db.viewDefinition(await ready(select)),
    writeFile: async (rows: RowSource, writing) => db.writeFile({ ...rows, select: await ready(rows.select) }, writing),
    transaction: within((work) => db.transaction(work)),
    guarded: within((work) => db.guarded(work)),
    // tdfs4ds's own views are its catalog, or stand for definitions. They are no SQL of the user's.
    async views() {
      const own = new Set([...views.values()].map(relationKey));
      return (await db.views()).filter((view) => !/^FS_V_/i.test(view.name) && !own.has(relationKey(view)));
    },
    async relation(name) {
      if (isOurs(name)) return tables.has(name.name) ? name : undefined;
      const own = views.get(relationKey(name));
      const found = await db.relation(own ?? name);
      return own && found ? { ...found, ...name } : found;
    },
  });
}
