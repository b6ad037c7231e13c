import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../../kernel/errors.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import type { Dialect } from "../dialect.ts";
import type { Client, Page, StatementOptions } from "./driver/client.ts";
import { failedAs } from "./driver/errors.ts";
import { type Path, type Places, refuseEmoji, stagingSchemaOf } from "./names.ts";
import { spellSent } from "./types.ts";

export type RunOptions = Pick<StatementOptions, "signal"> & { readonly limit?: number | undefined };

/** A query that is stopped while it commits still does. This is far longer than a commit to a metastore takes. */
const COMMIT_GRACE_SECONDS = 3;

const sourceOf = (owner: number): string => `almanac/${owner}`;

/** One session's statements on the cluster. They carry its number, by which they are found if it dies. */
export class Cluster {
  readonly places: Places;
  readonly dialect: Dialect;
  readonly owner: number;
  readonly #client: Client;

  constructor(client: Client, places: Places, dialect: Dialect, owner: number) {
    this.#client = client;
    this.places = places;
    this.dialect = dialect;
    this.owner = owner;
  }

  as(owner: number): Cluster {
    return new Cluster(this.#client, this.places, this.dialect, owner);
  }

  async run(statement: Sql | string, options: RunOptions = {}): Promise<Page> {
    const text = typeof statement === "string" ? statement : statement.render(this.dialect);
    return withOurTypes(await this.#client.run(text, { ...options, ...this.#identity }));
  }

  async *pages(text: string, options: RunOptions): AsyncGenerator<Page> {
    for await (const page of this.#client.pages(text, { ...options, ...this.#identity })) yield withOurTypes(page);
  }

  /** Runs a query, and gives every table and view that it names, inside views too. None where the cluster does not say. */
  async readBy(select: Sql, options: RunOptions): Promise<Path[]> {
    const { query } = await this.run(select, options);
    const tables = await this.#client.referencedBy(query, options.signal);
    return tables.map(({ catalog, schema, table }) => [catalog, schema, table]);
  }

  /** IF NOT EXISTS still needs the right to create one, which a user whose schemas were made for them may lack. */
  async ensureSchema(schema: string, options: RunOptions): Promise<void> {
    refuseEmoji(schema);
    await this.run(sql`create schema if not exists ${id(schema)}`, options).catch(async (error: unknown) => {
      if (!hasCode(error, "ACCESS_DENIED")) throw error;
      const found = sql`select 1 from information_schema.schemata where schema_name = ${schema.toLowerCase()}`;
      if ((await this.run(found, options)).rows.length === 0) throw error;
    });
  }

  /** Ends what a session left running. A query outlives its client by minutes, and would commit behind the next writer. */
  async fence(owner: number, { signal }: RunOptions): Promise<void> {
    const unsettled = sql`select query_id, state in ('FINISHED', 'FAILED') from system.runtime.queries
      where source = ${sourceOf(owner)} and state <> 'FINISHED'
        and ("end" is null or "end" > current_timestamp - interval ${String(COMMIT_GRACE_SECONDS)} second)`;
    const run = (statement: Sql): Promise<Page> => this.#client.run(statement.render(this.dialect), { signal });
    for (let { rows } = await run(unsettled); rows.length > 0; { rows } = await run(unsettled)) {
      for (const [query] of rows.filter(([, isOver]) => !isOver)) {
        const kill = sql`call system.runtime.kill_query(${query as string}, 'The program that sent it is gone.')`;
        await run(kill).catch((error: unknown) => {
          // It has just ended by itself.
          if (!failedAs(error, "NOT_FOUND", "NOT_SUPPORTED", "INVALID_PROCEDURE_ARGUMENT")) throw error;
        });
      }
      await sleep(1000);
    }
  }

  /** A staged table is named without its schema. */
  get #identity(): StatementOptions {
    return { source: sourceOf(this.owner), schema: stagingSchemaOf(this.places) };
  }
}

function withOurTypes(page: Page): Page {
  return { ...page, columns: page.columns.map(({ name, type }) => ({ name, type: spellSent(type) })) };
}
