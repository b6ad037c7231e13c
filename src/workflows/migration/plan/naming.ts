import type { Definitions } from "../../../core/catalog/definitions.ts";
import { checkNewName, DEFAULT_DOMAIN, type QualifiedName, splitName } from "../../../core/catalog/names.ts";
import type { Dialect, TableName } from "../../../core/engines/dialect.ts";
import type { QueryText, Session, Span } from "../../../core/engines/engine.ts";
import { relationKey } from "../../../core/lineage/records.ts";
import { Sql } from "../../../core/sql/fragment.ts";
import { AlmanacError } from "../../../kernel/errors.ts";
import { didYouMean, fold, sameName } from "../../../kernel/text.ts";
import { type Part, pathKey } from "./survey.ts";

interface Side {
  readonly dialect: Dialect;
  readonly definitions: Definitions;
}

const domainsOf = ({ definitions }: Side): string[] => [
  ...new Set([DEFAULT_DOMAIN, ...definitions.unpurged().map(({ domain }) => domain)]),
];

/** What the origin's domains, objects and tables are called in the target. */
export class Naming {
  readonly #origin: Side;
  readonly #target: Side;
  readonly #originDomains: readonly string[];
  readonly #targetDomains: readonly string[];
  readonly #renames: ReadonlyMap<string, string>;
  readonly #mapped = new Map<string, TableName>();

  constructor(origin: Side, target: Side, renames: Readonly<Record<string, string>> = {}) {
    [this.#origin, this.#target] = [origin, target];
    [this.#originDomains, this.#targetDomains] = [domainsOf(origin), domainsOf(target)];
    for (const [from, to] of Object.entries(renames)) {
      checkNewName({ domain: to, name: to });
      if (this.#originDomains.some((domain) => sameName(domain, from))) continue;
      throw new AlmanacError(
        "NOT_FOUND",
        `The origin has no domain "${from}".${didYouMean(from, this.#originDomains)}`,
      );
    }
    this.#renames = new Map(Object.entries(renames).map(([from, to]) => [fold(from), to]));
  }

  get renames(): boolean {
    return this.#renames.size > 0;
  }

  domain(from: string): string {
    const wanted = this.#renames.get(fold(from)) ?? from;
    return this.#targetDomains.find((domain) => sameName(domain, wanted)) ?? wanted;
  }

  name({ domain, name }: QualifiedName): QualifiedName {
    return { domain: this.domain(domain), name };
  }

  /** For a name that a spec holds as text. A bare one stays bare, since it moves with its owner. */
  written(text: string): string {
    const { domain, name } = splitName(text, "");
    return domain === "" ? text : `${this.domain(domain)}.${name}`;
  }

  /** Has a table of the target stand for one of the origin. */
  map(from: TableName, to: TableName): void {
    this.#mapped.set(relationKey(from), to);
  }

  isMapped(from: TableName): boolean {
    return this.#mapped.has(relationKey(from));
  }

  /** A table in a domain's schema moves with the domain. Any other keeps its schema. */
  table(from: TableName): TableName {
    const domain = this.#domainOf(from.schema);
    const schema = domain === undefined ? from.schema : this.#target.dialect.schemaOf(this.domain(domain));
    return this.#mapped.get(relationKey(from)) ?? { schema, name: from.name };
  }

  #domainOf(schema: string): string | undefined {
    const { dialect } = this.#origin;
    if (sameName(schema, dialect.defaultSchema)) return DEFAULT_DOMAIN;
    return this.#originDomains.find((domain) => sameName(dialect.schemaOf(domain), schema));
  }

  /** The path by which a part must name in the target what it named so in the origin; the same one if that will do. */
  path(part: Part, path: readonly string[]): readonly string[] {
    const read = part.reads.get(pathKey(this.#origin.dialect.shortPath?.(path) ?? path));
    if (!read) return path;
    const from = "relation" in read ? this.#domainOf(read.relation.schema) : read.definition.domain;
    const { name } = "relation" in read ? read.relation : read.definition;
    if ("relation" in read && (part.relation || from === undefined || this.isMapped(read.relation))) {
      const place = this.table(read.relation);
      return [place.schema, place.name];
    }
    const to = this.domain(from ?? DEFAULT_DOMAIN);
    const reachable = path.length > 1 ? [to] : [DEFAULT_DOMAIN, this.domain(part.definition?.domain ?? "")];
    const stays = reachable.some((domain) => sameName(domain, path.at(-2) ?? to));
    return stays ? path : [to, name];
  }

  /** Edits the table names in SQL that the target can parse, and nothing else of it. */
  async respell(db: Session, part: Part, text: string): Promise<string> {
    return (await this.respelled(db, part, text)).render(db.dialect);
  }

  /** The same as data, so that an engine can lead a view to tables which its transaction has yet to put in place. */
  async respelled(db: Session, part: Part, text: string): Promise<Sql> {
    const parsed = await db.parse(text);
    return new Sql((dialect) => this.#edited(dialect, part, parsed) ?? text);
  }

  #edited(dialect: Dialect, part: Part, parsed: QueryText): string | undefined {
    const quoted = (path: readonly string[]): string => path.map((name) => dialect.quote(name)).join(".");
    const namesAll = part.relation !== undefined && dialect.name === "trino";
    const changes = (path: readonly string[]): boolean => {
      const next = this.path(part, path);
      return pathKey(next) !== pathKey(path) || (namesAll && next.length === 2);
    };
    const edits: (readonly [Span, string])[] = [];
    for (const { path, span, aliased } of parsed.tables) {
      const next = this.path(part, path);
      if (!span || !changes(path)) continue;
      const [schema = "", name = ""] = next;
      // The database itself reads a view's SQL, and knows no domains.
      const spelled = part.relation ? dialect.table({ schema, name }) : quoted(next);
      const keepsName = aliased || (sameName(name, path.at(-1) ?? "") && spelled.endsWith(quoted([name])));
      edits.push([span, keepsName ? spelled : `${spelled} as ${quoted(path.slice(-1))}`]);
    }
    for (const { path, span } of parsed.qualifiers) {
      if (changes(path)) edits.push([span, ""]);
    }
    if (edits.length === 0) return undefined;
    return edits
      .toSorted(([[a]], [[b]]) => b - a)
      .reduce((edited, [[start, end], fill]) => edited.slice(0, start) + fill + edited.slice(end), parsed.text);
  }
}
