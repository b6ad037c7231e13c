import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { END_OF_TIME, earliest, type Instant, parseDuration, parseInstant, START_OF_TIME } from "../../kernel/time.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import { knownAfter, STEPS } from "../catalog/steps.ts";
import { type Dialect, isNumeric } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import type { Feature, Process } from "../processes/process.ts";
import { asWritten, isWithdrawn, ranWithdrawn } from "../processes/rewrites.ts";
import { allOf, anyOf, cast, id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";
import { freshPeriods, livesTable, standingTable } from "./confirmations.ts";
import { holds, isKnown as isKnownRow, knownEnd } from "./holds.ts";
import type { Knowledge } from "./knowledge.ts";
import { publishedRuns, type Range } from "./runs.ts";
import { type Span, Timeline, unionOf } from "./timeline.ts";
import { keyNames, slotName, slotsOf, valuesTable } from "./values-table.ts";

/** `live` is for views, whose SQL must stay right as runs are published. */
type Horizon = Knowledge | "live";

/** Writes the SQL that reads one process's history. Every read in Almanac is built from these pieces. */
export class HistoryReader {
  readonly process: Process;
  readonly timeline: Timeline;
  /** The times that each standing run speaks for, under the reader's knowledge. */
  readonly spans: readonly Span[];
  readonly #lives: readonly Span[];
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
    const isKnown = await knownAfter(db, typeof horizon === "number" ? horizon : Number.POSITIVE_INFINITY);
    const known = published.filter(({ step, publishedAt }) => isKnown(step, publishedAt));
    const runs = groupBy(known, (run) => run.processId);
    return new Map(
      wanted.map((process) => {
        const versions = definitions.versions(process);
        // On a server, a new version may have been defined and run since the definitions were read.
        const newest = Math.max(process.version, versions.at(-1)?.version ?? 0);
        const timeline = new Timeline(process, runs.get(process.id)?.filter(({ version }) => version <= newest) ?? []);
        // A revert takes nothing back from what was known before it.
        const seen = versions.map((one) =>
          one.spec.madeBy?.kind === "revert" && !isDraft(one) && !isKnown(one.step, parseInstant(one.committedAt))
            ? { ...one, spec: { ...one.spec, madeBy: undefined } }
            : one,
        );
        return [process.id, new HistoryReader(db.dialect, process, seen, timeline, horizon)];
      }),
    );
  }

  private constructor(dialect: Dialect, process: Process, versions: Process[], timeline: Timeline, horizon: Horizon) {
    this.#dialect = dialect;
    this.process = process;
    this.#versions = versions;
    this.timeline = timeline;
    this.#horizon = horizon;
    const lived = horizon === "spine" ? timeline.asLived() : undefined;
    this.spans = lived?.spans ?? timeline.spans;
    this.#lives = lived?.lives ?? this.spans.map(({ run }) => ({ run, from: START_OF_TIME, to: END_OF_TIME }));
  }

  /** The feature as one version of the process had it, if it did. A reverted rewrite is a definition of its own. */
  featureIn(version: number, { id: featureId }: Feature): Feature | undefined {
    const found = this.#versions[version - 1]?.spec.features.find((feature) => feature.id === featureId);
    return found && isWithdrawn(this.#versions, version, found) ? asWritten(found) : found;
  }

  /** Whether a version's SQL was a rewrite that has since been reverted. */
  isReverted(version: number): boolean {
    return ranWithdrawn(this.#versions, version);
  }

  /** The versions whose runs stand, or whose runs speak for one instant. */
  versions(at?: Instant): number[] {
    const spans = this.spans.filter(({ from, to }) => at === undefined || (from <= at && at < to));
    return [...new Set(spans.map(({ run }) => run.version))].toSorted((a, b) => a - b);
  }

  /** The standing runs, as `livesTable` gives them. */
  get lives(): Sql {
    return this.#horizon === "live" ? standingTable(this.process) : livesTable(this.#dialect, this.#lives);
  }

  /** Under `spine`, each version of the definition holds from when it was made; otherwise one holds throughout. */
  #definedOver<T>(pick: (version: Process) => T): (Range & { value: T })[] {
    if (this.#horizon !== "spine") return [{ from: START_OF_TIME, to: END_OF_TIME, value: pick(this.process) }];
    const changes = this.#versions.filter(
      (version, index, all) => pick(version) !== pick(all[index - 1] ?? version) || index === 0,
    );
    const since = changes.map(({ committedAt }) => parseInstant(committedAt));
    return changes.map((version, index) => ({
      from: since[index] ?? 0n,
      to: since[index + 1] ?? END_OF_TIME,
      value: pick(version),
    }));
  }

  get #expires(): boolean {
    return this.#definedOver(({ spec }) => spec.ttl).some(({ value }) => value !== undefined);
  }

  /** The rows to join, as a table expression. Only those for which `holds` is true may be used. */
  get rows(): Sql {
    return this.rowsFor();
  }

  /** As `rows`, where only the keys that `entities` gives will be joined. */
  rowsFor(entities?: Sql): Sql {
    const stored = this.#horizon === "spine" ? this.#rowsByTime() : valuesTable(this.process);
    if (!this.#expires) return stored;
    // Each row comes once for each stretch of it that is fresh.
    const parts = this.#definedOver(({ spec }) => spec.ttl).map(({ from, to, value: ttl }) => {
      const [start, end] = [instant(from), instant(to)];
      if (ttl === undefined) return sql`select v.*, ${start} as fresh_from, ${end} as fresh_to from ${stored} as v`;
      const { keys, select } = freshPeriods(this.#dialect, this.process, this.lives, parseDuration(ttl), entities);
      const sameEntity = allOf(keys.map((key) => sql`${id("f", key)} = ${id("v", key)}`));
      const lastEnd =
        this.#horizon === "spine"
          ? sql`case when v.closed is null then v.valid_to else ${end} end`
          : knownEnd("v", this.#knownUpTo(start));
      return sql`select v.*, greatest(f.valid_from, ${start}) as fresh_from, least(f.valid_to, ${end}) as fresh_to
        from ${stored} as v join (${select}) as f on ${sameEntity} and f.valid_to > v.valid_from and f.valid_from < ${lastEnd}`;
    });
    return sql`(${join(parts, " union all ")})`;
  }

  /** A query for the keys and `valid_from` of the periods. Under `spine` they overlap, and there is none. */
  get starts(): Sql | undefined {
    if (this.#horizon === "spine") return undefined;
    return sql`select ${keyNames(this.process).map((key) => id(key))}, valid_from from ${valuesTable(this.process)} as v
      where ${isKnownRow("v", this.#knownUpTo(instant(END_OF_TIME)))}`;
  }

  /** The marks become the times at which their runs were published; an unpublished one becomes never. */
  #rowsByTime(): Sql {
    const marks = ["written", "closed", "retired"];
    const never = instant(END_OF_TIME);
    const time = (mark: string): Sql =>
      sql`case when ${id("v", mark)} is not null then coalesce(${id(mark, "committed_at")}, ${never}) end as ${id(mark)}`;
    const columns = [...keyNames(this.process), "valid_from", "valid_to", ...slotsOf(this.#versions).map(slotName)];
    const joins = marks.map(
      (mark) => sql`left join ${STEPS} as ${id(mark)} on ${id(mark, "run_id")} = ${id("v", mark)}`,
    );
    return sql`(select ${columns.map((name) => id("v", name))}, ${marks.map(time)}
      from ${valuesTable(this.process)} as v ${join(joins, " ")})`;
  }

  /** True for the one row, if any, that gives an entity's values at `at`. */
  holds(alias: string, at: Sql): Sql {
    const stored = holds(alias, at, this.#knownUpTo(at));
    return this.#expires
      ? sql`${stored} and ${at} >= ${id(alias, "fresh_from")} and ${at} < ${id(alias, "fresh_to")}`
      : stored;
  }

  #knownUpTo(at: Sql): Sql {
    if (this.#horizon === "spine") return at;
    if (this.#horizon !== "live") return sql`${this.timeline.head}`;
    return sql`(select max(run_id) from ${STEPS} where object_id = ${this.process.id})`;
  }

  /** A feature's value in a row. While runs of two types stand, it takes a type that holds both. */
  stored(feature: Feature, alias: string): { value: Sql; type: string } {
    const standing = this.versions().flatMap((version) => this.featureIn(version, feature) ?? []);
    const slots = uniqueBy(this.#horizon === "live" ? [feature, ...standing] : standing, ({ slot }) => slot);
    const [only = feature] = slots;
    if (slots.length < 2) return { value: id(alias, slotName(only)), type: only.type };
    const kinds = slots.map(({ type }) => this.#dialect.kindOf(type));
    const { types } = this.#dialect;
    const numeric = kinds.every((kind) => kind === "integer") ? types.wideInteger : types.float;
    const type = kinds.every(isNumeric) ? numeric : types.text;
    const inType = (slot: Feature): Sql =>
      type === numeric
        ? cast(id(alias, slotName(slot)), type)
        : this.#dialect.asText(id(alias, slotName(slot)), slot.type);
    return { value: sql`coalesce(${slots.map(inType)})`, type };
  }

  hasDefault(feature: Feature): boolean {
    return this.#defaultsOf(feature).some(({ value }) => value !== undefined);
  }

  #defaultsOf(feature: Feature): (Range & { value: Feature["default"] })[] {
    return this.#definedOver(({ version }) => this.featureIn(version, feature)?.default);
  }

  /**
   * A feature's value after a left join: the default fills in for an entity that has no values then.
   *
   * @param named - Whether the row names an entity at all.
   */
  value(feature: Feature, alias: string, at: Sql, named: Sql): Sql {
    const { value, type } = this.stored(feature, alias);
    const defaults = this.#defaultsOf(feature).flatMap((range) =>
      range.value === undefined
        ? []
        : [sql`when ${within(at, [range])} then ${typedLiteral(this.#dialect, range.value, type)}`],
    );
    if (defaults.length === 0) return value;
    const computed = this.computedAt(at, (version) => this.featureIn(version, feature) !== undefined);
    return sql`case when ${id(alias, "k1")} is not null then ${value}
      when ${named} and ${computed} then case ${join(defaults, " ")} end end`;
  }

  /** True where a run of a version that passes `test` speaks for `at`; never before the first run. */
  computedAt(at: Sql, test: (version: number) => boolean): Sql {
    if (this.#horizon !== "live") return within(at, unionOf(this.spans.filter(({ run }) => test(run.version))));
    const versions = this.#versions.map(({ version }) => version).filter(test);
    return this.#dialect.anyRow(
      sql`${this.lives} as r where r.version in (${versions}) and r.stated_from <= ${at} and ${at} < r.ends`,
    );
  }

  /** The latest instant that every segment has been run for; NULL before the first run. */
  get completeUpTo(): Sql {
    if (this.#horizon === "live") {
      // As `Timeline.lastRuns` has them.
      return sql`(select coalesce(min(case when segment <> '' then last_run end), min(last_run))
        from (select segment, max(run_at) as last_run from ${this.lives} as r group by segment) as s)`;
    }
    const [first, ...others] = this.timeline.lastRuns.map(({ at }) => at);
    return first === undefined ? cast(null, this.#dialect.types.timestamp) : instant(earliest(first, ...others));
  }

  /** The times at which one of `rows` may start or cease to hold. */
  edges(alias: string): Sql[] {
    return ["valid_from", "valid_to", ...(this.#expires ? ["fresh_from", "fresh_to"] : [])].map((name) =>
      id(alias, name),
    );
  }

  /** The newest version whose runs speak for `at`. */
  versionAt(at: Sql): Sql {
    if (this.#horizon !== "live") {
      const cases = this.versions()
        .toReversed()
        .map((version) => sql`when ${this.computedAt(at, (other) => other === version)} then ${version}`);
      const type = this.#dialect.types.integer;
      return cast(cases.length === 0 ? null : sql`case ${join(cases, " ")} end`, type);
    }
    return sql`(select max(r.version) from ${this.lives} as r where r.stated_from <= ${at} and ${at} < r.ends)`;
  }

  /** A query for the times, as `t`, at which the versions that speak may change. */
  get versionChanges(): Sql {
    if (this.#horizon !== "live") {
      const ranges = [...groupBy(this.spans, ({ run }) => run.version).values()].flatMap((own) => unionOf(own));
      const times = new Set(ranges.flatMap(({ from, to }) => (to < END_OF_TIME ? [from, to] : [from])));
      const values =
        times.size === 0 ? [cast(null, this.#dialect.types.timestamp)] : [...times].map((at) => instant(at));
      return join(
        values.map((value) => sql`select t from (select ${value} as t) as one`),
        " union all ",
      );
    }
    const previous = sql`lag(version) over (partition by segment order by stated_from, run_at)`;
    return sql`select stated_from as t from (select stated_from, version, ${previous} as previous from ${this.lives} as r) as r
      where previous is null or previous <> version`;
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

export function within(at: Sql, ranges: readonly Range[]): Sql {
  return anyOf(
    ranges.map(({ from, to }) =>
      allOf([sql`${at} >= ${instant(from)}`, ...(to === END_OF_TIME ? [] : [sql`${at} < ${instant(to)}`])]),
    ),
  );
}
