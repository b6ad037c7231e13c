import { groupBy } from "./collections.ts";
import { AlmanacError } from "./errors.ts";

export interface GraphShape<Node> {
  readonly keyOf: (node: Node) => string;
  /** Keys of what the node reads. Keys that are no node of the graph are ignored. */
  readonly needsOf: (node: Node) => readonly string[];
  readonly labelOf: (node: Node) => string;
}

/** Orders runs, the steps of a plan, and removals. */
export class DependencyGraph<Node> {
  readonly #shape: GraphShape<Node>;
  readonly #nodes: Map<string, Node>;
  readonly #readers: Map<string, { need: string; node: Node }[]>;

  constructor(nodes: readonly Node[], shape: GraphShape<Node>) {
    this.#shape = shape;
    this.#nodes = new Map(nodes.map((node) => [shape.keyOf(node), node]));
    const edges = nodes.flatMap((node) => [...new Set(shape.needsOf(node))].map((need) => ({ need, node })));
    this.#readers = groupBy(edges, ({ need }) => need);
  }

  /** What the node reads directly. */
  needs(node: Node): Node[] {
    return this.#shape.needsOf(node).flatMap((key) => this.#nodes.get(key) ?? []);
  }

  /** What reads the node directly. */
  readers(node: Node): Node[] {
    return (this.#readers.get(this.#shape.keyOf(node)) ?? []).map((edge) => edge.node);
  }

  /**
   * The nodes, each after all that it needs, directly or through others; otherwise in the order given.
   *
   * @throws {AlmanacError} `DEPENDENCY_CYCLE`, naming the circle.
   */
  inOrder(nodes: readonly Node[]): Node[] {
    const wanted = new Set(nodes.map(this.#shape.keyOf));
    return this.#walk(nodes, (node) => this.needs(node)).filter((node) => wanted.has(this.#shape.keyOf(node)));
  }

  /** All that the node reads, directly or through others. */
  upstream(node: Node): Node[] {
    return this.#walk([node], (other) => this.needs(other)).slice(0, -1);
  }

  /** The nodes and everything downstream of them, each before all that it needs: the order to remove them in. */
  withDependents(nodes: readonly Node[]): Node[] {
    return this.#walk(nodes, (node) => this.readers(node));
  }

  #walk(starts: readonly Node[], next: (node: Node) => Node[]): Node[] {
    const { keyOf, labelOf } = this.#shape;
    const done = new Map<string, Node>();
    const trail = new Map<string, Node>();
    const visit = (node: Node): void => {
      const key = keyOf(node);
      if (done.has(key)) return;
      if (trail.has(key)) {
        const circle = [...trail.values(), node].slice([...trail.keys()].indexOf(key)).map(labelOf);
        throw new AlmanacError(
          "DEPENDENCY_CYCLE",
          `These depend on each other in a circle: ${circle.join(" -> ")}. Nothing was changed. Remove one of the references.`,
        );
      }
      trail.set(key, node);
      next(node).forEach(visit);
      trail.delete(key);
      done.set(key, node);
    };
    starts.forEach(visit);
    return [...done.values()];
  }
}
