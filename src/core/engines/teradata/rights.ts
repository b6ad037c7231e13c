import { hasCode } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { raw, type Sql, sql } from "../../sql/fragment.ts";
import type { Dba } from "../dba.ts";
import { askDictionary, isNamed } from "./dictionary.ts";
import type { Address } from "./driver/address.ts";
import type { Run } from "./server.ts";

/** By their codes in the dictionary. */
const READING = { R: "SELECT" };
const VIEWS = { CV: "CREATE VIEW", DV: "DROP VIEW" };
const TABLES = { I: "INSERT", U: "UPDATE", D: "DELETE", CT: "CREATE TABLE", DT: "DROP TABLE", ST: "STATISTICS" };

async function userOf(run: Run): Promise<string> {
  const name = (await run(sql`select user as "name"`)).rows[0]?.[0] as string;
  return name.trim();
}

/** `undefined` without the right to read it. */
async function askIfAllowed<Row>(run: Run, select: Sql): Promise<Row[] | undefined> {
  try {
    return await askDictionary<Row>(run, select);
  } catch (error) {
    if (hasCode(error, "ACCESS_DENIED")) return undefined;
    throw error;
  }
}

export async function rights(run: Run, address: Address, writes: boolean): ReturnType<Dba["rights"]> {
  const needs: [database: string, Record<string, string>][] = [
    [address.database, { ...READING, ...(writes && { ...TABLES, ...VIEWS }) }],
  ];
  if (!sameName(address.viewDatabase, address.database))
    needs.push([address.viewDatabase, { ...READING, ...(writes && VIEWS) }]);
  const lacking = [];
  for (const [database, needed] of needs) {
    const held = new Set<string>();
    for (const view of ["UserRightsV", "UserRoleRightsV"]) {
      const rows = await askIfAllowed<{ code: string }>(
        run,
        sql`select AccessRight as "code" from DBC.${raw(view)}
          where ${isNamed("DatabaseName", database)} and ${isNamed("TableName", "All")}`,
      );
      for (const { code } of rows ?? []) held.add(code.trim());
    }
    const names = Object.entries(needed).flatMap(([code, name]) => (held.has(code) ? [] : name));
    if (names.length > 0) lacking.push({ database, names });
  }
  return { user: await userOf(run), lacking };
}

export async function queryLog(run: Run): ReturnType<Dba["queryLog"]> {
  const user = await userOf(run);
  const log = await askIfAllowed(run, sql`select QueryID from DBC.QryLogV where 1 = 0`);
  const rules = await askIfAllowed(
    run,
    sql`select UserName from DBC.DBQLRulesV where ${isNamed("UserName", user)} or ${isNamed("UserName", "All")}`,
  );
  return { user, readable: log !== undefined, logging: rules && rules.length > 0 };
}
