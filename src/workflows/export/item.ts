import type { Described } from "../../core/browse/described.ts";
import { spellProvenance } from "../../core/docs/provenance.ts";
import type { FeatureDefinition } from "../../core/docs/reading/schema.ts";
import type { EntryKind } from "../../kernel/entry-kinds.ts";

/** Names an item, or with the kind `table` something that the catalog does not hold. */
export interface Link {
  readonly kind: string;
  readonly name: string;
}

/** One named thing. Every kind has this shape, so that each format is written once. */
export interface Item extends Link, Described {
  readonly kind: EntryKind;
  readonly domain: string;
  /** The process of a feature, or the source of a column. */
  readonly parent?: Link | undefined;
  readonly type?: string | undefined;
  readonly version?: number | undefined;
  readonly entity?: string | undefined;
  readonly definition?: (Partial<FeatureDefinition> & { readonly text: string }) | undefined;
  /** A model's reading of a process's query plan. */
  readonly plan?: Described | undefined;
  /** How each output of a pipeline is made, in words. */
  readonly outputs?: readonly { readonly name: string; readonly text: string }[] | undefined;
  readonly settings: Readonly<Record<string, unknown>>;
  /** Any set-up statements, then the query. */
  readonly sql?: string | undefined;
  readonly reads: readonly Link[];
  /** Why it may read more than is listed. */
  readonly untraced?: readonly string[] | undefined;
  readonly usedBy: readonly Link[];
}

export const SECTIONS: Readonly<Record<EntryKind, string>> = {
  domain: "Domains",
  source: "Sources",
  column: "Columns",
  entity: "Entities",
  process: "Processes",
  feature: "Features",
  dataset: "Datasets",
  calendar: "Calendars",
  segments: "Segments",
  pipeline: "Pipelines",
};

export const keyOf = ({ kind, name }: Link): string => `${kind}/${name}`;

export const writtenBy = ({ provenance }: Described): string | undefined => provenance && spellProvenance(provenance);

export function spellSetting(value: unknown): string {
  if (Array.isArray(value)) return value.map(spellSetting).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The short facts about an item, for people: a label and its lines. */
export function factsOf({
  type,
  version,
  settings,
  definition,
  untraced,
  outputs,
}: Item): [label: string, lines: readonly string[]][] {
  const facts: Record<string, readonly string[] | undefined> = {
    type: type === undefined ? [] : [type],
    version: version === undefined ? [] : [String(version)],
    grain: definition?.grain && [definition.grain.join(", ")],
    aggregates: definition?.aggregates,
    "made from": definition?.columns && definition.columns.length > 0 ? [definition.columns.join(", ")] : [],
    untraced,
    outputs: outputs?.map(({ name, text }) => `${name}: ${text}`),
    windows: definition?.windows?.map(({ text }) => text),
    filters: definition?.filters,
    joins: definition?.joins?.map(
      ({ type: how, tables, on }) => `${how} join to ${tables.join(", ") || "a query"}${on ? `, where ${on}` : ""}`,
    ),
    ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, [spellSetting(value)]])),
  };
  return Object.entries(facts).flatMap(([label, lines]) => (lines?.length ? [[label, lines] as const] : []));
}
