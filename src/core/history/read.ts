import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { END_OF_TIME, type Instant, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { STEPS } from "../catalog/steps.ts";
import { type Dialect, isNumeric } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import type { Feature, Process } from "../processes/process.ts";
import type { Scalar } from "../schemas.ts";
import { allOf, anyOf, cast, id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import type { Knowledge } from "./knowledge.ts";
import { PUBLISHED_RUNS, publishedRuns, Timeline } from "./runs.ts";
import { keyNames, slotName, slotsOf, valuesTable } from "./values-table.ts";

/** `live` is for views, whose SQL must stay right as runs are published. */
type Horizon = Knowledge | "live";

/** Writes the SQL that reads one process's history. Every read in Almanac is built from these pieces. */
export class HistoryReader {
  readonly process: Process;
  readonly timeline: Timeline;
  readonly #dialect: Dialect;
  readonly #horizon: Horizon;
  readonly #versions: readonly Process[];

  static async open(
    db: Session,
    definitions: Definitions,
    processes: Iterable<Process>,
    horizon: Horizon,
  ): Promise<Map<number, HistoryReader>> {
    const wanted = uniqueBy(processes, (process) => process.id);
    const published = await publishedRuns(
      db,
      wanted.map((process) => process.id),
    );
    const known = published.filter(({ step }) => typeof horizon !== "number" || step <= horizon);
    const runs = groupBy(known, (run) => run.processId);
    return new Map(
      wanted.map((process) => {
        const own = runs.get(process.id) ?? [];
        const timeline = horizon === "spine" ? Timeline.asLived(own) : Timeline.of(own);
        return [process.id, new HistoryReader(db.dialect, process, definitions.versions(process), timeline, horizon)];
      }),
    );
  }

  private constructor(dialect: Dialect, process: Process, versions: Process[], timeline: Timeline, horizon: Horizon) {
    this.#dialect = dialect;
    this.process = process;
    this.#versions = versions;
    this.timeline = timeline;
    this.#horizon = horizon;
  }

  /** The feature as one version of the process had it, if it did. */
  featureIn(version: number, { id: featureId }: Feature): Feature | undefined {
    return this.#versions[version - 1]?.spec.features.find((feature) => feature.id === featureId);
  }

  /** The rows to join, as a table expression. Only those for which `holds` is true may be used. */
  get rows(): Sql {
    const values = valuesTable(this.process);
    if (this.#horizon !== "spine") return values;
    // The marks become the times at which their runs were published; an unpublished one becomes never.
    const marks = ["written", "closed", "retired"];
    const never = instant(END_OF_TIME);
    const time = (mark: string): Sql =>
      sql`case when ${id("v", mark)} is not null then coalesce(${id(mark, "committed_at")}, ${never}) end as ${id(mark)}`;
    const columns = [...keyNames(this.process), "valid_from", "valid_to", ...slotsOf(this.#versions).map(slotName)];
    const joins = marks.map(
      (mark) => sql`left join ${STEPS} as ${id(mark)} on ${id(mark, "run_id")} = ${id("v", mark)}`,
    );
    return sql`(select ${columns.map((name) => id("v", name))}, ${marks.map(time)} from ${values} as v ${join(joins, " ")})`;
  }

  /** True for the one row, if any, that gives an entity's values at `at`. */
  holds(alias: string, at: Sql): Sql {
    const column = (name: string): Sql => id(alias, name);
    const known = this.#knownUpTo(at);
    return sql`${column("written")} <= ${known} and (${column("retired")} is null or ${column("retired")} > ${known})
      and ${at} >= ${column("valid_from")}
      and ${at} < case when ${column("closed")} > ${known} then ${instant(END_OF_TIME)} else ${column("valid_to")} end`;
  }

  #knownUpTo(at: Sql): Sql {
    if (this.#horizon === "spine") return at;
    if (this.#horizon !== "live") return sql`${this.timeline.head}`;
    return sql`(select max(run_id) from ${STEPS} where object_id = ${this.process.id})`;
  }

  /** A feature's value in a row. While runs of two types stand, it takes a type that holds both. */
  stored(feature: Feature, alias: string): { value: Sql; type: string } {
    const versions = new Set(this.timeline.periods.map(({ run }) => run.version));
    const standing = [...versions].flatMap((version) => this.featureIn(version, feature) ?? []);
    const slots = uniqueBy(this.#horizon === "live" ? [feature, ...standing] : standing, ({ slot }) => slot);
    const [only = feature] = slots;
    if (slots.length < 2) return { value: id(alias, slotName(only)), type: only.type };
    const kinds = slots.map(({ type }) => this.#dialect.kindOf(type));
    const { types } = this.#dialect;
    const numeric = kinds.every((kind) => kind === "integer") ? types.wideInteger : types.float;
    const type = kinds.every(isNumeric) ? numeric : types.text;
    return { value: sql`coalesce(${slots.map((slot) => cast(id(alias, slotName(slot)), type))})`, type };
  }

  /**
   * A feature's value after a left join: the default fills in for an entity that the run in force did not return.
   *
   * @param named - Whether the row names an entity at all.
   */
  value(feature: Feature, alias: string, at: Sql, named: Sql): Sql {
    const { value, type } = this.stored(feature, alias);
    const fallback = this.#defaultOf(feature, type, at);
    if (!fallback) return value;
    const computed = this.computedAt(at, (version) => this.featureIn(version, feature) !== undefined);
    return sql`case when ${id(alias, "k1")} is not null then ${value} when ${named} and ${computed} then ${fallback} end`;
  }

  #defaultOf(feature: Feature, type: string, at: Sql): Sql | undefined {
    const literal = (value: Scalar | undefined): Sql => typedLiteral(this.#dialect, value ?? null, type);
    if (this.#horizon !== "spine") return feature.default === undefined ? undefined : literal(feature.default);
    const defaults = this.#versions.map(({ version, committedAt }) => ({
      since: instant(parseInstant(committedAt)),
      value: this.featureIn(version, feature)?.default,
    }));
    if (defaults.every(({ value }) => value === undefined)) return undefined;
    const cases = defaults.toReversed().map(({ since, value }) => sql`when ${at} >= ${since} then ${literal(value)}`);
    return sql`case ${join(cases, " ")} end`;
  }

  /** True where the run in force at `at` is of a version that passes `test`; never before the first run. */
  computedAt(at: Sql, test: (version: number) => boolean): Sql {
    if (this.#horizon === "live") {
      const inForce = sql`select r.version from ${PUBLISHED_RUNS}
        where r.process_id = ${this.process.id} and r.run_at <= ${at} order by r.run_at desc, r.run_id desc`;
      return sql`(${this.#dialect.firstRows(inForce, 1)}) in (${this.#versions.map((v) => v.version).filter(test)})`;
    }
    const ranges = this.rangesOf(test).map(({ from, to }) =>
      allOf([sql`${at} >= ${instant(from)}`, ...(to === undefined ? [] : [sql`${at} < ${instant(to)}`])]),
    );
    return anyOf(ranges);
  }

  /** The stretches of time that versions passing `test` computed. The last may be open. */
  rangesOf(test: (version: number) => boolean): { from: Instant; to?: Instant }[] {
    const ranges: { from: Instant; to?: Instant }[] = [];
    for (const { from, run } of this.timeline.periods) {
      const last = ranges.at(-1);
      const open = last !== undefined && last.to === undefined;
      if (test(run.version) && !open) ranges.push({ from });
      else if (!test(run.version) && open) last.to = from;
    }
    return ranges;
  }

  /** The process as a table of its keys and features, under their own names. */
  valuesAt(at: Sql): Sql {
    const { keys, features } = this.process.spec;
    const columns = [
      ...keys.map(({ name }, index) => sql`${id("v", `k${index + 1}`)} as ${id(name)}`),
      ...features.map((feature) => sql`${this.stored(feature, "v").value} as ${id(feature.name)}`),
    ];
    return sql`select ${columns} from ${this.rows} as v where ${this.holds("v", at)}`;
  }
}

/** A user's value in a column's type; NULL where it does not fit. */
export function typedLiteral(dialect: Dialect, value: Scalar, type: string): Sql {
  const text = dialect.types.text;
  return value === null ? cast(null, type) : dialect.convert(cast(String(value), text), text, type);
}
