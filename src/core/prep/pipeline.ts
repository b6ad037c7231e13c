import { AlmanacError } from "../../kernel/errors.ts";
import { sameName } from "../../kernel/text.ts";
import type { Definition, Definitions, Kind } from "../catalog/definitions.ts";
import { splitName } from "../catalog/names.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { DatasetSpec } from "../datasets/dataset.ts";
import type { TypeKind } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import type { FittedOn, PipelineUsed } from "./fitted-on.ts";

export interface PipelineColumn {
  readonly name: string;
  readonly kind: TypeKind;
}

/** One preprocessor, fitted to the columns that it reads. */
export interface FittedNode {
  readonly kind: string;
  readonly options: unknown;
  readonly fitted: unknown;
  /** The names of its inputs, as they were called when it was reached. It takes their place. */
  readonly inputs: readonly string[];
  /** `from` names those of its inputs that the output reads. */
  readonly outputs: readonly (PipelineColumn & { readonly from: readonly string[] })[];
  /** The index of the declared step that it came from. */
  readonly step: number;
  /** Nodes of one level do not read each other. */
  readonly level: number;
}

/** All that decides a pipeline's SQL: plain JSON, which no engine owns. */
export interface FittedPipeline {
  /** As they were declared. */
  readonly steps: readonly unknown[];
  /** The columns that the steps read. Any other passes through. */
  readonly inputs: readonly PipelineColumn[];
  /** Each comes after those that it reads. */
  readonly nodes: readonly FittedNode[];
  readonly outputs: readonly PipelineColumn[];
}

/** What every call loads. The fitted values can be large, so they are kept apart, under the hash. */
export interface PipelineSpec {
  readonly hash: string;
  readonly author?: string | undefined;
  readonly fittedOn?: FittedOn | undefined;
  /** Set when it was fitted elsewhere. */
  readonly imported?: true | undefined;
  /** The kinds of preprocessor that it has. */
  readonly kinds: readonly string[];
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
}

export const PIPELINE: Kind<PipelineSpec> = { name: "pipeline", command: "prep" };
export type Pipeline = Definition<PipelineSpec>;

/** A `FittedPipeline` for each hash that a pipeline has had. */
export const PIPELINE_FITS = new CatalogTable(
  "pipeline_fits",
  { object_id: "integer", fit_hash: "text", fitted: "longText" },
  ["object_id"],
);

/** @param version - The latest, when left out. */
export function findPipeline(definitions: Definitions, written: string, version?: number): Pipeline {
  const latest = definitions.find(PIPELINE, written);
  const found = version === undefined ? latest : definitions.versions(latest).find((one) => one.version === version);
  if (found) return found;
  throw new AlmanacError(
    "NOT_FOUND",
    `The pipeline "${written}" has no version ${version}; its latest is ${latest.version}. See them with: almanac prep show ${definitions.label(latest)}`,
  );
}

/** Whether a dataset's column may hold a pipeline's output, in place of the values that its name stood for. */
export function mayBeEncoded(
  definitions: Definitions,
  { prep, encodedKeys = [] }: DatasetSpec,
  column: string,
): boolean {
  const outputs = prep ? usedPipeline(definitions, prep)?.spec.outputs : [];
  return !outputs || [...outputs, ...encodedKeys].some((name) => sameName(name, column));
}

/** The version that made a dataset, even if it has been replaced or removed. `undefined` once it is purged. */
export function usedPipeline(definitions: Definitions, { name, version, hash }: PipelineUsed): Pipeline | undefined {
  const wanted = splitName(name, definitions.domain);
  const alike = definitions
    .everDefined(PIPELINE)
    .filter((one) => sameName(one.domain, wanted.domain) && sameName(one.name, wanted.name))
    .filter((one) => !definitions.isPurged(one))
    .flatMap((one) => definitions.versions(one))
    .filter(({ spec }) => spec.hash === hash);
  return alike.find((one) => one.version === version) ?? alike[0];
}

export async function loadFitted(db: Session, { id, name, spec }: Pipeline): Promise<FittedPipeline> {
  const [row] = await selectRows<{ fitted: string }>(
    db,
    sql`select fitted from ${PIPELINE_FITS} where object_id = ${id} and fit_hash = ${spec.hash}`,
  );
  if (row) return JSON.parse(row.fitted) as FittedPipeline;
  throw new AlmanacError("NOT_FOUND", `The fitted values of the pipeline "${name}" have been purged. Fit it again.`);
}
