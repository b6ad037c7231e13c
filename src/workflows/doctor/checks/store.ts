import { Definitions } from "../../../core/catalog/definitions.ts";
import { checkFormat } from "../../../core/catalog/format.ts";
import type { Session } from "../../../core/engines/engine.ts";
import { sql } from "../../../core/sql/fragment.ts";
import { CATALOG_TABLES } from "../../../core/store-operations.ts";
import { hasCode, required } from "../../../kernel/errors.ts";
import { isServerUrl, isTeradataUrl } from "../../../kernel/settings-table.ts";
import { type Bench, type Check, failed, failureOf, ok, skipped, warning } from "../check.ts";

export const STORE_SETTINGS = /^(store|schema|teradata|trino)/;
const RESTORE = "Restore the store from a backup, or make a new one and run almanac apply and a backfill.";

/** A read session that leaves no trace. */
export async function look<T>({ engine, signal }: Bench, work: (db: Session) => Promise<T>): Promise<T> {
  return (await engine()).session({ mode: "read", guest: true, unseen: true, signal }, work);
}

export const store: Check = {
  uses: STORE_SETTINGS,
  plan: (settings) => ({
    remote: isServerUrl(settings.store),
    after: ["tls store", "tls trinoPostgres", "sign-in store"],
    async run(bench) {
      const { location } = await bench.engine();
      try {
        return await look(bench, async (db) => {
          try {
            await checkFormat(db, location);
            for (const table of CATALOG_TABLES) await db.query(sql`select * from ${table}`, 1);
            await Definitions.load(db, settings.domain);
            return ok(`The catalog at ${location} can be read.`);
          } catch (error) {
            if (hasCode(error, "ACCESS_DENIED") && (bench.options.only?.includes("rights") ?? true))
              return skipped("The server answers, but this user may not read the catalog. See the rights check.");
            if (!hasCode(error, "INVALID_SQL", "QUERY_FAILED", "INTERNAL")) throw error;
            return failed(`The catalog at ${location} is damaged: ${error.message}`, RESTORE);
          }
        });
      } catch (error) {
        const damaged = error instanceof Error && /corrupt|checksum|could not read|serializ/i.test(error.message);
        if (damaged && !isServerUrl(location)) return failureOf(error, `The file is damaged. ${RESTORE}`);
        throw error;
      }
    },
  }),
};

export const queryLog: Check = {
  uses: STORE_SETTINGS,
  plan: (settings) =>
    isTeradataUrl(settings.store)
      ? {
          remote: true,
          after: ["store"],
          run: (bench) =>
            look(bench, async (db) => {
              const { user, readable, logging } = await required(await db.dba?.(), "Teradata's dictionary").queryLog();
              const [name, cost] = [db.dialect.quote(user), "so almanac usage has nothing to show."];
              if (!readable)
                return warning(`The query log cannot be read, ${cost}`, `GRANT SELECT ON DBC.QryLogV TO ${name};`);
              if (logging === false)
                return warning(`No rule logs this user's queries, ${cost}`, `BEGIN QUERY LOGGING ON ${name};`);
              return ok(`DBC.QryLogV can be read${logging ? ", and a rule logs this user's queries" : ""}.`);
            }),
        }
      : "Only Teradata has one.",
};
