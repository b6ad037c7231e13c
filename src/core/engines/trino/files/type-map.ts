/** DuckDB's types, each with the narrowest of Iceberg's that holds it. Read backwards, the first pair wins. */
const PAIRS: readonly (readonly [duckdb: string, trino: string])[] = [
  ["BOOLEAN", "BOOLEAN"],
  ["INTEGER", "INTEGER"],
  ["BIGINT", "BIGINT"],
  ["DOUBLE", "DOUBLE"],
  ["FLOAT", "REAL"],
  ["BLOB", "VARBINARY"],
  ["UUID", "UUID"],
  ["DATE", "DATE"],
  ["TIME", "TIME(6)"],
  ["TIMESTAMP", "TIMESTAMP(6)"],
  ["TIMESTAMP WITH TIME ZONE", "TIMESTAMP(6) WITH TIME ZONE"],
  ["TIMESTAMP_S", "TIMESTAMP(6)"],
  ["TIMESTAMP_MS", "TIMESTAMP(6)"],
  ["TIMESTAMP_NS", "TIMESTAMP(6)"],
  ["TINYINT", "INTEGER"],
  ["SMALLINT", "INTEGER"],
  ["UTINYINT", "INTEGER"],
  ["USMALLINT", "INTEGER"],
  ["UINTEGER", "BIGINT"],
  ["UBIGINT", "DECIMAL(38,0)"],
  ["HUGEINT", "DECIMAL(38,0)"],
  ["UHUGEINT", "DECIMAL(38,0)"],
];

export function nests(local: string): boolean {
  return /\]$|^(STRUCT|MAP|UNION|TUPLE|VARIANT)\b/.test(local);
}

/** Of a list of plain values. */
export function localItemOf(local: string): string | undefined {
  const [, item] = /^(.*)\[\d*\]$/s.exec(local) ?? [];
  return item === undefined || nests(item) ? undefined : item;
}

/** Lists of plain values become arrays. What nests deeper becomes text that holds JSON. */
export function serverTypeOf(local: string): string {
  const item = localItemOf(local);
  if (item !== undefined) return `ARRAY(${serverTypeOf(item)})`;
  if (/^DECIMAL\([\d, ]+\)$/.test(local)) return local.replaceAll(" ", "");
  return PAIRS.find(([duckdb]) => duckdb === local)?.[1] ?? "VARCHAR";
}

/** `undefined` where DuckDB has no type that is sure to hold every value as what it is. */
export function localTypeOf(server: string): string | undefined {
  const type = server.toUpperCase().replace(/^(TIME(?:STAMP)?)(\(\d+\))?/, "$1(6)");
  if (/^DECIMAL\([\d, ]+\)$/.test(type)) return type.replaceAll(" ", "");
  if (/^(VAR)?CHAR(\(\d+\))?$/.test(type)) return "VARCHAR";
  if (type === "TINYINT" || type === "SMALLINT") return type;
  return PAIRS.find(([, trino]) => trino === type)?.[0];
}
