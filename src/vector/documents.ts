import { type Entry, entriesOf } from "../core/browse/entries.ts";
import type { CatalogView } from "../core/browse/view.ts";
import { type Definition, isA } from "../core/catalog/definitions.ts";
import { DEFAULT_DOMAIN } from "../core/catalog/names.ts";
import { DATASET } from "../core/datasets/dataset.ts";
import { docKey } from "../core/docs/descriptions.ts";
import { entityOf, PROCESS } from "../core/processes/process.ts";
import { SEGMENTS } from "../core/segments/segments.ts";
import { SOURCE } from "../core/sources/source.ts";
import { fold } from "../kernel/text.ts";
import type { Listing } from "./hits.ts";
import { outlineOf, type SqlOutline, termsBehind } from "./sql-outline.ts";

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
  readonly listing: Listing;
  readonly text: DocumentText;
}

/** What the entries of one definition have in common. */
interface Shared {
  readonly outline: SqlOutline;
  readonly sql: string;
  readonly entity: string;
  readonly labels: string;
  readonly parts: string;
}

/** A parent's text is repeated for each of its parts, so only its start is kept. */
const CONTEXT_LENGTH = 600;

function sharedOf(definition: Definition | undefined): Shared {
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
  const labels = [...(process?.spec.tags ?? []), ...(process?.spec.owners ?? [])].join(" ");
  return { outline, sql, labels, entity: process ? entityOf(process) : "", parts: parts.join(" ") };
}

export function documentsOf(view: CatalogView): SearchDocument[] {
  const { definitions, descriptions } = view;
  const sharedBy = new Map<Definition | undefined, Shared>();

  const documentOf = ({ kind, name, ownName, domain, type, definition, docKey: key }: Entry): SearchDocument[] => {
    if (kind === "domain") return [];
    const shared = sharedBy.get(definition) ?? sharedOf(definition);
    sharedBy.set(definition, shared);
    const parent = kind === "feature" || kind === "column" ? definition : undefined;
    const description = descriptions.get(key);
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
    return [{ listing: { kind, name, domain, parent: parent && definitions.label(parent), type, description }, text }];
  };
  return view.listed(entriesOf(definitions)).flatMap(documentOf);
}
