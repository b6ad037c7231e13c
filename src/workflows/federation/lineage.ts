import type { lineageImpact } from "../../core/lineage/impact.ts";
import { toMermaid } from "../../core/lineage/mermaid.ts";
import type { Node } from "../../core/lineage/node.ts";
import type { lineageShow } from "../../core/lineage/show.ts";
import { dotted } from "../../core/lineage/spot.ts";
import type { Spot } from "../../core/lineage/walk.ts";
import { uniqueBy } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import type { OutputOf } from "../../kernel/operation.ts";
import { doubleQuoted } from "../../kernel/text.ts";
import { askEach } from "./attached-store.ts";
import type { Fields } from "./names.ts";
import { type Member, type Start, startOf, type Table, tablesOf } from "./shared-tables.ts";
import { type SpanningCall, withWarnings } from "./span.ts";

type Graph = OutputOf<typeof lineageShow>;
type Impact = OutputOf<typeof lineageImpact>;
type End = { readonly name: string; readonly column?: string | undefined };
type Direction = "upstream" | "downstream";

const distinct = <T>(items: readonly T[]): T[] => uniqueBy(items, (item) => JSON.stringify(item));
const spotName = ({ path }: Table, column: string | undefined): string => dotted(path, column && doubleQuoted(column));
const namesOf = (nodes: readonly { readonly name: string }[]): string[] => nodes.map(({ name }) => name);

/** One store's graph, grown by those of the others at each table that it reaches. */
class JoinedGraph {
  readonly graph: Graph;
  readonly #members: readonly Member[];
  readonly #input: Fields;
  /** By its path, the node that stands for each table. */
  readonly #nodeFor = new Map<string, string>();
  readonly #asked = new Set<string>();

  constructor({ result, members }: Start, input: Fields) {
    this.graph = structuredClone(result) as Graph;
    this.#members = members;
    this.#input = input;
  }

  /** @param base - How many steps from the start the part begins. */
  async follow(from: Member, part: Graph, tables: Map<string, Table>, direction: Direction, base = 0): Promise<void> {
    const reached = part.nodes.flatMap(({ name, depth, direction: side }) => {
      const table = tables.get(name);
      if (!table || (side !== direction && side !== "self")) return [];
      if (!this.#nodeFor.has(table.path)) this.#nodeFor.set(table.path, name);
      return columnsAt(part, name).map((column) => ({ name: spotName(table, column), depth: base + depth }));
    });
    for (const { name } of reached) this.#isNew(from, direction, name);
    for (const { name, depth } of reached) {
      const left = Number(this.#input.depth ?? Infinity) - depth;
      const others = left < 1 ? [] : this.#members.filter((member) => this.#isNew(member, direction, name));
      const changes = { name, direction, depth: Number.isFinite(left) ? left : undefined, format: "json" };
      const { answers, warnings } = await askEach(others, async (member) => {
        const theirs = (await member.run({ ...changes, columns: this.graph.columns !== undefined })) as Graph;
        return { member, theirs, found: await tablesOf(member, namesOf(theirs.nodes), this.#input.domain) };
      });
      this.graph.warnings.push(...warnings);
      for (const { member, theirs, found } of answers.map(({ result }) => result)) {
        await this.follow(member, theirs, found, direction, this.#add(theirs, found, direction, depth));
      }
    }
  }

  #isNew({ name: store }: Member, direction: Direction, name: string): boolean {
    const key = [store, direction, name].join("\0");
    return !this.#asked.has(key) && Boolean(this.#asked.add(key));
  }

  /**
   * A table that is in the graph already stays one node. What another store has defined on it is a node beside it, where
   * that lies in the direction of the walk: a source that reads it, or the dataset that makes it. Gives the part's depth.
   */
  #add(part: Graph, tables: Map<string, Table>, direction: Direction, depth: number): number {
    const { graph } = this;
    const same = new Map<string, string>();
    let base = depth;
    for (const node of part.nodes.toSorted((a, b) => a.depth - b.depth)) {
      const table = tables.get(node.name);
      const known = table && this.#nodeFor.get(table.path);
      if (table && known !== undefined && known !== node.name) {
        if (node.version === undefined || table.made !== (direction === "upstream")) {
          same.set(node.name, known);
          continue;
        }
        const [from, to] = table.made ? [node.name, known] : [known, node.name];
        graph.edges.push({ from, to });
        for (const column of columnsAt(part, node.name, true)) {
          if (column !== undefined)
            graph.columns?.push({ from: { name: from, column }, to: { name: to, column }, role: "value" });
        }
        if (node.depth === 0) base += 1;
      }
      if (base + node.depth <= Number(this.#input.depth ?? Infinity))
        graph.nodes.push({ ...node, direction, depth: base + node.depth });
    }
    const nameOf = (name: string): string => same.get(name) ?? name;
    const endOf = (end: End): End => ({ ...end, name: nameOf(end.name) });
    graph.edges.push(...part.edges.map(({ from, to }) => ({ from: nameOf(from), to: nameOf(to) })));
    graph.columns?.push(
      ...(part.columns ?? []).map(({ from, to, role }) => ({ from: endOf(from), to: endOf(to), role })),
    );
    graph.unknown.push(...part.unknown.map((gap) => ({ ...gap, name: nameOf(gap.name) })));
    return base;
  }

  finish(): Graph {
    const { graph } = this;
    const place = ({ direction, depth }: Graph["nodes"][number]): number => (direction === "upstream" ? -depth : depth);
    const nodes = uniqueBy(graph.nodes, ({ name }) => name).toSorted((a, b) => place(a) - place(b));
    const shown = new Set(namesOf(nodes));
    return {
      ...graph,
      nodes,
      edges: distinct(graph.edges).filter(({ from, to }) => shown.has(from) && shown.has(to)),
      columns:
        graph.columns && distinct(graph.columns).filter(({ from, to }) => shown.has(from.name) && shown.has(to.name)),
      unknown: distinct(graph.unknown).filter(({ name }) => shown.has(name)),
      warnings: distinct(graph.warnings),
    };
  }
}

/** The columns of a node that a graph passes through; or just `undefined`, where it follows whole nodes. */
function columnsAt(graph: Graph, name: string, always = false): (string | undefined)[] {
  if (graph.column === undefined && !always) return [undefined];
  const ends: Partial<End>[] = [graph, ...(graph.columns ?? []).flatMap(({ from, to }) => [from, to])];
  return [...new Set(ends.flatMap((end) => (end.name === name ? (end.column ?? []) : [])))];
}

function mermaidOf({ nodes, edges, columns, unknown }: Graph): string {
  const byName = new Map(nodes.map(({ name, kind }): [string, Node] => [name, { key: name, kind, name }]));
  const nodeOf = (name: string): Node => required(byName.get(name), `the node ${name}`);
  const spotOf = ({ name, column }: End): Spot => ({ node: nodeOf(name), column });
  const walk = {
    nodes: new Map(nodes.map(({ name, depth }) => [nodeOf(name), depth])),
    links: edges.map(({ from, to }) => ({ from: nodeOf(from), to: nodeOf(to) })),
    edges: (columns ?? []).map(({ from, to, role }) => ({ from: spotOf(from), to: spotOf(to), role })),
    gaps: unknown.map((gap) => ({ ...spotOf(gap), reason: gap.reason })),
  };
  return toMermaid(walk, columns !== undefined);
}

export async function spanLineage(call: SpanningCall): Promise<Fields> {
  const { operation, input, context } = call;
  if (input.name === undefined) return operation.run(input, context);
  const start = await startOf(call);
  const { home, members, warnings } = start;
  const own = start.result as Graph;
  if (members.length < 2 && home.name === "") return withWarnings(own, warnings);
  const joined = new JoinedGraph(start, input);
  if (members.length > 1) {
    const tables = await tablesOf(home, namesOf(own.nodes), input.domain);
    for (const direction of ["upstream", "downstream"] as const) {
      if (input.direction === "both" || input.direction === direction)
        await joined.follow(home, own, tables, direction);
    }
  }
  const graph = joined.finish();
  if (graph.openlineage && graph.nodes.length > own.nodes.length) {
    warnings.push("The OpenLineage events leave out what is in other stores. Ask each store for its own.");
  }
  return withWarnings({ ...graph, mermaid: graph.mermaid && mermaidOf(graph) }, warnings);
}

/** Adds what other stores would lose with the table itself, and with each table or view that breaks. */
export async function spanImpact(call: SpanningCall): Promise<Fields> {
  const { result, home, members, warnings } = await startOf(call);
  const impact = result as Impact;
  if (members.length < 2) return withWarnings(impact, warnings);
  const lost: End[] = [impact, ...impact.affected.filter(({ effect }) => effect === "breaks")];
  const tables = await tablesOf(home, namesOf(lost), call.input.domain);
  const affected = [...impact.affected];
  const unknown = [...impact.unknown];
  const others = members.filter((member) => member !== home);
  for (const { name, column } of lost) {
    const table = tables.get(name);
    if (!table) continue;
    const found = await askEach(others, (member) => member.run({ name: spotName(table, column) }) as Promise<Impact>);
    warnings.push(...found.warnings);
    for (const { result: theirs } of found.answers) {
      if (theirs.kind === "source") {
        const [effect, columns] = column === undefined ? (["breaks", []] as const) : (["changes", [column]] as const);
        const reason = `It is declared over "${name}".`;
        affected.push({
          name: theirs.name,
          kind: "source",
          effect,
          columns: [...columns],
          rows: column === undefined,
          reason,
        });
      }
      // Every store in a database sees all of its views, so those are listed already.
      affected.push(...theirs.affected.filter(({ kind }) => kind !== "view"));
      unknown.push(...theirs.unknown);
    }
  }
  return withWarnings(
    { ...impact, affected: uniqueBy(affected, ({ name }) => name), unknown: distinct(unknown) },
    warnings,
  );
}
