import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import { formatOf } from "../../../core/catalog/format.ts";
import type { Session } from "../../../core/engines/engine.ts";
import { sql, table } from "../../../core/sql/fragment.ts";
import { selectRows } from "../../../core/sql/rows.ts";
import { hasCode, required } from "../../../kernel/errors.ts";
import { isServerUrl, isTeradataUrl, isTrinoUrl } from "../../../kernel/settings-table.ts";
import { shellWord, spellList } from "../../../kernel/text.ts";
import { type Check, type Finding, failed, ok, warning } from "../check.ts";
import { look, STORE_SETTINGS } from "./store.ts";

const OR_ONLY_READ = "Or, to only read, set access to read.";

/** Asks for the rights of a writer unless the `access` setting is `read`. */
export const rights: Check = {
  uses: STORE_SETTINGS,
  plan({ store, access }) {
    const writes = access !== "read";
    return {
      remote: isServerUrl(store),
      after: ["store"],
      run: (bench) =>
        isServerUrl(store)
          ? look(bench, (db) =>
              (isTeradataUrl(store) ? onTeradata : isTrinoUrl(store) ? onTrino : onPostgres)(db, writes),
            )
          : onFile(store, writes),
    };
  },
};

const granted = (who: string, writes: boolean): Finding => ok(`${who} may read${writes ? " and write" : ""}.`);

/** The file is never opened here: closing it would drop DuckDB's lock. */
function onFile(path: string, writes: boolean): Finding {
  const closed = [path, dirname(path), `${path}.state`].filter((place) => {
    try {
      if (writes && existsSync(place)) accessSync(place, constants.W_OK);
      return false;
    } catch {
      return true;
    }
  });
  return closed.length === 0
    ? granted("This user", writes)
    : failed(
        `${spellList(closed)} cannot be written.`,
        `chmod u+w ${closed.map(shellWord).join(" ")}\n${OR_ONLY_READ}`,
      );
}

interface Role {
  readonly name: string;
  readonly database: string;
  readonly temporary: boolean;
  readonly creates: boolean;
}

interface SchemaRights {
  readonly name: string;
  readonly uses: boolean;
  readonly creates: boolean;
  readonly reads: boolean;
  /** Of a table that this role cannot alter. */
  readonly owner: string | null;
}

async function onPostgres(db: Session, writes: boolean): Promise<Finding> {
  const { dialect } = db;
  const home = dialect.catalogSchema.replace(/_catalog$/, "");
  const [found] = await selectRows<Role>(
    db,
    sql`select cast(current_user as text) as "name", cast(current_database() as text) as "database",
      has_database_privilege(current_database(), 'TEMPORARY') as "temporary",
      has_database_privilege(current_database(), 'CREATE') as "creates"`,
  );
  const role = required(found, "The role");
  const schemas = await selectRows<SchemaRights>(
    db,
    sql`select cast(n.nspname as text) as "name", has_schema_privilege(n.oid, 'USAGE') as "uses",
        has_schema_privilege(n.oid, 'CREATE') as "creates",
        coalesce(bool_and(has_table_privilege(c.oid, 'SELECT')), true) as "reads",
        min(cast(pg_get_userbyid(c.relowner) as text))
          filter (where n.nspname = ${dialect.catalogSchema} and not pg_has_role(c.relowner, 'USAGE')) as "owner"
      from pg_namespace as n left join pg_class as c on c.relnamespace = n.oid and c.relkind in ('r', 'p', 'v')
      where n.nspname in (${home}, ${dialect.catalogSchema}) or starts_with(n.nspname, ${`${home}__`})
      group by n.oid, n.nspname order by 1`,
  );
  const grant = (what: string): string => `GRANT ${what} TO ${dialect.quote(role.name)};`;
  const database = `DATABASE ${dialect.quote(role.database)}`;
  const owner = schemas.find((schema) => schema.owner !== null)?.owner;
  const grants = [
    !role.temporary && grant(`TEMPORARY ON ${database}`),
    writes && !role.creates && !schemas.some(({ name }) => name === home) && grant(`CREATE ON ${database}`),
    // Only a table's owner can alter it, and its role brings all other rights along.
    ...(writes && owner
      ? [grant(dialect.quote(owner))]
      : schemas.flatMap(({ name, uses, creates, reads }) => [
          !uses && grant(`USAGE ON SCHEMA ${dialect.quote(name)}`),
          writes && !creates && grant(`CREATE ON SCHEMA ${dialect.quote(name)}`),
          !reads && grant(`SELECT ON ALL TABLES IN SCHEMA ${dialect.quote(name)}`),
        ])),
  ].filter((statement) => statement !== false);
  if (grants.length === 0) return granted(`The role "${role.name}"`, writes);
  const fix = [...grants, ...(writes ? [OR_ONLY_READ] : [])].join("\n");
  return failed(`The role "${role.name}" lacks rights to ${writes ? "write" : "read"} the store.`, fix);
}

/** Trino tells no user its rights, so reading is tried. Listing the catalog asks only PostgreSQL. */
async function onTrino(db: Session): Promise<Finding> {
  await db.relation({ schema: db.dialect.defaultSchema, name: "any" });
  try {
    await db.describe(sql`select * from ${table({ schema: db.dialect.catalogSchema, name: "store" })}`);
  } catch (error) {
    if (!hasCode(error, "INVALID_SQL", "ACCESS_DENIED", "IO_ERROR")) throw error;
    return failed(
      `The cluster cannot read the store's catalog in PostgreSQL. ${error.message}`,
      `Give the cluster a postgresql catalog for that database, whose user may read it, and name it in the setting "trinoConnector".`,
    );
  }
  return ok("The cluster answers, and reads the catalog in PostgreSQL. Only --self-test can try writing.");
}

async function onTeradata(db: Session, writes: boolean): Promise<Finding> {
  const { user, lacking } = await required(await db.dba?.(), "Teradata's dictionary").rights(writes);
  const fix = lacking
    .map(
      ({ database, names }) =>
        `GRANT ${names.join(", ")} ON ${db.dialect.quote(database)} TO ${db.dialect.quote(user)};`,
    )
    .join("\n");
  try {
    await formatOf(db);
  } catch (error) {
    if (!hasCode(error, "ACCESS_DENIED")) throw error;
    return {
      ...failed(error.message, fix),
      ...(fix === "" && { fix: "Have SELECT granted on the store's database." }),
    };
  }
  if (lacking.length === 0) return granted(`The user "${user}"`, writes);
  const names = spellList([...new Set(lacking.flatMap((each) => each.names))]);
  // The dictionary does not show a user what PUBLIC or an external role was granted.
  return warning(`Neither "${user}" nor its roles were granted ${names}. Unless PUBLIC was, work will fail.`, fix);
}
