import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { id, raw, type Sql, sql, typeName } from "../../sql/fragment.ts";
import type { Column } from "../engine.ts";
import { asStored } from "./convert.ts";
import { storable } from "./ddl.ts";
import { failedAs } from "./driver/errors.ts";
import { type Entry, READING, type Scratch } from "./journal.ts";
import { type Path, scratchName, spellPath, stagingSchemaOf } from "./names.ts";
import { discard } from "./recovery.ts";
import type { Router } from "./router.ts";

export type Made = Scratch | Entry<Scratch>;

/** Trino's names for a query that no Iceberg table can hold as it stands. */
const NEEDS_CASTS = ["NOT_SUPPORTED", "COLUMN_TYPE_UNKNOWN", "MISSING_COLUMN_NAME", "TYPE_MISMATCH"];

/** Trino has no temporary tables. These are ordinary ones under names of the session's own, which go when it ends. */
export class Scratchpad {
  readonly #router: Router;
  readonly #made = new Set<Made>();
  #count = 0;

  constructor(router: Router) {
    this.#router = router;
  }

  /** A name for a new table, noted so that the next writer drops it if this session cannot. */
  async reserve(
    of: Scratch["of"],
    schema = stagingSchemaOf(this.#router.cluster.places),
    name = scratchName(this.#router.cluster.owner, ++this.#count),
  ): Promise<Made> {
    const { cluster, books } = this.#router;
    const path: Path = [cluster.places.catalog, schema, name];
    const task: Scratch = { kind: "scratch", of, path };
    const made = await books.journal.note(task).catch((error: unknown) => {
      // A reader needs no right to write to PostgreSQL.
      if (books.journal.lane === READING && hasCode(error, "ACCESS_DENIED", "SQL_NOT_ALLOWED")) return task;
      throw error;
    });
    this.#made.add(made);
    return made;
  }

  /** Metastores differ in the characters that they take, and only making something shows it. */
  async tryName(name: string): Promise<void> {
    const { cluster, options } = this.#router;
    const probe = await this.reserve("view", undefined, name.toLowerCase());
    try {
      await cluster.run(sql`create or replace view ${id(...probe.path)} as select 1 as n`, options);
    } catch (error) {
      if (!hasCode(error, "INVALID_SQL", "QUERY_FAILED", "IO_ERROR")) throw error;
      if ("id" in probe) await this.#router.journal?.strike(probe);
      this.forget(probe);
      throw new AlmanacError(
        "INVALID_INPUT",
        `The cluster's metastore could not keep the name "${name}". ${error.message} Choose one of letters, digits and "_".`,
        error.details,
      );
    }
    await this.drop(probe);
  }

  has(path: Path): boolean {
    return [...this.#made].some((made) => spellPath(made.path) === spellPath(path));
  }

  /** For one that a commit may have promised a place. */
  forget(made: Made): void {
    this.#made.delete(made);
  }

  async drop(made: Made): Promise<void> {
    this.#made.delete(made);
    await discard(this.#router.cluster, this.#router.journal, made);
  }

  async dropAll(): Promise<void> {
    await Promise.all([...this.#made].map((made) => this.drop(made)));
  }

  /** See `Session.stage`. Most queries need no cast, and so no statement to describe them. */
  async stage(name: string, select: Sql): Promise<number> {
    const { staged } = this.#router;
    const old = [...this.#made].find(({ path }) => path[2] === staged.get(name));
    const [{ path }] = await Promise.all([this.reserve("table"), old && this.drop(old)]);
    const count = await this.#create(path, select).catch(async (error: unknown) => {
      if (!failedAs(error, ...NEEDS_CASTS)) throw error;
      return (await this.fill(path, select)).count;
    });
    staged.set(name, path[2]);
    return count;
  }

  /** Makes a table of a query's rows, in types that Iceberg has. */
  async fill(path: Path, select: Sql): Promise<{ count: number; columns: Column[] }> {
    const { columns } = await this.#router.query(sql`select * from (${select}\n) as q limit 0`);
    const cells = columns.map((_, index) => raw(`c${index}`));
    const values = columns.map(({ name, type }, index) => sql`${asStored(raw(`c${index}`), type)} as ${id(name)}`);
    return { count: await this.#create(path, sql`select ${values} from (${select}\n) as q (${cells})`), columns };
  }

  /** An empty table, which statements know as staged. */
  async table(columns: readonly Column[]): Promise<Sql> {
    const { cluster, options, staged } = this.#router;
    const { path } = await this.reserve("table");
    const defined = storable(columns.map(({ name, type }) => sql`${id(name)} ${typeName(type)}`));
    await cluster.run(sql`create table ${id(...path)} (${defined})`, options);
    staged.set(path[2], path[2]);
    return id(path[2]);
  }

  #create(path: Path, select: Sql): Promise<number> {
    const { cluster, options } = this.#router;
    const create = sql`create table ${id(...path)} as select * from (${select}\n) as q`;
    return this.#router.send(create, async ({ text }) => (await cluster.run(text, options)).written);
  }
}
