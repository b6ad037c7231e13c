import { z } from "zod";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { DAY, floorTo, type Instant, now, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Place, Session } from "../engines/engine.ts";
import { STANDING_RUNS } from "../history/runs.ts";
import { Increments } from "../processes/increments.ts";
import { sortedOnce } from "../processes/instants.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { runSetup } from "../processes/stage.ts";
import { viewpointOf } from "../processes/viewpoint.ts";
import { domainInput, instantText, objectName, sqlText } from "../schemas.ts";
import { SEGMENTS, type Segment, segmentsOf } from "../segments/segments.ts";
import { readFolders } from "../sources/folders/reader.ts";
import { feedsAmong, newestTime, oldestTime } from "../sources/newest.ts";
import { type Bindings, type BoundQuery, bindQuery, refusePrevious } from "../sql/binder.ts";
import { Surroundings, type Viewpoint, withWholeSources } from "../sql/bindings.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";

const INSTANTS_TRIED = 3;

type Time = string | Date;

export const subjectInput = {
  sql: sqlText.optional().describe("One SELECT, in the engine's dialect"),
  process: objectName.optional().describe("A process, in place of sql"),
  at: z
    .preprocess((value: Time | Time[]) => [value].flat(), z.array(instantText).min(1).max(20))
    .optional()
    .describe("The instants to run it at; chosen from its runs or its data when left out"),
  ...domainInput,
};
export type SubjectInput = z.output<z.ZodObject<typeof subjectInput>>;

interface SelectOptions {
  /** Runs the set-up statements first, as a run does. Otherwise their queries stand in for their tables. */
  readonly setUp?: boolean;
  readonly place?: Place;
}

/** The query that the optimizer works on: a process, or any SELECT. It lasts as long as its session. */
export class Subject {
  readonly db: Session;
  readonly definitions: Definitions;
  /** As the user wrote it. */
  readonly text: string;
  readonly process: Process | undefined;
  readonly #given: readonly Instant[] | undefined;

  /** @throws {AlmanacError} `INVALID_INPUT` unless exactly one of `sql` and `process` is given. */
  static of(db: Session, definitions: Definitions, { sql: text, process, at }: SubjectInput): Subject {
    if ((text === undefined) === (process === undefined)) {
      throw new AlmanacError("INVALID_INPUT", `Give exactly one of "sql" and "process".`);
    }
    const what = text ?? definitions.find(PROCESS, process ?? "");
    return new Subject(db, definitions, what, at?.map(parseInstant));
  }

  /** @param what - A SELECT, or a process, which may be a draft. */
  constructor(db: Session, definitions: Definitions, what: string | Process, at?: readonly Instant[]) {
    this.db = db;
    this.definitions = definitions;
    this.text = typeof what === "string" ? what : what.spec.sql;
    this.process = typeof what === "string" ? undefined : what;
    this.#given = at && sortedOnce(at);
  }

  /** Parses and guards any text, and finds its names where the subject's own would be found. */
  bind(text = this.text, place?: Place): Promise<BoundQuery> {
    return bindQuery(this.db, this.definitions, text, this.process, this.process?.spec.setup, place);
  }

  /**
   * The instants worth trying, earliest first and at least one: those given, else a spread of the process's runs, else
   * of its sources' time range. The last of that range shows every row.
   */
  async instants(count = INSTANTS_TRIED): Promise<readonly Instant[]> {
    if (this.#given) return this.#given;
    const ran = await this.#runInstants();
    if (ran.length > 0) {
      const positions = spread(-1n, BigInt(ran.length - 1), Math.min(count, ran.length));
      return positions.map((position) => required(ran[Number(position)], "a run"));
    }
    const times = await this.#dataInstants(count);
    if (!this.process?.spec.incremental) return sortedOnce(times);
    const increments = new Increments(this.process.spec);
    return sortedOnce(times.map((time) => increments.after(time - 1n)));
  }

  /** The last of `instants`. None for a SELECT that needs none and was given none: it sees whole sources, as in `sql.query`. */
  async defaultInstant(query: BoundQuery): Promise<Instant | undefined> {
    return this.needsInstant(query) ? (await this.instants(1)).at(-1) : undefined;
  }

  needsInstant({ reads }: BoundQuery): boolean {
    return this.process !== undefined || this.#given !== undefined || reads.usesAt;
  }

  /** What fills a bound text's open places, with the subject's lookbacks, segment and `$previous`. */
  async bindings(query: BoundQuery, given?: Instant): Promise<Bindings> {
    const { reads } = query;
    const at = given ?? (await this.defaultInstant(query));
    const viewpoint = await this.#viewpoint(at ?? now());
    if (reads.usesPrevious && viewpoint.previous === undefined) refusePrevious();
    const timed = (await Surroundings.load(this.db, this.definitions, reads)).bindings(viewpoint);
    const bindings = at === undefined ? withWholeSources(timed) : timed;
    return { ...bindings, ...(await readFolders(this.db, reads, [bindings])) };
  }

  /** Any text, fit to run as the subject would at an instant. Run it inside `db.guarded`. */
  async select(text = this.text, at?: Instant, { setUp = false, place }: SelectOptions = {}): Promise<Sql> {
    const query = await this.bind(text, place);
    const bindings = { ...(await this.bindings(query, at)), setUp };
    if (setUp) await runSetup(this.db, query, bindings);
    return query.render(bindings);
  }

  async #viewpoint(at: Instant): Promise<Viewpoint> {
    return this.process ? viewpointOf(this.process.spec, at, await this.#segment(this.process, at)) : { at };
  }

  /** One segment speaks for all: the one that is dated `at`, or else the first. */
  async #segment({ spec }: Process, at: Instant): Promise<Segment | undefined> {
    if (spec.segments === undefined) return undefined;
    const segments = await segmentsOf(this.db, this.definitions.byId(SEGMENTS, spec.segments));
    return segments.find((segment) => segment.at === at) ?? segments[0];
  }

  async #runInstants(): Promise<Instant[]> {
    if (!this.process) return [];
    const rows = await selectRows<{ at: string }>(
      this.db,
      sql`select distinct r.run_at as "at" from ${STANDING_RUNS} as r where r.process_id = ${this.process.id}`,
    );
    return sortedOnce(rows.map(({ at }) => parseInstant(at)));
  }

  async #dataInstants(count: number): Promise<Instant[]> {
    const { db, definitions } = this;
    const ends: (Instant | undefined)[] = [];
    for (const source of feedsAmong(definitions, (await this.bind()).reads.sources)) {
      ends.push(await newestTime(db, definitions, source));
      if (count > 1) ends.push(await oldestTime(db, definitions, source));
    }
    const times = sortedOnce(ends.filter((time) => time !== undefined));
    const [first, last] = [times[0], times.at(-1)];
    if (first === undefined || last === undefined) return [now()];
    return spread(first, last, count).map((time) => floorTo(time, DAY) + DAY);
  }
}

/** Evenly apart, after `from` and ending at `to`. */
function spread(from: bigint, to: bigint, count: number): bigint[] {
  return Array.from({ length: count }, (_, index) => from + ((to - from) * BigInt(index + 1)) / BigInt(count));
}
