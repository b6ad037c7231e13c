import { memoized } from "../../kernel/collections.ts";
import { shortHash } from "../../kernel/hash.ts";
import { fold } from "../../kernel/text.ts";
import { descendantsOf, rowMakersOf, type SelectItem, type SelectList, type ShapeNode, shaper } from "./shape.ts";

/** A query, with the names that it can see. */
interface Bound {
  readonly query: ShapeNode;
  readonly around: Surroundings;
}

interface Surroundings {
  /** What WITH has named. */
  readonly queries: ReadonlyMap<string, Relation>;
  /** The FROM clauses in reach, innermost first. */
  readonly froms: readonly (readonly FromTable[])[];
}

interface FromTable {
  readonly node: ShapeNode;
  /** Missing for a stored table. */
  readonly relation: Relation | undefined;
}

const hashOf = (...parts: unknown[]): string => shortHash(JSON.stringify(parts));
const partsOf = ({ children }: ShapeNode): ShapeNode[] => children.filter(({ naming }) => !naming?.onlyNames);

/**
 * Gives a hash that two columns share if they are computed alike, whatever they and the aliases behind them are called.
 * Each name is replaced by what it stands for. Where that is in doubt, all that it might stand for counts, so a doubt
 * hides a duplicate and never invents one.
 */
export function likener(
  root: ShapeNode,
  routines: readonly ShapeNode[],
): (column: string, keys: readonly string[]) => string {
  if (!root.select || descendantsOf(root).some(({ readsUnnamed }) => readsUnnamed)) {
    const shapeOf = shaper(root, routines);
    const shorten = memoized(shortHash);
    return (column, keys) => hashOf(shorten(shapeOf([column, ...keys])), fold(column));
  }
  const relation = new Relation({ query: root, around: { queries: new Map(), froms: [] } });
  const valueOf = (name: string): string => relation.column(fold(name)) ?? fold(name);
  return (column, keys) => hashOf(relation.rows(), valueOf(column), keys.map(valueOf).toSorted());
}

/** One query. Each hash is worked out once, however many columns and readers need it. */
class Relation {
  readonly #query: ShapeNode;
  readonly #tables: FromTable[] = [];
  readonly #inside: Surroundings;
  /** `undefined` while it is being worked out: in `sum(a) as a`, the first `a` is not the second. */
  readonly #items = new Map<SelectItem, string | undefined>();
  readonly #named = new Map<string, SelectItem>();
  #rows: string | undefined;
  #whole: string | undefined;

  constructor({ query, around }: Bound) {
    this.#query = query;
    const queries = withNamedQueries(query, around);
    for (const node of query.select ? tablesUnder(query) : []) {
      const inner = queryUnder(node);
      const own =
        inner && new Relation({ query: inner, around: { queries, froms: [[...this.#tables], ...around.froms] } });
      this.#tables.push({ node, relation: own ?? queries.get(fold(node.naming?.reads ?? "")) });
    }
    for (const item of query.select?.items.toReversed() ?? []) this.#named.set(fold(item.name ?? ""), item);
    this.#inside = { queries, froms: [this.#tables, ...around.froms] };
  }

  /** Which rows it gives, whatever their columns. */
  rows(): string {
    const query = this.#query;
    this.#rows ??= query.select ? this.#selectRows(query.select) : hashOf(query.label, this.#children(query));
    return this.#rows;
  }

  whole(): string {
    const items = this.#query.select?.items ?? [];
    this.#whole ??= hashOf(this.rows(), ...items.map((item) => [fold(item.name ?? ""), this.#item(item)]));
    return this.#whole;
  }

  /** `undefined` unless this query, or one under its star, computes a column of that name. */
  column(name: string): string | undefined {
    const item = this.#named.get(name);
    if (item) return this.#item(item);
    const passesAll = this.#query.select?.items.some(({ node }) => node.isStar);
    return passesAll ? computedIn(this.#tables, name) : undefined;
  }

  #selectRows(select: SelectList): string {
    const { keys, items, foldsToOne } = rowMakersOf(select);
    const star = (node: ShapeNode): unknown => (node.isStar ? [node.label, node.children.map(star)] : this.#hash(node));
    return hashOf(
      this.#query.naming?.bare,
      this.#children(this.#query),
      keys.map((key) => this.#hash(key, true)).toSorted(),
      items.map((item) => this.#item(item)),
      select.items.filter(({ node }) => node.isStar).map(({ node }) => star(node)),
      foldsToOne,
    );
  }

  #item(item: SelectItem): string | undefined {
    if (!this.#items.has(item)) this.#items.set(item, undefined).set(item, this.#hash(item.node, true));
    return this.#items.get(item);
  }

  #children(node: ShapeNode): string[] {
    const hashes = partsOf(node).map((child) => this.#hash(child));
    return node.naming?.commutes ? hashes.toSorted() : hashes;
  }

  #hash(node: ShapeNode, isItem = false): string {
    const { label, select, isStar, naming = {}, columns = [] } = node;
    const [only] = node.children;
    if (naming.wraps && only) return this.#hash(only);
    if (naming.column) return this.#reference(naming.column.map(fold));
    if (select || namedQueriesOf(node).length > 0) return new Relation({ query: node, around: this.#inside }).whole();
    const table = this.#tables.find((candidate) => candidate.node === node);
    if (table?.relation) return table.relation.rows();
    // The columns of USING are read in every table.
    const read = columns.filter((path) => path.length > 0).map(([name = ""]) => computedIn(this.#tables, fold(name)));
    const starred = isStar ? this.#tables.map(({ relation }) => relation?.whole()) : [];
    const unlisted = table ? undefined : this.#inside.queries.get(fold(node.table ?? ""))?.whole();
    return hashOf((isItem || table ? naming.bare : undefined) ?? label, this.#children(node), read, starred, unlisted);
  }

  #reference(path: readonly string[]): string {
    const [first = "", second, ...rest] = path;
    const { froms } = this.#inside;
    const isNamed = ({ node }: FromTable): boolean => fold(node.table ?? "") === first;
    const depth = froms.findIndex((tables) => tables.some(isNamed));
    const tables = froms[depth] ?? [];
    const relation = tables.find(isNamed)?.relation;
    if (depth >= 0 && second !== undefined) {
      const isPlain = depth === 0 && tables.length === 1;
      return hashOf(isPlain ? [] : [depth, tables.findIndex(isNamed)], relation?.column(second) ?? second, rest);
    }
    const [nearest, ...further] = froms.map((inReach) => computedIn(inReach, first));
    const alias = this.#named.get(first);
    const isOwnName = alias && unwrapped(alias.node).naming?.column?.map(fold).at(-1) === first;
    const doubts = [...(nearest ? [] : further), alias && !isOwnName && this.#item(alias), relation?.whole()];
    return hashOf(doubts.filter(Boolean), nearest ?? first, path.slice(1));
  }
}

const unwrapped = (node: ShapeNode): ShapeNode => (node.naming?.wraps ? (node.children[0] ?? node) : node);

/** How these tables compute a column of that name, if any does. */
function computedIn(tables: readonly FromTable[], name: string): string | undefined {
  const found = tables.map(({ relation }) => relation?.column(name));
  if (found.every((hash) => hash === undefined)) return undefined;
  return found.length === 1 ? found[0] : hashOf(found);
}

function namedQueriesOf({ children }: ShapeNode): ShapeNode[] {
  return children.flatMap(({ naming, children: inner }) => (naming?.onlyNames ? inner : []));
}

/** Each sees those before it. */
function withNamedQueries(node: ShapeNode, around: Surroundings): ReadonlyMap<string, Relation> {
  let { queries } = around;
  for (const named of namedQueriesOf(node)) {
    const relation = new Relation({ query: queryUnder(named) ?? named, around: { queries, froms: around.froms } });
    queries = new Map(queries).set(fold(named.naming?.defines ?? ""), relation);
  }
  return queries;
}

/** The plain SELECT that a node only encloses. */
function queryUnder(node: ShapeNode): ShapeNode | undefined {
  const [only, ...others] = partsOf(node);
  if (!only || others.length > 0) return undefined;
  return only.select ? only : only.takesWholeRows ? undefined : queryUnder(only);
}

function tablesUnder(node: ShapeNode): ShapeNode[] {
  return partsOf(node).flatMap((child) => {
    if (child.select) return [];
    return child.table !== undefined && !child.naming?.joins ? [child] : tablesUnder(child);
  });
}
