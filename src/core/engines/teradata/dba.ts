import { fold } from "../../../kernel/text.ts";
import { DAY, formatInstant, type Instant, parseInstant, SECOND } from "../../../kernel/time.ts";
import { anyOf, id, raw, type Sql, sql } from "../../sql/fragment.ts";
import type { Dba, FoundStore, LoggedStatement, Space } from "../dba.ts";
import { CATALOG_PREFIX } from "./dialect.ts";
import { askDictionary, type Entry, findEntries, isNamed } from "./dictionary.ts";
import type { Address } from "./driver/address.ts";
import { bandPair, labelIn } from "./query-band.ts";
import { queryLog, rights } from "./rights.ts";
import type { Run } from "./server.ts";

/** Beyond this many, the log is asked for all of the store's batches. */
const MOST_NAMED_BATCHES = 20;

/** The tables that together make a database a store. */
const MARKS = {
  almanac: [`${CATALOG_PREFIX}store`, `${CATALOG_PREFIX}definitions`],
  tdfs4ds: ["FS_FEATURE_CATALOG", "FS_PROCESS_CATALOG"],
} as const;

type LogRow = Record<"band" | "queryId" | "type" | "text" | "started" | "answered", string | null> &
  Record<
    "errorCode" | "rows" | "cpu" | "mostCpu" | "parserCpu" | "io" | "mostIo" | "physicalIo" | "spool" | "amps",
    number | string | null
  >;

export function teradataDba(run: Run, address: Address): Dba {
  const entries = (): Promise<Entry[]> => findEntries(run, isNamed("DatabaseName", address.database));
  return {
    loggedStatements: (batches, since) => loggedStatements(run, address, batches, since),
    findStores: () => findStores(run, address),
    space: () => space(run, address),
    rights: (writes) => rights(run, address, writes),
    queryLog: () => queryLog(run),
    isEmpty: async () => (await entries()).length === 0,
    async dropNamed(names) {
      for (const { kind, schema, name } of await entries())
        if (names.test(name)) await run(sql`drop ${raw(kind)} ${id(schema, name)}`);
    },
  };
}

async function loggedStatements(
  run: Run,
  { database }: Address,
  batches: readonly string[],
  since: Instant,
): Promise<LoggedStatement[]> {
  const has = (pair: string): Sql => sql`position(${pair} in QueryBand) > 0`;
  const named = batches.length > MOST_NAMED_BATCHES ? [""] : batches;
  // The log's times are the server's own, in a zone that it does not state.
  const earliest = formatInstant(since - DAY).slice(0, 10);
  const rows = await askDictionary<LogRow>(
    run,
    sql`select QueryBand as "band", QueryID as "queryId", StatementType as "type", QueryText as "text",
        StartTime as "started", FirstRespTime as "answered", ErrorCode as "errorCode", NumResultRows as "rows",
        AMPCPUTime as "cpu", MaxAMPCPUTime as "mostCpu", ParserCPUTime as "parserCpu", TotalIOCount as "io",
        MaxAmpIO as "mostIo", ReqPhysIO as "physicalIo", SpoolUsage as "spool", NumOfActiveAMPs as "amps"
      from DBC.QryLogV
      where StartTime >= timestamp ${raw(`'${earliest} 00:00:00'`)} and ${has(bandPair("store", fold(database)))}
        and ${anyOf(named.map((batch) => has(batch === "" ? bandPair("batch", "").slice(0, -1) : bandPair("batch", batch))))}
      order by StartTime, QueryID`,
  );
  return rows.map((row) => ({
    batch: labelIn(row.band ?? "", "batch") ?? "",
    queryId: String(row.queryId),
    type: row.type?.trim() ?? "",
    text: row.text ?? "",
    errorCode: Number(row.errorCode),
    rows: Number(row.rows),
    elapsed:
      row.started && row.answered ? Number(parseInstant(row.answered) - parseInstant(row.started)) / Number(SECOND) : 0,
    cpu: Number(row.cpu),
    impactCpu: Number(row.mostCpu) * Number(row.amps),
    parserCpu: Number(row.parserCpu),
    io: Number(row.io),
    impactIo: Number(row.mostIo) * Number(row.amps),
    physicalIo: Number(row.physicalIo),
    spoolBytes: Number(row.spool),
  }));
}

async function findStores(run: Run, { location }: Address): Promise<FoundStore[]> {
  const marks = Object.values(MARKS).flatMap((names) => names.map((name) => isNamed("TableName", name)));
  const tables = (await findEntries(run, anyOf(marks), "TablesVX")).filter(({ kind }) => kind === "table");
  return [...new Set(tables.map(({ schema }) => schema))].flatMap((database) => {
    const held = new Set(tables.filter(({ schema }) => schema === database).map(({ name }) => fold(name)));
    const url = Object.assign(new URL(location), { pathname: `/${encodeURIComponent(database)}` });
    url.searchParams.delete("views");
    return (["almanac", "tdfs4ds"] as const)
      .filter((kind) => MARKS[kind].every((name) => held.has(fold(name))))
      .map((kind) => ({ kind, database, location: url.href }));
  });
}

async function space(run: Run, { database }: Address): Promise<Space | undefined> {
  const [row] = await askDictionary<Record<"used" | "allowed" | "most" | "amps", number | string | null>>(
    run,
    sql`select sum(CurrentPerm) as "used", sum(MaxPerm) as "allowed", max(CurrentPerm) as "most", count(*) as "amps"
      from DBC.DiskSpaceV where ${isNamed("DatabaseName", database)}`,
  );
  if (!row || !Number(row.allowed)) return undefined;
  const fullestPercent = Math.round((100 * Number(row.most) * Number(row.amps)) / Number(row.allowed));
  return { database, usedBytes: Number(row.used), maxBytes: Number(row.allowed), fullestPercent };
}
