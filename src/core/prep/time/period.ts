import { z } from "zod";
import { uniqueBy } from "../../../kernel/collections.ts";
import { AlmanacError } from "../../../kernel/errors.ts";
import { quoteList, sameName } from "../../../kernel/text.ts";
import {
  DAY,
  earliest,
  formatInstant,
  type Instant,
  latest,
  now,
  parseDuration,
  parseInstant,
} from "../../../kernel/time.ts";
import { shiftIn, zoneOf } from "../../../kernel/zones.ts";
import { type Definitions, isA } from "../../catalog/definitions.ts";
import { findColumn, splitName } from "../../catalog/names.ts";
import type { Receipt } from "../../datasets/receipts/receipt.ts";
import type { Column, Session } from "../../engines/engine.ts";
import { publishedRuns } from "../../history/runs.ts";
import { Timeline } from "../../history/timeline.ts";
import { PROCESS, type Process } from "../../processes/process.ts";
import { columnName, durationText, instantText } from "../../schemas.ts";
import type { Source } from "../../sources/source.ts";
import { prepareQuery } from "../../sql/ad-hoc.ts";
import { bindQuery, type Reads, selectAllFrom } from "../../sql/binder.ts";
import { allOf, id, instant, type Sql, sql } from "../../sql/fragment.ts";
import type { FittedOn } from "../fitted-on.ts";
import type { FittingRows } from "../fitting.ts";
import { type Origin, queryOf, readRows, settle } from "../rows.ts";
import { MOST_SPLITS, splitColumn } from "./held-out.ts";
import { type Label, ofDataset, ofProcess, ofReceipt, type Provenance } from "./provenance.ts";

const EVERY_SPLIT = "*";

export const periodFields = {
  until: instantText.optional().describe("Fit only on what was known before this instant"),
  split: z
    .string()
    .min(1)
    .max(256)
    .optional()
    .describe(`Fit only on the rows with this value in the column "split"; "${EVERY_SPLIT}" for all rows`),
  time: columnName.optional().describe("The column of times, for rows that are no dataset, source or process"),
  horizon: durationText
    .optional()
    .describe("How far past its row's time a target looks, where dataset.spine has not recorded that"),
};
type Request = z.output<z.ZodObject<typeof periodFields>> & { readonly from: string };

type Times = Partial<Record<"latest" | "knownFrom", Instant>>;

const invalid = (message: string): AlmanacError => new AlmanacError("INVALID_INPUT", message);

function provenanceOf(definitions: Definitions, from: string, reads: Reads | undefined): Provenance {
  const named = definitions.named(splitName(from, definitions.domain));
  if (isA(PROCESS, named)) return ofProcess(named);
  const [dataset, another] = reads?.datasets ?? [];
  return dataset && !another ? ofDataset(definitions, dataset) : { labels: [] };
}

/** The rows that a pipeline may be fitted on, and the record of how far in time they reach. */
export class FittingPeriod {
  readonly #db: Session;
  readonly #definitions: Definitions;
  readonly #request: Request;
  readonly #rows: FittingRows;
  readonly #provenance: Provenance;
  /** Left out for a file. */
  readonly #reads: Reads | undefined;
  readonly #until: Instant | undefined;
  readonly #time: Column | undefined;

  /** @param receipt - The one that lies beside the file, if the rows are a file's. */
  static async open(
    db: Session,
    definitions: Definitions,
    request: Request,
    origin: Origin,
    receipt?: Receipt,
  ): Promise<{ period: FittingPeriod; warnings: string[] }> {
    const until = request.until === undefined ? undefined : parseInstant(request.until);
    const reads =
      origin.files.length > 0 ? undefined : (await bindQuery(db, definitions, queryOf(db, origin.from))).reads;
    const read = await readRows(db, definitions, { ...origin, at: reads?.datasets.size === 0 ? until : undefined });
    const provenance = receipt ? ofReceipt(definitions, receipt) : provenanceOf(definitions, origin.from, reads);
    const period = new FittingPeriod(db, definitions, request, until, await settle(db, read), provenance, reads);
    await period.#checkSplit();
    return { period, warnings: [...read.warnings] };
  }

  private constructor(
    db: Session,
    definitions: Definitions,
    request: Request,
    until: Instant | undefined,
    rows: FittingRows,
    provenance: Provenance,
    reads?: Reads,
  ) {
    this.#db = db;
    this.#definitions = definitions;
    this.#request = request;
    this.#until = until;
    this.#rows = rows;
    this.#provenance = provenance;
    this.#reads = reads;
    this.#time =
      request.time === undefined
        ? rows.columns.find(({ name }) => sameName(name, provenance.time ?? ""))
        : findColumn(rows.columns, request.time, "the rows", `Correct "time".`);
    if (this.#time && !["date", "timestamp", "text"].includes(db.dialect.kindOf(this.#time.type))) {
      throw invalid(`"${this.#time.name}" is ${this.#time.type}, so it holds no times. Name another with "time".`);
    }
    if (until !== undefined && !this.#time && !this.#followsAt) {
      throw invalid(
        `"until" needs rows that have a time, and these have none. Name their column of times with "time".`,
      );
    }
    if (request.horizon !== undefined && !this.#time) {
      throw invalid(`"horizon" counts from each row's time. Name that column with "time".`);
    }
  }

  get columns(): readonly Column[] {
    return this.#rows.columns;
  }

  get isBounded(): boolean {
    return this.#until !== undefined;
  }

  get #followsAt(): boolean {
    const reads = this.#reads;
    if (!reads || reads.datasets.size > 0) return false;
    return reads.usesAt || reads.processes.size > 0 || [...reads.sources].some(({ spec }) => spec.time);
  }

  async #checkSplit(): Promise<void> {
    const { split } = this.#request;
    if (split === EVERY_SPLIT || (split === undefined && this.#until !== undefined)) return;
    const column = splitColumn(this.#db.dialect, this.columns);
    if (!column) {
      if (split === undefined) return;
      throw invalid(`The rows have no text column "split". Give dataset.spine "splits", or fit with "until".`);
    }
    const name = id(column.name);
    const found = await this.#db.query(
      sql`select ${name} from ${this.#from([sql`${name} is not null`])} group by ${name} order by 1`,
      MOST_SPLITS,
    );
    const names = found.rows.flat().filter((value) => typeof value === "string");
    if (split !== undefined && !names.includes(split)) {
      throw invalid(
        `No row is in the split "${split}".${names.length > 0 ? ` Choose ${quoteList(names, "or")}.` : ""}`,
      );
    }
    if (split !== undefined || names.length < 2) return;
    throw new AlmanacError(
      "TIME_LEAK",
      `The rows are in the splits ${quoteList(names)}, and fitting on all of them would let the held-out ones into training. Name the one to fit on with "split", or give "${EVERY_SPLIT}" for all.`,
    );
  }

  #from(conditions: readonly Sql[]): Sql {
    return sql`${this.#rows.from} where ${allOf(conditions)}`;
  }

  #instantOf({ name, type }: Column): Sql {
    const { dialect } = this.#db;
    const value = id(name);
    return dialect.kindOf(type) === "text"
      ? dialect.convert(value, type, dialect.types.timestamp)
      : dialect.asInstant(value, type);
  }

  #beforeUntil(labels: readonly Label[]): Sql[] {
    const until = this.#until;
    if (until === undefined || !this.#time) return [];
    const starts = labels.map(({ horizon, timeZone }) => shiftIn(zoneOf(timeZone), until, parseDuration(horizon), -1));
    return [sql`${this.#instantOf(this.#time)} <= ${instant(earliest(until - 1n, ...starts))}`];
  }

  #kept(labels: readonly Label[]): Sql[] {
    const { split = EVERY_SPLIT } = this.#request;
    const column = split === EVERY_SPLIT ? undefined : splitColumn(this.#db.dialect, this.columns);
    return [...this.#beforeUntil(labels), ...(column ? [sql`${id(column.name)} = ${split}`] : [])];
  }

  /**
   * Those of the columns that a pipeline reads whose values were not yet known at their row's time.
   *
   * @throws {AlmanacError} `TIME_LEAK` where `until` cannot be kept, since nothing says how far a target looks.
   */
  labelsAmong(inputs: readonly string[], targets: readonly string[]): Label[] {
    const { horizon } = this.#request;
    const read = [...inputs, ...targets];
    const known = this.#provenance.labels.filter(({ column }) => read.some((name) => sameName(name, column)));
    if (horizon !== undefined) return [{ column: targets[0] ?? "", horizon }, ...known];
    const unknown = targets.find((name) => !known.some(({ column }) => sameName(name, column)));
    if (unknown === undefined || this.#until === undefined || !this.#time) return known;
    throw new AlmanacError(
      "TIME_LEAK",
      `The steps learn from "${unknown}", which may tell of the time after "until". Say how far past its row's time it looks with "horizon", such as "30 days", or "0 days" if it was known at once.`,
    );
  }

  /** Before `until`, in the split, and with those labels complete by `until`. */
  rows(labels: readonly Label[]): FittingRows {
    const kept = this.#kept(labels);
    if (kept.length === 0) return this.#rows;
    const { columns } = this;
    return {
      columns,
      from: sql`(select ${columns.map(({ name }) => id(name))} from ${this.#from(kept)}) as kept_rows`,
    };
  }

  /** @param inputs - The columns that the fitted pipeline needs. */
  async record(labels: readonly Label[], inputs: readonly string[]): Promise<FittedOn> {
    const { from, split } = this.#request;
    const { receipt, features: all } = this.#provenance;
    const times = await this.#times(labels);
    const last = (which: keyof Times): string | undefined => {
      const [first, ...others] = times.flatMap((some) => some[which] ?? []);
      return first === undefined ? undefined : formatInstant(latest(first, ...others));
    };
    const features = all?.filter(({ column }) => this.columns.some(({ name }) => sameName(name, column)));
    const isGiven = ({ name }: Column): boolean =>
      inputs.some((input) => sameName(input, name)) && !features?.some(({ column }) => sameName(column, name));
    return {
      from,
      receipt,
      time: this.#time?.name,
      until: this.#until === undefined ? undefined : formatInstant(this.#until),
      split,
      horizon:
        uniqueBy(labels, ({ horizon }) => horizon)
          .map(({ horizon }) => horizon)
          .join(", ") || undefined,
      latest: last("latest"),
      knownFrom: last("knownFrom"),
      features,
      engine: this.#db.dialect.name,
      types: this.columns.filter(isGiven).map(({ name, type }) => ({ name, type: this.#db.dialect.storedType(type) })),
    };
  }

  async #times(labels: readonly Label[]): Promise<Times[]> {
    const times: Times[] = [];
    for (const process of this.#reads?.processes ?? []) times.push(await this.#timesOfProcess(process));
    if (this.#time) {
      const last = await this.#lastOf(this.#time, this.#from(this.#kept(labels)));
      if (last === undefined) return times;
      const ends = labels.map(({ horizon, timeZone }) => shiftIn(zoneOf(timeZone), last, parseDuration(horizon)));
      return [...times, { latest: last, knownFrom: latest(last, ...ends) }];
    }
    for (const source of this.#reads?.sources ?? []) times.push(await this.#timesOfSource(source));
    for (const { spec } of this.#reads?.datasets ?? []) {
      // Its rows have no time here, so they may hold all that its processes knew.
      const at = spec.at === undefined ? now() : parseInstant(spec.at);
      for (const { processId } of uniqueBy(spec.features, (feature) => feature.processId))
        times.push(await this.#timesOfProcess(this.#definitions.byId(PROCESS, processId), at));
    }
    return times;
  }

  async #lastOf(time: Column, from: Sql): Promise<Instant | undefined> {
    const [[last] = []] = (await this.#db.query(sql`select max(${this.#instantOf(time)}) from ${from}`)).rows;
    return typeof last === "string" ? parseInstant(last) : undefined;
  }

  async #timesOfSource({ domain, name, spec }: Source): Promise<Times> {
    if (!spec.time) return {};
    const db = this.#db;
    const select = await prepareQuery(db, this.#definitions, selectAllFrom(db, `${domain}.${name}`), this.#until);
    const last = await this.#lastOf(findColumn(spec.columns, spec.time.column, "the source"), sql`(${select}) as f`);
    if (last === undefined) return {};
    return { latest: last, knownFrom: spec.time.inclusive ? last : last + (spec.time.isDate ? DAY : 1n) };
  }

  async #timesOfProcess(process: Process, at = this.#until ?? now()): Promise<Times> {
    const { spans } = new Timeline(process, await publishedRuns(this.#db, [process.id]));
    const [first, ...others] = spans.filter(({ from }) => from <= at).map(({ run }) => earliest(run.at, at));
    if (first === undefined) return {};
    const last = latest(first, ...others);
    return { latest: last, knownFrom: last };
  }
}
