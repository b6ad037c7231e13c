import { fold } from "../../../kernel/text.ts";
import { DAY, type Duration, floorTo, type Instant } from "../../../kernel/time.ts";
import { isNumeric } from "../../engines/dialect.ts";
import type { Session } from "../../engines/engine.ts";
import { flagOf, id, raw, sql } from "../../sql/fragment.ts";
import { allowed } from "./checks.ts";
import { Clues, PROBED } from "./clues.ts";
import { type Cell, type Database, fit, membersOf, type StandIn, type StandInColumn, timeIn } from "./database.ts";
import { durationsIn, numbersAround, numbersIn, SOME_DAY, textsAround, timesAround } from "./near-values.ts";
import { otherValues } from "./other-values.ts";
import { attempt, type Pair, packedRows } from "./pair.ts";
import { termsIn } from "./terms.ts";

/** The values that a column draws from. */
export interface Pool {
  readonly column: StandInColumn;
  /** Shared by the columns that it is compared with. */
  readonly family: string;
  /** Whether the queries name it. */
  readonly named: boolean;
  /** Whether they group or partition by it. */
  readonly groups: boolean;
  /** The numbers that its sum is tested against. */
  readonly totals: readonly number[];
  /** Simplest first. */
  readonly plain: readonly string[];
  /** From the real rows, for text that has to have a certain form. */
  readonly samples: readonly string[];
  /** The literals that it meets, and their neighbours. */
  readonly near: readonly string[];
  /** All values, by which of the conditions on the column they meet. Those that meet most come first. */
  readonly classes: readonly (readonly Cell[])[];
  /** How many of the classes are worth aiming at. */
  readonly best: number;
}

export interface Pools {
  readonly tables: readonly (readonly Pool[])[];
  readonly numbers: readonly number[];
  /** Those of them that stand for a number of rows. */
  readonly counts: readonly number[];
  readonly durations: readonly Duration[];
}

const MOST_CANDIDATES = 1200;
const MOST_CONDITIONS = 60;
const SAMPLES = 8;
const NUMBERS = ["1", "2", "3", "0", "-1", "1.5", "4", "0.25", "5", "-2.75", "7", "10", "12.375", "100"];
const TEXTS = ["a", "b", "c", "A", "ab", "", "d", "b c d", " a"];

/** Whether a value of a generated database may be a sample of the real rows, or made from one. */
export function borrowsValues({ tables }: Pools, database: Database): boolean {
  const isMadeUp = ({ column: { kind }, plain, near, classes, samples }: Pool, cell: Cell): boolean => {
    if (cell === null || isNumeric(kind) || ["date", "timestamp", "boolean"].includes(kind)) return true;
    return [...plain, ...near, ...classes.flat()].includes(cell) && (kind === "text" || !samples.includes(cell));
  };
  return tables.some((pools, table) =>
    database[table]?.some((row) => pools.some((pool, at) => !isMadeUp(pool, row[at] ?? null))),
  );
}

export async function poolsOf({ db, tables }: Pair, clues: Clues, realData: boolean): Promise<Pools> {
  const numbers = numbersIn(clues.literals);
  const durations = durationsIn(clues, numbers);
  const anchors = [...new Set([...clues.literals].flatMap((literal) => timeIn(literal) ?? []))];
  const hasTimes = tables.some(({ columns }) => columns.some(({ kind }) => kind === "date" || kind === "timestamp"));
  const times = hasTimes ? timesAround(anchors, durations, numbers, clues) : [];
  const start = floorTo(anchors[0] ?? SOME_DAY, DAY);
  const plainTimes = [DAY, 2n * DAY, 3n * DAY, DAY / 2n, 10n * DAY, 40n * DAY, 400n * DAY].map((ago) => start - ago);

  const poolOf = async (table: StandIn, column: StandInColumn, real: readonly string[]): Promise<Pool> => {
    const { kind, type } = column;
    const name = fold(column.name);
    const family = clues.familyOf(name);
    const fitted = (values: readonly (string | Instant)[]): string[] =>
      [...new Set(values.flatMap((value) => fit(column, value) ?? []))].slice(0, MOST_CANDIDATES);
    const met = [...clues.near].flatMap(([other, literals]) => (clues.familyOf(other) === family ? [...literals] : []));
    const isTime = kind === "date" || kind === "timestamp";
    const around = (literals: readonly string[]): string[] =>
      isNumeric(kind) ? numbersAround(literals) : kind === "text" ? textsAround(literals) : [];
    const samples = fitted(real);
    const usual = fitted(
      isTime
        ? plainTimes
        : isNumeric(kind)
          ? NUMBERS
          : kind === "boolean"
            ? ["true", "false"]
            : kind === "text"
              ? (membersOf(type) ?? TEXTS)
              : [...real, ...otherValues(db.dialect, type)],
    );
    const named = clues.words.has(name);
    const declared = new Clues(table.checks.map(termsIn), [name]);
    const bounds = [...(declared.near.get(name) ?? [])];
    const besideBounds = isTime
      ? timesAround(
          bounds.flatMap((bound) => timeIn(bound) ?? []),
          [],
          [],
          declared,
        )
      : around(bounds);
    const valid = (values: readonly string[]): Promise<string[]> => allowed(db, table, column, [...new Set(values)]);
    const plain = await valid(bounds.length === 0 ? usual : [...usual, ...fitted(besideBounds), ...samples]);
    const near = named ? await valid(fitted(isTime ? times : around([...new Set(met)]))) : [];
    const all = await valid([...plain, ...near, ...(named ? fitted(around([...clues.literals].slice(0, 12))) : [])]);
    const conditions = [...(clues.conditions.get(name) ?? [])].slice(0, MOST_CONDITIONS);
    return {
      column,
      family,
      named,
      groups: [...clues.groupers].some((other) => clues.familyOf(other) === family),
      totals: isNumeric(kind) && clues.summed.has(name) ? numbersIn(clues.near.get(name) ?? []) : [],
      plain,
      samples,
      near,
      ...(await classify(db, column, all, conditions, clues.isDisputed(name))),
    };
  };

  const pools: Pool[][] = [];
  for (const table of tables) {
    const rows = realData ? await samplesOf(db, table) : [];
    const own: Pool[] = [];
    for (const [at, column] of table.columns.entries())
      own.push(
        await poolOf(
          table,
          column,
          rows.flatMap((row) => row[at] ?? []),
        ),
      );
    pools.push(own);
  }
  return { tables: pools, numbers, counts: [...clues.counts], durations };
}

async function samplesOf(db: Session, { columns, real }: StandIn): Promise<Cell[][]> {
  const texts = columns.map(({ name, type }, at) => sql`${db.dialect.asText(id("r", name), type)} as ${id(`c${at}`)}`);
  const found = await attempt(db, db.dialect.firstRows(sql`select ${texts} from ${real} as r`, SAMPLES));
  return found.error === undefined ? (found.rows as Cell[][]) : [];
}

/** The engine itself says which conditions each value meets, so no function or pattern is beyond us. */
async function classify(
  db: Session,
  column: StandInColumn,
  values: readonly string[],
  conditions: readonly string[],
  disputed: boolean,
): Promise<Pick<Pool, "classes" | "best">> {
  const cells: Cell[] = column.notNull || conditions.length === 0 ? [...values] : [...values, null];
  const columns = [
    { name: "place", type: "INTEGER" },
    { name: PROBED, type: column.type },
  ];
  const marks = cells.map(() => "");
  const mark = async (some: readonly string[]): Promise<void> => {
    const flags = some.map((condition, at) => sql`${flagOf(raw(condition))} as ${id(`f${at}`)}`);
    const rows = packedRows(
      db,
      { columns },
      cells.map((cell, at) => [String(at), cell]),
    );
    const found = await attempt(db, sql`select "place", ${flags} from (${rows}) as probed`);
    if (found.error === undefined)
      for (const [place, ...met] of found.rows) marks[Number(place)] += (met as number[]).join("");
    else if (some.length > 1) for (const condition of some) await mark([condition]);
  };
  if (conditions.length > 0) await mark(conditions);
  const classes = new Map<string, Cell[]>();
  for (const [at, cell] of cells.entries()) {
    const key = `${marks[at]}${cell === null ? " null" : ""}`;
    classes.set(key, [...(classes.get(key) ?? []), cell]);
  }
  // IS NULL mostly asks about the far side of an outer join, so NULL is never the best value.
  const score = (key: string): number => (key.endsWith("null") ? -1 : key.replaceAll("0", "").length);
  const ranked = [...classes].toSorted(([a], [b]) => score(b) - score(a));
  // Where the queries test a column differently, the values that miss one condition are those that tell them apart.
  const enough = Math.max(0, score(ranked[0]?.[0] ?? "") - (disputed ? 1 : 0));
  const best = ranked.filter(([key]) => score(key) >= enough).length;
  return { classes: ranked.map(([, members]) => members), best };
}
