import { sameName } from "../../../kernel/text.ts";
import type {
  Expression,
  From,
  Item,
  NamedQuery,
  Outline,
  Path,
  Select,
  TableFunction,
  Term,
} from "../../sql/outline.ts";
import { joined, sideBySide, stacked } from "./combine.ts";
import { Flow } from "./flow.ts";
import { pivoted, unpivoted } from "./pivot.ts";
import { findName, type Inputs, NO_INPUTS, resolveColumn, type Scope } from "./scope.ts";
import { columnNamed, eitherRest, flowNamed, renamed, type Shape, type TracedColumn, wholeRow } from "./shape.ts";
import { aliasFor, expandStar } from "./star.ts";

export type Tables = (path: Path) => Shape;

/** Works out what flows into each column of a query and into its choice of rows. */
export function traceQuery(outline: Outline, tables: Tables): Shape {
  try {
    return new Tracer(tables).query(outline, { inputs: NO_INPUTS, named: () => undefined });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return unknownShape("the SQL is nested too deeply");
  }
}

/** The tables that a query names, without its own WITH names. */
export function tablesIn(outline: Outline): Path[] {
  const paths = new Map<string, Path>();
  traceQuery(outline, (path) => {
    paths.set(JSON.stringify(path), path);
    return unknownShape("");
  });
  return [...paths.values()];
}

/** A stored table, whose columns are their own origins. Without `columns`, it has any that the SQL asks of it. */
export function tableShape(table: string, columns: readonly string[] | undefined): Shape {
  const flowOf = (column: string): Flow =>
    column === "*" && !columns
      ? Flow.of([{ table, column, role: "value" }], ["a star reads a table whose columns are not known"])
      : Flow.of([{ table, column, role: "value" }]);
  return {
    columns: (columns ?? []).map((name) => ({ name, flow: flowOf(name), isStored: true })),
    rows: Flow.of([{ table, role: "rows" }]),
    rest: columns ? undefined : flowOf,
  };
}

export function unknownShape(reason: string): Shape {
  const flow = Flow.unknown(reason);
  return { columns: [], rows: flow, rest: () => flow };
}

const sizeOf = ({ columns, rows }: Shape): number => columns.reduce((sum, { flow }) => sum + flow.size, rows.size);

class Tracer {
  readonly #tables: Tables;

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  query(outline: Outline, around: Scope): Shape {
    const outer = this.#withQueries(outline.with ?? [], around);
    if ("items" in outline) return this.#select(outline, outline.order ?? [], outer);
    const branches = outline.branches.map((branch) => this.query(branch, outer));
    const shape = stacked(outline, branches);
    // ORDER BY can use the names of any branch.
    const outputs = branches.flatMap(({ columns }) => columns);
    const scope = { inputs: { ...shape, tables: [] }, outputs, named: outer.named, outer };
    return { ...shape, rows: Flow.merge([shape.rows, this.#keys(outline.order ?? [], shape, scope).as("order")]) };
  }

  #withQueries(queries: readonly NamedQuery[], around: Scope): Scope {
    if (queries.length === 0) return around;
    const shapes = new Map<NamedQuery, Shape>();
    const seeing = (visible: readonly NamedQuery[]): Scope => ({
      ...around,
      named(name) {
        const found = visible.find((one) => one.name === name) ?? visible.find((one) => sameName(one.name, name));
        return found ? shapeOf(found) : around.named(name);
      },
    });
    const shapeOf = (named: NamedQuery): Shape => {
      const known = shapes.get(named);
      if (known) return known;
      const { query, recursive } = named;
      const scope = seeing(recursive ? queries : queries.slice(0, queries.indexOf(named)));
      const settle = (outline: Outline): Shape => {
        const shape = withAdded(renamed(this.query(outline, scope), named.columns), named);
        shapes.set(named, shape);
        return shape;
      };
      shapes.set(named, unknownShape(`"${named.name}" reads itself`));
      if (!recursive || "items" in query) return settle(query);
      // Each round can carry a column one step further, so go on until one adds nothing.
      let shape = settle({ ...query, branches: query.branches.slice(0, 1), order: [] });
      for (let size = -1; sizeOf(shape) > size; shape = settle(query)) size = sizeOf(shape);
      return shape;
    };
    for (const named of queries) shapeOf(named);
    return seeing(queries);
  }

  #select({ items, from, filter = [], group = [] }: Select, order: Expression, outer: Scope): Shape {
    const inputs = from ? this.#from(from, outer) : NO_INPUTS;
    const outputs: TracedColumn[] = [];
    const scope: Scope = { inputs, outputs, named: outer.named, outer };
    const parts = items.map((item) => {
      const part = this.#item(item, scope);
      outputs.push(...part.columns);
      return part;
    });
    const result = { columns: outputs, rows: Flow.NONE, rest: eitherRest(parts.map(({ rest }) => rest)) };
    const keys = parts.filter((_, index) => !items[index]?.aggregates);
    const grouping = group.map((term) =>
      "output" in term && term.output === "keys" ? Flow.merge(keys.map(wholeRow)) : this.#keys([term], result, scope),
    );
    // In ORDER BY, a name is first that of a result column.
    const ordering = order.map(
      (term) =>
        ("name" in term && term.name.length === 1 ? columnNamed(outputs, term.name[0] ?? "")?.flow : undefined) ??
        this.#keys([term], result, scope),
    );
    const rows = [
      inputs.rows,
      this.#flow(filter, scope).as("filter"),
      Flow.merge(grouping).as("group"),
      Flow.merge(ordering).as("order"),
      ...parts.map((part) => part.rows),
    ];
    return { ...result, rows: Flow.merge(rows) };
  }

  #item({ terms, name, spreads }: Item, scope: Scope): Shape {
    const isRepeating = (term: Term): boolean => "star" in term && term.star.repeats;
    const repeating = terms.find(isRepeating);
    const others = terms.filter((term) => !isRepeating(term));
    const flow = this.#flow(others, scope);
    if (!repeating || !("star" in repeating)) {
      // What is unknown may be any number of columns.
      const isOpen = spreads || terms.some((term) => "unknown" in term);
      const rows = spreads ? flow.as("join") : Flow.NONE;
      return { columns: [{ name: name ?? "", flow }], rows, rest: isOpen ? () => flow : undefined };
    }
    const { columns, rest } = expandStar(repeating.star, scope, (inner) => this.#flow(inner, scope));
    return {
      columns: columns.map((column) => ({
        name: aliasFor(repeating.star, name, column.name),
        flow: Flow.merge([column.flow, flow]),
      })),
      rows: Flow.NONE,
      rest: rest && ((column) => Flow.merge([rest(column), flow])),
    };
  }

  /** As `#flow`, where a term can also be a column of the result. */
  #keys(terms: Expression, result: Shape, scope: Scope): Flow {
    const flows = terms.map((term) => {
      if (!("output" in term)) return this.#term(term, scope);
      return (typeof term.output === "number" ? result.columns[term.output - 1]?.flow : undefined) ?? wholeRow(result);
    });
    return Flow.merge(flows);
  }

  #flow(terms: Expression, scope: Scope): Flow {
    return Flow.merge(terms.map((term) => this.#term(term, scope)));
  }

  #term(term: Term, scope: Scope): Flow {
    if ("name" in term) return term.maybe ? (findName(scope, term.name) ?? Flow.NONE) : resolveColumn(scope, term.name);
    if ("star" in term) return wholeRow(expandStar(term.star, scope, (inner) => this.#flow(inner, scope)));
    if ("input" in term) return scope.inputs.columns[term.input - 1]?.flow ?? wholeRow(scope.inputs);
    if (!("query" in term)) return "unknown" in term ? Flow.unknown(term.unknown) : Flow.NONE;
    const shape = this.query(term.query, scope);
    return term.exists ? shape.rows : Flow.merge([wholeRow(shape), shape.rows]);
  }

  /** @param scope - Holds the tables to its left, which a lateral item can read. */
  #from(from: From, scope: Scope): Inputs {
    const within = (inputs: Inputs): Scope => ({ inputs, named: scope.named, outer: scope });
    const named = (shape: Shape, path: Path = []): Inputs => {
      const name = from.alias === undefined ? path : [from.alias];
      const own = renamed(shape, from.columns);
      const columns = own.columns.map((column) => ({ ...column, owner: name.at(-1) }));
      return { ...own, columns, tables: [{ path: name, shape: own }] };
    };
    if ("table" in from) {
      const [first = "", ...others] = from.table;
      return named((others.length === 0 ? scope.named(first) : undefined) ?? this.#tables(from.table), from.table);
    }
    if ("query" in from) return named(this.query(from.query, scope));
    if ("call" in from) return named(this.#call(from, from.columns, scope), [from.call]);
    if ("unknown" in from) return named(unknownShape(from.unknown));
    if ("join" in from) {
      const left = this.#from(from.left, scope);
      const right = this.#from(from.right, within(left));
      const inputs = joined(from, left, right, this.#flow(from.on ?? [], within(sideBySide(left, right))));
      return from.alias === undefined ? inputs : named(inputs);
    }
    const source = this.#from("pivot" in from ? from.pivot : from.unpivot, scope);
    const inner = within(source);
    const columnsOf = (terms: Expression): TracedColumn[] =>
      terms.flatMap(
        (term) => this.#item({ terms: [term], name: "name" in term ? term.name.at(-1) : undefined }, inner).columns,
      );
    const shape =
      "pivot" in from ? pivoted(from, source, (terms) => this.#flow(terms, inner)) : unpivoted(from, source, columnsOf);
    return named(shape, source.tables[0]?.path);
  }

  /** A function's columns have names that only the engine knows, unless the SQL gives them some. */
  #call({ reads, ordinality }: TableFunction, names: readonly string[] | undefined, scope: Scope): Shape {
    const flows = reads.map((terms) => this.#flow(terms, scope));
    const all = Flow.merge(flows);
    const isComplete = names !== undefined && ordinality === undefined && names.length >= flows.length;
    return {
      columns: (names ?? []).map((name, index) => ({ name, flow: flows[index] ?? all })),
      rows: all.as("join"),
      rest: isComplete ? undefined : () => all,
    };
  }
}

function withAdded(shape: Shape, { added = [] }: NamedQuery): Shape {
  const columns = added.map(([name, from]) => ({
    name,
    flow: Flow.merge(from.map((column) => flowNamed(shape, column) ?? Flow.NONE)),
  }));
  return { ...shape, columns: [...shape.columns, ...columns] };
}
