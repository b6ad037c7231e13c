import type { Definitions } from "../../core/catalog/definitions.ts";
import { DEFAULT_DOMAIN, type QualifiedName, splitName } from "../../core/catalog/names.ts";
import { isQuery } from "../../core/datasets/spine-text.ts";
import type { Relation, Session } from "../../core/engines/engine.ts";
import { SOURCE } from "../../core/sources/source.ts";
import { recalledParse } from "../../core/sql/binder.ts";
import { sameTable } from "../../core/sql/resolve.ts";
import { parseSetup } from "../../core/sql/setup.ts";
import { sqlOn } from "../../core/sql/variants.ts";
import { groupBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { DependencyGraph } from "../../kernel/graph.ts";
import { fold, quoteList, sameName } from "../../kernel/text.ts";
import type { DefinitionFile } from "./definition-file.ts";
import { type CommonFields, fileKinds } from "./kinds.ts";
import { inFile } from "./place.ts";

interface Node {
  readonly key: string;
  readonly label: string;
  readonly needs: readonly string[];
  /** Missing for what is stored and has no file. */
  readonly file?: DefinitionFile;
}

const keyOf = ({ domain, name }: QualifiedName): string => fold(`${domain}.${name}`);

/**
 * The files in the order to plan them in: kind by kind, and each after all that it reads.
 *
 * @throws {AlmanacError} `ALREADY_EXISTS` for two files of one name, or `DEPENDENCY_CYCLE`.
 */
export async function inPlanOrder(
  db: Session,
  stored: Definitions,
  files: readonly DefinitionFile[],
): Promise<DefinitionFile[]> {
  const named = fileKinds
    .flatMap((kind) => files.filter((file) => file.kind === kind))
    .map((file) => ({ file, name: splitName(file.input.name, file.input.domain ?? stored.domain) }));
  const byKey = groupBy(named, ({ name }) => keyOf(name));
  for (const [first, ...others] of byKey.values()) {
    if (!first || others.length === 0) continue;
    const paths = [first, ...others].map(({ file }) => file.file);
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `"${stored.label(first.name)}" is defined in each of ${quoteList(paths)}. Nothing was changed. Rename or remove all but one.`,
    );
  }

  const sourceTables = new Map<string, Relation>();
  for (const { file, name } of named) {
    if (file.kind.name !== SOURCE.name || (file.input.sql ?? file.input.sqlFor ?? file.input.folder) !== undefined)
      continue;
    const relation = await relationAt(db, (file.input.table ?? name.name).split("."), name.domain);
    if (relation) sourceTables.set(keyOf(name), relation);
  }
  const sourcesOn = (relations: readonly Relation[]): string[] =>
    [...sourceTables].flatMap(([key, table]) => (relations.some((other) => sameTable(table, other)) ? [key] : []));

  /** A name means a definition, or else a table or view, which reads as the sources that stand on it. */
  async function needsOf(file: DefinitionFile, self: QualifiedName): Promise<string[]> {
    const own = sourceTables.get(keyOf(self));
    if (own) return sourcesOn(await relationsUnder(db, own));
    const needs: string[] = [];
    for (const path of [...(await pathsReadBy(db, file.input)), ...(await pathsOfRows(db, file))]) {
      const definition = namesFor(db, path, self.domain).find(
        (name) => keyOf(name) !== keyOf(self) && (byKey.has(keyOf(name)) || stored.named(name)),
      );
      const relation = definition ? undefined : await relationAt(db, path, self.domain);
      if (definition) needs.push(keyOf(definition));
      if (relation) needs.push(...sourcesOn([relation, ...(await relationsUnder(db, relation))]));
    }
    return needs;
  }

  const wanted: Node[] = [];
  for (const { file, name } of named) {
    const needs = await inFile(file, () => needsOf(file, name));
    wanted.push({ key: keyOf(name), label: `${stored.label(name)} (${file.file})`, needs, file });
  }
  // One file can read another through a definition that is only in the store.
  const kept = stored
    .everything()
    .filter((definition) => !byKey.has(keyOf(definition)))
    .map((definition) => ({
      key: keyOf(definition),
      label: stored.label(definition),
      needs: stored.graph.needs(definition).map(keyOf),
    }));
  const graph = new DependencyGraph<Node>([...wanted, ...kept], {
    keyOf: ({ key }) => key,
    needsOf: ({ needs }) => needs,
    labelOf: ({ label }) => label,
  });
  return graph.inOrder(wanted).flatMap(({ file }) => file ?? []);
}

/** The names that a file's SQL and set-up statements read, but for the tables that those statements make. */
async function pathsReadBy(db: Session, { setup = [], ...fields }: CommonFields): Promise<(readonly string[])[]> {
  const chosen = sqlOn(db.dialect, fields).sql;
  // The file's own SQL keeps its leading empty lines, so that an error names the file's line.
  const sql = chosen === fields.sql?.trim() ? fields.sql : chosen;
  const made: string[] = [];
  const paths: (readonly string[])[] = [];
  for (const { name, selects } of [
    ...parseSetup(db.dialect, setup),
    { name: "", selects: sql === undefined ? [] : [sql] },
  ]) {
    for (const select of selects) {
      // Compiling reads it trimmed, and then recalls this. Only an error needs the lines.
      const parsed = await recalledParse(db, select.trim()).catch(() => recalledParse(db, select));
      const read = parsed.tables.map(({ path }) => path);
      paths.push(...read.filter((path) => !made.some((table) => sameName(table, path.join(".")))));
    }
    made.push(name);
  }
  return paths;
}

async function pathsOfRows(db: Session, { kind, input, dataFiles }: DefinitionFile): Promise<(readonly string[])[]> {
  const rows = kind.rows?.(input);
  if (rows === undefined || dataFiles.length > 0) return [];
  return isQuery(rows) ? pathsReadBy(db, { name: input.name, sql: rows }) : [rows.split(".")];
}

/** What a name in SQL can mean, best first. */
function namesFor({ dialect }: Session, path: readonly string[], domain: string): QualifiedName[] {
  const [name = "", qualifier] = path.toReversed();
  return (qualifier === undefined ? [domain, DEFAULT_DOMAIN] : [qualifier]).map((place) => ({
    domain: sameName(place, dialect.schemaOf(DEFAULT_DOMAIN)) ? DEFAULT_DOMAIN : place,
    name,
  }));
}

async function relationAt(db: Session, path: readonly string[], domain: string): Promise<Relation | undefined> {
  for (const candidate of namesFor(db, path, domain)) {
    const relation = await db.relation({ schema: db.dialect.schemaOf(candidate.domain), name: candidate.name });
    if (relation) return relation;
  }
  return undefined;
}

/** The tables and views that a view reads, at any depth. */
async function relationsUnder(db: Session, top: Relation): Promise<Relation[]> {
  const found = [top];
  for (const { definition, schema } of found) {
    for (const { path } of definition === undefined ? [] : (await db.parse(definition)).tables) {
      const relation = await relationAt(db, path, schema);
      if (relation && !found.some((other) => sameTable(other, relation))) found.push(relation);
    }
  }
  return found.slice(1);
}
