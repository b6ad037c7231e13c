import { memoized } from "../../kernel/collections.ts";
import { fold } from "../../kernel/text.ts";

/** A query's syntax in terms that no engine owns, without layout. Each engine converts its own tree to this. */
export interface ShapeNode {
  /** What the node says by itself. Nodes with equal labels and equal children mean the same. */
  readonly label: string;
  readonly children: readonly ShapeNode[];
  /** Set on a plain SELECT, whose list and groups are then not among its children. */
  readonly select?: SelectList | undefined;
  /** The columns that it reads, each with the qualifiers in front of it. */
  readonly columns?: readonly (readonly string[])[] | undefined;
  /** The name that a table goes by in a FROM clause. */
  readonly table?: string | undefined;
  readonly isStar?: boolean;
  /** Every column of a query below it counts, as under a set operation or in an expression. */
  readonly takesWholeRows?: boolean;
  /** It reaches columns by position or pattern, so that no name tells which are read. */
  readonly readsUnnamed?: boolean;
  /** A call that turns one row into several. */
  readonly makesRows?: boolean;
  /** A call known to be an aggregate. */
  readonly aggregates?: boolean;
  readonly naming?: Naming;
}

/** What it takes to see through the names that a query makes up. */
export interface Naming {
  /** The label, without the node's alias or WITH clause. */
  readonly bare?: string | undefined;
  /** The path of a reference to a column. */
  readonly column?: readonly string[] | undefined;
  /** The one-word name in a FROM clause, which WITH may have given. */
  readonly reads?: string | undefined;
  /** The name that it gives a query in a WITH clause. */
  readonly defines?: string | undefined;
  /** An alias, or a WITH clause. */
  readonly onlyNames?: boolean;
  /** It is its one child, under an alias. */
  readonly wraps?: boolean;
  readonly joins?: boolean;
  /** The order of its children does not matter. */
  readonly commutes?: boolean;
}

export interface SelectItem {
  readonly node: ShapeNode;
  /** `undefined` for an item that must always be kept. */
  readonly name: string | undefined;
}

export interface SelectList {
  readonly items: readonly SelectItem[];
  /** A number points at an item, from 1. Under `all`, whatever is no aggregate is a key. */
  readonly groups: readonly (ShapeNode | number)[] | "all";
  /** DISTINCT, or ordering by position. */
  readonly comparesRows: boolean;
}

/**
 * Gives the tree as text, without the select items that some columns cannot depend on.
 *
 * Items are matched by name alone, and kept whenever dropping them might change the rows. A doubt therefore makes
 * two definitions differ, which asks for a backfill, and never makes two different ones pass for the same.
 *
 * @param routines - The bodies of the database's own functions that the query calls.
 */
export function shaper(root: ShapeNode, routines: readonly ShapeNode[]): (columns: readonly string[]) => string {
  const nodes = descendantsOf(root);
  const tableNames = nodes.flatMap(({ table }) => (table === undefined ? [] : [fold(table)]));
  const prunable = nodes.some(({ readsUnnamed }) => readsUnnamed) ? [] : prunableSelects(root);
  const itemsOf = new Map(prunable.map((select) => [select, itemsByName(select)]));

  const foldsToOne = memoized(givesOneRow);
  const canBePruned = new Set<ShapeNode>();
  for (const node of nodes.toReversed()) {
    if ((node.select && itemsOf.has(node.select)) || allChildren(node).some((child) => canBePruned.has(child)))
      canBePruned.add(node);
  }

  /** One node as JSON. The names that it reads are added to `read`. */
  const spell = (
    { label, children, select, columns: paths = [] }: ShapeNode,
    read: Set<string>,
    keep: (select: SelectList) => readonly SelectItem[],
    spellChild: (child: ShapeNode) => string,
  ): string => {
    for (const name of paths.flatMap(namesIn)) read.add(name);
    const parts = select ? [keep(select).map(({ node }) => node), groupsOf(select), children] : [children];
    const lists = parts.map((part) => `[${part.map(spellChild).join()}]`);
    return `[${[JSON.stringify(label), ...(select ? [foldsToOne(select)] : []), ...lists].join()}]`;
  };
  // A query may have thousands of columns, which must not each walk all that is the same for them.
  const whole = memoized((top: ShapeNode) => {
    const read = new Set<string>();
    const spellAll = (node: ShapeNode): string => spell(node, read, ({ items }) => items, spellAll);
    return { text: spellAll(top), read };
  });
  const unpruned =
    canBePruned.size === 0 ? `[${[root, ...routines].map((node) => whole(node).text).join()}]` : undefined;

  return (columns) => {
    if (unpruned !== undefined) return unpruned;
    const needed = new Set(columns.map(fold));
    // `select t from t` reads a whole row, and so every column, through the name of its table.
    const needsAll = (): boolean => tableNames.some((name) => needed.has(name));
    const isNeeded = ({ name }: SelectItem): boolean =>
      name === undefined || needed.has(name) || needed.has(`${name}.`);
    const keep = (select: SelectList): readonly SelectItem[] =>
      (needsAll() ? undefined : itemsOf.get(select)?.filter(isNeeded)) ?? select.items;

    const prune = (node: ShapeNode): string => {
      if (canBePruned.has(node)) return spell(node, needed, keep, prune);
      const { text, read } = whole(node);
      for (const name of read) needed.add(name);
      return text;
    };

    for (;;) {
      const known = needed.size;
      const pruned = [root, ...routines].map(prune);
      if (needed.size === known) return `[${pruned.join()}]`;
    }
  };
}

/** In `a.b`, `a` is a table or a column. The dot keeps it from being taken for a whole row. */
function namesIn(path: readonly string[]): string[] {
  return path.map((name, index) => fold(index < path.length - 1 ? `${name}.` : name));
}

function allChildren({ children, select }: ShapeNode): readonly ShapeNode[] {
  return select ? [...select.items.map(({ node }) => node), ...groupsOf(select), ...children] : children;
}

function descendants(root: ShapeNode, childrenOf: (node: ShapeNode) => readonly ShapeNode[]): ShapeNode[] {
  const found = [root];
  for (const node of found) for (const child of childrenOf(node)) found.push(child);
  return found;
}

export function descendantsOf(root: ShapeNode): ShapeNode[] {
  return descendants(root, allChildren);
}

/** What in a select list decides which rows there are. */
export function rowMakersOf(select: SelectList): { keys: ShapeNode[]; items: SelectItem[]; foldsToOne: boolean } {
  const items = select.items.filter((item) => usesWholeRows(select) || shapesRows(select, item));
  return { keys: groupsOf(select), items, foldsToOne: givesOneRow(select) };
}

function shapesRows({ groups }: SelectList, item: SelectItem): boolean {
  return (groups === "all" && !isAggregate(item)) || ownNodes(item).some(({ makesRows }) => makesRows);
}

/** The nodes of an item itself, without those of its subqueries. */
function ownNodes({ node }: SelectItem): ShapeNode[] {
  return descendants(node, ({ select, children }) => (select ? [] : children));
}

function isAggregate(item: SelectItem): boolean {
  return ownNodes(item).some(({ aggregates }) => aggregates);
}

/** An aggregate with no groups folds all rows into one, even if nothing reads its value. */
function givesOneRow({ groups, items }: SelectList): boolean {
  return groups !== "all" && groups.length === 0 && items.some(isAggregate);
}

/** The selects whose columns are read by name only: those in FROM and WITH clauses, below plain selects. */
function prunableSelects(root: ShapeNode): SelectList[] {
  const selects: SelectList[] = [];
  let starReadWhole = false;
  const visit = (node: ShapeNode, byName: boolean): void => {
    const { select, isStar, takesWholeRows } = node;
    starReadWhole ||= isStar === true && !byName;
    const inner = byName && !takesWholeRows && !(select && usesWholeRows(select));
    if (select && inner) selects.push(select);
    for (const child of allChildren(node)) visit(child, inner);
  };
  visit(root, true);
  return starReadWhole ? [] : selects;
}

function usesWholeRows({ items, groups, comparesRows }: SelectList): boolean {
  const groupsBlindly = groups === "all" || groups.some((group) => typeof group === "number");
  return comparesRows || (groupsBlindly && items.some(({ node }) => node.isStar));
}

/** In order of name, since their order changes no value. */
function itemsByName(select: SelectList): SelectItem[] {
  const named = select.items.map(
    (item): SelectItem => ({
      node: item.node,
      name: shapesRows(select, item) || item.name === undefined ? undefined : fold(item.name),
    }),
  );
  return named.toSorted(({ name: a = "" }, { name: b = "" }) => (a < b ? -1 : Number(a > b)));
}

/** `group by 1` becomes the item that it points at, whose position may change. */
function groupsOf({ groups, items }: SelectList): ShapeNode[] {
  return (groups === "all" ? [] : groups).map((group) =>
    typeof group === "number" ? (items[group - 1]?.node ?? { label: String(group), children: [] }) : group,
  );
}
