import { groupBy, memoized } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import { sameName } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { DEFAULT_DOMAIN } from "../catalog/names.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Relation, Session } from "../engines/engine.ts";
import { loadFitted } from "../prep/pipeline.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import type { Outline, Path } from "../sql/outline.ts";
import { resolveName, tableLabel } from "../sql/resolve.ts";
import { ownRelationOf } from "../storage/holdings.ts";
import {
  attempt,
  changeBetween,
  type Database,
  liveDatabase,
  parseOutline,
  recordedDatabase,
  Untraceable,
} from "./database.ts";
import {
  declaredColumns,
  definitionKey,
  definitionNode,
  type Node,
  type Place,
  type Reader,
  type Trace,
} from "./node.ts";
import { traceNode } from "./objects.ts";
import { lastSightings, loadOutlines, loadRelationRecords, relationKey, type Sighting } from "./records.ts";
import { tableShape, tablesIn, traceQuery, unknownShape } from "./trace/query.ts";
import type { Shape } from "./trace/shape.ts";

interface Options {
  /** The step at which knowledge ends. Without it, tables and views are seen as they are now. */
  readonly upTo?: number | undefined;
  /** Parses every text again, in place of taking its stored outline. */
  readonly afresh?: boolean;
}

/** The store as a graph, for the length of one session. Nodes are traced when first asked for, and nothing is written. */
export class Lineage {
  readonly definitions: Definitions;
  readonly outline: (text: string) => Promise<Outline | Untraceable>;
  readonly trace: (node: Node) => Promise<Trace> = memoized(
    (node: Node) => this.#trace(node),
    ({ key }) => key,
  );
  readonly #database: Database;
  readonly #fitted: Reader["fitted"];
  readonly #recorded: ReadonlyMap<string, Sighting>;
  readonly #nodes = new Map<string, Node>();
  /** By relation, the definition that it is one node with. */
  readonly #owners = new Map<string, Definition>();
  /** By relation, the sources that stand on it. */
  readonly #declaredOver: ReadonlyMap<string | undefined, readonly Source[]>;

  static async open(db: Session, definitions: Definitions, { upTo, afresh }: Options = {}): Promise<Lineage> {
    const recorded = lastSightings(await loadRelationRecords(db, upTo));
    let stored: ReturnType<typeof loadOutlines> | undefined;
    const outline = async (text: string): Promise<Outline | Untraceable> =>
      (afresh ? undefined : (await (stored ??= loadOutlines(db)))(text)) ?? parseOutline(db, text);
    const fitted: Reader["fitted"] = (pipeline) => loadFitted(db, pipeline);
    return upTo === undefined
      ? new Lineage(definitions, liveDatabase(db), recorded, outline, fitted)
      : new Lineage(await definitions.knownAfter(db, upTo), recordedDatabase(db, recorded), recorded, outline, fitted);
  }

  private constructor(
    definitions: Definitions,
    database: Database,
    recorded: ReadonlyMap<string, Sighting>,
    outline: Lineage["outline"],
    fitted: Reader["fitted"],
  ) {
    this.#fitted = fitted;
    this.definitions = definitions;
    this.outline = memoized(outline);
    this.#recorded = recorded;
    this.#declaredOver = groupBy(definitions.all(SOURCE), ({ spec }) => spec.table && relationKey(spec.table));
    const own = new Map<string, Relation>();
    for (const definition of definitions.everything()) {
      const made = ownRelationOf(database.dialect, definition)?.name;
      const table = made ?? namesakeOf(definition);
      if (made) own.set(relationKey(made), made);
      if (table && (made || !this.#owners.has(relationKey(table)))) this.#owners.set(relationKey(table), definition);
    }
    // What Almanac made is known from its definition, today and in the past.
    this.#database = { ...database, relation: async (name) => own.get(relationKey(name)) ?? database.relation(name) };
  }

  /** The node of a key that a trace has given. */
  node(key: string): Node {
    return required(this.#nodes.get(key), `the node ${key}`);
  }

  async nodeOf({ id }: Pick<Definition, "id">): Promise<Node> {
    const known = this.#nodes.get(definitionKey({ id }));
    if (known) return known;
    const definition = required(this.definitions.latest(id), `definition ${id}`);
    const table = namesakeOf(definition);
    const found =
      table && this.#owners.get(relationKey(table)) === definition && (await this.#database.relation(table));
    const relation = found ? await this.#database.sight(found) : undefined;
    return this.#add({ ...definitionNode(this.definitions, definition), relation });
  }

  /** What a name in SQL means. */
  async resolve(path: Path, { definitions = this.definitions, ...scope }: Place): Promise<Node | Untraceable> {
    // A view may name its tables with their database, which can only be this one.
    const local = scope.viewSchema === undefined ? path : path.slice(-2);
    const found = await attempt(() => resolveName(this.#database, definitions, local, scope));
    if (found instanceof Untraceable) return found;
    return "definition" in found ? this.nodeOf(found.definition) : this.#relationNode(found.relation, scope.self);
  }

  /** Every definition and every view. */
  async everything(): Promise<Node[]> {
    const nodes = new Set<Node>();
    for (const definition of this.definitions.everything()) nodes.add(await this.nodeOf(definition));
    for (const view of await this.#database.views()) nodes.add(await this.#relationNode(view));
    return [...nodes];
  }

  /** Those, and the tables and files that they read. */
  async withOrigins(): Promise<Node[]> {
    const nodes = new Set(await this.everything());
    for (const node of nodes) for (const input of (await this.trace(node)).inputs) nodes.add(input);
    return [...nodes];
  }

  /** What another tool has done to it since it was last recorded, in words. */
  changeOf({ relation }: Node): string | undefined {
    return relation && changeBetween(this.#recorded.get(relationKey(relation)), relation);
  }

  /** Traces SQL that is no node of its own. */
  async read(work: (reader: Reader) => Promise<Shape>): Promise<Trace> {
    const inputs = new Set<Node>();
    const texts: string[] = [];
    const input: Reader["input"] = async (given, columns) => {
      if (given instanceof Untraceable) return unknownShape(given.reason);
      const node = given.definition ? await this.nodeOf(given.definition) : this.#add(given);
      inputs.add(node);
      return tableShape(node.key, columns ?? (await this.columnsOf(node)));
    };
    const named: Reader["named"] = async (path, place) => {
      const node = await this.resolve(path, place);
      const then =
        node instanceof Untraceable ? undefined : node.definition && place.definitions?.latest(node.definition.id);
      return input(node, then && declaredColumns(then));
    };
    const query: Reader["query"] = async (text, place, local) => {
      texts.push(text);
      const outline = await this.outline(text);
      if (outline instanceof Untraceable) return unknownShape(outline.reason);
      return traceOver(outline, async (path) => local?.(path) ?? named(path, place));
    };
    const shape = await work({
      dialect: this.#database.dialect,
      definitions: this.definitions,
      input,
      named,
      query,
      fitted: this.#fitted,
      sources: () => this.#sourcesUnder(inputs),
    });
    return { ...shape, inputs: [...inputs], texts };
  }

  #trace(node: Node): Promise<Trace> {
    return this.read((reader) => traceNode(reader, node));
  }

  async #sourcesUnder(inputs: Iterable<Node>): Promise<Source[]> {
    const sources: Source[] = [];
    const reached = new Set(inputs);
    for (const node of reached) {
      if (isA(SOURCE, node.definition)) sources.push(node.definition);
      if (node.definition || !node.relation) continue;
      sources.push(...(this.#declaredOver.get(node.key) ?? []));
      for (const input of (await this.trace(node)).inputs) reached.add(input);
    }
    return sources;
  }

  async columnsOf(node: Node): Promise<readonly string[] | undefined> {
    const { relation, definition } = node;
    if (relation || !definition) return relation?.columns?.map(({ name }) => name);
    const follows = isA(SOURCE, definition) && definition.spec.origin === "existing";
    const table = follows && definition.spec.table && (await this.#database.relation(definition.spec.table));
    const under = table && !this.#owners.has(relationKey(table)) ? await this.#relationNode(table) : undefined;
    const declared = under?.relation?.columns?.map(({ name }) => name) ?? declaredColumns(definition);
    return declared ?? (await this.trace(node)).columns.map(({ name }) => name);
  }

  async #relationNode(relation: Relation, self?: Place["self"]): Promise<Node> {
    const key = relationKey(relation);
    const owner = this.#owners.get(key);
    if (owner && owner !== self) return this.nodeOf(owner);
    const known = this.#nodes.get(key);
    if (known) return known;
    const sighting = await this.#database.sight(relation);
    const kind = sighting.definition === undefined ? "table" : "view";
    return this.#add({ key, kind, name: this.#labelOf(relation), relation: sighting });
  }

  /** With its schema where the bare name means a definition. */
  #labelOf(relation: TableName): string {
    const label = tableLabel(this.#database, relation);
    const domains = label === relation.name ? [this.definitions.domain, DEFAULT_DOMAIN] : [relation.schema];
    if (!domains.some((domain) => this.definitions.named({ domain, name: relation.name }))) return label;
    return label === relation.name ? `${relation.schema}.${relation.name}` : `${label} (in the database)`;
  }

  #add(node: Node): Node {
    if (!this.#nodes.has(node.key)) this.#nodes.set(node.key, node);
    return this.node(node.key);
  }
}

/** The table or view that a source was declared over under that same name. */
function namesakeOf(definition: Definition): TableName | undefined {
  if (!isA(SOURCE, definition) || definition.spec.origin !== "existing") return undefined;
  const { table } = definition.spec;
  return table && sameName(table.name, definition.name) ? table : undefined;
}

/** Looks up each table first, one at a time, since tracing itself does not wait. */
export async function traceOver(outline: Outline, shapeOf: (path: Path) => Promise<Shape>): Promise<Shape> {
  const shapes = new Map<string, Shape>();
  for (const path of tablesIn(outline)) shapes.set(JSON.stringify(path), await shapeOf(path));
  return traceQuery(
    outline,
    (path) => shapes.get(JSON.stringify(path)) ?? unknownShape("the SQL is nested too deeply"),
  );
}
