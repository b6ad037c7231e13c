import { uniqueBy } from "../../kernel/collections.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { type Definition, isA } from "../catalog/definitions.ts";
import type { Column, Constraints, Relation } from "../engines/engine.ts";
import { PROCESS } from "../processes/process.ts";
import { SOURCE } from "../sources/source.ts";
import { compileBindings } from "../sql/bindings.ts";
import { id, sql } from "../sql/fragment.ts";
import { resolveName } from "../sql/resolve.ts";
import type { Subject } from "./subject.ts";

export interface ColumnFacts extends Column {
  /** Declared so. */
  readonly notNull: boolean;
}

/** What is declared of something that a query names. Nothing here is inferred from its present rows. */
export interface TableFacts {
  /** As the query writes it. */
  readonly path: readonly string[];
  /** The source, process or other object that the name means, if it means one. */
  readonly definition?: Definition | undefined;
  /** The table or view that the name means, or that its source stands on. */
  readonly relation?: Relation | undefined;
  readonly columns: readonly ColumnFacts[];
  /** No two rows agree in all columns of one of these, unless one of those is NULL. */
  readonly uniqueKeys: Constraints["uniqueKeys"];
}

export const NO_CONSTRAINTS: Constraints = { notNull: [], uniqueKeys: [] };

const keyOf = (path: readonly string[]): string => JSON.stringify(path.map(fold));

/** For each distinct name of a table, view, source or process in these texts: the subject's own, unless given. */
export async function factsOf(subject: Subject, ...texts: readonly string[]): Promise<TableFacts[]> {
  const paths: (readonly string[])[] = [];
  for (const text of texts.length > 0 ? texts : [subject.text]) {
    paths.push(...(await subject.db.parse(text)).tables.map(({ path }) => path));
  }
  const facts: TableFacts[] = [];
  for (const path of uniqueBy(paths, keyOf)) facts.push(await factsAt(subject, path));
  return facts;
}

export function factsNamed(facts: readonly TableFacts[], path: readonly string[]): TableFacts | undefined {
  return facts.find((table) => keyOf(table.path) === keyOf(path));
}

async function factsAt(subject: Subject, path: readonly string[]): Promise<TableFacts> {
  const { db } = subject;
  const { render, setup } = await subject.bind(sql`select * from ${id(...path)}`.render(db.dialect));
  const isSetUp = setup.some(({ name }) => sameName(name, path.join(".")));
  const meaning = isSetUp ? {} : await meaningOf(subject, path);
  const { notNull, uniqueKeys } = await constraintsOf(subject, meaning);
  const columns = (await db.describe(render(compileBindings(db.dialect)))).map((column) => ({
    ...column,
    notNull: notNull.includes(column.name),
  }));
  return { path, ...meaning, columns, uniqueKeys };
}

type Meaning = Pick<TableFacts, "definition" | "relation">;

async function meaningOf({ db, definitions, process }: Subject, path: readonly string[]): Promise<Meaning> {
  const scope = { domain: process?.domain ?? definitions.domain, self: process };
  const found = await resolveName(db, definitions, path, scope);
  if ("relation" in found) return found;
  const table = isA(SOURCE, found.definition) ? found.definition.spec.table : undefined;
  return { ...found, relation: table && (await db.relation(table)) };
}

async function constraintsOf({ db }: Subject, { definition, relation }: Meaning): Promise<Constraints> {
  if (definition && isA(PROCESS, definition)) {
    const entity = definition.spec.keys.map(({ name }) => name);
    return { notNull: entity, uniqueKeys: [entity] };
  }
  return relation && relation.definition === undefined ? db.constraints(relation) : NO_CONSTRAINTS;
}
