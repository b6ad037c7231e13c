import { required } from "../../kernel/errors.ts";
import { itemNamed } from "../../kernel/record.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Dataset, DatasetSpec } from "../datasets/dataset.ts";
import type { Session } from "../engines/engine.ts";
import { PROCESS } from "../processes/process.ts";
import { bindQuery } from "../sql/binder.ts";
import type { Sql } from "../sql/fragment.ts";
import { compile } from "./compile.ts";
import { mayBeEncoded, type Pipeline, usedPipeline } from "./pipeline.ts";
import { type Origin, queryOf, readRows } from "./rows.ts";
import { loadToRun } from "./use.ts";

/** How the catalog lists rows that went through a pipeline, in a table or a view. */
export async function listingOf(
  db: Session,
  definitions: Definitions,
  type: "prepared" | "prepared view",
  pipeline: Pipeline,
  { from, files }: Origin,
): Promise<{ spec: Omit<DatasetSpec, "table">; needs: number[] }> {
  const prep = { name: `${pipeline.domain}.${pipeline.name}`, version: pipeline.version, hash: pipeline.spec.hash };
  const spec = { type, features: [], spine: from, prep };
  if (files.length > 0) return { spec, needs: [pipeline.id] };
  const { sources, datasets, processes } = (await bindQuery(db, definitions, queryOf(db, from))).reads;
  // An erasure finds a table by the processes whose keys it holds, and by the columns that those are in.
  const behind = new Set([...processes, ...datasets].map(({ id }) => id));
  for (const id of behind) {
    const reached = definitions.latest(id);
    if (reached?.kind === "dataset") for (const need of reached.needs) behind.add(need);
  }
  const keyed = [...behind].filter((id) => isA(PROCESS, definitions.latest(id)));
  const keys = [...datasets].find((dataset) => dataset.spec.keys)?.spec.keys;
  const encodedKeys = keyed
    .flatMap((id) => definitions.byId(PROCESS, id).spec.keys.map(({ name }) => itemNamed(keys, name) ?? name))
    .filter((name) => [...datasets].some((dataset) => mayBeEncoded(definitions, dataset.spec, name)));
  const needs = type === "prepared" ? keyed : [...sources, ...datasets].map(({ id }) => id);
  return { spec: { ...spec, encodedKeys, ...(keys && { keys }) }, needs: [pipeline.id, ...needs] };
}

/** The SQL of a prepared view, from its definition. */
export async function preparedSelect(db: Session, definitions: Definitions, { domain, spec }: Dataset): Promise<Sql> {
  const { spine: from = "", prep, missing, wholeFit } = spec;
  const fitted = await loadToRun(db, required(prep && usedPipeline(definitions, prep), "the view's pipeline"));
  const rows = await readRows(db, definitions.seenFrom(domain), { from, files: [], options: {} });
  return compile(db.dialect, fitted, rows, missing, { wholeFit }).select;
}
