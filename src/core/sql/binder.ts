import { memoized } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { plural, quoteList, sameName } from "../../kernel/text.ts";
import { CALENDAR, type Calendar } from "../calendars/calendar.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import type { QualifiedName } from "../catalog/names.ts";
import { DATASET, type Dataset } from "../datasets/dataset.ts";
import type { TableName } from "../engines/dialect.ts";
import type { ParsedQuery, Place, Relation, Session, Span } from "../engines/engine.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { SEGMENTS, type Segments } from "../segments/segments.ts";
import type { DigestInput } from "../sources/digests.ts";
import { SOURCE, type Source, type SourceTime, type Window, withinWindow } from "../sources/source.ts";
import { id, join, raw, type Sql, sql, table } from "./fragment.ts";
import { recalled } from "./recall.ts";
import {
  type NameScope,
  recalledRelation,
  resolveName,
  sameTable,
  sourceBehind,
  tableLabel,
  withFullNames,
} from "./resolve.ts";
import { type SetupTable, SetupTables } from "./setup-tables.ts";

/** What the open places of a bound query are filled with, for one instant. */
export interface Bindings {
  readonly at: Sql;
  /** Only a run of an incremental process has one. */
  readonly previous?: Sql | undefined;
  /** The times of a source that show, unless all do. `lookback` holds only for the outermost of nested sources. */
  window(time: SourceTime, outermost: boolean, source: Source): Window | undefined;
  /** The query is not to be run: definitions are being compared. */
  readonly forShape?: boolean;
  /** A query for the rows of a folder source. `readFolders` gives it, and must come first. */
  readonly folderRows?: ((source: Source) => Sql) | undefined;
  /** What stands in for a stored table, beneath every view and time filter. */
  readonly tableRows?: (name: TableName) => Sql;
  /** A query for the process's keys and features. */
  valuesOf(process: Process): Sql;
  /** A query for the one row that a calendar or segments stand at; without one, their view shows its cursor. */
  rowOf(list: Calendar | Segments): Sql | undefined;
  /** Whether set-up statements have been run. Until then their queries stand in for their tables. */
  readonly setUp?: boolean;
  /** A query that stands in for the table of the only set-up statement. */
  readonly setupRows?: Sql;
}

/** Stored rows that a query reads. */
export interface TableInput extends DigestInput {
  readonly key: string;
  readonly outermost: boolean;
  /** Left out for a table that is no source. */
  readonly source?: Source;
}

/** What a source goes by in a run's record of its inputs. */
export function sourceKey(sourceId: number, outermost: boolean): string {
  return `source:${sourceId}${outermost ? "" : ":whole"}`;
}

/** All that a query reads, through every view and source. */
export interface Reads {
  readonly tables: TableInput[];
  readonly sources: Set<Source>;
  readonly processes: Set<Process>;
  readonly datasets: Set<Dataset>;
  readonly calendars: Set<Calendar>;
  readonly segments: Set<Segments>;
  /** Tables that are no sources. `covered` when they are read through a source. */
  readonly undeclared: { readonly table: TableName; readonly covered: boolean }[];
  /** Tables that hold rows of a timed source with no time filter, as its partitions do. */
  readonly bypasses: { readonly table: TableName; readonly source: Source }[];
  /** The tables and views that the tool which made them will drop again. */
  readonly temporary: Set<string>;
  readonly clocks: Set<string>;
  /** Set by `$previous` too, which follows from `$at`. */
  usesAt: boolean;
  usesPrevious: boolean;
}

export interface BoundQuery {
  readonly parsed: ParsedQuery;
  readonly reads: Reads;
  /** The user's own text with the open places filled in. It may end in a comment, so a line break follows it. */
  readonly render: Template;
  /** The tables to stage before it runs, in order. */
  readonly setup: readonly SetupTable[];
}

export type Template = (bindings: Bindings) => Sql;

interface Scope extends NameScope {
  /** The sources being expanded, outermost first. */
  readonly within: readonly Source[];
  readonly depth: number;
  /** The table or view of the innermost source, or of the one that is being defined. */
  readonly declared?: TableName | undefined;
}

export const NESTING_LIMIT = 32;
export const REFERENCE_LIMIT = 5000;
export const EXPANDED_LENGTH_LIMIT = 5_000_000;
/** For a query that has no open places but its set-up tables. */
export const UNBOUND: Bindings = {
  at: sql`null`,
  window: () => undefined,
  folderRows: () => sql`null`,
  valuesOf: () => sql`null`,
  rowOf: () => undefined,
};

/** All that binding asks of a session. */
export type BindingSession = Pick<
  Session,
  "dialect" | "parse" | "relation" | "relations" | "describe" | "calls" | "inFull"
>;

/** Parses user SQL and finds what each name in it means. This is the only way by which user SQL reaches an engine. */
export async function bindQuery(
  db: BindingSession,
  definitions: Definitions,
  text: string,
  self?: QualifiedName & { readonly declares?: TableName | undefined },
  setup: readonly string[] = [],
  place: Place = "nested",
): Promise<BoundQuery> {
  const binder = new Binder(db, definitions);
  const scope = { domain: self?.domain ?? definitions.domain, self, within: [], depth: 0, declared: self?.declares };
  await binder.setup.add(setup, async (select) => binder.query(await db.parse(select), scope));
  const parsed = await recalledParse(db, text);
  return { parsed, reads: binder.reads, render: await binder.query(parsed, scope, place), setup: binder.setup.all };
}

export function recalledParse(db: Pick<Session, "parse">, text: string): Promise<ParsedQuery> {
  return recalled(db, ["parse", text], () => db.parse(text));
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
    calendars: new Set(),
    segments: new Set(),
    undeclared: [],
    bypasses: [],
    temporary: new Set(),
    clocks: new Set(),
    usesAt: false,
    usesPrevious: false,
  };
  readonly setup: SetupTables;
  readonly #db: BindingSession;
  readonly #definitions: Definitions;
  /** A view that is read many times is parsed once. */
  readonly #parse = memoized((text: string) => recalledParse(this.#db, text));
  #references = 0;
  #length = 0;
  /** Counts the places that the database, left to itself, might read otherwise than they are bound here. */
  #rewritten = 0;

  constructor(db: BindingSession, definitions: Definitions) {
    this.setup = new SetupTables(db);
    this.#db = db;
    this.#definitions = definitions;
  }

  async query(written: ParsedQuery, scope: Scope, place: Place = "nested"): Promise<Template> {
    const parsed = written.fitted?.(place) ?? written;
    this.#references += parsed.tables.length;
    if (scope.depth > NESTING_LIMIT || this.#references > REFERENCE_LIMIT) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `The SQL nests views more than ${NESTING_LIMIT} deep, or reads tables more than ${REFERENCE_LIMIT} times. Look for a view that reads itself, or split the query.`,
      );
    }
    this.#length += parsed.text.length;
    if (this.#length > EXPANDED_LENGTH_LIMIT) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `With its views and sources written out, the SQL has more than ${plural(EXPANDED_LENGTH_LIMIT, "character")}. Read each long one once, in a WITH clause, or split the query.`,
      );
    }
    for (const clock of written.clocks) this.reads.clocks.add(clock);
    const edits: { span: Span; fill: Template }[] = [];
    for (const { name, span } of parsed.parameters) {
      const isPrevious = sameName(name, "previous");
      if (!isPrevious && !sameName(name, "at")) {
        throw new AlmanacError(
          "INVALID_SQL",
          `The SQL has the parameter $${name}, but the only ones are $at and $previous. Write its value out.`,
        );
      }
      this.#rewritten++;
      this.reads.usesAt = true;
      this.reads.usesPrevious ||= isPrevious;
      edits.push({ span, fill: ({ at, previous }) => sql`(${isPrevious ? (previous ?? refusePrevious()) : at})` });
    }
    for (const { path, span, aliased } of parsed.tables) {
      const rows = await this.#reference(path, scope);
      if (!span) {
        throw new AlmanacError(
          "INVALID_SQL",
          `Write "select * from ${path.join(".")}" in place of the bare table name, also after DESCRIBE or SUMMARIZE.`,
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

  async #reference(path: readonly string[], scope: Scope): Promise<Template> {
    const own = scope.depth === 0 && this.setup.rowsOf(path);
    if (own) return own;
    // A bare name in a view means what it did in the session that made the view.
    if (path.length === 1) this.#rewritten++;
    const found = await resolveName(this.#db, this.#definitions, path, scope);
    return "relation" in found ? this.#relation(found.relation, scope) : this.#named(found.definition, scope);
  }

  #named(definition: Definition, scope: Scope): Promise<Template> | Template {
    if (isA(SOURCE, definition)) return this.#source(definition, scope);
    this.#rewritten++;
    if (isA(DATASET, definition)) {
      this.reads.datasets.add(definition);
      return stored(definition.spec.table);
    }
    if (isA(CALENDAR, definition) || isA(SEGMENTS, definition)) {
      if (isA(CALENDAR, definition)) this.reads.calendars.add(definition);
      else this.reads.segments.add(definition);
      return (bindings) => {
        const row = bindings.rowOf(definition);
        return row ? sql`(${row})` : stored(definition.spec.table)(bindings);
      };
    }
    if (!isA(PROCESS, definition)) {
      throw new AlmanacError(
        "INVALID_SQL",
        `The ${definition.kind} "${this.#definitions.label(definition)}" has no rows. ${definition.kind === "pipeline" ? "Apply it to some with: almanac prep transform" : "Read the sources that it fills."}`,
      );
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
      declared: spec.table,
    };
    if (spec.time || !spec.table) this.#rewritten++;
    const firstInput = this.reads.tables.length;
    this.reads.sources.add(source);
    const rows = await this.#rowsOf(source, scope);

    const inner = this.reads.tables.slice(firstInput);
    const isFiltered = inner.some((input) => input.time);
    const folder = inner.find((input) => input.source?.spec.folder)?.source;
    if (folder && spec.time && !isFiltered) {
      throw new AlmanacError(
        "INVALID_DEFINITION",
        `The source "${this.#definitions.label(source)}" has a time column, but the folder source "${this.#definitions.label(folder)}" under it has none. Give that one its time column too, or load its files.`,
      );
    }
    if (!isFiltered && !folder) {
      // With no time filter inside it, the source is one input, whatever it is made of.
      const loadedAs = spec.origin === "loaded" ? source.id : undefined;
      const key = sourceKey(source.id, outermost);
      this.reads.tables.splice(firstInput, Infinity, {
        key,
        rows: rows(UNBOUND),
        time: spec.time,
        loadedAs,
        outermost,
        source,
      });
    }
    return (bindings) => {
      const window = spec.time && bindings.window(spec.time, outermost, source);
      const visible = spec.time && window && (bindings.forShape ? shapeOfFilter : withinWindow)(spec.time, window);
      return visible ? sql`(select * from ${rows(bindings)} as ${id(source.name)} where ${visible})` : rows(bindings);
    };
  }

  async #rowsOf(source: Source, scope: Scope): Promise<Template> {
    const { table: name, sql: text = "", folder } = source.spec;
    if (folder) return ({ folderRows }) => sql`(${required(folderRows, "a folder's rows")(source)})`;
    if (!name) return this.#subquery(text, scope);
    const relation = await recalledRelation(this.#db, name);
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
    const made = [
      ...this.#definitions.all(DATASET),
      ...this.#definitions.all(CALENDAR),
      ...this.#definitions.all(SEGMENTS),
    ];
    const maker = made.find(({ spec }) => sameTable(spec.table, relation));
    if (maker) return this.#named(maker, scope);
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

  async #contents(relation: Relation, scope: Scope): Promise<Template> {
    const { definition, overlaps, imagined, ...name } = await withFullNames(this.#db, relation);
    const temporary = this.#db.dialect.temporaryName?.(name);
    if (temporary !== undefined) this.reads.temporary.add(temporary);
    if (definition !== undefined) return this.#view(name, definition, scope, imagined);
    const source = overlaps && !scope.within.some(({ spec }) => spec.time) && sourceBehind(this.#definitions, relation);
    if (source) this.reads.bypasses.push({ table: name, source });
    if (!sameTable(scope.within.at(-1)?.spec.table, name)) {
      this.reads.undeclared.push({ table: name, covered: scope.within.length > 0 });
    }
    this.reads.tables.push({ key: `table:${name.schema}.${name.name}`, rows: table(name), outermost: false });
    return stored(name);
  }

  /** A view's text takes its place, so that the sources under it are filtered. A source's own may need none of that. */
  async #view(name: TableName, definition: string, scope: Scope, imagined = false): Promise<Template> {
    const before = this.#rewritten;
    if (imagined) this.#rewritten++;
    const expanded = await this.#subquery(definition, { ...scope, viewSchema: name.schema, depth: scope.depth + 1 });
    const byName = this.#db.dialect.grantsViews && sameTable(scope.declared, name) && this.#rewritten === before;
    // Where definitions are compared, its text still counts.
    return byName
      ? (bindings) => (bindings.forShape || bindings.tableRows ? expanded(bindings) : table(name))
      : expanded;
  }

  async #subquery(text: string, scope: Scope): Promise<Template> {
    const inner = await this.query(await this.#parse(text), scope);
    return (bindings) => sql`(${inner(bindings)})`;
  }
}

/** A time filter shows only its settings, so that it counts as no use of its column. */
function shapeOfFilter(time: SourceTime): Sql {
  return sql`${JSON.stringify(time)} is not null`;
}

function stored(name: TableName): Template {
  return ({ tableRows = table }) => tableRows(name);
}

export function refusePrevious(): never {
  throw new AlmanacError(
    "INVALID_SQL",
    `The SQL uses $previous, which only an incremental process has. Define the process with "incremental" and "every", or write a time out.`,
  );
}

export function splice(text: string, edits: readonly { span: Span; fill: Template }[]): Template {
  const ordered = edits.toSorted((a, b) => a.span[0] - b.span[0]);
  return (bindings) => {
    const pieces = ordered.flatMap(({ span, fill }, index) => [
      raw(text.slice(ordered[index - 1]?.span[1] ?? 0, span[0])),
      sql` ${fill(bindings)} `,
    ]);
    return join([...pieces, raw(`${text.slice(ordered.at(-1)?.span[1] ?? 0)}\n`)], "");
  };
}
