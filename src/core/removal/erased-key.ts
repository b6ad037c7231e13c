import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean, fold, quoteList, sameName } from "../../kernel/text.ts";
import { splitKeys } from "../browse/entity-operations.ts";
import { type Definitions } from "../catalog/definitions.ts";
import { findColumn, splitName } from "../catalog/names.ts";
import type { Dataset } from "../datasets/dataset.ts";
import { keyIndex, keyValue } from "../datasets/selection.ts";
import { stageSpine } from "../datasets/spine.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Session, Value } from "../engines/engine.ts";
import { entityOf, type Key, PROCESS, type Process } from "../processes/process.ts";
import type { Scalar } from "../schemas.ts";
import { allOf, cast, id, type Sql, sql } from "../sql/fragment.ts";
import { keyText } from "../sql/literal.ts";

/** The one key that an erasure is about, and the processes that can hold it. */
export class ErasedKey {
  /** The entity's columns, as they were written. */
  readonly columns: readonly string[];
  /** Every process whose keys include those columns, even a purged one: its training sets outlive it. */
  readonly processes: readonly Process[];
  readonly #texts: ReadonlyMap<string, string | null>;
  readonly #dialect: Dialect;
  readonly #domain: string | undefined;

  /** @param only - The one domain to look in, unless the entity's name gives one. */
  constructor(
    dialect: Dialect,
    definitions: Definitions,
    { entity, key }: { readonly entity: string; readonly key: Readonly<Record<string, Scalar>> },
    only: string | undefined,
  ) {
    const all = definitions.everDefined(PROCESS);
    const prefixed = splitName(entity, "");
    // A key column may hold a dot too.
    const { domain, name } = all.some((other) => sameName(other.domain, prefixed.domain))
      ? prefixed
      : { domain: only, name: entity };
    this.#dialect = dialect;
    this.columns = splitKeys(name);
    this.#domain = domain;
    this.processes = all.filter((process) => this.keysIn(process).length > 0);
    if (this.processes.length === 0) {
      throw new AlmanacError(
        "NOT_FOUND",
        `No process is keyed by "${entity}".${didYouMean(entity, all.map(entityOf))} See the entities with: almanac entity list`,
      );
    }
    this.#texts = textsOf(this.columns, key);
  }

  /** A process's keys for the entity's columns; none unless it has them all, and is in the domain. */
  keysIn({ domain, spec }: Process): Key[] {
    const keys = spec.keys.filter(({ name }) => this.columns.some((column) => sameName(column, name)));
    return keys.length === this.columns.length && sameName(domain, this.#domain ?? domain) ? keys : [];
  }

  /** Whether it is a spine of the domain, whose entity has the columns. */
  labelsIn({ domain, spec }: Dataset): boolean {
    const has = (column: string): boolean => spec.labelling?.entity.some((name) => sameName(name, column)) ?? false;
    return this.columns.every(has) && sameName(domain, this.#domain ?? domain);
  }

  /** The value as that key stores it; NULL, which equals nothing, where it cannot. */
  stored(key: Key): Sql {
    const type = this.#dialect.types.text;
    return keyValue(this.#dialect, { value: cast(this.#texts.get(fold(key.name)) ?? null, type), type }, key);
  }

  /** True for its rows in a process's own tables. */
  inHistoryOf(process: Process): Sql {
    const column = (key: Key): Sql => id(`k${keyIndex(process.spec.keys, key) + 1}`);
    return allOf(this.keysIn(process).map((key) => sql`${column(key)} = ${this.stored(key)}`));
  }

  /** By column, every way in which a message or a segment could spell the value. */
  async spellings(db: Session): Promise<Map<string, Set<string>>> {
    const found = new Map([...this.#texts].map(([column, text]) => [column, new Set(text === null ? [] : [text])]));
    for (const keys of this.processes.map((process) => this.keysIn(process))) {
      const [row = []] = (await db.query(sql`select ${keys.map((key) => this.stored(key))}`)).rows;
      for (const [index, value] of row.entries()) {
        if (value !== null) found.get(fold(keys[index]?.name ?? ""))?.add(spell(value));
      }
    }
    return found;
  }

  /** Refuses what a look-up would, such as a word for a key of numbers, unless some process can hold it. */
  async check(db: Session): Promise<void> {
    const { dialect } = db;
    const all = this.processes.flatMap((process) => this.keysIn(process));
    const asText = new Set(all.filter(({ type }) => dialect.kindOf(type) === "text").map(({ name }) => fold(name)));
    const columns = this.columns.map((name) => ({ name, type: dialect.types.text }));
    const select = dialect.textRows([this.columns.map((name) => this.#texts.get(fold(name)) ?? null)], this.columns);
    const keys = all.slice(0, columns.length).filter(({ name }) => !asText.has(fold(name)));
    await stageSpine(db, { columns, select }, keys, (key) => findColumn(columns, key.name, "the key"));
  }
}

export function spell(value: Value): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function textsOf(columns: readonly string[], key: Readonly<Record<string, Scalar>>): Map<string, string | null> {
  const given = new Map(Object.entries(key).map(([name, value]) => [fold(name), value]));
  if (Object.keys(key).length !== columns.length || !columns.every((column) => given.has(fold(column)))) {
    throw new AlmanacError(
      "UNKNOWN_COLUMN",
      `The key has ${quoteList(Object.keys(key)) || "no column"}. Give it exactly ${quoteList(columns)}.`,
    );
  }
  return new Map([...given].map(([name, value]) => [name, keyText(name, value)]));
}
