import { uniqueBy } from "../../../kernel/collections.ts";
import { id, raw, type Sql, sql } from "../../sql/fragment.ts";
import type { TableName } from "../dialect.ts";
import type { Constraints, Relation, Value } from "../engine.ts";
import { failedAs } from "./driver/errors.ts";
import { catalogSchemaOf, isInternal, nameAt, type Path, pathOf, spellPath } from "./names.ts";
import type { Router } from "./router.ts";
import type { Scratchpad } from "./scratch.ts";
import { namedInFull } from "./view-names.ts";

type Stored = { readonly definition?: string } | undefined;

/** The cluster's tables and views, as one session sees them. Each look costs a statement, so answers are kept. */
export class Relations {
  readonly #router: Router;
  readonly #scratchpad: Scratchpad;
  readonly #stored = new Map<string, Stored>();
  readonly #inFull = new Map<string, string>();
  readonly #schemas = new Set<string>();

  constructor(router: Router, scratchpad: Scratchpad) {
    this.#router = router;
    this.#scratchpad = scratchpad;
  }

  /** After the session has itself moved or dropped something. */
  forget(): void {
    this.#stored.clear();
    this.#inFull.clear();
  }

  async ensureSchema(schema: string): Promise<void> {
    if (!this.#schemas.has(schema)) await this.#router.cluster.ensureSchema(schema, this.#router.options);
    this.#schemas.add(schema);
  }

  async find(name: TableName): Promise<Relation | undefined> {
    const router = this.#router;
    const { places } = router.cluster;
    if (router.isBookkeeping(name)) {
      const { session } = router.books;
      return (await session.relation({ schema: session.dialect.catalogSchema, name: name.name })) && name;
    }
    const path = pathOf(places, name);
    const isOurs = path[0] === places.catalog && path[1] === catalogSchemaOf(places);
    if (path.some((part) => part === "" || /[$\0]/.test(part)) || (isInternal(places, path) && !isOurs))
      return undefined;
    // A commit may take the table away while it is looked for, to put another in its place.
    return (await this.#follow(name, path)) ?? this.#follow(name, path);
  }

  async #follow(name: TableName, path: Path): Promise<Relation | undefined> {
    const router = this.#router;
    const { places } = router.cluster;
    await router.refresh();
    const found = router.find(name);
    if (found.kind === "dropped") return undefined;
    if (found.kind === "view") return { ...nameAt(places, path), definition: found.select };
    const isMoving = spellPath(found.path) !== spellPath(path);
    const stored = isMoving && isInternal(places, found.path) ? {} : await this.#lookUp(found.path);
    return stored && { ...nameAt(places, path), ...stored };
  }

  async inFull(view: TableName, definition: string): Promise<string> {
    const found = this.#router.find(view);
    // One that the cluster has yet to get is our own.
    if (found.kind !== "stored") return definition;
    const { cluster, options } = this.#router;
    const key = `${spellPath(found.path)} ${definition}`;
    const text = this.#inFull.get(key) ?? (await namedInFull(cluster, found.path, definition, options));
    this.#inFull.set(key, text);
    return text;
  }

  /** Only the store's catalog is listed: another may be slow to ask, or out of reach. */
  async list(of: "tables" | "views"): Promise<Relation[]> {
    const router = this.#router;
    const { places } = router.cluster;
    await router.refresh();
    const definition = of === "views" ? sql`view_definition` : sql`null`;
    const rows = await this.#rows(
      sql`select table_schema, table_name, ${definition} from information_schema.${raw(of)}`,
    );
    const changing = new Set(router.changing.map(spellPath));
    const relations: Relation[] = [];
    for (const [schema, name, text] of rows) {
      const path: Path = [places.catalog, schema as string, name as string];
      if (
        isInternal(places, path) ||
        changing.has(spellPath(path)) ||
        router.find(nameAt(places, path)).kind === "dropped"
      )
        continue;
      relations.push({ ...nameAt(places, path), ...withDefinition(text) });
    }
    for (const path of uniqueBy(router.changing, spellPath).filter((one) => !isInternal(places, one))) {
      const found = await this.find(nameAt(places, path));
      if (found && (of === "tables" || found.definition !== undefined)) relations.push(found);
    }
    return relations.toSorted((a, b) => (`${a.schema}\0${a.name}` < `${b.schema}\0${b.name}` ? -1 : 1));
  }

  /** Trino keeps no record of what a view reads, so this goes by the names in its text. */
  async viewsOver(tables: readonly TableName[]): Promise<TableName[]> {
    if (tables.length === 0) return [];
    const { places } = this.#router.cluster;
    const wanted = new Set(tables.map((name) => pathOf(places, name).slice(1).join(".")));
    const reads = (text: string): boolean =>
      [
        ...text
          .toLowerCase()
          .replaceAll(/("[^"]*")|'[^']*'/g, "$1")
          .replaceAll('"', "")
          .matchAll(/(?<![\p{L}\d_])(?=([\p{L}\d_]+\.[\p{L}\d_]+))/gu),
      ].some(([, name = ""]) => wanted.has(name));
    const views = await this.list("views");
    return views.filter(({ definition = "" }) => reads(definition)).map(({ schema, name }) => ({ schema, name }));
  }

  /** Trino lays a view's query out anew, and only making one shows how. */
  async viewDefinition(select: Sql): Promise<string> {
    const { cluster, options } = this.#router;
    const probe = await this.#scratchpad.reserve("view");
    await cluster.run(sql`create view ${id(...probe.path)} as ${select}`, options);
    const found = await this.#lookUp(probe.path);
    await this.#scratchpad.drop(probe);
    return found?.definition ?? "";
  }

  /** Iceberg has no keys. */
  async constraints(name: TableName): Promise<Constraints> {
    const [catalog, schema, table] = pathOf(this.#router.cluster.places, name);
    const rows = await this.#rows(sql`select column_name from ${id(catalog)}.information_schema.columns
      where table_schema = ${schema} and table_name = ${table} and is_nullable = 'NO' order by ordinal_position`);
    return { notNull: rows.map(([column]) => column as string), uniqueKeys: [] };
  }

  async #lookUp(path: Path): Promise<Stored> {
    const [[catalog, schema, name], key] = [path, spellPath(path)];
    if (this.#stored.has(key)) return this.#stored.get(key);
    const ask = async (column: string, of: string): Promise<Value | undefined> =>
      (
        await this.#rows(sql`select ${raw(column)} from ${id(catalog)}.information_schema.${raw(of)}
          where table_schema = ${schema} and table_name = ${name}`)
      )[0]?.[0];
    const type = await ask("table_type", "tables").catch((error: unknown) => {
      if (catalog === this.#router.cluster.places.catalog || !failedAs(error, "CATALOG_NOT_FOUND")) throw error;
    });
    const stored =
      type === undefined ? undefined : withDefinition(type === "VIEW" && (await ask("view_definition", "views")));
    this.#stored.set(key, stored);
    return stored;
  }

  async #rows(select: Sql): Promise<Value[][]> {
    return (await this.#router.cluster.run(select, this.#router.options)).rows;
  }
}

function withDefinition(text: Value | undefined): { definition?: string } {
  return typeof text === "string" ? { definition: text.trim() } : {};
}
