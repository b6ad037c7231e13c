import type { Value } from "../../engines/engine.ts";
import { checked } from "./checks.ts";
import { Clues } from "./clues.ts";
import { type Database, rowCount } from "./database.ts";
import { Generator } from "./generate.ts";
import { fails, Judge, type Trial } from "./judge.ts";
import type { Outcome, Pair } from "./pair.ts";
import { borrowsValues, type Pools, poolsOf } from "./pools.ts";
import { type Counterexample, counterexampleOf, type Evidence } from "./report.ts";
import { canScreen, screen } from "./screen.ts";
import { withFewerRows, withPlainerValues } from "./shrink.ts";
import { trimmed } from "./size.ts";
import { flatten, nameOf } from "./terms.ts";

const OPENING_TRIALS = 8;
const BATCH = 160;
/** What takes the place of a batch where the queries cannot be screened. */
const TRIALS_FOR_A_BATCH = 45;
const LEADS_PER_BATCH = 4;
/** Differences that turn out to be ties or rounding. After so many, only those that look steady are shrunk. */
const MOST_FALSE_LEADS = 4;
/** How many rows a database may let the queries form, after each statement that had to be stopped. Then the search ends. */
const CEILINGS = [Number.POSITIVE_INFINITY, 1_000_000, 1000];

/** What the searches of one comparison share. */
export interface Tally {
  readonly evidence: Evidence;
  /** Whether real rows may be read. */
  readonly realData: boolean;
  /** False once the time is up, or the queries prove too costly. */
  readonly goOn: () => boolean;
  /** Why finding no difference would not be a pass. */
  doubt?: string | undefined;
  /** The queries are too costly even on a few rows, so they are run no more. */
  tooCostly?: boolean;
  /** Rows on which only one query fails. The search goes on for a round, since differing rows say more. */
  failure?: Counterexample | undefined;
}

/** Looks for a small database on which two queries differ, at one instant. */
export class Search {
  readonly judge: Judge;
  readonly clues: Clues;
  readonly #pools: Pools;
  readonly #generator: Generator;
  readonly #tally: Tally;
  /** One database for each kind of result seen. Changing these reaches what chance alone seldom does. */
  readonly #fruitful = new Map<string, Database>();
  #ofEmptyTables: Trial | undefined;
  #screens: boolean;
  #falseLeads = 0;

  static async of(pair: Pair, tally: Tally, seed: number): Promise<Search> {
    const columns = pair.tables.flatMap((table) => table.columns.map(({ name }) => name));
    const clues = new Clues(
      pair.sides.map(({ terms }) => terms),
      columns,
    );
    return new Search(pair, clues, await poolsOf(pair, clues, tally.realData), tally, seed);
  }

  private constructor(pair: Pair, clues: Clues, pools: Pools, tally: Tally, seed: number) {
    const reads = flatten(pair.sides[0].terms).filter((token) =>
      pair.tables.some(({ alias }) => alias === nameOf(token)),
    );
    this.clues = clues;
    this.#pools = pools;
    this.#tally = tally;
    this.#generator = new Generator(pair.tables, pools, Math.max(1, reads.length), seed);
    this.judge = new Judge(pair, clues, this.#generator);
    this.#screens = canScreen(pair);
  }

  /** Empty tables, a few databases one by one, and those that reach a large count. */
  async open(): Promise<Counterexample | undefined> {
    const { tables } = this.judge.pair;
    this.#ofEmptyTables = await this.judge.trial(tables.map(() => []));
    if (this.judge.overruns > 0) this.#tally.tooCostly = true;
    const found = await this.#weigh(this.#ofEmptyTables);
    if (found || tables.length === 0) return found;
    return (
      (await this.#oneByOne(OPENING_TRIALS, () => this.#generator.fresh())) ??
      this.#several(this.#generator.longRuns(this.#screens ? 12 : 3))
    );
  }

  /** About a tenth of a second's worth of databases. */
  async round(): Promise<Counterexample | undefined> {
    if (this.judge.pair.tables.length === 0) return undefined;
    if (!this.#screens) return this.#oneByOne(TRIALS_FOR_A_BATCH, () => this.#next());
    return this.#several(Array.from({ length: BATCH }, () => this.#next()));
  }

  /** For queries whose columns differ, which any database shows. */
  async onEmptyTables(): Promise<Counterexample | undefined> {
    return this.#ofEmptyTables && counterexampleOf(this.judge, this.#ofEmptyTables, "generated");
  }

  /** Shrinks a difference and reports it, unless it is one of order or of rounding. */
  async follow(lead: Trial, origin: Counterexample["origin"]): Promise<Counterexample | undefined> {
    const { judge } = this;
    const tally = this.#tally;
    if (fails(lead) && tally.failure) return undefined;
    if (this.#falseLeads >= MOST_FALSE_LEADS && origin === "generated" && !(await this.#holds(lead, false)))
      return undefined;
    const small = await withFewerRows(judge, lead, tally.goOn);
    // Shrinking makes ties, so each earlier stage gets its turn.
    for (const trial of new Set([await withPlainerValues(judge, small, this.#pools, tally.goOn), small, lead])) {
      if (!(await this.#holds(trial, true))) continue;
      const shown = await counterexampleOf(judge, trial, origin);
      const found =
        shown && origin === "generated" && borrowsValues(this.#pools, trial.database)
          ? { ...shown, borrows: true }
          : shown;
      if (!found) tally.doubt ??= "A difference was seen, but it did not show again when it was run a second time.";
      else if (fails(trial)) tally.failure = found;
      return fails(trial) ? undefined : found;
    }
    this.#falseLeads++;
    return undefined;
  }

  async #holds(trial: Trial, thoroughly: boolean): Promise<boolean> {
    if (await this.judge.isRounding(trial)) {
      note(this.#tally.evidence, ROUNDING);
      return false;
    }
    const side = await this.judge.unsteadySide(trial, thoroughly);
    if (side !== undefined) this.#tally.doubt ??= tieIn(side);
    return side === undefined;
  }

  #next(): Database {
    const generator = this.#generator;
    const known = [...this.#fruitful.values()];
    return known.length > 0 &&
      generator.pick([true, false, ...(isHardToReach(this.#tally.evidence) ? [true, true] : [])])
      ? generator.changed(generator.pick(known))
      : generator.fresh();
  }

  async #oneByOne(count: number, next: (n: number) => Database): Promise<Counterexample | undefined> {
    for (let n = 0; n < count && this.#tally.goOn(); n++) {
      const found = await this.#weigh(await this.judge.trial(this.#affordable(next(n))));
      if (this.judge.overruns >= CEILINGS.length) this.#tally.tooCostly = true;
      if (found) return found;
    }
    return undefined;
  }

  #affordable(database: Database): Database {
    const { pair, overruns } = this.judge;
    const queries = pair.sides.map(({ terms }) => terms);
    return trimmed(queries, pair.tables, database, CEILINGS[overruns] ?? 0);
  }

  async #weigh(trial: Trial | undefined): Promise<Counterexample | undefined> {
    const tally = this.#tally;
    if (!trial || (fails(trial) && !trial.differs)) {
      tally.evidence.skipped++;
      return undefined;
    }
    this.#count(trial.database, trial.outcomes[0]);
    if (trial.differs) return this.follow(trial, "generated");
    const side = tally.doubt === undefined ? await this.judge.unsteadySide(trial, false) : undefined;
    if (side !== undefined) tally.doubt = tieIn(side);
    return undefined;
  }

  async #several(databases: readonly Database[]): Promise<Counterexample | undefined> {
    if (databases.length === 0 || !this.#tally.goOn()) return undefined;
    const leads =
      this.#screens && this.judge.overruns === 0
        ? await this.#screened(await checked(this.judge.pair, databases))
        : undefined;
    if (!leads) {
      this.#screens = false;
      return this.#oneByOne(Math.min(databases.length, TRIALS_FOR_A_BATCH), (n) => databases[n] ?? []);
    }
    for (const database of leads.toSorted((x, y) => rowCount(x) - rowCount(y)).slice(0, LEADS_PER_BATCH)) {
      const trial = await this.judge.trial(database);
      const found = await this.#weigh(trial);
      if (found) return found;
      // The batch gave other rows than the query alone, so it cannot vouch for the rest either.
      if (trial && !trial.differs && this.#tally.doubt === undefined) this.#screens = false;
    }
    return undefined;
  }

  /** The databases that deserve a trial of their own. */
  async #screened(databases: readonly Database[]): Promise<Database[] | undefined> {
    const { pair, results } = this.judge;
    const runs: Outcome[][][] = [];
    for (const { text, shaken } of pair.sides) {
      const own: Outcome[][] = [];
      for (const form of [text, ...shaken, ...shaken]) {
        const found = this.#tally.goOn() ? await screen(pair, form, databases) : undefined;
        if (!found) return undefined;
        own.push(found.map((rows) => ({ rows })));
      }
      runs.push(own);
    }
    const tied: Database[] = [];
    const leads = databases.filter((database, n) => {
      const [[a, ...againA] = [], [b, ...againB] = []] = runs.map((own) => own.flatMap((run) => run[n] ?? []));
      if (!a || !b) return false;
      if (
        againA.some((again) => !results.same(a, again, database)) ||
        againB.some((again) => !results.same(b, again, database))
      ) {
        tied.push(database);
        return false;
      }
      const same = results.same(a, b, database);
      if (same) this.#count(database, a);
      return !same;
    });
    this.#tally.evidence.skipped += tied.length;
    for (const database of this.#tally.doubt === undefined ? tied.slice(0, LEADS_PER_BATCH) : []) {
      const trial = await this.judge.trial(database);
      if (trial && !(await this.#holds(trial, true))) break;
    }
    return leads;
  }

  #count(database: Database, outcome: Outcome): void {
    const { evidence } = this.#tally;
    const [ofNothing] = this.#ofEmptyTables?.outcomes ?? [];
    evidence.databases++;
    if (outcome.error !== undefined || (ofNothing && this.judge.results.same(outcome, ofNothing, database))) return;
    evidence.informative++;
    const kind = kindOf(outcome.rows);
    if (rowCount(database) <= 60 && this.#generator.pick([true, !this.#fruitful.has(kind)]))
      this.#fruitful.set(kind, database);
  }
}

export const ROUNDING =
  "Some results differed only as floats do when they are added in another order. That was not counted.";

/** Queries with many conditions give rows on few databases. They get more rounds, and more changes to those few. */
export const isHardToReach = ({ informative, databases }: Evidence): boolean => informative < 0.6 * databases;

export function note({ notes }: Evidence, text: string): void {
  if (!notes.includes(text)) notes.push(text);
}

export function tieIn(side: number): string {
  return `Query ${side === 0 ? "a" : "b"} is not deterministic: the same rows in another order give another result. Give each LIMIT, window and ordered aggregate an ORDER BY without ties.`;
}

/** Roughly what a result is like: how long, and which columns hold NULL, nothing, one or more. */
function kindOf(rows: readonly (readonly Value[])[]): string {
  const sortOf = (value: Value = null): string =>
    value === null ? "null" : Number(value) === 0 ? "0" : Number(value) === 1 ? "1" : "n";
  const columns = (rows[0] ?? []).map((_, at) => [...new Set(rows.map((row) => sortOf(row[at])))].toSorted().join(""));
  return `${Math.min(rows.length, 4)} ${columns.join()}`;
}
