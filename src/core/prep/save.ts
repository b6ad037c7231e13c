import { shortHash } from "../../kernel/hash.ts";
import { isObject } from "../../kernel/json.ts";
import type { Change } from "../catalog/change.ts";
import { type Definitions, isDraft, rewriteSpec, saveDefinition } from "../catalog/definitions.ts";
import { authorOf } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { type FittedPipeline, PIPELINE, PIPELINE_FITS, type Pipeline, type PipelineSpec } from "./pipeline.ts";

export interface PipelineDraft extends Pick<PipelineSpec, "author" | "fittedOn" | "imported"> {
  readonly name: string;
  readonly fitted: FittedPipeline;
  /** Makes a version even of equal values, to record a declaration that has changed. */
  readonly redeclared?: boolean;
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

/** The same for the same JSON, whatever the order of its keys. */
export function hashOf(value: unknown): string {
  return shortHash(JSON.stringify(value, withSortedKeys));
}

/** Equal values from another period or other features are another version: where they may be used depends on that. */
function reachOf({ fittedOn }: Pick<PipelineSpec, "fittedOn">): string {
  return hashOf([fittedOn?.split, fittedOn?.latest, fittedOn?.knownFrom, fittedOn?.features]);
}

export function storeFitted(id: number, hash: string, json: string): Sql[] {
  return [
    sql`delete from ${PIPELINE_FITS} where object_id = ${id} and fit_hash = ${hash}`,
    PIPELINE_FITS.insert({ object_id: id, fit_hash: hash, fitted: json }),
  ];
}

/** Deletes what its versions took from the data: the fitted values, and the outputs' names, which can hold categories. */
export function purgeFitted(definitions: Definitions, pipeline: Pipeline): Sql[] {
  return [
    sql`delete from ${PIPELINE_FITS} where object_id = ${pipeline.id}`,
    ...definitions.versions(pipeline).map((one) => rewriteSpec({ ...one, spec: { ...one.spec, outputs: [] } })),
  ];
}

/**
 * The next version of a pipeline, or the one that stands if it has the same hash and reach.
 * Save it inside a transaction.
 * A pipeline needs nothing: its fitted values are its own, whatever becomes of the rows that gave them.
 */
export function pipelineChange(db: Session, definitions: Definitions, draft: PipelineDraft): Change<PipelineSpec> {
  const { name: written, fitted, redeclared, author = authorOf(db), ...origin } = draft;
  const { name, current } = definitions.claim(PIPELINE, written);
  const hash = hashOf(fitted);
  const kinds = [...new Set(fitted.nodes.map(({ kind }) => kind))];
  const outline = {
    kinds,
    inputs: fitted.inputs.map((one) => one.name),
    outputs: fitted.outputs.map((one) => one.name),
  };
  const stands =
    !redeclared && current?.spec.hash === hash && (!origin.fittedOn || reachOf(current.spec) === reachOf(origin));
  const definition = stands ? current : definitions.draft(PIPELINE, name, { hash, author, ...origin, ...outline }, []);
  return {
    definition,
    notes:
      current && !stands
        ? [current.spec.hash === hash ? "it is fitted on other rows" : "its steps or fitted values change"]
        : [],
    async save(session) {
      if (!isDraft(definition)) return;
      await session.execute(...storeFitted(definition.id, hash, JSON.stringify(fitted)));
      await saveDefinition(session, definition);
    },
  };
}
