/**
 * How a column is used. `value` is all that stands in the expression of a result column; the others only decide which
 * rows there are. `time` is a source's time filter, and `rows` is a table itself, as `count(*)` reads it.
 */
export const roles = ["value", "filter", "join", "group", "order", "time", "rows"] as const;
export type Role = (typeof roles)[number];

export interface Use {
  /** The key that the table was given to the tracer with. */
  readonly table: string;
  /** Missing for the role `rows`. */
  readonly column?: string | undefined;
  readonly role: Role;
}

/** What flows into a column, or into the choice of rows. It never changes. */
export class Flow {
  static readonly NONE = new Flow(new Map(), new Set());
  /** The fields of its value columns that it reads by name, each with `column.field` as its column. */
  readonly fields: readonly Use[];
  readonly #uses: ReadonlyMap<string, Use>;
  readonly #unknown: ReadonlySet<string>;

  private constructor(uses: ReadonlyMap<string, Use>, unknown: ReadonlySet<string>, fields: readonly Use[] = []) {
    this.fields = fields;
    this.#uses = uses;
    this.#unknown = unknown;
  }

  static of(uses: readonly Use[], unknown: Iterable<string> = []): Flow {
    return new Flow(new Map(uses.map((use) => [`${use.table}\0${use.column}\0${use.role}`, use])), new Set(unknown));
  }

  static unknown(reason: string): Flow {
    return Flow.of([], [reason]);
  }

  static merge(flows: readonly Flow[]): Flow {
    const filled = flows.filter(({ size }) => size > 0);
    if (filled.length < 2) return filled[0] ?? Flow.NONE;
    return new Flow(
      new Map(filled.flatMap((flow) => [...flow.#uses])),
      new Set(filled.flatMap((flow) => flow.unknown)),
      [...new Set(filled.flatMap((flow) => flow.fields))],
    );
  }

  get uses(): Use[] {
    return [...this.#uses.values()];
  }

  /** Why there may be more. */
  get unknown(): string[] {
    return [...this.#unknown];
  }

  get size(): number {
    return this.#uses.size + this.#unknown.size;
  }

  /** Of a stored column: the same, for a field inside it. */
  inField(path: readonly string[]): Flow {
    const fields = this.uses.map((use) => ({ ...use, column: [use.column, ...path].join(".") }));
    return new Flow(this.#uses, this.#unknown, fields);
  }

  /** The same, once its value serves another purpose. */
  as(role: Role): Flow {
    return Flow.of(
      this.uses.map((use) => (use.role === "value" ? { ...use, role } : use)),
      this.#unknown,
    );
  }
}
