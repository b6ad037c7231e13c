import { DATASET, type HistoryWindow } from "../../core/datasets/dataset.ts";
import { splitOffset } from "../../core/datasets/offset.ts";
import { windowOf } from "../../core/datasets/plan-view.ts";
import type { Relation } from "../../core/engines/engine.ts";
import type { Process } from "../../core/processes/process.ts";
import { uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError, orProblem, required } from "../../kernel/errors.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { formatInstant } from "../../kernel/time.ts";
import { parseInZone, type Zone, zoneOf } from "../../kernel/zones.ts";
import type { FsCatalog } from "./catalog.ts";
import type { Draft } from "./draft.ts";
import type { LongFeature, Series } from "./series.ts";
import { type Row, textOf } from "./tables.ts";
import type { ViewReader } from "./views.ts";

/** One of tdfs4ds's datasets that shows features side by side. */
export interface FsDataset {
  readonly view: Relation;
  readonly columns: readonly {
    readonly name: string;
    readonly series: Series;
    readonly feature: LongFeature;
    readonly offset?: string | undefined;
  }[];
  readonly join: "inner" | "outer";
  /** As tdfs4ds wrote it, where the instant is fixed. */
  readonly at: string | undefined;
  /** Of a historical one: its row in the table of windows. */
  readonly window: Row | undefined;
}

const UNITS = [
  ["D", 86_400],
  ["H", 3600],
  ["MIN", 60],
] as const;

const leftOut = (why: string): AlmanacError => new AlmanacError("INVALID_DEFINITION", why);

export async function findDatasets(
  catalog: FsCatalog,
  all: readonly Series[],
  warnings: string[],
): Promise<FsDataset[]> {
  const datasets: FsDataset[] = [];
  for (const row of catalog.having("DATASET_ID", "DATASET_NAME", "DATASET_VALIDTIME")) {
    const found = await orProblem(() => datasetOf(catalog, all, row));
    if (typeof found === "string") warnings.push(`The dataset "${textOf(row.dataset_name)}" is left out. ${found}`);
    else datasets.push(found);
  }
  return datasets;
}

async function datasetOf(catalog: FsCatalog, all: readonly Series[], row: Row): Promise<FsDataset> {
  const own = (...columns: string[]): Row[] =>
    catalog
      .having("DATASET_ID", ...columns)
      .filter((other) => sameName(textOf(other.dataset_id), textOf(row.dataset_id)));
  const [type, window] = [textOf(row.dataset_type), own("START_KIND", "END_KIND").at(-1)];
  if (!window && !/^(snapshot)?$/i.test(type))
    throw leftOut(`Its type is ${type}, and it has no window on record. Make it again with: almanac dataset history`);
  const view = await catalog.find({ schema: textOf(row.dataset_database), name: textOf(row.dataset_name) });
  if (view?.definition === undefined) throw leftOut("Its view is gone.");

  const text = fold(view.definition);
  const entries = uniqueBy([...own("FEATURE_ID", "OFFSET_MONTHS"), ...own("FEATURE_ID", "FEATURE_NAME")], (entry) =>
    fold(textOf(entry.feature_name)),
  );
  const columns = entries.map((entry) => {
    const name = textOf(entry.feature_name);
    const candidates = all.flatMap((series) =>
      series.features.filter(({ id }) => id === textOf(entry.feature_id)).map((feature) => ({ name, series, feature })),
    );
    // Only the view tells which version it reads, unless the release records it.
    const stated = fold(textOf(entry.feature_version));
    const named = candidates.filter(({ series }) =>
      stated ? series.version === stated : text.includes(`'${series.version}'`),
    );
    const [only, ...others] = named.length > 0 || stated ? named : candidates;
    if (only && others.length === 0) return { ...only, offset: offsetOf(entry) };
    throw leftOut(`Nothing tells which version of "${name}" it reads. Make it again with: almanac dataset snapshot`);
  });
  if (columns.length === 0) throw leftOut("The catalog lists none of its features.");
  const place = ({ name }: { name: string }): number =>
    text.search(new RegExp(`\\b${fold(name).replaceAll(/\W/g, ".")}\\b`));
  return {
    view,
    columns: columns.toSorted((a, b) => place(a) - place(b)),
    join: /\bfull\s+(outer\s+)?join\b/.test(text) ? "outer" : "inner",
    at: /\d{4}-\d\d-\d\d[^']*/.exec(textOf(row.dataset_validtime))?.[0],
    window,
  };
}

/** Its label, as in `LAG_7D`. */
function offsetOf(row: Row): string | undefined {
  const [months = 0, seconds = 0] = [row.offset_months, row.offset_seconds].map((cell) => Number(textOf(cell)));
  if (months === 0 && seconds === 0) return undefined;
  const [unit, size] = months === 0 ? (UNITS.find(([, length]) => seconds % length === 0) ?? ["S", 1]) : ["MO", 1];
  const label = `${months + seconds < 0 ? "LAG" : "LEAD"}_${Math.abs(months + seconds) / size}${unit}`;
  if ((months === 0 || seconds === 0) && splitOffset(`_${label}`)) return label;
  throw leftOut(`The offset of "${textOf(row.feature_name)}" is not a whole number of one unit.`);
}

function windowIn(row: Row, zone: Zone): HistoryWindow {
  const fixed = (kind: Row[string], time: Row[string]): string | undefined =>
    sameName(textOf(kind), "FIXED") ? formatInstant(parseInZone(textOf(time), zone)) : undefined;
  const length = (cell: Row[string]): string | undefined => {
    const [days = "", clock = ""] = fold(textOf(cell)).slice(1).split("t");
    return /[1-9]/.test(days + clock) ? `${days.replace("m", "mo")}${clock.replace("m", "min")}` : undefined;
  };
  const [start, end] = [fixed(row.start_kind, row.start_ts), fixed(row.end_kind, row.end_ts)];
  const isMeasured = /DURATION/i.test(textOf(row.start_kind) + textOf(row.end_kind));
  const delay = sameName(textOf(row.end_kind), "NOW") ? length(row.delay_iso) : undefined;
  return windowOf({ start, end, duration: isMeasured ? length(row.duration_iso) : undefined, delay });
}

export async function addDataset(
  draft: Draft,
  reader: ViewReader,
  { view, columns, join, at, window }: FsDataset,
  processOf: (series: Series) => Process,
): Promise<void> {
  const features = columns.map(({ name, series, feature, offset }) => {
    const { id: processId, spec } = processOf(series);
    const own = required(
      spec.features.find((other) => sameName(other.name, feature.name)),
      "a feature",
    );
    return { processId, featureId: own.id, column: name, offset };
  });
  const reading = await orProblem(() => reader.read(view));
  const inputs = typeof reading === "string" ? [] : reading.inputs;
  const manager = inputs.find((input) => input.manager?.kind === "time")?.manager;
  const calendar = manager && (await draft.list(manager)).id;
  const { domain } = processOf(required(columns[0], "a column").series);
  const name = await draft.name(domain, view.name, view);
  const spec = {
    type: window ? ("history" as const) : ("snapshot" as const),
    window: window && windowIn(window, zoneOf(draft.timeZone)),
    table: draft.viewFor(name, view),
    features,
    at: at === undefined || manager || window ? undefined : formatInstant(parseInZone(at, zoneOf(draft.timeZone))),
    calendar,
    join,
  };
  const needs = [...features.map(({ processId }) => processId), ...(calendar === undefined ? [] : [calendar])];
  draft.add(draft.definitions.draft(DATASET, name, spec, needs));
}
