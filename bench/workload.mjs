import { DuckDBInstance } from "@duckdb/node-api";

const FEATURES = Array.from({ length: 20 }, (_, index) => `f${index}`);
export const COLUMNS = FEATURES.join();
export const MONTHS = 12;
export const FIRST = "2024-01-01";
export const LAST = "2024-12-01";

/** Opens DuckDB, runs `work` with a function that runs SQL and gives its rows, and closes it. */
export async function withDuckDB(path, options, work) {
  const instance = await DuckDBInstance.create(path, options);
  const connection = await instance.connect();
  try {
    return await work(async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJson());
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/**
 * Workload W: 12 monthly snapshots of 20 numeric features. Each month 30% of the entities change, 1% vanish and 1%
 * appear. Spines have random entities at random times. Hashes stand in for random numbers, so it is the same each time.
 */
export function generate(folder, entities, spineSizes) {
  const born = Math.round(entities / 100);
  return withDuckDB(":memory:", {}, async (run) => {
    await run(`copy (
      with months as (
        select id, m,
          max(case when hash(id, m, 'change') % 100 < 30 then m else 0 end) over life as changed,
          bool_or(m > 0 and hash(id, m, 'vanish') % 100 = 0) over life as gone
        from range(${entities + born * (MONTHS - 1)}) a (id), range(${MONTHS}) b (m)
        where id < ${entities} + m * ${born}
        window life as (partition by id order by m))
      select id, timestamp '${FIRST}' + to_months(m::int) as ts,
        ${FEATURES.map((name) => `(hash(hash(id, changed) // 7, '${name}') % 1000000000) / 1e6 as ${name}`).join()}
      from months where not gone order by m, id) to '${folder}/snapshots.parquet'`);
    for (const size of spineSizes) {
      await run(`copy (
        select (hash(i, 'id') % ${entities})::bigint as id,
          timestamp '${FIRST}' + to_seconds((hash(hash(i) // 3) % (366 * 86400))::int) as ts, (i % 2)::int as label
        from range(${size}) t (i)) to '${folder}/spine-${size}.parquet'`);
    }
  });
}

/** The whole history as change-only periods, in one statement. */
export const historyOf = (keys) => `create table history as
  with marked as (
    select *, (${COLUMNS}) is distinct from lag((${COLUMNS})) over life as starts, max(ts) over (partition by ${keys}) as last_seen
    from snapshots window life as (partition by ${keys} order by ts))
  select ${keys}, ts as valid_from,
    coalesce(lead(ts) over (partition by ${keys} order by ts),
      case when last_seen = '${LAST}' then timestamp '9999-12-31' else last_seen + interval 1 month end) as valid_to,
    ${COLUMNS}
  from marked where starts`;

/** A spine's rows beside their values in that history. */
export function rangeJoin(spine, { inOrder = false } = {}) {
  const join = "left join history h on h.id = s.id and s.ts >= h.valid_from and s.ts < h.valid_to";
  return inOrder
    ? `select s.* exclude (file_row_number), ${COLUMNS} from read_parquet('${spine}', file_row_number = true) s ${join}
      order by s.file_row_number`
    : `select s.*, ${COLUMNS} from '${spine}' s ${join}`;
}
