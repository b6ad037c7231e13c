import { anyOf, cast, id, raw, type Sql, sql } from "../../../sql/fragment.ts";
import { localItemOf, nests, serverTypeOf } from "./type-map.ts";

/*
 * Trino plans a VALUES list at some 600 rows a second, and splits one literal at some 50,000. So rows travel as text:
 * a line for each, with tabs between the cells.
 */

/** No percent-encoded text is this. */
const NULL = "%";
/** The percent sign comes first. */
const ESCAPED = ["%", "+", "'", "\t", "\n", "\r"];

/** In DuckDB: a row's line. */
export function packed(values: readonly Sql[], localTypes: readonly string[]): Sql {
  const cells = localTypes.map((type, index) => {
    const text = spelled(values[index] as Sql, type);
    return sql`coalesce(${isFreeText(type) ? escaped(text) : text}, ${NULL})`;
  });
  return sql`concat_ws(chr(9), ${cells})`;
}

/** In Trino: the rows of these lines, each after its position, which starts after `before`. */
export function unpacked(lines: string, localTypes: readonly string[], before: number): Sql {
  const values = localTypes.map((type, index) => {
    const text = sql`nullif(cells[${index + 1}], '%')`;
    return parsed(isFreeText(type) ? sql`url_decode(${text})` : text, type);
  });
  const literal = raw(`'${lines.replaceAll("'", "''")}'`);
  return sql`select nth + ${before}, ${values} from (select nth, split(line, chr(9)) as cells
    from unnest(split(${literal}, chr(10))) with ordinality as lines (line, nth)) as given`;
}

function isFreeText(local: string): boolean {
  return nests(local) || serverTypeOf(local) === "VARCHAR";
}

function escaped(text: Sql): Sql {
  const code = (plain: string): string => `%${plain.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const replaced = ESCAPED.reduce((inner, plain) => sql`replace(${inner}, ${plain}, ${code(plain)})`, text);
  return sql`case when ${anyOf(ESCAPED.map((plain) => sql`contains(${text}, ${plain})`))} then ${replaced} else ${text} end`;
}

function spelled(value: Sql, local: string): Sql {
  const item = localItemOf(local);
  if (item !== undefined)
    return cast(sql`to_json(list_transform(${value}, lambda item: ${spelled(id("item"), item)}))`, "VARCHAR");
  if (nests(local)) return cast(sql`to_json(${value})`, "VARCHAR");
  const server = serverTypeOf(local);
  if (server === "VARBINARY") return sql`hex(${value})`;
  // Casting would round nanoseconds up, into an instant at which the row did not yet exist.
  if (server.startsWith("TIMESTAMP"))
    return cast(cast(sql`date_trunc('microsecond', ${value})`, "TIMESTAMP"), "VARCHAR");
  const text = cast(value, "VARCHAR");
  if (server !== "DOUBLE" && server !== "REAL") return text;
  return sql`case when isnan(${value}) then 'NaN' else replace(${text}, 'inf', 'Infinity') end`;
}

function parsed(text: Sql, local: string): Sql {
  const item = localItemOf(local);
  if (item !== undefined)
    return sql`transform(cast(json_parse(${text}) as array(varchar)), item -> ${parsed(raw("item"), item)})`;
  const server = serverTypeOf(local);
  return server === "VARBINARY" ? sql`from_hex(${text})` : sql`cast(${text} as ${raw(server)})`;
}
