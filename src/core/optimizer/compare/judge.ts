import { checked } from "./checks.ts";
import type { Clues } from "./clues.ts";
import { type Database, isNumber } from "./database.ts";
import type { Generator } from "./generate.ts";
import { attemptBriefly, type Outcome, over, type Pair, packedRows, resultOf, type Side } from "./pair.ts";
import { Results } from "./results.ts";

const LARGEST_RESULT = 20_000;
/** A tie of two rows hides from one random tie-break half of the time. */
const SHAKES = 14;
const SHUFFLES = 3;
/** Far above the noise of a sum, and far below any step of rounding. */
const NUDGE = 2e-6;
const ROUNDS = /^(round\w*|floor|ceil(ing)?|trunc|decimal|numeric|int(eger)?|bigint|printf|format|to_char)$/;

export interface Trial {
  readonly database: Database;
  readonly outcomes: readonly [Outcome, Outcome];
  readonly differs: boolean;
}

export const fails = ({ outcomes }: Trial): boolean => outcomes.some(({ error }) => error !== undefined);

/** Runs both queries on one small database, and tells a real difference from one of order or rounding. */
export class Judge {
  readonly pair: Pair;
  readonly results: Results;
  /** How many statements had to be stopped. */
  overruns = 0;
  readonly #clues: Clues;
  readonly #generator: Generator;

  constructor(pair: Pair, clues: Clues, generator: Generator) {
    this.pair = pair;
    this.results = new Results(pair);
    this.#clues = clues;
    this.#generator = generator;
  }

  /** Leaves out rows that break a CHECK. `undefined` where a query is too slow, or its result too large to compare. */
  async trial(given: Database): Promise<Trial | undefined> {
    const [database = given] = await checked(this.pair, [given]);
    const a = await this.#run(this.pair.sides[0], database);
    const b = a && (await this.#run(this.pair.sides[1], database));
    if (!a || !b) return undefined;
    if ([a, b].some((outcome) => outcome.error === undefined && outcome.rows.length > LARGEST_RESULT)) return undefined;
    return { database, outcomes: [a, b], differs: !this.results.same(a, b, database) };
  }

  /** The side whose result changes with the order of the rows or with how ties are settled, if either does. */
  async unsteadySide({ database, outcomes }: Trial, thoroughly: boolean): Promise<number | undefined> {
    for (const [at, side] of this.pair.sides.entries()) {
      if (!thoroughly && !side.picksByOrder) continue;
      const shuffles = thoroughly && side.picksByOrder ? SHUFFLES : 0;
      const orders = [
        database.map((rows) => rows.toReversed()),
        ...Array.from({ length: shuffles }, () => this.#generator.shuffled(database)),
      ];
      const texts = thoroughly
        ? Array.from({ length: SHAKES }, (_, n) => side.shaken[n % side.shaken.length] ?? []).flat()
        : side.shaken;
      const runs = [
        ...orders.map((rows) => ({ side, rows })),
        ...texts.map((text) => ({ side: { ...side, text }, rows: database })),
      ];
      for (const run of runs) {
        const [before, again] = [outcomes[at], await this.#run(run.side, run.rows)];
        if (before && !(again && this.results.same(before, again, database))) return at;
      }
    }
    return undefined;
  }

  /**
   * Whether a difference is gone once the floats are nudged either way, as when a sum lies on the edge between two
   * roundings. The queries' own constants stay, since a changed comparison shows only there.
   */
  async isRounding({ database, outcomes: [a, b] }: Trial): Promise<boolean> {
    if (a.error !== undefined || b.error !== undefined) return false;
    const constants = new Set([0, ...[...this.#clues.literals].filter(isNumber).map(Number)]);
    const isFloat = (table: number, column: number): boolean =>
      this.pair.tables[table]?.columns[column]?.kind === "float";
    const loose = database.flatMap((rows, table) =>
      rows.flatMap((row) =>
        row.flatMap((cell, at) =>
          cell !== null && isFloat(table, at) && !constants.has(Math.abs(Number(cell))) ? Number(cell) : [],
        ),
      ),
    );
    const rounds = a.rows.length === b.rows.length && [...this.#clues.words].some((word) => ROUNDS.test(word));
    // Sums of small binary fractions are exact in any order.
    if (loose.length === 0 || (!rounds && loose.every((value) => Number.isInteger(value * 1024)))) return false;
    for (const way of [1, -1]) {
      const nudge = (cell: string | null): string | null => {
        const value = Number(cell);
        return cell !== null && loose.includes(value)
          ? String(value * (1 + way * NUDGE * (1.5 + Math.sin(value) / 2)))
          : cell;
      };
      const nudged = database.map((rows, table) =>
        rows.map((row) => row.map((cell, at) => (isFloat(table, at) ? nudge(cell) : cell))),
      );
      if ((await this.trial(nudged))?.differs) return false;
    }
    return true;
  }

  async #run(side: Side, database: Database): Promise<Outcome | undefined> {
    const { db, tables } = this.pair;
    const rows = tables.map((table, at) => packedRows(db, table, database[at] ?? []));
    const first = db.dialect.firstRows(resultOf(side), LARGEST_RESULT + 1);
    const outcome = await attemptBriefly(db, over(tables, rows, first));
    if (!outcome) this.overruns++;
    return outcome;
  }
}
