import { END_OF_TIME, type Instant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { id, instant, type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { type ChangeCounts, COUNT_CHANGES, differences, NO_CHANGE } from "./changes.ts";
import { type Outcome, publish } from "./publish.ts";
import type { Run } from "./runs.ts";
import type { Layout } from "./values-table.ts";

const PENDING = "almanac_pending";

type Pending = Omit<Outcome, "counts" | "touched">;

/**
 * The common write: runs that each give the whole truth, and come after all others. Each is compared with the one
 * before it, never with the history, so its cost does not grow with that. Several are then written together.
 */
export class Appender {
  readonly #db: Session;
  readonly #layout: Layout;
  #pending: Pending[] = [];
  /** The rows of the last run added, while nothing else has been written since. */
  #previous: Sql | undefined;

  constructor(db: Session, layout: Layout) {
    this.#db = db;
    this.#layout = layout;
  }

  get pending(): readonly Pending[] {
    return this.#pending;
  }

  /** To be called when the history is written in any other way, or the last run's rows are gone. */
  forget(): void {
    this.#previous = undefined;
  }

  /** @param rows - A table with one row for each entity. It must stay as it is until the next run has been added. */
  async add(run: Pending, rows: Sql): Promise<void> {
    const before = this.#previous ?? this.#layout.current(sql`valid_to = ${instant(END_OF_TIME)}`);
    const select = sql`select ${this.#pending.length} as n, ${instant(run.at)} as valid_from, d.*
      from (${differences(this.#layout, before, rows)}) as d`;
    await (this.#pending.length === 0
      ? this.#db.stage(PENDING, select)
      : this.#db.execute(sql`insert into ${id(PENDING)} ${select}`));
    this.#pending.push(run);
    this.#previous = rows;
  }

  /** Writes and publishes the runs added so far. */
  async flush(): Promise<(Run & ChangeCounts)[]> {
    const pending = this.#pending.splice(0);
    if (pending.length === 0) return [];
    const previous = this.#previous;
    this.forget();
    const rows = await selectRows<ChangeCounts & { n: number }>(
      this.#db,
      sql`select n, ${COUNT_CHANGES} from ${id(PENDING)} group by n`,
    );
    const counted = new Map(rows.map(({ n, ...counts }) => [n, counts]));
    const outcomes = pending.map((run, n) => ({
      ...run,
      counts: counted.get(n) ?? NO_CHANGE,
      touched: counted.has(n) ? { from: run.at, to: END_OF_TIME } : undefined,
    }));
    const closes = rows.some(({ changed, vanished }) => changed + vanished > 0);
    const runs = await publish(this.#db, outcomes, (firstId) => [
      ...(closes ? [this.#close(firstId)] : []),
      ...(rows.length > 0 ? [this.#insert(firstId, pending.length > 1)] : []),
    ]);
    this.#previous = previous;
    return runs;
  }

  /** An entity's first change ends the period that was open. */
  #close(firstId: number): Sql {
    const layout = this.#layout;
    return layout.dialect.updateFrom({
      target: layout.values,
      set: [sql`valid_to = c.valid_from`, sql`closed = ${firstId} + c.n`],
      from: sql`(select ${layout.keys()}, min(valid_from) as valid_from, min(n) as n from ${id(PENDING)} group by ${layout.keys()})`,
      where: sql`${layout.sameKeys("v", "c")} and v.valid_to = ${instant(END_OF_TIME)} and v.retired is null`,
    });
  }

  /** Each change opens a period, which the entity's next change closes, exactly as if the runs had come one by one. */
  #insert(firstId: number, several: boolean): Sql {
    const layout = this.#layout;
    const open: Instant = END_OF_TIME;
    const next = (column: Sql): Sql => sql`lead(${column}) over (partition by ${layout.keys()} order by n)`;
    const ends = several
      ? sql`select ${layout.keys()}, n, ${next(sql`valid_from`)} as valid_to, ${next(sql`n`)} as closed from ${id(PENDING)}`
      : undefined;
    return sql`insert into ${layout.values} (${layout.keys()}, ${layout.features()}, valid_from, written, valid_to, closed)
      select ${layout.keys("p")}, ${layout.features("p")}, p.valid_from, ${firstId} + p.n,
        ${ends ? sql`coalesce(e.valid_to, ${instant(open)}), ${firstId} + e.closed` : sql`${instant(open)}, null`}
      from ${id(PENDING)} as p ${ends ? sql`join (${ends}) as e on ${layout.sameKeys("e", "p")} and e.n = p.n` : sql``}
      where p.has = 1`;
  }
}
