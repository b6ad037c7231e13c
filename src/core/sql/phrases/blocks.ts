import { fold } from "../../../kernel/text.ts";
import { type Block, type Item, type Source, toBlock } from "./block.ts";
import { isWithin } from "./edit.ts";
import { aliasOf, everyPhrase, namesOf, type Phrase, partOf, phrasesOf, says } from "./phrase.ts";
import { bare, columnName, fingerprint, ownPhrases } from "./terms.ts";

export type { Block, Item, Source } from "./block.ts";

/** The SELECTs of a query, and what the names in them stand for. Where it cannot be sure it says `undefined`. */
export class Blocks {
  readonly root: Phrase;
  /** Outermost first. */
  readonly all: readonly Block[];
  readonly #parents = new Map<Phrase, Phrase>();
  readonly #blocks = new Map<Phrase, Block>();
  readonly #columns = new Map<Source, readonly string[] | undefined>();
  readonly #tableColumns: (path: readonly string[]) => readonly string[] | undefined;

  constructor(
    root: Phrase,
    tableColumns: (path: readonly string[]) => readonly string[] | undefined = () => undefined,
  ) {
    this.root = root;
    this.#tableColumns = tableColumns;
    for (const phrase of everyPhrase(root)) for (const inner of phrasesOf(phrase)) this.#parents.set(inner, phrase);
    this.all = everyPhrase(root, "select").map((select) => toBlock(select, this.parentOf(select)));
    for (const block of this.all) {
      for (const part of [block.select, block.order, block.limit]) if (part) this.#blocks.set(part, block);
    }
  }

  parentOf(phrase: Phrase | undefined): Phrase | undefined {
    return phrase && this.#parents.get(phrase);
  }

  /** Nearest first. */
  ancestorsOf(phrase: Phrase): Phrase[] {
    const found: Phrase[] = [];
    for (let above = this.parentOf(phrase); above; above = this.parentOf(above)) found.push(above);
    return found;
  }

  /** The blocks that hold a phrase, nearest first. */
  around(phrase: Phrase): Block[] {
    return [...new Set(this.ancestorsOf(phrase).flatMap((above) => this.#blocks.get(above) ?? []))];
  }

  /** The block that is the whole of a query, a `nested` or a `select`. None for a set operation. */
  blockOf(query: Phrase | undefined): Block | undefined {
    if (!query || query.kind === "select") return query && this.#blocks.get(query);
    const wraps = query.kind === "nested" || phrasesOf(query).length === 1;
    return this.blockOf(partOf(query, "select") ?? (wraps ? partOf(query, "query", "nested") : undefined));
  }

  /** The definition in WITH that a `table` names. */
  definitionOf(table: Phrase): Phrase | undefined {
    const [name, ...more] = table.kind === "table" ? namesOf(partOf(table, "path")).map(fold) : [];
    if (name === undefined || more.length > 0) return undefined;
    for (const clause of this.ancestorsOf(table).flatMap((above) => phrasesOf(above, "with"))) {
      const all = phrasesOf(clause, "definition");
      const own = all.some((one) => says(one, "recursive")) ? -1 : all.findIndex((one) => isWithin(table, one));
      const found = all.slice(0, own < 0 ? undefined : own).find((one) => fold(aliasOf(one) ?? "") === name);
      if (found) return found;
    }
    return undefined;
  }

  /** The query behind a derived table or a name from WITH. */
  queryOf({ phrase }: Source): Phrase | undefined {
    return partOf(partOf(phrase.kind === "derived" ? phrase : this.definitionOf(phrase), "nested"));
  }

  /** Whether a list after its alias or its definition's name gives its columns other names. */
  isRenamed({ phrase }: Source): boolean {
    return [phrase, this.definitionOf(phrase)].some((one) => partOf(partOf(one, "alias"), "names"));
  }

  /** In lower case and in order. A column without a name is an empty string. */
  columnsOf(source: Source): readonly string[] | undefined {
    if (this.#columns.has(source)) return this.#columns.get(source);
    // A recursive query meets itself here.
    this.#columns.set(source, undefined);
    const query = this.queryOf(source);
    const stored = source.path.length > 0 && !query ? this.#tableColumns(source.path)?.map(fold) : undefined;
    let names = query ? this.outputsOf(query) : stored;
    for (const named of [this.definitionOf(source.phrase), source.phrase]) {
      const given = namesOf(partOf(partOf(named, "alias"), "names")).map(fold);
      names = names && [...given, ...names.slice(given.length)];
    }
    this.#columns.set(source, names);
    return names;
  }

  /** The names of a query's columns, as `columnsOf` gives them. */
  outputsOf(query: Phrase): readonly string[] | undefined {
    if (query.kind === "values") return phrasesOf(partOf(query, "parentheses") ?? query).map(() => "");
    const block = this.#blocks.get(query);
    if (!block) {
      const inner = partOf(query, "select", "values", "set", "nested", "query");
      return inner && !says(query, "name") ? this.outputsOf(inner) : undefined;
    }
    const names = block.items.flatMap(({ value, name }) =>
      value.kind === "star" ? (this.#starred(block, value) ?? [undefined]) : [name ?? ""],
    );
    return names.every((name) => name !== undefined) ? names : undefined;
  }

  #starred(block: Block, star: Phrase): (string | undefined)[] | undefined {
    const qualifier = namesOf(star).at(-1);
    const sources = block.sources.filter(({ name }) => qualifier === undefined || name === fold(qualifier));
    const merges = qualifier === undefined && sources.some(({ join, using }) => join === "other" || using.length > 0);
    const changes = phrasesOf(star, "attribute");
    if (merges || sources.length === 0 || changes.some((change) => !says(change, "exclude"))) return undefined;
    const excluded = ownPhrases(star, "column");
    if (excluded.some((column) => namesOf(column).length > 1)) return undefined;
    const names = sources.flatMap((source): readonly (string | undefined)[] => this.columnsOf(source) ?? [undefined]);
    return names.filter((name) => !excluded.some((column) => columnName(column) === name));
  }

  /** The FROM item that a column comes from, in its own block or one around it. None for an alias of the select list. */
  sourceOf(column: Phrase): Source | undefined {
    const [name, qualifier] = namesOf(column).map(fold).toReversed();
    if (column.kind !== "column" || name === undefined || this.#isParameter(column)) return undefined;
    for (const block of this.around(column)) {
      const sources = block.sources.filter(({ phrase }) => !isWithin(column, phrase));
      const found =
        qualifier === undefined ? this.#holder(block, sources, column) : sources.find((one) => one.name === qualifier);
      if (found) return found === "unsure" ? undefined : found;
    }
    return undefined;
  }

  #holder(block: Block, sources: readonly Source[], column: Phrase): Source | "unsure" | undefined {
    const name = columnName(column);
    const aliased = block.items.some(
      ({ phrase, value, name: given }) =>
        given === name && !isWithin(column, phrase) && (value.kind !== "column" || columnName(value) !== name),
    );
    const prefersAlias = [block.order, block.having, block.qualify, block.distinct];
    if (aliased && prefersAlias.some((clause) => clause && isWithin(column, clause))) return "unsure";
    const [first, ...others] = sources.filter((source) => this.columnsOf(source)?.includes(name));
    const unknown = sources.filter((source) => !this.columnsOf(source));
    if (first) {
      const merged = sources.filter(({ using }) => using.includes(name));
      const isLeftmost = merged.every(({ join }) => join === "inner" || join === "left");
      return isLeftmost && others.length === merged.length ? first : "unsure";
    }
    if (aliased) return "unsure";
    const isAlone = sources.length === 1 && this.around(block.select).every(({ from }) => this.#hides(from, block));
    return unknown.length === 0 ? undefined : isAlone ? unknown[0] : "unsure";
  }

  /** Whether the block is a plain derived table of this FROM clause, which is taken to see none of its neighbours. */
  #hides(from: Phrase | undefined, { select }: Block): boolean {
    return !from || ownPhrases(from, "derived").some((one) => isWithin(select, one) && !says(one, "lateral"));
  }

  #isParameter(column: Phrase): boolean {
    const lambdas = this.ancestorsOf(column).filter(({ kind }) => kind === "lambda");
    return lambdas.some((one) =>
      namesOf(partOf(one, "names")).some((name) => fold(name) === fold(namesOf(column)[0] ?? "")),
    );
  }

  /** The item of a subquery that a source's column stands for, if the subquery is one SELECT that lists it. */
  itemOf(source: Source, name: string): Item | undefined {
    const items = this.blockOf(this.queryOf(source))?.items.filter((item) => item.name === name) ?? [];
    const isUnique = this.columnsOf(source)?.filter((one) => one === name).length === 1;
    return isUnique && !this.isRenamed(source) ? items[0] : undefined;
  }

  /** Whether an outer join may give NULL for all of its columns. */
  isNullable(source: Source): boolean {
    const sources = this.around(source.phrase)[0]?.sources ?? [];
    const later = sources.slice(sources.indexOf(source) + 1);
    return /left|full|other/.test(source.join) || later.some(({ join }) => /right|full|other/.test(join));
  }

  /** Whether two expressions are the same, however their columns are qualified. */
  same(a: Phrase, b: Phrase): boolean {
    const sources = this.all.flatMap((block) => block.sources);
    const resolved = (phrase: Phrase): string | undefined => {
      const source = this.sourceOf(phrase);
      return source && `${sources.indexOf(source)}.${columnName(phrase)}`;
    };
    return fingerprint(bare(a), resolved) === fingerprint(bare(b), resolved);
  }
}
