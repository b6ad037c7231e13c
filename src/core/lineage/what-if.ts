import { memoized } from "../../kernel/collections.ts";
import { sameName } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Column, Relation, Session } from "../engines/engine.ts";
import { PROCESS } from "../processes/process.ts";
import { SOURCE } from "../sources/source.ts";
import { type BindingSession, bindQuery } from "../sql/binder.ts";
import { compileBindings } from "../sql/bindings.ts";
import { cast, id, sql, table } from "../sql/fragment.ts";
import { ownRelationOf } from "../storage/holdings.ts";
import type { Node } from "./node.ts";
import { relationKey } from "./records.ts";

/** The store as SQL would find it with some things gone. Nothing in the store itself changes. */
export class WhatIf {
  readonly #db: Session;
  readonly #seen: BindingSession;
  /** `undefined` for one that is gone. */
  readonly #replaced = new Map<string, Relation | undefined>();
  #definitions: Definitions;

  constructor(db: Session, definitions: Definitions) {
    this.#db = db;
    this.#definitions = definitions;
    const real = memoized((name: TableName) => db.relation(name), relationKey);
    this.#seen = {
      dialect: db.dialect,
      parse: memoized((text: string) => db.parse(text)),
      calls: db.calls,
      describe: (select) => db.describe(select),
      ...(db.inFull && { inFull: db.inFull.bind(db) }),
      relations: () => Promise.resolve([]),
      relation: async (name) =>
        this.#replaced.has(relationKey(name)) ? this.#replaced.get(relationKey(name)) : real(name),
    };
  }

  drop(node: Node): void {
    const place = this.#placeOf(node);
    if (place) this.#replaced.set(relationKey(place), undefined);
    if (node.definition) this.#definitions = this.#definitions.without([node.definition]);
  }

  async dropColumns(node: Node, names: readonly string[]): Promise<void> {
    const { definition } = node;
    const kept = <Each extends Column>(columns: readonly Each[]): Each[] =>
      columns.filter(({ name }) => !names.some((other) => sameName(other, name)));
    const revise = (of: Definition<object>, changes: object): void => {
      this.#definitions = this.#definitions.with({ ...of, spec: { ...of.spec, ...changes } });
    };
    if (isA(PROCESS, definition)) {
      return revise(definition, { keys: kept(definition.spec.keys), features: kept(definition.spec.features) });
    }
    const place = this.#placeOf(node);
    const all = place ? await this.#db.describe(sql`select * from ${table(place)}`) : await this.compile(node);
    if (kept(all).length === 0) return this.drop(node);
    const nulls = kept(all).map(({ name, type }) => sql`${cast(null, type)} as ${id(name)}`);
    const standIn = sql`select ${nulls}`.render(this.#db.dialect);
    if (place)
      this.#replaced.set(relationKey(place), {
        schema: place.schema,
        name: place.name,
        definition: standIn,
        imagined: true,
      });
    if (!isA(SOURCE, definition)) {
      // Its name now finds the stand-in for its table or view.
      if (definition) this.#definitions = this.#definitions.without([definition]);
    } else if (!place) {
      revise(definition, { origin: "query", table: undefined, folder: undefined, sql: standIn });
    }
  }

  /** The columns that a process, a source or a view would give. It throws as the engine does. */
  async compile({ definition, relation }: Node): Promise<Column[]> {
    const all = this.#definitions;
    if (isA(PROCESS, definition)) return this.#describe(all, definition.spec.sql, definition, definition.spec.setup);
    const selectAll = (...path: string[]): string => sql`select * from ${id(...path)}`.render(this.#db.dialect);
    if (definition) return this.#describe(all, selectAll(definition.domain, definition.name));
    // The database runs a view with no source's time filter, and with no definition of the same name to hide it.
    const bare = all.without(all.all(SOURCE));
    const hiding = bare.everything().find((other) => this.#hides(other, relation));
    return this.#describe(bare, selectAll(relation?.schema ?? "", relation?.name ?? ""), hiding);
  }

  #hides({ domain, name }: Definition, view: TableName | undefined): boolean {
    return view !== undefined && relationKey({ schema: this.#db.dialect.schemaOf(domain), name }) === relationKey(view);
  }

  async #describe(
    definitions: Definitions,
    text: string,
    self?: Definition,
    statements?: readonly string[],
  ): Promise<Column[]> {
    const { render, setup } = await bindQuery(this.#seen, definitions, text, self, statements);
    const bindings = compileBindings(this.#db.dialect);
    for (const staged of setup) await this.#db.describe(staged.render(bindings));
    return this.#db.describe(render(bindings));
  }

  #placeOf({ relation, definition }: Node): TableName | undefined {
    return relation ?? (definition && ownRelationOf(this.#db.dialect, definition)?.name);
  }
}
