import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import type { Benchmark } from "./result.ts";
import { headlineOf, type PhaseTable, spellNumber, tablesOf } from "./wording.ts";

const ENGINES: Readonly<Record<string, string>> = {
  duckdb: "DuckDB",
  postgres: "PostgreSQL",
  teradata: "Teradata",
  trino: "Trino",
};

export const factsOf = (result: Benchmark): Block =>
  show.fields({
    dataset: result.dataset,
    features: `${result.features.length.toLocaleString("en-US")}, from ${plural(result.processes, "process", "processes")}`,
    keys: `${result.sampledKeys.toLocaleString("en-US")} sampled of ${plural(result.entities, "entity", "entities")}`,
    engine: ENGINES[result.engine] ?? result.engine,
    machine: result.machine,
    measured: `${result.startedAt.slice(0, 16).replace("T", " ")} UTC, in ${spellNumber(result.seconds)} s`,
  });

export const blockOf = ({ columns, rows }: PhaseTable): Block => ({ kind: "table", columns, rows });

export function presentBenchmark(result: Benchmark & { readonly path?: string | undefined }): Block[] {
  const closing = [headlineOf(result), result.path && `The report is in ${result.path}.`];
  return [
    factsOf(result),
    ...tablesOf(result).flatMap((table) => [show.heading(table.title), blockOf(table)]),
    ...closing.flatMap((text) => (text ? [show.text(text)] : [])),
    ...show.warnings(result.warnings),
  ];
}
