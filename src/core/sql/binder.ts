import { AlmanacError } from "../../kernel/errors.ts";
import { quoteList, sameName } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import type { QualifiedName } from "../catalog/names.ts";
import { DATASET, type Dataset } from "../datasets/dataset.ts";
import type { TableName } from "../engines/dialect.ts";
import type { ParsedQuery, Relation, Session, Span } from "../engines/engine.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import type { DigestInput } from "../sources/digests.ts";
import { SOURCE, type Source, type SourceTime } from "../sources/source.ts";
import { id, join, raw, type Sql, sql, table } from "./fragment.ts";
import { type NameScope, resolveName, sameTable, tableLabel } from "./resolve.ts";

/** What the open places of a bound query are filled with, for one instant. */
export interface Bindings {
  readonly at: Sql;
  /** The condition on a timed source's rows, if any. `lookback` holds only for the outermost of nested sources. */
  visible(time: SourceTime, outermost: boolean): Sql | undefined;
  /** A query for the process's keys and features. */
  valuesOf(process: Process): Sql;
}

/** Stored rows that a query reads. */
export interface TableInput extends DigestInput {
  readonly key: string;
  readonly outermost: boolean;
}

/** All that a query reads, through every view and source. */
export interface Reads {
  readonly tables: TableInput[];
  readonly sources: Set<Source>;
  readonly processes: Set<Process>;
  readonly datasets: Set<Dataset>;
  /** Tables that are no sources. `covered` when they are read through a source. */
  readonly undeclared: { readonly table: TableName; readonly covered: boolean }[];
  readonly clocks: Set<string>;
  usesAt: boolean;
}

export interface BoundQuery {
  readonly parsed: ParsedQuery;
  readonly reads: Reads;
  /** The user's own text with the open places filled in. It may end in a comment, so a line break follows it. */
  readonly render: Template;
}

type Template = (bindings: Bindings) => Sql;

interface Scope extends NameScope {
  /** The sources being expanded, outermost first. */
  readonly within: readonly Source[];
  readonly depth: number;
}

const NESTING_LIMIT = 32;
const REFERENCE_LIMIT = 5000;
const UNBOUND: Bindings = { at: sql`null`, visible: () => undefined, valuesOf: () => sql`null` };

/** Parses user SQL and finds what each name in it means. This is the only way by which user SQL reaches an engine. */
export async function bindQuery(
  db: Session,
  definitions: Definitions,
  text: string,
  self?: QualifiedName,
): Promise<BoundQuery> {
  const binder = new Binder(db, definitions);
  const parsed = await db.parse(text);
  const render = await binder.query(parsed, { domain: self?.domain ?? definitions.domain, self, within: [], depth: 0 });
  return { parsed, reads: binder.reads, render };
}

/** The query that reads a table or view named as `name` or `schema.name`. */
export function selectAllFrom({ dialect }: Session, name: string): string {
  return sql`select * from ${id(...name.split("."))}`.render(dialect);
}

class Binder {
  readonly reads: Reads = {
    tables: [],
    sources: new Set(),
    processes: new Set(),
    datasets: new Set(),
    undeclared: [],
    clocks: new Set(),
    usesAt: false,
  };
  readonly #db: Session;
  readonly #definitions: Definitions;
  #references = 0;

  constructor(db: Session, definitions: Definitions) {
    this.#db = db;
    this.#definitions = definitions;
  }

  async query(parsed: ParsedQuery, scope: Scope): Promise<Template> {
    this.#references += parsed.tables.length;
    if (scope.depth > NESTING_LIMIT || this.#references > REFERENCE_LIMIT) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `The SQL nests views more than ${NESTING_LIMIT} deep, or reads tables more than ${REFERENCE_LIMIT} times. Look for a view that reads itself, or split the query.`,
      );
    }
    for (const clock of parsed.clocks) this.reads.clocks.add(clock);
    const edits: { span: Span; fill: Template }[] = [];
    for (const { name, span } of parsed.parameters) {
      if (!sameName(name, "at")) {
        throw new AlmanacError(
          "INVALID_SQL",
          `The SQL has the parameter $${name}, but the only one is $at. Write its value out.`,
        );
      }
      this.reads.usesAt = true;
      edits.push({ span, fill: ({ at }) => sql`(${at})` });
    }
    for (const { path, span, aliased } of parsed.tables) {
      const found = await resolveName(this.#db, this.#definitions, path, scope);
      const rows = await ("relation" in found
        ? this.#relation(found.relation, scope)
        : this.#named(found.definition, scope));
      if (!span) {
        throw new AlmanacError(
          "INVALID_SQL",
          `Write "select * from ${path.join(".")}" in place of the bare table name.`,
        );
      }
      edits.push({ span, fill: aliased ? rows : (bindings) => sql`${rows(bindings)} as ${id(path.at(-1) ?? "")}` });
    }
    // Each table now goes by an alias, which takes no schema in front of it.
    for (const { path, span } of parsed.qualifiers) {
      const spelled = (parts: readonly string[]): string => parts.join(".");
      const isTable = parsed.tables.some((other) => !other.aliased && sameName(spelled(other.path), spelled(path)));
      if (isTable) edits.push({ span, fill: () => sql`` });
    }
    return splice(parsed.text, edits);
  }

  #named(definition: Definition, scope: Scope): Promise<Template> | Template {
    if (isA(SOURCE, definition)) return this.#source(definition, scope);
    if (isA(DATASET, definition)) {
      this.reads.datasets.add(definition);
      return () => table(definition.spec.table);
    }
    const process = this.#definitions.byId(PROCESS, definition.id);
    this.reads.processes.add(process);
    return (bindings) => sql`(${bindings.valuesOf(process)})`;
  }

  async #source(source: Source, outer: Scope): Promise<Template> {
    const { spec } = source;
    const outermost = !outer.within.some((other) => other.spec.time);
    const scope: Scope = {
      domain: source.domain,
      self: source,
      within: [...outer.within, source],
      depth: outer.depth + 1,
    };
    const firstInput = this.reads.tables.length;
    this.reads.sources.add(source);
    const rows = await this.#rowsOf(source, scope);

    if (!this.reads.tables.slice(firstInput).some((input) => input.time)) {
      // With no time filter inside it, the source is one input, whatever it is made of.
      const loadedAs = spec.origin === "loaded" ? source.id : undefined;
      const key = `source:${source.id}${outermost ? "" : ":whole"}`;
      this.reads.tables.splice(firstInput, Infinity, {
        key,
        rows: rows(UNBOUND),
        time: spec.time,
        loadedAs,
        outermost,
      });
    }
    return (bindings) => {
      const visible = spec.time && bindings.visible(spec.time, outermost);
      return visible ? sql`(select * from ${rows(bindings)} as ${id(source.name)} where ${visible})` : rows(bindings);
    };
  }

  async #rowsOf(source: Source, scope: Scope): Promise<Template> {
    const { table: name, sql: text = "" } = source.spec;
    if (!name) return this.#subquery(text, scope);
    const relation = await this.#db.relation(name);
    if (!relation) {
      throw new AlmanacError(
        "NOT_FOUND",
        `The table "${tableLabel(this.#db, name)}" of the source "${this.#definitions.label(source)}" is gone. Restore it, or load or define the source again.`,
      );
    }
    return source.spec.time ? this.#contents(relation, scope) : this.#relation(relation, scope);
  }

  /** A table or view read by its own name still gets the time filter of the source that stands on it. */
  #relation(relation: Relation, scope: Scope): Promise<Template> | Template {
    const dataset = this.#definitions.all(DATASET).find(({ spec }) => sameTable(spec.table, relation));
    if (dataset) return this.#named(dataset, scope);
    const self = scope.self && this.#definitions.named(scope.self);
    const owners = this.#definitions
      .all(SOURCE)
      .filter((source) => sameTable(source.spec.table, relation) && source !== self && !scope.within.includes(source));
    const timed = owners.filter(({ spec }) => spec.time);
    if (new Set(timed.map(({ spec }) => JSON.stringify(spec.time))).size > 1) {
      const labels = timed.map((source) => this.#definitions.label(source));
      throw new AlmanacError(
        "AMBIGUOUS_NAME",
        `The table "${tableLabel(this.#db, relation)}" is under the sources ${quoteList(labels)}, whose time columns differ. Read one of those by its name.`,
      );
    }
    const owner = timed[0] ?? owners[0];
    return owner ? this.#source(owner, scope) : this.#contents(relation, scope);
  }

  #contents(relation: Relation, scope: Scope): Promise<Template> | Template {
    const { definition, ...name } = relation;
    if (definition !== undefined) {
      return this.#subquery(definition, { ...scope, viewSchema: relation.schema, depth: scope.depth + 1 });
    }
    if (!sameTable(scope.within.at(-1)?.spec.table, name)) {
      this.reads.undeclared.push({ table: name, covered: scope.within.length > 0 });
    }
    this.reads.tables.push({ key: `table:${name.schema}.${name.name}`, rows: table(name), outermost: false });
    return () => table(name);
  }

  async #subquery(text: string, scope: Scope): Promise<Template> {
    const inner = await this.query(await this.#db.parse(text), scope);
    return (bindings) => sql`(${inner(bindings)})`;
  }
}

function splice(text: string, edits: readonly { span: Span; fill: Template }[]): Template {
  const ordered = edits.toSorted((a, b) => a.span[0] - b.span[0]);
  return (bindings) => {
    const pieces = ordered.flatMap(({ span, fill }, index) => [
      raw(text.slice(ordered[index - 1]?.span[1] ?? 0, span[0])),
      sql` ${fill(bindings)} `,
    ]);
    return join([...pieces, raw(`${text.slice(ordered.at(-1)?.span[1] ?? 0)}\n`)], "");
  };
}
