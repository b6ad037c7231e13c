import { required } from "../../../kernel/errors.ts";
import { DAY, SECOND, shift } from "../../../kernel/time.ts";
import { isNumeric } from "../../engines/dialect.ts";
import {
  type Cell,
  type Database,
  fit,
  isOrphan,
  keyIn,
  type Row,
  type StandIn,
  timeIn,
  withCell,
  withoutOrphans,
  withRows,
} from "./database.ts";
import type { Pool, Pools } from "./pools.ts";

/** The most rows that a table gets in order to reach a count or a LIMIT. */
const LONGEST_RUN = 260;

const isReachable = (count: number): boolean => Number.isInteger(count) && count > 1 && count < LONGEST_RUN;

/** The odds by which one database is drawn. Each draws its own, so that no one setting hides a difference. */
interface Mood {
  /** That a column's values meet the conditions on it. */
  readonly aim: number;
  /** That a cell leaves its column's few values. */
  readonly stray: number;
  readonly nulls: number;
  /** That a row starts as a copy of another. */
  readonly copies: number;
  /** How many values a column has. */
  readonly spreads: readonly number[];
  /** Text comes from the real rows or is digits, for queries that convert it. */
  readonly tame: boolean;
  /** Columns of one kind all share values, for comparisons that the clues missed. */
  readonly mingled: boolean;
}

/** Draws small databases that keep the declared keys and NOT NULL. One seed gives the same ones. */
export class Generator {
  readonly #tables: readonly StandIn[];
  readonly #pools: Pools;
  readonly #mostRows: number;
  readonly #counts: readonly number[];
  #state: number;

  /** @param reads - How often a query names a table. The more it joins, the fewer rows each gets. */
  constructor(tables: readonly StandIn[], pools: Pools, reads: number, seed: number) {
    this.#tables = tables;
    this.#pools = pools;
    this.#mostRows = Math.max(4, Math.min(12, Math.round(1500 ** (1 / reads))));
    this.#counts = [...new Set([...pools.counts, ...pools.numbers])].filter(isReachable);
    this.#state = seed;
  }

  fresh(): Database {
    if (this.#chance(0.15))
      return this.run(this.pick([3, ...this.#counts.filter((n) => n <= 20)]) + this.pick([-1, 0, 0, 1, 2]));
    const most = this.pick([2, 3, 4, this.#mostRows, this.#mostRows]);
    const mood: Mood = {
      aim: this.pick([1, 0.9, 0.7, 0.4]),
      stray: this.pick([0, 0.05, 0.15, 0.3]),
      nulls: this.pick([0, 0, 0.08, 0.25]),
      copies: this.pick([0, 0.2, 0.5]),
      spreads: this.pick([
        [1, 2],
        [2, 3],
        [1, 2, 3, 6],
        [1, 2, 12],
        [4, 12],
      ]),
      tame: this.#chance(0.15),
      mingled: this.#chance(0.15),
    };
    return this.#adopted(this.#draw(mood, () => (this.#chance(0.06) ? 0 : most - this.#below(Math.ceil(most / 1.5)))));
  }

  /** Databases with one group of about as many rows as each of the queries' counts, so many `times` for each size. */
  longRuns(times: number): Database[] {
    const counts = this.#counts.filter((n) => n > 12 || (n > 2 && this.#pools.counts.includes(n))).slice(0, 6);
    return Array.from({ length: times }, (_, n) =>
      counts.flatMap((count) => (count > 20 && n >= 3 ? [] : [0, 1, 2].map((more) => this.run(count + more, true)))),
    ).flat();
  }

  /**
   * So many rows that meet the conditions, each column all alike or all different: for counts, frames and LIMIT.
   *
   * @param grouped - They mostly fall in one group or partition.
   */
  run(count: number, grouped = this.#chance(0.5)): Database {
    const mood = { aim: 1, stray: 0, nulls: 0, copies: 0, spreads: [1], tame: false, mingled: false };
    const long = this.#below(this.#tables.length);
    const [all, odds] = [this.#chance(0.3), grouped ? 0.8 : this.pick([0.3, 0.6, 0.9])];
    const steps = new Map<string, number>();
    const stepOf = ({ family, classes, groups, column }: Pool): number => {
      const isFixed = classes.length > 1 && classes[0]?.length === 1;
      const varies = this.#chance(isFixed ? 0 : grouped && groups ? 0.15 : odds);
      // Times mostly step back, since those after the instant are not seen.
      const ways = column.kind === "date" || column.kind === "timestamp" ? [1, 1, 1, 1, -1] : [1, -1];
      if (!steps.has(family)) steps.set(family, varies ? this.pick(ways) : 0);
      return steps.get(family) ?? 0;
    };
    const database = this.#draw(mood, () => 1).map(([first], table) => {
      if (!first) return [];
      const pools = this.#poolsOf(table);
      const rows = Array.from({ length: all || table === long ? count : 1 }, (_, n) =>
        pools.map((pool, at) => this.#nth(pool, first[at] ?? null, n * stepOf(pool))),
      );
      return this.#keyed(table, this.#addedUp(pools, rows));
    });
    return this.#adopted(database);
  }

  /** Often makes a column add up to just the figure that its sum is tested against. */
  #addedUp(pools: readonly Pool[], rows: readonly Row[]): Row[] {
    const columns = pools.map(({ column, totals }) => {
      if (totals.length === 0 || this.#chance(0.3)) return [];
      const total = this.pick([Math.max(...totals), this.pick(totals)]);
      const share = Math.trunc(total / rows.length);
      return rows.map((_, n) => fit(column, String(n > 0 ? share : total - share * (rows.length - 1))));
    });
    return rows.map((row, n) => row.map((cell, at) => columns[at]?.[n] ?? cell));
  }

  /** A database that differs by a cell or a row, so that a row which met every condition now misses one. */
  changed(database: Database): Database {
    const table = this.#below(this.#tables.length);
    const rows = database[table] ?? [];
    const [row, move] = [this.#below(rows.length), this.#next()];
    let next: Database;
    if (rows.length === 0) next = withRows(database, table, this.fresh()[table] ?? []);
    else if (move < 0.12) next = withRows(database, table, rows.toSpliced(row, 1));
    else if (move < 0.22) next = withRows(database, table, [...rows, rows[row] ?? []]);
    else if (move < 0.5)
      next = this.#withOtherCell(withRows(database, table, [...rows, rows[row] ?? []]), table, rows.length);
    else next = this.#withOtherCell(database, table, row);
    next = withRows(next, table, this.#keyed(table, next[table] ?? []));
    return this.#chance(0.4) ? this.changed(next) : this.#adopted(next);
  }

  shuffled(database: Database): Database {
    return database.map((rows) =>
      rows
        .map((row) => ({ row, by: this.#next() }))
        .toSorted((a, b) => a.by - b.by)
        .map(({ row }) => row),
    );
  }

  #withOtherCell(database: Database, table: number, row: number): Database {
    const pools = this.#poolsOf(table);
    const named = pools.filter((pool) => pool.named);
    const pool = this.pick(named.length > 0 && this.#chance(0.9) ? named : pools);
    const kin = this.#pools.tables.flatMap((others, at) =>
      others.flatMap(({ family }, column) =>
        family === pool.family ? (database[at] ?? []).map((cells) => cells[column] ?? null) : [],
      ),
    );
    const [move, relative] = [this.#next(), this.pick(kin)];
    const cell =
      move < 0.2 ? null : move < 0.4 ? relative : move < 0.6 ? this.#beside(pool, relative) : this.#any(pool);
    return withCell(database, table, row, pools.indexOf(pool), this.#settled(pool, cell));
  }

  #draw(mood: Mood, size: () => number): Database {
    const shared = new Map<string, Cell[]>();
    return this.#pools.tables.map((pools, table) => {
      const count = size();
      const columns = pools.map((pool, at) => {
        const isKey = this.#tables[table]?.keys.some((key) => key.length === 1 && key[0] === at);
        const spread = isKey ? count : this.pick(mood.spreads);
        const family = `${isNumeric(pool.column.kind) || pool.column.kind} ${mood.mingled ? "" : pool.family}`;
        const palette = (mood.stray === 0 || this.#chance(0.9) ? shared.get(family) : undefined) ?? [];
        if (palette.length === 0) shared.set(family, palette);
        this.#fill(palette, pool, spread, mood);
        const values = palette.slice(0, spread).map((cell) => this.#settled(pool, cell));
        const nulls = pool.column.notNull ? 0 : mood.nulls * this.pick([0, 1, 1, 2]);
        return (n: number): Cell => {
          if (this.#chance(nulls)) return null;
          if (pool.named && this.#chance(mood.stray)) return this.#any(pool);
          return (isKey ? values[n] : this.pick(values)) ?? this.#settled(pool, null);
        };
      });
      const rows: Row[] = [];
      for (let n = 0; n < count; n++) {
        const [model, kept] = [n > 0 && this.#chance(mood.copies) ? this.pick(rows) : undefined, this.pick([1, 0.7])];
        rows.push(columns.map((draw, at) => (model && this.#chance(kept) ? (model[at] ?? null) : draw(n))));
      }
      return this.#keyed(table, rows);
    });
  }

  /** Grows a family's values. The first are aimed at the conditions of all its columns, since joined rows must meet them all. */
  #fill(palette: Cell[], pool: Pool, size: number, { aim, tame }: Mood): void {
    const kin = this.#pools.tables
      .flat()
      .filter(
        ({ family, classes, column }) =>
          family === pool.family && classes.length > 1 && column.kind === pool.column.kind,
      );
    const guide = pool.classes.length > 1 || kin.length === 0 ? pool : this.pick(kin);
    const aimed = this.#chance(aim);
    for (let tries = 0; palette.length < size; tries++) {
      let cell: Cell;
      if (tame && pool.column.kind === "text" && guide.classes.length === 1)
        cell = this.pick(pool.samples.length > 0 ? pool.samples : ["1", "2", "10"]);
      else if (palette.length > 0 && this.#chance(0.25)) cell = this.#beside(pool, this.pick(palette));
      else cell = aimed && (palette.length === 0 || this.#chance(0.75)) ? this.#aimed(guide) : this.#any(guide);
      if (!palette.includes(cell) || tries > 2 * size) palette.push(cell);
    }
  }

  #aimed(pool: Pool): Cell {
    if (pool.classes.length <= 1) return this.#any(pool);
    return this.#early(pool.classes[this.#below(pool.best)] ?? []);
  }

  #any(pool: Pool): Cell {
    if (pool.classes.length > 1 && this.#chance(0.75)) return this.#early(this.pick(pool.classes));
    if (pool.near.length > 0 && this.#chance(0.4)) return this.#early(pool.near);
    return this.#early(this.#chance(0.9) ? pool.plain : (pool.classes[0] ?? []));
  }

  /** One of the queries' own distances away, give or take the least step. */
  #beside(pool: Pool, cell: Cell): Cell {
    if (cell === null) return this.#any(pool);
    const { durations, numbers } = this.#pools;
    const [sign, time] = [this.pick([1, -1]), timeIn(cell)];
    if (time !== undefined) {
      const far = durations.length > 0 && this.#chance(0.6) ? shift(time, this.pick(durations), sign) : time;
      const steps = far === time ? [1n, 3600n * SECOND, DAY, DAY, 2n * DAY] : [0n, 0n, 0n, 1n, DAY];
      return fit(pool.column, far + this.pick(steps) * this.pick([1n, -1n])) ?? cell;
    }
    if (!isNumeric(pool.column.kind)) return this.#any(pool);
    const [value, by] = [Number(cell), this.pick([1, ...numbers])];
    const moved = this.pick([value + sign * by, value + sign * by, by - value, value * by, -value]);
    return fit(pool.column, String(Number(moved.toPrecision(12)))) ?? cell;
  }

  #nth({ column, plain }: Pool, first: Cell, n: number): Cell {
    if (n === 0) return first;
    const start = first ?? plain[0] ?? "";
    const time = timeIn(start);
    const step = column.kind === "date" || Math.abs(n) <= 5 ? DAY : 3600n * SECOND;
    const value = isNumeric(column.kind)
      ? String(Number(start) + n)
      : time === undefined
        ? `${start}${n}`
        : time - BigInt(n) * step;
    const fitted = column.kind === "other" ? undefined : (fit(column, value) ?? fit(column, Math.abs(n).toString(36)));
    return fitted ?? plain[Math.abs(n) % plain.length] ?? first;
  }

  /** A value of a related column as this one can hold it. */
  #settled(pool: Pool, cell: Cell): Cell {
    if (cell === null) return pool.column.notNull ? this.#early(pool.plain) : null;
    if (pool.column.kind === "other") return pool.plain.includes(cell) ? cell : this.#early(pool.plain);
    return fit(pool.column, cell) ?? this.#early(pool.plain);
  }

  /** Points each row whose foreign key leads nowhere at a row that is there, or else drops it. */
  #adopted(given: Database): Database {
    let database = given;
    for (const [table, { references }] of this.#tables.entries()) {
      for (const reference of references) {
        const parents = database[reference.parent] ?? [];
        const rows = (database[table] ?? []).map((row) => {
          if (parents.length === 0 || !isOrphan(database, row, reference)) return row;
          const parent = this.pick(parents);
          return row.map((cell, at) => parent[reference.parentColumns[reference.columns.indexOf(at)] ?? -1] ?? cell);
        });
        database = withRows(database, table, this.#keyed(table, rows));
      }
    }
    return withoutOrphans(this.#tables, database);
  }

  /** Moves a row that repeats a key to a free one, or else drops it. */
  #keyed(table: number, rows: readonly Row[]): Row[] {
    const { keys, columns } = required(this.#tables[table], "a table");
    const pools = this.#poolsOf(table);
    const taken = keys.map(() => new Set<string | undefined>());
    const clash = (row: Row): readonly number[] | undefined =>
      keys.find((key, at) => keyIn(row, key) !== undefined && taken[at]?.has(keyIn(row, key)));
    return rows.flatMap((given, n) => {
      let row = given;
      for (let tries = 1, key = clash(row); key; key = clash(row), tries++) {
        if (tries > 8) return [];
        const at = this.pick(key);
        row = row.with(
          at,
          this.#nth(required(pools[at], "a pool"), given[at] ?? null, tries < 3 ? tries : n + tries - 3),
        );
      }
      if (columns.some(({ notNull }, at) => notNull && row[at] === null)) return [];
      for (const [at, key] of keys.entries()) taken[at]?.add(keyIn(row, key));
      return [row];
    });
  }

  #poolsOf(table: number): readonly Pool[] {
    return this.#pools.tables[table] ?? [];
  }

  /** Favours the first, which are the simplest. */
  #early(cells: readonly Cell[]): Cell {
    return cells[Math.floor(this.#next() ** 2 * cells.length)] ?? null;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.#below(items.length)] as T;
  }

  #below(bound: number): number {
    return Math.floor(this.#next() * bound);
  }

  #chance(odds: number): boolean {
    return this.#next() < odds;
  }

  /** A counter through an integer hash: a search draws a million numbers, too many for a cryptographic one. */
  #next(): number {
    this.#state = (this.#state + 0x9e37_79b9) | 0;
    const once = Math.imul(this.#state ^ (this.#state >>> 16), 0x85eb_ca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2_ae35);
    return ((twice ^ (twice >>> 16)) >>> 0) / 2 ** 32;
  }
}
