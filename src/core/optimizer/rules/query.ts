import { fold } from "../../../kernel/text.ts";
import type { Dialect, TypeKind } from "../../engines/dialect.ts";
import type { Column } from "../../engines/engine.ts";
import { type Block, Blocks, type Source } from "../../sql/phrases/blocks.ts";
import { type Edit, type Place, textOf } from "../../sql/phrases/edit.ts";
import { everyPhrase, lastNameOf, nameIn, type Phrase, partOf, tokensOf } from "../../sql/phrases/phrase.ts";
import { readPhrases } from "../../sql/phrases/read.ts";
import { argumentsOf, bare, columnName, wordsOf } from "../../sql/phrases/terms.ts";
import { type ColumnFacts, factsNamed, type TableFacts } from "../facts.ts";

/** Compiles any text where the subject's names are known, and throws an `AlmanacError` if the engine refuses it. */
type Describe = (text: string) => Promise<readonly Column[]>;

/** One text as a rule sees it: its blocks, and what is declared of the tables in it. */
export class Query extends Blocks {
  readonly text: string;
  readonly dialect: Dialect;
  readonly describe: Describe;
  readonly #facts: readonly TableFacts[];

  constructor(text: string, root: Phrase, dialect: Dialect, facts: readonly TableFacts[], describe: Describe) {
    super(root, (path) => factsNamed(facts, path)?.columns.map(({ name }) => name));
    this.text = text;
    this.dialect = dialect;
    this.describe = describe;
    this.#facts = facts;
  }

  /** Another text over the same tables. */
  reread(text: string): Query | undefined {
    const root = readPhrases(text, this.dialect);
    return root && new Query(text, root, this.dialect, this.#facts, this.describe);
  }

  textOf(place: Place, edits?: readonly Edit[]): string {
    return textOf(this.text, place, edits);
  }

  /** None for a subquery or a name from WITH. */
  factsOf(source: Source): TableFacts | undefined {
    return this.queryOf(source) || this.isRenamed(source) ? undefined : factsNamed(this.#facts, source.path);
  }

  columnFacts(source: Source, name: string): ColumnFacts | undefined {
    return this.factsOf(source)?.columns.find((column) => fold(column.name) === name);
  }

  /** The type of a table's column, followed through subqueries, MIN and MAX; or of a cast to DATE. */
  typeOf(expression: Phrase): string | undefined {
    const value = bare(expression);
    if (value.kind === "cast" || value.kind === "conversion") {
      return wordsOf(partOf(value, "type")) === "date" ? "DATE" : undefined;
    }
    const [argument, ...others] = value.kind === "call" ? argumentsOf(value) : [];
    if (argument)
      return others.length === 0 && /^(min|max)$/.test(lastNameOf(value)) ? this.typeOf(argument) : undefined;
    const source = this.sourceOf(value);
    return source && this.columnType(source, columnName(value));
  }

  columnType(source: Source, name: string): string | undefined {
    const item = this.itemOf(source, name);
    if (item) return this.typeOf(item.value);
    const inner = this.starredFrom(source, name);
    return inner ? this.columnType(inner, name) : this.columnFacts(source, name)?.type;
  }

  kindOf(expression: Phrase): TypeKind | undefined {
    const type = this.typeOf(expression);
    return type === undefined ? undefined : this.dialect.kindOf(type);
  }

  /** Where a subquery's column comes from, if a star passes it on. */
  starredFrom(source: Source, name: string): Source | undefined {
    const isUnique = this.columnsOf(source)?.filter((one) => one === name).length === 1;
    if (!isUnique || this.isRenamed(source) || this.itemOf(source, name)) return undefined;
    const holders = this.blockOf(this.queryOf(source))?.sources.filter((one) => this.columnsOf(one)?.includes(name));
    return holders?.length === 1 ? holders[0] : undefined;
  }

  /** The block whose FROM clause holds the source. */
  ownerOf(source: Source): Block | undefined {
    return this.around(source.phrase)[0];
  }

  /** A name that the text and its tables do not use: the stem, or the stem with a number. */
  freshName(stem: string, alsoTaken: readonly string[] = []): string {
    const written = everyPhrase(this.root).flatMap((phrase) => tokensOf(phrase).map(nameIn));
    const stored = this.#facts.flatMap(({ columns }) => columns.map(({ name }) => name));
    const taken = new Set([...written, ...stored, ...alsoTaken].map(fold));
    let name = stem;
    for (let number = 2; taken.has(fold(name)); number++) name = `${stem}_${number}`;
    return name;
  }
}
