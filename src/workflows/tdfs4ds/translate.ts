import { entityDocKey } from "../../core/browse/entities.ts";
import type { Definitions } from "../../core/catalog/definitions.ts";
import { docKey } from "../../core/docs/descriptions.ts";
import type { Session } from "../../core/engines/engine.ts";
import { entityOf, type Process } from "../../core/processes/process.ts";
import { groupBy } from "../../kernel/collections.ts";
import { orProblem, required } from "../../kernel/errors.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { compareInstants, earliest, type Instant, latest } from "../../kernel/time.ts";
import { zoneOf } from "../../kernel/zones.ts";
import { FsCatalog, splitQualified } from "./catalog.ts";
import { addDataset, findDatasets } from "./datasets.ts";
import { Draft } from "./draft.ts";
import { dateColumnOf } from "./managers.ts";
import { type ProcessPlan, ProcessTranslator } from "./processes.ts";
import { type PastRun, pastRuns } from "./runs.ts";
import { type Change, changesOf, findSeries, type Series } from "./series.ts";
import { textOf } from "./tables.ts";
import { ViewReader } from "./views.ts";
import { inferZone } from "./zone.ts";

/** A tdfs4ds store in our terms. It holds no session, and no value. */
export interface Translation extends Pick<Draft, "lists" | "segments" | "views"> {
  readonly definitions: Definitions;
  readonly processes: ReadonlyMap<Series, Process>;
  /** In order of publication. A run's id is its position, from 1. */
  readonly runs: readonly PastRun[];
  /** By the key that each is filed under. */
  readonly descriptions: ReadonlyMap<string, string>;
  readonly createdAt: Instant;
  /** When the catalog last changed. */
  readonly revisedAt: Instant;
  readonly warnings: readonly string[];
}

/**
 * @param scanner - For the queries that read the tables of values.
 * @param givenZone - That of tdfs4ds's sessions, if the user has said.
 */
export async function translate(
  db: Session,
  scanner: Session,
  home: string,
  givenZone: string | undefined,
): Promise<Translation> {
  const warnings: string[] = [];
  const catalog = await FsCatalog.read(db, home);
  const reader = new ViewReader(db, catalog);
  const plans: ProcessPlan[] = [];
  const changes = new Map<Series, Change[]>();
  for (const series of await findSeries(scanner, catalog, warnings)) {
    plans.push({
      series,
      view: await viewOf(series, catalog, reader),
      filter: await filterOf(series, catalog, reader),
    });
    changes.set(series, await changesOf(scanner, series));
  }
  for (const { schema, name } of catalog.relations.filter((relation) => /._HIDDEN$/i.test(relation.name))) {
    const view = await db.relation({ schema, name: name.slice(0, -"_HIDDEN".length) });
    if (view) await orProblem(() => reader.read(view));
  }

  const starts = new Set([...changes.values()].flatMap((own) => own.map(({ at }) => at)));
  const timeZone = givenZone ?? (await zoneFrom(db, reader, starts, warnings));
  const draft = new Draft(db, timeZone?.toUpperCase() === "UTC" ? undefined : timeZone);
  const times = catalog.times.toSorted(compareInstants);
  const datasets = await findDatasets(catalog, [...changes.keys()], warnings);
  const since = times[0] ?? 0n;
  const processes = await new ProcessTranslator(draft, catalog, { plans, datasets, since, warnings }).translateAll();
  for (const dataset of datasets) {
    const left = await orProblem(() =>
      addDataset(draft, reader, dataset, (one) => required(processes.get(one), "a process")),
    );
    if (left) warnings.push(`The dataset "${dataset.view.name}" is left out. ${left}`);
  }
  for (const manager of reader.managers) {
    const left = await orProblem(() => draft.list(manager));
    if (typeof left === "string") warnings.push(`The manager "${manager.view.name}" is left out. ${left}`);
  }

  const logs = groupBy(catalog.log, (row) => fold(textOf(row.process_id)));
  const live = new Set([...processes.keys()].flatMap(({ isLive, version }) => (isLive ? version : [])));
  const runs = [...processes]
    .flatMap(([series, process]) =>
      pastRuns(process, {
        changes: changes.get(series) ?? [],
        log: (series.isLive || !live.has(series.version) ? logs.get(series.version) : undefined) ?? [],
        segments: draft.segments.get(process.spec.segments ?? 0) ?? [],
        zone: zoneOf(timeZone),
      }),
    )
    .toSorted((a, b) => compareInstants(a.publishedAt, b.publishedAt));
  const createdAt = earliest(times[0] ?? runs[0]?.publishedAt ?? 0n, ...runs.slice(0, 1).map((run) => run.publishedAt));
  const { definitions, lists, segments, views } = draft;
  const [descriptions, revisedAt] = [descriptionsOf(catalog, processes), latest(createdAt, ...times.slice(-1))];
  return { definitions, lists, segments, views, processes, runs, descriptions, createdAt, revisedAt, warnings };
}

async function viewOf(series: Series, catalog: FsCatalog, reader: ViewReader): Promise<ProcessPlan["view"]> {
  if (!series.isLive) return "No process of tdfs4ds computes these values any longer.";
  const written = textOf(series.registration?.view_name);
  const relation = await catalog.find(splitQualified(written));
  return relation ? orProblem(() => reader.read(relation)) : `Its view ${written} is gone.`;
}

async function filterOf(
  { isLive, version }: Series,
  catalog: FsCatalog,
  reader: ViewReader,
): Promise<ProcessPlan["filter"]> {
  const row = catalog
    .having("PROCESS_ID", "DATABASE_NAME", "VIEW_NAME")
    .findLast((one) => isLive && sameName(textOf(one.process_id), version));
  const view = row && (await catalog.find({ schema: textOf(row.database_name), name: textOf(row.view_name) }));
  const reading = view && (await orProblem(() => reader.read(view)));
  return typeof reading === "object" && reading.manager?.kind === "filter" ? reading.manager : undefined;
}

async function zoneFrom(
  db: Session,
  { managers }: ViewReader,
  starts: ReadonlySet<Instant>,
  warnings: string[],
): Promise<string | undefined> {
  const dates = new Set<Instant>();
  for (const manager of managers) {
    if (dateColumnOf(manager)?.type.endsWith("WITH TIME ZONE") !== false) continue;
    const found = await orProblem(() =>
      new Draft(db, undefined).instants(manager, { ...manager, place: manager.view.name }),
    );
    for (const date of typeof found === "string" ? [] : found) dates.add(date);
  }
  const zone = inferZone(starts, dates);
  if (zone === "UTC") return zone;
  const guess = zone
    ? `Business dates start at midnight in ${zone}`
    : "Nothing tells in which zone its days start, so they are taken as UTC's";
  warnings.push(`${guess}. If tdfs4ds's sessions had another zone, name it in the tdfs4dsZone setting.`);
  return zone;
}

function descriptionsOf(catalog: FsCatalog, processes: ReadonlyMap<Series, Process>): Map<string, string> {
  const byProcess = (column: string): Map<string, ReturnType<FsCatalog["having"]>> =>
    groupBy(catalog.having("PROCESS_ID", column), (row) => fold(textOf(row.process_id)));
  const [logic, features] = [byProcess("BUSINESS_LOGIC_DESCRIPTION"), byProcess("FEATURE_DESCRIPTION")];
  const entries = [...processes].flatMap(([series, process]) => {
    const about = logic.get(series.version)?.at(-1);
    const own = series.features.map(({ id, name }) => {
      const row = features
        .get(series.version)
        ?.findLast((one) => textOf(one.feature_id) === id || sameName(textOf(one.feature_name), name));
      return [docKey(process, name), textOf(row?.feature_description)] as const;
    });
    return [
      [docKey(process), textOf(about?.business_logic_description)] as const,
      [entityDocKey({ domain: process.domain, name: entityOf(process) }), textOf(about?.entity_description)] as const,
      ...own,
    ];
  });
  return new Map(entries.filter(([, text]) => text !== ""));
}
