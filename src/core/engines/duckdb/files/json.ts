import { groupBy, uniqueBy } from "../../../../kernel/collections.ts";
import { AlmanacError, hasCode } from "../../../../kernel/errors.ts";
import { fold } from "../../../../kernel/text.ts";
import { type Sql, sql } from "../../../sql/fragment.ts";
import { selectRows } from "../../../sql/rows.ts";
import type { Session } from "../../engine.ts";
import {
  cell,
  checkColumnCount,
  FILE,
  lackingWarnings,
  locateRow,
  pathList,
  type RawColumn,
  type RawTable,
  SCAN_OPTIONS,
  shown,
  uniteColumns,
} from "./raw-table.ts";

/** DuckDB's outline of the values under a key: the name of a type, or the outlines of what is nested. */
type Outline = string | readonly Outline[] | { readonly [key: string]: Outline };

interface Field {
  readonly name: string;
  /** As written, with any surrounding spaces. */
  readonly key: string;
  readonly outline: Outline;
}

interface JsonFile {
  readonly path: string;
  readonly records: number;
  readonly columns: readonly Field[];
}

/** The parser would round a long number to a double, and give a small one an exponent. In quotes both stay as written. */
const DELICATE_NUMBER = String.raw`\d[\d.]{16,}|0\.0{5}\d*`;
const DELICATE_FIELD = String.raw`([^\\:,\[\s]"\s*:\s*)(-?(?:${DELICATE_NUMBER}))(\s*[,}])`;

/** Columns come in the order in which this many records name them, then by name. */
const ORDERING_RECORDS = 100;

/** JSON Lines, or arrays of objects. Each top-level key of any record is a column. */
export async function jsonTable(session: Session, paths: readonly string[]): Promise<RawTable> {
  const records = sql`select ${FILE}, json from read_json_objects(${pathList(paths)},
    format = 'auto', compression = 'uncompressed', ${SCAN_OPTIONS})`;
  const files = await fieldsOfFiles(session, records, paths).catch((error: unknown) => {
    throw explainParseFailure(error);
  });
  const fields = files.flatMap(({ columns }) => columns);
  const byName = groupBy(fields, ({ name }) => fold(name));
  const keys = [...new Set(fields.map(({ key }) => key))];
  const united = uniteColumns(files).map(({ name }, index) => {
    const spellings = byName.get(fold(name)) ?? [];
    const found = uniqueBy(spellings, ({ key }) => key).map(({ key }) => sql`found[${keys.indexOf(key) + 1}]`);
    const { holds, value } = readField(sql`coalesce(${found})`, spellings);
    return { name, holds, value: sql`${value} as ${cell(index)}` };
  });
  if (united.length === 0) {
    throw new AlmanacError("INVALID_FILE", `${paths[0]} is empty: no record has a field. Export it again.`);
  }
  const pointers = keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  const exact = sql`case when regexp_matches(json, ${DELICATE_NUMBER})
    then regexp_replace(json, ${DELICATE_FIELD}, '\\1"\\2"\\3', 'g') else json end`;
  return {
    paths,
    columns: united,
    warnings: [...lackingWarnings(united, files), ...files.flatMap(wrappedTableWarnings).slice(0, 1)],
    rows: sql`select ${FILE}, ${united.map(({ value }) => value)}
      from (select ${FILE}, json_extract_string(${exact}, [${pointers}]) as found from (${records}))`,
  };
}

/** A web API wraps its records, as in {"data": [...]}, and pandas by default writes an object for each column. */
function wrappedTableWarnings({ path, records, columns }: JsonFile): string[] {
  if (records !== 1) return [];
  const isObject = (outline: Outline | undefined): boolean => typeof outline === "object" && !Array.isArray(outline);
  const list = columns.find(({ outline }) => Array.isArray(outline) && typeof outline[0] === "object");
  if (!list && !columns.every(({ outline }) => isObject(outline))) return [];
  const advice = list
    ? `If its rows are the items of "${list.name}", save that list alone.`
    : `If it is a table, save it as an array of objects; in pandas that is orient="records".`;
  return [`${path} is one JSON object, and was read as one row. ${advice}`];
}

async function fieldsOfFiles(session: Session, records: Sql, paths: readonly string[]): Promise<JsonFile[]> {
  // Merging outlines is slow, so only one record of each shape takes part.
  const found = await selectRows<{ path: string; outline: string; objects: boolean; count: number }>(
    session,
    sql`select path, cast(json_group_structure(example) as varchar) as outline,
        bool_and(json_type(example) = 'OBJECT') as objects, cast(sum(alike) as bigint) as count
      from (
        select ${FILE} as path, first(json) as example, count(*) as alike
        from (${records}) group by path, json_structure(json)
      )
      group by path order by list_position([${paths}], path)`,
  );
  if (found.some(({ objects }) => !objects)) {
    const { place, value, details } = await locateRow(session, records, sql`json`, sql`json_type(json) <> 'OBJECT'`);
    const message = `${place}: ${shown(value)} is not an object. Write each record as { "column": value }.`;
    throw new AlmanacError("INVALID_FILE", message, details);
  }
  const leading = await session.query(sql`select json_keys(json) from (${records}) limit ${ORDERING_RECORDS}`);
  const order = [...new Set(leading.rows.flat(2) as string[])];
  return found
    .map(({ path, outline, count }) => {
      const parsed = JSON.parse(outline) as Outline;
      const outlines = new Map(typeof parsed === "string" ? [] : Object.entries(parsed));
      checkColumnCount(path, outlines.size);
      const columns = [
        ...new Set([...order.filter((key) => outlines.has(key)), ...[...outlines.keys()].toSorted()]),
      ].map((key, index) => ({
        name: key.trim() || `column${index + 1}`,
        key,
        outline: outlines.get(key) ?? "NULL",
      }));
      return { path, records: count, columns };
    })
    .filter(({ columns }) => columns.length > 0);
}

function readField(text: Sql, fields: readonly Field[]): { holds: RawColumn["holds"]; value: Sql } {
  const outlines = uniqueBy(
    fields.map(({ outline }) => outline).filter((outline) => outline !== "NULL"),
    (outline) => JSON.stringify(outline),
  );
  const [only] = outlines;
  if (outlines.length === 1 && typeof only === "object" && hasOneType(only)) {
    const structure = JSON.stringify(only).replaceAll(/"NULL"(?!:)/g, '"VARCHAR"');
    return { holds: "nested", value: sql`from_json(${text}, ${structure})` };
  }
  return { holds: outlines.every((outline) => outline === "VARCHAR") ? "strings" : "cells", value: text };
}

/** Nested values that differ in kind, or whose keys SQL cannot tell apart, stay JSON text. */
function hasOneType(outline: Outline): boolean {
  if (typeof outline === "string") return outline !== "JSON";
  const keys = Object.keys(outline).map(fold);
  const usable = keys.length > 0 && keys.length <= 200 && !keys.includes("") && new Set(keys).size === keys.length;
  return usable && Object.values(outline).every(hasOneType);
}

function explainParseFailure(error: unknown): unknown {
  if (!hasCode(error, "QUERY_FAILED")) return error;
  if (error.message.includes("maximum_object_size")) {
    const message = "A JSON record is larger than 16 MB, which is the limit. Write one smaller object a line.";
    return new AlmanacError("LIMIT_EXCEEDED", message, {}, error);
  }
  const cause = error.message.replace(/\s*(Try|Did you mean) .*/s, "").replace(/\.?\s*\.?$/, ".");
  return new AlmanacError(
    "INVALID_FILE",
    `${cause} Write one JSON object a line; if the file is not UTF-8, set the option "encoding".`,
    {},
    error,
  );
}
