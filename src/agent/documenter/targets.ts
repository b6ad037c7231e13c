import { type Definition, type Definitions, isA } from "../../core/catalog/definitions.ts";
import { DATASET } from "../../core/datasets/dataset.ts";
import { type Descriptions, docKey, planKey } from "../../core/docs/descriptions.ts";
import { substanceOf } from "../../core/docs/provenance.ts";
import { PROCESS } from "../../core/processes/process.ts";
import { SOURCE } from "../../core/sources/source.ts";
import { shortHash } from "../../kernel/hash.ts";

/** One text that a model can write. */
export interface Target {
  readonly key: string;
  readonly subject: "object" | "column" | "plan";
  /** What the model and the user call it: a column's own name, or the object's. */
  readonly name: string;
  /** Of what it describes, then of the descriptions that it builds on. */
  readonly fingerprint: `${string}:${string}`;
}

export interface Scope {
  readonly cascade: boolean;
  readonly force: boolean;
  readonly plans: boolean;
}

export function isDocumented(definition: Definition): boolean {
  return [SOURCE, PROCESS, DATASET].some(({ name }) => name === definition.kind);
}

/** A dataset's columns are features, which have their own texts. */
export function columnsOf(definition: Definition): readonly { name: string; type: string }[] {
  if (isA(PROCESS, definition)) return definition.spec.features;
  return isA(SOURCE, definition) ? definition.spec.columns : [];
}

export function targetsOf(
  definitions: Definitions,
  descriptions: Descriptions,
  definition: Definition,
  { plans }: Scope,
): Target[] {
  const below = definitions.graph
    .needs(definition)
    .flatMap((input) => [docKey(input), ...columnsOf(input).map(({ name }) => docKey(input, name))]);
  const context = shortHash(JSON.stringify(below.map((key) => descriptions.get(key))));
  const views = descriptions.views.under(definition);
  const own = (column?: string): string => shortHash(JSON.stringify([substanceOf(definition, column), views]));
  const name = definitions.label(definition);
  return [
    { key: docKey(definition), subject: "object", name, fingerprint: `${own()}:${context}` },
    ...columnsOf(definition).map(
      (column): Target => ({
        key: docKey(definition, column.name),
        subject: "column",
        name: column.name,
        fingerprint: `${own(column.name)}:${context}`,
      }),
    ),
    ...(plans && isA(PROCESS, definition)
      ? [{ key: planKey(definition), subject: "plan", name, fingerprint: `${own()}:` } as const]
      : []),
  ];
}

/** @param settled - The fingerprint that the model was last asked about, if it was. */
export function isDue({ fingerprint }: Target, settled: string | null | undefined, { cascade, force }: Scope): boolean {
  if (force || !settled) return true;
  return cascade ? settled !== fingerprint : settled.split(":")[0] !== fingerprint.split(":")[0];
}
