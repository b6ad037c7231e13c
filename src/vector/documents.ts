import { type Entry, entriesOf } from "../core/browse/entries.ts";
import { type Definition, type Definitions, isA } from "../core/catalog/definitions.ts";
import { DEFAULT_DOMAIN } from "../core/catalog/names.ts";
import { DATASET } from "../core/datasets/dataset.ts";
import { type Descriptions, docKey } from "../core/docs/descriptions.ts";
import { provenanceOf } from "../core/docs/provenance.ts";
import { PIPELINE, type Pipeline } from "../core/prep/pipeline.ts";
import { entityOf, PROCESS } from "../core/processes/process.ts";
import { SEGMENTS } from "../core/segments/segments.ts";
import { SOURCE } from "../core/sources/source.ts";
import { shortHash } from "../kernel/hash.ts";
import { fold } from "../kernel/text.ts";
import type { Listing } from "./hits.ts";
import { outlineOf, type SqlOutline, termsBehind } from "./sql-outline.ts";
import { wordsOf } from "./words.ts";

export interface DocumentText {
  /** Its own name, without its parent's. */
  readonly name: string;
  readonly description: string;
  /** The tags and owners of a process, which its features share. */
  readonly labels: string;
  /** The names of its domain and parent. */
  readonly place: string;
  /** The SQL that computes it. */
  readonly sql: string;
  readonly entity: string;
  /** What surrounds it: its parent's description and the SQL that it shares, or the names of its parts. */
  readonly context: string;
}

/** One entry of the catalog, as any index sees it. */
export interface SearchDocument {
  /** With names as they are written from its own domain. */
  readonly listing: Listing;
  readonly text: DocumentText;
  /** What is embedded, and the hash that its vector is kept under. */
  readonly meaning: { readonly key: string; readonly text: string };
  /** The same for a definition and its parts. */
  readonly table: string;
  /** The names of the entities that it describes. */
  readonly entities: readonly string[];
  readonly tags: readonly string[];
}

/** What the entries of one definition have in common. */
interface Shared {
  readonly outline: SqlOutline;
  readonly sql: string;
  readonly entity: string;
  readonly labels: string;
  readonly parts: string;
  readonly entities: readonly string[];
  readonly tags: readonly string[];
}

/** A parent's text is repeated for each of its parts, so only its start is kept. */
const CONTEXT_LENGTH = 600;

/** No model reads further, and some endpoints refuse a longer text. */
const MEANING_LENGTH = 800;

function termsOfPipeline({ spec }: Pipeline): string[] {
  return [...new Set(["preprocessing", ...spec.kinds, ...spec.inputs, ...spec.outputs])];
}

function sharedOf(definitions: Definitions, definition: Definition | undefined): Shared {
  const process = isA(PROCESS, definition) ? definition : undefined;
  const source = isA(SOURCE, definition) ? definition : undefined;
  const segments = isA(SEGMENTS, definition) ? definition : undefined;
  const parts = isA(DATASET, definition)
    ? definition.spec.features.map(({ column }) => column)
    : (process?.spec.features ?? (source ?? segments)?.spec.columns ?? []).map(({ name }) => name);
  const outline = outlineOf(process?.spec.sql ?? source?.spec.sql ?? "");
  // A column that is selected as it stands says nothing of its siblings.
  const own = new Set([...parts, ...(process?.spec.keys ?? []).map(({ name }) => name)].map(fold));
  const sql = [...new Set(outline.rest)].filter((term) => !own.has(fold(term))).join(" ");
  const tags = process?.spec.tags ?? [];
  const read = isA(DATASET, definition) ? definitions.graph.needs(definition) : [process];
  return {
    outline,
    sql,
    tags,
    labels: [...tags, ...(process?.spec.owners ?? [])].join(" "),
    entity: process ? entityOf(process) : "",
    entities: read.filter((input) => isA(PROCESS, input)).map(entityOf),
    parts: (isA(PIPELINE, definition) ? termsOfPipeline(definition) : parts).join(" "),
  };
}

/** Models know prose better than identifiers, so names are spelt out as words. */
function meaningOf({ name, description, sql, context }: DocumentText, parent: Definition | undefined): string {
  const prose = (text: string): string => wordsOf(text).join(" ");
  const title = prose(`${parent?.name ?? ""} ${name}`) || name;
  const body = [description || prose(sql), parent ? "" : prose(context)].filter(Boolean).join(". ");
  return (body === "" ? title : `${title}: ${body}`).slice(0, MEANING_LENGTH);
}

export function documentsOf(definitions: Definitions, descriptions: Descriptions): SearchDocument[] {
  const sharedBy = new Map<Definition | undefined, Shared>();

  const documentOf = ({ kind, ownName, domain, type, definition, docKey: key }: Entry): SearchDocument[] => {
    if (kind === "domain") return [];
    const shared = sharedBy.get(definition) ?? sharedOf(definitions, definition);
    sharedBy.set(definition, shared);
    const parent = kind === "feature" || kind === "column" ? definition : undefined;
    const name = parent ? `${parent.name}.${ownName}` : ownName;
    const description = descriptions.get(key);
    const stale = provenanceOf(definitions, descriptions, key)?.stale || undefined;
    const around = parent ? [descriptions.get(docKey(parent)) ?? "", shared.sql] : undefined;
    const text = {
      name: ownName,
      description: description ?? "",
      labels: shared.labels,
      place: `${domain === DEFAULT_DOMAIN ? "" : domain} ${parent?.name ?? ""}`,
      sql: parent ? termsBehind(shared.outline, ownName).join(" ") : shared.sql,
      entity: shared.entity,
      context: around?.map((part) => part.slice(0, CONTEXT_LENGTH)).join(" ") ?? shared.parts,
    };
    const meaning = meaningOf(text, parent);
    return [
      {
        listing: { kind, name, domain, parent: parent?.name, type, description, stale },
        text,
        meaning: { key: shortHash(meaning), text: meaning },
        table: definition ? docKey(definition) : key,
        entities: kind === "entity" ? [ownName] : shared.entities,
        tags: shared.tags,
      },
    ];
  };
  return entriesOf(definitions).flatMap(documentOf);
}
