import { plural, spellList } from "../../../kernel/text.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import { splitName } from "../../catalog/names.ts";
import type { Dataset } from "../../datasets/dataset.ts";
import { spellTime } from "../../datasets/plan-view.ts";
import { PROCESS, type Process } from "../../processes/process.ts";
import { SEGMENTS } from "../../segments/segments.ts";
import { ingestionOf } from "../../sources/ingested.ts";
import type { Source } from "../../sources/source.ts";
import { rowFacts } from "./facts.ts";
import { grainOf, lifetime, MOST_TEXT, plainLookback } from "./feature.ts";
import type { Query } from "./model.ts";
import type { ObjectDefinition } from "./schema.ts";
import { code, Wording } from "./wording.ts";

const join = (...sentences: readonly (string | false | undefined)[]): string => sentences.filter(Boolean).join(" ");

/** Where a query's rows come from: in full, or else by the names of its inputs. */
function origin(query: Query | undefined, inputs: readonly string[], lookback?: string): string {
  const rows = query && new Wording({ lookback }).rows(query.rows);
  return rows !== undefined && rows.length <= MOST_TEXT
    ? rows
    : `SQL${inputs.length > 0 ? ` over ${spellList(inputs)}` : ""}`;
}

const inputsOf = (definitions: Definitions, { needs }: Process | Source): string[] =>
  needs.flatMap((id) => definitions.latest(id) ?? []).map((input) => definitions.label(input));

export function defineProcess(definitions: Definitions, process: Process, query: Query | undefined): ObjectDefinition {
  const { features, segments, every } = process.spec;
  const lookback = plainLookback(process);
  const grain = grainOf(process);
  const text = join(
    `Computes ${plural(features.length, "feature")} for each ${spellList(grain)}, from ${origin(query, inputsOf(definitions, process), lookback)}.`,
    segments !== undefined &&
      `It runs once for each segment of ${definitions.label(definitions.byId(SEGMENTS, segments))}.`,
    every !== undefined && `Its cadence is ${every}.`,
    ...lifetime(process),
  );
  const values = query?.outputs.map(({ value }) => value) ?? [];
  return { text, ...(query && rowFacts(query.rows, values, lookback)), grain };
}

export function defineSource(definitions: Definitions, source: Source, query: Query | undefined): ObjectDefinition {
  const { origin: kind, table, time, columns } = source.spec;
  const job = ingestionOf(definitions, source);
  const from = {
    loaded: () => (job ? `loaded by the ingestion ${code(definitions.label(job))}` : "loaded from files"),
    existing: () => `read from ${code(`${table?.schema}.${table?.name}`)}`,
    folder: () => "read in place from a folder of files",
    query: () => `selected from ${origin(query, inputsOf(definitions, source))}`,
  }[kind]();
  const seen = time?.inclusive
    ? "from that time on"
    : time?.isDate
      ? "once that day has ended"
      : "only after that time";
  const text = join(
    `${plural(columns.length, "column")}, ${from}.`,
    time && `Each row's time is its ${time.column}, and a process sees the row ${seen}.`,
  );
  return {
    text,
    ...(query &&
      rowFacts(
        query.rows,
        query.outputs.map(({ value }) => value),
        undefined,
      )),
  };
}

export function defineDataset(definitions: Definitions, { spec }: Dataset): ObjectDefinition {
  const processes = [...new Set(spec.features.map(({ processId }) => processId))].map((id) =>
    definitions.byId(PROCESS, id),
  );
  const tables = processes.map((process) => definitions.label(process));
  const features = `${plural(spec.features.length, "feature column")} from ${spellList(tables)}`;
  const { labelling, onto, spine, at, calendar } = spec;
  if (labelling) {
    const { population, entity, label, horizon } = labelling;
    const text = `Labelled rows for a training set, kept as a table: each ${spellList(entity)} of ${code(population)} at each of its instants, with a label from ${code(label)} that looks ${horizon} ahead.`;
    return { text };
  }
  const time = spellTime(definitions, spec);
  const pipeline = definitions.label(splitName(spec.prep?.name ?? "", definitions.domain));
  const prepared = `The rows of ${code(spine ?? "")} after version ${spec.prep?.version} of the pipeline ${code(pipeline)}`;
  const text = {
    prepared: `${prepared}, kept as a table.`,
    "prepared view": `${prepared}, as a view that follows them.`,
    spine: "Rows for a training set, kept as a table.",
    join: `A training set, kept as a table: each row of ${spine === undefined ? "its spine" : code(spine)}, with ${features}, joined by the row's own time.`,
    history: `A history of ${features}, from ${time}: one row for each entity and period.`,
    snapshot: `A snapshot of ${features}, as of ${at === undefined && calendar === undefined ? "the moment it is read" : time}${onto === undefined ? "" : `, added to the rows of ${onto}`}.`,
  }[spec.type];
  return {
    text: join(text, spec.join === "inner" && "Only entities that every process has are kept."),
    tables,
  };
}
