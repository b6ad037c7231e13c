import type { QualifiedName } from "../../core/catalog/names.ts";
import type { Dialect } from "../../core/engines/dialect.ts";
import type { Column, Session } from "../../core/engines/engine.ts";
import { compileProcess, type ProcessFields } from "../../core/processes/compile.ts";
import type { Process } from "../../core/processes/process.ts";
import type { Scalar } from "../../core/schemas.ts";
import { allOf, id, join, raw, recast, type Sql, sql, table } from "../../core/sql/fragment.ts";
import { sameTable } from "../../core/sql/resolve.ts";
import { AlmanacError, orProblem, required } from "../../kernel/errors.ts";
import { isObject } from "../../kernel/json.ts";
import { fold, quoteList, sameName } from "../../kernel/text.ts";
import type { Instant } from "../../kernel/time.ts";
import { type FsCatalog, splitQualified } from "./catalog.ts";
import type { FsDataset } from "./datasets.ts";
import type { Draft } from "./draft.ts";
import { dateColumnOf, type Manager } from "./managers.ts";
import type { Series } from "./series.ts";
import { overriding } from "./session.ts";
import { jsonOf, type Row, textOf } from "./tables.ts";
import { atInstant, isValuesTable, type Reading, type Replacements } from "./views.ts";
import { fixedOffset } from "./zone.ts";

export interface ProcessPlan {
  readonly series: Series;
  /** Its view, or why it has none that can be used. */
  readonly view: Reading | string;
  /** The FilterManager that it is registered with. */
  readonly filter: Manager | undefined;
}

/** In a process's metadata: the version that its values had, and why it cannot run, if it cannot. */
export const [VERSION_FIELD, HISTORY_ONLY] = ["tdfs4dsVersion", "historyOnly"];

const cannot = (why: string): AlmanacError => new AlmanacError("INVALID_DEFINITION", why);

function scalarsOf(value: unknown): [string, Scalar][] {
  if (!isObject(value)) return [];
  return Object.entries(value).map(([key, one]) => [
    key,
    (typeof one === "object" && one !== null ? JSON.stringify(one) : one) as Scalar,
  ]);
}

/** Makes a process of each series. One whose view cannot be made to follow `$at` still gets its history. */
export class ProcessTranslator {
  readonly #draft: Draft;
  readonly #db: Session;
  readonly #catalog: FsCatalog;
  readonly #options: ReadonlyMap<string, Row>;
  readonly #plans: ReadonlyMap<Series, ProcessPlan>;
  readonly #datasets: readonly FsDataset[];
  readonly #since: Instant;
  readonly #warnings: string[];
  readonly #names = new Map<Series, QualifiedName>();
  /** `undefined` while it is being made. */
  readonly #made = new Map<Series, Process | undefined>();

  constructor(
    draft: Draft,
    catalog: FsCatalog,
    found: { plans: readonly ProcessPlan[]; datasets: readonly FsDataset[]; since: Instant; warnings: string[] },
  ) {
    [this.#draft, this.#db, this.#catalog, this.#options] = [draft, draft.db, catalog, catalog.options()];
    this.#plans = new Map(found.plans.map((plan) => [plan.series, plan]));
    [this.#datasets, this.#since, this.#warnings] = [found.datasets, found.since, found.warnings];
  }

  async translateAll(): Promise<Map<Series, Process>> {
    // Processes have the first choice of names.
    for (const { series, view } of this.#plans.values()) {
      const { registration, isLive, version, domain } = series;
      const { name, schema = this.#catalog.home } = splitQualified(textOf(registration?.view_name));
      const wanted = registration ? `${name}${isLive ? "" : "_former"}` : `version_${version.replaceAll(/\W/g, "_")}`;
      const own = typeof view === "string" ? { schema, name } : view.relation;
      this.#names.set(series, await this.#draft.name(this.#draft.domain(domain), wanted, own));
    }
    const processes = new Map<Series, Process>();
    for (const series of this.#plans.keys()) processes.set(series, await this.#process(series));
    return processes;
  }

  async #process(series: Series): Promise<Process> {
    const known = this.#made.get(series);
    if (known) return known;
    if (this.#made.has(series)) throw cannot("It reads its own values.");
    this.#made.set(series, undefined);
    const plan = required(this.#plans.get(series), "a plan");
    const { view } = plan;
    const fields = this.#fieldsOf(series);
    const notes: string[] = [];
    let process = typeof view === "string" ? view : await orProblem(() => this.#fromView(series, view, fields, notes));
    if (typeof process === "string") {
      if (series.isLive)
        this.#warnings.push(`"${fields.name}" has its history, but cannot run until it is defined again. ${process}`);
      process = await this.#historyOnly(plan, fields, process);
    } else this.#warnings.push(...[...new Set(notes)].map((note) => `"${fields.name}" ${note}`));
    this.#made.set(series, process);
    return this.#draft.add(process);
  }

  /** Its SQL gives no row. It keeps its rules, since those cannot change when it is defined again. */
  async #historyOnly({ series, filter }: ProcessPlan, fields: ProcessFields, why: string): Promise<Process> {
    const { dialect } = this.#db;
    const validTime = this.#validTimeOf(series);
    const columns = [...storedColumns(dialect, series), ...(validTime ? [{ name: validTime, type: "TIMESTAMP" }] : [])];
    const items = columns.map(({ name, type }) => sql`cast(null as ${portable(dialect, type)}) as ${id(name)}`);
    const list = filter && (await orProblem(() => this.#draft.list(filter)));
    const from = typeof list === "object" ? id(list.name) : sql`(select 1 as one) as one_row`;
    return this.#compile(sql`select ${items} from ${from} where 1 = 0`, {
      ...fields,
      // A run of what tdfs4ds still computes must fail. A run of what it had given up changes nothing.
      allowEmpty: !series.isLive,
      ...(!series.isLive && { absent: "keep" }),
      ...(validTime && { validTime, absent: undefined }),
      metadata: { ...fields.metadata, [HISTORY_ONLY]: why },
    });
  }

  #validTimeOf({ version }: Series): string | undefined {
    const option = textOf(this.#options.get(version)?.valid_time_column);
    return /^(false|none|0)?$/i.test(option) ? undefined : option;
  }

  #fieldsOf(series: Series): ProcessFields {
    const { registration = {}, version, entity } = series;
    const { domain, name } = required(this.#names.get(series), "a name");
    const closes = /^(1|t|true|y|yes|on)$/i.test(textOf(this.#options.get(version)?.close_absent_entities));
    const substitutes = scalarsOf(jsonOf(registration.entity_null_substitute));
    const layout = this.#catalog
      .having("PROCESS_ID", "FOR_PRIMARY_INDEX")
      .findLast((row) => sameName(textOf(row.process_id), version));
    const facts = Object.entries({
      [VERSION_FIELD]: version,
      tdfs4dsView: textOf(registration.view_name),
      tdfs4dsPrimaryIndex: textOf(layout?.for_primary_index),
      tdfs4dsPartitioning: textOf(layout?.for_data_partitioning),
    });
    return {
      name: `${domain}.${name}`,
      entity: [...entity],
      // To tdfs4ds an empty run changes nothing. Where absence closes, we refuse it, and so change nothing either.
      ...(!closes && { absent: "keep", allowEmpty: true }),
      nullKeys: Object.fromEntries(substitutes.filter(([key]) => entity.some((own) => sameName(own, key)))),
      timeZone: this.#draft.timeZone,
      metadata: Object.fromEntries([
        ...scalarsOf(jsonOf(registration.metadata)),
        ...facts.filter(([, fact]) => fact !== ""),
      ]),
    };
  }

  async #fromView(series: Series, view: Reading, fields: ProcessFields, notes: string[]): Promise<Process> {
    const db = this.#db;
    const given = await db.describe(sql`select * from ${table(view.relation)}`);
    const validTime = this.#validTimeOf(series);
    const wanted = [...storedColumns(db.dialect, series), ...(validTime ? [{ name: validTime, type: "" }] : [])];
    const missing = wanted.filter(({ name }) => !given.some((column) => sameName(column.name, name)));
    if (missing.length > 0)
      throw cannot(
        `Its view has no column ${quoteList(
          missing.map(({ name }) => name),
          "or",
        )}.`,
      );
    if (validTime && fields.absent === undefined)
      notes.push(
        "closed absent entities, which a process with validTime does not. Give it a ttl if values must expire.",
      );

    const replace = await this.#replacements(view, notes);
    const text = view.parsed ? await atInstant(db, view, replace) : `select * from ${await replace.table(view)}`;
    const settings = { ...fields, ...(validTime && { validTime, absent: undefined }) };
    const roles = given.map((column) => ({ ...column, as: wanted.find(({ name }) => sameName(name, column.name)) }));
    const isRetyped = ({ type, as }: (typeof roles)[number]): boolean =>
      Boolean(as?.type) && as?.type !== db.dialect.storedType(type);
    if (!roles.some(isRetyped)) {
      const exclude = roles.flatMap(({ name, as }) => (as ? [] : name));
      return this.#compile(raw(text), { ...settings, exclude: exclude.length > 0 ? exclude : undefined });
    }
    // tdfs4ds stores each value in the type that its feature was registered with.
    const items = roles.flatMap((role) => {
      if (!role.as) return [];
      const [value, { type }] = [id("v", role.name), role.as];
      const isText = db.dialect.kindOf(type) === "text";
      const typed = isText ? recast(value, role.type, type) : sql`cast(${value} as ${portable(db.dialect, type)})`;
      return [isRetyped(role) ? sql`${typed} as ${id(role.name)}` : value];
    });
    return this.#compile(sql`select ${items}\nfrom (${raw(text)}\n) as v`, settings);
  }

  async #compile(text: Sql, fields: ProcessFields): Promise<Process> {
    const { db, definitions } = this.#draft;
    // Its name may be that of its own view, which its SQL no longer reads.
    const name = fields.name.split(".")[1] ?? "";
    const place = { schema: db.dialect.schemaOf(fields.name.split(".")[0] ?? ""), name };
    const relation: Session["relation"] = async (other) => (sameTable(place, other) ? undefined : db.relation(other));
    const session = overriding(db, { relation });
    return (await compileProcess(session, definitions, { ...fields, sql: text.render(db.dialect) })).process;
  }

  async #replacements(root: Reading, notes: string[]): Promise<Replacements> {
    const draft = this.#draft;
    const { dialect } = this.#db;
    const offset = fixedOffset(draft.timeZone);
    const clocks = (reading: Reading): string[] =>
      reading.follows && !this.#datasetOf(reading)
        ? [...(reading.parsed?.clocks ?? []), ...reading.inputs.flatMap(clocks)]
        : [];
    const read = clocks(root).filter((clock) => !clock.includes("validtime"));
    if (offset !== 0 && read.some((clock) => /^(current_timestamp|now)/.test(clock)))
      notes.push(`reads the clock as $at, which is in UTC. Check where it meets dates or times of ${draft.timeZone}.`);
    const today = offset === undefined && read.length > 0 ? await draft.today(this.#since) : undefined;
    const wallClock: Replacements["wallClock"] = (unit) => {
      if (today && unit === "date") return `(select business_date from ${dialect.quote(today.name)})`;
      if (offset === undefined) throw cannot(`It reads the time of day in ${draft.timeZone}, but $at is in UTC.`);
      const time = offset === 0 ? "$at" : `($at ${offset < 0 ? "-" : "+"} interval '${Math.abs(offset)}' minute)`;
      return unit === "date" ? `cast(${time} as date)` : time;
    };
    return {
      wallClock,
      table: async (reading) => {
        const { relation, manager, follows, parsed } = reading;
        const dataset = this.#datasetOf(reading);
        if (dataset) return `(${(await this.#valuesOf(dataset)).render(dialect)})`;
        if (manager) return this.#listRow(manager, wallClock);
        if (isValuesTable(relation))
          throw cannot(
            `It reads ${relation.name}, which only tdfs4ds writes. Read the process that has those features.`,
          );
        const isProcess = [...this.#plans.values()].some(({ view }) => view === reading);
        if (parsed && (follows || isProcess)) return undefined;
        return dialect.quote((await draft.source(relation)).name);
      },
    };
  }

  /** Only one that shows nothing but the present. */
  #datasetOf({ relation }: Reading): FsDataset | undefined {
    return this.#datasets.find(
      ({ view, at, window, columns }) =>
        sameTable(view, relation) && !at && !window && columns.every(({ offset }) => !offset),
    );
  }

  async #listRow(manager: Manager, wallClock: Replacements["wallClock"]): Promise<string> {
    const { dialect } = this.#db;
    const list = id((await this.#draft.list(manager)).name);
    const date = dateColumnOf(manager);
    // A calendar shows a time of day in UTC, where the manager showed it as the session's clock did.
    const isWall = date && dialect.kindOf(date.type) === "timestamp" && !date.type.endsWith("WITH TIME ZONE");
    const shifts = isWall && this.#draft.timeZone !== undefined;
    if (manager.kind === "filter" && !date) return list.render(dialect);
    const columns = manager.columns.map((column) => {
      const own = column === date || manager.kind === "time" ? fold(column.name) : column.name;
      return sql`${column === date && shifts ? raw(wallClock("time")) : id("m", own)} as ${id(column.name)}`;
    });
    return sql`(select ${columns} from ${list} as m)`.render(dialect);
  }

  /** A dataset's rows at `$at`, from the processes behind it. */
  async #valuesOf({ columns, join: kind }: FsDataset): Promise<Sql> {
    const all = [...new Set(columns.map(({ series }) => series))];
    const processes: Process[] = [];
    for (const series of all) processes.push(await this.#process(series));
    const spelled = ({ spec }: Process, name: string): string =>
      [...spec.keys, ...spec.features].find((column) => sameName(column.name, name))?.name ?? name;
    const cell = (index: number, name: string): Sql =>
      id(`p${index}`, spelled(required(processes[index], "a process"), name));
    const keys = processes[0]?.spec.keys.map(({ name }) => name) ?? [];
    const key = (name: string, upTo: number): Sql =>
      kind === "inner" || upTo === 1
        ? cell(0, name)
        : sql`coalesce(${all.slice(0, upTo).map((_, index) => cell(index, name))})`;
    const tables = processes.map(({ domain, name }, index) => {
      const own = sql`${id(domain, name)} as ${id(`p${index}`)}`;
      const on = allOf(keys.map((one) => sql`${cell(index, one)} = ${key(one, Math.max(index, 1))}`));
      return index === 0 ? own : sql`${raw(kind === "inner" ? "join" : "full join")} ${own} on ${on}`;
    });
    const items = [
      ...keys.map((name) => sql`${key(name, all.length)} as ${id(name)}`),
      ...columns.map(({ name, series, feature }) => sql`${cell(all.indexOf(series), feature.name)} as ${id(name)}`),
    ];
    return sql`select ${items} from ${join(tables, " ")}`;
  }
}

/** The keys and features, in the types that hold their values. */
function storedColumns(dialect: Dialect, { entity, features }: Series): Column[] {
  const { table: first } = required(features[0], "a feature");
  const keys = entity.map((name) => ({ name, type: dialect.storedType(first.column(name).type) }));
  return [...keys, ...features.map(({ name, type }) => ({ name, type }))];
}

/** A type in the standard's words, so that the SQL has a chance on another engine. */
function portable(dialect: Dialect, type: string): Sql {
  if (type === dialect.types.float) return raw("DOUBLE PRECISION");
  if (type === "BYTEINT") return raw("SMALLINT");
  return raw(type);
}
