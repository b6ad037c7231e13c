import { AlmanacError } from "../../../kernel/errors.ts";
import { fold } from "../../../kernel/text.ts";
import type { TableName } from "../dialect.ts";
import { standardSql } from "../standard-sql.ts";

/** Where one store's tables are. */
export interface Places {
  /** The cluster's Iceberg catalog. */
  readonly catalog: string;
  /** The default domain's schema in it. The names of the store's other schemas start with it. */
  readonly schema: string;
  /** The cluster's catalog for the PostgreSQL database that holds the bookkeeping. */
  readonly connector: string;
}

/** A table as the cluster names it, in lower case. */
export type Path = readonly [catalog: string, schema: string, name: string];

/** The tables of the catalog's schema that grow with the data. All others there are bookkeeping. */
const OWN_DATA = /^(?:(?:values|stated|kept|calendar|segments|arriving)_|source_rows$)/;
const SCRATCH = /^almanac_scratch_\d+_\d+$/;

export function catalogSchemaOf({ schema }: Places): string {
  return `${schema}_catalog`;
}

/** The one schema in which reads make tables. */
export function stagingSchemaOf(places: Places): string {
  return `${catalogSchemaOf(places)}_staging`;
}

/** What the PostgreSQL engine is given as its schema. Stores of one name in two catalogs may share a database. */
export function postgresHomeOf({ catalog, schema }: Places): string {
  return `${schema}__${catalog}`;
}

/** Whether the table is in PostgreSQL, and not in Iceberg. */
export function isBookkeeping(places: Places, { schema, name }: TableName): boolean {
  return fold(schema) === catalogSchemaOf(places) && !OWN_DATA.test(name);
}

/** A `TableName` in another of the cluster's catalogs has `catalog.schema` for its schema. */
export function pathOf(places: Places, table: TableName): Path {
  const [schema, name] = [table.schema.toLowerCase(), table.name.toLowerCase()];
  if (isBookkeeping(places, table)) return [places.connector, `${postgresHomeOf(places)}_catalog`, name];
  const dot = schema.indexOf(".");
  return dot < 0 ? [places.catalog, schema, name] : [schema.slice(0, dot), schema.slice(dot + 1), name];
}

export function spellPath(path: Path): string {
  return path.map((part) => standardSql.quote(part)).join(".");
}

export function nameAt(places: Places, [catalog, schema, name]: Path): TableName {
  return { schema: catalog === places.catalog ? schema : `${catalog}.${schema}`, name };
}

/** See `Dialect.shortPath`. However a table is written, it gets one name. */
export function shortPath(places: Places, written: readonly string[]): readonly string[] {
  const parts = [...written.slice(0, -1).flatMap((part) => part.split(".")), ...written.slice(-1)];
  if (parts.length !== 3) return parts;
  const [catalog = "", schema = "", name = ""] = parts;
  const isBooks = fold(catalog) === places.connector && fold(schema) === `${postgresHomeOf(places)}_catalog`;
  return [isBooks ? catalogSchemaOf(places) : nameAt(places, [fold(catalog), schema, name]).schema, name];
}

/** Of Hive's metastore, and the least of any. */
const LONGEST_NAME = 128;

/** Trying would do harm: the file metastore leaves half an entry, after which it can list nothing in the catalog. */
export function refuseEmoji(name: string): void {
  if (!/[\u{10000}-\u{10FFFF}]/u.test(name)) return;
  throw new AlmanacError(
    "INVALID_INPUT",
    `On Trino, the name of a table, a view or a schema cannot have an emoji, or any character past U+FFFF. Choose another than "${name}".`,
  );
}

/** With `$`, Trino would make the table, and then neither read nor drop it. */
export function checkTableName({ name }: TableName): void {
  if (name.length > LONGEST_NAME) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `"${name.slice(0, 60)}…" has ${name.length} characters, and on Trino the name of a table or view may have ${LONGEST_NAME}. Choose a shorter one.`,
    );
  }
  refuseEmoji(name);
  if (!name.includes("$")) return;
  throw new AlmanacError(
    "INVALID_INPUT",
    `On Trino, "$" in a table's name stands for a table about another. Give "${name}" a name without it.`,
  );
}

/** For a staged table, or one that its transaction has yet to put in place. */
export function scratchName(owner: number, nth: number): string {
  return `almanac_scratch_${owner}_${nth}`;
}

/** Whether the table belongs to the inside of this store or of another, or to the cluster itself. */
export function isInternal(places: Places, [catalog, schema, name]: Path): boolean {
  if (catalog === "system" || schema === "information_schema" || SCRATCH.test(name)) return true;
  return schema.endsWith("_catalog") && (catalog === places.connector || OWN_DATA.test(name));
}
