import { required } from "../../../../kernel/errors.ts";
import { fold, sameName } from "../../../../kernel/text.ts";
import {
  EVERY_COLUMN,
  type Expression,
  type From,
  type Item,
  type Outline,
  type Path,
  type Select,
  type Term,
  valuesOutline,
  withoutNames,
} from "../../../sql/outline.ts";
import {
  aliasOf,
  isPhrase,
  lastNameOf,
  namesOf,
  type Phrase,
  partOf,
  phrasesOf,
  says,
  tokensOf,
} from "../../../sql/phrases/phrase.ts";
import { positionOf } from "../../../sql/phrases/shape.ts";

/** Turns a query's tree into what lineage is traced from. */
export class Outliner {
  readonly #tablePath: (written: Path) => Path;
  /** The WINDOW clause of the query being read. */
  readonly #windows: Phrase | undefined;

  constructor(tablePath: (written: Path) => Path, windows?: Phrase) {
    this.#tablePath = tablePath;
    this.#windows = windows;
  }

  query(phrase: Phrase): Outline {
    const parts = phrasesOf(phrase);
    if (phrase.kind === "select") return this.#within(phrase).#select(phrase);
    if (phrase.kind === "set") return this.#set(phrase);
    if (phrase.kind === "values") {
      const rows = parts.map((row) => cellsOf(row).map((cell) => this.#terms(cell)));
      return valuesOutline(rows, (index) => `_col${index}`);
    }
    const body = partOf(phrase, "select", "set", "values", "nested", "query") ?? phrase;
    const inner = this.query(body);
    if (parts.length === 1) return inner;
    const definitions = phrasesOf(phrase, "with").flatMap((clause) => phrasesOf(clause));
    return {
      ...(inner.with || inner.order ? { items: [EVERY_COLUMN], from: { query: inner } } : inner),
      with: definitions.map((definition) => {
        const query = this.query(partOf(definition, "nested") ?? definition);
        const recursive = says(definitions[0], "recursive") && "operation" in query;
        return { name: aliasOf(definition) ?? "", columns: columnsOf(definition), query, recursive };
      }),
      order: this.#within(body).#keys(partOf(phrase, "order")),
    };
  }

  #within(select: Phrase): Outliner {
    return new Outliner(this.#tablePath, partOf(select, "windows"));
  }

  /** INTERSECT binds more tightly than UNION and EXCEPT. */
  #set({ parts }: Phrase): Outline {
    const terms: { operation: "union" | "except"; distinct: boolean; query: Outline }[] = [];
    let words: string[] = [];
    for (const part of parts) {
      if (!isPhrase(part)) {
        words.push(part.key);
        continue;
      }
      const [query, distinct, last] = [this.query(part), words[1] !== "all", terms.at(-1)];
      if (last && words[0] === "intersect")
        last.query = { operation: "intersect", branches: [last.query, query], distinct };
      else terms.push({ operation: words[0] === "except" ? "except" : "union", distinct, query });
      words = [];
    }
    return terms
      .slice(1)
      .reduce<Outline>(
        (left, { operation, distinct, query }) => ({ operation, branches: [left, query], distinct }),
        required(terms[0], "a query of a set").query,
      );
  }

  #select(select: Phrase): Select {
    const [first, ...others] = phrasesOf(select, "from").flatMap((from) =>
      phrasesOf(from).map((one) => this.#from(one)),
    );
    return {
      items: phrasesOf(select, "item").flatMap((item) => this.#items(item)),
      from: first && others.reduce<From>((left, right) => ({ join: "inner", left, right }), first),
      filter: phrasesOf(select, "filter").flatMap((filter) => this.#terms(filter)),
      group: [
        ...this.#keys(partOf(select, "groups")),
        ...(partOf(select, "distinct") ? [{ output: "all" as const }] : []),
      ],
    };
  }

  #keys(clause: Phrase | undefined): Expression {
    return (clause ? phrasesOf(clause) : []).flatMap((key) => {
      const position = positionOf(key);
      return position === undefined ? this.#terms(key) : [{ output: position }];
    });
  }

  #items(item: Phrase): Item[] {
    const value = partOf(item) ?? item;
    const renamed = namesOf(partOf(item, "names"));
    if (value.kind === "star") {
      const terms = [{ star: { of: namesOf(value), repeats: renamed.length === 0 } }];
      return renamed.length === 0 ? [{ terms }] : renamed.map((name) => ({ terms, name }));
    }
    const terms = this.#terms(value);
    if (renamed.length > 0) return renamed.map((name) => ({ terms, name }));
    const spreads = value.kind === "other" && says(value, "*");
    return [{ terms, name: aliasOf(item) ?? impliedName(value), spreads: spreads || undefined }];
  }

  #terms(phrase: Phrase): Term[] {
    const inner = (): Term[] => phrasesOf(phrase).flatMap((part) => this.#terms(part));
    const exists = phrase.kind === "other" && says(phrase, "exists");
    const nested = partOf(exists ? partOf(phrase) : phrase, "nested");
    if (nested) return [{ query: this.query(nested), exists }];
    if (phrase.kind === "column") return [{ name: namesOf(phrase) }];
    if (phrase.kind === "lambda") return withoutNames(inner(), namesOf(partOf(phrase, "names")));
    return phrase.kind === "window" ? [...inner(), ...this.#inherited(phrase)] : inner();
  }

  /** What a window takes from the one that it names. */
  #inherited(window: Phrase): Term[] {
    const name = namesOf(window)[Number(says(window, "over"))] ?? "";
    const { parts = [] } = this.#windows ?? {};
    // Each definition is `name AS window`.
    const index = parts.findIndex(
      (part, at) =>
        isPhrase(part) && sameName(namesOf({ kind: "names", parts: parts.slice(0, at - 1) }).at(-1) ?? "", name),
    );
    const named = parts[index];
    const earlier = new Outliner(this.#tablePath, { kind: "windows", parts: parts.slice(0, index) });
    return named && isPhrase(named) ? earlier.#terms(named) : [];
  }

  #from(source: Phrase): From {
    const alias = aliasOf(source);
    const named = alias === undefined ? {} : { alias, columns: columnsOf(source) };
    const first = partOf(source) ?? source;
    switch (source.kind) {
      case "table":
        return { ...named, table: this.#tablePath(namesOf(first)) };
      case "derived":
        return { ...named, query: this.query(first) };
      case "operator":
        return { ...this.#from(first), ...named };
      case "pivot":
        return { ...named, query: this.#matches(source, this.#from(first)) };
      case "function": {
        const given = phrasesOf(source).filter(({ kind }) => !/^(path|alias|sample)$/.test(kind));
        const reads = given.map((one) => this.#terms(one));
        const ordinality = says(source, "ordinality") ? "ordinality" : undefined;
        // A map, or an array of rows, gives several columns: only where the count fits has each its own.
        const isApart = columnsOf(source)?.length === reads.length + Number(Boolean(ordinality));
        return { ...named, call: lastNameOf(source), reads: isApart ? reads : [reads.flat()], ordinality };
      }
      default:
        return this.#joins(source);
    }
  }

  #joins({ parts }: Phrase): From {
    let joined: From | undefined;
    let words: string[] = [];
    for (const part of parts) {
      if (!isPhrase(part)) {
        words.push(part.key);
        continue;
      }
      if (!joined) joined = this.#from(part);
      else if (words.includes("using")) joined = { ...joined, using: namesOf(part) };
      else if (words.includes("on")) joined = { ...joined, on: this.#terms(part) };
      else {
        const join = (["left", "right", "full"] as const).find((side) => words.includes(side)) ?? "inner";
        joined = { join, left: joined, right: this.#from(part) };
      }
      words = [];
    }
    return joined ?? { unknown: "no table" };
  }

  /** In MATCH_RECOGNIZE a pattern's variable stands in front of a column, as a table's name would. */
  #matches(clause: Phrase, from: From): Select {
    const variables = new Set(phrasesOf(clause, "attribute").flatMap(namesOf).map(fold));
    const plain = (terms: Expression): Term[] =>
      terms.flatMap((term) => {
        if (!("name" in term) || !variables.has(fold(term.name[0] ?? ""))) return [term];
        return [term.name.length > 1 ? { name: term.name.slice(1) } : { ...term, maybe: true }];
      });
    const keys = phrasesOf(clause, "groups").flatMap((groups) => phrasesOf(groups));
    const measures = phrasesOf(clause, "item").flatMap((item) => this.#items(item));
    const computed = measures.map((item) => ({ ...item, terms: plain(item.terms) }));
    const own = (key: Phrase): Item => ({ terms: this.#terms(key), name: impliedName(key) });
    return {
      items: says(clause, "all") ? [EVERY_COLUMN, ...computed] : [...keys.map(own), ...computed],
      from,
      filter: plain(phrasesOf(clause, "filter", "order").flatMap((part) => this.#terms(part))),
      group: keys.flatMap((key) => this.#terms(key)),
    };
  }
}

function columnsOf(named: Phrase): string[] | undefined {
  const list = partOf(partOf(named, "alias"), "names");
  return list && namesOf(list);
}

function cellsOf(row: Phrase): Phrase[] {
  if (row.kind === "call" && lastNameOf(row) === "row") return phrasesOf(row).slice(1);
  return row.kind === "parentheses" ? phrasesOf(row) : [row];
}

/** Only a column or a field gives its name to a result. */
function impliedName(value: Phrase): string | undefined {
  const [inner, ...others] = phrasesOf(value);
  if (value.kind === "parentheses") return inner && others.length === 0 ? impliedName(inner) : undefined;
  return value.kind === "column" || tokensOf(value)[0]?.key === "." ? namesOf(value).at(-1) : undefined;
}
