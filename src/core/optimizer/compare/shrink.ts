import { type Cell, type Database, fit, keepsConstraints, type StandIn, withoutOrphans, withRows } from "./database.ts";
import { fails, type Judge, type Trial } from "./judge.ts";
import type { Pool, Pools } from "./pools.ts";

const MOST_ROW_TRIALS = 150;
const MOST_VALUE_TRIALS = 24;

/** Takes tables and then rows away, for as long as the queries still differ in the same manner. */
export async function withFewerRows(judge: Judge, found: Trial, goOn: () => boolean): Promise<Trial> {
  let best = found;
  let trials = 0;
  for (let before: Trial | undefined; before !== best; ) {
    before = best;
    for (const table of found.database.keys()) {
      const rows = (): Database[number] => best.database[table] ?? [];
      for (let size = rows().length; size > 0; size = Math.min(size >> 1, rows().length)) {
        for (let start = 0; start < rows().length && trials++ < MOST_ROW_TRIALS && goOn(); ) {
          const smaller = await stillDiffering(
            judge,
            best,
            withRows(best.database, table, rows().toSpliced(start, size)),
          );
          if (smaller) best = smaller;
          else start += size;
        }
      }
    }
  }
  return best;
}

/** Makes whole columns plain, and then single values wherever they stand in a family, so that joins hold. */
export async function withPlainerValues(judge: Judge, found: Trial, pools: Pools, goOn: () => boolean): Promise<Trial> {
  let best = found;
  let trials = 0;
  const tryOut = async (change: (cell: Cell, pool: Pool, row: number) => Cell): Promise<boolean> => {
    const next = best.database.map((rows, table) =>
      rows.map((row, n) => (pools.tables[table] ?? []).map((pool, at) => change(row[at] ?? null, pool, n))),
    );
    if (JSON.stringify(next) === JSON.stringify(best.database) || trials++ >= MOST_VALUE_TRIALS || !goOn())
      return false;
    const plainer = await stillDiffering(judge, best, next);
    best = plainer ?? best;
    return plainer !== undefined;
  };
  const { tables } = judge.pair;
  const plainest = (pool: Pool, row: number): Cell => pool.plain[isInKey(tables, pool) ? row : 0] ?? null;
  await tryOut((cell, pool, row) => (pool.named ? cell : (plainest(pool, row) ?? cell)));
  for (const family of new Set(pools.tables.flat().flatMap((pool) => (pool.named ? pool.family : [])))) {
    if (await tryOut((cell, pool, row) => (pool.family === family ? (plainest(pool, row) ?? cell) : cell))) continue;
    const cells = pools.tables.flatMap((own, table) =>
      own.flatMap((pool, at) =>
        pool.family === family ? (best.database[table] ?? []).map((row) => row[at] ?? null) : [],
      ),
    );
    const plain =
      pools.tables
        .flat()
        .find((pool) => pool.family === family)
        ?.plain.slice(0, 3) ?? [];
    const free = plain.filter((value) => !cells.includes(value));
    for (const odd of new Set(cells.filter((cell) => cell !== null && !plain.includes(cell)))) {
      const [value] = free;
      if (value === undefined) break;
      if (
        await tryOut((cell, pool) =>
          pool.family === family && cell === odd ? (fit(pool.column, value) ?? cell) : cell,
        )
      )
        free.shift();
    }
  }
  return best;
}

function isInKey(tables: readonly StandIn[], { column }: Pool): boolean {
  return tables.some(({ columns, keys }) => keys.some((key) => key.includes(columns.indexOf(column))));
}

async function stillDiffering(judge: Judge, found: Trial, given: Database): Promise<Trial | undefined> {
  const database = withoutOrphans(judge.pair.tables, given);
  const trial = keepsConstraints(judge.pair.tables, database) ? await judge.trial(database) : undefined;
  return trial?.differs && fails(trial) === fails(found) ? trial : undefined;
}
