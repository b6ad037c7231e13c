import { AlmanacError } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { CALENDAR } from "../../calendars/calendar.ts";
import { type Definition, type Definitions, isA } from "../../catalog/definitions.ts";
import type { Column, Relation, Session } from "../../engines/engine.ts";
import { BUSINESS_DATE } from "../../lists/spec.ts";
import { PROCESS } from "../../processes/process.ts";
import { SEGMENTS } from "../../segments/segments.ts";
import { SOURCE } from "../../sources/source.ts";
import { sql, table } from "../../sql/fragment.ts";
import { type NameScope, resolveName, sameTable, tableLabel, withFullNames } from "../../sql/resolve.ts";
import type { Query, Table } from "./model.ts";
import { type Namespace, readQuery, renamed } from "./queries.ts";
import type { Grammar, Node } from "./syntax.ts";

type Meaning =
  | Omit<Table, "kind">
  | { readonly view: Node; readonly scope: NameScope; readonly columns: readonly Column[] }
  | undefined;

/** Views that read views twice over would otherwise be read without end. */
const MOST_VIEWS = 500;

/** Finds what the table names in SQL stand for, asking the engine about each only once. */
export class Tables {
  readonly #db: Session;
  readonly #definitions: Definitions;
  readonly #grammar: Grammar;
  readonly #meanings = new Map<string, Meaning>();

  constructor(db: Session, definitions: Definitions, grammar: Grammar) {
    this.#db = db;
    this.#definitions = definitions;
    this.#grammar = grammar;
  }

  /** Runs `read` again until it meets no new name, so that reading itself need not wait for the engine. */
  async resolving<T>(scope: NameScope, read: (names: Namespace) => T): Promise<T> {
    for (;;) {
      const unknown = new Map<string, () => Promise<Meaning>>();
      let views = 0;
      const namesIn = (within: NameScope): Namespace => ({
        grammar: this.#grammar,
        table: (path) => {
          const self = within.self && sameName(within.self.name, path.at(-1) ?? "");
          const key = JSON.stringify([path, within.domain, within.viewSchema, self]);
          if (!this.#meanings.has(key)) unknown.set(key, () => this.#find(path, within));
          const meaning = this.#meanings.get(key);
          if (!meaning || !("view" in meaning)) return meaning && reading({ kind: "table", ...meaning });
          return views++ < MOST_VIEWS
            ? renamed(readQuery(meaning.view, namesIn(meaning.scope)), meaning.columns)
            : undefined;
        },
      });
      const result = read(namesIn(scope));
      if (unknown.size === 0) return result;
      for (const [key, find] of unknown) this.#meanings.set(key, await find());
    }
  }

  async #find(path: readonly string[], scope: NameScope): Promise<Meaning> {
    try {
      const found = await resolveName(this.#db, this.#definitions, path, scope);
      return "definition" in found ? this.#defined(found.definition) : await this.#stored(found.relation, scope);
    } catch (error) {
      // A table that is gone, or a view that no longer compiles, is quoted by its name.
      if (error instanceof AlmanacError && ["NOT_FOUND", "INVALID_SQL", "AMBIGUOUS_NAME"].includes(error.code))
        return undefined;
      throw error;
    }
  }

  #defined(definition: Definition): Meaning {
    const named = { is: definition.kind, name: this.#definitions.label(definition) };
    const date = (dates: { isDate: boolean } | undefined): Column[] =>
      dates ? [{ name: BUSINESS_DATE, type: dates.isDate ? "date" : "timestamp" }] : [];
    if (isA(SOURCE, definition)) {
      const { columns, time } = definition.spec;
      const inputs = definition.needs.map((id) => this.#definitions.latest(id));
      return {
        ...named,
        columns,
        time,
        overTimed: !time && inputs.some((input) => isA(SOURCE, input) && input.spec.time),
      };
    }
    if (isA(PROCESS, definition)) return { ...named, columns: [...definition.spec.keys, ...definition.spec.features] };
    if (isA(SEGMENTS, definition))
      return { ...named, columns: [...definition.spec.columns, ...date(definition.spec.dated)] };
    if (isA(CALENDAR, definition))
      return { ...named, columns: [{ name: "time_id", type: "bigint" }, ...date(definition.spec)] };
    return { ...named, columns: [] };
  }

  /** As in the binder, a table read by its own name is the source that stands on it. */
  async #stored(relation: Relation, scope: NameScope): Promise<Meaning> {
    const self = scope.self && this.#definitions.named(scope.self);
    const owners = this.#definitions
      .all(SOURCE)
      .filter((source) => source !== self && sameTable(source.spec.table, relation));
    const owner = owners.find(({ spec }) => spec.time) ?? owners[0];
    if (owner) return this.#defined(owner);
    const columns = await this.#db.describe(sql`select * from ${table(relation)}`);
    const { definition } = await withFullNames(this.#db, relation);
    const view = definition && this.#grammar.parse(definition);
    if (view) return { view, columns, scope: { domain: scope.domain, viewSchema: relation.schema } };
    return { is: "table", name: tableLabel(this.#db, relation), columns };
  }
}

function reading(start: Table): Query {
  return {
    rows: { start, steps: [] },
    outputs: start.columns.map(({ name, type }) => ({
      name,
      value: { kind: "column", name, type, table: start, label: name },
    })),
  };
}
