import { AlmanacError } from "../../kernel/errors.ts";
import { shortHash } from "../../kernel/hash.ts";
import { fold, shellWord } from "../../kernel/text.ts";
import { formatBriefly, type Instant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { type Failure, failuresOf, type Run } from "../history/runs.ts";
import type { Timeline } from "../history/timeline.ts";
import { revisionsOf } from "../sources/digests.ts";
import { FolderReader } from "../sources/folders/reader.ts";
import type { Window } from "../sources/source.ts";
import type { TableInput } from "../sql/binder.ts";
import { Surroundings, type Viewpoint, windowAt } from "../sql/bindings.ts";
import type { CompiledProcess } from "./compile.ts";
import { computationOf, type Process, spellFor } from "./process.ts";
import { ranWithdrawn } from "./rewrites.ts";

/** The failures that no run has made good: each is at or before `at`, and later than the run in force. */
export function openFailures(timeline: Timeline, failures: readonly Failure[], at: Instant): Failure[] {
  return failures.filter((failure) => {
    const { here, before } = timeline.around({ at, segment: failure.segment });
    const run = here ?? before;
    return failure.at <= at && (!run || run.at < failure.at || (run.at === failure.at && run.id < failure.id));
  });
}

/** The failures that are still open at their own place, whatever has run at later instants. */
export function unmendedFailures(timeline: Timeline, failures: readonly Failure[]): Failure[] {
  return failures.flatMap((failure) => openFailures(timeline, [failure], failure.at));
}

/** The last run that changed its values at `at`: one that changed nothing outdates nothing downstream. */
export function upstreamRevision({ spec: { ttl } }: Process, published: readonly Run[], at: Instant): string {
  const changer = published.findLast(({ touched }) => touched && touched.from <= at && at < touched.to);
  // Under a ttl, a run that only confirms values matters too.
  const confirmer = ttl === undefined ? undefined : published.findLast(({ statedFrom }) => statedFrom <= at);
  return [changer?.id ?? 0, ...(ttl === undefined ? [] : [ttl, confirmer?.id])].join();
}

/** What one process reads, as it stood when this was loaded. */
export class Inputs {
  readonly surroundings: Surroundings;
  readonly #definitions: Definitions;
  readonly #compiled: CompiledProcess;
  readonly #tables: readonly (readonly [TableInput, (window?: Window) => string])[];
  readonly #failures: ReadonlyMap<number, Failure[]>;
  readonly #computation: string;

  static async load(db: Session, definitions: Definitions, compiled: CompiledProcess): Promise<Inputs> {
    const { reads } = compiled.query;
    const tables: [TableInput, (window?: Window) => string][] = [];
    for (const input of new Map(reads.tables.map((table) => [table.key, table])).values()) {
      const folder = input.source?.spec.folder && FolderReader.of(db, input.source);
      tables.push([input, folder ? (window) => folder.revisionOf(window) : await revisionsOf(db, input)]);
    }
    const failures = new Map<number, Failure[]>();
    for (const { id } of reads.processes) failures.set(id, await failuresOf(db, id));
    return new Inputs(definitions, compiled, await Surroundings.load(db, definitions, reads), tables, failures);
  }

  private constructor(
    definitions: Definitions,
    compiled: CompiledProcess,
    surroundings: Surroundings,
    tables: readonly (readonly [TableInput, (window?: Window) => string])[],
    failures: ReadonlyMap<number, Failure[]>,
  ) {
    this.#definitions = definitions;
    this.#compiled = compiled;
    this.surroundings = surroundings;
    this.#tables = tables;
    this.#failures = failures;
    this.#computation = shortHash(computationOf(compiled.process));
  }

  /** While this is unchanged, running again at the viewpoint would give the same rows. */
  revisionAt(viewpoint: Viewpoint): string {
    const { query } = this.#compiled;
    const revisions: Record<string, string | number> = { sql: this.#computation };
    for (const [{ key, time, outermost, source }, revision] of this.#tables)
      revisions[key] = revision(time && windowAt(viewpoint, time, outermost, source));
    for (const upstream of query.reads.processes)
      revisions[`process:${upstream.id}`] = upstreamRevision(
        upstream,
        this.surroundings.reader(upstream).timeline.published,
        viewpoint.at,
      );
    for (const calendar of query.reads.calendars)
      revisions[`calendar:${calendar.id}`] = this.surroundings.position(calendar, viewpoint.at);
    return JSON.stringify(revisions, Object.keys(revisions).toSorted());
  }

  /**
   * What a run recorded, to set against `revisionAt`. An input that a rewrite has shown to be needless is left out, and
   * the SQL of a reverted rewrite equals no other.
   */
  revisionOf({ inputs, version }: Pick<Run, "inputs" | "version">, viewpoint: Viewpoint): string {
    const { process } = this.#compiled;
    const versions = this.#definitions.versions(process);
    const isRewritten = process.spec.features.some(({ rewritten }) => rewritten !== undefined);
    const withdrawn = ranWithdrawn(versions, version);
    if (!isRewritten && !withdrawn) return inputs;
    const recorded = JSON.parse(inputs || "{}") as Record<string, unknown>;
    if (withdrawn) return JSON.stringify({ ...recorded, sql: "withdrawn" });
    const today = JSON.parse(this.revisionAt(viewpoint)) as Record<string, unknown>;
    return recorded.sql === today.sql ? JSON.stringify(recorded, Object.keys(today)) : inputs;
  }

  /**
   * Whether a run differs from today's only in sources without a time, joined to inputs that have one.
   * Such a source holds only the present, so computing the run again would carry that into the past.
   */
  differsOnlyInUntimed(recorded: string, viewpoint: Viewpoint): boolean {
    const { tables, processes } = this.#compiled.query.reads;
    const untimed = new Set(tables.flatMap(({ key, time }) => (time || !key.startsWith("source:") ? [] : key)));
    if (untimed.size === 0 || (processes.size === 0 && !tables.some(({ time }) => time))) return false;
    const rest = (revisions: string): string =>
      JSON.stringify(JSON.parse(revisions), (key, value: unknown) => (untimed.has(key) ? undefined : value));
    return rest(recorded) === rest(this.revisionAt(viewpoint));
  }

  /** @throws {AlmanacError} `UPSTREAM_NOT_RUN` unless each upstream has values for `at`, as it is now defined. */
  checkComputed(at: Instant): void {
    const { process, query } = this.#compiled;
    const text = fold([query.parsed.text, ...(process.spec.setup ?? [])].join());
    for (const upstream of query.reads.processes) {
      const reader = this.surroundings.reader(upstream);
      // With validTime, any run speaks for the times before its first row too: there was nothing then.
      const versions = reader.versions(at);
      const ran = upstream.spec.validTime === undefined ? versions.length > 0 : reader.spans.length > 0;
      // A feature that the run in force did not compute would read as NULL.
      const missing = upstream.spec.features.find(
        (feature) =>
          (text.includes(fold(feature.name)) || process.spec.features.some(({ name }) => name === feature.name)) &&
          versions.length > 0 &&
          versions.every((version) => reader.featureIn(version, feature)?.slot !== feature.slot),
      );
      if (ran && !missing) continue;
      const gap = missing
        ? `whose run for then predates "${missing.name}" as it is now`
        : "which has no run at or before then";
      throw new AlmanacError(
        "UPSTREAM_NOT_RUN",
        `It reads "${this.#definitions.label(upstream)}", ${gap}. Name both processes in one call, or first: ${this.#runCommand(upstream, at)}`,
      );
    }
  }

  /** Says where an upstream's last run has to stand in for `at`. */
  warningsAt(at: Instant): string[] {
    return [...this.#compiled.query.reads.processes].flatMap((upstream) => {
      const last = this.surroundings.reader(upstream).spans.at(-1)?.run.at;
      if (last === undefined || last >= at || !upstream.spec.temporal) return [];
      const [own, other] = [this.#compiled.process, upstream].map((process) => this.#definitions.label(process));
      return [`"${own}" read "${other}" past its last run (${formatBriefly(last)}), and took that run's values.`];
    });
  }

  /** @throws {AlmanacError} `UPSTREAM_FAILED` where older values stand in for a run that failed. */
  checkHealthy(at: Instant): void {
    for (const upstream of this.#compiled.query.reads.processes) {
      const failure = openFailures(
        this.surroundings.reader(upstream).timeline,
        this.#failures.get(upstream.id) ?? [],
        at,
      ).at(-1);
      if (!failure) continue;
      throw new AlmanacError(
        "UPSTREAM_FAILED",
        `It reads "${this.#definitions.label(upstream)}", whose run ${failure.id} at ${formatBriefly(failure.at)} failed. Mend that and: ${this.#runCommand(upstream, failure.at)}. To use the older values, dismiss it with: almanac run undo ${failure.id}`,
      );
    }
  }

  #runCommand(upstream: Process, at: Instant): string {
    return `almanac process run ${shellWord(this.#definitions.label(upstream))} --at ${spellFor(upstream, at)}`;
  }
}
