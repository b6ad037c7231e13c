import type pg from "pg";
import { required } from "../../../kernel/errors.ts";
import type { Connection } from "./connection.ts";
import { spellBuiltIn } from "./types.ts";

type Field = Pick<pg.FieldDef, "dataTypeID" | "dataTypeModifier">;

const keyOf = ({ dataTypeID, dataTypeModifier }: Field): string => `${dataTypeID}, ${dataTypeModifier}`;

/** Spells the types that results name by number. It asks the server once for each built-in one. */
export class TypeCatalog {
  readonly #builtIn = new Map<string, string>();

  async spell(connection: Connection, fields: readonly Field[]): Promise<string[]> {
    const unknown = [...new Set(fields.map(keyOf))].filter((key) => !this.#builtIn.has(key));
    const own = new Map<string, string>();
    if (unknown.length > 0) {
      const { rows } = await connection.statement(
        `select format('%s, %s', id, modifier), format_type(id, modifier), typnamespace = 'pg_catalog'::regnamespace
          from (values (${unknown.join("), (")})) as wanted (id, modifier) join pg_type on pg_type.oid = id::oid`,
      );
      for (const [key, formatted, builtIn] of rows as [string, string, string][]) {
        if (builtIn === "t") this.#builtIn.set(key, spellBuiltIn(formatted));
        else own.set(key, formatted);
      }
    }
    return fields.map(keyOf).map((key) => required(this.#builtIn.get(key) ?? own.get(key), "a column's type"));
  }
}
