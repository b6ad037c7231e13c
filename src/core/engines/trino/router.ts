import { AlmanacError, hasCode, required } from "../../../kernel/errors.ts";
import { didYouMean } from "../../../kernel/text.ts";
import type { Script } from "../../rehearsal/script.ts";
import { cast, id, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import type { Dialect, TableName } from "../dialect.ts";
import type { Column, ResultSet, Session } from "../engine.ts";
import type { Cluster, RunOptions } from "./cluster.ts";
import { failedAs } from "./driver/errors.ts";
import { isRedo, type Journal, type Task } from "./journal.ts";
import { isBookkeeping, type Path, pathOf, spellPath } from "./names.ts";
import { respell, spellingsOf } from "./spellings.ts";
import { TYPES } from "./types.ts";
import { type Found, follow, type Pending } from "./whereabouts.ts";

/** How many of a query's tables are searched for a misspelled column. Each costs a statement. */
const MOST_ASKED = 8;

/** A store's side in PostgreSQL, for the length of one session. */
export interface Books {
  readonly session: Session;
  readonly journal: Journal;
}

export interface RouterParts {
  readonly cluster: Cluster;
  /** Or why there are none. The cluster's own tables can be read without. */
  readonly books: Books | Error;
  readonly signal: AbortSignal | undefined;
  readonly rehearsal: Script | undefined;
}

/** What a transaction has changed, and only its own session sees. */
export class Changes {
  readonly pending: Pending[] = [];
  /** Tables of the bookkeeping, whose new rows the cluster's connector cannot see. */
  readonly written = new Set<string>();
  /** In a rehearsal: the tables whose writes were only printed. */
  readonly skipped = new Set<string>();
}

/** A statement as the cluster would get it. */
export interface Rendered {
  readonly text: string;
  /** In the order of the text. A staged one has the name by which it is known to its session. */
  readonly tables: readonly (TableName | string)[];
}

/** Sends each statement to where its tables are, and names each table as this session is to see it. */
export class Router {
  readonly cluster: Cluster;
  readonly options: RunOptions;
  readonly rehearsal: Script | undefined;
  /** By the name that statements give them, the tables of the staging schema. */
  readonly staged = new Map<string, string>();
  changes: Changes | undefined;
  readonly #books: Books | Error;
  /** The journal, as last read. */
  #unsettled: readonly Task[] = [];

  constructor({ cluster, books, signal, rehearsal }: RouterParts) {
    this.cluster = cluster;
    this.options = { signal };
    this.rehearsal = rehearsal;
    this.#books = books;
  }

  get books(): Books {
    if (this.#books instanceof Error) throw this.#books;
    return this.#books;
  }

  /** `undefined` where there is no store. */
  get journal(): Journal | undefined {
    return this.#books instanceof Error ? undefined : this.#books.journal;
  }

  isBookkeeping = (name: TableName | string): name is TableName =>
    typeof name !== "string" && isBookkeeping(this.cluster.places, name);

  /** The statement for PostgreSQL, if it names the bookkeeping and nothing else. */
  forBooks(statement: Sql): Sql | undefined {
    const { tables } = this.#render(statement, new Map());
    return tables.length > 0 && tables.every(this.isBookkeeping) ? this.inPostgres(statement) : undefined;
  }

  inPostgres(statement: Sql): Sql {
    const { dialect } = this.books.session;
    return raw(
      statement.render({
        ...dialect,
        table: ({ name }) => dialect.table({ schema: dialect.catalogSchema, name }),
        spellType: (type) => (type === TYPES.float ? dialect.types.float : type),
      }),
    );
  }

  /** What the cluster would be sent. Writing it out for no one costs no statement. */
  sketch(statement: Sql): Rendered {
    return this.#render(statement, new Map());
  }

  /** @param target - A table that the statement only writes to. */
  async forCluster(statement: Sql, target?: TableName): Promise<Rendered> {
    await this.refresh();
    return this.#ready(statement, target);
  }

  async query(select: Sql, { limit, signal = this.options.signal }: RunOptions = {}): Promise<ResultSet> {
    return this.send(select, async ({ text, tables }) => {
      const { columns, rows } = await this.cluster.run(text, { limit, signal }).catch(async (error: unknown) => {
        throw failedAs(error, "COLUMN_NOT_FOUND") ? await this.#withSuggestion(error, tables) : error;
      });
      return { columns: await this.respell(columns, { text, tables }), rows };
    });
  }

  /** For a statement that is safe to repeat. It is, if a table was renamed under it by a write that has committed. */
  async send<T>(statement: Sql, send: (rendered: Rendered) => Promise<T>): Promise<T> {
    await this.refresh();
    for (let guessed = false; ; ) {
      const rendered = await this.#ready(statement);
      try {
        return await send(rendered);
      } catch (error) {
        if (!failedAs(error, "TABLE_NOT_FOUND") && !hasCode(error, "IO_ERROR")) throw error;
        const before = JSON.stringify(this.#unsettled.filter(isRedo));
        await this.refresh();
        const next = this.#unsettled.filter(isRedo);
        if (guessed || (next.length === 0 && before === "[]")) throw error;
        // The first may have been done, and not yet struck out.
        guessed = JSON.stringify(next) === before;
        if (guessed) this.#unsettled = this.#unsettled.filter((task) => task !== next[0]);
      }
    }
  }

  async respell(columns: readonly Column[], { text, tables }: Rendered): Promise<Column[]> {
    if (!this.journal) return [...columns];
    const paths = tables.flatMap((name) => (typeof name === "string" ? [] : [pathOf(this.cluster.places, name)]));
    return respell(columns, await spellingsOf(this.books.session, paths), text);
  }

  /** Reads the journal again. A transaction sees its own writes. */
  async refresh(): Promise<void> {
    const entries = (await this.journal?.entries()) ?? [];
    const isOwn = (owner: number): boolean => this.changes !== undefined && owner === this.cluster.owner;
    this.#unsettled = entries.filter(({ kind, owner }) => kind !== "scratch" && !isOwn(owner));
  }

  find(name: TableName): Found {
    return follow(pathOf(this.cluster.places, name), [...this.#unsettled, ...(this.changes?.pending ?? [])]);
  }

  /** Names that changes not yet in Iceberg are about. */
  get changing(): Path[] {
    const tasks = [...this.#unsettled.filter(isRedo), ...(this.changes?.pending ?? [])];
    return tasks.map((task) => (task.kind === "move" ? task.to : task.path));
  }

  /** The cluster names an unknown column, but none that was meant. */
  async #withSuggestion(error: AlmanacError, tables: Rendered["tables"]): Promise<AlmanacError> {
    const [, name] = /^Column '(.+)' cannot be resolved/s.exec(error.message) ?? [];
    if (name === undefined) return error;
    const { dialect } = this.cluster;
    const theirs = tables.flatMap((one) =>
      typeof one === "string" || one.schema === dialect.catalogSchema ? [] : dialect.table(one),
    );
    const known: string[] = [];
    for (const from of [...new Set(theirs)].slice(0, MOST_ASKED)) {
      const found = await this.cluster.run(`select * from ${from} limit 0`, this.options).catch(() => undefined);
      known.push(...(found?.columns ?? []).map((column) => column.name));
    }
    const message = error.message.replace(`'${name}'`, () => `"${name}"`) + didYouMean(name, known);
    return new AlmanacError(error.code, message, error.details);
  }

  async #ready(statement: Sql, target?: TableName): Promise<Rendered> {
    const first = this.#render(statement, new Map());
    const inline = new Map<string, Sql>();
    for (const [nth, name] of first.tables.entries()) {
      if (typeof name === "string" || (nth === 0 && target)) continue;
      if (this.changes?.skipped.has(spellPath(pathOf(this.cluster.places, name))))
        required(this.rehearsal, "a rehearsal").stop(`What follows reads what it would have written to ${name.name}.`);
      if (this.isBookkeeping(name) && this.changes?.written.has(name.name) && !inline.has(name.name))
        inline.set(name.name, await this.#rowsOf(name));
    }
    return inline.size === 0 ? first : this.#render(statement, inline);
  }

  #render(statement: Sql, inline: ReadonlyMap<string, Sql>): Rendered {
    const plain = this.cluster.dialect;
    const tables: (TableName | string)[] = [];
    const dialect: Dialect = {
      ...plain,
      quote: (name) => {
        const staged = this.staged.get(name);
        if (staged !== undefined) tables.push(name);
        return plain.quote(staged ?? name);
      },
      table: (name) => {
        tables.push(name);
        const rows = this.isBookkeeping(name) ? inline.get(name.name) : undefined;
        if (rows) return `(${rows.render(plain)})`;
        const found = this.find(name);
        if (found.kind === "view") return `(${found.rows?.render(dialect) ?? found.select}\n)`;
        if (found.kind === "dropped") return plain.table({ ...name, name: `${name.name} (dropped)` });
        return spellPath(found.path) + (found.snapshot === undefined ? "" : ` for version as of ${found.snapshot}`);
      },
    };
    return { text: statement.render(dialect), tables };
  }

  /** A table of the bookkeeping as this transaction has it, written out. */
  async #rowsOf(name: TableName): Promise<Sql> {
    const { dialect } = this.cluster;
    const { session } = this.books;
    const { columns, rows } = await session.query(this.inPostgres(sql`select * from ${table(name)}`));
    const values = columns.map(({ name: column, type }) => {
      const kind = session.dialect.kindOf(type);
      const ours = kind === "integer" || kind === "float" || kind === "date" || kind === "timestamp" ? kind : "text";
      return sql`${cast(dialect.convert(id(column), TYPES.text, TYPES[ours]), TYPES[ours])} as ${id(column)}`;
    });
    const cells = rows.map((row) => row.map((cell) => (cell === null ? null : `${cell as string | number}`)));
    const names = columns.map((column) => column.name);
    return sql`select ${values} from (${dialect.textRows(cells, names)}) as given`;
  }
}
