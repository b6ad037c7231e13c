import { type Fields, fieldsOf, isObject, listOf } from "../../../kernel/json.ts";
import { sameName } from "../../../kernel/text.ts";
import { childrenOf, objectsIn } from "../../engines/syntax-tree.ts";
import {
  EVERY_COLUMN,
  type Expression,
  type From,
  type Item,
  isAggregate,
  type Join,
  type Outline,
  type Path,
  type Star,
  type Term,
  valuesOutline,
  withoutNames,
} from "../../sql/outline.ts";

export interface Statement {
  readonly outline: Outline;
  /** The table or view that it writes. */
  readonly target?: Path | undefined;
  /** The names that it gives the query's columns there. */
  readonly columns?: readonly string[] | undefined;
}

const QUERIES = new Set(["select", "union", "intersect", "except"]);
/** Here a query in WITH can read itself without the word RECURSIVE. */
const ALWAYS_RECURSIVE = new Set(["tsql", "fabric", "oracle", "snowflake", "sqlite"]);

/** The parser wraps each node in an object whose one key is its kind. */
function unwrap(value: unknown): [kind: string, node: Fields] {
  const [first, second] = Object.entries(fieldsOf(value));
  if (!first || second || !isObject(first[1])) return ["", fieldsOf(value)];
  return first[0] === "annotated" ? unwrap(first[1].this) : [first[0], first[1]];
}

/** The text of an identifier, a bare word or a literal. */
function nameOf(value: unknown): string | undefined {
  if (!isObject(value)) return typeof value === "string" ? value : undefined;
  const [, node] = unwrap(value);
  return nameOf(node.name ?? node.value ?? node.this);
}

const namesOf = (value: unknown): string[] => listOf(value).flatMap((name) => nameOf(name) ?? []);

function pathOf(value: unknown): string[] | undefined {
  const [kind, node] = unwrap(value);
  if (kind === "column") return namesOf([node.table, node.name]);
  const owner = kind === "dot" ? pathOf(node.this) : undefined;
  return owner && [...owner, ...namesOf([node.field])];
}

/** Turns the tree of `@polyglot-sql/sdk` into an outline. `undefined` for a statement that holds no query. */
export function toStatement(tree: unknown, dialect: string): Statement | undefined {
  const [kind, node] = unwrap(tree);
  if (kind === "locking_statement") return toStatement(node.expression, dialect);
  const reader = new Reader(dialect);
  if (QUERIES.has(kind) || kind === "subquery" || kind === "pivot") {
    const into = fieldsOf(node.into).this;
    return { outline: reader.query(tree), target: into ? reader.tablePath(unwrap(into)[1]) : undefined };
  }
  const query = ["insert", "create_view", "create_table"].includes(kind) && (node.query ?? node.as_select);
  if (!query) return undefined;
  const inner = reader.query(query);
  return {
    outline: { ...inner, with: [...reader.named(node.with ?? node.with_cte), ...(inner.with ?? [])] },
    target: reader.tablePath(fieldsOf(node.table ?? node.name)),
    columns: namesOf(node.columns),
  };
}

/** The last name of everything that the tree reads as a table, names from WITH included. */
export function tablesIn(tree: unknown): string[] {
  return objectsIn(tree)
    .map(unwrap)
    .flatMap(([kind, node]) => (kind === "table" ? namesOf([node.name]) : []));
}

class Reader {
  readonly #dialect: string;
  /** The WINDOW clause of the query being read. */
  readonly #windows: readonly Fields[];

  constructor(dialect: string, windows: readonly Fields[] = []) {
    this.#dialect = dialect;
    this.#windows = windows;
  }

  tablePath({ catalog, schema, name }: Fields): Path {
    const parts = namesOf([catalog, schema, name]);
    // BigQuery lets one pair of quotes hold the whole path.
    return this.#dialect === "bigquery" ? parts.flatMap((part) => part.split(".")) : parts;
  }

  named(clause: unknown): NonNullable<Outline["with"]> {
    const { ctes, recursive } = fieldsOf(clause);
    return listOf(ctes)
      .map(fieldsOf)
      .map((cte) => ({
        name: nameOf(cte.alias) ?? "",
        columns: namesOf(cte.columns),
        query: this.query(cte.this),
        recursive: unwrap(cte.this)[0] === "union" && (recursive === true || ALWAYS_RECURSIVE.has(this.#dialect)),
      }));
  }

  query(tree: unknown): Outline {
    const [kind, node] = unwrap(tree);
    if (kind === "subquery" || kind === "paren") return this.query(node.this);
    if (kind === "values") {
      const rows = listOf(node.expressions).map((row) => listOf(fieldsOf(row).expressions).map((x) => this.#terms(x)));
      return valuesOutline(rows, (index) => `column${index + 1}`);
    }
    if (!QUERIES.has(kind)) return { items: [EVERY_COLUMN], from: this.#from(tree) };
    const own = new Reader(this.#dialect, listOf(node.windows).map(fieldsOf));
    const order = listOf(fieldsOf(node.order_by).expressions).flatMap((key) => own.#key(fieldsOf(key).this));
    const shared = { with: this.named(node.with), order };
    if (kind !== "union" && kind !== "intersect" && kind !== "except") return { ...shared, ...own.#select(node) };
    const branches = [node.left, node.right].map((branch) => this.query(branch));
    // The parser hangs a leading WITH on the first branch.
    const leading = unwrap(node.left)[0] === "subquery" ? [] : (branches[0]?.with ?? []);
    return {
      ...shared,
      with: [...shared.with, ...leading],
      operation: kind,
      branches: branches.map((branch, index) => (index === 0 && leading.length > 0 ? { ...branch, with: [] } : branch)),
      distinct: !node.all,
      byName: node.by_name === true,
    };
  }

  #select(node: Fields): Outline {
    const grouping = fieldsOf(node.group_by);
    const group = [...listOf(grouping.expressions), ...listOf(node.distinct_on)].flatMap((key) => this.#key(key));
    if (grouping.all && group.length === 0) group.push({ output: "keys" });
    if (node.distinct && !node.distinct_on) group.push({ output: "all" });
    const tables = listOf(fieldsOf(node.from).expressions).map((table) => ({ this: table }));
    const views = listOf(node.lateral_views).map((view) => ({ this: { lateral: view } }));
    return {
      items: listOf(node.expressions).map((item) => this.#item(item)),
      from: this.#joins([...tables, ...listOf(node.joins), ...views]),
      filter: this.#terms([node.prewhere, node.where_clause, node.connect, node.having, node.qualify]),
      group,
    };
  }

  #key(tree: unknown): Expression {
    const [kind, node] = unwrap(tree);
    return kind === "literal" && node.literal_type === "number" ? [{ output: Number(node.value) }] : this.#terms(tree);
  }

  #item(tree: unknown): Item {
    const [kind, node] = unwrap(tree);
    if (kind === "star") return { terms: [{ star: { ...this.#star(node), repeats: true } }] };
    if (kind === "alias") return { ...this.#item(node.this), name: nameOf(node.alias) };
    // Transact-SQL also names a column as `name = expression`.
    const assigned = kind === "eq" && /^(tsql|fabric)$/.test(this.#dialect) ? pathOf(node.left) : undefined;
    if (assigned) return { ...this.#item(node.right), name: assigned.at(-1) };
    const calls = objectsIn(tree).map(unwrap);
    return {
      terms: this.#terms(tree),
      name: pathOf(kind === "paren" || kind === "cast" ? node.this : tree)?.at(-1),
      aggregates: calls.some(([call]) => call === "aggregate_function" || isAggregate(call)),
    };
  }

  #star({ table, except, replace, rename }: Fields): Star {
    return {
      of: nameOf(table)?.split("."),
      repeats: false,
      exclude: namesOf(except).map((name) => name.split(".")),
      replace: listOf(replace).map((one) => [nameOf(fieldsOf(one).alias) ?? "", this.#terms(fieldsOf(one).this)]),
      rename: listOf(rename).map((pair) => [namesOf(pair)[0] ?? "", namesOf(pair)[1] ?? ""]),
    };
  }

  #terms(tree: unknown): Term[] {
    const path = pathOf(tree);
    if (path) return [{ name: path }];
    const [kind, node] = unwrap(tree);
    if (QUERIES.has(kind)) return [{ query: this.query(tree) }];
    if (kind === "exists") return [{ query: this.query(node.this), exists: true }];
    if (kind === "star") return [{ star: this.#star(node) }];
    if (kind === "lambda") return withoutNames(this.#terms(node.body), namesOf(node.parameters));
    if (kind === "comprehension") {
      const body = withoutNames(this.#terms([node.this, node.condition]), namesOf([node.expression, node.position]));
      return [...this.#terms(node.iterator), ...body];
    }
    if (kind === "raw" || (kind === "function" && /^(identifier|columns)$/i.test(nameOf(node.name) ?? ""))) {
      return [{ unknown: "an expression names its columns in a way that is not traced" }];
    }
    const inner = childrenOf(tree).flatMap((child) => this.#terms(child));
    const window = nameOf(fieldsOf(tree).window_name);
    if (window === undefined) return inner;
    const index = this.#windows.findIndex(({ name }) => sameName(nameOf(name) ?? "", window));
    return [...inner, ...new Reader(this.#dialect, this.#windows.slice(0, index)).#terms(this.#windows[index]?.spec)];
  }

  #joins(joins: readonly unknown[]): From | undefined {
    let left: From | undefined;
    const aliases: string[] = [];
    for (const join of joins.map(fieldsOf)) {
      const kind = nameOf(join.kind) ?? "";
      let right = this.#from(join.this);
      if ("table" in right) {
        const { table, alias = table.at(-1) } = right;
        // BigQuery's `from t, t.items` and ClickHouse's ARRAY JOIN unnest a column.
        const isColumn = table.length > 1 && aliases.some((other) => sameName(other, table[0] ?? ""));
        if (kind.endsWith("Array") || (isColumn && this.#dialect === "bigquery")) {
          right = { alias, call: "unnest", reads: [[{ name: table }]] };
        }
        aliases.push(alias ?? "");
      }
      const using = kind.startsWith("Natural") ? "natural" : namesOf(join.using);
      left = left
        ? { join: sideOf(kind), left, right, on: this.#terms([join.on, join.match_condition]), using }
        : right;
    }
    return left;
  }

  #from(tree: unknown): From {
    const [kind, node] = unwrap(tree);
    const alias = nameOf(node.alias ?? node.table_alias);
    const columns = namesOf(node.column_aliases);
    const named = { ...(alias !== undefined && { alias }), ...(columns.length > 0 && { columns }) };
    const table = pathOf(tree) ?? (kind === "table" ? this.tablePath(node) : undefined);
    if (table) return { ...named, table };
    if (QUERIES.has(kind) || kind === "values") return { ...named, query: this.query(tree) };
    switch (kind) {
      case "alias":
      case "paren":
      case "lateral":
      case "subquery":
      case "table_sample":
        return { ...this.#from(node.this), ...named };
      case "joined_table":
        return { ...(this.#joins([{ this: node.left }, ...listOf(node.joins)]) ?? { unknown: "no table" }), ...named };
      case "unpivot": {
        const into = namesOf([node.value_column, ...listOf(node.extra_value_columns)]);
        const entries = listOf(node.columns).map((entry) => this.#entry(entry));
        return { ...named, unpivot: this.#from(node.this), entries, label: nameOf(node.name_column) ?? "", into };
      }
      case "pivot":
        return { ...named, ...this.#pivot(node) };
      default: {
        const [call, terms] = [nameOf(node.name) ?? kind, this.#terms(tree)];
        // With no column among its arguments, a function can read anything: a file, or a table named by text.
        const isOverColumns = kind !== "semantic_view" && terms.some((term) => !("unknown" in term));
        if (isOverColumns || /^(unnest|explode|range|generate_series)$/i.test(call)) {
          return { ...named, call, reads: [terms], ordinality: nameOf(node.offset_alias) };
        }
        return { ...named, unknown: `what ${call}() reads is not known` };
      }
    }
  }

  #entry(tree: unknown): Expression {
    const [kind, node] = unwrap(tree);
    return this.#terms(kind === "pivot_alias" ? node.this : tree);
  }

  #pivot(node: Fields): From {
    const source = this.#from(node.this);
    if (node.unpivot) {
      const [, into] = unwrap(node.into);
      const entries = listOf(node.expressions).map((entry) => this.#entry(entry));
      const values = node.into ? namesOf(into.expressions) : ["value"];
      return { unpivot: source, entries, label: nameOf(into.this) ?? "name", into: values };
    }
    const isStandard = listOf(node.fields).length > 0;
    const keys = listOf(isStandard ? node.fields : node.expressions);
    const tests = keys.map(unwrap);
    const values = tests.map(([kind, test]) =>
      listOf(kind === "in" ? test.expressions : []).map((value) => nameOf(unwrap(value)[1].alias ?? value) ?? ""),
    );
    // Systems differ in how they spell the new columns, so only plain names are relied on.
    const isSpelled = values.every((names) => names.length > 0) && this.#dialect !== "snowflake";
    return {
      pivot: source,
      on: tests.flatMap(([kind, test], index) => this.#terms(kind === "in" ? test.this : keys[index])),
      values: isSpelled && values.length > 0 ? values : undefined,
      aggregates: listOf(isStandard ? node.expressions : node.using).map((item) => this.#item(item)),
      groups: node.group ? this.#terms(node.group) : undefined,
    };
  }
}

function sideOf(kind: string): Join["join"] {
  if (/^(Left)?(Semi|Anti)$/.test(kind)) return "filter";
  if (kind.includes("Left") || kind === "OuterApply") return "left";
  if (kind.includes("Right")) return "right";
  return /Full|Outer/.test(kind) ? "full" : "inner";
}
