import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean, fold, sameName } from "../../kernel/text.ts";
import type { Definition, Definitions } from "../catalog/definitions.ts";
import { DEFAULT_DOMAIN, type QualifiedName } from "../catalog/names.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Relation, Session } from "../engines/engine.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import { recalled } from "./recall.ts";

export interface NameScope {
  readonly domain: string;
  /** Inside a view of the database, names can only be its tables and views. */
  readonly viewSchema?: string | undefined;
  /** What is being defined. Its own name can only mean a table or view. */
  readonly self?: QualifiedName | undefined;
}

const SYSTEM_SCHEMAS = /^(information_schema|pg_catalog|pg_temp|system|temp)$/i;
const SYSTEM_TABLES = /^(duckdb|sqlite|pragma|pg)_/i;
const FILE_NAME = /[/\\*]|\.(csv|tsv|txt|parquet|json|jsonl|ndjson|gz|db|duckdb|xlsx)$/i;

export function sameTable(a: TableName | undefined, b: TableName): boolean {
  return a !== undefined && sameName(a.schema, b.schema) && sameName(a.name, b.name);
}

export function recalledRelation(db: Pick<Session, "relation">, table: TableName): Promise<Relation | undefined> {
  return recalled(db, ["relation", table.schema, table.name], () => db.relation(table));
}

/** A view whose text can be read for what it means, whoever wrote it and wherever. */
export async function withFullNames(db: Pick<Session, "inFull">, relation: Relation): Promise<Relation> {
  const { definition, imagined } = relation;
  if (!db.inFull || definition === undefined || imagined) return relation;
  return { ...relation, definition: await db.inFull(relation, definition) };
}

/** Finds what a name in SQL means: in its own domain first, then in the default one; a definition before a table. */
export async function resolveName(
  db: Pick<Session, "dialect" | "relation" | "relations">,
  definitions: Definitions,
  path: readonly string[],
  { domain, viewSchema, self }: NameScope,
): Promise<{ definition: Definition } | { relation: Relation }> {
  const { dialect } = db;
  const [name = "", qualifier, ...rest] = (dialect.shortPath?.(path) ?? path).toReversed();
  const isInternal = (part: string): boolean => sameName(part, dialect.catalogSchema) || SYSTEM_SCHEMAS.test(part);
  if ([qualifier ?? "", ...rest].some(isInternal)) throw outOfReach(path, "the catalog");

  const home = dialect.schemaOf(DEFAULT_DOMAIN);
  const places = qualifier === undefined ? [viewSchema ?? domain, DEFAULT_DOMAIN] : [qualifier];
  for (const place of rest.length === 0 ? places : []) {
    // A domain may have the name of the default one's schema, which on Teradata is the store's database.
    const isDomain = viewSchema === undefined && definitions.named({ domain: place, name }) !== undefined;
    const asDomain = sameName(place, home) && !isDomain ? DEFAULT_DOMAIN : place;
    const definition = viewSchema === undefined ? definitions.named({ domain: asDomain, name }) : undefined;
    if (definition && !(self && definition === definitions.named(self))) return { definition };
    // An engine may give a domain's schema another name than the domain's, and have a default schema besides.
    const asWritten = place === qualifier || place === viewSchema ? [place] : [];
    const last = qualifier === undefined && place === DEFAULT_DOMAIN ? [dialect.defaultSchema] : [];
    for (const schema of new Set([...asWritten, dialect.schemaOf(asDomain), ...last])) {
      const relation = await recalledRelation(db, { schema, name });
      if (relation) return { relation };
    }
  }

  const written = path.join(".");
  if (FILE_NAME.test(written)) throw outOfReach(path, "files");
  const isCatalogs = dialect.catalogPrefix !== undefined && fold(name).startsWith(dialect.catalogPrefix);
  if (isCatalogs || SYSTEM_TABLES.test(name)) throw outOfReach(path, "the catalog");
  if (self && sameName(self.name, name)) {
    throw new AlmanacError("DEPENDENCY_CYCLE", `"${written}" cannot read itself. Read the sources that it comes from.`);
  }
  const known = [
    ...definitions.everything().map((definition) => definitions.label(definition)),
    ...(await db.relations()).map((relation) => tableLabel(db, relation)),
  ];
  throw new AlmanacError(
    "NOT_FOUND",
    `There is no source, process or table "${written}".${didYouMean(written, known)} See the sources with: almanac source list`,
    { name: written },
  );
}

/** The timed source whose rows a table also holds, out of that source's time filter. */
export function sourceBehind(definitions: Definitions, { overlaps = [] }: Relation): Source | undefined {
  const tablesOf = ({ spec }: Source): (TableName | undefined)[] => [spec.table, ...(spec.undeclared ?? [])];
  return definitions
    .all(SOURCE)
    .find(
      (source) => source.spec.time && overlaps.some((other) => tablesOf(source).some((own) => sameTable(own, other))),
    );
}

export function tableLabel({ dialect }: Pick<Session, "dialect">, { schema, name }: TableName): string {
  const implied = [dialect.schemaOf(DEFAULT_DOMAIN), dialect.defaultSchema];
  return implied.some((other) => sameName(schema, other)) ? name : `${schema}.${name}`;
}

function outOfReach(path: readonly string[], what: "files" | "the catalog"): AlmanacError {
  const instead =
    what === "files" ? "Load the file first with: almanac source load" : "Use the list and show commands.";
  return new AlmanacError(
    "SQL_NOT_ALLOWED",
    `SQL cannot read ${what} ("${path.join(".")}"). Nothing was run. ${instead}`,
  );
}
